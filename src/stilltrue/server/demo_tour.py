"""The example's guided tour: a made-up trip to Kyoto, played a step at a time."""

import json
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from stilltrue.clock import Clock
from stilltrue.memory import Memory
from stilltrue.results.trips import DemoTourState
from stilltrue.server import example_memory

_RULE: dict[str, Any] = {
    "subject": "Japan",
    "attribute": "entry rule (Norvale passport)",
    "kind": "visa",
    "source": "Norvale's consulate",
}
_OLD_RULE = "Made-up rule: Norvale's citizens can visit Japan for 90 days without a visa."
_NEW_RULE = "Made-up rule: Norvale's citizens now need an e-visa for Japan, at least 10 days ahead."
_REQUEST = "I'm vegetarian and I dislike crowds. Plan three days in Kyoto from 14 April."
_QUESTION = "Do I need a visa for Japan?"
_LATER = "2026-03-30T09:00"
_INTRODUCTION = "Follow a trip over three weeks. Its places, its traveller and its rules are made up."


class _Step(NamedTuple):
    name: str
    run: Callable[[], None]
    outcome: str


class DemoTour:
    def __init__(self, memory: Memory, clock: Clock) -> None:
        self._memory, self._clock, self._lock = memory, clock, threading.Lock()
        self._step = 0
        self._trip: str | None = None
        self._chat: str | None = None
        self._steps = [
            _Step("Plan three days", self._plan, "A vegetarian who dislikes crowds has planned three days in Kyoto."),
            _Step("Ask about a visa", self._ask, "The entry rule says that no visa is needed. The answer cites it."),
            _Step(
                "Let three weeks pass",
                self._skip_three_weeks,
                "Three weeks later the entry rule has changed, and so have a stop's hours.",
            ),
            _Step(
                "Ask again", self._ask, "The same question now gets the new rule. The old one stays, struck through."
            ),
        ]

    def state(self) -> DemoTourState:
        step = self._step
        text = self._steps[step - 1].outcome if step else _INTRODUCTION
        next_name = self._steps[step].name if step < len(self._steps) else None
        return DemoTourState(step, len(self._steps), text, next_name, self._trip, self._chat)

    def advance(self) -> DemoTourState:
        with self._lock:
            if self._step < len(self._steps):
                self._steps[self._step].run()
                self._step += 1
        return self.state()

    def _plan(self) -> None:
        self._add_places(lambda tags: None)
        self._memory.remember("I have a Norvale passport.")
        self._memory.remember(_OLD_RULE, value="90 days without a visa", **_RULE)
        self._chat = self._memory.ask(_REQUEST).chat
        self._trip = self._memory.trips.show().id

    def _ask(self) -> None:
        chat_exists = any(chat.id == self._chat for chat in self._memory.chats())
        self._chat = self._memory.ask(_QUESTION, self._chat if chat_exists else None).chat

    def _skip_three_weeks(self) -> None:
        days = [day for trip in self._memory.trips.all()[:1] for day in self._memory.trips.show(trip.id).days]
        closing = next((stop.name for day in days[:1] for stop in reversed(day.stops) if stop.role == "sight"), None)
        self._clock.set_time(_LATER)
        self._add_places(lambda tags: "We-Mo 09:00-17:00; Tu off" if tags.get("name:en") == closing else None)
        self._memory.remember(_NEW_RULE, value="an e-visa, at least 10 days ahead", **_RULE)

    def _add_places(self, new_hours: Callable[[dict[str, str]], str | None]) -> None:
        places = json.loads(example_memory.read_kyoto_places())
        places["osm3s"]["timestamp_osm_base"] = self._clock.now().isoformat()
        for element in places["elements"]:
            if hours := new_hours(element["tags"]):
                element["tags"]["opening_hours"] = hours
        self._memory.trips.add("Kyoto", file=json.dumps(places).encode())
