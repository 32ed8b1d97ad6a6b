/** Components that show a fact's status and history, and the actions on a fact. */

import { useState } from "preact/hooks";
import { callApi } from "../api";
import { capitalize, formatDay, isCurrent, isRetired, isWebAddress, personName, slotName } from "../format";
import { useAction, useApiData } from "../data";
import { useRoute } from "../routing";
import type { Fact, FactHistory, Verdict } from "../types";
import { Dialog } from "./dialog";
import { ForgetDialog } from "./forget-dialog";
import { Field, Form, type FormFields } from "./form";
import { SourceLink } from "./source-link";
import { ErrorMessage } from "./states";

export const TIER_LABELS = { hot: "Often used", warm: "Sometimes used", cold: "Seldom used" };
const MAX_HISTORY_SHOWN = 6;
const MAX_LEARNT_SHOWN = 12;
const LOW_FRESHNESS = 0.35;

function statusOf({ status, doubts }: Fact) {
  if (doubts.length) return "in doubt";
  return status === "superseded" ? "replaced" : status;
}

export function FactStatusLine({ fact }: { fact: Fact }) {
  const percent = Math.round(fact.freshness * 100);
  return (
    <div class="standing">
      {fact.status !== "current" && (
        <span class={isRetired(fact) ? "tag" : "tag is-warning"}>{capitalize(statusOf(fact))}</span>
      )}
      {fact.pinned && <span class="tag is-marked">Pinned</span>}
      {fact.shared && <span class="tag is-marked">Shared with every project</span>}
      {isCurrent(fact) && <span class={`tier is-${fact.tier}`}>{TIER_LABELS[fact.tier]}</span>}
      {fact.stale_from && !isRetired(fact) && (
        <span
          class="freshness"
          title={`Confirmed ${formatDay(fact.confirmed)}, stale from ${formatDay(fact.stale_from)}`}
        >
          <span class={fact.freshness < LOW_FRESHNESS ? "meter is-fading" : "meter"}>
            <span style={{ width: `${percent}%` }} />
          </span>
          {percent}% fresh
        </span>
      )}
      <span>
        {fact.status === "stale" ? `As of ${formatDay(fact.confirmed)}` : `Since ${formatDay(fact.valid_from)}`}
        {fact.valid_until && `, until ${formatDay(fact.valid_until)}`} · by {fact.sources.map(personName).join(", ")}
        {fact.scope !== "personal" && ` · scope ${fact.scope}`}
      </span>
      <PublicationInfo fact={fact} />
    </div>
  );
}

/** The page that a fetched fact came from, and the date that its publisher gave it. */
export function PublicationInfo({ fact: { url, published } }: { fact: Fact }) {
  const site = isWebAddress(url) ? /\/\/(?:[^/?#]*@)?(?:www\.)?([^/?#]+)/.exec(url)?.[1] : undefined;
  if (!site && !published) return null;
  return (
    <span>
      {published && `Published ${formatDay(published)}`}
      {published && site && " · "}
      {site && (
        <a href={url ?? ""} title={url ?? ""} target="_blank" rel="noreferrer">
          {site}
        </a>
      )}
    </span>
  );
}

export function FactHistoryStrip({ facts }: { facts: Fact[] }) {
  const inOrder = facts.toSorted((a, b) => Date.parse(a.valid_from) - Date.parse(b.valid_from));
  const shown = inOrder.slice(-MAX_HISTORY_SHOWN);
  const last = shown.findLast(isRetired);
  return (
    <div class="history">
      <ol aria-label="History">
        {inOrder.length > shown.length && <li class="is-over">{inOrder.length - shown.length} earlier</li>}
        {shown.map((fact) => (
          <li key={fact.id} class={isRetired(fact) ? "is-over" : undefined} title={fact.reason ?? undefined}>
            <SourceLink id={fact.id}>
              {isRetired(fact) ? <del>{fact.value ?? fact.text}</del> : (fact.value ?? fact.text)}
            </SourceLink>
            <small>{formatDay(fact.valid_from)}</small>
          </li>
        ))}
      </ol>
      {last?.valid_until && (
        <small>
          {last.status === "retracted" ? "Ended" : "Replaced"} on {formatDay(last.valid_until)}. {last.reason}
        </small>
      )}
    </div>
  );
}

export function FactActions({ fact, onErased }: { fact: Fact; onErased?: () => void }) {
  const [dialog, setDialog] = useState<"correct" | "forget">();
  const action = useAction();
  const close = () => setDialog(undefined);
  const respond = (act: string) => (event: Event) => {
    // The button may disappear, and the focus must not fall back to the top of the page.
    (event.currentTarget as HTMLElement).closest<HTMLElement>("dialog, main")?.focus({ preventScroll: true });
    void action.run(() => callApi("POST", `/facts/${fact.id}/${act}`));
  };
  return (
    <>
      <div class="actions" role="group" aria-label={fact.text}>
        {!isRetired(fact) && (
          <>
            <button class="affirm" disabled={action.isBusy} onClick={respond("confirm")}>
              Still true
            </button>
            <button onClick={() => setDialog("correct")}>Correct…</button>
            <button disabled={action.isBusy} onClick={respond("retract")}>
              No longer true
            </button>
          </>
        )}
        <button class="danger" onClick={() => setDialog("forget")}>
          Forget…
        </button>
      </div>
      <ErrorMessage error={action.error} />
      {dialog === "correct" && <CorrectFactDialog fact={fact} onClose={close} />}
      {dialog === "forget" && <ForgetDialog selection={{ ids: [fact.id] }} onClose={close} onErased={onErased} />}
    </>
  );
}

export function ShareControl({ fact }: { fact: Fact }) {
  const action = useAction();
  // The box shows the user's choice at once, and until the fact is loaded again.
  const [choice, setChoice] = useState<{ on: boolean; of: Fact }>();
  function share(on: boolean) {
    setChoice({ on, of: fact });
    void action.run(() => callApi("POST", `/facts/${fact.id}/share`, { on }));
  }
  const isShared = choice && (action.isBusy || choice.of === fact) ? choice.on : fact.shared;
  if (isRetired(fact)) return null;
  return (
    <div class="heading">
      <label class="choice">
        <input type="checkbox" checked={isShared} onChange={(event) => share(event.currentTarget.checked)} />
        Share with every project
      </label>
      <small>Your coding assistants are then told it at the start of each conversation.</small>
      <ErrorMessage error={action.error} />
    </div>
  );
}

function CorrectFactDialog({ fact, onClose }: { fact: Fact; onClose: () => void }) {
  const action = useAction();
  const { values, route, linkWith } = useRoute();
  const correct = ({ value = "" }: FormFields) =>
    action.run(async () => {
      const prefix = fact.subject === "user" ? `My ${fact.attribute}` : `${fact.subject}, ${fact.attribute}`;
      // The value of a rule or a decision is its whole sentence.
      const text = fact.value === fact.text ? value : `${prefix}: ${value}`;
      const statement = fact.subject === null ? { text: value } : { text, value };
      const [verdict] = await callApi<Verdict[]>("POST", "/facts", { ...statement, replaces: fact.id });
      onClose();
      if (values.show && verdict?.fact) route(linkWith({ show: verdict.fact.id }), true);
    });
  return (
    <Dialog title="Correct this fact" onClose={onClose}>
      <Form class="stack" onDone={correct}>
        <Field label={slotName(fact)} hint="The old value stays in its history.">
          <input name="value" defaultValue={fact.value ?? fact.text} required autofocus />
        </Field>
        <ErrorMessage error={action.error} />
        <div class="actions">
          <button class="primary" disabled={action.isBusy}>
            Replace it
          </button>
        </div>
      </Form>
    </Dialog>
  );
}

/** The facts that some statements produced, in their current state, each with an Undo button. */
export function LearntFacts({ verdicts }: { verdicts: Verdict[] }) {
  const doubted = new Set(
    verdicts.slice(0, MAX_LEARNT_SHOWN).flatMap((verdict) => verdict.doubted.map((old) => old.id)),
  );
  return (
    <ul class="learnt">
      {verdicts.slice(0, MAX_LEARNT_SHOWN).map((verdict) => (
        <LearntFact key={verdict.observation} id={verdict.observation} retired={verdict.retired.map((old) => old.id)} />
      ))}
      {[...doubted].map((id) => (
        <DoubtedFact key={id} id={id} />
      ))}
      {verdicts.length > MAX_LEARNT_SHOWN && (
        <li>
          <a href="/facts">And {verdicts.length - MAX_LEARNT_SHOWN} more, under Facts</a>
        </li>
      )}
    </ul>
  );
}

function DoubtedFact({ id }: { id: string }) {
  const fact = useApiData<FactHistory>(`/facts/${id}`).data?.fact;
  if (!fact?.doubts.length) return null;
  return (
    <li>
      <span>
        <span class="quiet">That may have changed:</span> <SourceLink id={fact.id}>{fact.text}</SourceLink>
      </span>
      <a href="/facts/inbox">Answer in the Inbox</a>
    </li>
  );
}

function LearntFact({ id, retired }: { id: string; retired: string[] }) {
  const history = useApiData<FactHistory>(`/facts/${id}`).data;
  const action = useAction();
  const step = history?.steps.find((candidate) => candidate.id === id);
  if (!history || !step) return null;
  if (!step.action) return <li class="quiet">Taken back.</li>;
  const facts = history.history.filter((fact) => fact.id === step.fact || retired.includes(fact.id));
  return (
    <li>
      <span>
        {facts[0] ? <span class="quiet">{slotName(facts[0])}:</span> : step.reason}
        {facts.map((fact) => (
          <span key={fact.id}>
            {" "}
            {isRetired(fact) ? (
              <del>{fact.value ?? fact.text}</del>
            ) : (
              <SourceLink id={fact.id}>{fact.value ?? fact.text}</SourceLink>
            )}
            {fact.status !== "current" && !isRetired(fact) && <span class="quiet"> ({statusOf(fact)})</span>}
          </span>
        ))}
      </span>
      <button
        class="link"
        disabled={action.isBusy}
        onClick={() => action.run(() => callApi("POST", `/facts/${id}/undo`))}
      >
        Undo
      </button>
      <ErrorMessage error={action.error} />
    </li>
  );
}
