"""What `forget` prints."""

from rich.text import Text

from stilltrue.cli.rendering import facts
from stilltrue.cli.rendering.terminal import one_line, say
from stilltrue.results.erasures import Erasure, Reason
from stilltrue.text.formatting import counted, written_day

_MOST_SHOWN = 10
_SNIPPET = 180
_HEADINGS: dict[Reason, str] = {
    "named": "What you named",
    "text": "It is in the text",
    "title": "It is in the title or heading, so the whole passage goes",
    "author": "It is in the name of the author or app, so the whole passage goes",
    "path": "It is in the path or address, so the whole passage goes",
    "conditions": "Of that period, app or source",
    "derived": "Made from those",
}
_NOUNS = {"chunks": "chunk", "facts": "fact", "observations": "observation", "messages": "chat message"}
_NOUNS |= {"requests": "logged URL", "aliases": "aliased name", "titles": "chat title", "watches": "watched source"}
_NOUNS |= {"queries": "logged question", "pictures": "picture", "spans": "time span"}
_NOUNS |= {"destinations": "destination", "trips": "trip", "stops": "planned stop"}
_NOUNS |= {"tasks": "task log", "rules": "permission pattern"}


def report(result: Erasure) -> None:
    for reason, heading in _HEADINGS.items():
        if items := [item for item in result.items if item.reason == reason]:
            say(Text.assemble((heading, "bold"), (f"  ({reason})" * (reason != "derived"), "cyan")))
            for item in items:
                about = filter(None, (item.time and written_day(item.time), item.origin and one_line(item.origin)))
                say(Text.assemble((item.id, "cyan"), *(f" · {part}" for part in about)), "  ")
                say(one_line(item.text, None if reason == "text" else _SNIPPET), "    ")
            say()
    if result.erased and result.counts["chunks"] > len(result.chunks):
        say(Text(f"Showing the first {len(result.items)}.", "dim"))
    outcome(result)


def outcome(result: Erasure) -> None:
    what = ", ".join(counted(count, _NOUNS[name]) for name, count in result.counts.items() if count)
    say(Text(f"{'Erased' if result.erased else 'This would erase'} {what}." if what else "Nothing matches.", "bold"))
    if result.blocks and (what or result.erased):
        say(
            "Later imports will leave out the sentences that have this text, apart from those that you keep here. "
            "Only a keyed hash of it is stored, and `stilltrue forget --lift TEXT` ends that."
        )
    if result.revived:
        if result.revived[0].status == "retracted":
            say("Retracted, so that it does not hold again:")
        else:
            say("This holds again (`stilltrue retract ID` ends it):" if result.erased else "This would hold again:")
    for fact in result.revived[:_MOST_SHOWN]:
        facts.fact(fact, "  ", reason=False)
    if len(result.revived) > _MOST_SHOWN:
        say(f"And {len(result.revived) - _MOST_SHOWN:,} more.", "  ")
