import { useState } from "preact/hooks";
import { callApi } from "../api";
import { capitalize, formatDay, groupBy, isRetired, personName, slotName } from "../format";
import { useAction, useMemoryState, useApiData } from "../data";
import { FactActions, FactHistoryStrip, LearntFacts, FactStatusLine } from "../components/fact";
import { Form } from "../components/form";
import { SourceLink } from "../components/source-link";
import { EmptyState, ErrorMessage, WhenLoaded } from "../components/states";
import { useRoute, useTitle } from "../routing";
import type { Fact, Verdict } from "../types";

const MAX_LOADED = 3000;
const PAGE_SIZE = 60;
const NEARLY_STALE_DAYS = 7;
// A stale fact stays in the inbox this long, for a user who was away in the week before it went stale.
const NEWLY_STALE_DAYS = 30;

// Facts from these sources stay out of the inbox: they are many, and a fetch confirms them.
const FEEDS = ["OpenStreetMap", "GOV.UK travel advice", "US State Department feed"];

const isAboutPlace = (fact: Fact) => fact.sources.join() === FEEDS[0];
const isFetched = (fact: Fact) => fact.sources.every((source) => FEEDS.includes(source));

const hasRivals = (fact: Fact) => fact.contested_by.some((id) => fact.doubts.every((later) => later.id !== id));

const slotsOf = (facts: Fact[]) =>
  groupBy(facts, (fact) => (fact.subject === null ? fact.id : `${fact.scope}\n${slotName(fact).toLowerCase()}`));

export function Facts() {
  const isInbox = useRoute().path.endsWith("inbox");
  useTitle(isInbox ? "Inbox" : "Facts");
  const now = Date.parse(useMemoryState().now);
  const loaded = useApiData<Fact[]>(`/facts?retired=true&limit=${MAX_LOADED}`);
  function isDue(fact: Fact) {
    const days = (Date.parse(fact.stale_from ?? "") - now) / 864e5;
    return !isFetched(fact) && days <= NEARLY_STALE_DAYS && days > -NEWLY_STALE_DAYS;
  }
  const doubted = loaded.data?.filter((fact) => fact.doubts.length) ?? [];
  const waiting = slotsOf(
    loaded.data?.filter((fact) =>
      fact.doubts.length ? hasRivals(fact) : fact.status === "contested" || (!isRetired(fact) && isDue(fact)),
    ) ?? [],
  );
  const count = doubted.length + waiting.length;
  return (
    <div class="page">
      <h1>Facts</h1>
      <nav class="tabs" aria-label="Facts">
        <a href="/facts" aria-current={isInbox ? undefined : "page"}>
          All
        </a>
        <a href="/facts/inbox" aria-current={isInbox ? "page" : undefined}>
          Inbox {count > 0 && <span class="count">{count}</span>}
        </a>
      </nav>
      {!isInbox && <RememberForm />}
      <WhenLoaded loaded={loaded}>
        {(facts) => (isInbox ? <Inbox doubted={doubted} slots={waiting} /> : <AllFacts facts={facts} />)}
      </WhenLoaded>
    </div>
  );
}

function RememberForm() {
  const action = useAction();
  const [verdicts, setVerdicts] = useState<Verdict[]>([]);
  return (
    <div class="stack">
      <Form
        class="inline"
        onDone={({ text }, form) =>
          action.run(async () => {
            setVerdicts(await callApi<Verdict[]>("POST", "/facts", { text }));
            form.reset();
          })
        }
      >
        <input
          name="text"
          aria-label="Something to remember"
          placeholder="Tell it something: “I moved to Lisbon.”"
          autocomplete="off"
          required
        />
        <button class="primary" disabled={action.isBusy}>
          Remember
        </button>
      </Form>
      <ErrorMessage error={action.error} />
      <div role="status" hidden={!verdicts.length}>
        <LearntFacts verdicts={verdicts} />
      </div>
    </div>
  );
}

function AllFacts({ facts }: { facts: Fact[] }) {
  const [words, setWords] = useState("");
  const [limit, setLimit] = useState(PAGE_SIZE);
  const isCut = facts.length === MAX_LOADED;
  const hasPlaces = facts.some(isAboutPlace);
  const query = words.trim().toLowerCase();
  const searched = useApiData<Fact[]>(
    isCut && query ? `/facts?retired=true&q=${encodeURIComponent(query)}` : null,
  ).data;
  const matches = (fact: Fact) => `${slotName(fact)} ${fact.value ?? ""} ${fact.text}`.toLowerCase().includes(query);
  const subjectOf = (fact?: Fact) => (fact?.subject ? capitalize(personName(fact.subject)) : "Notes");
  const rank = ([, [fact]]: [string, Fact[]]) =>
    `${fact?.subject === "user" ? 0 : !fact?.subject ? 2 : isFetched(fact) ? 3 : 1} ${fact ? slotName(fact) : ""}`;
  const slots = slotsOf(searched ?? facts)
    .filter(([, slot]) => searched ?? slot.some(matches))
    .filter(([, slot]) => query || !slot.every(isAboutPlace))
    .sort((a, b) => rank(a).localeCompare(rank(b)));
  if (!facts.length) {
    return (
      <EmptyState title="No facts yet">
        Tell it where you live or what you decided. A newer statement replaces an older one, and the history stays.
      </EmptyState>
    );
  }
  return (
    <>
      {(facts.length > 20 || hasPlaces) && (
        <input
          type="search"
          aria-label="Filter the facts"
          placeholder="Filter"
          value={words}
          onInput={(event) => setWords(event.currentTarget.value)}
        />
      )}
      {groupBy(slots.slice(0, limit), ([, [fact]]) => subjectOf(fact)).map(([subject, subjectSlots]) => (
        <section key={subject} class="subject">
          <h2>{subject}</h2>
          <ul class="rows is-framed">
            {subjectSlots.map(([key, slot]) => (
              <Slot key={key} facts={slot} />
            ))}
          </ul>
        </section>
      ))}
      {!slots.length && query && <EmptyState title="No fact has those words" />}
      {slots.length > limit && (
        <div class="actions">
          <button onClick={() => setLimit(limit + 2 * PAGE_SIZE)}>Show more</button>
        </div>
      )}
      {hasPlaces && !query && (
        <p class="quiet">
          Places are on the map of their <a href="/trips">trip</a>. The filter finds them too.
        </p>
      )}
      {isCut && !query && !hasPlaces && (
        <p class="quiet">These are the first {MAX_LOADED.toLocaleString("en")} facts. The filter looks through all.</p>
      )}
    </>
  );
}

function Slot({ facts }: { facts: Fact[] }) {
  const open = facts.filter((fact) => !isRetired(fact));
  const attribute = facts[0]?.attribute;
  return (
    <li class={attribute ? "slot" : "is-stacked"}>
      {attribute && <h3>{capitalize(attribute)}</h3>}
      <div class="stack">
        {open.map((fact) => (
          <div key={fact.id} class="value">
            <SourceLink id={fact.id}>{fact.value ?? fact.text}</SourceLink>
            <FactStatusLine fact={fact} />
          </div>
        ))}
        {open.length < facts.length && <FactHistoryStrip facts={facts} />}
      </div>
    </li>
  );
}

/** Asks about those of `facts` that are in doubt or contested, as the Inbox does. */
export function Contests({ facts }: { facts: Fact[] }) {
  const doubted = facts.filter((fact) => fact.doubts.length);
  const slots = slotsOf(facts.filter(hasRivals));
  return doubted.length || slots.length ? <Inbox doubted={doubted} slots={slots} /> : null;
}

function Inbox({ doubted, slots }: { doubted: Fact[]; slots: [string, Fact[]][] }) {
  const count = doubted.length + slots.length;
  if (!count) {
    return (
      <EmptyState title="Nothing needs you">
        Facts come here when a later statement may have changed them, when sources disagree, or in the week before they
        go stale.
      </EmptyState>
    );
  }
  const why = (fact: Fact) => {
    if (fact.status === "contested") return `${fact.reason ?? ""} Which is true?`;
    if (fact.status === "stale")
      return `It went stale on ${formatDay(fact.stale_from ?? "")}, and is no longer given as true.`;
    return `It goes stale on ${formatDay(fact.stale_from ?? "")}, unless it is confirmed.`;
  };
  return (
    <>
      {doubted.slice(0, PAGE_SIZE).map((fact) => (
        <DoubtCard key={fact.id} fact={fact} />
      ))}
      {slots.slice(0, Math.max(PAGE_SIZE - doubted.length, 0)).map(([key, facts]) => (
        <section key={key} class="card stack">
          {facts[0] && (
            <div class="heading">
              <h2>{slotName(facts[0])}</h2>
              <p class="quiet">{why(facts.find((fact) => !fact.doubts.length) ?? facts[0])}</p>
            </div>
          )}
          {facts.map((fact) => (
            <div key={fact.id} class="rival">
              <div class="value">
                <SourceLink id={fact.id}>{fact.value ?? fact.text}</SourceLink>
                <FactStatusLine fact={fact} />
              </div>
              <FactActions fact={fact} />
            </div>
          ))}
        </section>
      ))}
      {count > PAGE_SIZE && <p class="quiet">{count - PAGE_SIZE} more follow once these are settled.</p>}
    </>
  );
}

function DoubtCard({ fact }: { fact: Fact }) {
  const action = useAction();
  const answer = (act: "accept" | "dismiss") => (event: MouseEvent) => {
    // The second click of a double click may land on the next card, which has moved up.
    if (event.detail > 1) return;
    // The card disappears, and the focus must not fall back to the top of the page.
    (event.currentTarget as HTMLElement).closest("main")?.focus({ preventScroll: true });
    void action.run(() => callApi("POST", `/changes/${fact.id}/${act}`));
  };
  return (
    <section class="card stack">
      <div class="heading">
        <h2>Has this changed?</h2>
        <p class="quiet">{slotName(fact)}</p>
      </div>
      <div class="rival">
        <div class="value">
          <SourceLink id={fact.id}>{fact.text}</SourceLink>
          <FactStatusLine fact={fact} />
        </div>
        {fact.doubts.map((later) => (
          <div key={later.id} class="value">
            <SourceLink id={later.id}>{later.text}</SourceLink>
            <span class="origin">Said later, on {formatDay(later.time)}</span>
          </div>
        ))}
        <div class="actions" role="group" aria-label={fact.text}>
          <button disabled={action.isBusy} onClick={answer("accept")}>
            It has changed
          </button>
          <button disabled={action.isBusy} onClick={answer("dismiss")}>
            It is still true
          </button>
        </div>
        <ErrorMessage error={action.error} />
      </div>
    </section>
  );
}
