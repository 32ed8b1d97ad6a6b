import { useState } from "preact/hooks";
import { call } from "../api";
import { capital, day, grouped, isOver, person, slotName } from "../format";
import { useAction, useLive, useLoaded } from "../live";
import { FactActions, History, Learnt, Standing } from "../parts/fact";
import { Form } from "../parts/form";
import { Opening } from "../parts/opening";
import { Empty, Failure, When } from "../parts/states";
import { usePlace, useTitle } from "../place";
import type { Fact, Verdict } from "../types";

const MOST_LOADED = 3000;
const PAGE = 60;
const NEARLY_STALE_DAYS = 7;
// For whoever was away that week.
const NEWLY_STALE_DAYS = 30;

// Their facts are many, and it is a fetch that confirms them.
const FEEDS = ["OpenStreetMap", "GOV.UK travel advice", "US State Department feed"];

const isOfPlace = (fact: Fact) => fact.sources.join() === FEEDS[0];
const isFetched = (fact: Fact) => fact.sources.every((source) => FEEDS.includes(source));

const hasRivals = (fact: Fact) => fact.contested_by.some((id) => fact.doubts.every((later) => later.id !== id));

const slotsOf = (facts: Fact[]) =>
  grouped(facts, (fact) => (fact.subject === null ? fact.id : `${fact.scope}\n${slotName(fact).toLowerCase()}`));

export function Facts() {
  const isInbox = usePlace().path.endsWith("inbox");
  useTitle(isInbox ? "Inbox" : "Facts");
  const now = Date.parse(useLive().now);
  const loaded = useLoaded<Fact[]>(`/facts?retired=true&limit=${MOST_LOADED}`);
  function isDue(fact: Fact) {
    const days = (Date.parse(fact.stale_from ?? "") - now) / 864e5;
    return !isFetched(fact) && days <= NEARLY_STALE_DAYS && days > -NEWLY_STALE_DAYS;
  }
  const doubted = loaded.data?.filter((fact) => fact.doubts.length) ?? [];
  const waiting = slotsOf(
    loaded.data?.filter((fact) =>
      fact.doubts.length ? hasRivals(fact) : fact.status === "contested" || (!isOver(fact) && isDue(fact)),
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
      {!isInbox && <Remembering />}
      <When loaded={loaded}>
        {(facts) => (isInbox ? <Inbox doubted={doubted} slots={waiting} /> : <All facts={facts} />)}
      </When>
    </div>
  );
}

function Remembering() {
  const action = useAction();
  const [verdicts, setVerdicts] = useState<Verdict[]>([]);
  return (
    <div class="stack">
      <Form
        class="inline"
        onDone={({ text }, form) =>
          action.run(async () => {
            setVerdicts(await call<Verdict[]>("POST", "/facts", { text }));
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
      <Failure error={action.error} />
      <div role="status" hidden={!verdicts.length}>
        <Learnt verdicts={verdicts} />
      </div>
    </div>
  );
}

function All({ facts }: { facts: Fact[] }) {
  const [words, setWords] = useState("");
  const [limit, setLimit] = useState(PAGE);
  const isCut = facts.length === MOST_LOADED;
  const hasPlaces = facts.some(isOfPlace);
  const query = words.trim().toLowerCase();
  const further = useLoaded<Fact[]>(isCut && query ? `/facts?retired=true&q=${encodeURIComponent(query)}` : null).data;
  const matches = (fact: Fact) => `${slotName(fact)} ${fact.value ?? ""} ${fact.text}`.toLowerCase().includes(query);
  const subjectOf = (fact?: Fact) => (fact?.subject ? capital(person(fact.subject)) : "Notes");
  const rank = ([, [fact]]: [string, Fact[]]) =>
    `${fact?.subject === "user" ? 0 : !fact?.subject ? 2 : isFetched(fact) ? 3 : 1} ${fact ? slotName(fact) : ""}`;
  const slots = slotsOf(further ?? facts)
    .filter(([, slot]) => further ?? slot.some(matches))
    .filter(([, slot]) => query || !slot.every(isOfPlace))
    .sort((a, b) => rank(a).localeCompare(rank(b)));
  if (!facts.length) {
    return (
      <Empty title="No facts yet">
        Tell it where you live or what you decided. A newer statement replaces an older one, and the history stays.
      </Empty>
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
      {grouped(slots.slice(0, limit), ([, [fact]]) => subjectOf(fact)).map(([subject, own]) => (
        <section key={subject} class="subject">
          <h2>{subject}</h2>
          <ul class="rows is-framed">
            {own.map(([key, slot]) => (
              <Slot key={key} facts={slot} />
            ))}
          </ul>
        </section>
      ))}
      {!slots.length && query && <Empty title="No fact has those words" />}
      {slots.length > limit && (
        <div class="actions">
          <button onClick={() => setLimit(limit + 2 * PAGE)}>Show more</button>
        </div>
      )}
      {hasPlaces && !query && (
        <p class="quiet">
          Places are on the map of their <a href="/trips">trip</a>. The filter finds them too.
        </p>
      )}
      {isCut && !query && !hasPlaces && (
        <p class="quiet">These are the first {MOST_LOADED.toLocaleString("en")} facts. The filter looks through all.</p>
      )}
    </>
  );
}

function Slot({ facts }: { facts: Fact[] }) {
  const open = facts.filter((fact) => !isOver(fact));
  const attribute = facts[0]?.attribute;
  return (
    <li class={attribute ? "slot" : "is-stacked"}>
      {attribute && <h3>{capital(attribute)}</h3>}
      <div class="stack">
        {open.map((fact) => (
          <div key={fact.id} class="value">
            <Opening id={fact.id}>{fact.value ?? fact.text}</Opening>
            <Standing fact={fact} />
          </div>
        ))}
        {open.length < facts.length && <History facts={facts} />}
      </div>
    </li>
  );
}

function Inbox({ doubted, slots }: { doubted: Fact[]; slots: [string, Fact[]][] }) {
  const count = doubted.length + slots.length;
  if (!count) {
    return (
      <Empty title="Nothing needs you">
        Facts come here when a later statement may have changed them, when sources disagree, or in the week before they
        go stale.
      </Empty>
    );
  }
  const why = (fact: Fact) => {
    if (fact.status === "contested") return `${fact.reason ?? ""} Which is true?`;
    if (fact.status === "stale")
      return `It went stale on ${day(fact.stale_from ?? "")}, and is no longer given as true.`;
    return `It goes stale on ${day(fact.stale_from ?? "")}, unless it is confirmed.`;
  };
  return (
    <>
      {doubted.slice(0, PAGE).map((fact) => (
        <Doubt key={fact.id} fact={fact} />
      ))}
      {slots.slice(0, Math.max(PAGE - doubted.length, 0)).map(([key, facts]) => (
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
                <Opening id={fact.id}>{fact.value ?? fact.text}</Opening>
                <Standing fact={fact} />
              </div>
              <FactActions fact={fact} />
            </div>
          ))}
        </section>
      ))}
      {count > PAGE && <p class="quiet">{count - PAGE} more follow once these are settled.</p>}
    </>
  );
}

function Doubt({ fact }: { fact: Fact }) {
  const action = useAction();
  const answer = (act: "accept" | "dismiss") => (event: MouseEvent) => {
    // The second click of a double click may land on the next card, which has moved up.
    if (event.detail > 1) return;
    // The card goes, and the focus must not fall back to the top of the page.
    (event.currentTarget as HTMLElement).closest("main")?.focus({ preventScroll: true });
    void action.run(() => call("POST", `/changes/${fact.id}/${act}`));
  };
  return (
    <section class="card stack">
      <div class="heading">
        <h2>Has this changed?</h2>
        <p class="quiet">{slotName(fact)}</p>
      </div>
      <div class="rival">
        <div class="value">
          <Opening id={fact.id}>{fact.text}</Opening>
          <Standing fact={fact} />
        </div>
        {fact.doubts.map((later) => (
          <div key={later.id} class="value">
            <Opening id={later.id}>{later.text}</Opening>
            <span class="origin">Said later, on {day(later.time)}</span>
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
        <Failure error={action.error} />
      </div>
    </section>
  );
}
