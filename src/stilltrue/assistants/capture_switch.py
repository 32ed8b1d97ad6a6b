"""Turn the capture of conversations on or off, for all projects or for one."""

from urllib.parse import unquote

from stilltrue.settings import Settings


def is_capturing(settings: Settings, scope: str | None) -> bool:
    """Whether hooks store the conversations of this scope. With `None`, whether they store any."""
    return settings.get("assistants.capture") == "on" and scope not in excepted_scopes(settings)


def set_capturing(settings: Settings, scope: str | None, on: bool) -> None:
    """Turn capture on or off for one scope, or with `None` for all. While it is off for all, no scope captures."""
    if scope is None:
        settings.set("assistants.capture", "on" if on else "off")
        return
    scopes = excepted_scopes(settings) - {scope} if on else excepted_scopes(settings) | {scope}
    names = (name.replace("%", "%25").replace(",", "%2C") for name in sorted(scopes))
    settings.set("assistants.capture_except", ", ".join(names) or None)


def excepted_scopes(settings: Settings) -> set[str]:
    return {unquote(name.strip()) for name in settings.get("assistants.capture_except").split(",")} - {""}
