"""Splits two questions that were asked as one, and joins their answers."""

import re
from collections.abc import Callable
from dataclasses import replace

from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs, split_headline, unique_sources
from stilltrue.answer.extractive.question_kinds import classify_question
from stilltrue.answer.question import ContextualQuestion
from stilltrue.facts.fact_text import escape_citations
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.terms import split_words

_QUESTION_WORD = r"(?:(?:at|by|for|from|in|on|to|with) )?(?:wh(?:at|en|ere|ich|o|ose|y)|how)\b"
_SECOND_QUESTION = re.compile(rf"(?:,? and |\? +(?:and )?)(?={_QUESTION_WORD})", re.IGNORECASE)
_LONGEST_SECOND_PART = 3


def split(question: str) -> tuple[str, str] | None:
    """Split "Where do I live and work?" into "Where do I live?" and "Where do I work?"."""
    if joint := _SECOND_QUESTION.search(question):
        first, second = question[: joint.start()], question[joint.end() :]
        if re.fullmatch(_QUESTION_WORD, first, re.IGNORECASE):  # "When and where is the party?"
            first += re.sub(_QUESTION_WORD, "", second, count=1, flags=re.IGNORECASE).rstrip("?")
        elif re.search(f"{_QUESTION_WORD}$", first, re.IGNORECASE):  # "… about where and when to meet?"
            return None
        if lead := re.match(rf"(?!{_QUESTION_WORD})[^,?]+, (?={_QUESTION_WORD})", first, re.IGNORECASE):
            second = lead[0] + second  # "In March, …" holds for both.
        return (f"{first}?", second) if re.search(_QUESTION_WORD, first, re.IGNORECASE) else None
    first, _, second = question.rstrip("?. ").rpartition(" and ")
    head, tail = first.split(), second.split()
    if "between" in split_words(first):  # The "and" belongs to "between".
        return None
    if len(head) < 3 or len(tail) > _LONGEST_SECOND_PART or classify_question(question) != "two":
        return None
    # The second part replaces the first part's last word, or everything from the word that the second starts with.
    start = max((place for place, word in enumerate(head) if place and word == tail[0]), default=len(head) - 1)
    return f"{first}?", f"{' '.join([*head[:start], *tail])}?"


def answer_each_part(
    question: ContextualQuestion, answer_one: Callable[[ContextualQuestion], AnswerDraft]
) -> AnswerDraft:
    if question.previous or not (questions := split(question.text)):
        return answer_one(question)
    first = answer_one(replace(question, text=questions[0]))
    needs_first = classify_question(questions[1]) == "followup" or STOP_WORDS.issuperset(split_words(questions[1]))
    previous = questions[0] if needs_first else None
    second = replace(question, text=questions[1], previous=previous, cited=tuple(first.sources))
    drafts = first, answer_one(second)
    if not any(draft.has_answer for draft in drafts):
        return first
    is_sure = all(draft.certainty == "sure" for draft in drafts)
    values = [draft.value for draft in drafts if draft.value]
    if is_sure and len(values) == len(drafts):
        value = "; ".join(dict.fromkeys(values))
        text = join_paragraphs(escape_citations(value), *(split_headline(draft.text)[1] for draft in drafts))
        return _merge_drafts(drafts, text, value)
    sections = [
        join_paragraphs(escape_citations(f"{part[0].upper()}{part[1:]}"), draft.text)
        for part, draft in zip(questions, drafts, strict=True)
    ]
    merged = _merge_drafts(drafts, join_paragraphs(*sections), None)
    return merged if is_sure else merged.as_unsure("not both parts have a clear answer")


def _merge_drafts(drafts: tuple[AnswerDraft, AnswerDraft], text: str, value: str | None) -> AnswerDraft:
    first, second = drafts
    sources = unique_sources(*first.sources, *second.sources)
    return replace(
        first if first.has_answer else second,
        text=text,
        sources=sources,
        value=value,
        is_sure=True,
        decision=None,
        earlier=first.earlier + second.earlier,
        related=[],
        facts=first.facts + second.facts,
        hits=list({hit.id: hit for pair in zip(first.hits, second.hits, strict=False) for hit in pair}.values()),
        notes=list(dict.fromkeys(first.notes + second.notes)),
        found=follow_up_results([source.id for source in sources], []),
    )
