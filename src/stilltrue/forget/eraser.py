"""How a feature takes part in `forget`.

To make a new kind of data erasable, subclass `Eraser` and list it in `_erasers` in memory.py. If its rows are
synced or exported, add their table to `store/feature_tables.py` too, so that erasures reach other devices and backups.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from stilltrue.store.database import Transaction

if TYPE_CHECKING:
    from stilltrue.forget.select import ForgetConditions
    from stilltrue.forget.selection import ErasureSelection


@dataclass
class ErasedRows:
    """What one `Eraser` has erased."""

    counts: dict[str, int] = field(default_factory=dict)
    """By their key in the report's `counts`, such as "stops"."""
    nouns: dict[str, str] = field(default_factory=dict)
    """What the user is told that each key counts, such as "planned stop". By default, the key less its "s"."""
    gids: list[bytes] = field(default_factory=list)
    """These get tombstones, so that no export or other device brings them back."""
    notes: list[str] = field(default_factory=list)
    needs_vacuum: bool = False
    """Whether anything was deleted that `counts` leaves out."""


class Eraser(ABC):
    """One instance serves one erasure, and its methods are called in the order below, in one transaction.

    A preview calls them too, and is then rolled back.
    """

    id_kinds: tuple[str, ...] = ()
    """The kinds of id that the user can give to `forget`, such as "trip" for `trip_1`."""

    def has_row(self, tx: Transaction, kind: str, number: int) -> bool:
        return False

    def find_rows(self, tx: Transaction, conditions: "ForgetConditions") -> dict[str, set[int]]:
        """Return the feature's rows that match, by kind of id. The preview lists them, and the user can untick them."""
        return {}

    def chunks_in_period(self, tx: Transaction, since: int | None, until: int | None) -> set[int]:
        """Return the chunks that belong to the period although their own time is outside it."""
        return set()

    def dependent_messages(self, tx: Transaction, selection: "ErasureSelection") -> set[int]:
        """Return the chat messages that must go with the feature's selected rows."""
        return set()

    @abstractmethod
    def erase(
        self, tx: Transaction, selection: "ErasureSelection", observations: Collection[bytes], feeds: set[bytes]
    ) -> ErasedRows:
        """Delete the feature's rows. The selected chunks are still there, and watches may be added to the selection.

        `observations` are the global ids of the observations just deleted. `feeds` are the ids of the feeds, such as a
        town's fetched places, that have just lost items.
        """

    def clean_up(self, tx: Transaction) -> None:
        """Delete the rows that are orphaned now that the chunks are gone. A preview does not call this."""
        return


MakeErasers = Callable[[], list[Eraser]]
