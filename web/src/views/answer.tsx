/** Shows one answer: its steps, its text and its sources. */

import type { ComponentChildren } from "preact";
import { capitalize, formatCount, formatPeriod } from "../format";
import { LearntFacts } from "../components/fact";
import { Markdown } from "../components/markdown";
import { SourceLink } from "../components/source-link";
import { ChunkOrigin } from "../components/passage";
import { Notes } from "../components/states";
import type { Answer, AnswerBlock, CitedSource, TraceEvent } from "../types";
import { useCurrentSources } from "./current-sources";

const CITATION = /\[\[((?:chunk|fact|web|query)_\d+)\]\]/g;
// A trip's plan cites dozens of facts, and their list would bury the next question.
const MAX_LISTED = 8;

const CERTAINTIES = { sure: "Sure", unsure: "Not sure", unknown: "No answer" };

interface Props {
  text: string;
  /** Without them, as while an answer is being written, the text is shown as Markdown. */
  blocks?: AnswerBlock[];
  sources: CitedSource[];
  /** The whole result, while the page still has it. A stored chat has only the text and its blocks. */
  answer?: Answer;
}

/** Joins consecutive prose blocks, which are one Markdown document, and consecutive quotations of one source. */
function mergeBlocks(blocks: AnswerBlock[], sources: CitedSource[]) {
  const merged: AnswerBlock[] = [];
  for (const given of blocks) {
    const hasLostSource = given.source !== null && !sources.some((source) => source.id === given.source);
    const block: AnswerBlock = hasLostSource ? proseBlock(given.text) : { ...given };
    const last = merged.at(-1);
    if (last?.kind === "prose" && block.kind === "prose") last.text += `\n\n${block.text}`;
    else if (last?.kind === "quotation" && block.kind === "quotation" && last.source === block.source)
      last.quote += ` … ${block.quote}`;
    else merged.push(block);
  }
  return merged;
}

const proseBlock = (text: string): AnswerBlock => ({ kind: "prose", text, source: null, quote: null, standing: null });

export function AnswerView({ text, blocks = [proseBlock(text)], sources, answer }: Props) {
  const [verdict, body] = splitVerdict(blocks, answer);
  const order = [...new Set(Array.from(text.matchAll(CITATION), (match) => match[1]))];
  const sourceOf = (id?: string) => sources.find((source) => source.id === id);
  const cite = (id: string, source = sourceOf(id)) => (
    <SourceLink
      class={source?.outdated ? "chip is-outdated" : "chip"}
      id={id}
      source={source}
      label={`Source ${order.indexOf(id) + 1}`}
    >
      {order.indexOf(id) + 1}
    </SourceLink>
  );
  const shown = mergeBlocks(body, sources);
  const cited = sources.filter((source) => !shown.some((block) => block.source === source.id));
  const hasOutdated = sources.some((source) => source.outdated);
  const renderBlock = (block: AnswerBlock, key: number) => {
    const source = sourceOf(block.source ?? undefined);
    if (block.kind === "prose")
      return <Markdown key={key} text={block.text.replace(/ (?=\[\[\w+\]\])/g, "\u2060")} cite={cite} />;
    if (block.kind === "quotation" && source) {
      const quoted = { ...source, quote: block.quote ?? "", standing: source.standing ?? block.standing };
      return <Quotation key={key} source={quoted} link={cite(source.id, quoted)} isBesideOutdated={hasOutdated} />;
    }
    // A value is the source's own text, and a password may have asterisks, so these blocks are never Markdown.
    return (
      <p key={key} class={source && "quiet"} dir="auto">
        {source ? block.standing : block.text} {source && cite(source.id)}
      </p>
    );
  };
  const list = (
    <ul class="cited" aria-label="Sources">
      {cited.map((source) => (
        <li key={source.id}>
          {cite(source.id)}
          <span>
            <ChunkOrigin chunk={source} />
            {source.standing && <span class="origin"> · {source.standing}</span>}
          </span>
        </li>
      ))}
    </ul>
  );
  return (
    <div class="reply">
      {answer && verdict !== undefined && (
        <p class={`verdict is-${answer.certainty}`} dir="auto">
          <span class="tag">{CERTAINTIES[answer.certainty]}</span> <span>{verdict}</span>
        </p>
      )}
      {shown.map(renderBlock)}
      {cited.length > MAX_LISTED ? (
        <details class="trace">
          <summary>{formatCount(cited.length, "source")}</summary>
          {list}
        </details>
      ) : (
        cited.length > 0 && list
      )}
      {answer && answer.related.length > 0 && <RelatedPassages passages={answer.related} />}
    </div>
  );
}

/** Splits off the value or doubt that an answer opens with, which is shown beside its certainty. */
function splitVerdict(blocks: AnswerBlock[], answer?: Answer): [string | undefined, AnswerBlock[]] {
  if (!answer || answer.learnt.length || answer.trace.every((event) => event.type !== "evidence"))
    return [undefined, blocks];
  if (answer.model) return [answer.certainty === "unsure" ? "" : undefined, blocks];
  const [first, ...rest] = blocks;
  return first?.kind === "headline" ? [first.text, rest] : [undefined, blocks];
}

interface QuotationProps {
  source: CitedSource;
  link: ComponentChildren;
  isBesideOutdated: boolean;
}

function Quotation({ source, link, isBesideOutdated }: QuotationProps) {
  const { id, quote, standing, outdated, title } = source;
  const label = standing ?? (isBesideOutdated && id.startsWith("fact") ? "Holds now" : null);
  return (
    <figure class={outdated ? "quotation is-outdated" : "quotation"}>
      {label && <span class="quiet">{label}</span>}
      <blockquote dir="auto">{source.retired ? <del>{quote}</del> : quote}</blockquote>
      <figcaption>
        {link}
        <ChunkOrigin chunk={{ ...source, title: title === quote ? null : title, outdated: outdated && !standing }} />
      </figcaption>
    </figure>
  );
}

function RelatedPassages({ passages }: { passages: CitedSource[] }) {
  return (
    <section class="related" aria-label="Related passages">
      <p class="quiet">On the subject, but not the answer</p>
      {passages.map((passage) => (
        <SourceLink key={passage.id} id={passage.id} source={passage}>
          <ChunkOrigin chunk={passage} />
          <span dir="auto">{passage.quote}</span>
        </SourceLink>
      ))}
    </section>
  );
}

export function UnstoredAnswer({ text, blocks, sources, answer }: Props) {
  const related = answer?.related.map((passage) => `[[${passage.id}]]`).join("") ?? "";
  const currentSources = useCurrentSources(text + related, sources);
  if (!currentSources) return <p class="quiet">This answer went with its source.</p>;
  return <AnswerView text={text} blocks={blocks} sources={currentSources} answer={answer} />;
}

const megabytes = (bytes: number) => Math.floor(bytes / 2 ** 20);

function describeEvent(event: TraceEvent) {
  switch (event.type) {
    case "route":
      return `${event.is_complex ? "Planning for" : "Searching for"} “${event.question}”`;
    case "plan":
      return `Planned ${formatCount(event.steps.length, "step")}`;
    case "step":
      return `Looking for: ${event.goal}`;
    case "tool":
      return `Used ${event.tool}: ${event.error ?? formatCount(event.found.length, "result")}`;
    case "call":
      return `${capitalize(event.purpose)} call to ${event.model}: ${event.error ?? `${event.seconds.toFixed(1)} s`}`;
    case "evidence":
      return `Read ${formatCount(event.read.length, "source")}`;
    case "download":
      return event.total
        ? `Downloading the model that reads answers, once: ${megabytes(event.done)} of ${megabytes(event.total)} MB`
        : "Preparing the model that reads answers";
    case "withheld":
      return `Withheld a sentence. ${event.reason}`;
    default:
      return undefined;
  }
}

export function AnswerSteps({ events, isLive }: { events: TraceEvent[]; isLive?: boolean }) {
  const lines = events.flatMap((event) => (event.type === "download" ? [] : (describeEvent(event) ?? [])));
  const latest = events.findLast((event) => event.type !== "call");
  if (!lines.length && !isLive) return null;
  return (
    <details class="trace">
      <summary>
        {isLive && <span class="spinner" />}
        <span class="one-line">
          {isLive ? ((latest && describeEvent(latest)) ?? "Looking") : formatCount(lines.length, "step")}
        </span>
      </summary>
      <ol>
        {lines.map((line, index) => (
          <li key={index}>{line}</li>
        ))}
      </ol>
    </details>
  );
}

export function AnswerFooter({ answer }: { answer: Answer }) {
  const { range, model, usage, learnt, notes } = answer;
  const parts = [
    range && `“${range.phrase}” was read as ${formatPeriod(range)}`,
    model && `Written by ${model}, with ${formatCount(usage.input_tokens + usage.output_tokens, "token")}`,
  ].filter(Boolean);
  return (
    <>
      {learnt.length > 0 && <LearntFacts verdicts={learnt} />}
      <Notes notes={notes} />
      {parts.length > 0 && <p class="origin">{parts.join(" · ")}</p>}
    </>
  );
}
