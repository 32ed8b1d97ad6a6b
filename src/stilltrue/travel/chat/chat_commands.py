"""Handle chat messages that plan, change or ask about a trip. Other messages get the usual answer."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from stilltrue.answer.chat.turn import IncomingMessage
from stilltrue.answer.draft import AnswerDraft
from stilltrue.context import Context
from stilltrue.errors import NotFoundError, StilltrueError
from stilltrue.facts.fact_text import escape_citations
from stilltrue.facts.reader import FactReader
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.ids import Id, cited_ids, parse_id
from stilltrue.observations import ValuePeriod
from stilltrue.results.trips import Trip
from stilltrue.store.facts import facts
from stilltrue.store.travel import trips
from stilltrue.text.sentences import sentence_spans
from stilltrue.travel import advice, countries, destinations, places, resolved_trip
from stilltrue.travel.chat import chat_replies, llm_refine, parse_request
from stilltrue.travel.chat.parse_request import PlanRequest
from stilltrue.travel.editing import edit
from stilltrue.travel.errors import TripExistsError
from stilltrue.travel.legs import stop_keys
from stilltrue.travel.plan import traveller
from stilltrue.travel.resolved_trip import ResolvedTrip
from stilltrue.travel.trips import Trips

_MAX_SENTENCES = 8
# Dates further than this from a trip start a new trip.
_MAX_TRIP_GAP = timedelta(days=21)


@dataclass(frozen=True)
class _SentenceContext:
    text: str
    trip: Id | None
    """The trip that the sentence would be about."""
    is_chat_topic: bool
    """Whether that trip is open beside the chat, or was the last that the chat mentioned."""
    is_about_trip: bool
    """Whether that trip is the chat's topic, or the sentence names it or mentions travel."""
    names: list[str]
    """The trip's id, and the names of its destinations and their countries."""
    dates: list[date]


class TripChatHandler:
    def __init__(self, context: Context, get_trips: Callable[[], Trips], message: IncomingMessage) -> None:
        self._context, self._get_trips, self._message = context, get_trips, message

    def answer(self) -> AnswerDraft | None:
        """Make the change that each sentence asks for, and reply to the last sentence that was understood."""
        text, draft = self._message.message.replace("’", "'"), None
        spans = list(sentence_spans(text))
        if len(spans) > _MAX_SENTENCES:
            return None
        for start, end in spans:
            sentence = self._sentence_context(" ".join(text[start:end].split()).strip(" .!?"))
            rules = self._fetch, self._plan, self._choose_places, self._repair, self._advise, self._show, self._refine
            try:
                draft = next(filter(None, (rule(sentence) for rule in rules)), draft)
            except StilltrueError as error:
                return AnswerDraft(escape_citations(str(error)))
        return draft

    def _sentence_context(self, text: str) -> _SentenceContext:
        with fact_read_transaction(self._context) as reader:
            all_trips = resolved_trip.load_trips(reader)
            if self._message.viewing:
                topics = [resolved_trip.require_trip(reader, self._message.viewing)]
            else:
                topics = self._recently_mentioned_trips(reader, all_trips)
        named = [trip for trip in all_trips if any(parse_request.mentions_name(text, name) for name in _names(trip))]
        named_ids = {trip.id for trip in named}
        candidates = [trip for trip in topics if trip.id in named_ids] or named or topics
        trip = next(iter(candidates or [trip for trip in all_trips if trip.is_upcoming]), None)
        if trip is None:
            return _SentenceContext(text, None, False, False, [], [])
        names = [*_names(trip), *(name for leg in trip.legs for name in countries.country_aliases(leg.country))]
        is_about_trip = bool(topics or named) or parse_request.mentions_travel(text)
        return _SentenceContext(text, trip.id, trip in topics, is_about_trip, names, trip.dates)

    def _recently_mentioned_trips(self, reader: FactReader, all_trips: list[ResolvedTrip]) -> list[ResolvedTrip]:
        """Find the trips that this chat last mentioned, by their id or by citing one of their stops."""
        if not all_trips:
            return []
        for line in reversed(self._message.recent_messages):
            cited = [id.number for id in cited_ids(line.text) if id.kind == "fact"]
            subjects = {fact.slot.subject for fact in facts.by_numbers(reader.tx, cited).values()}
            found = [trip for trip in all_trips if re.search(rf"\b{trip.id}\b", line.text)]
            if found := found or [trip for trip in all_trips if subjects and subjects & stop_keys(trip.legs)]:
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
            stored = trips.list_destinations(reader.tx).values()
        names = {alias.casefold(): place.name for place in stored for alias in (*place.asked, place.name)}
        mentioned = [alias for alias in names if parse_request.mentions_name(sentence.text, alias)]
        longest_aliases = {names[alias]: alias for alias in sorted(mentioned, key=len)}.values()
        if not (request := parse_request.parse_plan_request(sentence.text, longest_aliases, self._context.calendar())):
            return None
        if request.is_known:
            return self._plan_leg(sentence, request, names[request.place])
        fix = f"Say “fetch places for {request.place}”, which asks OpenStreetMap."
        text = escape_citations(f"I have no places of {request.place} yet. {fix}")
        return AnswerDraft(text) if request.days or request.start else AnswerDraft(notes=[text])

    def _plan_leg(self, sentence: _SentenceContext, request: PlanRequest, place: str) -> AnswerDraft:
        dates, start = sentence.dates, request.start
        is_near = dates and (not start or dates[0] - _MAX_TRIP_GAP <= start <= dates[-1] + _MAX_TRIP_GAP)
        extended_trip = sentence.trip if sentence.is_chat_topic and is_near and not request.is_new_trip else None
        name: str | None = extended_trip
        if request.is_new_trip:
            with fact_read_transaction(self._context) as reader:
                name = edit.unique_trip_name(reader, destinations.require_destination(reader.tx, place)[1], start)
        try:
            trip = self._editable_trips().plan(place, start, request.days, name=name, replace=request.is_replan)
        except TripExistsError as error:
            fix = "To plan those days again, say it with “replan” in place of “plan”. Or ask for “another trip”."
            text = escape_citations(f"{error.conflict} I changed nothing. {fix}")
            return AnswerDraft(text, read=[parse_id(error.trip, "trip")])
        intro = "" if start or extended_trip else "You gave no date, so this starts tomorrow."
        if request.unknown_words:
            intro += f" I made nothing of “{' '.join(request.unknown_words)}”."
        with fact_read_transaction(self._context) as reader:
            return chat_replies.itinerary_reply(reader, trip, intro)

    def _choose_places(self, sentence: _SentenceContext) -> AnswerDraft | None:
        if not ((request := parse_request.parse_place_choice(sentence.text)) and sentence.is_about_trip):
            return None
        with fact_read_transaction(self._context) as reader:
            legs = resolved_trip.require_trip(reader, sentence.trip).legs
            all_places = [place for leg in legs for place in leg.all_places.values()]
        is_one_place = request.kind == "base" or places.search_by_name(all_places, request.place)
        named = [request.place] if is_one_place else re.split(r",? and |, ", request.place)[:20]
        if not all(places.search_by_name(all_places, name) for name in named):
            # It may not be a place at all, as in "see you later". A model can make more of "skip the museums".
            could_be_place = request.kind != "see" or request.place[0].isupper()
            is_place = request.names_the_trip or (sentence.is_chat_topic and could_be_place)
            if not is_place or (self._message.budget and request.kind != "base"):
                return None
        see, skip = (named if request.kind == kind else [] for kind in ("see", "skip"))
        base = request.place if request.kind == "base" else None
        return self._apply_change(sentence, lambda trips: trips.change(sentence.trip, base=base, see=see, skip=skip))

    def _repair(self, sentence: _SentenceContext) -> AnswerDraft | None:
        is_asked = sentence.is_about_trip and parse_request.is_repair_request(sentence.text)
        return self._apply_change(sentence, lambda trips: trips.repair(sentence.trip)) if is_asked else None

    def _refine(self, sentence: _SentenceContext) -> AnswerDraft | None:
        is_about_trip = sentence.is_chat_topic or parse_request.mentions_travel(sentence.text)
        budget = self._message.budget
        if not (budget and sentence.trip and is_about_trip and parse_request.is_refine_request(sentence.text)):
            return None
        self._editable_trips()  # Refuse an incognito chat before the model is called.
        if not (choices := llm_refine.choose_places(self._context, sentence.trip, sentence.text, budget)):
            return AnswerDraft(llm_refine.NONE_CHOSEN_MESSAGE, read=[sentence.trip])
        see, skip = choices.see, choices.skip
        return self._apply_change(sentence, lambda trips: trips.change(sentence.trip, see=see, skip=skip))

    def _show(self, sentence: _SentenceContext) -> AnswerDraft | None:
        if not sentence.is_about_trip:
            return None
        if parse_request.is_changes_question(sentence.text, sentence.names):
            with fact_read_transaction(self._context) as reader:
                trip = resolved_trip.require_trip(reader, sentence.trip).build_trip_result([])
                return chat_replies.notices_reply(reader, trip)
        if not (request := parse_request.parse_show_request(sentence.text, sentence.names, sentence.dates)):
            return None
        with fact_read_transaction(self._context) as reader:
            trip, number = resolved_trip.require_trip(reader, sentence.trip).build_trip_result([]), request.number
            if number is not None and not 1 <= number <= len(trip.days):
                raise NotFoundError(f"{trip.name} has {len(trip.days)} days.")
            number = sentence.dates.index(request.day) + 1 if request.day else number
            return chat_replies.itinerary_reply(reader, trip, "", [trip.days[number - 1]] if number else None)

    def _advise(self, sentence: _SentenceContext) -> AnswerDraft | None:
        codes = named_codes = countries.codes_mentioned_in(sentence.text)
        names = [name for code in codes for name in countries.country_aliases(code)] or sentence.names
        if not (self._message.has_question and (topic := parse_request.parse_advice_topic(sentence.text, names))):
            return None
        with fact_read_transaction(self._context) as reader:
            profile = traveller.load_profile(reader)
            all_trips = resolved_trip.load_trips(reader)
            if not codes and (sentence.is_about_trip or topic == "entry" or "travel" in sentence.text):
                codes = _country_codes(all_trips, sentence.trip)
            periods = [fact for code in codes for fact in advice.country_advice(reader, profile, code)]
            if topic == "entry" and profile.passports and not advice.has_entry_rule(reader, periods):
                planned = {code for trip in all_trips for code in trip.country_codes}
                return chat_replies.no_entry_rule_reply(reader, profile, codes, planned)
            # What only the user has stated about a country that they name is answered like any other fact.
            if named_codes and _are_users_own_notes(periods):
                return None
            return chat_replies.advice_reply(reader, periods, sentence.text, topic == "entry")

    def _apply_change(self, sentence: _SentenceContext, change: Callable[[Trips], Trip]) -> AnswerDraft:
        before = self._editable_trips().show(sentence.trip)
        after = change(self._editable_trips())
        with fact_read_transaction(self._context) as reader:
            return chat_replies.edit_summary_reply(reader, before, after)


def _names(trip: ResolvedTrip) -> list[str]:
    return [trip.id, *(leg.name for leg in trip.legs)]


def _country_codes(all_trips: list[ResolvedTrip], id: Id | None) -> list[str]:
    return next((trip.country_codes for trip in all_trips if trip.id == id), [])


def _are_users_own_notes(periods: list[ValuePeriod]) -> bool:
    """The attribute of official advice names a section or a passport, and that of the user's own note does not."""
    return all(fact.slot.attribute in ("entryrule", "advisory") for fact in periods)
