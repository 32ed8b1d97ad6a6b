"""An answer that is whole passages, chosen by their likeness to the question and not by the reader.

It serves a question that wants the text itself, a listing, and any question when there is no reader.
"""

from collections.abc import Sequence
from dataclasses import replace

from stilltrue.answer.draft import Draft, joined, listed
from stilltrue.answer.extractive.question_kinds import kind_of_question
from stilltrue.answer.question import Asked
from stilltrue.answer.quotes import answer_text, fact_answers, relevance
from stilltrue.answer.quotes.fact_lookup import with_facts
from stilltrue.answer.quotes.select_sentences import Quote
from stilltrue.answer.verify import retired_values
from stilltrue.context import Context
from stilltrue.facts import outdated_chunks
from stilltrue.facts.fact_text import defused
from stilltrue.facts.transactions import read_facts
from stilltrue.results.search import Source
from stilltrue.search.searcher import Found
from stilltrue.store.facts import facts
from stilltrue.text.formatting import written_period

# The share of a question's words, or else the cosine, that a passage needs in a period counted from an event. Among its
# few chunks the floor of relevance is low, and a wrong "yes" costs more.
_IN_A_PERIOD, _FOR_A_YES = (0.01, 0.25), (0.6, 0.5)


def empty_draft(found: Found) -> Draft:
    draft = Draft(range=found.result.range, notes=list(found.result.notes), hits=list(found.result.hits))
    draft.names_an_author = bool(found.named_people)
    return draft


def answer(context: Context, asked: Asked, found: Found, most_listed: int = answer_text.MOST_LISTED) -> Draft:
    with read_facts(context) as fact_reader:
        has_facts = facts.exist(fact_reader.tx)
        statements = set(outdated_chunks.behind(fact_reader.tx, found.result.hits))
    quotes, relevant = answer_text.quotes(found, statements, most_listed)
    passages, draft = [quote for quote in quotes if quote.hit.id not in statements], empty_draft(found)
    if has_facts:
        passages = with_facts(context, asked, found, quotes, passages, draft)
    if asked.within and not found.is_listing:
        cover, cosine = _FOR_A_YES if kind_of_question(asked.text) == "yesno" else _IN_A_PERIOD
        passages = [quote for quote in passages if quote.chunk_cover >= cover or (quote.cosine or 0) >= cosine]
    if draft.range and draft.findings.settles and not found.is_listing:
        # A period lifts its own chunks, however little they have to do with the question.
        passages = [quote for quote in passages if quote.cover]
    passed_over = statements | {quote.hit.id for quote in quotes}
    others = [name for name in relevant if name not in passed_over]
    if draft.findings.given:
        draft = fact_answers.answer(context, asked, found, draft, passages)
    elif not passages:
        draft = answer_text.unknown(draft)
    elif found.query.authors and not (found.is_listing or any(relevance.is_by_the_named(found, q) for q in passages)):
        lack = defused(f"Nothing by or about {' or '.join(sorted(found.named_authors)[:3])} does.")
        draft = replace(answer_text.unknown(draft, lack), related=answer_text.sources_of_quotes(passages))
        others = [*(quote.hit.id for quote in passages), *others]
    else:
        draft = _of_passages(found, draft, passages)
    return replace(draft, found=listed([name for name, _ in draft.found], others))


def marked(context: Context, passages: Sequence[Source]) -> list[Source]:
    """Each with a warning, if it repeats a fact that has been retired."""
    own_names = context.settings.get("user.name")
    with read_facts(context) as fact_reader:
        if not facts.exist(fact_reader.tx):
            return list(passages)
        over = [fact_reader.read(retired_values.in_passage(fact_reader, one, one.quote, own_names)) for one in passages]
        return [
            replace(one, standing=retired_values.warning(fact_reader, held), outdated=True) if held else one
            for one, held in zip(passages, over, strict=True)
        ]


def _of_passages(found: Found, draft: Draft, passages: list[Quote]) -> Draft:
    draft.text, draft.sources = answer_text.write(draft.findings, passages)
    draft.facts += [given.fact for given in draft.findings.reminders]
    draft.found, period = listed([quote.hit.id for quote in passages], []), found.result.range
    if found.is_listing and len(found.result.hits) > len(passages):
        return replace(
            draft, text=joined(f"These are the latest {len(passages)}. A search lists the rest.", draft.text)
        )
    if period and not any(period.start <= quote.hit.time < period.end for quote in passages):
        return draft.in_doubt(
            answer_text.unsure(f"nothing dated {written_period(period)} answers that, and this is from another time")
        )
    if not found.is_listing and (word := relevance.unmentioned(found, [quote.text for quote in passages])):
        return draft.in_doubt(
            answer_text.unsure(f"nothing in your memory mentions ‘{word}’, and this is only the closest")
        )
    if not (found.is_listing or relevance.is_close(found, passages[0])):
        return draft.in_doubt(answer_text.unsure("this is on the subject, but may not be what you asked for"))
    return draft
