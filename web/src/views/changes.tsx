/** The Changes view: values that changed, newest first, each with its old and new passage. */

import { useEffect, useRef, useState } from "preact/hooks";
import { withQuery, callApi, type ApiError } from "../api";
import { formatCount, groupBy } from "../format";
import { useAction, useMemoryState, useApiData } from "../data";
import { Field } from "../components/form";
import { SourceLink } from "../components/source-link";
import { ChunkOrigin } from "../components/passage";
import { EmptyState, ErrorMessage, Notes, Spinner, WhenLoaded } from "../components/states";
import { useRoute, useTitle } from "../routing";
import "../styles/changes.css";
import type { ChangeScanStatus, SourcedValue, ValueChange } from "../types";
import { useCurrentSources } from "./current-sources";

const PAGE_SIZE = 60;
const MAX_VALUE_LENGTH = 80;
const MAIL_APPS = ["mail", "email", "gmail"];

const formatLongDate = (time: string, parts: Intl.DateTimeFormatOptions) =>
  new Date(time.slice(0, 10)).toLocaleDateString("en-GB", { ...parts, month: "long", timeZone: "UTC" });
const withoutAddress = (author: string) => author.replace(/\s*<.*/, "") || author;
const newestFirst = (a: ValueChange, b: ValueChange) =>
  Date.parse(b.time) - Date.parse(a.time) || (a.id < b.id ? 1 : -1);

/** Asks the server to scan new text for changes, until none is left or a note says why the scan cannot go on. */
function useChangeScan() {
  const [state, setState] = useState<{ last?: ChangeScanStatus; error?: ApiError; calls: number }>({ calls: 0 });
  const { last, error, calls } = state;
  const isLooking = !error && (!last || (last.waiting > 0 && !last.notes.length));
  useEffect(() => {
    if (!isLooking) return;
    const abort = new AbortController();
    const settle = (outcome: object) => abort.signal.aborted || setState({ calls: calls + 1, ...outcome });
    callApi<ChangeScanStatus>("POST", "/changes/find", undefined, abort.signal).then(
      (last) => settle({ last }),
      (error: ApiError) => settle({ error }),
    );
    return () => abort.abort();
  }, [isLooking, calls]);
  return { ...state, isLooking, retry: () => setState({ calls }) };
}

export function Changes() {
  useTitle("Changes");
  const { values, route, linkWith } = useRoute();
  const { since, dismissed } = values;
  const set = (changes: Record<string, string | null>) => route(linkWith(changes), true);
  const scan = useChangeScan();
  const path = withQuery("/changes", { seconds: "0", since, dismissed: Boolean(dismissed) });
  // Finding a change does not raise the revision, so reload after each scan too.
  const loaded = useApiData<ValueChange[]>(path, `${useMemoryState().version} ${scan.calls}`);
  const waiting = Number(scan.last?.waiting.toPrecision(2));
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
          {scan.isLooking && (
            <Spinner
              label={waiting ? `Looking through about ${formatCount(waiting, "new passage")}` : "Looking for changes"}
            />
          )}
        </div>
      </div>
      <Notes notes={scan.last?.notes ?? []} />
      <ErrorMessage error={scan.error}>
        <button class="link" onClick={scan.retry}>
          Try again
        </button>
      </ErrorMessage>
      <WhenLoaded loaded={loaded}>
        {(changes) => (
          <ChangeList key={path} changes={changes} isFiltered={Boolean(since)} isLooking={scan.isLooking} />
        )}
      </WhenLoaded>
    </div>
  );
}

function ChangeList({
  changes,
  isFiltered,
  isLooking,
}: {
  changes: ValueChange[];
  isFiltered: boolean;
  isLooking: boolean;
}) {
  const [limit, setLimit] = useState(PAGE_SIZE);
  // An entry that was accepted or dismissed here stays in place, though the server may move or omit it.
  const [reviewed, setReviewed] = useState<ValueChange[]>([]);
  const without = (list: ValueChange[], id: string) => list.filter((other) => other.id !== id);
  const all = [...reviewed, ...changes.filter(({ id }) => reviewed.every((other) => other.id !== id))].sort(
    newestFirst,
  );
  if (!all.length && isFiltered) return <EmptyState title="No changes since that day">Try an earlier one.</EmptyState>;
  if (!all.length) {
    return (
      <EmptyState title={isLooking ? "No changes so far" : "No changes found"}>
        When a later mail, message or note gives a new price, date or address, it is listed here beside the old one.{" "}
        <a href="/settings/sources">Add some files</a>, or <a href="/facts">tell it what has changed</a>.
      </EmptyState>
    );
  }
  return (
    <>
      {groupBy(all.slice(0, limit), (change) => formatLongDate(change.time, { year: "numeric" })).map(
        ([month, monthChanges]) => (
          <section key={month} class="subject">
            <h2>{month}</h2>
            <ul class="rows is-framed">
              {monthChanges.map((change) => (
                <ChangeEntry
                  key={change.id}
                  change={change}
                  isReviewed={reviewed.includes(change)}
                  onReviewed={(result) => setReviewed((old) => [...without(old, change.id), result])}
                  onErased={() => setReviewed((old) => without(old, change.id))}
                />
              ))}
            </ul>
          </section>
        ),
      )}
      {all.length > limit && (
        <div class="actions">
          <button onClick={() => setLimit(limit + 2 * PAGE_SIZE)}>Show more</button>
        </div>
      )}
    </>
  );
}

/** Returns the value, or the quotation for a note or an ended value, which have none. */
function valueOf({ value, source }: SourcedValue) {
  const letters = Array.from(source.quote);
  return value ?? `“${letters.slice(0, MAX_VALUE_LENGTH).join("")}${letters.length > MAX_VALUE_LENGTH ? "…" : ""}”`;
}

function originOf({ time, new: { source } }: ValueChange) {
  // The month's heading has the year.
  const isSameYear = source.time.slice(0, 4) === time.slice(0, 4);
  const date = formatLongDate(source.time, { day: "numeric", year: isSameYear ? undefined : "numeric" });
  if (!source.author || source.author === "user") return `${source.title ?? "your note"} of ${date}`;
  const kind = MAIL_APPS.includes(source.app?.toLowerCase() ?? "") ? "mail" : "message";
  return `${withoutAddress(source.author)}'s ${kind} of ${date}`;
}

interface ChangeEntryProps {
  change: ValueChange;
  isReviewed: boolean;
  onReviewed: (result: ValueChange) => void;
  onErased: () => void;
}

function ChangeEntry({ change, isReviewed, onReviewed, onErased }: ChangeEntryProps) {
  const { id, topic, status } = change;
  const action = useAction();
  const row = useRef<HTMLLIElement>(null);
  const review = (act: "accept" | "dismiss") => (event: MouseEvent) => {
    // Ignore the second click of a double click, which would land on the button that reverses the first.
    if (event.detail > 1) return;
    // The button disappears, and the focus must not fall back to the top of the page.
    row.current?.focus({ preventScroll: true });
    void action.run(async () => onReviewed(await callApi<ValueChange>("POST", `/changes/${id}/${act}`)));
  };
  // The review of a change between passages can be reversed, but the review of a fact's change cannot.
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
      <ErrorMessage error={action.error} />
      {isReviewed && <ErasureCheck change={change} onErased={onErased} />}
    </li>
  );
}

/** Calls `onErased` when either source is forgotten, since the page keeps its own copy of a reviewed entry. */
function ErasureCheck({ change, onErased }: Pick<ChangeEntryProps, "change" | "onErased">) {
  const isErased = !useCurrentSources(`[[${change.old.source.id}]][[${change.new.source.id}]]`, []);
  useEffect(() => {
    if (isErased) onErased();
  }, [isErased, onErased]);
  return null;
}

function Citation({ label, side: { source } }: { label: string; side: SourcedValue }) {
  const author = source.author && withoutAddress(source.author);
  return (
    <SourceLink id={source.id} source={source}>
      <span class="origin">
        <strong>{label}</strong> ·{" "}
        <ChunkOrigin chunk={{ ...source, author, title: author ? null : source.title, outdated: false }} />
      </span>
      <span class="snippet" dir="auto">
        {source.quote}
      </span>
    </SourceLink>
  );
}
