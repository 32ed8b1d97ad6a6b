"""Answer "where did we leave off?" and "why did we drop X?" from a project's conversations."""

from dataclasses import replace

from stilltrue.answer.draft import AnswerDraft, follow_up_results, join_paragraphs
from stilltrue.answer.extractive.question_kinds import question_tokens
from stilltrue.answer.question import ContextualQuestion
from stilltrue.answer.quotes import answer_text, passage_answers
from stilltrue.answer.quotes.select_facts import QuotedFact
from stilltrue.context import Context
from stilltrue.facts.reader import FactReader
from stilltrue.facts.slots import WE_SUBJECT
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.models.scorers import load_word_scorer
from stilltrue.observations import ValuePeriod
from stilltrue.results.search import Chunk, CitedSource
from stilltrue.store import chunks, conversations
from stilltrue.store.facts import facts, observations
from stilltrue.text.terms import content_terms, stem

# In log odds, over "other". To take another question for one of these would give a wrong answer.
_MIN_LEAD = 1.0
_MAX_CHANGES_READ = 500


def answer_project_question(context: Context, question: ContextualQuestion) -> AnswerDraft | None:
    classifier = load_word_scorer("project_questions")
    logits = dict(zip(classifier.classes, classifier.logits(question_tokens(question.text)), strict=True))
    kind, filters = max(logits, key=logits.__getitem__), question.filters
    if logits[kind] - logits["other"] < _MIN_LEAD or replace(filters, scope=None) != type(filters)():
        return None
    # The words that the classifier knows frame the question. The rest name its subject.
    topic = content_terms(question.text) - set(map(stem, classifier.words_for(kind)))
    with fact_read_transaction(context) as reader:
        if kind == "dropped":
            return _why_dropped(reader, topic, filters.scope)
        scope = next((one for one in conversations.scopes(reader.tx) if topic and content_terms(one) == topic), None)
        said = _last_exchange(reader, filters.scope or scope) if scope or not topic else []
    return _quoting(passage_answers.flag_retired_values(context, said)) if said else None


def _last_exchange(reader: FactReader, scope: str | None) -> list[CitedSource]:
    numbers = conversations.last_exchange(reader.tx, scope)
    said = chunks.fetch(reader.tx, numbers)
    return [_whole(said[number]) for number in numbers]


def _why_dropped(reader: FactReader, topic: set[str], scope: str | None) -> AnswerDraft | None:
    """Quote the turn in which the user reversed the decision, since any reason was given there."""
    ended = [
        fact
        for fact in facts.ended_or_contested(reader.tx, None)
        if fact.slot.subject == WE_SUBJECT and fact.successor and scope in (None, fact.slot.scope)
    ]
    latest = sorted(ended, key=lambda fact: -fact.changed)[:_MAX_CHANGES_READ]
    wordings = observations.by_numbers(reader.tx, [fact.wording for fact in latest])
    overlaps = [len(topic & content_terms(wordings[fact.wording].sentence)) for fact in latest]
    if not topic or 2 * max(overlaps, default=0) <= len(topic) - 1 or not any(overlaps):
        return None
    old: ValuePeriod = latest[overlaps.index(max(overlaps))]
    successor = facts.fact_id_for_observation(reader.tx, old.successor or b"")
    if not (replacing := reader.facts_by_numbers(filter(None, [successor]))):
        return None
    [was], [now] = reader.build_facts([old]), replacing
    reversal = chunks.fetch(reader.tx, [now.chunk.number])[now.chunk.number]
    # The turn may itself have been reversed since, so what holds now follows it.
    holding = [one for one in reader.build_facts(reader.current_replacements(old)) if one.id != now.id]
    quoted = [QuotedFact.with_status(reader, fact) for fact in (was, *([now] if holding else []), *holding)]
    draft = _quoting([_whole(reversal)])
    draft.text = join_paragraphs(draft.text, *map(answer_text.format_fact, quoted))
    draft.sources += map(answer_text.source_from_fact, quoted)
    draft.facts += [one.fact for one in quoted]
    return draft if max(overlaps) == len(topic) else draft.as_unsure("this may not be what you asked about")


def _whole(chunk: Chunk) -> CitedSource:
    return answer_text.source_from_chunk(chunk, " ".join(chunk.text.split()))


def _quoting(sources: list[CitedSource]) -> AnswerDraft:
    text = join_paragraphs(*map(answer_text.format_quote, sources))
    return AnswerDraft(text, sources, found=follow_up_results([source.id for source in sources], []))
