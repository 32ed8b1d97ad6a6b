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
_MAX_TRIP_GAP = timedelta(days=21)


@dataclass(frozen=True)
class _SentenceContext:
    text: str
    trip: Id | None
    """The one that it would be about."""
    is_chat_topic: bool
    is_about_trip: bool
    """That, or the sentence names it or speaks of a trip."""
    names: list[str]
    """Of the trip, its destinations and their countries."""
    dates: list[date]


class TripChatHandler:
    def __init__(self, context: Context, get_trips: Callable[[], Trips], message: IncomingMessage) -> None:
        self._context, self._get_trips, self._message = context, get_trips, message

    def answer(self) -> AnswerDraft | None:
        """Each sentence that asks for a change makes it, and the last that is understood is answered."""
        message, draft = self._message.message.replace("’", "'"), None
        spans = list(sentence_spans(message))
        for start, end in spans if len(spans) <= _MAX_SENTENCES else ():
            sentence = self._sentence_context(" ".join(message[start:end].split()).strip(" .!?"))
            rules = self._fetch, self._plan, self._choose_places, self._repair, self._advise, self._show, self._refine
            try:
                draft = next(filter(None, (rule(sentence) for rule in rules)), draft)
            except StilltrueError as error:
                return AnswerDraft(escape_citations(str(error)))
        return draft

    def _sentence_context(self, text: str) -> _SentenceContext:
        with fact_read_transaction(self._context) as reader:
            all_trips = resolved_trip.load_trips(reader)
            called = {trip.id: [trip.id, *(leg.destination.name for leg in trip.legs)] for trip in all_trips}
            named = [
                trip for trip in all_trips if any(parse_request.mentions_name(text, name) for name in called[trip.id])
            ]
            beside = (
                [resolved_trip.find_trip(reader, self._message.viewing)]
                if self._message.viewing
                else self._recently_mentioned_trips(reader, all_trips)
            )
        both = [trip for trip in beside if trip.id in {other.id for other in named}]
        if not (chosen := both or named or beside or [trip for trip in all_trips if trip.is_upcoming]):
            return _SentenceContext(text, None, False, False, [], [])
        legs, is_chat_topic = chosen[0].legs, chosen[0] in beside
        own = [
            *called[chosen[0].id],
            *(name for leg in legs for name in countries.country_aliases(leg.destination.country)),
        ]
        is_about_trip = is_chat_topic or bool(named) or parse_request.mentions_travel(text)
        return _SentenceContext(
            text, chosen[0].id, is_chat_topic, is_about_trip, own, [day for leg in legs for day in leg.stay.dates]
        )

    def _recently_mentioned_trips(self, reader: FactReader, all_trips: list[ResolvedTrip]) -> list[ResolvedTrip]:
        """By the id that this chat's latest answers give, or the places that they cite."""
        for line in reversed(self._message.lines) if all_trips else ():
            cited = [trip.number for trip in cited_ids(line.text) if trip.kind == "fact"]
            subjects = {fact.slot.subject for fact in facts.by_numbers(reader.tx, cited).values()}
            found = [trip for trip in all_trips if re.search(rf"\b{trip.id}\b", line.text)]
            if found := found or [trip for trip in all_trips if subjects and subjects & trip.stop_dedup_keys()]:
                return found
        return []

    def _editable_trips(self) -> Trips:
        if not self._message.is_stored:
            raise StilltrueError("An incognito chat stores nothing, so it cannot change a trip. Use another chat.")
        return self._get_trips()

    def _fetch(self, sentence: _SentenceContext) -> AnswerDraft | None:
        if not (name := parse_request.parse_fetch_request(sentence.text)):
            return None
        if len(found := self._editable_trips().find(name)) > 1:
            listed = "\n".join(f"- {candidate.label}" for candidate in found)
            return AnswerDraft(escape_citations(f"Which one? Say it again with its region.\n\n{listed}"))
        fetched = self._editable_trips().add(name)
        count = fetched.added + fetched.changed + fetched.confirmed
        text = f"I have {count:,} places of {fetched.about}. Now say “plan 3 days in {fetched.about} from Friday”."
        return AnswerDraft(escape_citations(text), notes=fetched.notes)

    def _plan(self, sentence: _SentenceContext) -> AnswerDraft | None:
        with fact_read_transaction(self._context) as reader:
            facts = {
                name.casefold(): one.name
                for one in trips.list_destinations(reader.tx).values()
                for name in (*one.asked, one.name)
            }
        spelt = {
            written: name for written, name in facts.items() if parse_request.mentions_name(sentence.text, written)
        }
        one_each = {name: written for written, name in sorted(spelt.items(), key=lambda pair: len(pair[0]))}
        if not (asked := parse_request.parse_plan_request(sentence.text, one_each.values(), self._context.calendar())):
            return None
        if not asked.is_known:
            fix = f"Say “fetch places for {asked.place}”, which asks OpenStreetMap."
            text = escape_citations(f"I have no places of {asked.place} yet. {fix}")
            return AnswerDraft(text) if asked.days or asked.start else AnswerDraft(notes=[text])
        is_near = sentence.dates and (
            not asked.start or sentence.dates[0] - _MAX_TRIP_GAP <= asked.start <= sentence.dates[-1] + _MAX_TRIP_GAP
        )
        kept = sentence.trip if sentence.is_chat_topic and is_near and not asked.is_new_trip else None
        name: str | None = kept
        place = facts[asked.place]
        if asked.is_new_trip:
            with fact_read_transaction(self._context) as reader:
                name = edit.unique_trip_name(reader, destinations.require_destination(reader.tx, place)[1], asked.start)
        try:
            trip = self._editable_trips().plan(place, asked.start, asked.days, name=name, replace=asked.is_replan)
        except TripExistsError as error:
            fix = "To plan those days again, say it with “replan” in place of “plan”. Or ask for “another trip”."
            return AnswerDraft(
                escape_citations(f"{error.conflict} I changed nothing. {fix}"), read=[parse_id(error.trip, "trip")]
            )
        head = "" if asked.start or kept else "You gave no date, so this starts tomorrow."
        head += f" I made nothing of “{' '.join(asked.unknown_words)}”." * bool(asked.unknown_words)
        return self._build_reply(lambda reader: chat_replies.itinerary_reply(reader, trip, head))

    def _choose_places(self, sentence: _SentenceContext) -> AnswerDraft | None:
        if not ((request := parse_request.parse_place_request(sentence.text)) and sentence.is_about_trip):
            return None
        with fact_read_transaction(self._context) as reader:
            all_trips = [
                one for leg in resolved_trip.find_trip(reader, sentence.trip).legs for one in leg.all_places.values()
            ]
        is_one = request.kind == "base" or places.search_by_name(all_trips, request.place)
        named = [request.place] if is_one else re.split(r",? and |, ", request.place)[:20]
        if not all(places.search_by_name(all_trips, name) for name in named):
            # It may be no place at all, as in "see you later". A model can make more of "skip the museums".
            is_of_a_place = request.names_the_trip or (
                sentence.is_chat_topic and (request.kind != "see" or request.place[0].isupper())
            )
            if not is_of_a_place or (self._message.budget and request.kind != "base"):
                return None
        see, skip = (named if request.kind == kind else [] for kind in ("see", "skip"))
        base = request.place if request.kind == "base" else None
        return self._apply_change(sentence, lambda trips: trips.change(sentence.trip, base=base, see=see, skip=skip))

    def _repair(self, sentence: _SentenceContext) -> AnswerDraft | None:
        is_asked = sentence.is_about_trip and parse_request.is_repair_request(sentence.text)
        return self._apply_change(sentence, lambda trips: trips.repair(sentence.trip)) if is_asked else None

    def _refine(self, sentence: _SentenceContext) -> AnswerDraft | None:
        budget, is_about_trip = (
            self._message.budget,
            sentence.is_chat_topic or parse_request.mentions_travel(sentence.text),
        )
        if not (budget and sentence.trip and is_about_trip and parse_request.is_refine_request(sentence.text)):
            return None
        self._editable_trips()  # Before the model is asked.
        if not (choices := llm_refine.choose_places(self._context, sentence.trip, sentence.text, budget)):
            return AnswerDraft(llm_refine.NONE_CHOSEN_MESSAGE, read=[sentence.trip])
        return self._apply_change(
            sentence, lambda trips: trips.change(sentence.trip, see=choices.see, skip=choices.skip)
        )

    def _show(self, sentence: _SentenceContext) -> AnswerDraft | None:
        if sentence.is_about_trip and parse_request.is_changes_question(sentence.text, sentence.names):
            return self._build_reply(
                lambda reader: chat_replies.notices_reply(
                    reader, resolved_trip.find_trip(reader, sentence.trip).build_trip_result([])
                )
            )
        if not (
            sentence.is_about_trip
            and (request := parse_request.parse_show_request(sentence.text, sentence.names, sentence.dates))
        ):
            return None
        with fact_read_transaction(self._context) as reader:
            trip, number = resolved_trip.find_trip(reader, sentence.trip).build_trip_result([]), request.number
            if number is not None and not 1 <= number <= len(trip.days):
                raise NotFoundError(f"{trip.name} has {len(trip.days)} days.")
            number = sentence.dates.index(request.day) + 1 if request.day else number
            return chat_replies.itinerary_reply(reader, trip, "", [trip.days[number - 1]] if number else None)

    def _advise(self, sentence: _SentenceContext) -> AnswerDraft | None:
        named = countries.codes_mentioned_in(sentence.text)
        own = [name for code in named for name in countries.country_aliases(code)] or sentence.names
        if not (self._message.asks and (about := parse_request.parse_advice_topic(sentence.text, own))):
            return None
        with fact_read_transaction(self._context) as reader:
            who, all_trips = traveller.load_profile(reader), resolved_trip.load_trips(reader)
            visited = {
                one.id: [leg.destination.country for leg in one.legs if leg.destination.country] for one in all_trips
            }
            is_of_travel = sentence.is_about_trip or about == "entry" or "travel" in sentence.text
            codes = list(
                dict.fromkeys(named or (visited.get(sentence.trip, []) if sentence.trip and is_of_travel else []))
            )
            held = [fact for code in codes for fact in advice.country_advice(reader, who, code)]
            if (
                about == "entry"
                and who.passports
                and not any(fact.kind == "visa" and reader.is_valid(fact) for fact in held)
            ):
                planned = {code for its in visited.values() for code in its}
                return chat_replies.no_entry_rule_reply(
                    reader,
                    who,
                    [one for one in codes if one in planned or advice.has_entry_rules(reader, one)],
                )
            # What the user alone has stated of a country that they name is answered like any other fact.
            is_ours = any(fact.slot.attribute not in ("entryrule", "advisory") for fact in held) or (held and not named)
            return chat_replies.advice_reply(reader, held, sentence.text, about == "entry") if is_ours else None

    def _apply_change(self, sentence: _SentenceContext, change: Callable[[Trips], Trip]) -> AnswerDraft:
        before = self._editable_trips().show(sentence.trip)
        after = change(self._editable_trips())
        return self._build_reply(lambda reader: chat_replies.edit_summary_reply(reader, before, after))

    def _build_reply(self, tell: Callable[[FactReader], AnswerDraft]) -> AnswerDraft:
        with fact_read_transaction(self._context) as reader:
            return tell(reader)
