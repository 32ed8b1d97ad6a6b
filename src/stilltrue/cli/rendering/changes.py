"""Changes in a terminal."""

from rich.text import Text

from stilltrue.cli.rendering.terminal import one_line, say, struck
from stilltrue.facts.changes.change_text import origin_of, value_of
from stilltrue.results.changes import Change


def listing(found: list[Change]) -> None:
    for change in found:
        _change(change)
        say()
    if not found:
        say("No changes were found.")
    elif any(change.status == "open" for change in found):
        say(Text("`stilltrue changes accept ID` makes one a fact, and `stilltrue changes dismiss ID` drops it.", "dim"))


def reviewed(change: Change) -> None:
    say(Text("It is a fact now." if change.status == "accepted" else "Dismissed. The old value holds.", "bold"))
    _change(change)


def _change(change: Change) -> None:
    old, new = one_line(value_of(change.old, is_new=False)), one_line(value_of(change.new, is_new=True))
    mark = {"open": "" if change.certainty == "sure" else "unsure", "accepted": "a fact", "dismissed": "dismissed"}
    say(
        Text.assemble(
            *((change.id, "cyan"), "  ", (f"{one_line(change.topic)}: ", "bold")),
            *(struck(old) if change.status == "accepted" else old, " → ", (new, "bold")),
            f", from {one_line(origin_of(change.new.source))}",
            (
                f" ({mark[change.status]})" if mark[change.status] else "",
                "yellow" if change.status == "open" else "dim",
            ),
        )
    )
    for side in (change.old, change.new):
        source = side.source
        say(
            Text.assemble(
                f"“{one_line(source.quote, 160)}” ", (f"{source.time:%Y-%m-%d} ", "dim"), (source.id, "cyan")
            ),
            "  ",
        )
