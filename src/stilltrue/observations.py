"""Observations (what sources say) and the facts derived from them. Times are microseconds since 1970."""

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
"""Matches the OpenStreetMap id that identifies a place, as in the subject "Old Bridge (way/123)"."""

ANY_VALUE = "(any)"
"""The value of a retraction that ends every current value of its slot."""

ANY_ATTRIBUTE = "*"
"""In `Observation.concerns`, marks a statement that reports a change and so may affect any fact."""

JudgementAct = Literal["supersede", "end", "doubt"]
ObservationAct = Literal["state", "retract", "confirm", "void", JudgementAct]
TrustLevel = Literal["user", "assistant", "outside"]
VerdictAction = Literal["add", "merge", "supersede", "contest", "coexist", "retract"]


def is_from_feeds(sources: Iterable[str]) -> bool:
    return all(source in FEED_SOURCES for source in sources)


def subject_display_name(subject: str | None) -> str:
    return OSM_PLACE_ID_PATTERN.sub("", subject or "") or subject or ""


class Observation(NamedTuple):
    """One source's word at one time. Never edited: corrections, undos and judgements are observations too."""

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
    """The observation being voided or confirmed, or the statement that replaces a retracted or judged value."""
    beside: bool = False
    """Whether the value joins the current ones, as in "I also work at…". On a confirmation, applies to `target`."""
    about: bytes | None = None
    """Set only on a judgement: the earlier statement, whose slot and value it repeats. `target` is the later."""
    concerns: str | None = None
    """The attributes to judge this statement against. If set, even to "", only a judgement lets it retire a fact."""
    since: int | None = None
    """When the change happened, if the sentence says so."""
    number: int = 0
    seq: int = 0
    """Set on storing, like `number`. A judgement takes its target's sequence number, and so sorts after it."""

    @property
    def sort_key(self) -> tuple[int, bool, str, int, bool, bytes]:
        """Order by time. At one instant the user comes last, and each source's statements keep their order."""
        return self.time, self.is_from_user, self.source.casefold(), self.seq, self.about is not None, self.gid

    def make_judgement(self, act: JudgementAct, later: "Observation") -> "Observation":
        """Build the judgement of this statement by a later one. Its id is the same on every device."""
        return later._replace(
            gid=digest("judgement", act, self.gid, later.gid),
            act=act,
            subject=self.subject,
            attribute=self.attribute,
            value=self.value or self.sentence,  # A note is identified by its sentence.
            kind=None,
            many=False,
            target=later.gid,
            about=self.gid,
            concerns=None,
        )

    @property
    def is_from_user(self) -> bool:
        """Whether the user said this, as opposed to passing on what another source said."""
        return self.trust == "user" and self.source == USER

    @property
    def is_direct_retraction(self) -> bool:
        """A retraction that was read from free text is not direct: it ends a value only through a judgement."""
        return self.act == "retract" and self.concerns is None


class Slot(NamedTuple):
    """What a fact is about. Subject and attribute are normalised keys, and both are empty for a note."""

    scope: str
    subject: str
    attribute: str


class KeyedObservation(NamedTuple):
    observation: Observation
    value: str
    """The value's normalised key. Two values are the same if their keys are equal."""


class ValuePeriod(NamedTuple):
    """A fact as it is stored: one value of a slot for one period, without clock-dependent status or freshness."""

    number: int
    slot: Slot
    value: str
    many: bool
    kind: str
    wording: int
    """The number of the observation whose words are shown."""
    own: bool
    """Whether the user said this about themselves. The fields are named as the columns of `facts` are."""
    start: int
    end: int | None
    confirmed: int
    changed: int
    """The time of the last observation that affected this fact."""
    successor: bytes | None
    """The observation that superseded this fact. A fact that ended without a successor was retracted."""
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
