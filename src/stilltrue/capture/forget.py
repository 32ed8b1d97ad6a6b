"""The part of `forget` that is about the screen: frames, pictures, times in focus, and what the recorder holds."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

from stilltrue.store.database import Transaction
from stilltrue.store.screen import frames, recorder_state, screen_documents
from stilltrue.store.tombstones import Mark, Tombstones, line_mark

# A shorter line is mostly a menu or a label, which would be blanked in every later picture.
_LEAST_MARKED = 20


@dataclass
class ScreenErasure:
    frames: set[int] = field(default_factory=set)
    pictures: set[int] = field(default_factory=set)
    period: tuple[int, int, str | None] | None = None
    """With the app, if only its time goes."""

    def take_period(self, tx: Transaction, since: int | None, until: int | None, app: str | None) -> None:
        self.period = -recorder_state.FOR_EVER if since is None else since, until or recorder_state.FOR_EVER, app
        within = frames.within(tx, *self.period[:2])
        if app is None:
            self.frames = self.pictures = within
        else:
            self.pictures = frames.showing_app(tx, within, app)

    def take_chunks(self, tx: Transaction, chunks: Collection[int]) -> None:
        self.pictures = frames.pictures_going_with(tx, self.pictures | frames.showing(tx, chunks))

    def cut_time(self, tx: Transaction) -> int:
        return screen_documents.cut_spans(tx, *self.period) if self.period else 0

    def erase(self, tx: Transaction) -> None:
        frames.erase(tx, self.frames, self.pictures)


def chunks_read_within(tx: Transaction, since: int | None, until: int | None) -> set[int]:
    """A chunk grows for up to a minute after its own time."""
    if since is None:
        return set()
    return frames.first_read_in(tx, frames.within(tx, since, until or recorder_state.FOR_EVER))


def keep_off_screen(
    tx: Transaction, tombstones: Tombstones, chunks: Collection[int], matches: Callable[[str], bool] | None
) -> None:
    """What was erased by its id or its words is not recorded when it is seen again."""

    def marks() -> Iterator[Mark]:
        for chunk in chunks:
            lines = [" ".join(word.text for word in line) for _, line in frames.boxes_of(tx, chunk=chunk)]
            matching = list(filter(matches, lines)) if matches else []
            yield from map(line_mark, matching or (line for line in lines if len(line) >= _LEAST_MARKED))

    # A title has no place in a picture, and an address is kept beside it.
    named = [one for heading in screen_documents.headings_of(tx, chunks) for one in heading if one]
    if titles := [one for one in named if (matches(one) if matches else len(one) >= _LEAST_MARKED)]:
        recorder_state.note_erased_title(tx)
    tombstones.add([*marks(), *map(line_mark, titles)])
