"""Read WhatsApp's exported chats, from iOS and Android. Dates and notices follow the phone's language."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import chain, islice, pairwise
from typing import NamedTuple

from stilltrue.clock import localize
from stilltrue.documents import WHATSAPP_APP, Document, digest
from stilltrue.sources.chats.whatsapp_placeholders import PlaceholderFilter, identifying_text, remove_direction_marks
from stilltrue.sources.chats.whatsapp_stamps import (
    STAMP,
    match_author,
    stamp_form,
    stamp_time,
    time_of_day,
    written_date,
)
from stilltrue.sources.chunking import chunk_message, chunk_record
from stilltrue.sources.date_orders import DateOrderDetector
from stilltrue.sources.inputs import MB, SourceInput, clean_field

_APP_NAME = re.compile("whatsapp|واتساب|واتس.?اپ|וו?א?טסאפ", re.IGNORECASE)
_LOG_LEVEL = re.compile(r"\b(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|FATAL|CRITICAL|[Ee]rror|[Ww]arning|info)\b")
_FILE_NAME = re.compile(
    r".*?WhatsApp(?:[ -]?(?:chat|sohbeti))?(?: ?[-–]| (?:with|mit|con|com|avec|met|med|z|с|dengan))?"
    r" (.+?)(?: ?\(\d+\))?",
    re.IGNORECASE,
)
_WITH = re.compile(r"^(?:مع|עם|با) ")
_ENCRYPTION_NOTICE = re.compile(r"\W*Messages .{0,60}end-to-end encrypt")
_MAX_NAME_WORDS = 6
_OPENING_ENTRIES = 50
_MIN_NOTICE_CHARACTERS = 80


class _Entry(NamedTuple):
    """A line with a stamp, and the lines under it."""

    number: int
    stamp: re.Match[str]
    author: str | None
    text: str
    pasted: str = ""
    """Further lines of the message, from the first one that looks like a notice."""


def is_whatsapp(start: str, name: str) -> bool:
    """Tell a chat from a log or a diary, which have dated lines too."""
    lines = [line for line in start.splitlines() if line.strip()]
    if not any(map(STAMP.match, lines[:4])):
        return False
    entries = list(_entries(lines))
    authors = Counter(entry.author for entry in entries if entry.author)
    if _is_surely_chat(name, entries[:_OPENING_ENTRIES]):
        return bool(authors) or name.startswith(("_chat", "WhatsApp Chat")) or any(map(_tells_of_encryption, entries))
    named = [entry for entry in entries if entry.author and len(entry.author.split()) <= _MAX_NAME_WORDS]
    if not named or any(map(_LOG_LEVEL.search, authors)):
        return False
    has_comma = bool(named[0].stamp["comma"])
    is_of_people = len(authors) == 1 or "chat" in name.lower() or all(map(_is_full_name, authors))
    if has_comma and is_of_people and len(named) == len(entries):
        return True
    # A notice mostly names someone who writes. In a diary, the lines without a colon name nobody.
    unexplained = sum(
        not (one.author or any(author in one.text for author in authors)) for one in entries if one.number > 1
    )
    return (has_comma or len(authors) < authors.total()) and 4 * unexplained <= len(named) and _has_reply(named)


def _is_surely_chat(name: str, opening: list[_Entry]) -> bool:
    """Whether the file's name, a notice, or several people's full names show that it is a chat."""
    people = [entry.author for entry in opening if entry.author and _is_full_name(entry.author)]
    is_by_people = 2 * len(people) > len(opening) and 1 < len(set(people)) < len(people) and opening[0].stamp["comma"]
    is_named = _APP_NAME.search(name) or name.startswith("_chat")
    return bool(is_named or is_by_people or any(map(_tells_of_encryption, opening)))


def _tells_of_encryption(entry: _Entry) -> bool:
    return bool(_ENCRYPTION_NOTICE.match(entry.text))


def _is_full_name(author: str) -> bool:
    return author.startswith("+") or (" " in author and author.istitle())


def _has_reply(entries: list[_Entry]) -> bool:
    """Whether someone answers within the hour, or the next. A diary's labels, such as "Lunch:", lie further apart."""
    for first, second in pairwise(entries):
        earlier, later = time_of_day(first.stamp), time_of_day(second.stamp)
        is_same_day = written_date(first.stamp) == written_date(second.stamp)
        if first.author != second.author and is_same_day and earlier and later and later.hour - earlier.hour in (0, 1):
            return True
    return False


def read_whatsapp(source: SourceInput) -> Iterator[Document]:
    detector, placeholders, speakers = DateOrderDetector(in_sequence=True), PlaceholderFilter(), dict[str, None]()
    for entry in _entries(_lines(source)):
        detector.add_date(written_date(entry.stamp), f"Line {entry.number}")
        placeholders.observe(entry.stamp, entry.text)
        if entry.author and len(speakers) < 4:
            speakers[entry.author] = None
    order, ids = detector.detect_order(source.date_order), _MessageIds()
    named = _FILE_NAME.fullmatch(source.name or "")
    participants = ", ".join(sorted(list(speakers)[:3])) + (", …" if len(speakers) > 3 else "")
    chat = clean_field(named[1] if named else participants)
    title = clean_field(_WITH.sub("", remove_direction_marks(chat or "")))
    for entry in _messages(source, order):
        text = "" if _is_opening_notice(entry) else placeholders.written_text(entry.stamp, entry.text + entry.pasted)
        if (written := stamp_time(entry.stamp, order)) is None:
            if text:
                stamp = remove_direction_marks(entry.stamp[0]).strip()
                source.problem(f"Line {entry.number}: {stamp} is no time, where the others are in {order} order.")
            continue
        content, key = ids.identify(entry, written, text)
        if passages := chunk_message(text):
            message = Document(
                content,
                "message",
                passages,
                localize(written, source.zone),
                dated=True,
                key=key,
                title=title,
                author=entry.author,
                app=WHATSAPP_APP,
                thread=f"{WHATSAPP_APP} {chat}",
                own_words=text,
            )
            yield source.choose_wording(message, partial(chunk_record, text))


class _MessageIds:
    """Identity uses the minute, so both phones' exports agree.

    The previous message's minute tells apart the chats that a message was forwarded to. Chat names cannot, since each
    phone has its own.
    """

    def __init__(self) -> None:
        self._before: str | None = None
        self._minute: str | None = None
        self._repeats = Counter[bytes]()

    def identify(self, entry: _Entry, written: datetime, text: str) -> tuple[bytes, str]:
        """Return the next message's content digest and key."""
        minute, author = written.isoformat(timespec="minutes"), entry.author
        # These alone count as previous messages, so that reading more kinds of message changes no stored id.
        passages = chunk_record(identifying_text(entry.text)) if author and author.count('"') != 1 else []
        if passages and minute != self._minute:
            self._before, self._minute = self._minute, minute
            self._repeats.clear()
        words = digest(author, *(passage.text for passage in passages)) if passages else digest(minute, author, text)
        self._repeats[words] += 1
        before, repeats = self._before if minute == self._minute else self._minute, self._repeats[words]
        # The key ignores the order of day and month, so reading again in the other order corrects the date.
        stamp = entry.stamp.group("first", "second", "third", "h", "m", "before", "after")
        key = digest(*stamp, words if passages else digest(author, text), repeats)
        return digest(WHATSAPP_APP, before, minute, words, repeats), key.hex()


def _messages(source: SourceInput, order: str) -> Iterator[_Entry]:
    """Yield the entries that are no notices. In a file that may be no chat at all, every entry counts."""
    entries = _entries(_lines(source))
    opening = list(islice(entries, _OPENING_ENTRIES))
    is_surely_chat = _is_surely_chat(source.zip_path.name if source.zip_path else source.name or "", opening)
    message: _Entry | None = None
    authorless: list[_Entry] = []
    for entry in chain(opening, entries):
        if not entry.author and entry.number and is_surely_chat:
            authorless += [entry] if message else []
            continue
        if message:
            yield _with_pasted_lines(message, authorless, entry, order)
        message, authorless = entry, []
    if message:
        yield _with_pasted_lines(message, authorless, None, order)


def _is_opening_notice(entry: _Entry) -> bool:
    """The notice about encryption names the app in most languages."""
    is_unsigned = not entry.author or bool(entry.stamp["ios"] and entry.text.startswith("\u200f"))
    return (
        entry.number == 1
        and is_unsigned
        and len(entry.text) > _MIN_NOTICE_CHARACTERS
        and bool(_APP_NAME.search(entry.text))
    )


def _with_pasted_lines(message: _Entry, authorless: list[_Entry], following: _Entry | None, order: str) -> _Entry:
    """A dated line in a message, as in a pasted timetable, is told from a notice by its form, time or length."""
    if not authorless:
        return message
    earliest = stamp_time(message.stamp, order) or datetime.min
    latest = (following and stamp_time(following.stamp, order)) or datetime.max
    pasted = [
        entry.stamp[0] + entry.text
        for entry in authorless
        if message.text.rstrip().endswith(":")
        or "\n" in entry.text.strip()
        or stamp_form(entry.stamp) != stamp_form(message.stamp)
        or not earliest <= (stamp_time(entry.stamp, order) or datetime.min) <= latest
        if not _tells_of_encryption(entry)
    ]
    return message._replace(pasted="".join(pasted))


def _lines(source: SourceInput) -> Iterator[str]:
    file = source.open_text()
    return iter(lambda: file.readline(MB), "")


def _entries(lines: Iterable[str]) -> Iterator[_Entry]:
    """Lines above the first stamp, as in a chat that was cut by hand, are an entry with that stamp and the number 0."""
    header: tuple[int, re.Match[str], str | None] | None = None
    pending: list[str] = []
    size = 0
    for number, line in enumerate(lines, 1):
        stamp = STAMP.match(line)
        if stamp and not header and "".join(pending).strip("\ufeff \r\n"):
            header = 0, stamp, None
        # A message has at most 65,536 characters, so more than this is something else, and is taken in parts.
        if stamp or size > MB:
            if header:
                yield _Entry(*header, "".join(pending))
            pending, size = [], 0
        if stamp:
            author = match_author(stamp)
            header = number, stamp, author and clean_field(remove_direction_marks(author[1]).lstrip("~ \u202f"))
            line = line[(author or stamp).end() :]
        pending.append(line)
        size += len(line)
    if header:
        yield _Entry(*header, "".join(pending))
