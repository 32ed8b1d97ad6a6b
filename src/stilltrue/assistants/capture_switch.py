"""Turn the capture of conversations on or off, for all projects or for one."""

from dataclasses import dataclass

from stilltrue.settings import Settings


@dataclass(frozen=True)
class CaptureState:
    is_on: bool
    except_in: list[str]
    """The scopes for which it is turned off."""


def capture_state(settings: Settings) -> CaptureState:
    return CaptureState(is_capturing(settings, None), sorted(excepted_scopes(settings)))


def is_capturing(settings: Settings, scope: str | None) -> bool:
    """Whether hooks store the conversations of this scope. With `None`, whether they store any."""
    return settings.get("assistants.capture") == "on" and scope not in excepted_scopes(settings)


def set_capturing(settings: Settings, scope: str | None, on: bool) -> None:
    """Turn capture on or off for one scope, or with `None` for all. While it is off for all, no scope captures."""
    if scope is None:
        settings.set("assistants.capture", "on" if on else "off")
        return
    scopes = excepted_scopes(settings) - {scope} if on else excepted_scopes(settings) | {scope}
    settings.set("assistants.capture_except", ", ".join(sorted(scopes)) or None)


def excepted_scopes(settings: Settings) -> set[str]:
    return {name.strip().casefold() for name in settings.get("assistants.capture_except").split(",")} - {""}
