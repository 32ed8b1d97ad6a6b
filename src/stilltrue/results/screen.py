"""The results of screen recording: its status, its frames and the time per app."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from stilltrue.ids import Id

ExclusionKind = Literal["app", "title", "site"]
RecordingState = Literal["off", "on", "paused"]
RecorderActivity = Literal["recording", "idle", "locked", "failing"]


@dataclass(frozen=True)
class ScreenExclusion:
    kind: ExclusionKind
    pattern: str


@dataclass(frozen=True)
class RecordingGap:
    """A period in which recording was on, and yet nothing could be recorded."""

    start: datetime
    end: datetime
    reason: str


@dataclass(frozen=True)
class RecordingStatus:
    state: RecordingState
    """The state that the user chose."""
    paused_until: datetime | None
    doing: RecorderActivity | None
    """What the recorder is doing. `None` if no recorder is running."""
    last_look: datetime | None
    last_frame: datetime | None
    """A still screen gives no new frame."""
    waiting: int
    """How many frames still wait for their text to be read."""
    gaps: list[RecordingGap]
    frames: int
    picture_bytes: int
    exclusions: list[ScreenExclusion]
    """The user's own exclusions. Password managers, private windows and stilltrue itself are always excluded."""
    notes: list[str]
    now: datetime


@dataclass(frozen=True)
class Frame:
    """One monitor at one time. The app, title and URL are those of its foremost window."""

    id: Id
    time: datetime
    monitor: str
    width: int
    height: int
    app: str | None
    title: str | None
    url: str | None
    has_picture: bool


@dataclass(frozen=True)
class WordBox:
    """A word, in the pixels of its frame."""

    text: str
    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class FrameDetails(Frame):
    boxes: list[WordBox]
    chunks: list[Id]
    """The chunks of which the frame shows at least one line."""


@dataclass(frozen=True)
class WindowTime:
    title: str | None
    url: str | None
    seconds: float
    chunk: Id
    """The first chunk of the window's longest time in focus."""


@dataclass(frozen=True)
class AppTime:
    app: str
    seconds: float
    windows: list[WindowTime]


@dataclass(frozen=True)
class AppFocusSpan:
    start: datetime
    end: datetime
    app: str


@dataclass(frozen=True)
class ScreenTime:
    """How long each app and window had the focus, the longest first."""

    seconds: float
    apps: list[AppTime]
    spans: list[AppFocusSpan]
    """The spans of focus, in order of time."""
