"""What a chat does about trips, with no model. All else goes on to be answered as usual."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from stilltrue.answer.chat.turn import IncomingMessage
from stilltrue.answer.draft import AnswerDraft
from stilltrue.context import Context
from stilltrue.errors import NotFoundError, StilltrueError, TripExistsError
from stilltrue.facts.fact_text import escape_citations
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.ids import Id, cited_ids, parse_id
from stilltrue.results.trips import Trip
from stilltrue.store.facts import facts
from stilltrue.store.travel import trips
from stilltrue.text.sentences import sentence_spans
from stilltrue.travel import advice, countries, destinations, edit, places, resolved_trip
from stilltrue.travel.chat import chat_replies, llm_refine, parse_request
from stilltrue.travel.plan import traveller
from stilltrue.travel.resolved_trip import ResolvedTrip
from stilltrue.travel.trips import Trips

_MAX_SENTENCES = 8
# Days that lie further than this from a trip are another trip.
_ONE_TRIP = timedelta(days=21)


@dataclass(frozen=True)
class _SentenceContext:
    text: str
    trip: Id | None
    """The one that it would be about."""
    is_its_chat: bool
    is_meant: bool
    """That, or the sentence names it or speaks of a trip."""
    names: list[str]
    """Of the trip, its destinations and their countries."""
    dates: list[date]


class TripChatHandler:
    def __init__(self, context: Context, get_trips: Callable[[], Trips], remark: IncomingMessage) -> None:
        self._context, self._get_trips, self._remark = context, get_trips, remark

    def answer(self) -> AnswerDraft | None:
        """Each sentence that asks for a change makes it, and the last that is understood is answered."""
        message, draft = self._remark.message.replace("’", "'"), None
        spans = list(sentence_spans(message))
        for start, end in spans if len(spans) <= _MAX_SENTENCES else ():
            heard = self._sentence_context(" ".join(message[start:end].split()).strip(" .!?"))
            rules = self._fetch, self._plan, self._wish, self._repair, self._advise, self._review, self._refine
            try:
                draft = next(filter(None, (rule(heard) for rule in rules)), draft)
            except StilltrueError as error:
                return AnswerDraft(escape_citations(str(error)))
        return draft

    def _sentence_context(self, text: str) -> _SentenceContext:
        with fact_read_transaction(self._context) as fact_reader:
            every = resolved_trip.load_trips(fact_reader)
            called = {one.id: [one.id, *(leg.area.name for leg in one.legs)] for one in every}
            named = [one for one in every if any(parse_request.mentions_name(text, name) for name in called[one.id])]
            beside = (
                [resolved_trip.find_trip(fact_reader, self._remark.viewing)]
                if self._remark.viewing
                else self._recently_mentioned_trips(fact_reader, every)
            )
        both = [one for one in beside if one.id in {other.id for other in named}]
        if not (chosen := both or named or beside or [one for one in every if one.is_upcoming]):
            return _SentenceContext(text, None, False, False, [], [])
        legs, is_its_chat = chosen[0].legs, chosen[0] in beside
        own = [*called[chosen[0].id], *(name for leg in legs for name in countries.country_aliases(leg.area.country))]
        is_meant = is_its_chat or bool(named) or parse_request.mentions_travel(text)
        return _SentenceContext(
            text, chosen[0].id, is_its_chat, is_meant, own, [day for leg in legs for day in leg.stay.dates]
        )

    def _recently_mentioned_trips(self, fact_reader: FactReader, every: list[ResolvedTrip]) -> list[ResolvedTrip]:
        """By the id that this chat's latest answers give, or the places that they cite."""
        for line in reversed(self._remark.lines) if every else ():
            cited = [one.number for one in cited_ids(line.text) if one.kind == "fact"]
            subjects = {fact.slot.subject for fact in facts.by_numbers(fact_reader.tx, cited).values()}
            found = [one for one in every if re.search(rf"\b{one.id}\b", line.text)]
            if found := found or [one for one in every if subjects and subjects & one.stop_dedup_keys()]:
                return found
        return []

    def _changing(self) -> Trips:
        if not self._remark.is_stored:
            raise StilltrueError("An incognito chat stores nothing, so it cannot change a trip. Use another chat.")
        return self._get_trips()

    def _fetch(self, heard: _SentenceContext) -> AnswerDraft | None:
        if not (name := parse_request.parse_fetch_request(heard.text)):
            return None
        if len(found := self._changing().find(name)) > 1:
            listed = "\n".join(f"- {one.label}" for one in found)
            return AnswerDraft(escape_citations(f"Which one? Say it again with its region.\n\n{listed}"))
        fetched = self._changing().add(name)
        count = fetched.added + fetched.changed + fetched.confirmed
        text = f"I have {count:,} places of {fetched.about}. Now say “plan 3 days in {fetched.about} from Friday”."
        return AnswerDraft(escape_citations(text), notes=fetched.notes)

    def _plan(self, heard: _SentenceContext) -> AnswerDraft | None:
        with fact_read_transaction(self._context) as fact_reader:
            known = {
                name.casefold(): one.name
                for one in trips.list_destinations(fact_reader.tx).values()
                for name in (*one.asked, one.name)
            }
        spelt = {written: name for written, name in known.items() if parse_request.mentions_name(heard.text, written)}
        one_each = {name: written for written, name in sorted(spelt.items(), key=lambda pair: len(pair[0]))}
        if not (asked := parse_request.parse_plan_request(heard.text, one_each.values(), self._context.calendar())):
            return None
        if not asked.is_known:
            fix = f"Say “fetch places for {asked.place}”, which asks OpenStreetMap."
            text = escape_citations(f"I have no places of {asked.place} yet. {fix}")
            return AnswerDraft(text) if asked.days or asked.start else AnswerDraft(notes=[text])
        is_near = heard.dates and (
            not asked.start or heard.dates[0] - _ONE_TRIP <= asked.start <= heard.dates[-1] + _ONE_TRIP
        )
        kept = heard.trip if heard.is_its_chat and is_near and not asked.is_another else None
        name: str | None = kept
        place = known[asked.place]
        if asked.is_another:
            with fact_read_transaction(self._context) as fact_reader:
                name = edit.unique_trip_name(
                    fact_reader, destinations.require_destination(fact_reader.tx, place)[1], asked.start
                )
        try:
            trip = self._changing().plan(place, asked.start, asked.days, name=name, replace=asked.is_again)
        except TripExistsError as error:
            fix = "To plan those days again, say it with “replan” in place of “plan”. Or ask for “another trip”."
            return AnswerDraft(
                escape_citations(f"{error.conflict} I changed nothing. {fix}"), read=[parse_id(error.trip, "trip")]
            )
        head = "" if asked.start or kept else "You gave no date, so this starts tomorrow."
        head += f" I made nothing of “{' '.join(asked.unread)}”." * bool(asked.unread)
        return self._build_reply(lambda fact_reader: chat_replies.itinerary_reply(fact_reader, trip, head))

    def _wish(self, heard: _SentenceContext) -> AnswerDraft | None:
        if not ((asked := parse_request.parse_place_request(heard.text)) and heard.is_meant):
            return None
        with fact_read_transaction(self._context) as fact_reader:
            every = [
                one for leg in resolved_trip.find_trip(fact_reader, heard.trip).legs for one in leg.all_places.values()
            ]
        is_one = asked.kind == "base" or places.search_by_name(every, asked.place)
        named = [asked.place] if is_one else re.split(r",? and |, ", asked.place)[:20]
        if not all(places.search_by_name(every, name) for name in named):
            # It may be no place at all, as in "see you later". A model can make more of "skip the museums".
            is_of_a_place = asked.names_the_trip or (
                heard.is_its_chat and (asked.kind != "see" or asked.place[0].isupper())
            )
            if not is_of_a_place or (self._remark.budget and asked.kind != "base"):
                return None
        see, skip = (named if asked.kind == kind else [] for kind in ("see", "skip"))
        base = asked.place if asked.kind == "base" else None
        return self._changed(heard, lambda trips: trips.change(heard.trip, base=base, see=see, skip=skip))

    def _repair(self, heard: _SentenceContext) -> AnswerDraft | None:
        is_asked = heard.is_meant and parse_request.is_repair_request(heard.text)
        return self._changed(heard, lambda trips: trips.repair(heard.trip)) if is_asked else None

    def _refine(self, heard: _SentenceContext) -> AnswerDraft | None:
        budget, is_meant = self._remark.budget, heard.is_its_chat or parse_request.mentions_travel(heard.text)
        if not (budget and heard.trip and is_meant and parse_request.is_refine_request(heard.text)):
            return None
        self._changing()  # Before the model is asked.
        if not (wishes := llm_refine.choose_places(self._context, heard.trip, heard.text, budget)):
            return AnswerDraft(llm_refine.NONE_CHOSEN_MESSAGE, read=[heard.trip])
        return self._changed(heard, lambda trips: trips.change(heard.trip, see=wishes.see, skip=wishes.skip))

    def _review(self, heard: _SentenceContext) -> AnswerDraft | None:
        if heard.is_meant and parse_request.is_changes_question(heard.text, heard.names):
            return self._build_reply(
                lambda fact_reader: chat_replies.notices_reply(
                    fact_reader, resolved_trip.find_trip(fact_reader, heard.trip).build_trip_result([])
                )
            )
        if not (heard.is_meant and (asked := parse_request.parse_show_request(heard.text, heard.names, heard.dates))):
            return None
        with fact_read_transaction(self._context) as fact_reader:
            trip, number = resolved_trip.find_trip(fact_reader, heard.trip).build_trip_result([]), asked.number
            if number is not None and not 1 <= number <= len(trip.days):
                raise NotFoundError(f"{trip.name} has {len(trip.days)} days.")
            number = heard.dates.index(asked.day) + 1 if asked.day else number
            return chat_replies.itinerary_reply(fact_reader, trip, "", [trip.days[number - 1]] if number else None)

    def _advise(self, heard: _SentenceContext) -> AnswerDraft | None:
        named = countries.codes_mentioned_in(heard.text)
        own = [name for code in named for name in countries.country_aliases(code)] or heard.names
        if not (self._remark.asks and (about := parse_request.parse_advice_topic(heard.text, own))):
            return None
        with fact_read_transaction(self._context) as fact_reader:
            who, every = traveller.load_profile(fact_reader), resolved_trip.load_trips(fact_reader)
            visited = {one.id: [leg.area.country for leg in one.legs if leg.area.country] for one in every}
            is_of_travel = heard.is_meant or about == "entry" or "travel" in heard.text
            codes = list(dict.fromkeys(named or (visited.get(heard.trip, []) if heard.trip and is_of_travel else [])))
            held = [fact for code in codes for fact in advice.country_advice(fact_reader, who, code)]
            if (
                about == "entry"
                and who.passports
                and not any(fact.kind == "visa" and fact_reader.is_valid(fact) for fact in held)
            ):
                planned = {code for its in visited.values() for code in its}
                return chat_replies.no_entry_rule_reply(
                    fact_reader,
                    who,
                    [one for one in codes if one in planned or advice.has_entry_rules(fact_reader, one)],
                )
            # What the user alone has stated of a country that they name is answered like any other fact.
            is_ours = any(fact.slot.attribute not in ("entryrule", "advisory") for fact in held) or (held and not named)
            return chat_replies.advice_reply(fact_reader, held, heard.text, about == "entry") if is_ours else None

    def _changed(self, heard: _SentenceContext, change: Callable[[Trips], Trip]) -> AnswerDraft:
        before = self._changing().show(heard.trip)
        after = change(self._changing())
        return self._build_reply(lambda fact_reader: chat_replies.edit_summary_reply(fact_reader, before, after))

    def _build_reply(self, tell: Callable[[FactReader], AnswerDraft]) -> AnswerDraft:
        with fact_read_transaction(self._context) as fact_reader:
            return tell(fact_reader)
