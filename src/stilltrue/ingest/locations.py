"""How a path, a URL or an upload is named in the store, and to the user."""

import os
import re
from urllib.parse import urldefrag

from stilltrue.documents import UPLOAD
from stilltrue.net import without_login


def location_of(source: str | os.PathLike[str]) -> str:
    """The form in which a path or URL is stored."""
    text = os.fspath(source)
    if text.startswith(UPLOAD):
        return text
    if is_url(text):
        return without_login(fetched_as(text))
    return os.fsencode(os.path.realpath(expanded(text))).decode(errors="backslashreplace")


def shown_as(location: str) -> str:
    return location.partition("/")[2] if location.startswith(UPLOAD) else location or "-"


def fetched_as(url: str) -> str:
    return re.sub(r"(?i)^webcals?:", "https:", urldefrag(url).url)


def expanded(path: str | os.PathLike[str]) -> str:
    # Not `Path.expanduser`, which raises for a name such as "~notes".
    return os.path.expanduser(path).replace("\0", " ")  # noqa: PTH111


def is_url(item: object) -> bool:
    return isinstance(item, str) and bool(re.match(r"(?:https?|webcals?)://", item, re.IGNORECASE))
