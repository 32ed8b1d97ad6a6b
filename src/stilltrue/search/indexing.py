"""Build a chunk's entry in the keyword index, and rebuild that index."""

from urllib.parse import unquote

from stilltrue.documents import Passage
from stilltrue.results.progress import Progress, ProgressCallback
from stilltrue.search.chunk_flags import compute_chunk_flags
from stilltrue.store.database import Database
from stilltrue.store.index import rebuild as rebuilding
from stilltrue.store.index.keywords import IndexEntry
from stilltrue.text.terms import stemmed_words

_BATCH_SIZE = 2000


def build_index_entry(passage: Passage, title: str | None, url: str | None) -> IndexEntry:
    body = stemmed_words(passage.text)
    context = stemmed_words(title_breadcrumb(title, passage.heading) + " " + indexable_url(url))
    return IndexEntry(" ".join(body), " ".join(context), len(body), compute_chunk_flags(passage.text))


def title_breadcrumb(title: str | None, heading: str | None) -> str:
    """Join a chunk's title and heading: "Handbook › Holidays"."""
    if title and heading and not heading.startswith(title):
        return f"{title} › {heading}"
    return heading or title or ""


def indexable_url(url: str | None) -> str:
    """Return the URL, or only the name of a file, since all files share the folders above them."""
    address = unquote(url or "")
    return address.rpartition("/")[2] if address.startswith("file:") else address


def rebuild_keyword_index(database: Database, progress: ProgressCallback) -> int:
    """Derive the keyword index and the catalog again, in batches, while searches go on."""
    with database.write() as tx:
        total = rebuilding.begin(tx)
    done = after = 0
    while True:
        with database.write() as tx:
            numbers = rebuilding.reindex_batch(tx, after, _BATCH_SIZE, build_index_entry)
        if not numbers:
            return done
        done, after = done + len(numbers), numbers[-1]
        progress(Progress("indexing", done, max(done, total)))
