"""The options of one import."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from stilltrue.errors import UsageError
from stilltrue.settings import SETTINGS, Settings
from stilltrue.store.feature_tables import BodyHandler


@dataclass(frozen=True)
class ImportOptions:
    date_order: str = "auto"
    learn: bool = False
    me: tuple[str, ...] = ()
    """The user's names and addresses, besides `user`."""
    again: bool = False
    """Whether erased text is imported too."""
    is_by_owner: bool = False
    """Whether the owner is asking in person. Only then may a stilltrue export bring its facts."""
    skipped_scopes: frozenset[str] = frozenset()
    """The projects whose conversations are left out."""
    body_handlers: Callable[[], Mapping[str, BodyHandler]] = dict
    """For the features' rows in such an export."""


def resolve_options(
    settings: Settings, date_order: str | None, learn: bool, me: str | Iterable[str] | None
) -> ImportOptions:
    """Validate the arguments, and take those that are not given from the settings."""
    order = settings.get("time.date_order") if date_order is None else str(date_order).strip().lower()
    if order not in SETTINGS["time.date_order"].choices:
        raise UsageError("The order of a date is `dmy` for the day first, or `mdy` for the month first.")
    names = [me] if isinstance(me, str) else list(me) if isinstance(me, Iterable) else [] if me is None else [me]
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise UsageError("Give your name as a chat shows it, or your mail address.")
    names = names or (settings.get("user.name").split(",") if learn else [])
    return ImportOptions(order, bool(learn), tuple(name.strip() for name in names if name.strip()))
