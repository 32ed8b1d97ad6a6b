"""The database key: random, made once, and never changed. Only the way that it is kept can change."""

import json
import os
import re
import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from stilltrue.disk import write_private
from stilltrue.errors import LockedError, StilltrueError, UsageError

Keeping = Literal["file", "passphrase", "keychain"]

KEY_FILE = "key"
PASSPHRASE_VARIABLE = "STILLTRUE_PASSPHRASE"
SHORTEST_PASSPHRASE = 8
PROTECTION: dict[Keeping, str] = {
    "file": "The key is in a file beside the database. That protects a copy of the database alone, "
    "but not against someone who can read the whole folder. `stilltrue lock` changes that.",
    "passphrase": "The key is locked with your passphrase. That protects the whole folder, on a lost laptop too, "
    "but not against a program that runs as you while the memory is open.",
    "keychain": "The key is in the system's keychain. That protects the whole folder, "
    "but not against a program that runs as you while the keychain is unlocked.",
}
# RFC 9106's second recommendation: 64 MiB, three passes.
_COST = {"iterations": 3, "lanes": 4, "memory_cost": 64 * 1024}
# A file that asks for more than this was not made by us.
_HIGHEST_COST = {"iterations": 16, "lanes": 16, "memory_cost": 1024 * 1024}
_SERVICE = "stilltrue"


def new_key() -> str:
    return secrets.token_hex(32)


def create(home: Path) -> None:
    if not (home / KEY_FILE).exists():
        write_private(home / KEY_FILE, new_key() + "\n")


def keeping(home: Path) -> Keeping:
    return _stored(home)[0]


def read(home: Path, passphrase: str | None) -> str:
    how, stored = _stored(home)
    if how == "passphrase":
        passphrase = passphrase or os.environ.get(PASSPHRASE_VARIABLE)
        if not passphrase:
            raise LockedError(f"The memory in {home} is locked. Set {PASSPHRASE_VARIABLE} to its passphrase.")
        return unwrap(stored, passphrase, f"the memory in {home}")
    if how == "keychain":
        with _keychain() as keychain:
            stored = keychain.get_password(_SERVICE, stored)
        if not stored:
            raise StilltrueError(
                f"The key of {home} is not in this user's keychain. Open it where it was locked, "
                "or run `stilltrue restore FILE --replace` with a backup."
            )
    return str(stored)


def keep(home: Path, key: str, how: Keeping, passphrase: str | None) -> None:
    """The new keeping is complete before one rename puts it in force, so a kill leaves the old or the new."""
    from filelock import FileLock

    with FileLock(home / "lock"):
        content = key
        if how == "passphrase":
            content = json.dumps({how: wrap(key, passphrase)})
        elif how == "keychain":
            name = f"{secrets.token_hex(8)} {home}"
            with _keychain() as keychain:
                keychain.set_password(_SERVICE, name, key)
                if keychain.get_password(_SERVICE, name) != key:
                    raise keychain.errors.KeyringError("it did not keep the key")
            content = json.dumps({how: name})
        was, former = _stored(home)
        try:
            write_private(home / KEY_FILE, content + "\n")
        except OSError as error:
            raise StilltrueError(f"Cannot write in {home}: {error.strerror}. The key is kept as before.") from error
        # A copy of the folder must not delete the entry that its original needs.
        if was == "keychain" and str(former).partition(" ")[2] == str(home):
            with _keychain() as keychain, suppress(keychain.errors.PasswordDeleteError):
                keychain.delete_password(_SERVICE, former)


def wrap(key: str, passphrase: str | None) -> dict[str, Any]:
    if not isinstance(passphrase, str) or len(passphrase) < SHORTEST_PASSPHRASE:
        raise UsageError(f"A passphrase needs at least {SHORTEST_PASSPHRASE} characters. A few words are best.")
    salt, nonce = secrets.token_bytes(16), secrets.token_bytes(12)
    sealed = _cipher(passphrase, salt, _COST).encrypt(nonce, bytes.fromhex(key), None)
    return {"argon2id": _COST, "salt": salt.hex(), "nonce": nonce.hex(), "key": sealed.hex()}


def unwrap(wrapped: Any, passphrase: str, what: str) -> str:
    from cryptography.exceptions import InvalidTag

    try:
        salt, nonce, sealed = (bytes.fromhex(wrapped[name]) for name in ("salt", "nonce", "key"))
        cost = {name: min(wrapped["argon2id"][name], most) for name, most in _HIGHEST_COST.items()}
        return str(_cipher(passphrase, salt, cost).decrypt(nonce, sealed, None).hex())
    except InvalidTag as error:
        raise StilltrueError(f"That is not the passphrase of {what}. Nothing was changed.") from error
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise StilltrueError(f"The key of {what} is damaged. Use another copy.") from error


def _cipher(passphrase: str, salt: bytes, cost: dict[str, int]) -> Any:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM
    from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

    # Systems differ in how they encode a typed "é".
    typed = unicodedata.normalize("NFC", passphrase).encode(errors="surrogatepass")
    return AESGCM(Argon2id(salt=salt, length=32, **cost).derive(typed))  # type: ignore[arg-type]


def _stored(home: Path) -> tuple[Keeping, Any]:
    path = home / KEY_FILE
    text = path.read_text(encoding="ascii", errors="replace").strip() if path.exists() else ""
    if re.fullmatch("[0-9a-f]{64}", text):
        return "file", text
    with suppress(ValueError, AttributeError):
        [(how, stored)] = json.loads(text).items()
        if how in ("passphrase", "keychain"):
            return how, stored
    raise StilltrueError(
        f"The key file {path} is missing or damaged, and the database cannot be read without it. "
        "Put it back from a copy, or run `stilltrue restore FILE --replace` with a backup."
    )


@contextmanager
def _keychain() -> Iterator[Any]:
    import keyring

    try:
        yield keyring
    except keyring.errors.KeyringError as error:
        cause = "there is none here" if isinstance(error, keyring.errors.NoKeyringError) else error
        raise StilltrueError(
            f"The system's keychain cannot be used ({cause}). Unlock it, or use a passphrase with `stilltrue lock`."
        ) from error
