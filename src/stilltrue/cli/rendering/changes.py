"""What `changes` prints."""

from rich.text import Text

from stilltrue.cli.rendering.terminal import one_line, print_dim, print_wrapped, strikethrough
from stilltrue.facts.changes.change_text import format_change_source, format_change_value
from stilltrue.results.changes import ValueChange


def print_changes(changes: list[ValueChange]) -> None:
    for change in changes:
        _print_change(change)
        print_wrapped()
    if not changes:
        print_wrapped("No changes were found.")
    elif any(change.status == "open" for change in changes):
        print_dim("`stilltrue changes accept ID` makes one a fact, and `stilltrue changes dismiss ID` drops it.")


def print_reviewed_change(change: ValueChange) -> None:
    if change.status == "accepted":
        print_wrapped(Text("Accepted. The new value is a fact now.", "bold"))
    else:
        print_wrapped(Text("Dismissed. The old value stays.", "bold"))
    _print_change(change)


def _print_change(change: ValueChange) -> None:
    old = one_line(format_change_value(change.old, is_new=False))
    line = Text.assemble((change.id, "dim"), "  ", (f"{one_line(change.topic)}: ", "bold"))
    line.append(strikethrough(old) if change.status == "accepted" else old)
    line.append(" → ").append(one_line(format_change_value(change.new, is_new=True)), "bold")
    line.append(f", from {one_line(format_change_source(change.new.source))}")
    if change.status != "open":
        line.append(" (a fact)" if change.status == "accepted" else " (dismissed)", "dim")
    elif change.certainty != "sure":
        line.append(" (unsure)", "yellow")
    print_wrapped(line)
    for source in (change.old.source, change.new.source):
        quote = f"“{one_line(source.quote, 160)}” "
        print_wrapped(Text.assemble(quote, (f"{source.time:%Y-%m-%d} ", "dim"), (source.id, "cyan")), "  ")
