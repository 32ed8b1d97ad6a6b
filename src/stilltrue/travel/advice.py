"""Entry rules and warnings: which source a passport has, fetching it, and what has changed."""

import difflib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.documents import digest
from stilltrue.errors import UnreadableInputError, UsageError
from stilltrue.facts import slots
from stilltrue.facts.places.passports import passport_in_attribute
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import fact_read_transaction, fact_write_transaction
from stilltrue.ingest import feed_updates
from stilltrue.observations import FEED_SOURCES, GOV_UK_SOURCE, US_STATE_DEPT_SOURCE, Slot, ValuePeriod
from stilltrue.results.facts import Fact
from stilltrue.results.trips import TravelFetchReport, TripNotice
from stilltrue.sources.feeds import FeedReply
from stilltrue.store.facts import facts, feed_fetches, observations
from stilltrue.text.sentences import sentence_spans
from stilltrue.travel import countries
from stilltrue.travel.destinations import parse_json
from stilltrue.travel.plan.traveller import TravellerProfile
from stilltrue.travel.sources import advisories

SOURCE_BY_PASSPORT = {"British": GOV_UK_SOURCE, "US": US_STATE_DEPT_SOURCE}
_MAX_DIFF_CHARS = 600


class AdviceFeed(NamedTuple):
    scope: str
    source: str
    country: str
    """Its code."""

    @property
    def id(self) -> bytes:
        return digest(*self)

    @property
    def country_name(self) -> str:
        return countries.country_name(self.country) or self.country


def passport_countries(traveller: TravellerProfile) -> dict[str, str | None]:
    """Each with its country, where that is known."""
    return dict(countries.normalize_passport(fact.value) for fact in traveller.passports)


def feeds_for_traveller(traveller: TravellerProfile, scope: str, country: str | None) -> list[AdviceFeed]:
    passports = passport_countries(traveller)
    if country is None or country in passports.values():
        return []
    return [AdviceFeed(scope, SOURCE_BY_PASSPORT[name], country) for name in passports if name in SOURCE_BY_PASSPORT]


def fetch(context: Context, feed: AdviceFeed, conditions: dict[str, str]) -> tuple[TravelFetchReport, dict[str, str]]:
    """Returns the conditions for the next time too."""
    if feed.source == GOV_UK_SOURCE:
        slug = countries.gov_uk_slug(feed.country)
        url = f"{context.settings.get('trip.gov_uk_url').rstrip('/')}/foreign-travel-advice/{slug}"
    else:
        url = context.settings.get("trip.state_url")
    with fact_read_transaction(context) as reader:
        held = len(feed_fetches.current_item_keys(reader.tx, [feed.id]))
    try:
        page = context.network.fetch("fetch travel advice", url, conditions if held else None)
        reply = (
            None
            if page.is_unchanged
            else _parse_feed(feed, parse_json(page.body) if feed.source == GOV_UK_SOURCE else page.body)
        )
    except UnreadableInputError as error:
        # The usual fix, to save the page and add it, is none here.
        error.args = (str(error).partition(" Check the address, or save")[0].replace("The file", "Its reply"),)
        raise
    with fact_write_transaction(context) as reader:
        tx = reader.tx
        tx.scope = feed.scope
        if reply is None:
            feed_fetches.record_fetch(tx, feed.scope, feed.id, tx.now)
            return TravelFetchReport(feed.source, feed.country_name, tx.clock.now(), 0, 0, held, 0, None, []), dict(
                page.conditions
            )
        return feed_updates.apply_reply(
            tx, feed.id, replace(reply, time=tx.clock.now()), feed.country_name, tx.now
        ), dict(page.conditions)


def import_file(context: Context, country: str | None, name: str, data: Any, again: bool) -> TravelFetchReport:
    """A saved reply is dated by its own time, since nothing says when it was saved."""
    is_feed = isinstance(data, bytes)
    stated = None if is_feed else advisories.gov_uk_country_name(data)
    code = country or countries.country_code(name) or countries.country_code(stated or "")
    if code is None:
        raise UsageError(f"{name!r} is neither a country nor a destination that was added. Give the country's name.")
    if stated and countries.country_code(stated) not in (None, code):
        raise UsageError(
            f"That is the advice for {stated[:60]}, not for {countries.country_name(code)}. Give that name."
        )
    with fact_write_transaction(context) as reader:
        tx, feed = (
            reader.tx,
            AdviceFeed(reader.tx.scope, US_STATE_DEPT_SOURCE if is_feed else GOV_UK_SOURCE, code),
        )
        reply = _parse_feed(feed, data)
        if reply.time is None:
            raise UnreadableInputError(
                "It does not say when it was published. Save the service's reply again, as it came."
            )
        return feed_updates.apply_reply(
            tx, feed.id, reply, feed.country_name, min(to_micros(reply.time), tx.now), again=again
        )


def country_advice(reader: FactReader, traveller: TravellerProfile, country: str | None) -> list[ValuePeriod]:
    """All that is or was said of a country's rules and dangers, unless it is for another passport."""
    periods = [fact for fact in _country_facts(reader, country) if fact.kind in ("visa", "advisory")]
    wordings, passports = (
        observations.subject_attribute_values(reader.tx, [fact.wording for fact in periods]),
        passport_countries(traveller),
    )
    sources = {SOURCE_BY_PASSPORT[name] for name in passports if name in SOURCE_BY_PASSPORT}

    def applies(fact: ValuePeriod) -> bool:
        if named := passport_in_attribute(wordings[fact.wording][1]):
            return named.casefold() in map(str.casefold, passports)
        return not sources or not set(fact.sources) <= set(FEED_SOURCES) - sources

    def rank(fact: ValuePeriod) -> tuple[bool, bool, bool, int]:
        attribute = wordings[fact.wording][1]
        return (
            not attribute.startswith(advisories.ALERT_ATTRIBUTE_PREFIX),
            fact.kind != "visa",
            "visa" not in attribute.lower(),
            first[fact.slot],
        )

    first = {fact.slot: fact.number for fact in sorted(periods, key=lambda fact: -fact.number)}
    return sorted(filter(applies, periods), key=lambda fact: (rank(fact), -fact.start))


def has_entry_rules(reader: FactReader, country: str) -> bool:
    """For whichever passport."""
    return any(fact.kind == "visa" and reader.is_valid(fact) for fact in _country_facts(reader, country))


def latest_change_seq(reader: FactReader, codes: Iterable[str | None]) -> int:
    """Not the present sequence number, which may be past that of a change that another device has yet to send."""
    numbers = [fact.number for code in codes for fact in _country_facts(reader, code)]
    return max(map(max, observations.first_and_closing_seqs(reader.tx, numbers).values()), default=0)


def change_notices(reader: FactReader, trip: str, held: list[ValuePeriod], seen: int) -> list[TripNotice]:
    """For each slot, its latest change, if that came after the user last looked."""
    by_slot: dict[Slot, list[ValuePeriod]] = defaultdict(list)
    first: dict[tuple[str, ...], int] = {}
    for fact in sorted(held, key=lambda fact: (fact.start, fact.number)):
        by_slot[fact.slot].append(fact)
        first.setdefault(fact.sources[:1], fact.start)
    heard = observations.first_and_closing_seqs(reader.tx, [fact.number for fact in held])
    found = []
    for slot in dict.fromkeys(fact.slot for fact in held):
        history = by_slot[slot]
        old = next(
            (fact for fact in reversed(history) if fact.has_ended(reader.at) and heard[fact.number][1] > seen),
            None,
        )
        new = next((fact for fact in reversed(history) if reader.is_valid(fact)), None)
        if new and heard[new.number][0] <= seen and (old is None or new.many or not old.successor):
            new = None
        # The first fetch of a source is no change.
        is_news = new and (new.start > first[new.sources[:1]] or new.contested)
        if (old and not (new and new.value == old.value)) or (is_news and not old):
            before, after = (reader.build_facts([fact])[0] if fact else None for fact in (old, new))
            found.append(build_notice(trip, before, after))
    return found


def build_notice(
    trip: str, old: Fact | None, new: Fact | None, place: str | None = None, name: str | None = None
) -> TripNotice:
    fact = next(filter(None, (new, old)))
    what = "has changed" if old and new else "is new" if new else "was withdrawn"
    before, after = _changed_sentences(*((side.value or side.text) if side else None for side in (old, new)))
    return TripNotice(
        trip, f"{name or fact.subject}, {fact.attribute or 'a note'} {what}.", old, new, before, after, place
    )


def _country_facts(reader: FactReader, country: str | None) -> list[ValuePeriod]:
    return facts.list_facts(
        reader.tx, [slots.subject_key(name) for name in countries.country_aliases(country)], reader.at, True
    )


def _changed_sentences(old: str | None, new: str | None) -> tuple[str | None, str | None]:
    """The sentences that differ."""
    olds, news = ([text[start:end].strip() for start, end in sentence_spans(text)] for text in (old or "", new or ""))
    changes = [op for op in difflib.SequenceMatcher(None, olds, news, autojunk=False).get_opcodes() if op[0] != "equal"]
    before = " … ".join(" ".join(olds[start:end]) for _, start, end, _, _ in changes if start < end)
    after = " … ".join(" ".join(news[start:end]) for _, _, _, start, end in changes if start < end)
    return _truncate(before), _truncate(after)


def _truncate(text: str) -> str | None:
    return text[:_MAX_DIFF_CHARS] + "…" * (len(text) > _MAX_DIFF_CHARS) or None


def _parse_feed(feed: AdviceFeed, data: Any) -> FeedReply:
    if feed.source == GOV_UK_SOURCE:
        return advisories.parse_gov_uk(data, feed.country_name)
    return advisories.parse_us_state_dept_feed(
        data, feed.country_name, lambda name: countries.country_code(name) == feed.country
    )
