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
    content_gid = digest(tx.scope, document.content)
    if document.gid or not document.name:
        return document.gid or content_gid
    name = _identifying_name(document, document.name)
    names = name, f"{PurePath(source.location).parent.name}/{name}", f"{source.location}/{name}"
    gids = [digest(tx.scope, document.content, candidate) for candidate in names]
    rows = tx.rows(
        "SELECT gid, id, (SELECT url FROM chunks WHERE document = d.id LIMIT 1), "
        "(SELECT title FROM chunks WHERE document = d.id LIMIT 1) FROM documents d WHERE gid IN (?, ?, ?, ?)",
        *(content_gid, *gids),
    )
    stored = {gid: rest for gid, *rest in rows}
    reusable = []
    for gid in (content_gid, *gids):
        if gid not in stored:
            continue
        number, url, title = stored[gid]
        if url and url == document.url:
            return gid
        # Format 1 identified a file by its content alone, so such an id says nothing about the name.
        has_same_name = gid != content_gid or _has_same_name(document, name, url, title)
        if has_same_name and (_is_row_in_same_folder(document, url) or not _is_in_another_file(tx, number, source)):
            reusable.append(gid)
    unused = [gid for gid in gids if gid not in stored]
    return (reusable or unused or gids[-1:])[0]


def _has_same_name(document: Document, name: str, url: str | None, title: str | None) -> bool:
    return _identifying_name(document, _url_path(url).stem) == name if url else title == document.title


def _is_row_in_same_folder(document: Document, url: str | None) -> bool:
    return document.kind == "row" and _url_path(url).parent == _url_path(document.url).parent


def _url_path(url: str | None) -> PurePosixPath:
    return PurePosixPath(unquote(url or ""))


def _identifying_name(document: Document, stem: str) -> str:
    """Ignore dates in the name of a table: a bank's exports overlap, and a row in two of them is one payment."""
    return undated_file_name(stem) if document.kind == "row" else stem


def _is_in_another_file(tx: Transaction, document: int, source: SourceVersion) -> bool:
    query = "SELECT location FROM origins JOIN sources ON id = source WHERE document = ? AND NOT elsewhere LIMIT 3"
    return PurePath(source.location).is_absolute() and any(
        location != source.location and PurePath(location).is_absolute() and not is_file_missing(location)
        for location in tx.column(query, document)
    )
