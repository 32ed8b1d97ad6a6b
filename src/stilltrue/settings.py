"""This device's settings, kept as JSON in the home folder."""

import difflib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from stilltrue.documents import plain
from stilltrue.errors import StilltrueError, UsageError

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


@dataclass(frozen=True)
class Setting:
    default: str
    meaning: str
    choices: tuple[str, ...] = ()


SETTINGS = {
    "user.name": Setting("", 'The author that "I" means, besides `user`. Separate several with commas.'),
    "time.week_start": Setting("monday", "The first day of a week.", WEEKDAYS),
    "time.date_order": Setting("auto", "How to read a date such as 03/04/2026.", ("auto", "dmy", "mdy")),
    "embedder.model": Setting(
        "Xenova/all-MiniLM-L6-v2", "A Hugging Face model with an ONNX build, a folder, or `none`."
    ),
}


def find_home(given: str | os.PathLike[str] | None) -> Path:
    chosen = given or os.environ.get("STILLTRUE_HOME")
    if not chosen:
        import platformdirs

        chosen = platformdirs.user_data_dir("stilltrue", appauthor=False)
    return Path(chosen).expanduser().resolve()


def write_private(path: Path, content: str) -> None:
    """Replace a file whole or not at all, readable by its owner alone. The caller holds the home's lock."""
    draft = path.with_name(path.name + ".new")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w", encoding="utf-8") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


class Settings:
    """Reads the file at each use, so that a running process sees what another one set."""

    def __init__(self, home: Path) -> None:
        self._path = home / "settings.json"

    def get(self, name: str) -> str:
        default = _setting(name).default
        return _checked(name, self._stored().get(name, default))

    def list(self) -> dict[str, str]:
        stored = self._stored()
        return {name: _checked(name, stored.get(name, setting.default)) for name, setting in SETTINGS.items()}

    def set(self, name: str, value: str | None) -> str:
        """Store a value, or with `None` go back to the default. Returns what now holds."""
        from filelock import FileLock

        _setting(name)
        if name == "embedder.model" and value and (folder := Path(value).expanduser()).is_dir():
            value = str(folder.resolve())
        try:
            with FileLock(self._path.with_name("lock")):
                stored = self._stored()
                stored.pop(name, None)
                if value is not None:
                    stored[name] = _checked(name, value)
                write_private(self._path, json.dumps(stored, indent=2, ensure_ascii=False) + "\n")
        except OSError as error:
            raise StilltrueError(f"Cannot write {self._path}: {error.strerror}. Mend that and retry.") from error
        return self.get(name)

    def _stored(self) -> dict[str, object]:
        try:
            return dict(json.loads(self._path.read_bytes()))
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError) as error:
            raise StilltrueError(
                f"Cannot read {self._path} ({error}). Correct it, or delete it to get the defaults."
            ) from error


def _setting(name: str) -> Setting:
    if name not in SETTINGS:
        close = difflib.get_close_matches(name, SETTINGS, n=1, cutoff=0.7)
        hint = f"Did you mean {close[0]}?" if close else "`stilltrue config list` shows them all."
        raise UsageError(f"There is no setting {name!r}. {hint}")
    return SETTINGS[name]


def _checked(name: str, value: object) -> str:
    setting, text = SETTINGS[name], plain(str(value)).strip()
    if setting.choices and text.lower() not in setting.choices:
        raise UsageError(f"{name} cannot be {text!r}. Set it to one of: {', '.join(setting.choices)}.")
    return text.lower() if setting.choices else text or setting.default
