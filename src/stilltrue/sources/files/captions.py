"""Read meeting transcripts in WebVTT or SRT. A document is what one speaker said without a break."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

from stilltrue.documents import Document, Passage, digest
from stilltrue.errors import UnreadableInputError
from stilltrue.sources.chunking import MAX_CHUNK_TOKENS, TARGET_CHUNK_TOKENS, chunk_record, estimate_tokens
from stilltrue.sources.inputs import SourceInput, clean_field

MAX_MB = 32
_TIME = r"(?:(\d{1,3}):)?(\d\d?):(\d\d?)(?:[.,:](\d{1,3}))?"
_TIMING = re.compile(rf"^[ \t]*{_TIME} *--> *{_TIME}.*$", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>")
_MARKUP = re.compile(r"</?(?:[vcibu]|ruby|rt|lang|font)(?:[.\s][^<>]*)?>|<[\d:.]+>|\{\\[^{}]*\}")
_LABEL = re.compile(
    r"(?:-|>>)? *(?:([\w+][^:\[\]!?]{0,50}):(?!//|\d)|\[([^\[\]]{1,50})\]:?(?= *\S)|\(([^()]{1,50})\)$) *"
)
_LONG_PAUSE = 60


class _CaptionLine(NamedTuple):
    seconds: float
    speaker: str | None
    text: str


def is_captions(start: str) -> bool:
    return start.lstrip().startswith("WEBVTT") or bool(re.match(rf"\s*\d+\s+{_TIME} *-->", start))


def read_captions(source: SourceInput) -> Iterator[Document]:
    source.check_size_limit(MAX_MB)
    text = source.open_text().read()
    lines = _with_speakers(list(_lines(text)))
    if not lines:
        raise UnreadableInputError("It has no captions. Each needs a line such as 00:00:01.000 --> 00:00:04.000.")
    end = text.rstrip().rpartition("\n\n")[2]
    if re.fullmatch(r"(?:\d+\n)?\d[\d:.,>\- ]*", end):
        source.problem("It is cut short in its last caption. What comes before was read. Download it again.")
    stated = source.time_in_name() or source.date_in_name()
    if not stated:
        source.note(
            "It states no date, so it is dated by its last change. A date in its name, as 2026-03-02, sets one."
        )
    title = clean_field(re.sub(r"\.(?:transcript|cc|[a-z]{2}(?:-\w+)?)$", "", source.name or ""))
    thread = digest(*(f"{line.seconds} {line.text}" for line in lines[:3]), f"{stated:%F}" if stated else None).hex()
    for seconds, speaker, said in _turns(lines):
        at = str(timedelta(seconds=int(seconds)))
        passages = [Passage(passage.text, at) for passage in chunk_record(said)]
        content = digest(thread, str(seconds), speaker, *(passage.text for passage in passages))
        time = (stated or source.time) + timedelta(seconds=seconds)
        yield Document(
            content,
            "speech",
            passages,
            time,
            dated=stated is not None,
            key=f"{seconds} {speaker}",
            title=title,
            url=source.url,
            author=speaker,
            app="Transcript",
            thread=f"Transcript {thread}",
            own_words=said,
        )


def _lines(text: str) -> Iterator[_CaptionLine]:
    last = None
    for timing, following in pairwise([*_TIMING.finditer(text), None]):
        assert timing
        hours, minutes, seconds, fraction = timing.groups("0")[:4]
        start = int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}")
        # A caption ends at a blank line. After it may come a note, and the next one's number or name.
        body = text[timing.end() : following.start() if following else None]
        lines = re.sub(r"\A\n+(?=.+\n\n)", "\n", body).partition("\n\n")[0].strip().splitlines()
        if following and lines and "\n\n" not in body and lines[-1].strip().isdigit():
            lines.pop()
        # Automatic captions roll: each repeats the line before.
        is_rolling, speaker = len(lines) > 1 or timing[0].rstrip().endswith("%"), None
        for line in lines:
            for index, part in enumerate(_VOICE.split(line)):
                words = " ".join(html.unescape(_MARKUP.sub("", part)).split())
                if index % 2:
                    speaker = clean_field(words)
                elif words and not (is_rolling and (speaker, words) == last):
                    last = speaker, words
                    yield _CaptionLine(start, speaker, words)


def _with_speakers(lines: list[_CaptionLine]) -> list[_CaptionLine]:
    """Move labels such as "Ana:" out of the text. A speaker goes on until the next label."""
    named, speaker = [], None
    for line, label in zip(lines, _speaker_labels(lines), strict=True):
        if label:
            speaker = _label_name(label)
            line = line._replace(text=line.text[label.end() :])
        if line.text:
            named.append(line._replace(speaker=line.speaker or speaker))
    return named


def _speaker_labels(lines: list[_CaptionLine]) -> Iterator[re.Match[str] | None]:
    """Yield each line's label if it names a speaker. A single "Note: …" among unlabelled lines does not."""
    labels = [None if line.speaker else _LABEL.match(line.text) for line in lines]
    names = [_label_name(label) for label in labels]
    counts = Counter(filter(None, names))
    cues = len({line.seconds for line in lines})
    is_labelled = 2 * counts.total() >= cues or bool(names and names[0] and len(counts) > 1)
    # Zoom names the speaker of every caption, be that a phone number or "dave".
    is_all_labelled = len(counts) > 1 and 10 * counts.total() >= 9 * cues
    for index, (line, label, name) in enumerate(zip(lines, labels, names, strict=True)):
        opens = not index or lines[index - 1].seconds != line.seconds or line.text.startswith(("-", ">>"))
        # Three signs of a speaker, of which any two suffice.
        signs = _looks_like_name(name), bool(name and counts[name] > 1), is_labelled and opens
        yield label if sum(signs) >= 2 or (opens and is_all_labelled) else None


def _label_name(label: re.Match[str] | None) -> str | None:
    return clean_field(label[label.lastindex or 0]) if label else None


def _looks_like_name(name: str | None) -> bool:
    return bool(name and len(name.split()) <= 6 and not name.split()[-1][0].islower())


def _turns(lines: list[_CaptionLine]) -> Iterator[_CaptionLine]:
    """Join lines into turns. A long speech is cut at the end of a sentence, so that each part has its own time."""
    turn, size = [lines[0]], estimate_tokens(lines[0].text)
    for line in lines[1:]:
        tokens, last = estimate_tokens(line.text), turn[-1]
        ends_sentence = last.text.endswith((".", "?", "!", "。"))
        is_full = size + tokens > MAX_CHUNK_TOKENS or (size >= TARGET_CHUNK_TOKENS and ends_sentence)
        if is_full or line.speaker != last.speaker or abs(line.seconds - last.seconds) > _LONG_PAUSE:
            yield turn[0]._replace(text=" ".join(part.text for part in turn))
            turn, size = [], 0
        turn.append(line)
        size += tokens
    yield turn[0]._replace(text=" ".join(part.text for part in turn))
