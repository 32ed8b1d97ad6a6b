"""Read the parts of Claude's export other than its conversations. A manifest lists the parts, each of them a ZIP."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from stilltrue.documents import Document
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chats import conversations
from stilltrue.sources.chats.conversations import ExportedConversation, ExportedMessage, as_dict, as_list, as_str
from stilltrue.sources.inputs import FormatReader, SourceInput

MAX_MANIFEST_MB = 4
_PART = re.compile(r"\w[\w .-]{0,200}\.zip")
_ACCOUNT_PART = re.compile(r"(?:light_metadata|memories|feedback)-\d{3}(?: ?\(\d+\))?\.zip")
_PROJECT = re.compile(r'[\s\[]*+\{[^{]*?"(?:is_starter_project|prompt_template)"\s*:')
_MAX_NAMES_SHOWN = 5


def is_manifest(start: str) -> bool:
    return bool(re.match(r'\s*\{.*?"data_files"\s*:\s*\[', start, re.DOTALL)) and '"export_url"' in start


def read_manifest(source: SourceInput, read_zip: FormatReader) -> Iterator[Document]:
    """Read the ZIPs that lie beside a manifest that the user named. Its links give the export away, so none is kept."""
    source.check_size_limit(MAX_MANIFEST_MB)
    listed = as_list(conversations.parse_dict(source.open_text().read()).get("data_files"))
    names = sorted({name for one in listed if _PART.fullmatch(name := as_str(as_dict(one).get("filename")))})
    names = [name for name in names if not is_account_part(name)]
    paths = [source.path.with_name(name) for name in names] if source.path else []
    if source.is_named and not source.zip_path and not any(path.is_file() for path in paths):
        raise UnreadableInputError(
            "It only lists the ZIPs of a Claude export. Download those from the links in it, and add them."
        )
    for path in filter(Path.is_file, paths if source.is_named else ()):
        yield from _read_part(source, path, read_zip)
    if missing := [path.name for path in paths if not (path.is_file() or path.with_suffix("").is_dir())]:
        shown = ", ".join(missing[:_MAX_NAMES_SHOWN]) + (", …" if missing[_MAX_NAMES_SHOWN:] else "")
        # A problem makes the next `add` of the manifest look again.
        report = source.problem if source.is_named else source.note
        report(f"Parts of this Claude export are not beside it: {shown}. Download them, and add them.")


def _read_part(manifest: SourceInput, path: Path, read_zip: FormatReader) -> Iterator[Document]:
    def problem(text: str) -> None:
        manifest.problem(f"{path.name}: {text}")

    with path.open("rb") as file:
        part = replace(manifest, stream=file, size=path.stat().st_size, name=path.stem, path=path, url=path.as_uri())
        try:
            yield from read_zip(replace(part, is_named=False, problem=problem))
        except UnreadableInputError as error:
            problem(error.as_message())


def is_account_part(name: str) -> bool:
    return bool(_ACCOUNT_PART.fullmatch(name))


def read_account_part(source: SourceInput) -> Iterator[Document]:
    if source.is_named:
        source.note("This part of Claude's export has no conversations, and was passed over.")
    return iter(())


def is_projects(start: str) -> bool:
    return bool(_PROJECT.match(start)) and '"uuid"' in start and ('"is_private"' in start or '"docs"' in start)


def read_projects(source: SourceInput) -> Iterator[Document]:
    return conversations.read_export(source, _project)


def _project(exported: Mapping[str, Any]) -> ExportedConversation:
    """Keep the files that the user put into a project. Every account also has a project of Claude's own guides."""
    documents = [] if exported.get("is_starter_project") else map(as_dict, as_list(exported.get("docs")))
    files = [
        ExportedMessage(
            as_str(one.get("uuid")),
            "user",
            one.get("created_at"),
            "",
            ((as_str(one.get("filename")) or "Pasted", as_str(one.get("content"))),),
            is_aside=True,
        )
        for one in documents
    ]
    name = as_str(exported.get("name"))
    return ExportedConversation("Claude", as_str(exported.get("uuid")), name, exported.get("created_at"), files)
