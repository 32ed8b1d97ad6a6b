"""Turn made-up statements and lives into the statement model's examples. Each epoch draws other negatives."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from corpora import OWN
from lives import Label, Life, overlap, read_lives
from peers import default_embedder
from statements import Message, split_groups
from tokenizers import Tokenizer

from stilltrue.models.statements.encoding import (
    ATTRIBUTE_LABELS,
    SUBJECT_LABELS,
    CharSpan,
    EncodedTexts,
    InputText,
    TextSegment,
    encode,
)
from stilltrue.text.sentence_windows import speaker_label, window_heading, window_spans
from stilltrue.text.terms import content_terms, stem
from stilltrue.text.value_kinds import value_kind_flags

WORD = re.compile(r"\w+(?:'s)?")
QUESTIONS, COMBINED = 900, 500
# The share of the lives that an epoch takes. Their passages are long, and are learnt soonest.
LIVES = 0.35
# Shares of the changes that are also put against another group's first message, and against another change.
UNRELATED, CHAINED = 0.6, 0.15


@dataclass
class Example:
    encoded: EncodedTexts
    classes: list[tuple[str, list[int], list[float], float]] = field(default_factory=list)
    """An output, some tokens, the class of each, and a weight."""
    pointers: list[tuple[str, int, slice, int]] = field(default_factory=list)
    """An output, the token that points or else its column, the tokens to choose from, and the right one."""


def draws(
    tokenizer: Tokenizer, epochs: int, share: float, new: list[str], rng: random.Random
) -> Iterator[list[Example]]:
    """An epoch takes `share` of the examples, and all of those from the files that match a pattern in `new`."""
    groups, embedder = split_groups("train/*")[0], default_embedder()
    lives = [Passages(life, embedder.embed([one["text"] for one in life.records])) for life in read_lives("train")]
    lines = (OWN / "question_kinds.txt").read_text("utf-8").splitlines()[1:]
    questions = [line.split(" | ", 1)[1] for line in lines if line]
    wordings = (wording for life in lives for question in life.life.questions for wording in question["wordings"])
    searches = [wording for wording in wordings if not wording.endswith("?")]
    # Lines from a chat box are few, and are all that tells a search or a greeting from a statement.
    chats = [group[0] for group in groups if len(group) == 1]
    for _ in range(epochs):
        texts = rng.sample(questions, QUESTIONS) + rng.sample(searches, QUESTIONS)
        asked = [Message(text, [], [(0, len(text))], []) for text in texts]
        examples = [tagged(tokenizer, one, one, rng) for one in (*asked, *chats)]
        examples += [one for files in ("train/*", "pairs/*") for one in of_files(tokenizer, files, rng)]
        examples += [one for life in rng.sample(lives, int(LIVES * len(lives))) for one in life.draw(tokenizer, rng)]
        examples = rng.sample(examples, int(share * len(examples)))
        # With too few of these, it takes any run of sentences for a quotation.
        examples += [tagged(tokenizer, one, one, rng) for one in combined(groups, asked, rng)]
        examples += against_own_claims(tokenizer, groups, rng)
        yield examples + [one for files in new for one in of_files(tokenizer, files, rng)]


def of_files(tokenizer: Tokenizer, files: str, rng: random.Random) -> Iterator[Example]:
    groups = split_groups(files)[0]
    if files.startswith("pairs"):
        yield from (as_news(tokenizer, one, rng) for one in news_among(groups, rng))
    else:
        yield from (tagged(tokenizer, one, group[0], rng) for group in groups for one in group)
    yield from (paired(tokenizer, *pair, rng) for pair in pairs(groups, rng))


def against_own_claims(tokenizer: Tokenizer, groups: list[list[Message]], rng: random.Random) -> Iterator[Example]:
    """A change ends its old value, and not its new one."""
    for message in (one for group in groups for one in group if one.ends):
        for label in (label for label in message.labels if rng.random() < (0.3 if label.has_ended else 0.15)):
            subject = {"I": "My", "we": "Our"}.get(label.subject) or f"{message.text[slice(*label.subject)]}'s"
            name, _, fixed = (label.attribute or message.text[slice(*label.named)]).partition("=")
            opening, value = f"{subject} {name} is ", fixed or message.text[slice(*label.value)]
            fact = InputText(f"{opening}{value}.", marked=(len(opening), len(opening) + len(value)))
            yield Example(encode(tokenizer, InputText(message.text), fact), [("ends", [0], [label.has_ended], 1.0)])


def news_among(groups: list[list[Message]], rng: random.Random) -> Iterator[Message]:
    """One change of a group, and now and then its first message, which tells of none."""
    for first, *later in groups:
        yield from rng.sample(changes := [one for one in later if one.ends], min(1, len(changes)))
        yield from [first] * (rng.random() < 0.5)


def as_news(tokenizer: Tokenizer, message: Message, rng: random.Random) -> Example:
    return Example(
        encode(tokenizer, InputText(restyled(message.text, rng))), [("news", [0], [bool(message.ends)], 0.3)]
    )


def paired(tokenizer: Tokenizer, new: Message, old: Message, claim: int, ends: float, rng: random.Random) -> Example:
    encoded = encode(tokenizer, InputText(restyled(new.text, rng)), fact_of(old, claim, rng))
    return Example(encoded, [("ends", [0], [ends], 1.5)])


def combined(groups: list[list[Message]], asked: list[Message], rng: random.Random) -> Iterator[Message]:
    """Several statements in one message, a statement and a question, and a statement after a lead-in."""
    firsts = [group[0] for group in groups if len(group) > 1 and not group[0].idle]
    whole = [one for group in groups for one in group if one.text.endswith(".") and len(one.text) < 70]
    short = [one for one in whole if one.labels and len(one.text) < 40]
    opened = (
        one
        for group in groups
        for one in group
        if one.idle and 0 == one.idle[0][0] < one.idle[0][1] < len(one.text) - 9
    )
    lead_ins = [Message(one.text[: one.idle[0][1]], [], [], one.idle[:1]) for one in opened]
    for _ in range(COMBINED):
        yield from (joined(rng.sample(whole, rng.choice([2, 2, 3]))) for _ in range(2))
        yield from (joined(rng.sample(short, rng.randint(2, 9))) for _ in range(2))
        yield joined([rng.choice(lead_ins), rng.choice(firsts)])
        yield joined(rng.sample([rng.choice(whole), rng.choice(asked)], 2))


def joined(messages: list[Message]) -> Message:
    whole = Message("", [], [], [])
    for message in messages:
        whole.text += " " * bool(whole.text)

        def moved(span: object, by: int = len(whole.text)) -> object:
            return (span[0] + by, span[1] + by) if isinstance(span, tuple) else span

        whole.labels += [
            replace(one, subject=moved(one.subject), named=moved(one.named), value=moved(one.value))
            for one in message.labels
        ]
        whole.asked += map(moved, message.asked)
        whole.idle += map(moved, message.idle)
        whole.text += message.text
    return whole


def restyled(text: str, rng: random.Random) -> str:
    """Each character keeps its place."""
    text = text.lower() if rng.random() < 0.1 and len(text.lower()) == len(text) else text
    return text.rstrip(".?") or text if rng.random() < 0.2 else text


def tagged(tokenizer: Tokenizer, message: Message, first: Message, rng: random.Random) -> Example:
    example = Example(encode(tokenizer, InputText(restyled(message.text, rng))))
    [segment] = example.encoded.segments
    tokens = list(range(segment.tokens.start, segment.tokens.stop))
    values, roles = dict.fromkeys(tokens, 0), dict.fromkeys(tokens, 0)
    for role, spans in ((1, message.asked), (2, message.idle)):
        roles |= {token: role for span in spans for token in segment.token_indexes(span)}
    for label in message.labels:
        inside = segment.token_indexes(label.value)
        if not inside or any(values[token] for token in inside):
            continue
        values |= dict.fromkeys(inside, 2) | {inside[0]: 1}
        classes = {
            "subject": SUBJECT_LABELS.index(label.subject) if label.subject in SUBJECT_LABELS else len(SUBJECT_LABELS),
            "attribute": ATTRIBUTE_LABELS.index(label.attribute) if label.attribute else len(ATTRIBUTE_LABELS),
            "ended": label.has_ended,
            "is_named": label.named is not None,
        }
        example.classes += [(name, inside, [one] * len(inside), 0.8 / len(inside)) for name, one in classes.items()]
        for name, span in (("subject", label.subject), ("attribute", label.named)):
            if isinstance(span, tuple) and (words := segment.token_indexes(span)):
                example.pointers += [
                    (f"{name} start", inside[0], segment.tokens, words[0]),
                    (f"{name} end", inside[0], segment.tokens, words[-1]),
                ]
    example.classes += [
        ("value", tokens, list(values.values()), 0.3),
        ("role", tokens, list(roles.values()), 0.25 if any(roles.values()) else 0.06),
    ]
    # A message that changes something else than the first one's claim has a claim of its own.
    if message.ends or message is first or not message.labels:
        is_news = bool(message.ends) or any(label.has_ended for label in message.labels)
        example.classes.append(("news", [0], [is_news], 0.3))
    if message.ends:
        changed = first.labels[rng.choice(message.ends)].attribute if first.labels else None
        example.classes.append(("attribute", [0], [(*ATTRIBUTE_LABELS, None).index(changed)], 0.3))
    return example


def pairs(groups: list[list[Message]], rng: random.Random) -> Iterator[tuple[Message, Message, int, float]]:
    """A later message, an earlier one, the place of a claim in that, and the probability that it has ended."""
    for place, (first, *later) in enumerate(groups):
        changes = [one for one in later if one.ends and one.style != "?"]
        for message in later:
            for claim, label in enumerate(first.labels or [None]):
                if not (label and label.has_ended):
                    yield message, first, claim, (claim in message.ends) * (0.5 if message.style == "?" else 1)
            other = groups[rng.randrange(len(groups)) if rng.random() < 0.7 else place - rng.randint(1, 60)][0]
            is_apart = other.labels and first.labels and matters(other).isdisjoint(matters(first) | matters(message))
            if is_apart and first.labels[0].named == first.labels[0].value:  # `pairs/` names no attributes.
                is_apart = rng.random() < 0.4 and content_terms(other.text).isdisjoint(
                    content_terms(f"{first.text} {message.text}")
                )
            if rng.random() < UNRELATED / (1 if message.ends else 5) and is_apart:
                yield message, other, rng.randrange(len(other.labels)), 0
            # In use, the earlier statement is often itself a change.
            change = rng.choice(changes) if changes and len(first.labels) == 1 else message
            if change is not message and rng.random() < CHAINED and (new := replacements(change, first)):
                old = first.text[slice(*first.labels[0].value)]
                is_other = replacements(message, first) and not overlap(value_of(change, new[0]), message.text)
                if not overlap(old, message.text) and message.style != "?" and bool(message.ends) == bool(is_other):
                    yield message, change, new[0], float(bool(message.ends))


def value_of(message: Message, claim: int) -> str:
    return message.text[slice(*message.labels[claim].value)]


def matters(message: Message) -> set[str]:
    """Words for what its claims are about. Related attributes share one."""
    related = {"address": "home", "rent": "home", "landlord": "home", "occupation": "employer", "manager": "employer"}
    related |= {"salary": "employer", "surname": "name", "partner": "spouse", "avoids": "diet", "editor": "tool"}
    names = " ".join(label.attribute or message.text[slice(*label.named)] for label in message.labels)
    return {related.get(word, word) for word in WORD.findall(names.lower())}


def replacements(message: Message, first: Message) -> list[int]:
    """The places of its claims that give the first message's attribute a value."""
    label = first.labels[0]
    return [
        place
        for place, one in enumerate(message.labels)
        if one.attribute and (one.attribute, one.subject) == (label.attribute, label.subject) and not one.has_ended
    ]


def fact_of(message: Message, claim: int, rng: random.Random) -> InputText:
    """A fact whose slot was given has other words, and a fixed value is not among its sentence's."""
    if not message.labels:
        return InputText(message.text)
    label, value = message.labels[claim], value_of(message, claim)
    if rng.random() < 0.06 and "=" not in (label.attribute or "") and label.named != label.value:
        subject = {"I": "My", "we": "Our"}.get(label.subject) or f"{message.text[slice(*label.subject)]}'s"
        opening = f"{subject} {label.attribute or message.text[slice(*label.named)]} is "
        return InputText(f"{opening}{value}.", marked=(len(opening), len(opening) + len(value)))
    is_unmarked = len(message.labels) == 1 and rng.random() < 0.12
    return InputText(restyled(message.text, rng), marked=None if is_unmarked else label.value)


class Passages:
    """Pairs of one life's records, of which the later changes a value in the earlier, or only seems to."""

    def __init__(self, life: Life, vectors: np.ndarray) -> None:
        self.life, self.records, self.cosines = life, life.records, vectors @ vectors.T
        self.labels: list[list[Label]] = [[] for _ in life.records]
        for label in life.labels:
            self.labels[int(label.ref[1:]) - 1].append(label)
        self.lists = {label.key for label in life.labels if label.sign == "+"}
        self.terms = [content_terms(record["text"]) for record in life.records]
        self.kinds = [value_kind_flags(record["text"]) for record in life.records]

    def draw(self, tokenizer: Tokenizer, rng: random.Random) -> Iterator[Example]:
        for later, labels in enumerate(self.labels):
            changes = [label for label in labels if label.sign in ">-" and label.key not in self.lists]
            for new in changes[:2]:
                if olds := [pair for pair in self._stated(new.key, later) if not overlap(pair[1].value, new.value)]:
                    earlier, old = rng.choice([olds[0], olds[-1]])
                    yield self._example(tokenizer, (later, new), (earlier, old), True, rng)
            for label in labels:
                if (
                    label.sign == "~"
                    and (olds := self._stated(label.key, later))
                    and rng.random() < 0.7
                    and not changes
                ):
                    yield self._example(tokenizer, (later, label), rng.choice(olds), False, rng)
            if changes or rng.random() < 0.22:
                for earlier in self._decoys(later, rng)[: 1 + (bool(changes) and rng.random() < 0.3)]:
                    new = (changes or labels or [None])[0]
                    yield self._example(tokenizer, (later, new), (earlier, None), False, rng)

    def _stated(self, key: str, before: int) -> list[tuple[int, Label]]:
        every = ((number, label) for number in range(before) for label in self.labels[number])
        return [(number, label) for number, label in every if label.key == key and label.sign in "=>"]

    def _decoys(self, later: int, rng: random.Random) -> list[int]:
        values = {label.key: label.value for label in self.labels[later] if label.sign != "~"}

        def hardness(number: int) -> float:
            is_near = self.records[number]["thread"] == self.records[later]["thread"]
            is_alike = bool(self.kinds[number] & self.kinds[later])
            shared = min(len(self.terms[number] & self.terms[later]), 3)
            return self.cosines[later, number] + 0.1 * is_near + 0.08 * is_alike + 0.04 * shared + rng.gauss(0, 0.06)

        others = [
            number
            for number in range(later)
            if all(overlap(values.get(label.key, label.value), label.value) for label in self.labels[number])
        ]
        return sorted(others, key=hardness, reverse=True)

    def _example(
        self, tokenizer: Tokenizer, new: tuple[int, Label], old: tuple[int, Label], changes: bool, rng: random.Random
    ) -> Example:
        user, has_titles = None if rng.random() < 0.2 else "user", rng.random() < 0.8
        texts, starts = [], []
        for (number, label), (other, _) in ((new, old), (old, new)):
            record = self.records[number]
            start, end = max(
                window_spans(record["text"]),
                key=lambda span: (
                    bool(label and span[0] <= label.start and label.end <= span[1]),
                    len(self.terms[other] & content_terms(record["text"][slice(*span)])),
                ),
            )
            author = user if record["author"] == "user" else record["author"]
            context = window_heading(speaker_label(author, author == "user"), record["thread"] if has_titles else None)
            texts.append(InputText(record["text"][start:end], context))
            starts.append(start)
        example = Example(encode(tokenizer, *texts), [("changes", [0], [changes], 2.0)])
        if changes:
            later, earlier = example.encoded.segments
            spans = [
                (label.start - start, label.end - start) for (_, label), start in zip((new, old), starts, strict=True)
            ]
            topic = self._topic(new[1].key, texts[1].text, spans[1])
            for name, segment, span in (
                ("new", later, spans[0]),
                ("old", earlier, spans[1]),
                ("topic", earlier, topic),
            ):
                example.pointers += ends_of(name, segment, span)
            if inside := later.token_indexes(spans[0]):
                example.classes.append(("ended", inside[:1], [new[1].sign == "-"], 0.3))
        return example

    def _topic(self, key: str, text: str, value: CharSpan) -> CharSpan | None:
        """The run of words that the key and its questions have most of. No life has a label for it."""
        wordings = [content_terms(one) for q in self.life.questions if q["key"] == key for one in q["wordings"]]
        wordings += [content_terms(key.replace("_", " "))] * 2
        runs, last = [], None
        for word in WORD.finditer(text):
            weight = sum(stem(word[0].lower().partition("'")[0]) in one for one in wordings)
            if weight and not (value[0] < word.end() and word.start() < value[1]):
                if last == word.start() - 1 and runs[-1][3] < 3:
                    runs[-1] = runs[-1][0] + weight, runs[-1][1], word.end(), runs[-1][3] + 1
                else:
                    runs.append((weight, word.start(), word.end(), 1))
                last = word.end()
        return max(runs)[1:3] if runs and max(runs)[0] > 1 else None


def ends_of(name: str, segment: TextSegment, span: CharSpan | None) -> list[tuple[str, int, slice, int]]:
    inside = segment.token_indexes(span) if span else []
    return [(name, 0, segment.tokens, inside[0]), (name, 1, segment.tokens, inside[-1])] if inside else []
