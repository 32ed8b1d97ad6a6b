/** The side panel that shows a citation: a chunk with its neighbours, or a fact with its statements. */

import { useEffect, useRef, useState } from "preact/hooks";
import { callApi } from "../api";
import { capitalize, isRetired, isWebAddress, formatDateTime, personName, slotName } from "../format";
import { useAction, useApiData } from "../data";
import { useRoute } from "../routing";
import type { Chunk, ChunkDetails, CitedSource, FactHistory } from "../types";
import { Dialog } from "./dialog";
import { FactActions, FactHistoryStrip, FactStatusLine, ShareControl } from "./fact";
import { ForgetDialog } from "./forget-dialog";
import { lazy } from "./lazy";
import { lastFollowedLink, SourceLink } from "./source-link";
import { HighlightedText, ChunkOrigin, findQuoteSpans } from "./passage";
import { RecordingIndicator } from "./recording";
import { EmptyState, ErrorMessage, WhenLoaded } from "./states";

const ChunkScreenshot = lazy(async () => (await import("./chunk-screenshot")).ChunkScreenshot);

export function SourcePanel({ id, isExample }: { id: string; isExample: boolean }) {
  const { route, linkWith } = useRoute();
  // If a link opened the panel, closing goes back in history, so that Back does not show the same view twice.
  const [wasFollowed] = useState(lastFollowedLink.id === id);
  const close = () => (wasFollowed ? history.back() : route(linkWith({ show: null }), true));
  useEffect(
    () => () => void Object.assign(lastFollowedLink, { id: undefined, source: undefined, spans: undefined }),
    [],
  );
  const kind = /^(chunk|fact)_\d+$/.exec(id)?.[1];
  return (
    <Dialog
      title={kind === "fact" ? "Fact" : "Source"}
      isSidePanel
      headerExtra={<RecordingIndicator isExample={isExample} />}
      onClose={close}
    >
      {kind === "fact" && <FactView key={id} id={id} onGone={close} />}
      {kind === "chunk" && <ChunkView key={id} id={id} onGone={close} />}
      {!kind && <ExternalSourceView source={lastFollowedLink.id === id ? lastFollowedLink.source : undefined} />}
    </Dialog>
  );
}

function ChunkView({ id, onGone }: { id: string; onGone: () => void }) {
  const [neighbours, setNeighbours] = useState(2);
  const [isUnfolded, setUnfolded] = useState(false);
  const [isForgetting, setForgetting] = useState(false);
  const loaded = useApiData<ChunkDetails>(`/show/${id}?neighbours=${neighbours}`);
  const cited = useRef<HTMLLIElement>(null);
  // Screen text starts with its screenshot, which already shows the neighbouring text.
  const isAlone = Boolean(loaded.data?.frame) && !isUnfolded;
  const startsAtText = Boolean(loaded.data && !loaded.data.frame);
  useEffect(() => {
    if (startsAtText) cited.current?.scrollIntoView({ block: "center" });
  }, [startsAtText]);
  const { source, spans } = lastFollowedLink.id === id ? lastFollowedLink : { source: undefined, spans: undefined };
  const wordsIn = (text: string) =>
    source?.quote ??
    [
      ...new Set(
        spans?.map((span) =>
          Array.from(text)
            .slice(...span)
            .join(""),
        ),
      ),
    ].join(" ");
  return (
    <WhenLoaded loaded={loaded}>
      {(chunk) => (
        <>
          <Heading chunk={chunk} isWindow={Boolean(chunk.frame)} />
          {chunk.frame && <ChunkScreenshot chunk={id} words={wordsIn(chunk.text)} />}
          <ol class="neighbours">
            {(isAlone ? [chunk] : [...chunk.before, chunk, ...chunk.after]).map((passage) => (
              <li
                key={passage.id}
                class={passage === chunk ? "is-cited" : undefined}
                ref={passage === chunk ? cited : undefined}
              >
                {(passage === chunk || passage.author) && <ChunkOrigin chunk={{ ...passage, title: null }} />}
                <p class="stored" dir="auto">
                  <HighlightedText
                    text={passage.text}
                    spans={passage !== chunk ? [] : source ? findQuoteSpans(source.quote, passage.text) : (spans ?? [])}
                  />
                </p>
              </li>
            ))}
          </ol>
          {chunk.facts.map((fact) => (
            <SourceLink key={fact.id} id={fact.id}>
              {slotName(fact)}: {isRetired(fact) ? <del>{fact.value}</del> : fact.value}
            </SourceLink>
          ))}
          <div class="actions">
            {isAlone && chunk.before.length + chunk.after.length > 0 && (
              <button onClick={() => setUnfolded(true)}>Show the text around it</button>
            )}
            {!isAlone && Math.max(chunk.before.length, chunk.after.length) === neighbours && neighbours < 32 && (
              <button onClick={() => setNeighbours(neighbours * 4)}>Show more around it</button>
            )}
            <button class="danger" onClick={() => setForgetting(true)}>
              Forget…
            </button>
          </div>
          {isForgetting && (
            <ForgetDialog selection={{ ids: [id] }} onClose={() => setForgetting(false)} onErased={onGone} />
          )}
        </>
      )}
    </WhenLoaded>
  );
}

function Heading({ chunk, isWindow }: { chunk: Chunk; isWindow?: boolean }) {
  return (
    <div class="heading">
      {chunk.title && <h3>{isWindow ? chunk.title : capitalize(chunk.title)}</h3>}
      {chunk.heading && chunk.heading !== chunk.title && <p class="quiet">{chunk.heading}</p>}
      {isWebAddress(chunk.url) ? (
        <a href={chunk.url} target="_blank" rel="noreferrer">
          {chunk.url}
        </a>
      ) : (
        chunk.url && <p class="quiet">{pathOf(chunk.url)}</p>
      )}
    </div>
  );
}

function pathOf(url: string) {
  try {
    return decodeURIComponent(url.replace(/^file:\/\//, ""));
  } catch {
    return url; // A name that is not UTF-8.
  }
}

function ExternalSourceView({ source }: { source?: CitedSource }) {
  if (!source) return <EmptyState title="This source belongs to its answer">Open it from its citation.</EmptyState>;
  return (
    <>
      <Heading chunk={source} />
      <p class="stored">{source.text}</p>
    </>
  );
}

function FactView({ id, onGone }: { id: string; onGone: () => void }) {
  const loaded = useApiData<FactHistory>(`/facts/${id}`);
  const undoing = useAction();
  // Opening a fact counts as a use, which raises its tier.
  useEffect(() => void callApi("GET", `/show/${id}`).catch(() => undefined), [id]);
  return (
    <WhenLoaded loaded={loaded}>
      {({ fact, history, steps }) => (
        <>
          {fact ? (
            <>
              <div class="heading">
                <p class="quiet">{slotName(fact)}</p>
                <h3 class="stored">{isRetired(fact) ? <del>{fact.text}</del> : fact.text}</h3>
              </div>
              <FactStatusLine fact={fact} />
              {history.length > 1 && <FactHistoryStrip facts={history} />}
              <FactActions fact={fact} onErased={onGone} />
              <ShareControl fact={fact} />
            </>
          ) : (
            <EmptyState title="This statement was taken back" />
          )}
          <h3>What was said</h3>
          <ol class="steps">
            {steps.map((step) => (
              <li key={step.id}>
                <span class="origin">
                  {formatDateTime(step.time)} · {capitalize(personName(step.source))}
                </span>
                <SourceLink id={step.chunk}>{step.text}</SourceLink>
                <span class="quiet">
                  {step.reason}{" "}
                  {step.action && (
                    <button class="link" onClick={() => undoing.run(() => callApi("POST", `/facts/${step.id}/undo`))}>
                      Undo
                    </button>
                  )}
                </span>
              </li>
            ))}
          </ol>
          <ErrorMessage error={undoing.error} />
        </>
      )}
    </WhenLoaded>
  );
}
