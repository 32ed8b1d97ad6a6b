"""Print wrapped lines and tables. Stored text is always wrapped in `Text`, so rich never reads it as markup."""

from collections.abc import Mapping, Sequence, Sized
from contextlib import AbstractContextManager
from datetime import datetime
from functools import cache

from rich.console import Console
from rich.text import Text

from stilltrue.documents import sanitize_text
from stilltrue.text.formatting import format_day

# Longer lines are hard to read.
_WIDTH = 100


@cache
def console() -> Console:
    return Console(highlight=False, markup=False, emoji=False)


def line_width() -> int:
    return min(console().width, _WIDTH)


def print_wrapped(text: Text | str = "", margin: Text | str = "") -> None:
    """Print with wrapping, and with `margin` before every line."""
    for line in (Text(text) if isinstance(text, str) else text).wrap(console(), line_width() - len(margin)):
        indented = Text.assemble(margin, line)
        indented.rstrip()
        console().print(indented, soft_wrap=True)


def print_dim(text: str, margin: str = "") -> None:
    print_wrapped(Text(text, "dim"), margin)


def print_item(item_id: str, text: Text | str, margin: str = "") -> None:
    """Print a row of a list, after the id by which a command can name it."""
    print_wrapped(Text.assemble((item_id, "dim"), "  ", text), margin)


def print_table(rows: Sequence[tuple[Text, ...]]) -> None:
    from rich.table import Table

    table = Table.grid(padding=(0, 2))
    for _ in rows[0]:
        table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    console().print(table)


def print_fields(values: Mapping[str, str | None]) -> None:
    """Print a table of names and values, leaving out empty values."""
    print_table([(Text(name, "bold"), Text(sanitize_text(value))) for name, value in values.items() if value])


def print_limit_hint(items: Sized, limit: int) -> None:
    """Say so if a newest-first list may have been cut at `limit`."""
    if len(items) == limit:
        print_dim(f"Showing the last {limit}. See more with --limit.")


def spinner(label: str) -> AbstractContextManager[object]:
    return Console(stderr=True).status(Text(f"{label}…"))


def strikethrough(text: str) -> Text:
    """Strike text through, with `~~` when the output is not a terminal."""
    return Text(text, "strike dim") if console().is_terminal else Text(f"~~{text}~~")


def one_line(text: str, max_chars: int | None = None) -> str:
    line = " ".join(sanitize_text(text).split())
    return line if max_chars is None or len(line) <= max_chars else line[:max_chars] + "…"


def format_datetime(moment: datetime) -> str:
    return f"{format_day(moment)} {moment:%H:%M}"
