"""The display names and categories of desktop programs."""

import re
from functools import lru_cache

from stilltrue.sources.inputs import clean_field

DESKTOP_APP = "Desktop"
_NAMES = {
    "code": "VS Code",
    "google chrome": "Chrome",
    "chromium browser": "Chromium",
    "msedge": "Edge",
    "microsoft edge": "Edge",
    "brave browser": "Brave",
    "vivaldi stable": "Vivaldi",
    "firefox esr": "Firefox",
    "navigator": "Firefox",
    "xterm": "XTerm",
    "gnome terminal": "Terminal",
    "gnome terminal server": "Terminal",
    "windowsterminal": "Terminal",
    "winword": "Word",
    "powerpnt": "PowerPoint",
    "devenv": "Visual Studio",
}
# From the words that name a category to the programs in it.
APP_CATEGORIES = {
    "browser|web|internet|browsing|online": "chrome|chromium|firefox|librewolf|waterfox|floorp|zen|edge|brave|vivaldi"
    "|opera|safari|arc|orion|epiphany|falkon|qutebrowser|thorium|browser",
    "editor|ide|coding|programming": "vs code|code|vscodium|codium|cursor|windsurf|zed|sublime|g?vim|macvim|nvim"
    "|emacs|helix|nano|kate|gedit|geany|mousepad|notepad|textedit|texteditor|editor|xcode|visual studio|android studio"
    "|neovide|hx"
    "|(?:intellij|idea|pycharm|webstorm|goland|clion|rider|rustrover|phpstorm|rubymine)(?:64)?|eclipse|rstudio|spyder",
    "terminal|shell|console": "terminal|u?xterm|u?rxvt|konsole|console|ptyxis|alacritty|kitty|wezterm|foot|ghostty|st"
    "|iterm2?|warp|tilix|terminator|cmd|powershell|pwsh|mintty|[lq]x?terminal",
    "mail|email|e-mail|inbox": "mail|gmail|thunderbird|outlook|evolution|geary|mailspring|neomutt|mutt",
    "chat|messaging|messenger": "slack|discord|teams|signal|telegram|whatsapp|element|messages|mattermost|zulip",
    "meeting|call": "zoom|meet|facetime|webex|jitsi",
    "spreadsheet": "excel|calc|numbers|sheets",
}


@lru_cache(maxsize=256)
def display_name(program: str) -> str:
    """Return Kate for org.kde.kate, and VS Code for Code.exe."""
    affixes = r"(?i)\.exe$|^(?:org|com|io|net|dev|app|md|us)\.(?:.*\.)?|^jetbrains-"
    name = re.sub(affixes, "", clean_field(program) or "")[:60]
    known = _NAMES.get(re.sub(r"[-_ ]+", " ", name.lower()))
    return known or (name.capitalize() if name.isupper() or name.islower() else name) or "Unnamed"


def category_pattern(word: str) -> re.Pattern[str] | None:
    """Return a pattern for the programs in the category that a word such as "browser" names."""
    for words, names in APP_CATEGORIES.items():
        if re.fullmatch(f"(?:{words})s?", word, re.IGNORECASE):
            return re.compile(rf"\b(?:{names})\b", re.IGNORECASE)
    return None


def hosted_app_name(app: str, title: str | None, host: str) -> str:
    """Name the program that runs inside a terminal or a browser, from the window's title or the host."""
    if is_in_category("terminal", app):
        match = re.search(r"(?i)(?:^|: )(g?vim|nvim|emacs|nano|hx|helix|neomutt|mutt)\b|- (n?vim)\d*$", title or "")
        return match[1] or match[2] if match else ""
    return next((part for part in host.split(".")[:-1] if part not in ("www", "app", "web")), "")


@lru_cache(maxsize=256)
def is_in_category(kind: str, app: str) -> bool:
    pattern = category_pattern(kind)
    return bool(pattern and pattern.search(app))
