"""Web search as evidence. Only the user's own request or option ever turns it on."""

import re
from collections.abc import Callable
from dataclasses import replace

from stilltrue.answer.draft import AnswerDraft, join_paragraphs
from stilltrue.answer.evidence import EvidenceItem
from stilltrue.answer.quotes.answer_text import external_source
from stilltrue.context import Context
from stilltrue.documents import DEFAULT_SCOPE
from stilltrue.errors import StilltrueError
from stilltrue.ids import Id

TIMEOUT_SECONDS = 10.0
MAX_QUOTED_RESULTS = 3
# A longer message is mostly pasted text, which must not be able to trigger a search.
_MAX_REQUEST_CHARACTERS = 500
_ONLINE = r"(?:online|on the (?:web|internet))"
_REQUEST = re.compile(
    r"(?:^|(?<=[.?!,;] ))(?:(?:please|now|also|and|then|ok|can you|could you),? )*"
    rf"(?:(?:(?:search|check|browse) the (?:web|internet)|(?:search|check|look(?: it| that| this)?(?: up)?) {_ONLINE}"
    r"|(?:do a )?web search)(?: (?:for|about|to see|to find out)\b)?:?"
    rf"|(?:search for|look up|look for|find out|check) (?P<subject>[^.?!]+) {_ONLINE}(?=\W*$))",
    re.IGNORECASE,
)


def is_search_requested(message: str) -> bool:
    if len(message) > _MAX_REQUEST_CHARACTERS:
        return False
    return bool(_REQUEST.search(re.sub(r'["“][^"”]*["”]', "", message.strip())))


def strip_search_request(message: str) -> str:
    return " ".join(_REQUEST.sub(r"\g<subject>", message.strip()).split()).strip(" ,.")


def add_web_results(
    draft: AnswerDraft, context: Context, query: str, seconds: float, new_id: Callable[[str], Id]
) -> tuple[AnswerDraft, list[EvidenceItem]]:
    """Return the draft with the best web results appended, and all the results."""
    try:
        found = search(context, query, seconds, new_id)
    except StilltrueError as error:
        return draft.with_note(f"The web was not searched. {error}"), []
    if not found:
        return draft.with_note("The web search found nothing."), []
    text = join_paragraphs(draft.text, "From the web:", *(item.format_line() for item in found[:MAX_QUOTED_RESULTS]))
    sources = [*draft.sources, *(item.source for item in found[:MAX_QUOTED_RESULTS])]
    return replace(draft, text=text, sources=sources, is_answer=True), found


def search(context: Context, query: str, seconds: float, new_id: Callable[[str], Id]) -> list[EvidenceItem]:
    from stilltrue.sources import web_search

    now, scope = context.database.clock.now(), context.database.scope or DEFAULT_SCOPE
    results = web_search.search(query, context.settings.list(), context.network, seconds=min(seconds, TIMEOUT_SECONDS))
    sources = (
        external_source(new_id("web"), hit.text or hit.title, hit.time or now, hit.title, hit.url, scope)
        for hit in results
    )
    return list(map(EvidenceItem, sources))
