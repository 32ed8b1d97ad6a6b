"""The made-up trip to Kyoto that the example tells, a step at a time."""

import json
import threading
from collections.abc import Callable
from typing import Any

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
_QUESTION = "Do I need a visa for Japan?"
_LATER = "2026-03-30T09:00"


class DemoTour:
    def __init__(self, memory: Memory, clock: Clock) -> None:
        self._memory, self._clock, self._lock = memory, clock, threading.Lock()
        self._step = 0
        self._trip: str | None = None
        self._chat: str | None = None
        self._steps: list[tuple[str, Callable[[], None], str]] = [
            ("Plan three days", self._plan, "A vegetarian who dislikes crowds has planned three days in Kyoto."),
            ("Ask about a visa", self._ask, "The entry rule says that no visa is needed. The answer cites it."),
            (
                "Let three weeks pass",
                self._skip_three_weeks,
                "Three weeks later the entry rule has changed, and so have a stop's hours.",
            ),
            ("Ask again", self._ask, "The same question now gets the new rule. The old one stays, struck through."),
        ]

    def state(self) -> DemoTourState:
        step, start = self._step, "Follow a trip over three weeks. Its places, its traveller and its rules are made up."
        following = self._steps[step][0] if step < len(self._steps) else None
        return DemoTourState(
            step, len(self._steps), self._steps[step - 1][2] if step else start, following, self._trip, self._chat
        )

    def advance(self) -> DemoTourState:
        with self._lock:
            if self._step < len(self._steps):
                self._steps[self._step][1]()
                self._step += 1
        return self.state()

    def _plan(self) -> None:
        self._add_places(lambda tags: None)
        self._memory.remember("I have a Norvale passport.")
        self._memory.remember(_OLD_RULE, value="90 days without a visa", **_RULE)
        self._chat = self._memory.ask(
            "I'm vegetarian and I dislike crowds. Plan three days in Kyoto from 14 April."
        ).chat
        self._trip = self._memory.trips.show().id

    def _ask(self) -> None:
        is_there = any(chat.id == self._chat for chat in self._memory.chats())
        self._chat = self._memory.ask(_QUESTION, self._chat if is_there else None).chat

    def _skip_three_weeks(self) -> None:
        days = [day for line in self._memory.trips.all()[:1] for day in self._memory.trips.show(line.id).days]
        closing = next((stop.name for day in days[:1] for stop in reversed(day.stops) if stop.role == "sight"), None)
        self._clock.set_time(_LATER)
        self._add_places(lambda tags: "We-Mo 09:00-17:00; Tu off" if tags.get("name:en") == closing else None)
        self._memory.remember(_NEW_RULE, value="an e-visa, at least 10 days ahead", **_RULE)

    def _add_places(self, hours: Callable[[dict[str, str]], str | None]) -> None:
        reply = json.loads(example_memory.read_kyoto_places())
        reply["osm3s"]["timestamp_osm_base"] = self._clock.now().isoformat()
        for element in reply["elements"]:
            element["tags"] |= {"opening_hours": new} if (new := hours(element["tags"])) else {}
        self._memory.trips.add("Kyoto", file=json.dumps(reply).encode())
