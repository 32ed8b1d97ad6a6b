"""Create, lock and unlock the database key. The key is random and never changes: only its storage mode does."""

import json
import os
import re
import secrets
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from stilltrue import keychain
from stilltrue.disk import write_private_file
from stilltrue.documents import digest, sanitize_text
from stilltrue.errors import KeychainError, LockedError, RecoveryKeyNeededError, StilltrueError, UsageError
from stilltrue.messages import user_message

KeyStorageMode = Literal["file", "passphrase", "keychain"]

KEY_FILE = "key"
LOCKED_NOTE = "Your memory is locked, and a server cannot ask for the passphrase. Run `stilltrue lock --keychain`."
REPLACED_FOLDER_PREFIX = "replaced-"
"""Starts the name of each folder in the home to which `restore --replace` moves a memory."""
PASSPHRASE_VARIABLE = "STILLTRUE_PASSPHRASE"
MIN_PASSPHRASE_LENGTH = 8
_LOCK_DESCRIPTIONS = {
    "passphrase": "The key is locked with your passphrase. That protects the whole folder, on a lost laptop too, "
    "but not against a program that runs as you while the memory is open.",
    "keychain": "The key is in the system's keychain. That protects the whole folder, "
    "but not against a program that runs as you while the keychain is unlocked.",
}
# RFC 9106's second recommendation: 64 MiB, three passes.
_COST = {"iterations": 3, "lanes": 4, "memory_cost": 64 * 1024}
# A key file that asks for more than this was not written by stilltrue.
_MAX_COST = {"iterations": 16, "lanes": 16, "memory_cost": 1024 * 1024}
# Crockford's base 32, which leaves out the letters that look like digits. 24 of them hold 120 bits.
_RECOVERY_ALPHABET, _RECOVERY_LENGTH = "0123456789ABCDEFGHJKMNPQRSTVWXYZ", 24


@dataclass(frozen=True)
class KeyFile:
    mode: KeyStorageMode
    plain_key: str = ""
    """The key itself, in the "file" mode."""
    entry: str = ""
    """The name of the keychain's entry: an id, a space and the home's path."""
    wrapped: Any = None
    """The key, encrypted with the passphrase or the recovery key. A keychain lock made by 0.1.0 has none."""


def new_key() -> str:
    return secrets.token_hex(32)


def new_recovery_key() -> str:
    return "-".join("".join(secrets.choice(_RECOVERY_ALPHABET) for _ in range(4)) for _ in range(_RECOVERY_LENGTH // 4))


def is_recovery_key(text: str) -> bool:
    return bool(re.fullmatch(f"[{_RECOVERY_ALPHABET}]{{{_RECOVERY_LENGTH}}}", _normalize_recovery_key(text)))


def create(home: Path) -> None:
    if not (home / KEY_FILE).exists():
        write_private_file(home / KEY_FILE, new_key() + "\n")


def storage_mode(home: Path) -> KeyStorageMode:
    return read_key_file(home).mode


def describe_protection(mode: KeyStorageMode) -> str:
    """Say what this way of keeping the key protects against, and what it does not."""
    return user_message("key_in_file") if mode == "file" else _LOCK_DESCRIPTIONS[mode]


def read_key_file(home: Path) -> KeyFile:
    path = home / KEY_FILE
    text = path.read_text(encoding="ascii", errors="replace").strip() if path.exists() else ""
    if re.fullmatch("[0-9a-f]{64}", text):
        return KeyFile("file", plain_key=text)
    with suppress(ValueError):
        match json.loads(text):
            case {"passphrase": dict(wrapped)}:
                return KeyFile("passphrase", wrapped=wrapped)
            case {"keychain": str(entry), **rest}:
                return KeyFile("keychain", entry=entry, wrapped=rest.get("recovery"))
    raise StilltrueError(
        f"The key file {path} is missing or damaged, and the database cannot be read without it. "
        "Put it back from a copy, or run `stilltrue restore FILE --replace` with a backup."
    )


def read(home: Path, passphrase: str | None) -> str:
    """Return the database key. In keychain mode `passphrase` is the recovery key, used only if the keychain fails."""
    stored, passphrase = read_key_file(home), passphrase or os.environ.get(PASSPHRASE_VARIABLE)
    if stored.mode == "file":
        return stored.plain_key
    if stored.mode == "keychain":
        return _from_keychain(home, stored, passphrase)
    if not passphrase:
        raise LockedError(f"The memory in {home} is locked. Set {PASSPHRASE_VARIABLE} to its passphrase.")
    return unlock(home, passphrase)


def unlock(home: Path, secret: str) -> str:
    """Return the database key, using only the passphrase or the recovery key."""
    stored, description = read_key_file(home), f"the memory in {home}"
    if stored.mode == "keychain":
        return unwrap(stored.wrapped, _recovery_secret(secret), description, "recovery key")
    return unwrap(stored.wrapped, secret, description)


def set_storage_mode(home: Path, key: str, mode: KeyStorageMode, secret: str | None) -> list[str]:
    """Change how the key is stored, and return notes for the user. `secret` is the new passphrase or recovery key.

    The new lock is complete before a single rename activates it, so a killed process leaves the old lock or the new.
    """
    from filelock import FileLock

    try:
        with FileLock(home / "lock"):
            former, former_text = read_key_file(home), (home / KEY_FILE).read_bytes()
            try:
                text = prepare_lock(home, key, mode, secret)
                _lock_replaced_memories(home, former_text, text, secret)
                write_private_file(home / KEY_FILE, text)
            except OSError:
                if mode == "keychain" and read_key_file(home).entry != _entry_name(home, key):
                    _delete_entry(_entry_name(home, key))
                raise
            is_obsolete = former.entry not in ("", read_key_file(home).entry) and _owns_entry(home, former)
            return _delete_entry(former.entry) if is_obsolete else []
    except OSError as error:
        raise StilltrueError(f"Cannot write in {home}: {error.strerror}. The key is kept as before.") from error


def prepare_lock(home: Path, key: str, mode: KeyStorageMode, secret: str | None) -> str:
    """Create the keychain entry if the mode needs one, and return the text of the key file."""
    if mode == "file":
        return key + "\n"
    if mode == "passphrase":
        return json.dumps({"passphrase": wrap(key, secret)}) + "\n"
    recovery = wrap(key, _recovery_secret(secret or ""))
    entry = _entry_name(home, key)
    keychain.put(entry, key)
    return json.dumps({"keychain": entry, "recovery": recovery}) + "\n"


def wrap(key: str, passphrase: str | None) -> dict[str, Any]:
    """Encrypt a key with a passphrase, and return it as JSON data."""
    if not isinstance(passphrase, str) or len(passphrase) < MIN_PASSPHRASE_LENGTH:
        raise UsageError(f"A passphrase needs at least {MIN_PASSPHRASE_LENGTH} characters. A few words are best.")
    salt, nonce = secrets.token_bytes(16), secrets.token_bytes(12)
    ciphertext = _cipher(passphrase, salt, _COST).encrypt(nonce, bytes.fromhex(key), None)
    return {"argon2id": _COST, "salt": salt.hex(), "nonce": nonce.hex(), "key": ciphertext.hex()}


def unwrap(wrapped: Any, passphrase: str, description: str, secret_name: str = "passphrase") -> str:
    from cryptography.exceptions import InvalidTag

    try:
        salt, nonce, ciphertext = (bytes.fromhex(wrapped[name]) for name in ("salt", "nonce", "key"))
        cost = {name: min(wrapped["argon2id"][name], limit) for name, limit in _MAX_COST.items()}
        return str(_cipher(passphrase, salt, cost).decrypt(nonce, ciphertext, None).hex())
    except InvalidTag as error:
        raise StilltrueError(f"That is not the {secret_name} of {description}. Nothing was changed.") from error
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise StilltrueError(f"The key of {description} is damaged. Use another copy.") from error


def _cipher(passphrase: str, salt: bytes, cost: dict[str, int]) -> Any:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM
    from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

    # Systems differ in how they encode a typed "é".
    typed = unicodedata.normalize("NFC", passphrase).encode(errors="surrogatepass")
    return AESGCM(Argon2id(salt=salt, length=32, **cost).derive(typed))  # type: ignore[arg-type]


def _from_keychain(home: Path, stored: KeyFile, recovery_key: str | None) -> str:
    can_recover = bool(stored.wrapped and recovery_key and is_recovery_key(recovery_key))
    try:
        if key := keychain.get(stored.entry, may_ask=not can_recover):
            return key
        problem, fix = f"The key of {home} is not in this user's keychain.", ""
    except KeychainError as error:
        problem = f"The key of {home} is in the system's keychain, which cannot be used ({error.cause})."
        fix = " Log in and unlock it, if you can."
    if not stored.wrapped:
        raise StilltrueError(
            f"{problem} Open it where it was locked, with the keychain unlocked, "
            "or run `stilltrue restore FILE --replace` with a backup."
        )
    if not recovery_key:
        raise RecoveryKeyNeededError(
            f"{problem}{fix} Your recovery key opens it: run `stilltrue status` in a terminal, "
            f"or set {PASSPHRASE_VARIABLE} to that key.",
            problem,
        )
    try:
        return unlock(home, recovery_key)
    except StilltrueError as error:
        raise RecoveryKeyNeededError(f"{problem} {error}", problem) from error


def _lock_replaced_memories(home: Path, former_text: bytes, text: str, secret: str | None) -> None:
    """Also lock the memories that restores moved aside. They have the home's key, or their own if 0.1.0 moved them."""
    for path in home.glob(f"{REPLACED_FOLDER_PREFIX}*/{KEY_FILE}"):
        if (replaced_text := path.read_bytes()) == former_text:
            write_private_file(path, text)
        elif secret and (plain_key := re.fullmatch(rb"([0-9a-f]{64})\s*", replaced_text)):
            write_private_file(path, prepare_lock(path.parent, plain_key[1].decode(), "passphrase", secret))


def _entry_name(home: Path, key: str) -> str:
    """Return a name that is the same each time, so that a killed attempt leaves no second entry."""
    return f"{digest('keychain entry', key).hex()[:16]} {sanitize_text(str(home))}"


def _delete_entry(name: str) -> list[str]:
    """Delete a keychain entry. Return a failure as a note, since the user may be leaving a keychain that was lost."""
    try:
        keychain.delete(name)
    except KeychainError as error:
        return [f"The keychain cannot be used ({error.cause}). If it still has the entry “{name}”, delete that."]
    return []


def _owns_entry(home: Path, stored: KeyFile) -> bool:
    """A copied home must not delete the entry that the original needs. A moved home may delete it."""
    original = Path(stored.entry.partition(" ")[2])
    return original == home or bool(stored.wrapped and not os.path.lexists(original / KEY_FILE))


def _recovery_secret(typed: str) -> str:
    """Normalise a recovery key. After a restore the backup's passphrase may serve as one, and is used as typed."""
    return _normalize_recovery_key(typed) if is_recovery_key(typed) else typed


def _normalize_recovery_key(typed: str) -> str:
    return re.sub(r"[\s-]", "", typed).upper().translate(str.maketrans("OIL", "011"))


def needs_a_passphrase(home: Path) -> bool:
    return (home / KEY_FILE).exists() and storage_mode(home) == "passphrase"
