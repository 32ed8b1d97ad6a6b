import { useEffect, useRef, useState } from "preact/hooks";
import { withQuery } from "../api";
import { capitalize, formatCount, formatDay, formatPeriod, personName } from "../format";
import { useMemoryState, useApiData } from "../data";
import { ActivityChart } from "../components/activity-chart";
import { Field } from "../components/form";
import { Icon } from "../components/icons";
import { SourceLink } from "../components/source-link";
import { HighlightedText, ChunkOrigin } from "../components/passage";
import { EmptyState, Notes, WhenLoaded } from "../components/states";
import { useRoute, useTitle } from "../routing";
import type { ActivityHistogram, HighlightedHit, HighlightedSearchResult, TimeRange } from "../types";

const PAGE_SIZE = 20;
const DEBOUNCE_MS = 120;
// The query stays out of the URL, since the browser's history is not encrypted and `forget` cannot reach it.
let lastTyped = "";

export function Search() {
  useTitle("Search");
  const { values, route, linkWith } = useRoute();
  const { since, until, app, author, from, to } = values;
  const today = useMemoryState().now.slice(0, 10);
  const [typed, setTyped] = useState(values.q ?? lastTyped);
  const [query, setQuery] = useState(typed);
  const [limit, setLimit] = useState(PAGE_SIZE);
  const [isUnfolded, setUnfolded] = useState(false);
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []);
  useEffect(() => {
    if (values.q !== undefined) route(linkWith({ q: null }), true);
  });
  useEffect(() => {
    lastTyped = typed;
    const timer = setTimeout(() => setQuery(typed), DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  useEffect(() => setLimit(PAGE_SIZE), [query, since, until, app, author]);
  const set = (changes: Record<string, string | null>) => route(linkWith(changes), true);
  const isListing = !query.trim();
  // Search the last word as a prefix, since the user may still be typing it.
  const q = /[\p{L}\p{N}]{2}$/u.test(query) ? `${query}*` : query.trim();
  const parameters = {
    q,
    since,
    until: until ?? (isListing && !since ? today : null),
    app,
    author,
    limit,
    highlight: true,
  };
  const found = useApiData<HighlightedSearchResult>(withQuery("/search", parameters));
  const activity = useApiData<ActivityHistogram>(withQuery("/activity", { since: from, until: to, app, author })).data;
  const isFiltered = Boolean(since ?? until ?? app ?? author ?? from);
  const select = (name: "app" | "author", label: string, names: string[]) => (
    <Field label={label}>
      <select value={values[name] ?? ""} onChange={(event) => set({ [name]: event.currentTarget.value })}>
        <option value="">Any</option>
        {[...new Set([...names, values[name] ?? ""])].filter(Boolean).map((option) => (
          <option key={option} value={option}>
            {capitalize(personName(option))}
          </option>
        ))}
      </select>
    </Field>
  );
  const date = (name: "since" | "until", label: string) => (
    <Field label={label}>
      <input
        type="date"
        value={values[name]?.slice(0, 10) ?? ""}
        onChange={({ currentTarget: { value } }) => (!value || value > "1900") && set({ [name]: value })}
      />
    </Field>
  );
  return (
    <div class="page">
      <h1 class="unseen">Search</h1>
      <div class="searchbox" role="search">
        <Icon name="search" />
        <input
          ref={field}
          type="search"
          aria-label="Search your memory"
          placeholder="Search words, names, or “last week”"
          autocomplete="off"
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </div>
      <div class="card stack">
        {activity && activity.bars.length > 0 && (
          <ActivityChart
            activity={activity}
            since={since}
            until={until}
            onPick={(since, until) => set({ since, until })}
          />
        )}
        <button class="link unfold" hidden={isFiltered || isUnfolded} onClick={() => setUnfolded(true)}>
          Filter by date, app or author
        </button>
        <div class={isFiltered || isUnfolded ? "filters" : "filters is-folded"}>
          {date("since", "From")}
          {date("until", "To")}
          {select("app", "App", Object.keys(activity?.apps ?? {}))}
          {select("author", "Author", Object.keys(activity?.authors ?? {}))}
        </div>
        {isFiltered && (
          <div class="actions">
            {since && until && (since !== from || until !== to) && (
              <button onClick={() => set({ from: since, to: until })}>Zoom to this period</button>
            )}
            <button onClick={() => route("/search", true)}>Clear filters</button>
          </div>
        )}
      </div>
      <WhenLoaded loaded={found}>
        {({ hits, range, more, notes }) => (
          <section class="stack" aria-label="Results" aria-busy={found.isOutOfDate}>
            <p class="quiet" role="status">
              {hits.length > 0 &&
                (isListing ? "Newest first" : `${more ? "The best " : ""}${formatCount(hits.length, "result")}`)}
              {range && `${hits.length ? " · " : ""}“${range.phrase}” was read as ${formatPeriod(range)}`}
            </p>
            {hits.length > 0 && !isListing && <Notes notes={notes} />}
            <ol class="hits">
              {hits.map((hit) => (
                <HitRow key={hit.id} hit={hit} isOutside={range !== null && !isWithin(hit, range)} />
              ))}
            </ol>
            {!hits.length && isListing && !isFiltered && (
              <EmptyState title="Your memory is empty">
                <a href="/welcome">Add some files</a>, and they show up here in order of time.
              </EmptyState>
            )}
            {!hits.length && (!isListing || isFiltered) && (
              <EmptyState title="Nothing found">
                {isFiltered ? "Try a wider period, or clear the filters." : "Try other words."}
              </EmptyState>
            )}
            {more && (
              <div class="actions">
                <button onClick={() => setLimit(limit + 2 * PAGE_SIZE)}>Show more</button>
              </div>
            )}
          </section>
        )}
      </WhenLoaded>
    </div>
  );
}

const isWithin = ({ time }: HighlightedHit, { start, end }: TimeRange) =>
  Date.parse(start) <= Date.parse(time) && Date.parse(time) < Date.parse(end);

function HitRow({ hit, isOutside }: { hit: HighlightedHit; isOutside: boolean }) {
  const [first] = hit.copies;
  return (
    <li>
      <SourceLink id={hit.id} spans={hit.highlights}>
        <span>
          {isOutside && (
            <span class="origin">
              <span class="tag">Another date</span>
            </span>
          )}
          {hit.later.length > 0 && (
            <span class="origin">
              <span class="tag is-warning">A later passage may change this</span>
            </span>
          )}
          <ChunkOrigin chunk={hit} />
        </span>
        <span class="snippet" dir="auto">
          <HighlightedText text={hit.text} spans={hit.highlights} fromFirst />
        </span>
        {first && (
          <span class="origin">
            And {formatCount(hit.copies.length, "more time")}, from {formatDay(first.time)}
          </span>
        )}
      </SourceLink>
    </li>
  );
}
