"""Extract the part of a watched page that gives a fact's value."""

import io
import json
import re
from typing import Any

from stilltrue.documents import sanitize_text
from stilltrue.errors import UnreadableInputError, UsageError
from stilltrue.messages import user_message
from stilltrue.net import FetchedPage
from stilltrue.sources.files import html
from stilltrue.sources.inputs import MB, detect_encoding
from stilltrue.sources.markup.html_display import apply_display

MAX_CHARACTERS = 1000
# A short line such as "Sat 9-13" or "Sun closed" is part of a list, however it is marked up.
_ENTRY = re.compile(r"(?=.{0,60}$).*(?:\d|\bclosed\b).*", re.IGNORECASE)


def extract_excerpt(page: FetchedPage, select: str | None, line: str | None) -> str:
    if len(page.body) > html.MAX_MB * MB:
        raise UnreadableInputError(f"It is over {html.MAX_MB} MB. Watch a smaller page.")
    text = io.TextIOWrapper(io.BytesIO(page.body), page.charset or detect_encoding(page.body), "replace").read()
    if "html" in page.media_type or text.lstrip()[:15].lower().startswith(("<!doctype html", "<html")):
        text = _select_from_html(text, select, whole=bool(line))
    elif select:
        text = _select_from_json(text, select)
    lines = [" ".join(entry.split()) for entry in sanitize_text(text).splitlines() if entry.strip()]
    if line:
        lines = _matching_lines(lines, " ".join(line.split()).casefold())
    value = "; ".join(entry.removeprefix("- ") for entry in lines).replace(".; ", ". ").replace(":; ", ": ")
    if not value:
        wanted = " and ".join(repr(part) for part in (select, line) if part)
        problem = f"Nothing in it {f'matches {wanted}' if wanted else 'is text'}. Has it changed?"
        raise UnreadableInputError(user_message("page_part_needed", problem=problem))
    if len(value) > MAX_CHARACTERS:
        problem = f"That is {len(value):,} characters, and a value has at most {MAX_CHARACTERS:,}."
        raise UnreadableInputError(user_message("page_part_needed", problem=problem))
    return value


def _select_from_html(text: str, select: str | None, *, whole: bool) -> str:
    from cssselect import SelectorError

    page = html.parse_html(text)
    try:
        selected = page.cssselect(select)[:MAX_CHARACTERS] if select else []
    except SelectorError as error:
        raise UsageError(
            f"{str(select)[:100]!r} is no CSS selector ({error}). One looks like `#hours` or `.status`."
        ) from error
    apply_display(page, number_lists=False)  # A value lists the items without their bullets or numbers.
    if not select:
        selected = [page if whole else html.extract_article(page)]
    return "\n".join(map(html.visible_text, selected))


def _select_from_json(text: str, path: str) -> str:
    try:
        value: Any = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnreadableInputError(
            "It is neither HTML nor JSON, so --select has nothing to pick. Use --line."
        ) from error
    try:
        for step in filter(None, path.replace("[", ".").replace("]", "").removeprefix("$").split(".")):
            value = value[int(step)] if isinstance(value, list) else value[step]
    except (LookupError, TypeError, ValueError):
        return ""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _matching_lines(lines: list[str], words: str) -> list[str]:
    """Keep the lines that contain `words`. A line of only those words is a heading, and brings what is under it."""
    kept = []
    for number, line in enumerate(lines):
        if line.casefold().strip("-:# ") == words.strip(":") and (under := lines[number + 1 : number + 50]):
            is_listed = [entry.startswith("- ") or " | " in entry or bool(_ENTRY.fullmatch(entry)) for entry in under]
            count = max([*is_listed, False].index(False), 1) if not line.startswith("- ") else 1
            kept += [line.strip(":# ") + ":", *under[:count]]
        elif words in line.casefold():
            kept.append(line)
    return kept
