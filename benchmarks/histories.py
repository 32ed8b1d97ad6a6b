"""Read the made-up project histories in data/projects. Its README has the format."""

import re
from dataclasses import dataclass, field

from corpora import OWN

_TAG = re.compile(r"<([drwsyp])(?: (\d+))?(?: (replaces|repeats) ([\d, ]+))?>(.*?)</\1>", re.DOTALL)
_TURN = re.compile(r"^(?:## (\S+) (\S+)[^\n]*|([UA]): )", re.MULTILINE)


@dataclass(frozen=True)
class Label:
    tag: str
    number: int | None
    replaces: tuple[int, ...]
    repeats: tuple[int, ...]
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Turn:
    conversation: int
    day: str
    assistant: str
    is_user: bool
    text: str
    labels: list[Label]

    def label_at(self, start: int, end: int) -> Label | None:
        """Return the label that covers most of a span, or that lies inside it."""
        for label in self.labels:
            if 2 * (min(end, label.end) - max(start, label.start)) > min(end - start, label.end - label.start):
                return label
        return None


@dataclass(frozen=True)
class History:
    name: str
    turns: list[Turn] = field(default_factory=list)

    def outcomes(self) -> tuple[set[int], set[int]]:
        """Return the numbers of the decisions and rules that hold at the end, and of those that were reversed."""
        labels = [label for turn in self.turns for label in turn.labels]
        made = {label.number for label in labels if label.tag in "dry" and not label.repeats}
        reversed_ = {self.original(number) for label in labels for number in label.replaces}
        return made - reversed_, made & reversed_

    def original(self, number: int | None) -> int | None:
        """Return the number of the statement that this one repeats, or else its own."""
        for label in (label for turn in self.turns for label in turn.labels):
            if label.number == number and label.repeats:
                return self.original(label.repeats[0])
        return number


def read_histories(part: str) -> list[History]:
    return [_parse(path.stem, path.read_text("utf-8")) for path in sorted((OWN / "projects" / part).glob("*.txt"))]


def _parse(name: str, text: str) -> History:
    history, marks = History(name), list(_TURN.finditer(text))
    conversation, day, assistant = 0, "", ""
    for mark, end in zip(marks, [*(mark.start() for mark in marks[1:]), len(text)], strict=True):
        if mark[1]:
            conversation, day, assistant = conversation + 1, mark[1], mark[2]
        else:
            history.turns.append(Turn(conversation, day, assistant, mark[3] == "U", *_untag(text[mark.end() : end])))
    return history


def _untag(tagged: str) -> tuple[str, list[Label]]:
    text, labels, at = "", [], 0
    for match in _TAG.finditer(tagged):
        text, at = text + tagged[at : match.start()], match.end()
        others = tuple(map(int, re.findall(r"\d+", match[4] or "")))
        links = others * (match[3] == "replaces"), others * (match[3] == "repeats")
        labels.append(Label(match[1], match[2] and int(match[2]), *links, len(text), len(text + match[5]), match[5]))
        text += match[5]
    return (text + tagged[at:]).rstrip(), labels
