"""How a path, a URL or an upload is named in the store, and to the user."""

import os
import re
from urllib.parse import urldefrag

from stilltrue.documents import UPLOAD_PREFIX
from stilltrue.net import is_mailbox_url, strip_credentials
from stilltrue.sources.mail.imap_address import parse_address


def normalize_location(source: str | os.PathLike[str]) -> str:
    """Return the form in which a path or URL is stored."""
    text = os.fspath(source)
    if text.startswith(UPLOAD_PREFIX):
        return text
    if is_mailbox_url(text):
        return parse_address(text, default_folder="").url
    if is_url(text):
        return strip_credentials(normalize_url(text))
    return os.fsencode(os.path.realpath(expand_home(text))).decode(errors="backslashreplace")


def display_location(location: str) -> str:
    return location.partition("/")[2] if location.startswith(UPLOAD_PREFIX) else location or "-"


def normalize_url(url: str) -> str:
    return re.sub(r"(?i)^webcals?:", "https:", urldefrag(url).url)


def expand_home(path: str | os.PathLike[str]) -> str:
    # Not `Path.expanduser`, which raises for a name such as "~notes".
    return os.path.expanduser(path).replace("\0", " ")  # noqa: PTH111


def is_url(item: object) -> bool:
    return isinstance(item, str) and bool(re.match(r"(?:https?|webcals?|imaps?)://", item, re.IGNORECASE))
