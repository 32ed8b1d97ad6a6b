"""An answer with no language model: the few sentences that answer, each dated and cited."""

import re

from stilltrue.answer.quotes import Quote, quotable_spans, quotes_of
from stilltrue.answer.relevance import choose, is_by_the_named, unmentioned
from stilltrue.documents import plain
from stilltrue.errors import UsageError
from stilltrue.recall.filters import Filters
from stilltrue.recall.search import Found, Searcher
from stilltrue.results import Answer, Chunk, Source, written_day, written_period
from stilltrue.store import chats
from stilltrue.store.chunks import number_of
from stilltrue.store.database import Database

HITS_READ = 12
# For a question that names only a period or a person.
MOST_LISTED = 5
_TITLE = 80
NOTHING = "I found nothing about that in your memory."


def answer(database: Database, searcher: Searcher, question: str, chat: str | None, filters: Filters) -> Answer:
    if not isinstance(question, str) or not question.strip():
        raise UsageError('The question is empty. Ask one, such as "when is the boiler due for a service?"')
    number = None if chat is None else number_of(chat, "chat")
    while True:
        found = searcher.search(question, HITS_READ, filters, spread=False)
        quotes = _quotes(found)
        text = "\n\n".join(filter(None, [_preface(found, quotes), *map(_cited, quotes)]))
        cited = list(dict.fromkeys(number_of(quote.hit.id, "chunk") for quote in quotes))
        with database.write() as tx:
            # If an import has replaced a quoted chunk since the search, the answer is already out of date.
            if chats.can_cite(tx, cited):
                number, gid = chats.open_chat(tx, number)
                chats.add_message(tx, gid, "user", plain(question), [])
                chats.add_message(tx, gid, "assistant", text, cited)
                result = found.result
                return Answer(text, bool(quotes), _sources(quotes), result.range, [], f"chat_{number}", result.notes)


def _quotes(found: Found) -> list[Quote]:
    hits = [hit for hit in found.result.hits if not hit.outdated]
    if found.is_listing:
        return [Quote(hit, *quotable_spans(hit)[0], 0, 0) for hit in hits[:MOST_LISTED]]
    return choose(found, quotes_of(found, hits))


def _preface(found: Found, quotes: list[Quote]) -> str:
    period = found.result.range
    if not quotes:
        return NOTHING
    if found.is_listing and len(found.result.hits) > len(quotes):
        return f"These are the latest {len(quotes)}. A search lists the rest."
    if period and not any(period.start <= quote.hit.time < period.end for quote in quotes):
        return f"Nothing dated {written_period(period)} answers that. From other dates:"
    if found.query.authors and not any(is_by_the_named(found, quote) for quote in quotes):
        return _defused(f"Nothing from {' or '.join(sorted(found.named_authors)[:3])} answers that. From others:")
    if word := unmentioned(found, quotes):
        return f"Nothing in your memory mentions ‘{word}’. The closest is:"
    return ""


def _cited(quote: Quote) -> str:
    hit = quote.hit
    title = hit.title and (hit.title if len(hit.title) <= _TITLE else hit.title[:_TITLE] + "…")
    where = ", ".join(filter(None, [hit.author, title, f"page {hit.page}" if hit.page else "", written_day(hit.time)]))
    return _defused(f"“{quote.text}” — {where}") + f" [[{hit.id}]]"


def _defused(text: str) -> str:
    """Stored text that looks like a citation must not pass for one."""
    return re.sub(r"\[{2,}((?:chunk_|fact_|web_)?\d+)\]{2,}", r"[\1]", text)


def _sources(quotes: list[Quote]) -> list[Source]:
    by_chunk: dict[str, list[Quote]] = {}
    for quote in quotes:
        by_chunk.setdefault(quote.hit.id, []).append(quote)
    return [
        Source(
            **{name: getattr(same[0].hit, name) for name in Chunk.__dataclass_fields__},
            quote=" … ".join(q.text for q in same),
        )
        for same in by_chunk.values()
    ]
