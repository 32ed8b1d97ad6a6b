"""Build a chunk's entry in the keyword index, and rebuild that index."""

import re
from urllib.parse import unquote

from stilltrue.documents import Passage
from stilltrue.results.progress import Progress, ProgressCallback
from stilltrue.search.chunk_flags import compute_chunk_flags
from stilltrue.store.database import Database
from stilltrue.store.index import rebuild as rebuilding
from stilltrue.store.index.keywords import IndexEntry
from stilltrue.text.identifiers import extra_terms
from stilltrue.text.phrases import strip_home_directory
from stilltrue.text.terms import stemmed_words

_BATCH_SIZE = 2000
# As in Clients/Harbour Bakery/2026/terms.md.
_FOLDERS = 3
# A program made such a name, as in "tmp8x2k1q" or "3f9a2c71", and it says nothing of the subject.
_GENERATED_NAME = re.compile(r"(?=.*[a-z_]\d)[a-z\d_-]{8,}")


def build_index_entry(passage: Passage, title: str | None, url: str | None) -> IndexEntry:
    words = stemmed_words(passage.text)
    body = " ".join(words + extra_terms(passage.text))
    context = " ".join(index_terms(title_breadcrumb(title, passage.heading) + " " + indexable_url(url)))
    return IndexEntry(body, context, len(words), compute_chunk_flags(passage.text))


def index_terms(text: str) -> list[str]:
    return stemmed_words(text) + extra_terms(text)


def title_breadcrumb(title: str | None, heading: str | None) -> str:
    """Join a chunk's title and heading: "Handbook › Holidays"."""
    if title and heading and not heading.startswith(title):
        return f"{title} › {heading}"
    return heading or title or ""


def indexable_url(url: str | None) -> str:
    """Return the URL, or a file's name with the folders nearest to it, which often name its subject."""
    if not (url or "").startswith("file:"):
        return unquote(url or "")
    *folders, name = unquote(strip_home_directory(url)).removeprefix("file:").split("/")
    return "/".join([*(one for one in folders[-_FOLDERS:] if one and not _GENERATED_NAME.fullmatch(one)), name])


def rebuild_keyword_index(database: Database, progress: ProgressCallback) -> int:
    """Derive the keyword index and the catalog again, in batches, while searches go on."""
    with database.write() as tx:
        total = rebuilding.begin(tx)
    return update_keyword_index(database, progress, total)


def update_keyword_index(database: Database, progress: ProgressCallback, at_most: int | None = None) -> int:
    """Index about `at_most` of the chunks whose entries are outdated, or all of them. Return how many."""
    with database.read() as tx:
        total = rebuilding.last_outdated_chunk(tx)
    total, done = min(total, at_most or total), 0
    while done < total:
        with database.write() as tx:
            count = rebuilding.reindex_batch(tx, _BATCH_SIZE, build_index_entry)
        if not count:
            break
        done += count
        progress(Progress("indexing", done, max(done, total)))
    return done
