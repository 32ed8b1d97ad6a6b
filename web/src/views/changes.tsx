/** What has changed, the newest first, each with the two passages that show it. */

import { useEffect, useRef, useState } from "preact/hooks";
import { address, call, type Refusal } from "../api";
import { counted, grouped } from "../format";
import { useAction, useLive, useLoaded } from "../live";
import { Field } from "../parts/form";
import { Opening } from "../parts/opening";
import { Origin } from "../parts/passage";
import { Empty, Failure, Notes, Waiting, When } from "../parts/states";
import { usePlace, useTitle } from "../place";
import "../styles/changes.css";
import type { Change, ChangeSearch, Side } from "../types";
import { useStanding } from "./standing";

const PAGE = 60;
const LONGEST_VALUE = 80;
const MAIL_APPS = ["mail", "email", "gmail"];

const written = (time: string, parts: Intl.DateTimeFormatOptions) =>
  new Date(time.slice(0, 10)).toLocaleDateString("en-GB", { ...parts, month: "long", timeZone: "UTC" });
const withoutAddress = (author: string) => author.replace(/\s*<.*/, "") || author;
const newestFirst = (a: Change, b: Change) => Date.parse(b.time) - Date.parse(a.time) || (a.id < b.id ? 1 : -1);

/** Has the server look through new text, until none waits or a note says why it cannot. */
function useChangeSearch() {
  const [state, setState] = useState<{ last?: ChangeSearch; error?: Refusal; calls: number }>({ calls: 0 });
  const { last, error, calls } = state;
  const isLooking = !error && (!last || (last.waiting > 0 && !last.notes.length));
  useEffect(() => {
    if (!isLooking) return;
    const abort = new AbortController();
    const settle = (outcome: object) => abort.signal.aborted || setState({ calls: calls + 1, ...outcome });
    call<ChangeSearch>("POST", "/changes/find", undefined, abort.signal).then(
      (last) => settle({ last }),
      (error: Refusal) => settle({ error }),
    );
    return () => abort.abort();
  }, [isLooking, calls]);
  return { ...state, isLooking, retry: () => setState({ calls }) };
}

export function Changes() {
  useTitle("Changes");
  const { values, route, changed } = usePlace();
  const { since, dismissed } = values;
  const set = (changes: Record<string, string | null>) => route(changed(changes), true);
  const search = useChangeSearch();
  const path = address("/changes", { seconds: "0", since, dismissed: Boolean(dismissed) });
  // Finding a change does not move the revision.
  const loaded = useLoaded<Change[]>(path, `${useLive().version} ${search.calls}`);
  const waiting = Number(search.last?.waiting.toPrecision(2));
  return (
    <div class="page">
      <div class="heading">
        <h1>Changes</h1>
        <p class="quiet">Where something later in your memory replaces something earlier.</p>
      </div>
      <div class="change-filters">
        <Field label="Since">
          <input
            type="date"
            value={since?.slice(0, 10) ?? ""}
            onChange={({ currentTarget: { value } }) => (!value || value > "1900") && set({ since: value })}
          />
        </Field>
        <label class="choice">
          <input
            type="checkbox"
            checked={Boolean(dismissed)}
            onChange={(event) => set({ dismissed: event.currentTarget.checked ? "true" : null })}
          />
          Show dismissed
        </label>
        <div class="change-progress">
          {search.isLooking && (
            <Waiting
              label={waiting ? `Looking through about ${counted(waiting, "new passage")}` : "Looking for changes"}
            />
          )}
        </div>
      </div>
      <Notes notes={search.last?.notes ?? []} />
      <Failure error={search.error}>
        <button class="link" onClick={search.retry}>
          Try again
        </button>
      </Failure>
      <When loaded={loaded}>
        {(changes) => <List key={path} changes={changes} isFiltered={Boolean(since)} isLooking={search.isLooking} />}
      </When>
    </div>
  );
}

function List({ changes, isFiltered, isLooking }: { changes: Change[]; isFiltered: boolean; isLooking: boolean }) {
  const [limit, setLimit] = useState(PAGE);
  // An entry that was accepted or dismissed here keeps its place, though the server may move it or leave it out.
  const [reviewed, setReviewed] = useState<Change[]>([]);
  const without = (some: Change[], id: string) => some.filter((one) => one.id !== id);
  const all = [...reviewed, ...changes.filter(({ id }) => reviewed.every((one) => one.id !== id))].sort(newestFirst);
  if (!all.length && isFiltered) return <Empty title="No changes since that day">Try an earlier one.</Empty>;
  if (!all.length) {
    return (
      <Empty title={isLooking ? "No changes so far" : "No changes found"}>
        When a later mail, message or note gives a new price, date or address, it is listed here beside the old one.{" "}
        <a href="/settings/sources">Add some files</a>, or <a href="/facts">tell it what has changed</a>.
      </Empty>
    );
  }
  return (
    <>
      {grouped(all.slice(0, limit), (change) => written(change.time, { year: "numeric" })).map(([month, own]) => (
        <section key={month} class="subject">
          <h2>{month}</h2>
          <ul class="rows is-framed">
            {own.map((change) => (
              <Entry
                key={change.id}
                change={change}
                isReviewed={reviewed.includes(change)}
                onReviewed={(result) => setReviewed((old) => [...without(old, change.id), result])}
                onErased={() => setReviewed((old) => without(old, change.id))}
              />
            ))}
          </ul>
        </section>
      ))}
      {all.length > limit && (
        <div class="actions">
          <button onClick={() => setLimit(limit + 2 * PAGE)}>Show more</button>
        </div>
      )}
    </>
  );
}

/** A note or an ending has no value, so its words stand for one. */
function valueOf({ value, source }: Side) {
  const letters = Array.from(source.quote);
  return value ?? `“${letters.slice(0, LONGEST_VALUE).join("")}${letters.length > LONGEST_VALUE ? "…" : ""}”`;
}

function originOf({ time, new: { source } }: Change) {
  // The month's heading has the year.
  const isSameYear = source.time.slice(0, 4) === time.slice(0, 4);
  const date = written(source.time, { day: "numeric", year: isSameYear ? undefined : "numeric" });
  if (!source.author || source.author === "user") return `${source.title ?? "your note"} of ${date}`;
  const kind = MAIL_APPS.includes(source.app?.toLowerCase() ?? "") ? "mail" : "message";
  return `${withoutAddress(source.author)}'s ${kind} of ${date}`;
}

interface EntryProps {
  change: Change;
  isReviewed: boolean;
  onReviewed: (result: Change) => void;
  onErased: () => void;
}

function Entry({ change, isReviewed, onReviewed, onErased }: EntryProps) {
  const { id, topic, status } = change;
  const action = useAction();
  const row = useRef<HTMLLIElement>(null);
  const review = (act: "accept" | "dismiss") => (event: MouseEvent) => {
    // The second click of a double click would land on the button that takes the first back.
    if (event.detail > 1) return;
    // The button goes, and the focus must not fall back to the top of the page.
    row.current?.focus({ preventScroll: true });
    void action.run(async () => onReviewed(await call<Change>("POST", `/changes/${id}/${act}`)));
  };
  // Only a change found in passages can be taken back by the other button.
  const isFinal = isReviewed && id.startsWith("fact");
  return (
    <li ref={row} tabIndex={-1} class="is-stacked change-entry">
      <div>
        <div class="change-mark">
          {status === "accepted" && <span class="tag is-fact">Fact</span>}
          {status === "dismissed" && <span class="tag">Dismissed</span>}
          {status === "open" && change.certainty === "unsure" && <span class="tag is-warning">Not sure</span>}
        </div>
        <h3>
          <bdi>{topic}</bdi>: <bdi>{valueOf(change.old)}</bdi> → <bdi>{valueOf(change.new)}</bdi>
          <span class="quiet">, from {originOf(change)}</span>
        </h3>
      </div>
      <div class="citations">
        <Citation label="Before" side={change.old} />
        <Citation label="After" side={change.new} />
      </div>
      <div class="actions" role="group" aria-label={topic}>
        {status !== "accepted" && !isFinal && (
          <button class="affirm" disabled={action.isBusy} onClick={review("accept")}>
            Make it a fact
          </button>
        )}
        {status !== "dismissed" && !isFinal && (
          <button disabled={action.isBusy} onClick={review("dismiss")}>
            {status === "open" ? "Dismiss" : "Not a change"}
          </button>
        )}
        <span class="quiet" role="status">
          {isReviewed && (status === "accepted" ? "Made a fact." : "Dismissed.")}
        </span>
      </div>
      <Failure error={action.error} />
      {isReviewed && <ErasureCheck change={change} onErased={onErased} />}
    </li>
  );
}

/** The page has its own copy of a reviewed entry, which must go when either source is forgotten. */
function ErasureCheck({ change, onErased }: Pick<EntryProps, "change" | "onErased">) {
  const isErased = !useStanding(`[[${change.old.source.id}]][[${change.new.source.id}]]`, []);
  useEffect(() => {
    if (isErased) onErased();
  }, [isErased, onErased]);
  return null;
}

function Citation({ label, side: { source } }: { label: string; side: Side }) {
  const author = source.author && withoutAddress(source.author);
  return (
    <Opening id={source.id} source={source}>
      <span class="origin">
        <strong>{label}</strong> ·{" "}
        <Origin chunk={{ ...source, author, title: author ? null : source.title, outdated: false }} />
      </span>
      <span class="snippet" dir="auto">
        {source.quote}
      </span>
    </Opening>
  );
}
