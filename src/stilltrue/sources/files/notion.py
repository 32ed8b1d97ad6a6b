"""Read Notion's export: pages and databases with ids in their names, and each database's rows given up to three times.

A database is in `Tasks ID_all.csv`. `Tasks ID.csv` repeats the rows of one view, and each row's page repeats its cells.
"""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePath
from typing import BinaryIO, cast

from stilltrue.documents import Document, digest
from stilltrue.errors import UnreadableInputError
from stilltrue.sources import nearby_files
from stilltrue.sources.files import zips
from stilltrue.sources.files.html import read_html
from stilltrue.sources.files.plain_text import read_markdown
from stilltrue.sources.files.tables import read_table
from stilltrue.sources.inputs import MB, SourceInput, ZipMember, clean_field
from stilltrue.sources.nearby_files import NearbyFile

MAX_MB = 128
_STEM = re.compile(r"(?P<title>.*) (?P<id>[0-9a-f]{32})(?P<all>_all)?")
_PART = re.compile(r"(?:.*/)?[^/]*Export[^/]*-Part-\d+\.zip")
_EXPORT_FOLDER = re.compile(r"\A[^/]*Export(?:Block)?-[0-9a-f-]{36}(?:-Part-\d+)?/")
# Newer exports name a database's folder without the id, or with its two ends if the name is taken.
_ID_IN_FOLDER = re.compile(r" (?:[0-9a-f]{32}|[0-9a-f]{4}-[0-9a-f]{4})$")
_LOCAL_PATH = r"(?!\w+://)(?:[^\s()]|\([^\s()]{0,200}\)){0,1000}?"
_PAGE_PATH = rf"{_LOCAL_PATH}%20[0-9a-f]{{32}}(?:_all)?\.(?:md|csv)"
_PAGE_LINK = re.compile(rf"\[((?:[^\[\]\n]|\[[^\[\]\n]{{0,200}}\]){{0,500}})\]\({_PAGE_PATH}\)")
_RELATION = re.compile(rf" \((?:{_PAGE_PATH}|https://(?:www\.)?notion\.so/[^\s()]{{0,500}}[0-9a-f]{{32}}\?pvs=\d+)\)")
_PICTURE = re.compile(rf"^[ \t]*!\[[^\]\n]{{0,500}}\]\({_LOCAL_PATH}\)", re.MULTILINE)
_CALLOUT = re.compile(r"^[ \t]*</?aside>", re.MULTILINE)


def is_notion(name: PurePath) -> bool:
    return name.suffix in READERS_BY_EXTENSION and bool(_STEM.fullmatch(name.stem))


def open_parts(source: SourceInput, members: list[ZipMember], opened: ExitStack) -> list[ZipMember]:
    """Replace the ZIPs that a Notion export is split into by their files. Other members stay as they are."""
    files = [member for member in members if not _PART.fullmatch(member.name)]
    for part in (member for member in members if _PART.fullmatch(member.name)):
        try:
            with part.open() as stream:
                copy = opened.enter_context(zips.copy_inner_zip(cast(BinaryIO, stream)))
            files += zips.list_members(replace(source, stream=copy))
        except UnreadableInputError as error:
            source.problem(error.as_message(f"{part.name}: "))
        except (zipfile.BadZipFile, zlib.error, EOFError):
            source.problem(f"{part.name}: It is damaged. Download it again.")
        zips.check_limits(source, len(files), sum(member.size for member in files))
    return [member._replace(name=_EXPORT_FOLDER.sub("", member.name)) for member in files]


def read_notion_page(source: SourceInput) -> Iterator[Document]:
    return _read(source, ".md")


def read_notion_html(source: SourceInput) -> Iterator[Document]:
    return _read(source, ".html")


def read_notion_database(source: SourceInput) -> Iterator[Document]:
    return _read(source, ".csv")


READERS_BY_EXTENSION = {".md": read_notion_page, ".html": read_notion_html, ".csv": read_notion_database}


def _read(source: SourceInput, ending: str) -> Iterator[Document]:
    source.check_size_limit(MAX_MB)
    named = cast(re.Match[str], _STEM.fullmatch(source.name or ""))
    # A file that is added by itself repeats nothing.
    path = None if source.path and source.is_named else nearby_files.input_path(source)
    if ending == ".csv" and path and nearby_files.find_file(source, path.with_stem(f"{path.stem}_all")):
        return
    text = source.open_text().read()
    if ending != ".html":
        text = _remove_export_markup(text)
    if ending == ".md" and path:
        text = _remove_cells(text, _find_database(source, path.parent))
    data = text.encode()
    name = named["title"] or "Untitled"
    clean = replace(source, stream=io.BytesIO(data), size=len(data), version=digest(data), name=name, charset="utf-8")
    for document in {".md": read_markdown, ".csv": read_table, ".html": read_html}[ending](clean) if text else ():
        # The id tells pages with equal text apart, and finds the same page in another export.
        page = replace(document, content=digest("Notion", named["id"], document.content), name=None)
        yield _as_revision(source, named["id"], page) if source.zip_path else page


def _as_revision(source: SourceInput, page_id: str, document: Document) -> Document:
    """Let a later ZIP replace an edited page or row. Each ZIP has a new name, so nothing else connects the two."""
    if document.kind == "row":
        passages = list(document.passages)
        page_id = digest(page_id, passages[0].text.partition("\n")[0]).hex()
        document = replace(document, passages=passages)
    return replace(document, thread=f"Notion {page_id}", revision=max(0, int(source.time.timestamp())))


def _remove_export_markup(text: str) -> str:
    """Leave the titles of linked pages, without their paths and ids."""
    return _RELATION.sub("", _PAGE_LINK.sub(r"\1", _CALLOUT.sub("", _PICTURE.sub("", text))))


def _find_database(source: SourceInput, folder: PurePath) -> NearbyFile | None:
    """Find the database whose rows have their pages in this folder."""
    title = _ID_IN_FOLDER.sub("", folder.name)
    id_start = folder.name[len(title) + 1 :][:4]
    tables = [
        name
        for name in nearby_files.names_in(source, folder.parent)
        if name.endswith(".csv")
        and (match := _STEM.fullmatch(name.removesuffix(".csv")))
        and match["title"] == title
        and match["id"].startswith(id_start)
    ]
    table = nearby_files.find_file(source, folder.parent / max(tables, key=len)) if tables else None
    return table if table and table.size <= MAX_MB * MB else None


def _remove_cells(page: str, database: NearbyFile | None) -> str:
    """Remove the properties under a row's title that the database has too. Return "" if the page has no more."""
    heading, _, rest = page.partition("\n")
    cells = _cells_by_title(database).get(clean_field(heading.removeprefix("# "))) if database else None
    if cells is None:
        return page
    properties, _, body = rest.lstrip("\n").partition("\n\n")
    others = "\n".join(line for line in properties.splitlines() if clean_field(line) not in cells)
    return f"{heading}\n\n{others}\n\n{body}" if (others + body).strip() else ""


@lru_cache(maxsize=2)  # A database's pages are read one after another.
def _cells_by_title(database: NearbyFile) -> dict[str | None, set[str | None]]:
    """Return the lines that each row's page would show. The first column is the page's title."""
    cells: dict[str | None, set[str | None]] = {}
    csv.field_size_limit(max(csv.field_size_limit(), MAX_MB * MB))
    with database.open_text() as file:
        rows = csv.reader(file)
        headings = next(rows, [])
        for row in filter(None, rows):
            shown = "\n".join(f"{heading}: {cell}" for heading, cell in zip(headings, row, strict=False))
            lines = _remove_export_markup(shown).splitlines()
            cells.setdefault(clean_field(row[0]), set()).update(map(clean_field, lines))
    return cells
