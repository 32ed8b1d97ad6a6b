"""One search, and the answer by quotation that it gives. A model's answer starts from this too."""

import re
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from stilltrue.answer.draft import Draft, joined, listed
from stilltrue.answer.quoting import agenda, media, overtaking, quotation
from stilltrue.answer.quoting import facts as given_facts
from stilltrue.answer.quoting.facts import Leads, Question
from stilltrue.answer.quoting.quotes import Quote, as_hit
from stilltrue.clock import from_micros, to_micros
from stilltrue.facts import intents, prefetch, staleness
from stilltrue.facts.desk import Desk
from stilltrue.facts.phrasing import defused
from stilltrue.observations import FEEDS
from stilltrue.recall.digest import digest
from stilltrue.recall.filters import Filters, bounds
from stilltrue.recall.periods import Calendar
from stilltrue.recall.search import Found
from stilltrue.recall.terms import terms
from stilltrue.results.search import Period, Source
from stilltrue.store import chats, chunks, facts
from stilltrue.store.chats import Turn
from stilltrue.store.chunks import number_of
from stilltrue.wording import counted, written_period

# A model reads more than is weighed for a quotation.
HITS = 24
IN_A_DIGEST = 8
# Any two short sentences that start with "I" are alike, so a statement must be closer than a passage need be.
_COSINE_ALONE, _COSINE_WITH_A_WORD = 0.4, 0.3
# The share of a question's words, or else the cosine, that a passage needs there. A wrong "yes" costs more.
_IN_A_PERIOD, _FOR_A_YES = (0.01, 0.25), (0.6, 0.5)
_YES_OR_NO = re.compile(r"(?:have|has|did|was|were) ", re.IGNORECASE)


@dataclass(frozen=True)
class Asked:
    text: str
    filters: Filters
    intent: str | None = None
    """As a model named it."""
    within: Period | None = None
    """A strict period that was counted from an event."""
    without: frozenset[str] = frozenset()
    """The chunks of that event."""
    focus: Source | None = None
    """What "that" is, in this chat."""


def search(desk: Desk, asked: Asked) -> Found:
    found = desk.searcher.search(asked.text, HITS, narrowed(asked.filters, asked.within, desk.calendar()), spread=False)
    hits = [hit for hit in found.result.hits if hit.id not in asked.without]
    return replace(found, result=replace(found.result, hits=hits, range=asked.within or found.result.range))


def answer(desk: Desk, asked: Asked, found: Found) -> Draft:
    period = found.result.range
    if events := period and agenda.answer(desk, asked.text, period, narrowed(asked.filters, period, desk.calendar())):
        return events
    is_listed = found.is_listing and (found.query.authors or found.query.apps)
    # What somebody else did in a period is often told after it.
    is_of_others = found.query.authors and not (asked.within or re.search(r"\b(?:I|me|us|we|any\w*)\b", asked.text))
    if found.result.range and media.is_general(asked.text, found) and not (is_listed or is_of_others):
        return _digest(desk, asked, found, found.result.range)
    return _quote(desk, asked, found, quotation.MOST_LISTED)


def narrowed(filters: Filters, period: Period | None, calendar: Calendar) -> Filters:
    if period is None:
        return filters
    since, until = bounds(filters, calendar)
    start, end = to_micros(period.start), to_micros(period.end)
    start = start if since is None else max(start, since)
    end = max(start, end if until is None else min(end, until))
    return replace(filters, since=from_micros(start, calendar.zone), until=from_micros(end, calendar.zone))


def _digest(desk: Desk, asked: Asked, found: Found, period: Period) -> Draft:
    worded = [
        match.chunks for match in found.matches if match.key.role == "word" and match.key.terms[0] not in media.IDLE
    ]
    with desk.database.read() as tx:
        catalog, allowed = desk.searcher.allowed(tx, narrowed(asked.filters, period, desk.calendar()))
        numbers = np.arange(len(allowed))
        allowed = allowed & ~np.isin(numbers, [number_of(name, "chunk") for name in asked.without])
        if not (asked.filters.app or found.query.apps):  # What was fetched did not happen to the user.
            allowed = allowed & ~catalog.labelled("app", catalog.labels_of_apps(FEEDS))
        allowed = media.meant(asked.text, found, catalog, allowed)
        favoured = np.isin(numbers, np.concatenate(worded)) if worded else np.zeros(len(allowed), bool)
        summed = digest(catalog, allowed, favoured, HITS, is_of_reading=not media.READING.isdisjoint(terms(asked.text)))
        rows = chunks.fetch(tx, summed.chunks)
    # A daily meeting, or a page that is opened every day, is told once.
    places = {(rows[n].author, rows[n].text): place for place, n in reversed(list(enumerate(summed.chunks)))}.values()
    hits = [as_hit(rows[summed.chunks[place]]) for place in sorted(places)]
    shown = min(sum(place < summed.leading for place in places), IN_A_DIGEST)
    hits[:shown] = sorted(hits[:shown], key=lambda hit: (hit.time, number_of(hit.id, "chunk")))
    listing = replace(found, result=replace(found.result, hits=hits[:shown]), is_listing=True)
    draft = _quote(desk, asked, listing, shown)
    if not summed.total:
        draft.text = f"I found nothing in your memory for {written_period(period)}."
    elif draft.sources and summed.total > shown:
        apps = ", ".join(f"{name} {count:,}" for name, count in list(summed.apps.items())[:5])
        where = f"{summed.threads:,} conversations and documents" if summed.threads > 1 else "one place"
        head = f"That period has {counted(summed.total, 'passage')} in {where}{f' ({apps})' if apps else ''}."
        draft.text = joined(defused(head) + " These stand out:", draft.text)
    draft.hits = list(hits)
    draft.found = listed([source.id for source in draft.sources], [hit.id for hit in hits[shown:]])
    return draft


def _quote(desk: Desk, asked: Asked, found: Found, most_listed: int) -> Draft:
    with desk.reading() as ledger:
        has_facts = facts.exist(ledger.tx)
        statements = set(staleness.behind(ledger.tx, found.result.hits))
    quotes, relevant = quotation.quotes(found, statements, most_listed)
    passages = [quote for quote in quotes if quote.hit.id not in statements]
    draft = Draft(range=found.result.range, notes=list(found.result.notes), hits=list(found.result.hits))
    draft.names_an_author = bool(found.query.authors - found.query.assistants)
    if has_facts:
        passages = _with_facts(desk, asked, found, quotes, passages, draft)
    if asked.within and not found.is_listing:
        # Among the few chunks of a short period the floor of relevance is low.
        cover, cosine = _FOR_A_YES if _YES_OR_NO.match(asked.text) else _IN_A_PERIOD
        passages = [quote for quote in passages if quote.chunk_cover >= cover or (quote.cosine or 0) >= cosine]
    findings = draft.findings
    if draft.range and findings.settles and not found.is_listing:
        # A period lifts its own chunks, however little they have to do with the question.
        passages = [quote for quote in passages if quote.cover]
    draft.text, draft.sources = quotation.write(found, findings, passages)
    draft.facts += [given.fact for given in (*findings.given, *findings.reminders)]
    shown = [*(given.fact.id for given in findings.given), *(quote.hit.id for quote in passages)]
    passed_over = statements | {quote.hit.id for quote in quotes}
    draft.found = listed(shown, [name for name in relevant if name not in passed_over])
    return draft


def _with_facts(
    desk: Desk, asked: Asked, found: Found, quotes: list[Quote], passages: list[Quote], draft: Draft
) -> list[Quote]:
    """Gives the draft its facts, and returns the passages.

    One that a change has overtaken gives way to the fact. Where the past is asked for it stays, with a warning.
    """
    text, filters = asked.text, asked.filters
    centres = intents.centres(desk.database, found.embedder) if found.embedder else None
    about = intents.classify(text, found.vector, centres)
    about = list(dict.fromkeys([asked.intent, *about])) if asked.intent not in (None, intents.FALLBACK) else about
    question = Question(text, None if found.is_listing else found.result.range)
    is_open, settings = replace(filters, scope=None) == Filters(), desk.settings.list()
    is_on, hits = settings["facts.prefetch"] == "on", found.result.hits[: quotation.HITS_READ]
    with desk.reading() as ledger:
        buffer = {}
        if is_on:
            predicted = intents.predict(about[0], chats.last_intents(ledger.tx, 500))
            buffer = {fact.id: fact for fact in prefetch.warm(ledger, about[0], predicted)}
        behind = staleness.behind(ledger.tx, hits)
        over = [overtaking.in_passage(ledger, quote.hit, quote.text, settings["user.name"]) for quote in passages]
        if question.is_past or found.is_listing:
            repeated, overtaken = list(map(ledger.read, over)), []
            draft.facts = list(chain(*repeated))
            warnings = (overtaking.warning(ledger, read) for read in repeated)
            passages = [replace(quote, standing=said) for quote, said in zip(passages, warnings, strict=True)]
        else:
            overtaken = list(chain(*over))
            passages = [quote for quote, held in zip(passages, over, strict=True) if not held]
        leads = Leads(
            [fact for quote in quotes if _is_close(quote, found) for fact in behind.get(quote.hit.id, [])],
            overtaken,
            None if is_open and not found.is_listing else {fact.number for held in behind.values() for fact in held},
            found.is_listing,
        )
        findings = given_facts.find(ledger, question, leads, filters.scope, buffer)
        if is_open and not question.is_past:
            given_facts.remind(ledger, findings, about, filters.scope, buffer)
    cited = [given.fact.id for given in (*findings.given, *findings.reminders)] if is_on else []
    draft.findings, draft.turn = findings, Turn(about[0], len(cited), sum(name in buffer for name in cited))
    draft.warm = [fact for fact in buffer.values() if is_open and filters.scope in (None, fact.scope)]
    return passages


def _is_close(quote: Quote, found: Found) -> bool:
    least = _COSINE_WITH_A_WORD if quote.cover else _COSINE_ALONE
    return found.is_listing or quote.cosine is None or quote.cosine >= least
