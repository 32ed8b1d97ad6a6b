"""Read WhatsApp's exported chats, from iOS and Android. Dates and notices follow the phone's language."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, time

from stilltrue.clock import localize
from stilltrue.documents import Document, digest
from stilltrue.sources.chunking import chunk_record
from stilltrue.sources.date_orders import DateOrderDetector, NumericDate
from stilltrue.sources.inputs import MB, SourceInput, clean_field

_HALF = r"[ap]\.?\s?m\.?|[上下中]午|[早晚]上|凌晨|午[前後]|오[전후]|vorm\.|nachm\.|morgens|mittags|abends|[صم]"
_AFTER_NOON = re.compile(r"p|[下中]午|晚上|午後|오후|nachm|mittags|abends|م", re.IGNORECASE)
_DATE = r"(?P<first>\d{1,4})(?P<separator>[./-]) ?(?P<second>\d\d?)[./-] ?(?P<third>\d{1,4})\.?"
_CLOCK = rf"(?:(?P<before>{_HALF})\s?)?(?P<h>\d\d?)[:.](?P<m>\d\d)(?:[:.](?P<s>\d\d))?(?:[\s_]?(?P<after>{_HALF}))?"
_STAMP = re.compile(
    rf"[\ufeff\u200e\u200f ]*+(?P<ios>\[)?{_DATE}(?P<comma>[,،])?\s(?:(?:à|às|um|kl\.?|klo)\s)?{_CLOCK}"
    r"(?(ios)\](?:\s-)?|(?:\s[-–]|(?<=:\d\d:\d\d):))\s",
    re.IGNORECASE,
)
# A notice has no author, but may quote a group's name with a colon in it.
_AUTHOR = re.compile(r"((?:[^:\"“\n]|[\"“][^:\"”\n]*+[\"”]){1,80}):(?!//)[ ]?")
_DIRECTION = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_LOG_LEVEL = re.compile(r"\b(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|FATAL|CRITICAL|[Ee]rror|[Ww]arning|info)\b")
_FILE_NAME = re.compile(
    r".*?WhatsApp(?:[ -]?(?:chat|sohbeti))?(?: ?[-–]| (?:with|mit|con|com|avec|met|med|z|с|dengan))?"
    r" (.+?)(?: ?\(\d+\))?",
    re.IGNORECASE,
)
_MEDIA = r"[^\n]{1,100}\.(?:jpe?g|png|webp|gif|mp4|mov|mp3|m4a|opus)"
_PLACEHOLDER = re.compile(
    rf"\u200e?<\w[\w ]{{0,20}}: {_MEDIA}>|^\u200e?{_MEDIA} \([\w ]{{1,30}}\)$|\u200e?<This message was edited>$"
    r"|\u200e<[\w .]{1,50}>$|\u200e\w+ omitted$"
    r"|\A<\w+(?: \w+){1,4}>$|\A(?:This message was deleted|You deleted this message|Missed \w+ call|null)\.?\Z",
    re.MULTILINE,
)


def is_whatsapp(start: str, name: str) -> bool:
    """Tell a chat from a log or a diary, which have dated lines too."""
    lines = [line for line in start.splitlines() if line.strip()]
    stamps = [stamp for line in lines if (stamp := _STAMP.match(line))]
    if not any(map(_STAMP.match, lines[:4])):
        return False
    if "whatsapp" in name.lower() or name.startswith("_chat") or "end-to-end" in start:
        return True
    authors = Counter(author[1] for stamp in stamps if (author := _AUTHOR.match(stamp.string, stamp.end())))
    is_chat = stamps[0]["comma"] or 1 < len(authors) < authors.total()
    return bool(is_chat and 3 * authors.total() >= len(stamps) and not any(map(_LOG_LEVEL.search, authors)))


def read_whatsapp(source: SourceInput) -> Iterator[Document]:
    detector, speakers = DateOrderDetector(in_sequence=True), dict[str, None]()
    for number, stamp, author, _ in _messages(source):
        detector.add_date(NumericDate(*stamp.group(*NumericDate._fields)), f"Line {number}")
        if author and len(speakers) < 4:
            speakers[author] = None
    order = detector.detect_order(source.date_order)
    named = _FILE_NAME.fullmatch(source.name or "")
    participants = ", ".join(sorted(list(speakers)[:3])) + (", …" if len(speakers) > 3 else "")
    title = clean_field(named[1] if named else participants)
    before, minute, repeats = None, None, Counter[bytes]()
    for number, stamp, author, raw_text in _messages(source):
        text = _strip_placeholders(raw_text)
        if not (author and (passages := chunk_record(text))):
            continue
        if (written := _time(stamp, order)) is None:
            source.problem(f"Line {number}: {stamp[0].strip()} is no time, where the others are in {order} order.")
            continue
        # Identity uses the minute, so both phones' exports agree. The previous message's minute tells apart the
        # chats that a message was forwarded to. Chat names cannot, since each phone has its own.
        if (now := written.isoformat(timespec="minutes")) != minute:
            before, minute = minute, now
            repeats.clear()
        words = digest(author, *(passage.text for passage in passages))
        repeats[words] += 1
        # The key ignores the order of day and month, so reading again in the other order corrects the date.
        key = digest(*stamp.group("first", "second", "third", "h", "m", "before", "after"), words, repeats[words])
        yield Document(
            digest("WhatsApp", before, minute, words, repeats[words]),
            "message",
            passages,
            localize(written, source.zone),
            dated=True,
            key=key.hex(),
            title=title,
            author=author,
            app="WhatsApp",
            thread=f"WhatsApp {title}",
            own_words=text,
        )


def _messages(source: SourceInput) -> Iterator[tuple[int, re.Match[str], str | None, str]]:
    """Yield each message's line number, timestamp, author (`None` for a notice) and text."""
    file = source.open_text()
    header: tuple[int, re.Match[str], str | None] | None = None
    lines: list[str] = []
    size = 0
    for number, line in enumerate(iter(lambda: file.readline(MB), ""), 1):
        stamp = _STAMP.match(line)
        # A message has at most 65,536 characters, so more than this is something else, and is taken in parts.
        if stamp or size > MB:
            if header:
                yield *header, "".join(lines)
            lines, size = [], 0
        if stamp:
            author = _AUTHOR.match(line, stamp.end())
            header = number, stamp, author and clean_field(_DIRECTION.sub("", author[1]).lstrip("~ \u202f"))
            line = line[(author or stamp).end() :]
        lines.append(line)
        size += len(line)
    if header:
        yield *header, "".join(lines)


def _strip_placeholders(text: str) -> str:
    """Remove the placeholders for media and deleted messages."""
    text = _PLACEHOLDER.sub("", text.strip()).strip()
    # iOS opens its own notices with this mark. A poll, a place and a document have it too.
    is_notice = text.startswith("\u200e") and "\n" not in text and ": " not in text
    return "" if is_notice else _DIRECTION.sub("", text)


def _time(stamp: re.Match[str], order: str) -> datetime | None:
    day, hour = NumericDate(*stamp.group(*NumericDate._fields)).to_date(order), int(stamp["h"])
    if (half := stamp["before"] or stamp["after"]) and hour <= 12:
        hour = hour % 12 + 12 * bool(_AFTER_NOON.match(half))
    try:
        return datetime.combine(day, time(hour, int(stamp["m"]), int(stamp["s"] or 0))) if day else None
    except ValueError:
        return None
