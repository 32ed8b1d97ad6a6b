"""Answers "what has changed since March?" with the list of changes."""

from dataclasses import replace

from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs, unique_sources
from stilltrue.answer.question import ContextualQuestion
from stilltrue.answer.retrieval import narrow_to_period
from stilltrue.context import Context
from stilltrue.facts.changes import change_list, change_text, detect
from stilltrue.facts.fact_text import escape_citations
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.messages import user_message
from stilltrue.results.changes import ValueChange
from stilltrue.results.progress import Progress
from stilltrue.search.filters import time_bounds
from stilltrue.text.formatting import format_count
from stilltrue.text.periods import find_period
from stilltrue.text.terms import content_terms, split_words, stem

MAX_LISTED = 12
_DETECTION_SECONDS = 20
_TOPIC_WORDS = frozenset("it that when why how who where".split())
_CHANGE = stem("change")
_FILLER_TERMS = frozenset(
    map(stem, ("recently", "lately", "life", "anything", "things", "list", "show", "tell", "recent"))
)


def list_changes_if_asked(context: Context, question: ContextualQuestion) -> AnswerDraft | None:
    """List the changes, or return `None` unless the question asks for changes without naming a topic."""
    calendar, filters = context.calendar(), question.filters
    if set(split_words(question.text)) & _TOPIC_WORDS or filters.app or filters.author or filters.source:
        return None
    mention = find_period(question.text, calendar) if _CHANGE in content_terms(question.text) else None
    rest = question.text[: mention.start] + question.text[mention.end :] if mention else question.text
    if content_terms(rest) - _FILLER_TERMS - {stem("since")} != {_CHANGE}:
        return None

    def report(step: Progress) -> None:
        if step.stage != "finding changes":
            question.report_download(step)

    search, period = detect.detect_changes(context, _DETECTION_SECONDS, report), mention.period if mention else None
    since, until = time_bounds(narrow_to_period(filters, period, calendar), calendar)
    with fact_read_transaction(context) as fact_reader:
        changes = change_list.list_changes(fact_reader, since, until, dismissed=False)
    changes = [change for change in changes if filters.scope in (None, change.new.source.scope)]
    notes = [*search.notes, *([change_text.format_backlog_note(search.waiting)] if search.waiting else [])]
    if changes:
        return replace(_list_changes(changes), range=period, notes=notes)
    text = "I found no change in your memory" + (" for that period." if period else ".")
    return AnswerDraft(text, range=period, notes=notes)


def _list_changes(changes: list[ValueChange]) -> AnswerDraft:
    shown = sorted(changes, key=lambda change: change.certainty != "sure")[:MAX_LISTED]
    shown.sort(key=lambda change: change.time, reverse=True)
    paragraphs = [f"I found {format_count(len(changes), 'change')}.", "\n".join(map(_format_change, shown))]
    if left_out := len(changes) - len(shown):
        paragraphs.append(user_message("more_changes", count=format_count(left_out, "more change")))
    sources = unique_sources(*(side.source for change in shown for side in (change.old, change.new)))
    results = follow_up_results([source.id for source in sources], [])
    is_sure = all(change.certainty == "sure" for change in shown)
    return AnswerDraft(join_paragraphs(*paragraphs), sources, found=results, is_sure=is_sure)


def _format_change(change: ValueChange) -> str:
    text = ("Perhaps: " if change.certainty == "unsure" else "") + change_text.format_change(change)
    return f"- {escape_citations(text)} [[{change.old.source.id}]] [[{change.new.source.id}]]"
