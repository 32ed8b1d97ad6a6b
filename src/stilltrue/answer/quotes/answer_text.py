"""Formats the paragraphs of an answer by quotation: facts and passages, each dated and cited."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from stilltrue.answer.draft import AnswerDraft, AnswerText, join_paragraphs
from stilltrue.answer.quotes.relevance import choose_quotes, runner_up_chunk_ids
from stilltrue.answer.quotes.select_facts import QuotedFact, SelectedFacts
from stilltrue.answer.quotes.select_sentences import Quote, candidate_quotes, quotable_spans
from stilltrue.facts.fact_text import escape_citations, format_fact_scope, format_fact_sources, format_slot_and_value
from stilltrue.facts.slots import FIRST_PERSON_SUBJECTS
from stilltrue.ids import Id
from stilltrue.observations import USER
from stilltrue.results.answers import AnswerBlock
from stilltrue.results.facts import CURRENT_STATUSES, Fact, Verdict
from stilltrue.results.search import Chunk, CitedSource
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.text.formatting import format_day

MAX_HITS_READ = 12
# For a question that names only a person or an app.
MAX_LISTED = 5
_MAX_TITLE_CHARACTERS = 80
NO_ANSWER_MESSAGE = "I don't know: I found nothing in your memory that answers that."


def select_quotes(found: DetailedSearchResult, stating: set[str], listed: int) -> tuple[list[Quote], list[Id]]:
    """Return the quotes to show, and the ids of all relevant chunks.

    An outdated chunk counts only if it is in `stating`, the chunks that state a fact, since the fact leads to its
    replacement.
    """
    hits = [hit for hit in found.result.hits if not hit.outdated or hit.id in stating]
    if found.is_listing:
        return [Quote(hit, *quotable_spans(hit)[0], 0, 0) for hit in hits[:listed]], [hit.id for hit in hits]
    candidates = candidate_quotes(found, hits[:MAX_HITS_READ])
    chosen = choose_quotes(found, candidates)
    return chosen, runner_up_chunk_ids(found, candidates) if chosen else []


def format_body(findings: SelectedFacts, chosen: Sequence[Quote]) -> tuple[str, list[CitedSource]]:
    """Format facts, then passages, then reminders of the user's constraints. Return the text and its sources."""
    passages = [format_quote(source_from_quotes([quote])) for quote in chosen]
    parts = [*map(format_fact, findings.quoted), *passages, *map(format_fact, findings.reminders)]
    quoted, reminders = map(source_from_fact, findings.quoted), map(source_from_fact, findings.reminders)
    return join_paragraphs(*parts), [*quoted, *sources_from_quotes(chosen), *reminders]


def unknown_answer(draft: AnswerDraft, why: str = "") -> AnswerDraft:
    """Return a draft that says "I don't know", followed by any reminders of the user's constraints."""
    reminders = draft.findings.reminders
    return replace(
        draft,
        text=join_paragraphs(f"{NO_ANSWER_MESSAGE} {why}".strip(), *map(format_fact, reminders)),
        sources=list(map(source_from_fact, reminders)),
        facts=[*draft.facts, *(quoted.fact for quoted in reminders)],
        is_answer=False,
    )


def format_earlier_value(source: CitedSource) -> str:
    """Format the "Earlier: …" line for a source whose standing names its replaced value."""
    label = escape_citations(f"{source.standing}, {source.time:%B %Y}")
    return AnswerText.from_blocks([AnswerBlock("earlier", f"{label} [[{source.id}]]", source.id, standing=label)])


def format_learnt_facts(verdicts: list[Verdict]) -> str:
    """Format the "Noted." paragraph. It has no citations, since storing a fact does not count as using it."""
    lines = []
    for verdict in verdicts:
        if fact := verdict.fact:
            is_note = fact.subject is None and verdict.action != "retract"
            lines.append(_format_learnt_note(fact, verdict) if is_note else _format_learnt_value(fact, verdict))
        lines += [f"Your Inbox asks whether that changes “{other.text}”" for other in verdict.doubted]
    return escape_citations(" ".join(["Noted.", *dict.fromkeys(lines)])) if verdicts else ""


def _format_learnt_note(fact: Fact, verdict: Verdict) -> str:
    old = ", ".join(other.value or f"“{other.text}”" for other in verdict.retired)
    return f"Kept as a note: “{fact.text}”" + (f" That replaces {old}." if old else "")


def _format_learnt_value(fact: Fact, verdict: Verdict) -> str:
    slot, value = fact.attribute or "note", fact.value or fact.text
    if fact.subject not in (None, *FIRST_PERSON_SUBJECTS):
        slot = f"{fact.subject}'s ".replace(f"{USER}'s", "your") + slot
    old = ", ".join(other.value or other.text for other in verdict.retired)
    if verdict.action == "retract":
        value = f"no longer {old or value}"
    elif fact.status not in CURRENT_STATUSES:
        value += ", in the past"
    elif old:
        value += f", in place of {old}"
    elif fact.status == "contested":
        value += ", which is contested"
    return f"{slot[0].upper()}{slot[1:]}: {value}."


def format_fact(quoted: QuotedFact) -> str:
    fact, label = quoted.fact, format_slot_and_value(replace(quoted.fact, text=quoted.quote))
    dated = f"published {format_day(fact.published)}" if fact.published else format_day(fact.confirmed)
    link = fact.url if fact.kind in ("visa", "advisory") else None
    origin = [format_fact_sources(fact), dated, link, format_fact_scope(fact)]
    return _format_quotation(fact.id, " ".join(quoted.quote.split()), quoted.standing, origin, label)


def _format_quotation(
    source: Id, quote: str, standing: str | None, origin: list[str | None], label: str | None = None
) -> str:
    line = f"“{quote}”{f' ({label})' if label else ''} — {', '.join(filter(None, origin))}"
    text = escape_citations(f"{standing}: {line}" if standing else line) + f" [[{source}]]"
    standing = escape_citations(standing) if standing else None
    return AnswerText.from_blocks([AnswerBlock("quotation", text, source, escape_citations(quote), standing)])


def source_from_fact(quoted: QuotedFact) -> CitedSource:
    fact = quoted.fact
    title = format_slot_and_value(fact)
    is_outdated = fact.status not in CURRENT_STATUSES
    source = external_source(fact.id, fact.text, fact.confirmed, title, fact.url, fact.scope)
    return replace(
        source,
        author=fact.sources[-1],
        outdated=is_outdated,
        quote=quoted.quote,
        standing=quoted.standing,
        retired=fact.status in ("superseded", "retracted"),
    )


def external_source(name: Id, text: str, time: datetime, title: str | None, url: str | None, scope: str) -> CitedSource:
    """Build a source that is not a stored chunk, such as a web result or an SQL result."""
    return CitedSource(name, text, time, None, None, title, url, None, None, None, scope, False, text)


def format_quote(source: CitedSource) -> str:
    title = source.title
    if title and len(title) > _MAX_TITLE_CHARACTERS:
        title = title[:_MAX_TITLE_CHARACTERS] + "…"
    title = None if title == source.quote else title
    origin = [source.author, title, f"page {source.page}" if source.page else "", format_day(source.time)]
    return _format_quotation(source.id, source.quote, source.standing, origin)


def source_from_chunk(chunk: Chunk, quote: str) -> CitedSource:
    return CitedSource(**{name: getattr(chunk, name) for name in Chunk.__dataclass_fields__}, quote=quote)


def sources_from_quotes(quotes: Sequence[Quote]) -> list[CitedSource]:
    by_chunk: dict[str, list[Quote]] = {}
    for quote in quotes:
        by_chunk.setdefault(quote.hit.id, []).append(quote)
    return list(map(source_from_quotes, by_chunk.values()))


def source_from_quotes(of_one_chunk: list[Quote]) -> CitedSource:
    source = source_from_chunk(of_one_chunk[0].hit, " … ".join(quote.text for quote in of_one_chunk))
    standing = "; ".join(dict.fromkeys(quote.standing for quote in of_one_chunk if quote.standing))
    is_outdated = any(quote.is_outdated for quote in of_one_chunk)
    return replace(source, standing=standing, outdated=is_outdated) if standing else source
