"""Rules for what is never recorded: password managers, private windows, stilltrue itself, and the user's own."""

import re
from collections.abc import Iterable
from typing import get_args

from stilltrue.capture.displays import Window
from stilltrue.capture.privacy.private_windows import has_private_title, is_private_badge
from stilltrue.documents import sanitize_text
from stilltrue.errors import UsageError
from stilltrue.results.screen import ExclusionKind, ScreenExclusion
from stilltrue.sources import app_names
from stilltrue.text.terms import fold_text

MAX_PATTERN_CHARS, MAX_RULES = 200, 1000
_PASSWORD_MANAGERS = (
    "1password|bitwarden|vaultwarden|keepass|lastpass|dashlane|enpass|nordpass|proton.?pass|roboform|keeper.?(?:password|vault)"
    "|passbolt|qtpass|macpass|password.?safe|pwsafe|keychain access|passwords and keys"
)
_APPS = re.compile(
    rf"{_PASSWORD_MANAGERS}|password.?manager|seahorse|kwallet|strongbox|buttercup|pinentry|askpass|gcr-prompter|polkit|securityagent|credentialui"
    r"|\bauthy\b|authenticator|\b(?:passwords|secrets|keeper)$|tor.?browser|mullvad.?browser|stilltrue",
    re.IGNORECASE,
)
_STILLTRUE_TITLE = r"(?:^|· )stilltrue(?: \(.*\))?(?:$| [-–—] | and \d)"
_TITLES = re.compile(rf"{_PASSWORD_MANAGERS}|(?<!\ba )password.?manager\b|\.kdbx|{_STILLTRUE_TITLE}", re.IGNORECASE)
_SITES = "1password.com 1password.eu bitwarden.com bitwarden.eu lastpass.com dashlane.com pass.proton.me".split()
_SITES += "passwords.google.com keepersecurity.com nordpass.com".split()
_BROWSER_PASSWORD_PAGES = re.compile(r"password-manager|about:logins|//(?:settings/passwords|wallet)|-extension://")
_LOOK_ALIKE = str.maketrans("1i!|0", "llllo", " ")


def parse_exclusion(kind: object, pattern: object) -> ScreenExclusion:
    if kind not in get_args(ExclusionKind):
        raise UsageError("An exclusion is by `app`, `title` or `site`.")
    text = " ".join(sanitize_text(pattern).lower().split()).strip("*") if isinstance(pattern, str) else ""
    if not 2 <= len(text) <= MAX_PATTERN_CHARS:
        raise UsageError(f"Give the {kind} to exclude, in 2 to {MAX_PATTERN_CHARS} characters.")
    if kind == "site":
        text = re.sub(r"^(?:\w+://)?(?:\*?\.|www\.)?|[?#].*", "", text).rstrip("/")
        if not re.fullmatch(r"(?:localhost|[\w-]+(?:\.[\w-]+)+)(?::\d+)?(?:/\S*)?", text):
            raise UsageError(f"{text[:60]!r} is no site. Write one such as bank.example, or exclude it by title.")
    return ScreenExclusion(kind, text)  # type: ignore[arg-type]


class ExclusionRules:
    def __init__(self, user_rules: list[ScreenExclusion], *, has_erased_titles: bool = False) -> None:
        self.user_rules = user_rules
        self._apps, self._titles, sites = (
            [fold_text(rule.pattern) for rule in user_rules if rule.kind == kind] for kind in get_args(ExclusionKind)
        )
        self.has_sites = bool(sites)
        self._titles += sites
        self.hides_tabs = bool(self._titles) or has_erased_titles
        patterns = "|".join(re.escape(_fold_ocr_lookalikes(site)) for site in (*sites, *_SITES))
        # Not after a letter, so that "x.com" leaves "netflix.com" alone.
        self._sites = re.compile(rf"(?<![\w-])(?:{patterns})")

    def excludes_window(self, window: Window) -> bool:
        program = fold_text(f"{window.app}\n{app_names.display_name(window.app)}")
        is_named = _APPS.search(window.app) or any(app in program for app in self._apps)
        return bool(is_named) or window.may_be_private or self._excludes_title(window.title)

    def excludes_site(self, address: str) -> bool:
        without_query = _fold_ocr_lookalikes(re.sub(r"[?#].*", "", address))
        return bool(_BROWSER_PASSWORD_PAGES.search(address) or self._sites.search(without_query))

    def excludes_text(self, lines: Iterable[str]) -> bool:
        """Search OCR text for an excluded title, app or address, on a desktop that does not list its windows."""
        return any(
            self._excludes_title(line)
            or any(app in fold_text(line) for app in self._apps)
            or any(map(self.excludes_site, line.split()))
            or (len(line) > 8 and is_private_badge(line))
            for line in lines
        )

    def _excludes_title(self, title: str) -> bool:
        if _TITLES.search(title) or has_private_title(title):
            return True
        folded = " ".join(fold_text(title).split())
        patterns = (rf"(?<![\w-]){re.escape(text)}" if "." in text else re.escape(text) for text in self._titles)
        return any(re.search(pattern, folded) for pattern in patterns)


def _fold_ocr_lookalikes(address: str) -> str:
    """Map the characters that OCR confuses to a single form."""
    return fold_text(address).translate(_LOOK_ALIKE).replace("rn", "m")
