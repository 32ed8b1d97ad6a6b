/** Entry rules and warnings, in their publishers' own words. */

import { Fragment } from "preact";
import { useState } from "preact/hooks";
import { callApi } from "../../api";
import { capitalize, formatDay, groupBy, isRetired } from "../../format";
import { useAction } from "../../data";
import { PublicationInfo } from "../../components/fact";
import { Field, Form, type FormFields } from "../../components/form";
import { SourceLink } from "../../components/source-link";
import { EmptyState, ErrorMessage, Notes } from "../../components/states";
import type { AddReport, Fact, Trip, WatchCheckResult } from "../../types";

/** A section of official advice: its latest version, which may be withdrawn, and its earlier versions. */
interface AdviceSection {
  latest: Fact;
  earlier: Fact[];
}

// Matches an attribute such as "advisory: Alert level" or "entry rule (British passport): Visas".
const ATTRIBUTE = /^(.*?)(?:: (.*))?$/s;
const topicOf = (fact: Fact) => ATTRIBUTE.exec(fact.attribute ?? "")?.[1] ?? "";
const titleOf = (fact: Fact) =>
  ATTRIBUTE.exec(fact.attribute ?? "")?.[2] ?? (fact.kind === "visa" ? "The rule" : topicOf(fact));
const isAlert = (fact: Fact) => /^advisory: alert/i.test(fact.attribute ?? "");
const rank = ({ latest }: AdviceSection) => (isAlert(latest) ? 0 : latest.kind === "visa" ? 1 : 2);

function headingOf({ latest }: AdviceSection) {
  if (isAlert(latest)) return "Alert";
  return latest.kind === "visa" ? capitalize(topicOf(latest).replace(/^entry rule\b/, "entry rules")) : "Other advice";
}

/** A source has some thirty sections, so only changed sections, alerts and visa rules start unfolded. */
const startsOpen = ({ latest, earlier }: AdviceSection) =>
  earlier.length > 0 || isAlert(latest) || (latest.kind === "visa" && /^(The rule|visa)/i.test(titleOf(latest)));

function toSections(advice: Fact[]): AdviceSection[] {
  const byId = new Map(advice.map((fact) => [fact.id, fact]));
  function latestOf(fact: Fact): Fact {
    const next = byId.get(fact.superseded_by ?? "");
    return next ? latestOf(next) : fact;
  }
  return groupBy(advice, (fact) => latestOf(fact).id)
    .map(([id, facts]) => ({
      latest: byId.get(id) as Fact,
      earlier: facts.filter((fact) => fact.id !== id).sort((a, b) => b.valid_from.localeCompare(a.valid_from)),
    }))
    .sort((a, b) => rank(a) - rank(b));
}

export function Advice({ trip, isExample }: { trip: Trip; isExample: boolean }) {
  const countries = groupBy(toSections(trip.advice), (part) => part.latest.subject ?? "");
  const hasPassport = trip.preferences.some((fact) => fact.attribute?.includes("passport"));
  return (
    <>
      {!countries.length && (
        <EmptyState title="No official advice yet">
          {hasPassport
            ? "Refresh the trip to fetch it, or watch an official page."
            : "It depends on your passport. Say in the chat which you hold, such as “I have a British passport.”"}
        </EmptyState>
      )}
      {countries.map(([country, parts]) => (
        <section key={country} class="advice">
          <h2>{capitalize(country)}</h2>
          {groupBy(parts, headingOf).map(([heading, sections]) => (
            <Fragment key={heading}>
              <h3>{heading}</h3>
              <ul class="rows is-framed">
                {sections.map((part) => (
                  <AdviceEntry key={part.latest.id} part={part} />
                ))}
              </ul>
            </Fragment>
          ))}
        </section>
      ))}
      {!isExample && <WatchPageForm trip={trip} />}
    </>
  );
}

function AdviceEntry({ part }: { part: AdviceSection }) {
  const { latest, earlier } = part;
  const [isOpen, setOpen] = useState(startsOpen(part));
  const tag = isRetired(latest) ? "Withdrawn" : latest.status !== "current" ? latest.status : earlier[0] && "Changed";
  return (
    <li>
      <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <span>{capitalize(titleOf(latest))}</span>
          {tag && <span class="tag is-warning">{capitalize(tag)}</span>}
        </summary>
        {isOpen && [latest, ...earlier].map((fact) => <AdviceQuote key={fact.id} fact={fact} />)}
      </details>
    </li>
  );
}

function AdviceQuote({ fact }: { fact: Fact }) {
  const words = fact.value ?? fact.text;
  const statusLabel = isRetired(fact)
    ? `${fact.status === "superseded" ? "Replaced" : "Withdrawn"} on ${formatDay(fact.valid_until ?? fact.confirmed)}`
    : fact.status === "stale"
      ? `As of ${formatDay(fact.confirmed)}, not confirmed since`
      : `Confirmed ${formatDay(fact.confirmed)}`;
  return (
    <figure class={isRetired(fact) ? "official is-over" : "official"}>
      <blockquote class="stored" dir="auto">
        {isRetired(fact) ? <del>{words}</del> : words}
      </blockquote>
      <figcaption class="standing">
        <SourceLink id={fact.id}>{statusLabel}</SourceLink>
        <PublicationInfo fact={fact} />
      </figcaption>
    </figure>
  );
}

function WatchPageForm({ trip }: { trip: Trip }) {
  const action = useAction();
  const [report, setReport] = useState<AddReport>();
  const countries = [...new Set(trip.legs.flatMap((leg) => leg.country ?? []))];
  const watch = (fields: FormFields, form: HTMLFormElement) =>
    action.run(async () => {
      setReport(undefined);
      const { watch, report } = await callApi<WatchCheckResult>("POST", `/trips/${trip.id}/watch`, fields);
      if (watch.error) throw new Error(watch.error);
      setReport(report);
      form.reset();
    });
  return (
    <details class="card">
      <summary>Watch an official page</summary>
      <Form class="stack" onDone={watch}>
        <p class="quiet">
          What it says becomes the entry rule for your passport. It is fetched now and then, and a change raises a
          notice.
        </p>
        <Field label="Its address">
          <input type="url" name="url" placeholder="https://…" autocomplete="off" required />
        </Field>
        {countries.length !== 1 && (
          <Field label="The country that it is about">
            <input name="country" defaultValue={countries[0]} required />
          </Field>
        )}
        <Field label="Only the lines with" hint="A rule has at most 1,000 characters">
          <input name="line" placeholder="visa" autocomplete="off" />
        </Field>
        <Field label="Or only a part of the page" hint="A CSS selector">
          <input name="select" placeholder="#entry" autocomplete="off" />
        </Field>
        <ErrorMessage error={action.error} />
        {report && (
          <p class="success" role="status">
            It is watched. <a href="/settings/sources">Settings</a> can stop that.
          </p>
        )}
        <Notes notes={report?.notes ?? []} />
        <div class="actions">
          <button class="primary" disabled={action.isBusy}>
            Watch it
          </button>
        </div>
      </Form>
    </details>
  );
}
