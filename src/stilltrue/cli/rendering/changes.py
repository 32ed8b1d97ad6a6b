"""Changes in a terminal."""

from rich.text import Text

from stilltrue.cli.rendering.terminal import one_line, print_wrapped, strikethrough
from stilltrue.facts.changes.change_text import format_change_source, format_change_value
from stilltrue.results.changes import ValueChange


def print_changes(changes: list[ValueChange]) -> None:
    for change in changes:
        _print_change(change)
        print_wrapped()
    if not changes:
        print_wrapped("No changes were found.")
    elif any(change.status == "open" for change in changes):
        print_wrapped(
            Text("`stilltrue changes accept ID` makes one a fact, and `stilltrue changes dismiss ID` drops it.", "dim")
        )


def print_reviewed_change(change: ValueChange) -> None:
    print_wrapped(
        Text("It is a fact now." if change.status == "accepted" else "Dismissed. The old value holds.", "bold")
    )
    _print_change(change)


def _print_change(change: ValueChange) -> None:
    old, new = (
        one_line(format_change_value(change.old, is_new=False)),
        one_line(format_change_value(change.new, is_new=True)),
    )
    mark = {"open": "" if change.certainty == "sure" else "unsure", "accepted": "a fact", "dismissed": "dismissed"}
    print_wrapped(
        Text.assemble(
            *((change.id, "cyan"), "  ", (f"{one_line(change.topic)}: ", "bold")),
            *(strikethrough(old) if change.status == "accepted" else old, " → ", (new, "bold")),
            f", from {one_line(format_change_source(change.new.source))}",
            (
                f" ({mark[change.status]})" if mark[change.status] else "",
                "yellow" if change.status == "open" else "dim",
            ),
        )
    )
    for side in (change.old, change.new):
        source = side.source
        print_wrapped(
            Text.assemble(
                f"“{one_line(source.quote, 160)}” ", (f"{source.time:%Y-%m-%d} ", "dim"), (source.id, "cyan")
            ),
            "  ",
        )
