/** How a fact stands, how its slot came to that, and what can be done about it. */

import { useState } from "preact/hooks";
import { call } from "../api";
import { capital, day, holds, isOver, isWebAddress, person, slotName } from "../format";
import { useAction, useLoaded } from "../live";
import { usePlace } from "../place";
import type { Fact, Trail, Verdict } from "../types";
import { Dialog } from "./dialog";
import { Forgetting } from "./forgetting";
import { Field, Form, type Fields } from "./form";
import { Opening } from "./opening";
import { Failure } from "./states";

export const TIERS = { hot: "Often used", warm: "Sometimes used", cold: "Seldom used" };
const MOST_IN_A_STRIP = 6;
const MOST_LEARNT = 12;
const FADING = 0.35;

function statusOf({ status, doubts }: Fact) {
  if (doubts.length) return "in doubt";
  return status === "superseded" ? "replaced" : status;
}

export function Standing({ fact }: { fact: Fact }) {
  const percent = Math.round(fact.freshness * 100);
  return (
    <div class="standing">
      {fact.status !== "current" && (
        <span class={isOver(fact) ? "tag" : "tag is-warning"}>{capital(statusOf(fact))}</span>
      )}
      {holds(fact) && (
        <span class={`tier is-${fact.tier}`} title={TIERS[fact.tier]}>
          {capital(fact.tier)}
        </span>
      )}
      {fact.stale_from && !isOver(fact) && (
        <span class="freshness" title={`Confirmed ${day(fact.confirmed)}, stale from ${day(fact.stale_from)}`}>
          <span class={fact.freshness < FADING ? "meter is-fading" : "meter"}>
            <span style={{ width: `${percent}%` }} />
          </span>
          {percent}% fresh
        </span>
      )}
      <span>
        {fact.status === "stale" ? `As of ${day(fact.confirmed)}` : `Since ${day(fact.valid_from)}`}
        {fact.valid_until && `, until ${day(fact.valid_until)}`} · by {fact.sources.map(person).join(", ")}
        {fact.scope !== "personal" && ` · scope ${fact.scope}`}
      </span>
      <Publication fact={fact} />
    </div>
  );
}

/** The page that a fetched fact came from, and the date that its publisher gave it. */
export function Publication({ fact: { url, published } }: { fact: Fact }) {
  const site = isWebAddress(url) ? /\/\/(?:[^/?#]*@)?(?:www\.)?([^/?#]+)/.exec(url)?.[1] : undefined;
  if (!site && !published) return null;
  return (
    <span>
      {published && `Published ${day(published)}`}
      {published && site && " · "}
      {site && (
        <a href={url ?? ""} title={url ?? ""} target="_blank" rel="noreferrer">
          {site}
        </a>
      )}
    </span>
  );
}

export function History({ facts }: { facts: Fact[] }) {
  const inOrder = facts.toSorted((a, b) => Date.parse(a.valid_from) - Date.parse(b.valid_from));
  const shown = inOrder.slice(-MOST_IN_A_STRIP);
  const last = shown.findLast(isOver);
  return (
    <div class="history">
      <ol aria-label="History">
        {inOrder.length > shown.length && <li class="is-over">{inOrder.length - shown.length} earlier</li>}
        {shown.map((fact) => (
          <li key={fact.id} class={isOver(fact) ? "is-over" : undefined} title={fact.reason ?? undefined}>
            <Opening id={fact.id}>
              {isOver(fact) ? <del>{fact.value ?? fact.text}</del> : (fact.value ?? fact.text)}
            </Opening>
            <small>{day(fact.valid_from)}</small>
          </li>
        ))}
      </ol>
      {last?.valid_until && (
        <small>
          {last.status === "retracted" ? "Ended" : "Replaced"} on {day(last.valid_until)}. {last.reason}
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
    // The button may go, and the focus must not fall back to the top of the page.
    (event.currentTarget as HTMLElement).closest<HTMLElement>("dialog, main")?.focus({ preventScroll: true });
    void action.run(() => call("POST", `/facts/${fact.id}/${act}`));
  };
  return (
    <>
      <div class="actions" role="group" aria-label={fact.text}>
        {!isOver(fact) && (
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
      <Failure error={action.error} />
      {dialog === "correct" && <Correcting fact={fact} onClose={close} />}
      {dialog === "forget" && <Forgetting what={{ ids: [fact.id] }} onClose={close} onErased={onErased} />}
    </>
  );
}

function Correcting({ fact, onClose }: { fact: Fact; onClose: () => void }) {
  const action = useAction();
  const { values, route, changed } = usePlace();
  const correct = ({ value = "" }: Fields) =>
    action.run(async () => {
      const opening = fact.subject === "user" ? `My ${fact.attribute}` : `${fact.subject}, ${fact.attribute}`;
      const said = fact.subject === null ? { text: value } : { text: `${opening}: ${value}`, value };
      const [verdict] = await call<Verdict[]>("POST", "/facts", { ...said, replaces: fact.id });
      onClose();
      if (values.show && verdict?.fact) route(changed({ show: verdict.fact.id }), true);
    });
  return (
    <Dialog title="Correct this fact" onClose={onClose}>
      <Form class="stack" onDone={correct}>
        <Field label={slotName(fact)} hint="The old value stays in its history.">
          <input name="value" defaultValue={fact.value ?? fact.text} required autofocus />
        </Field>
        <Failure error={action.error} />
        <div class="actions">
          <button class="primary" disabled={action.isBusy}>
            Replace it
          </button>
        </div>
      </Form>
    </Dialog>
  );
}

/** What came of some statements, as that stands now. Each can be taken back. */
export function Learnt({ verdicts }: { verdicts: Verdict[] }) {
  const doubted = new Set(verdicts.slice(0, MOST_LEARNT).flatMap((verdict) => verdict.doubted.map((old) => old.id)));
  return (
    <ul class="learnt">
      {verdicts.slice(0, MOST_LEARNT).map((verdict) => (
        <LearntOne key={verdict.observation} id={verdict.observation} retired={verdict.retired.map((old) => old.id)} />
      ))}
      {[...doubted].map((id) => (
        <Doubted key={id} id={id} />
      ))}
      {verdicts.length > MOST_LEARNT && (
        <li>
          <a href="/facts">And {verdicts.length - MOST_LEARNT} more, under Facts</a>
        </li>
      )}
    </ul>
  );
}

function Doubted({ id }: { id: string }) {
  const fact = useLoaded<Trail>(`/facts/${id}`).data?.fact;
  if (!fact?.doubts.length) return null;
  return (
    <li>
      <span>
        <span class="quiet">That may have changed:</span> <Opening id={fact.id}>{fact.text}</Opening>
      </span>
      <a href="/facts/inbox">Answer in the Inbox</a>
    </li>
  );
}

function LearntOne({ id, retired }: { id: string; retired: string[] }) {
  const trail = useLoaded<Trail>(`/facts/${id}`).data;
  const action = useAction();
  const step = trail?.steps.find((one) => one.id === id);
  if (!trail || !step) return null;
  if (!step.action) return <li class="quiet">Taken back.</li>;
  const facts = trail.history.filter((fact) => fact.id === step.fact || retired.includes(fact.id));
  return (
    <li>
      <span>
        {facts[0] ? <span class="quiet">{slotName(facts[0])}:</span> : step.reason}
        {facts.map((fact) => (
          <span key={fact.id}>
            {" "}
            {isOver(fact) ? (
              <del>{fact.value ?? fact.text}</del>
            ) : (
              <Opening id={fact.id}>{fact.value ?? fact.text}</Opening>
            )}
            {fact.status !== "current" && !isOver(fact) && <span class="quiet"> ({statusOf(fact)})</span>}
          </span>
        ))}
      </span>
      <button class="link" disabled={action.isBusy} onClick={() => action.run(() => call("POST", `/facts/${id}/undo`))}>
        Undo
      </button>
      <Failure error={action.error} />
    </li>
  );
}
