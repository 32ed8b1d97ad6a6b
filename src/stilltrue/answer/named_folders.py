"""Keep a question about one folder's subject, such as one client, from being answered out of the folders beside it."""

from dataclasses import replace
from urllib.parse import unquote

from stilltrue.results.search import Chunk
from stilltrue.search.indexing import title_breadcrumb
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.text.terms import content_terms


def narrow_to_named_folder(question: str, found: DetailedSearchResult) -> DetailedSearchResult:
    """If the question names a folder of the best hit, drop the hits from that folder's siblings that do not name it."""
    hits = found.result.hits
    path, asked = _folders(hits[0]) if hits else [], content_terms(question)
    # A year or a number names a period, which the answer weighs for itself.
    named = [depth for depth, name in enumerate(path) if set() < content_terms(name) <= asked and not name[0].isdigit()]
    # A folder such as "Rent" names the question's topic, and a change to that may be filed anywhere.
    if not named or not content_terms(hits[0].text).isdisjoint(name := content_terms(path[named[-1]])):
        return found
    parent, folder = path[: named[-1]], path[: named[-1] + 1]

    def is_in_sibling(hit: Chunk) -> bool:
        folders = _folders(hit)[: len(folder)]
        is_beside = len(folders) == len(folder) and folders[:-1] == parent and folders != folder
        is_named = content_terms(folders[-1]) <= asked if is_beside else False
        return is_beside and not is_named and name.isdisjoint(content_terms(f"{hit.title or ''} {hit.text}"))

    # Such a hit answers the same question of another subject. One in other words may be a change, filed elsewhere.
    shared = asked & content_terms(hits[0].text)
    dropped = [hit.id.number for hit in hits if is_in_sibling(hit) and set() < shared <= content_terms(hit.text)]
    if dropped and found.state:
        allowed = found.state.allowed.copy()
        allowed[dropped] = False
        found = replace(found, state=replace(found.state, allowed=allowed))
    # The reader sees a passage's title, and must know whose passage it is.
    kept = [
        replace(hit, title=title_breadcrumb(folder[-1], hit.title)) if _folders(hit)[: len(folder)] == folder else hit
        for hit in hits
        if hit.id.number not in dropped
    ]
    return replace(found, result=replace(found.result, hits=kept))


def _folders(chunk: Chunk) -> list[str]:
    return unquote(chunk.url).split("/")[:-1] if chunk.url and chunk.url.startswith("file:") else []
