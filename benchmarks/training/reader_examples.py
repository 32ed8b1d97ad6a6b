"""Turn made-up lives into the reader's training examples. Each epoch draws other wordings and other negatives."""

import random
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from lives import Label, Life, overlap

from stilltrue.answer.extractive import passages
from stilltrue.models.embedders.protocol import Embedder
from stilltrue.models.reader.encoding import ReaderPassage
from stilltrue.models.reader.model import SPAN_ROLES
from stilltrue.text.sentence_windows import speaker_label, window_spans
from stilltrue.text.terms import content_terms
from stilltrue.text.value_kinds import value_kind_flags

ROLE_OF_SIGN = dict(zip("=~-+", range(len(SPAN_ROLES)), strict=True)) | {">": 0}
# Read alone, a change often does not say what it is about, so to miss one is a small fault.
CHANGE_ALONE = 0.4
# Shares of the questions: those followed from a passage on another matter, and those put after another question.
WRONG_ANCHOR, AFTER_ANOTHER = 0.1, 0.05
# The share for which the user's own records have no author, as a file has none.
NO_AUTHOR = 0.25


@dataclass(frozen=True)
class Target:
    passage: ReaderPassage
    spans: list[tuple[int, int, int]]  # Start, end and role. None at all where nothing answers.
    weight: float = 1.0


@dataclass(frozen=True)
class Example:
    question: str
    targets: list[Target]
    follows_first: bool


class Examples:
    def __init__(self, life: Life, embedder: Embedder) -> None:
        self.life, self.records = life, life.records
        self.vectors = embedder.embed([record["text"] for record in life.records])
        wordings = [wording for question in life.questions for wording in asked_as(question)]
        self.asked = dict(zip(wordings, embedder.embed(wordings), strict=True))
        self.terms = [content_terms(f"{record['author']} {record['text']}") for record in life.records]
        self.labels: dict[tuple[str, int], list[Label]] = {}
        for label in life.labels:
            self.labels.setdefault((label.key, int(label.ref[1:]) - 1), []).append(label)
        self.keys, self.changes = [set() for _ in life.records], [[] for _ in life.records]
        for (key, number), found in self.labels.items():
            self.keys[number].add(key)
            self.changes[number] += [label for label in found if label.sign in ">-"]

    def draw(self, rng: random.Random) -> list[Example]:
        return [example for question in self.life.questions for example in self._of_question(question, rng)]

    def _of_question(self, question: dict, rng: random.Random) -> list[Example]:
        text, key = rng.choice(asked_as(question)), question["key"]
        words = content_terms(text)
        match = self.vectors @ self.asked[text] + [0.5 * len(words & own) / max(len(words), 1) for own in self.terms]
        own = sorted(number for name, number in self.labels if name == key)
        if "after" not in question and rng.random() < AFTER_ANOTHER:
            text = f"{self._question_before(key, own, rng)} {text}"
        text = text.lower().rstrip("?") if rng.random() < 0.15 else text
        values = [label.value for number in own for label in self.labels[key, number]]
        # A record that has the value but no label may or may not give it, so it teaches nothing.
        others = [
            number
            for number in np.argsort(-match).tolist()
            if number not in own and not any(overlap(value, self.records[number]["text"]) for value in values)
        ]

        user = None if rng.random() < NO_AUTHOR else "user"

        def target(number: int, *, is_alone: bool) -> Target:
            return self._target(number, self.labels.get((key, number), []), words, is_alone, user, rng)

        true = [number for number in own if self.labels[key, number][0].sign in "=>+"]
        anchor = (true[0] if rng.random() < 0.8 else rng.choice(true)) if true else others[0]
        is_misled = rng.random() < WRONG_ANCHOR
        anchor = others[0] if is_misled else anchor
        later = [number for number in own if number > anchor]
        is_followed = bool(later) or is_misled or rng.random() < 0.35
        alone = [number for number in own if number != anchor and rng.random() < 0.6][:2]
        alone += [] if is_followed else [anchor]
        near = [number for number in others[:5] if number != anchor]
        alone += near[:1] + rng.sample(near[1:], 0 if is_followed else 1)
        examples = [Example(text, [target(number, is_alone=True) for number in alone], False)]
        if is_followed:
            sequels = rng.sample(later, min(len(later), 3)) + self._decoys(anchor, values, others, match, rng)
            targets = [target(anchor, is_alone=True), *(target(number, is_alone=False) for number in sequels)]
            examples.append(Example(text, targets, True))
        return examples

    def _question_before(self, key: str, own: list[int], rng: random.Random) -> str:
        """Another question, if possible one that the same record answers. Only the last question is to be answered."""
        others = [one for one in self.life.questions if one["key"] != key and "after" not in one]
        beside = [one for one in others if any(one["key"] in self.keys[number] for number in own)]
        return rng.choice(rng.choice(beside or others)["wordings"])

    def _decoys(
        self, anchor: int, values: list[str], others: list[int], match: np.ndarray, rng: random.Random
    ) -> list[int]:
        """Later records that resemble the anchor. Above all, those that change a like value or another of its own."""
        scores, kinds = (
            self.vectors @ self.vectors[anchor] + 0.5 * match,
            value_kind_flags(f"is {' '.join(values[:1])}"),
        )

        def hardness(number: int) -> float:
            changes = self.changes[number]
            is_alike = any(kinds & value_kind_flags(f"is {label.value}") for label in changes)
            is_beside = any(label.key in self.keys[anchor] for label in changes)
            return scores[number] + 0.12 * bool(changes) + 0.15 * is_alike + 0.2 * is_beside + rng.gauss(0, 0.08)

        return sorted((number for number in others if number > anchor), key=hardness, reverse=True)[:3]

    def _target(
        self, number: int, labels: list[Label], words: set[str], is_alone: bool, user: str | None, rng: random.Random
    ) -> Target:
        record = self.records[number]
        text = record["text"]
        start, end = max(
            window_spans(text),
            key=lambda span: (
                sum(span[0] <= label.start and label.end <= span[1] for label in labels),
                len(words & content_terms(text[span[0] : span[1]])),
            ),
        )
        before = next((r for r in reversed(self.records[:number]) if r["thread"] == record["thread"]), None)
        previous = None
        if before and not start and passages.is_reply(text, before["text"], seconds(record) - seconds(before)):
            previous = speaker(before, user), before["text"]
        title = record["thread"] if rng.random() < 0.75 else None
        spans = [
            (label.start - start, label.end - start, ROLE_OF_SIGN[label.sign])
            for label in labels
            if start <= label.start and label.end <= end
        ]
        weight = CHANGE_ALONE if is_alone and labels and labels[0].sign in ">-" else 1.0
        return Target(passages.build_passage(text[start:end], speaker(record, user), title, previous), spans, weight)


def asked_as(question: dict) -> list[str]:
    """A follow-up is read together with the question before it."""
    return [f"{question['after']} {text}" if "after" in question else text for text in question["wordings"]]


def speaker(record: dict, user: str | None) -> str:
    author = user if record["author"] == "user" else record["author"]
    return speaker_label(author, author == "user")


def seconds(record: dict) -> float:
    return datetime.fromisoformat(record["time"]).timestamp()
