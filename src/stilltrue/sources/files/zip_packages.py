"""Open the documents that are a ZIP of XML parts: DOCX, XLSX, PPTX, ODT and EPUB."""

import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from stilltrue.errors import UnreadableInputError
from stilltrue.sources.files import zips
from stilltrue.sources.inputs import MB, SourceInput, ZipMember

MAX_UNPACKED_MB = 2048
# A part that is parsed whole takes about ten times its size in memory.
MAX_PART_MB = 128
# Starts an Outlook message, a file of Office 2003, and a newer Office file that has a password.
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
PASSWORD_MESSAGE = "It has a password. Save an unlocked copy and add that."
# openpyxl raises any of these for a part that is missing or malformed.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    ValueError,
    SyntaxError,
    TypeError,
    OSError,
    NotImplementedError,
    RecursionError,
)


class ZipPackage:
    def __init__(self, members: list[ZipMember]) -> None:
        self.parts = {member.name: member for member in members}

    def read(self, name: str) -> bytes:
        self.check_part_size(name)
        with self.parts[name].open() as stream:
            return stream.read(MAX_PART_MB * MB)

    def check_part_size(self, name: str, megabytes: int | None = None) -> None:
        megabytes = megabytes or MAX_PART_MB
        if self.parts[name].size > megabytes * MB:
            raise UnreadableInputError(f"Its text unpacks to over {megabytes} MB. Split it, and add the parts.")

    def xml(self, name: str) -> Any:
        import lxml.etree

        parser = lxml.etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return lxml.etree.fromstring(self.read(name), parser)

    def text_of(self, name: str, path: str) -> str | None:
        """Return the text of an element in a part that may be missing."""
        return self.xml(name).findtext(path) if name in self.parts else None

    def links(self, part: str) -> dict[str, str]:
        """Map the ids of a part's relationships to the parts that they name."""
        return {link.get("Id"): target for link, target in self._relationships(part)}

    def parts_by_role(self, part: str) -> dict[str, str]:
        """Map the last word of each relationship's type, such as "styles", to its part. The package itself is ""."""
        return {link.get("Type", "").rpartition("/")[2]: target for link, target in self._relationships(part)}

    def _relationships(self, part: str) -> list[tuple[Any, str]]:
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        links = self.xml(listing) if listing in self.parts else ()
        return [(link, resolve_link(part, link.get("Target", ""))) for link in links]


@contextmanager
def open_package(source: SourceInput, format_name: str) -> Iterator[ZipPackage]:
    """Check a package's size, and report whatever goes wrong while it is read as damage."""
    damaged = UnreadableInputError(
        f"It is damaged, or is not in the {format_name} format. Download it again, or save a new copy as {format_name}."
    )

    def refuse(_problem: str) -> None:
        raise damaged

    source.stream.seek(0)
    start = source.stream.read(len(OLE_SIGNATURE))
    if start == OLE_SIGNATURE:
        raise UnreadableInputError(
            f"It has a password, or is in an older format. Save an unlocked copy as {format_name} and add that."
        )
    try:
        _check_unpacked_size(source)
        yield ZipPackage(zips.list_members(replace(source, problem=refuse)))
    except UnreadableInputError:
        raise
    except _DAMAGE as error:
        raise damaged from error


def _check_unpacked_size(source: SourceInput) -> None:
    with zipfile.ZipFile(source.stream) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNPACKED_MB * MB:
        raise UnreadableInputError(f"It unpacks to over {MAX_UNPACKED_MB:,} MB. Split it, and add the parts.")
    if size > zips.UNPACK_ALLOWANCE_MB * MB + zips.MAX_COMPRESSION_RATIO * source.size:
        problem = f"It unpacks to over {zips.MAX_COMPRESSION_RATIO} times its size, as no real document does."
        raise UnreadableInputError(f"{problem} If you trust it, open it and save a new copy.")


def resolve_link(part: str, link: str) -> str:
    """Return the name of the part that a link in `part` points to."""
    path = posixpath.join(posixpath.dirname(part), unquote(link.partition("#")[0]))
    return posixpath.normpath(path).lstrip("/")


def local_name(element: Any) -> str:
    """Return an element's tag without its namespace, which differs between versions of a format."""
    return str(element.tag).rpartition("}")[2]


def is_on(value: str | None) -> bool:
    """Read one of Office's switches, which is on if it is present with no value."""
    return value not in (None, "0", "false", "off")


def attribute(element: Any, name: str) -> str:
    """Return an attribute in any namespace, or "" if the element or the attribute is missing."""
    pairs = () if element is None else element.items()
    return next((str(value) for key, value in pairs if key.rpartition("}")[2] == name), "")
