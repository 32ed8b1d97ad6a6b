"""Read another program's JSON configuration strictly, and write it back in the same style."""

import json
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from stilltrue.disk import durable_rename
from stilltrue.errors import StilltrueError

_BOM = "\ufeff"


class JsonConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._text = path.read_bytes().decode()
            body = self._text.removeprefix(_BOM).strip() or "{}"
            self.settings: dict[str, Any] = json.loads(
                body, object_pairs_hook=_reject_duplicate_keys, parse_constant=_reject_json_constant
            )
            json.dumps(self.settings, allow_nan=False)
        except FileNotFoundError:
            self._text, self.settings = "", {}
        except OSError as error:
            raise StilltrueError(f"Cannot read {path}: {error.strerror}. Mend that and retry.") from error
        except (ValueError, RecursionError) as error:
            raise self._unusable(f"is not plain JSON ({error})") from error
        if not isinstance(self.settings, dict):
            raise self._unusable("does not hold a JSON object")

    def get_or_create_section(self, parent: dict[str, Any], name: str, kind: Callable[[], Any]) -> Any:
        """Return the object or list `parent[name]`, adding an empty one if it is missing."""
        if type(parent.setdefault(name, kind())) is not type(kind()):
            raise self._unusable(f"has something unexpected under {name!r}")
        return parent[name]

    def save(self) -> None:
        """Write the file atomically, following a symbolic link and keeping the file's permissions."""
        target = Path(os.path.realpath(self.path))
        draft = target.with_name(f"{target.name}.{os.getpid()}.new")
        try:
            if target.exists() and not os.access(target, os.W_OK):
                raise StilltrueError(f"{self.path} is read-only. Make it writable and retry.")
            target.parent.mkdir(parents=True, exist_ok=True)
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                # A lone surrogate is written as the JSON escape that it was read from.
                file.write(self._serialize().encode(errors="backslashreplace"))
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            durable_rename(draft, target)
        except OSError as error:
            if os.path.lexists(draft):
                draft.unlink()
            raise StilltrueError(f"Cannot write {self.path}: {error.strerror}. Mend that and retry.") from error

    def _serialize(self) -> str:
        indented = re.search(r'^([ \t]+)"', self._text, re.MULTILINE)
        text = json.dumps(self.settings, indent=indented[1] if indented else 2, ensure_ascii=False)
        text += "\n" if not self._text or self._text.endswith("\n") else ""
        bom = _BOM if self._text.startswith(_BOM) else ""
        return bom + text.replace("\n", "\r\n" if "\r\n" in self._text else "\n")

    def _unusable(self, fault: str) -> StilltrueError:
        return StilltrueError(f"{self.path} {fault}, so it was left as it is. Correct it and retry.")


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, since writing the file back would lose one of its values."""
    if len(mapping := dict(pairs)) < len(pairs):
        names = [name for name, _ in pairs]
        raise ValueError(f"{next(name for name in names if names.count(name) > 1)!r} is given twice")
    return mapping


def _reject_json_constant(constant: str) -> NoReturn:
    raise ValueError(f"it has {constant}")
