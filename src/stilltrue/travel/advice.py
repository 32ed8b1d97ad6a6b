"""Fetch official entry rules and travel warnings for the traveller's passport, and report changes to them."""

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
from stilltrue.observations import FEED_SOURCES, GOV_UK_SOURCE, US_STATE_DEPT_SOURCE, Slot, ValuePeriod
from stilltrue.results.facts import Fact
from stilltrue.results.trips import TravelFetchReport, TripNotice
from stilltrue.store.facts import facts, feed_fetches, observations
from stilltrue.text.sentences import sentence_spans
from stilltrue.travel import countries
from stilltrue.travel.destinations import parse_json
from stilltrue.travel.plan.traveller import TravellerProfile
from stilltrue.travel.sources import advisories, feed_updates
from stilltrue.travel.sources.feeds import FeedReply

SOURCE_BY_PASSPORT = {"British": GOV_UK_SOURCE, "US": US_STATE_DEPT_SOURCE}
_MAX_DIFF_CHARS = 600


class AdviceFeed(NamedTuple):
    scope: str
    source: str
    country: str
    """The ISO 3166 code."""

    @property
    def id(self) -> bytes:
        return digest(*self)

    @property
    def country_name(self) -> str:
        return countries.country_name(self.country) or self.country


def passport_countries(traveller: TravellerProfile) -> dict[str, str | None]:
    """Map each of the traveller's passports to its country code, or to `None` if that is unknown."""
    return dict(countries.nationality_and_country_code(fact.value) for fact in traveller.passports)


def feeds_for_traveller(traveller: TravellerProfile, scope: str, country: str | None) -> list[AdviceFeed]:
    passports = passport_countries(traveller)
    if country is None or country in passports.values():
        return []
    return [AdviceFeed(scope, SOURCE_BY_PASSPORT[name], country) for name in passports if name in SOURCE_BY_PASSPORT]


def fetch(context: Context, feed: AdviceFeed, conditions: dict[str, str]) -> tuple[TravelFetchReport, dict[str, str]]:
    """Fetch and store a feed. Return the report, and the HTTP cache validators for the next fetch."""
    if feed.source == GOV_UK_SOURCE:
        slug = countries.gov_uk_slug(feed.country)
        url = f"{context.settings.get('trip.gov_uk_url').rstrip('/')}/foreign-travel-advice/{slug}"
    else:
        url = context.settings.get("trip.state_url")
    with fact_read_transaction(context) as reader:
        stored_count = len(feed_fetches.current_item_keys(reader.tx, [feed.id]))
    reply = None
    try:
        page = context.network.fetch("fetch travel advice", url, conditions if stored_count else None)
        if not page.is_unchanged:
            reply = _parse_feed(feed, parse_json(page.body) if feed.source == GOV_UK_SOURCE else page.body)
    except UnreadableInputError as error:
        # The usual advice, to save the page and add the file, does not apply to a feed.
        error.args = (str(error).partition(" Check the address, or save")[0].replace("The file", "Its reply"),)
        raise
    with fact_write_transaction(context) as reader:
        tx, now = reader.tx, reader.tx.clock.now()
        tx.scope = feed.scope
        if reply is None:
            feed_fetches.record_fetch(tx, feed.scope, feed.id, tx.now)
            report = TravelFetchReport(feed.source, feed.country_name, now, 0, 0, stored_count, 0, None, [])
        else:
            report = feed_updates.apply_reply(tx, feed.id, replace(reply, time=now), feed.country_name, tx.now)
    return report, dict(page.conditions)


def import_file(context: Context, country: str | None, name: str, data: Any, again: bool) -> TravelFetchReport:
    """Import a saved reply. It is dated by its publication time, since nothing says when it was saved."""
    is_feed = isinstance(data, bytes)
    stated = None if is_feed else advisories.gov_uk_country_name(data)
    code = country or countries.country_code(name) or countries.country_code(stated or "")
    if code is None:
        raise UsageError(f"{name!r} is neither a country nor a destination that was added. Give the country's name.")
    if stated and countries.country_code(stated) not in (None, code):
        expected = countries.country_name(code)
        raise UsageError(f"That is the advice for {stated[:60]}, not for {expected}. Give that name.")
    with fact_write_transaction(context) as reader:
        feed = AdviceFeed(reader.tx.scope, US_STATE_DEPT_SOURCE if is_feed else GOV_UK_SOURCE, code)
        reply = _parse_feed(feed, data)
        if reply.time is None:
            fix = "Save the service's reply again, as it came."
            raise UnreadableInputError(f"It does not say when it was published. {fix}")
        time = min(to_micros(reply.time), reader.tx.now)
        return feed_updates.apply_reply(reader.tx, feed.id, reply, feed.country_name, time, again=again)


def country_advice(reader: FactReader, traveller: TravellerProfile, country: str | None) -> list[ValuePeriod]:
    """Return a country's current and past entry rules and warnings, except those for other passports."""
    periods = [fact for fact in _country_facts(reader, country) if fact.kind in ("visa", "advisory")]
    wordings = observations.subject_attribute_values(reader.tx, [fact.wording for fact in periods])
    passports = passport_countries(traveller)
    sources = {SOURCE_BY_PASSPORT[name] for name in passports if name in SOURCE_BY_PASSPORT}

    def applies(fact: ValuePeriod) -> bool:
        if named := passport_in_attribute(wordings[fact.wording][1]):
            return named.casefold() in map(str.casefold, passports)
        return not sources or not set(fact.sources) <= set(FEED_SOURCES) - sources

    def rank(fact: ValuePeriod) -> tuple[bool, bool, bool, int]:
        attribute = wordings[fact.wording][1]
        is_alert = attribute.startswith(advisories.ALERT_ATTRIBUTE_PREFIX)
        return not is_alert, fact.kind != "visa", "visa" not in attribute.lower(), first[fact.slot]

    first = {fact.slot: fact.number for fact in sorted(periods, key=lambda fact: -fact.number)}
    return sorted(filter(applies, periods), key=lambda fact: (rank(fact), -fact.start))


def has_entry_rule(reader: FactReader, periods: list[ValuePeriod]) -> bool:
    return any(fact.kind == "visa" and reader.is_valid(fact) for fact in periods)


def has_entry_rule_for_any_passport(reader: FactReader, country: str) -> bool:
    return has_entry_rule(reader, _country_facts(reader, country))


def latest_change_seq(reader: FactReader, codes: Iterable[str | None]) -> int:
    """Return the sequence number of the last change to these countries' advice.

    The current sequence number would not do: it may be past a change that another device has yet to send.
    """
    numbers = [fact.number for code in codes for fact in _country_facts(reader, code)]
    return max(map(max, observations.first_and_closing_seqs(reader.tx, numbers).values()), default=0)


def change_notices(reader: FactReader, trip: str, periods: list[ValuePeriod], seen: int) -> list[TripNotice]:
    """Return a notice for each slot's latest change, if that came after the sequence number `seen`."""
    by_slot: dict[Slot, list[ValuePeriod]] = defaultdict(list)
    first_fetch: dict[tuple[str, ...], int] = {}
    for fact in sorted(periods, key=lambda fact: (fact.start, fact.number)):
        by_slot[fact.slot].append(fact)
        first_fetch.setdefault(fact.sources[:1], fact.start)
    seqs = observations.first_and_closing_seqs(reader.tx, [fact.number for fact in periods])

    def unseen_change(history: list[ValuePeriod]) -> tuple[ValuePeriod | None, ValuePeriod | None]:
        ended = (fact for fact in reversed(history) if fact.has_ended(reader.at) and seqs[fact.number][1] > seen)
        old, new = next(ended, None), next(filter(reader.is_valid, reversed(history)), None)
        if new and seqs[new.number][0] <= seen and (old is None or new.many or not old.successor):
            new = None
        return old, new

    notices = []
    for slot in dict.fromkeys(fact.slot for fact in periods):
        old, new = unseen_change(by_slot[slot])
        # The first fetch of a source is not a change.
        is_added = new and (new.start > first_fetch[new.sources[:1]] or new.contested)
        if (old and not (new and new.value == old.value)) or (is_added and not old):
            before, after = (reader.build_facts([fact])[0] if fact else None for fact in (old, new))
            notices.append(build_notice(trip, before, after))
    return notices


def build_notice(
    trip: str, old: Fact | None, new: Fact | None, place: str | None = None, name: str | None = None
) -> TripNotice:
    fact = next(filter(None, (new, old)))
    what = "has changed" if old and new else "is new" if new else "was withdrawn"
    before, after = _changed_sentences(*((side.value or side.text) if side else None for side in (old, new)))
    text = f"{name or fact.subject}, {fact.attribute or 'a note'} {what}."
    return TripNotice(trip, text, old, new, before, after, place)


def _country_facts(reader: FactReader, country: str | None) -> list[ValuePeriod]:
    subjects = [slots.subject_key(name) for name in countries.country_aliases(country)]
    return facts.list_facts(reader.tx, subjects, reader.at, True)


def _changed_sentences(old: str | None, new: str | None) -> tuple[str | None, str | None]:
    """Return the sentences that only the old text has, and those that only the new text has."""
    olds, news = ([text[start:end].strip() for start, end in sentence_spans(text)] for text in (old or "", new or ""))
    changes = [op for op in difflib.SequenceMatcher(None, olds, news, autojunk=False).get_opcodes() if op[0] != "equal"]
    before = " … ".join(" ".join(olds[start:end]) for _, start, end, _, _ in changes if start < end)
    after = " … ".join(" ".join(news[start:end]) for _, _, _, start, end in changes if start < end)
    return _truncate(before), _truncate(after)


def _truncate(text: str) -> str | None:
    return text[:_MAX_DIFF_CHARS] + "…" if len(text) > _MAX_DIFF_CHARS else text or None


def _parse_feed(feed: AdviceFeed, data: Any) -> FeedReply:
    if feed.source == GOV_UK_SOURCE:
        return advisories.parse_gov_uk(data, feed.country_name)
    return advisories.parse_us_state_dept_feed(
        data, feed.country_name, lambda name: countries.country_code(name) == feed.country
    )
