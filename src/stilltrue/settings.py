"""This device's settings, kept as JSON in the home folder."""

import difflib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from stilltrue.documents import plain
from stilltrue.errors import StilltrueError, UsageError

SETTINGS_FILE = "settings.json"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


@dataclass(frozen=True)
class Setting:
    default: str
    meaning: str
    choices: tuple[str, ...] = ()
    is_days: bool = False


# By kind of fact, in days.
HALF_LIVES = {"advisory": "5", "hours": "7", "price": "7", "visa": "14", "closure": "21", "transit": "21"}
HALF_LIVES |= {"place": "365", "preference": "never", "personal": "never", "geography": "never", "note": "never"}

SETTINGS = {
    "user.name": Setting("", 'The author that "I" means, besides `user`. Separate several with commas.'),
    "time.week_start": Setting("monday", "The first day of a week.", WEEKDAYS),
    "time.date_order": Setting("auto", "How to read a date such as 03/04/2026.", ("auto", "dmy", "mdy")),
    "embedder.model": Setting(
        "Xenova/all-MiniLM-L6-v2", "A Hugging Face model with an ONNX build, a folder, or `none`."
    ),
    "facts.prefetch": Setting("on", "Whether facts are warmed for the likely next questions.", ("on", "off")),
    **{
        f"half_life.{kind}": Setting(days, f"Days until a fact of the kind {kind} is half as fresh.", is_days=True)
        for kind, days in HALF_LIVES.items()
    },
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
    put_in_place(draft, path)


def put_in_place(draft: Path, path: Path) -> None:
    """Rename, and see to it that the new name outlasts a power cut."""
    draft.replace(path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


class Settings:
    """Reads the file at each use, so that a running process sees what another one set."""

    def __init__(self, home: Path) -> None:
        self._path = home / SETTINGS_FILE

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
    if setting.is_days and not re.fullmatch(r"never|(?=.*[1-9])[0-9]{1,6}(\.[0-9]{1,6})?|", text.lower()):
        raise UsageError(f"{name} cannot be {text[:60]!r}. Set it to a number of days above 0, or to `never`.")
    return text.lower() if text and (setting.choices or setting.is_days) else text or setting.default
