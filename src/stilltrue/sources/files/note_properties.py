"""Read what the top of a note says about it: its front matter, a `Date:` line, and its aliases and tags."""

import re
from contextlib import suppress
from datetime import date, datetime
from itertools import islice
from typing import NamedTuple

from stilltrue.clock import parse_time
from stilltrue.errors import UsageError
from stilltrue.sources.inputs import SourceInput, clean_field
from stilltrue.sources.written_dates import find_written_date

# A date further down belongs to something that the note tells of.
_TOP_LINES = 8
_MAX_LABEL_CHARACTERS = 200
_FRONT_FIELD = re.compile(
    r"(?:(title|date)|(?:date[ _-]?)?(created)(?:[ _-]?(?:at|on|date|time))?|(creation)[ _-]?date)\s*[:=](.*)",
    re.IGNORECASE,
)
_ENTRY_START = re.compile(r"^(?=[^\s-])", re.MULTILINE)
_YAML_LIST = re.compile(r"(?P<key>[^:\n]++):\s*+[\[-]")
# As a line of text, in bold, in a list or a table, or as a property of Logseq, Org or reStructuredText.
_DATE_LINE = re.compile(
    r"[\s>*_#+|:-]*+(?:(?:meeting |entry )?date(?: created| (?:and|&) time|/time)?|dated|created(?: on| at)?"
    r"|written(?: on)?|datum|fecha|data|dato|tarih|дата|日付|日期|날짜)[*_ ]*+[:：|][\s:*_<\[]*+(?P<written>.*\d.*)",
    re.IGNORECASE,
)
_LABEL = re.compile(r"(?:(?:- )?(?:alias(?:es)?|tags?) *(?::+|=)|#\+filetags:)(?=.*\w)", re.IGNORECASE)


class NoteProperties(NamedTuple):
    lines: list[str]
    """The note's first lines, without the front matter's title and time. Its other properties stay as text."""
    title: str | None
    time: datetime | None
    """From the front matter."""
    day: date | None
    """From a `Date:` line."""
    labels: list[str]
    """The lines that list its aliases and tags, which apply to all of its text."""


def read_properties(source: SourceInput, head: list[str]) -> NoteProperties:
    fields, properties, body = _split_front_matter(head)
    top = list(islice(filter(str.strip, body), _TOP_LINES))
    lines = (line for line in (*properties, *top) if _LABEL.match(line))
    labels = [label for line in lines if (label := clean_field(line.removeprefix("- ")))]
    labels = [label[:_MAX_LABEL_CHARACTERS] for label in labels[:2]]
    time, day = _front_matter_date(source, fields.get("date") or fields.get("created") or "")
    if not (time or day):
        day = _date_line(source, properties + top, properties + body)
    return NoteProperties([*properties, "\n", *body], fields.get("title"), time, day, labels)


def _split_front_matter(head: list[str]) -> tuple[dict[str, str], list[str], list[str]]:
    """Return the title and date of a YAML or TOML block at the top, its other lines, and the lines below it."""
    marks = [n for n, line in enumerate(head) if line.rstrip() in ("---", "+++")]
    if len(marks) < 2 or marks[0] != 0:
        return {}, [], head
    fields, others = {}, []
    for line in head[1 : marks[1]]:
        if match := _FRONT_FIELD.match(line):
            # In Obsidian a date is often a link to that day's note.
            name, value = (match[1] or "created").lower(), match[4].strip().strip("\"'")
            fields[name] = value if name == "title" else value.strip("[]")
        else:
            others.append(line)
    properties = "".join(map(_list_on_one_line, _ENTRY_START.split("".join(others))))
    return fields, properties.splitlines(keepends=True), head[marks[1] + 1 :]


def _list_on_one_line(entry: str) -> str:
    """Put a list's items beside its name. Any other entry stays as written, since templates leave invalid YAML."""
    if not (match := _YAML_LIST.match(entry)) or len(entry) > 20 * _MAX_LABEL_CHARACTERS:
        return entry
    import yaml

    try:
        # People write "#" before a tag, where YAML would start a comment. This loader makes only strings.
        loaded = yaml.load(entry.replace("#", "\ue000"), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return entry
    items = next(iter(loaded.values())) if isinstance(loaded, dict) else None
    if not (isinstance(items, list) and all(isinstance(item, str) for item in items)):
        return entry
    return f"{match['key']}: {', '.join(items)}\n".replace("\ue000", "#") if any(items) else ""


def _front_matter_date(source: SourceInput, written: str) -> tuple[datetime | None, date | None]:
    """Return a timestamp, or failing that a day that is written some other way."""
    # A note template holds a placeholder such as {{date}}, which is no mistake.
    if not any(character.isdigit() for character in written):
        return None, None
    try:
        return parse_time(written.partition(" #")[0], source.zone, source.date_order), None
    except UsageError as error:
        with suppress(UsageError):
            if day := find_written_date(written, source.date_order):
                return None, day
        source.note(f"The date in its front matter was not used. {error}")
        return None, None


def _date_line(source: SourceInput, top: list[str], head: list[str]) -> date | None:
    """A log with a `Date:` line above each entry has no one date."""
    matches = [match for line in head if (match := _DATE_LINE.match(line[:200]))]
    labels = [match.string[: match.start("written")] for match in matches]
    if not matches or labels.count(labels[0]) > 1 or not any(line.startswith(matches[0].string) for line in top):
        return None
    try:
        return find_written_date(matches[0]["written"], source.date_order)
    except UsageError as error:
        source.note(error.as_message("Its date line was not used. "))
        return None
