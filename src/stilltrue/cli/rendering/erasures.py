"""What `forget` prints."""

from rich.text import Text

from stilltrue.cli.rendering import facts
from stilltrue.cli.rendering.terminal import one_line, print_dim, print_wrapped
from stilltrue.results.erasures import ErasureReason, ErasureReport
from stilltrue.text.formatting import format_day

_MAX_REVIVED_SHOWN = 10
_SNIPPET_CHARS = 180
_HEADINGS: dict[ErasureReason, str] = {
    "named": "What you named",
    "text": "Found in the text",
    "title": "Found in the title or heading, so the whole passage is erased",
    "author": "Found in the name of the author or app, so the whole passage is erased",
    "path": "Found in the path or address, so the whole passage is erased",
    "conditions": "From that period, app or source",
    "derived": "Derived from the above",
}


def print_report(result: ErasureReport) -> None:
    for reason, heading in _HEADINGS.items():
        if items := [item for item in result.items if item.reason == reason]:
            print_wrapped(Text.assemble((heading, "bold"), ("" if reason == "derived" else f"  ({reason})", "cyan")))
            for item in items:
                about = filter(None, (item.time and format_day(item.time), item.origin and one_line(item.origin)))
                print_wrapped(Text.assemble((item.id, "dim"), *(f" · {part}" for part in about)), "  ")
                print_wrapped(one_line(item.text, None if reason == "text" else _SNIPPET_CHARS), "    ")
            print_wrapped()
    if result.erased and result.counts["chunks"] > len(result.chunks):
        print_dim(f"Showing the first {len(result.items)}.")
    print_summary(result)


def print_summary(result: ErasureReport) -> None:
    what = result.summary
    verb = "Erased" if result.erased else "This would erase"
    print_wrapped(Text(f"{verb} {what}." if what else "Nothing matches.", "bold"))
    if result.blocks and (what or result.erased):
        print_wrapped(
            "Later imports will skip sentences with this text, apart from those that you keep here. "
            "Only a keyed hash of the text is stored. `stilltrue forget --lift TEXT` allows it again."
        )
    if not result.revived:
        return
    if result.revived[0].status == "retracted":
        print_wrapped("These older facts were marked as no longer true:")
    elif result.erased:
        print_wrapped("These older facts are current again (`stilltrue retract ID` ends one):")
    else:
        print_wrapped("These older facts would be current again:")
    for fact in result.revived[:_MAX_REVIVED_SHOWN]:
        facts.print_fact(fact, "  ", reason=False)
    if len(result.revived) > _MAX_REVIVED_SHOWN:
        print_wrapped(f"And {len(result.revived) - _MAX_REVIVED_SHOWN:,} more.", "  ")
