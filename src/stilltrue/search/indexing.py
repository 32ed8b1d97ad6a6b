"""What is derived from a chunk for keyword search, and its rebuilding."""

from urllib.parse import unquote

from stilltrue.documents import Passage
from stilltrue.results.progress import OnProgress, Progress
from stilltrue.search.chunk_flags import traits_of
from stilltrue.store.database import Database
from stilltrue.store.index import rebuild as rebuilding
from stilltrue.store.index.keywords import Entry
from stilltrue.text.terms import terms

_BATCH = 2000


def describe(passage: Passage, title: str | None, url: str | None) -> Entry:
    body = terms(passage.text)
    context = terms(context_of(title, passage.heading) + " " + address_of(url))
    return Entry(" ".join(body), " ".join(context), len(body), traits_of(passage.text))


def context_of(title: str | None, heading: str | None) -> str:
    """What a chunk is under: "Handbook › Holidays"."""
    if title and heading and not heading.startswith(title):
        return f"{title} › {heading}"
    return heading or title or ""


def address_of(url: str | None) -> str:
    """Of a file only its name counts: the folders above it are the same for all."""
    address = unquote(url or "")
    return address.rpartition("/")[2] if address.startswith("file:") else address


def rebuild(database: Database, progress: OnProgress) -> int:
    """Derive the keyword index and the catalog again, in batches, while searches go on."""
    with database.write() as tx:
        total = rebuilding.begin(tx)
    done = after = 0
    while True:
        with database.write() as tx:
            numbers = rebuilding.index_after(tx, after, _BATCH, describe)
        if not numbers:
            return done
        done, after = done + len(numbers), numbers[-1]
        progress(Progress("indexing", done, max(done, total)))
