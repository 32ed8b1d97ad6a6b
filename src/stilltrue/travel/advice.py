"""Entry rules and warnings: which source a passport has, fetching it, and what has changed."""

import difflib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.documents import digest
from stilltrue.errors import UnreadableError, UsageError
from stilltrue.facts import slots
from stilltrue.facts.places.passports import named_in
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import read_facts, write_facts
from stilltrue.ingest import feed_updates as intake
from stilltrue.observations import FEEDS, GOV_UK, STATE, Slot, ValuePeriod
from stilltrue.results.facts import Fact
from stilltrue.results.trips import Fetched, Notice
from stilltrue.sources.feeds import Reply
from stilltrue.store.facts import facts, fetches, observations
from stilltrue.text.sentences import sentence_spans
from stilltrue.travel import countries
from stilltrue.travel.destinations import parsed
from stilltrue.travel.plan.traveller import Traveller
from stilltrue.travel.sources import advisories

SOURCES = {"British": GOV_UK, "US": STATE}
_LONGEST_DIFFERENCE = 600


class Feed(NamedTuple):
    scope: str
    source: str
    country: str
    """Its code."""

    @property
    def id(self) -> bytes:
        return digest(*self)

    @property
    def about(self) -> str:
        return countries.name_of(self.country) or self.country


def passports(traveller: Traveller) -> dict[str, str | None]:
    """Each with its country, where that is known."""
    return dict(countries.passport_named(known.value) for known in traveller.passports)


def feeds(traveller: Traveller, scope: str, country: str | None) -> list[Feed]:
    held = passports(traveller)
    if country is None or country in held.values():
        return []
    return [Feed(scope, SOURCES[name], country) for name in held if name in SOURCES]


def fetch(context: Context, feed: Feed, conditions: dict[str, str]) -> tuple[Fetched, dict[str, str]]:
    """Returns the conditions for the next time too."""
    if feed.source == GOV_UK:
        slug = countries.gov_uk_slug(feed.country)
        url = f"{context.settings.get('trip.gov_uk_url').rstrip('/')}/foreign-travel-advice/{slug}"
    else:
        url = context.settings.get("trip.state_url")
    with read_facts(context) as fact_reader:
        held = len(fetches.keys(fact_reader.tx, [feed.id]))
    try:
        page = context.network.fetch("fetch travel advice", url, conditions if held else None)
        reply = None if page.is_unchanged else _read(feed, parsed(page.body) if feed.source == GOV_UK else page.body)
    except UnreadableError as error:
        # The usual fix, to save the page and add it, is none here.
        error.args = (str(error).partition(" Check the address, or save")[0].replace("The file", "Its reply"),)
        raise
    with write_facts(context) as fact_reader:
        tx = fact_reader.tx
        tx.scope = feed.scope
        if reply is None:
            fetches.confirm(tx, feed.scope, feed.id, tx.now)
            return Fetched(feed.source, feed.about, tx.clock.now(), 0, 0, held, 0, None, []), dict(page.conditions)
        return intake.take(tx, feed.id, replace(reply, time=tx.clock.now()), feed.about, tx.now), dict(page.conditions)


def add_file(context: Context, country: str | None, name: str, data: Any, again: bool) -> Fetched:
    """A saved reply is dated by its own time, since nothing says when it was saved."""
    is_feed = isinstance(data, bytes)
    stated = None if is_feed else advisories.country_of(data)
    code = country or countries.code_of(name) or countries.code_of(stated or "")
    if code is None:
        raise UsageError(f"{name!r} is neither a country nor a destination that was added. Give the country's name.")
    if stated and countries.code_of(stated) not in (None, code):
        raise UsageError(f"That is the advice for {stated[:60]}, not for {countries.name_of(code)}. Give that name.")
    with write_facts(context) as fact_reader:
        tx, feed = fact_reader.tx, Feed(fact_reader.tx.scope, STATE if is_feed else GOV_UK, code)
        reply = _read(feed, data)
        if reply.time is None:
            raise UnreadableError("It does not say when it was published. Save the service's reply again, as it came.")
        return intake.take(tx, feed.id, reply, feed.about, min(to_micros(reply.time), tx.now), again=again)


def about(fact_reader: FactReader, traveller: Traveller, country: str | None) -> list[ValuePeriod]:
    """All that is or was said of a country's rules and dangers, unless it is for another passport."""
    held = [fact for fact in _of_country(fact_reader, country) if fact.kind in ("visa", "advisory")]
    said, own = observations.wordings(fact_reader.tx, [fact.wording for fact in held]), passports(traveller)
    sources = {SOURCES[name] for name in own if name in SOURCES}

    def applies(fact: ValuePeriod) -> bool:
        if named := named_in(said[fact.wording][1]):
            return named.casefold() in map(str.casefold, own)
        return not sources or not set(fact.sources) <= set(FEEDS) - sources

    def rank(fact: ValuePeriod) -> tuple[bool, bool, bool, int]:
        attribute = said[fact.wording][1]
        return (
            not attribute.startswith(advisories.ALERT),
            fact.kind != "visa",
            "visa" not in attribute.lower(),
            first[fact.slot],
        )

    first = {fact.slot: fact.number for fact in sorted(held, key=lambda fact: -fact.number)}
    return sorted(filter(applies, held), key=lambda fact: (rank(fact), -fact.start))


def has_rules(fact_reader: FactReader, country: str) -> bool:
    """For whichever passport."""
    return any(fact.kind == "visa" and fact_reader.is_open(fact) for fact in _of_country(fact_reader, country))


def last_heard(fact_reader: FactReader, codes: Iterable[str | None]) -> int:
    """Not the present sequence number, which may be past that of a change that another device has yet to send."""
    held = [fact.number for code in codes for fact in _of_country(fact_reader, code)]
    return max(map(max, observations.first_and_closing(fact_reader.tx, held).values()), default=0)


def notices(fact_reader: FactReader, trip: str, held: list[ValuePeriod], seen: int) -> list[Notice]:
    """For each slot, its latest change, if that came after the user last looked."""
    by_slot: dict[Slot, list[ValuePeriod]] = defaultdict(list)
    first: dict[tuple[str, ...], int] = {}
    for fact in sorted(held, key=lambda fact: (fact.start, fact.number)):
        by_slot[fact.slot].append(fact)
        first.setdefault(fact.sources[:1], fact.start)
    heard = observations.first_and_closing(fact_reader.tx, [fact.number for fact in held])
    found = []
    for slot in dict.fromkeys(fact.slot for fact in held):
        history = by_slot[slot]
        old = next(
            (fact for fact in reversed(history) if fact.has_ended(fact_reader.at) and heard[fact.number][1] > seen),
            None,
        )
        new = next((fact for fact in reversed(history) if fact_reader.is_open(fact)), None)
        if new and heard[new.number][0] <= seen and (old is None or new.many or not old.successor):
            new = None
        # The first fetch of a source is no change.
        is_news = new and (new.start > first[new.sources[:1]] or new.contested)
        if (old and not (new and new.value == old.value)) or (is_news and not old):
            before, after = (fact_reader.read([fact])[0] if fact else None for fact in (old, new))
            found.append(notice(trip, before, after))
    return found


def notice(trip: str, old: Fact | None, new: Fact | None, place: str | None = None, name: str | None = None) -> Notice:
    fact = next(filter(None, (new, old)))
    what = "has changed" if old and new else "is new" if new else "was withdrawn"
    before, after = _difference(*((one.value or one.text) if one else None for one in (old, new)))
    return Notice(trip, f"{name or fact.subject}, {fact.attribute or 'a note'} {what}.", old, new, before, after, place)


def _of_country(fact_reader: FactReader, country: str | None) -> list[ValuePeriod]:
    return facts.listing(
        fact_reader.tx, [slots.subject_key(name) for name in countries.names_of(country)], fact_reader.at, True
    )


def _difference(old: str | None, new: str | None) -> tuple[str | None, str | None]:
    """The sentences that differ."""
    one, other = ([text[start:end].strip() for start, end in sentence_spans(text)] for text in (old or "", new or ""))
    changes = [op for op in difflib.SequenceMatcher(None, one, other, autojunk=False).get_opcodes() if op[0] != "equal"]
    before = " … ".join(" ".join(one[start:end]) for _, start, end, _, _ in changes if start < end)
    after = " … ".join(" ".join(other[start:end]) for _, _, _, start, end in changes if start < end)
    return _short(before), _short(after)


def _short(text: str) -> str | None:
    return text[:_LONGEST_DIFFERENCE] + "…" * (len(text) > _LONGEST_DIFFERENCE) or None


def _read(feed: Feed, data: Any) -> Reply:
    if feed.source == GOV_UK:
        return advisories.read_gov_uk(data, feed.about)
    return advisories.read_state_feed(data, feed.about, lambda name: countries.code_of(name) == feed.country)
