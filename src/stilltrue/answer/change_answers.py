"""Answer "what has changed since March?" with the list of changes."""

from stilltrue.answer.draft import Draft, joined, listed, once_each
from stilltrue.answer.question import Asked
from stilltrue.answer.retrieval import narrowed
from stilltrue.context import Context
from stilltrue.facts.changes import change_list, change_text, detect
from stilltrue.facts.fact_text import defused
from stilltrue.facts.transactions import read_facts
from stilltrue.results.answers import Downloading
from stilltrue.results.progress import Progress
from stilltrue.search.filters import bounds
from stilltrue.text.formatting import counted
from stilltrue.text.periods import find_period
from stilltrue.text.terms import stem, telling, words

MOST_LISTED = 12
_SECONDS = 20
_OF_ONE_MATTER = frozenset("it that when why how who where".split())
_CHANGE = stem("change")
_ALSO = frozenset(map(stem, ("recently", "lately", "life", "anything", "things", "list", "show", "tell", "recent")))


def answer(context: Context, asked: Asked) -> Draft | None:
    """`None` unless the question asks for changes and names no matter. One that does is answered like any other."""
    calendar, said = context.calendar(), set(words(asked.text))
    if said & _OF_ONE_MATTER:
        return None
    mention = find_period(asked.text, calendar) if _CHANGE in telling(asked.text) else None
    rest = asked.text[: mention.start] + asked.text[mention.end :] if mention else asked.text
    if (
        telling(rest) - _ALSO - {stem("since")} != {_CHANGE}
        or asked.filters.app
        or asked.filters.author
        or asked.filters.source
    ):
        return None

    def report(step: Progress) -> None:
        if asked.on_event and step.stage != "finding changes":
            asked.on_event(Downloading(step.done, step.total))

    search, period = detect.find(context, _SECONDS, report), mention.period if mention else None
    with read_facts(context) as fact_reader:
        found = change_list.listed(
            fact_reader, *bounds(narrowed(asked.filters, period, calendar), calendar), dismissed=False
        )
    found = [one for one in found if asked.filters.scope in (None, one.new.source.scope)]
    notes = [*search.notes, *([change_text.still_waiting(search.waiting)] if search.waiting else [])]
    if not found:
        return Draft(
            "I found no change in your memory" + (" for that period." if period else "."), range=period, notes=notes
        )
    shown = sorted(
        sorted(found, key=lambda one: one.certainty != "sure")[:MOST_LISTED], key=lambda one: one.time, reverse=True
    )
    lines = [
        f"- {defused(('Perhaps: ' if one.certainty == 'unsure' else '') + change_text.line_of(one))} "
        f"[[{one.old.source.id}]] [[{one.new.source.id}]]"
        for one in shown
    ]
    more = f"Leaving out {counted(len(found) - len(shown), 'more change')}. `stilltrue changes` lists them all."
    sources = once_each(*(side.source for one in shown for side in (one.old, one.new)))
    return Draft(
        joined(f"I found {counted(len(found), 'change')}.", "\n".join(lines), more * (len(found) > len(shown))),
        sources,
        range=period,
        notes=notes,
        found=listed([source.id for source in sources], []),
        is_sure=all(one.certainty == "sure" for one in shown),
    )
