"""This device's settings, kept as JSON in the home folder."""

import difflib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from stilltrue.disk import write_private_file
from stilltrue.documents import sanitize_text
from stilltrue.errors import StilltrueError, UsageError

SETTINGS_FILE = "settings.json"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class ValueFormat(NamedTuple):
    pattern: str
    wanted: str


@dataclass(frozen=True)
class Setting:
    default: str
    description: str
    choices: tuple[str, ...] = ()
    form: ValueFormat | None = None


DAYS_FORMAT = ValueFormat(r"never|(?=.*[1-9])[0-9]{1,6}(\.[0-9]{1,6})?", "a number of days above 0, or to `never`")
COUNT_FORMAT = ValueFormat(r"[1-9][0-9]{0,6}", "a whole number above 0")
SECONDS_FORMAT = ValueFormat(r"auto|(?=.*[1-9])[0-9]{1,5}(\.[0-9]{1,6})?", "a number of seconds above 0")
_LAYERS = ValueFormat(r"auto|[0-9]{1,4}", "a number of layers, or to `auto`")
_PORT = ValueFormat(
    r"[1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]", "a port from 1 to 65535"
)
# No login and no query, since settings are not encrypted and addresses are logged.
ADDRESS_FORMAT = ValueFormat(
    r"https?://[^\s/@?#]+(/[^\s?#]*)?", "an address such as http://127.0.0.1:8080/v1, with no key or password in it"
)

PROVIDERS = ("none", "openai", "anthropic", "google", "ollama", "qwen", "llama", "openai-compatible")
_HOSTED = [name for name in PROVIDERS if name not in ("none", "llama")]
_PROVIDER_NAMES = ValueFormat(rf"(?:(?:{'|'.join(_HOSTED)})(?: *, *|$))+", f"some of {', '.join(_HOSTED)}, with commas")
# Kept for each provider, so that one setting swaps them all and no key goes to another provider's address.
_PER_PROVIDER_SETTINGS = ("model.name", "model.fast_name", "model.base_url")
# For the same reason, a change from one provider to another drops these addresses.
_URL_SETTINGS = {"embedder.model": "embedder.base_url", "web.provider": "web.base_url"}

# By kind of fact, in days.
DEFAULT_HALF_LIVES = {"advisory": "5", "hours": "7", "price": "7", "visa": "14", "closure": "21", "transit": "21"}
DEFAULT_HALF_LIVES |= {"place": "365", **dict.fromkeys(("preference", "personal", "geography", "note"), "never")}

# A feature defines its own settings, and memory.py adds them to these.
SETTINGS = {
    "user.name": Setting("", 'The author that "I" means, besides `user`. Separate several with commas.'),
    "time.week_start": Setting("monday", "The first day of a week.", WEEKDAYS),
    "time.date_order": Setting("auto", "How to read a date such as 03/04/2026.", ("auto", "dmy", "mdy")),
    "embedder.model": Setting(
        "Xenova/all-MiniLM-L6-v2", "A Hugging Face model with an ONNX build, a folder, `provider:name`, or `none`."
    ),
    "embedder.multilingual": Setting("auto", "Whether other languages get a second embedder.", ("auto", "off")),
    "embedder.base_url": Setting(
        "", "The address of an embedder's provider, if not its usual one.", form=ADDRESS_FORMAT
    ),
    "model.provider": Setting("none", "Who runs the language model. With `none`, answers are quotations.", PROVIDERS),
    "model.name": Setting("", "The model that plans, searches and writes."),
    "model.fast_name": Setting("", "A cheaper one, for routing, summaries and reading statements."),
    "model.base_url": Setting("", "The provider's address, if not its usual one.", form=ADDRESS_FORMAT),
    "models.download": Setting("on", "With `off`, no model of any kind is downloaded.", ("on", "off")),
    "answer.reader": Setting("on", "With `off`, answers are unchecked quotations, and never sure.", ("on", "off")),
    "answer.max_calls": Setting("12", "The most model calls for one answer.", form=COUNT_FORMAT),
    "answer.max_seconds": Setting(
        "auto", "The most time for one answer: 30, or 300 for a local model.", form=SECONDS_FORMAT
    ),
    "llama.path": Setting("llama-server", "The llama.cpp server program."),
    "llama.context": Setting("8192", "Its context size, in tokens.", form=COUNT_FORMAT),
    "llama.gpu_layers": Setting("auto", "Layers on the GPU. `auto` is all with CUDA or Metal, else 0.", form=_LAYERS),
    "llama.arguments": Setting("", "Further arguments for it, quoted as in a shell."),
    "llama.start_seconds": Setting("30", "How long it may take to load a model.", form=COUNT_FORMAT),
    "web.provider": Setting("none", "Who searches the web when you ask for that.", ("none", "searxng", "brave")),
    "web.base_url": Setting("", "The address of your SearXNG.", form=ADDRESS_FORMAT),
    "server.port": Setting("7847", "The port of the app, the API and MCP over HTTP.", form=_PORT),
    "secrets.assistants": Setting("", "The assistants that may read secrets, by name. Separate several with commas."),
    "secrets.providers": Setting("", "The hosted providers that may be sent secrets.", form=_PROVIDER_NAMES),
    "ocr.engine": Setting("auto", "What reads the screen and screenshots.", ("auto", "rapidocr", "tesseract")),
    "ocr.languages": Setting(
        "eng", "Tesseract's languages.", form=ValueFormat(r"\w+(\+\w+)*", "names such as eng+deu")
    ),
    "ocr.in_folders": Setting("on", "Whether the pictures in an added or watched folder are read.", ("on", "off")),
    "facts.prefetch": Setting("on", "Whether facts are preloaded for likely next questions.", ("on", "off")),
    **{
        f"half_life.{kind}": Setting(days, f"Days until a fact of the kind {kind} is half as fresh.", form=DAYS_FORMAT)
        for kind, days in DEFAULT_HALF_LIVES.items()
    },
}


def find_home(given: str | os.PathLike[str] | None) -> Path:
    chosen = given or os.environ.get("STILLTRUE_HOME")
    if not chosen:
        import platformdirs

        chosen = platformdirs.user_data_dir("stilltrue", appauthor=False)
    return Path(chosen).expanduser().resolve()


class Settings:
    """Reads the file at each use, so that a running process sees another process's changes."""

    def __init__(self, home: Path, definitions: Mapping[str, Setting] = SETTINGS) -> None:
        self._path, self._definitions = home / SETTINGS_FILE, definitions

    def get(self, name: str) -> str:
        return _value(self._stored(), name, self._definition(name))

    def list(self) -> dict[str, str]:
        stored = self._stored()
        given = {key.partition("@")[0] for key in stored}
        return {
            name: _value(stored, name, setting) if name in given else setting.default
            for name, setting in self._definitions.items()
        }

    def set(self, name: str, value: str | None) -> str:
        """Store a value, or with `None` restore the default. Return the value now in effect."""
        from filelock import FileLock

        setting = self._definition(name)
        if name == "embedder.model" and value and value != "none" and (folder := Path(value).expanduser()).is_dir():
            value = str(folder.resolve())
        try:
            with FileLock(self._path.with_name("lock")):
                stored = self._stored()
                old = stored.pop(name, None)
                stored.pop(key := _key(stored, name), None)
                if name in _URL_SETTINGS and _provider_in(old) not in ("none", _provider_in(value)):
                    stored.pop(_URL_SETTINGS[name], None)
                if value is not None:
                    stored[key] = _validate(name, setting, value)
                for unassigned in stored.keys() & _PER_PROVIDER_SETTINGS:  # Set before any provider was chosen.
                    stored[_key(stored, unassigned)] = stored.pop(unassigned)
                write_private_file(self._path, json.dumps(stored, indent=2, ensure_ascii=False) + "\n")
        except OSError as error:
            raise StilltrueError(f"Cannot write {self._path}: {error.strerror}. Mend that and retry.") from error
        return self.get(name)

    def _definition(self, name: str) -> Setting:
        if name not in self._definitions:
            close = difflib.get_close_matches(name, self._definitions, n=1, cutoff=0.7)
            hint = f"Did you mean {close[0]}?" if close else "`stilltrue config list` shows them all."
            raise UsageError(f"There is no setting {name!r}. {hint}")
        return self._definitions[name]

    def _stored(self) -> dict[str, object]:
        try:
            return dict(json.loads(self._path.read_bytes()))
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError) as error:
            raise StilltrueError(
                f"Cannot read {self._path} ({error}). Correct it, or delete it to get the defaults."
            ) from error


def provider_settings(settings: Settings, provider: str) -> dict[str, str]:
    """Return the settings saved for a provider, whether or not it is the chosen provider."""
    stored = settings._stored() | {"model.provider": provider}
    return {name: _value(stored, name, SETTINGS[name]) for name in _PER_PROVIDER_SETTINGS}


def may_see_secrets(settings: Settings, group: Literal["assistants", "providers"], name: str) -> bool:
    return name.casefold() in (allowed.strip().casefold() for allowed in settings.get(f"secrets.{group}").split(","))


def _provider_in(value: object) -> str:
    provider = str(value).partition(":")[0].strip().lower()
    return provider if provider in (*PROVIDERS, *SETTINGS["web.provider"].choices) else "none"


def _key(stored: dict[str, object], name: str) -> str:
    if name not in _PER_PROVIDER_SETTINGS:
        return name
    provider = _value(stored, "model.provider", SETTINGS["model.provider"])
    return name if provider == "none" else f"{name}@{provider}"


def _value(stored: dict[str, object], name: str, setting: Setting) -> str:
    value = stored.get(_key(stored, name), stored.get(name))
    return setting.default if value is None else _validate(name, setting, value)


def _validate(name: str, setting: Setting, value: object) -> str:
    text = sanitize_text(str(value)).strip()
    if setting.choices and text.lower() not in setting.choices:
        raise UsageError(f"{name} cannot be {text!r}. Set it to one of: {', '.join(setting.choices)}.")
    if setting.form is ADDRESS_FORMAT and text and not re.fullmatch(ADDRESS_FORMAT.pattern, text):
        raise UsageError(f"{name} cannot be that. Set it to {ADDRESS_FORMAT.wanted}.")
    if setting.form and text and not re.fullmatch(setting.form.pattern, text.lower()):
        raise UsageError(f"{name} cannot be {text[:60]!r}. Set it to {setting.form.wanted}.")
    is_word = setting.choices or (setting.form and "://" not in text)
    return (text.lower() if is_word else text) or setting.default
