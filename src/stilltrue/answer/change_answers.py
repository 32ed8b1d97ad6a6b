"""Answers "what has changed since March?" with the list of changes."""

from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs, unique_sources
from stilltrue.answer.question import ContextualQuestion
from stilltrue.answer.retrieval import narrow_to_period
from stilltrue.context import Context
from stilltrue.facts.changes import change_list, change_text, detect
from stilltrue.facts.fact_text import escape_citations
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.results.answers import DownloadProgressEvent
from stilltrue.results.progress import Progress
from stilltrue.search.filters import time_bounds
from stilltrue.text.formatting import format_count
from stilltrue.text.periods import find_period
from stilltrue.text.terms import content_terms, split_words, stem

MAX_LISTED = 12
_SECONDS = 20
_OF_ONE_MATTER = frozenset("it that when why how who where".split())
_CHANGE = stem("change")
_ALSO = frozenset(map(stem, ("recently", "lately", "life", "anything", "things", "list", "show", "tell", "recent")))


def answer(context: Context, asked: ContextualQuestion) -> AnswerDraft | None:
    """List the changes, or return `None` unless the question asks for changes without naming a topic."""
    calendar, said = context.calendar(), set(split_words(asked.text))
    if said & _OF_ONE_MATTER:
        return None
    mention = find_period(asked.text, calendar) if _CHANGE in content_terms(asked.text) else None
    rest = asked.text[: mention.start] + asked.text[mention.end :] if mention else asked.text
    if (
        content_terms(rest) - _ALSO - {stem("since")} != {_CHANGE}
        or asked.filters.app
        or asked.filters.author
        or asked.filters.source
    ):
        return None

    def report(step: Progress) -> None:
        if asked.on_event and step.stage != "finding changes":
            asked.on_event(DownloadProgressEvent(step.done, step.total))

    search, period = detect.detect_changes(context, _SECONDS, report), mention.period if mention else None
    with fact_read_transaction(context) as fact_reader:
        found = change_list.list_changes(
            fact_reader, *time_bounds(narrow_to_period(asked.filters, period, calendar), calendar), dismissed=False
        )
    found = [one for one in found if asked.filters.scope in (None, one.new.source.scope)]
    notes = [*search.notes, *([change_text.format_backlog_note(search.waiting)] if search.waiting else [])]
    if not found:
        return AnswerDraft(
            "I found no change in your memory" + (" for that period." if period else "."), range=period, notes=notes
        )
    shown = sorted(
        sorted(found, key=lambda one: one.certainty != "sure")[:MAX_LISTED], key=lambda one: one.time, reverse=True
    )
    lines = [
        f"- {escape_citations(('Perhaps: ' if one.certainty == 'unsure' else '') + change_text.format_change(one))} "
        f"[[{one.old.source.id}]] [[{one.new.source.id}]]"
        for one in shown
    ]
    more = f"Leaving out {format_count(len(found) - len(shown), 'more change')}. `stilltrue changes` lists them all."
    sources = unique_sources(*(side.source for one in shown for side in (one.old, one.new)))
    return AnswerDraft(
        join_paragraphs(
            f"I found {format_count(len(found), 'change')}.", "\n".join(lines), more * (len(found) > len(shown))
        ),
        sources,
        range=period,
        notes=notes,
        found=follow_up_results([source.id for source in sources], []),
        is_sure=all(one.certainty == "sure" for one in shown),
    )
