"""Read another program's configuration strictly, and write it back in the same style."""

import json
import os
import re
import shutil
from pathlib import Path
from typing import Any, NoReturn

from stilltrue.assistants import jsonc
from stilltrue.disk import durable_rename
from stilltrue.errors import StilltrueError

_BOM = "\ufeff"


class ConfigFile:
    """A text file. With `text` set to `None`, saving deletes it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            content = path.read_bytes().decode()
        except FileNotFoundError:
            content = ""
        except OSError as error:
            raise StilltrueError(f"Cannot read {path}: {error.strerror}. Mend that and retry.") from error
        except ValueError as error:
            raise self._unusable("is not UTF-8 text") from error
        self._bom, self._original = _BOM * content.startswith(_BOM), content.removeprefix(_BOM)
        self.text = self._original or None
        self.settings: dict[str, Any] = {}

    def get_or_create_section(self, parent: dict[str, Any], name: str, kind: type[Any]) -> Any:
        """Return the object or list `parent[name]`, adding an empty one if it is missing."""
        if not isinstance(parent.setdefault(name, kind()), kind):
            raise self._unusable(f"has something unexpected under {name!r}")
        return parent[name]

    def save(self) -> None:
        """Write the file atomically, following a symbolic link and keeping the file's permissions."""
        target = Path(os.path.realpath(self.path))
        draft = target.with_name(f"{target.name}.{os.getpid()}.new")
        text = self._serialize()
        try:
            if target.exists() and not os.access(target, os.W_OK):
                raise StilltrueError(f"{self.path} is read-only. Make it writable and retry.")
            if text is None:
                self.path.unlink(missing_ok=True)
                return
            target.parent.mkdir(parents=True, exist_ok=True)
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                # A lone surrogate is written as the JSON escape that it was read from.
                file.write((self._bom + text).encode(errors="backslashreplace"))
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            durable_rename(draft, target)
        except OSError as error:
            if os.path.lexists(draft):
                draft.unlink()
            raise StilltrueError(f"Cannot write {self.path}: {error.strerror}. Mend that and retry.") from error

    def _serialize(self) -> str | None:
        return self.text

    def _unusable(self, fault: str) -> StilltrueError:
        return StilltrueError(f"{self.path} {fault}, so it was left as it is. Correct it and retry.")


class JsonConfigFile(ConfigFile):
    def __init__(self, path: Path, *, allows_comments: bool = False) -> None:
        super().__init__(path)
        self._plain = jsonc.to_plain_json(self._original) if allows_comments else self._original
        try:
            self.settings = json.loads(
                self._plain.strip() or "{}",
                object_pairs_hook=_reject_duplicate_keys,
                parse_constant=_reject_json_constant,
            )
            json.dumps(self.settings, allow_nan=False)
        except (ValueError, RecursionError) as error:
            raise self._unusable(f"is not {'valid' if allows_comments else 'plain'} JSON ({error})") from error
        if not isinstance(self.settings, dict):
            raise self._unusable("does not hold a JSON object")

    def _serialize(self) -> str | None:
        original = self._original
        indent = found[1] if (found := re.search(r'^([ \t]+)"', self._plain, re.MULTILINE)) else "  "
        if self._plain != original:
            return jsonc.update(original if self._plain.strip() else original + "\n{}\n", self.settings, indent)
        if not (self.settings or self.path.is_symlink()):
            return None
        text = json.dumps(self.settings, indent=indent, ensure_ascii=False)
        text += "\n" if not original or original.endswith("\n") else ""
        return text.replace("\n", "\r\n" if "\r\n" in original else "\n")


class TomlConfigFile(ConfigFile):
    def __init__(self, path: Path) -> None:
        import tomlkit

        super().__init__(path)
        try:
            self.settings = self._document = tomlkit.parse(self._original)
        except tomlkit.exceptions.TOMLKitError as error:
            raise self._unusable(f"is not valid TOML ({error})") from error

    def _serialize(self) -> str | None:
        # A table is added after an empty line, which would stay when the table is removed.
        text = self._document.as_string().rstrip("\r\n")
        if not (text or self.path.is_symlink()):
            return None
        text += self._original[len(self._original.rstrip("\r\n")) :] or "\n"
        return re.sub(r"\r?\n", "\r\n", text) if "\r\n" in self._original else text


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, since writing the file back would lose one of its values."""
    if len(mapping := dict(pairs)) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"{next(name for name in names if names.count(name) > 1)!r} is given twice")
    return mapping


def _reject_json_constant(constant: str) -> NoReturn:
    raise ValueError(f"it has {constant}")
