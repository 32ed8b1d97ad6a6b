"""What sources say, and the facts that are derived from it. Times are microseconds since 1970."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from stilltrue.documents import digest

USER = "user"
"""The owner, as a subject, a source and an author."""

OSM_SOURCE, GOV_UK_SOURCE, US_STATE_DEPT_SOURCE = FEED_SOURCES = (
    "OpenStreetMap",
    "GOV.UK travel advice",
    "US State Department feed",
)
"""The sources that are fetched whole, with many facts that the user never asked about."""
OSM_PLACE_ID_PATTERN = re.compile(r"(?:^| \()((?:node|way|relation)/[0-9]+)\)?$")
"""A place is known by this, as in the subject "Old Bridge (way/123)"."""

ANY_VALUE = "(any)"
"""The value in a retraction of whatever holds."""

ANY_ATTRIBUTE = "*"
"""Among what a statement concerns: it is news, and may change any fact."""

JudgementAct = Literal["supersede", "end", "doubt"]
ObservationAct = Literal["state", "retract", "confirm", "void", JudgementAct]
TrustLevel = Literal["user", "assistant", "outside"]
VerdictAction = Literal["add", "merge", "supersede", "contest", "coexist", "retract"]


def is_from_feeds(sources: Iterable[str]) -> bool:
    return all(source in FEED_SOURCES for source in sources)


def subject_display_name(subject: str | None) -> str:
    return OSM_PLACE_ID_PATTERN.sub("", subject or "") or subject or ""


class Observation(NamedTuple):
    gid: bytes
    scope: str
    chunk: bytes
    act: ObservationAct
    subject: str | None
    attribute: str | None
    value: str | None
    sentence: str
    kind: str | None
    many: bool
    source: str
    trust: TrustLevel
    confidence: float
    time: int
    target: bytes | None = None
    """The observation that it is about, or the one that takes a retracted value's place."""
    beside: bool = False
    """It joins what holds without replacing it: "I also work at…". A confirmation says that of its target."""
    about: bytes | None = None
    """For a judgement, the earlier statement, whose slot and value it repeats. Its target is the later one."""
    concerns: str | None = None
    """With this, even empty, it retires nothing by its slot, and is judged against the facts of these attributes."""
    since: int | None = None
    """When it says that the change was made."""
    number: int = 0
    seq: int = 0
    """Both are set when it is stored. A judgement has the sequence number of its target, and so follows it."""

    @property
    def sort_key(self) -> tuple[int, bool, str, int, bool, bytes]:
        """At one instant the user has the last word, and one source's words keep their order."""
        return self.time, self.is_from_user, self.source.casefold(), self.seq, self.about is not None, self.gid

    def make_judgement(self, act: JudgementAct, later: "Observation") -> "Observation":
        """The judgement of this statement by a later one. Its id is the same on every device."""
        return later._replace(
            gid=digest("judgement", act, self.gid, later.gid),
            act=act,
            subject=self.subject,
            attribute=self.attribute,
            value=self.value or self.sentence,  # A note is known by its sentence.
            kind=None,
            many=False,
            target=later.gid,
            about=self.gid,
            concerns=None,
        )

    @property
    def is_from_user(self) -> bool:
        """The user's own word, and not a source that the user passes on."""
        return self.trust == "user" and self.source == USER


class Slot(NamedTuple):
    """Subject and attribute are keys: folded, and through the vocabulary and the aliases. A note has neither."""

    scope: str
    subject: str
    attribute: str


class KeyedObservation(NamedTuple):
    observation: Observation
    value: str
    """The key by which two values are the same."""


class ValuePeriod(NamedTuple):
    """A value of a slot, for one period. This is a fact before the clock is read."""

    number: int
    slot: Slot
    value: str
    many: bool
    kind: str
    wording: int
    """The number of the observation whose words are shown."""
    own: bool
    """The user said it about themselves."""
    start: int
    end: int | None
    confirmed: int
    changed: int
    """The time of the last observation that touched it."""
    successor: bytes | None
    """The observation that superseded it. If it has ended without one, it was retracted."""
    contested: bool
    reason: str | None
    confidence: float
    contradictions: int
    sources: tuple[str, ...]
    hits: int = 0
    used: int | None = None

    def has_ended(self, at: int) -> bool:
        return self.end is not None and self.end <= at

    def is_valid_at(self, at: int) -> bool:
        return self.start <= at and not self.has_ended(at)
