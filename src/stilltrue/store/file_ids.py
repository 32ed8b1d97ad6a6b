"""Choose the global id of a document that comes from a file.

The id is derived from the content and the file name, so the same file on two devices is one document. When two files on
one device share both, their folders tell them apart.
"""

from pathlib import PurePath, PurePosixPath
from urllib.parse import unquote

from stilltrue.disk import is_file_missing
from stilltrue.documents import Document, SourceVersion, digest, undated_file_name
from stilltrue.store.database import Transaction


def document_gid(tx: Transaction, source: SourceVersion, document: Document) -> bytes:
    by_content = digest(tx.scope, document.content)
    if document.gid or not document.name:
        return document.gid or by_content
    path, name = PurePath(source.location), _identifying_name(document, document.name)
    names = name, f"{path.parent.name}/{name}", f"{source.location}/{name}"
    gids = [digest(tx.scope, document.content, candidate) for candidate in names]
    rows = tx.rows(
        "SELECT gid, id, (SELECT url FROM chunks WHERE document = d.id LIMIT 1), "
        "(SELECT title FROM chunks WHERE document = d.id LIMIT 1) FROM documents d WHERE gid IN (?, ?, ?, ?)",
        *(by_content, *gids),
    )
    stored = {gid: rest for gid, *rest in rows}
    fitting = []
    for gid in (candidate for candidate in (by_content, *gids) if candidate in stored):
        number, url, title = stored[gid]
        linked = PurePosixPath(unquote(url or ""))
        # Format 1 knew a file by its content alone.
        has_its_name = gid != by_content or (
            _identifying_name(document, linked.stem) == name if url else title == document.title
        )
        if url and url == document.url:
            return gid
        is_beside = document.kind == "row" and linked.parent == PurePosixPath(unquote(document.url or "")).parent
        if has_its_name and (is_beside or not (path.is_absolute() and _is_in_another_file(tx, number, source))):
            fitting.append(gid)
    return next(iter(fitting), None) or next((gid for gid in gids if gid not in stored), gids[-1])


def _identifying_name(document: Document, stem: str) -> str:
    """Ignore dates in the name of a table: a bank's exports overlap, and a row in two of them is one payment."""
    return undated_file_name(stem) if document.kind == "row" else stem


def _is_in_another_file(tx: Transaction, document: int, source: SourceVersion) -> bool:
    query = "SELECT location FROM origins JOIN sources ON id = source WHERE document = ? AND NOT elsewhere LIMIT 3"
    return any(
        candidate != source.location and PurePath(candidate).is_absolute() and not is_file_missing(candidate)
        for (candidate,) in tx.rows(query, document)
    )
