"""Read and check the made-up statements. data/statements/README.md gives their format."""

import re
import sys
import zlib
from collections import Counter
from dataclasses import dataclass, field
from itertools import compress
from operator import not_
from pathlib import Path

from stilltrue.models.statements.encoding import ATTRIBUTE_LABELS, CharSpan

FOLDER = Path(__file__).with_name("data") / "statements"


@dataclass(frozen=True)
class Label:
    """One claim."""

    subject: str | CharSpan
    attribute: str | None
    """One of `ATTRIBUTES`, unless the message's own words name it."""
    named: CharSpan | None
    """The words for the attribute, or for a tool's purpose."""
    value: CharSpan
    has_ended: bool


@dataclass
class Message:
    text: str
    labels: list[Label]
    asked: list[CharSpan]
    idle: list[CharSpan]
    ends: list[int] = field(default_factory=list)
    """The places of the first message's claims that it ends."""
    style: str = ""
    """`~` for loose, `?` for unclear."""


def read_groups(path: Path) -> list[list[Message]]:
    groups, faults = [], []
    for number, line in enumerate(["", *path.read_text("utf-8").splitlines()[1:]], 1):
        if not line.strip():
            groups.append([])
            continue
        try:
            groups[-1].append(later_message(line, groups[-1][0]) if groups[-1] else message_of(line))
        except ValueError as error:
            faults.append(f"{path}:{number}: {error}")
    if faults:
        raise ValueError("\n".join(faults))
    return [group for group in groups if group]


def split_groups(files: str = "train/*") -> tuple[list[list[Message]], list[list[Message]]]:
    """The groups to train on, and the tenth that is kept back."""
    groups = [group for path in sorted(FOLDER.glob(files)) for group in read_groups(path)]
    is_kept = [zlib.crc32(group[0].text.encode()) % 10 == 0 for group in groups]
    return list(compress(groups, map(not_, is_kept))), list(compress(groups, is_kept))


def later_message(line: str, first: Message) -> Message:
    if not (match := re.fullmatch(r"(0|[1-9]+)([~?]?) (.+)", line)):
        raise ValueError("A later line begins with 0, 1, 1~ or the like. Leave an empty line before a new group.")
    message = message_of(match[3])
    message.ends, message.style = [int(digit) - 1 for digit in match[1].strip("0")], match[2]
    if any(place >= max(len(first.labels), 1) for place in message.ends):
        raise ValueError("The first message has no claim with that number.")
    return message


def message_of(line: str) -> Message:
    marked, _, claims = line.partition(" => ")
    message = Message("", [], [], [])
    values: list[CharSpan] = []
    for part in re.split(r"(\{[^{}]*\}|<[^<>]*>|\[[^][]*\])", marked.strip()):
        spans = {"{}": message.asked, "<>": message.idle, "[]": values}.get(part[:1] + part[-1:])
        if spans is not None:
            part = part[1:-1]
            spans.append((len(message.text), len(message.text) + len(part)))
        message.text += part
    message.labels = [label_of(claim, message.text) for claim in claims.split(" ; ") if claim.strip()]
    message.labels += [Label("I", None, value, value, False) for value in values]
    return message


def label_of(claim: str, text: str) -> Label:
    parts = [part.strip() for part in claim.split(" | ")]
    if len(parts) != 3:
        raise ValueError(f"{claim!r} is not `subject | attribute | value`.")
    subject, attribute, value = parts
    purpose = attribute.removeprefix("tool for ")
    known = attribute if attribute in ATTRIBUTE_LABELS else "tool" if purpose != attribute else None
    place = find(value.removeprefix("-"), text, 0)
    return Label(
        subject if subject in ("I", "we") else find(subject, text, place[0]),
        known,
        None if known == attribute else find(purpose, text, place[0]),
        place,
        value.startswith("-"),
    )


def find(words: str, text: str, near: int) -> CharSpan:
    found = [match.span() for match in re.finditer(rf"(?<![^\W_]){re.escape(words)}(?![^\W_])", text, re.IGNORECASE)]
    if not (words and found):
        raise ValueError(f"{words!r} is not in the message as whole words, and is no listed name.")
    return min(found, key=lambda span: abs(span[0] - near) + 40 * (span[0] > near > 0))


if __name__ == "__main__":
    for given in sys.argv[1:]:
        try:
            read = read_groups(Path(given))
        except ValueError as error:
            print(error)
            continue
        kinds = Counter(f"change{one.style}" if one.ends else "no change" for group in read for one in group[1:])
        print(f"{given}: {len(read)} groups, {dict(kinds)}")
