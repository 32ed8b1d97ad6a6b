"""What `forget` prints."""

from rich.text import Text

from stilltrue.cli.rendering import facts, passages
from stilltrue.cli.rendering.terminal import one_line, say
from stilltrue.results.facts import Erasure
from stilltrue.wording import counted

_MOST_SHOWN = 10
_SNIPPET = 90
_NOUNS = {"chunks": "chunk", "facts": "fact", "observations": "observation", "messages": "chat message"}
_NOUNS |= {"requests": "logged URL", "aliases": "aliased name", "titles": "chat title", "watches": "watched source"}
_NOUNS |= {"queries": "logged question", "pictures": "picture", "spans": "time span"}
_NOUNS |= {"destinations": "destination", "trips": "trip", "stops": "planned stop"}
_NOUNS |= {"tasks": "task log", "rules": "permission pattern"}


def report(result: Erasure) -> None:
    for chunk in result.chunks[:_MOST_SHOWN]:
        say(passages.header(chunk))
        say(one_line(chunk.text, _SNIPPET), "  ")
    for fact in result.facts[:_MOST_SHOWN]:
        facts.fact(fact, reason=False)
    if max(result.counts["chunks"], result.counts["facts"]) > _MOST_SHOWN:
        say(Text(f"Showing the first {_MOST_SHOWN}. --dry-run --json lists more.", "dim"))
    if result.chunks or result.facts:
        say()
    outcome(result)


def outcome(result: Erasure) -> None:
    what = ", ".join(counted(count, _NOUNS[name]) for name, count in result.counts.items() if count)
    say(Text(f"{'Erased' if result.erased else 'This would erase'} {what}." if what else "Nothing matches.", "bold"))
    if result.revived:
        if result.revived[0].status == "retracted":
            say("Retracted, so that it does not hold again:")
        else:
            say("This holds again (`stilltrue retract ID` ends it):" if result.erased else "This would hold again:")
    for fact in result.revived[:_MOST_SHOWN]:
        facts.fact(fact, "  ", reason=False)
    if len(result.revived) > _MOST_SHOWN:
        say(f"And {len(result.revived) - _MOST_SHOWN:,} more.", "  ")
