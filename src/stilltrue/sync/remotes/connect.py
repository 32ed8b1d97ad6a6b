"""Parse a remote's address, find its credentials, and open it as a folder, an S3 bucket or a relay."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from stilltrue.errors import SyncSecretNeededError, UsageError
from stilltrue.sync.remotes.protocol import TOKEN_VARIABLE, Remote, RequestLogger


def normalize_address(address: str | os.PathLike[str]) -> str:
    """Return an address in the form in which it is stored and shown."""
    text = os.fspath(address).strip() if isinstance(address, str | os.PathLike) else ""
    scheme, has_scheme, rest = text.partition("://")
    scheme = scheme.lower()
    if re.fullmatch(r"[\w-]+(\.[\w-]+)+(:[0-9]+)?|localhost:[0-9]+", text) and not os.path.isdir(text):  # noqa: PTH112
        raise UsageError(f"Write https://{text[:80]} for a relay, or ./{text[:80]} for a new folder.")
    if text and "\0" not in text and (not has_scheme or scheme == "file"):
        return str(Path(os.path.expanduser(unquote(rest) if has_scheme else text)).resolve())  # noqa: PTH111
    match = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::([0-9]{1,5}))?(?:/[^\s?#]*)?", rest)
    if scheme not in ("s3", "http", "https") or not (match and int(match[1] or 0) < 2**16):
        raise UsageError(
            "A remote is a folder, s3://BUCKET/FOLDER, or a relay's https://HOST, with no key or password in it."
        )
    return f"{scheme}://{rest.rstrip('/')}"


def resolve_credentials(address: str, token: str | None, stored: Mapping[str, str]) -> dict[str, str]:
    """Return the credentials from the environment, or else those `stored` for this address."""
    scheme = _scheme(address)
    if scheme == "s3":
        from stilltrue.sync.remotes import s3

        return s3.resolve_s3_credentials(stored)
    if not scheme:
        return {}
    if not (token := (token or os.environ.get(TOKEN_VARIABLE) or stored.get("token") or "").strip()):
        raise SyncSecretNeededError(
            f"A relay wants the token that `stilltrue relay add` gave. Set {TOKEN_VARIABLE}.", "token"
        )
    if not re.fullmatch(r"[!-~]+", token):
        raise UsageError("That token has a space or a character that no token has. Give the token alone.")
    return {"token": token}


def open_remote(address: str, login: Mapping[str, str], log: RequestLogger) -> Remote:
    if _scheme(address) == "s3":
        from stilltrue.sync.remotes.s3 import S3Remote

        return S3Remote(address, login, log)
    if _scheme(address):
        from stilltrue.sync.remotes.relay_client import RelayRemote

        return RelayRemote(address, login["token"], log)
    from stilltrue.sync.remotes.folder import FolderRemote

    return FolderRemote(Path(address), log)


def _scheme(address: str) -> str:
    return address.partition("://")[0] if "://" in address else ""
