"""Lay a question and passages out as the reader's input. Training and answering share this."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_START, _SEPARATOR = 0, 2
_FIRST_POSITION = 2  # RoBERTa keeps the first two for padding.
_FIRST_PERSON = re.compile(r"\b(?:i|me|my)\b(?!\.\w)", re.IGNORECASE)
_MASKED = np.float32(-1e4)
# Together with a second passage these stay under the model's 512 positions.
MAX_QUESTION_TOKENS, MAX_CONTEXT_TOKENS, MAX_TEXT_TOKENS = 64, 48, 160


class ReaderPassage(NamedTuple):
    context: str
    """The passage's author, place, and what it replies to. The answer is never taken from here."""
    text: str
    writer: str = ""
    """The question's name for the writer. The model reads it in place of "I", "me" and "my"."""


class PassageSegment(NamedTuple):
    """Where one passage lies among the tokens."""

    null: int
    """The token that stands for "no answer here"."""
    first: int
    offsets: list[tuple[int, int]]
    """The character span of each token of the text, starting at the token `first`."""


@dataclass(frozen=True)
class EncodedPassages:
    ids: NDArray[np.int64]
    positions: NDArray[np.int64]
    mask: NDArray[np.float32]
    segments: list[PassageSegment]


def encode(
    tokenizer: Any, question: str, passages: Sequence[ReaderPassage], *, follows_first: bool = False
) -> EncodedPassages:
    """Encode the passages so that each attends only to itself and the question.

    With `follows_first`, each later passage is read as a sequel to the question and the first passage, which are then
    computed once and not once for each sequel.
    """
    question_ids = tokenizer.encode(question, add_special_tokens=False).ids[-MAX_QUESTION_TOKENS:]
    ids: list[int] = []
    positions: list[int] = []
    segments, ends = list[PassageSegment](), list[int]()
    for passage in passages:
        is_sequel = follows_first and bool(segments)
        context = tokenizer.encode(passage.context, add_special_tokens=False).ids[-MAX_CONTEXT_TOKENS:]
        text = _tokens(tokenizer, passage)[:MAX_TEXT_TOKENS]
        offsets = [offset for _, offset in text]
        opening = [_START, *context] if is_sequel else [_START, *question_ids, _SEPARATOR, _SEPARATOR, *context]
        token_ids = [*opening, *(token for token, _ in text), _SEPARATOR]
        segments.append(PassageSegment(len(ids), len(ids) + len(opening), offsets))
        shift = ends[0] - 1 if is_sequel else 0
        positions += [_FIRST_POSITION, *range(_FIRST_POSITION + shift + 1, _FIRST_POSITION + shift + len(token_ids))]
        ids += token_ids
        ends.append(len(ids))
    mask = np.full((len(ids), len(ids)), _MASKED)
    for segment, end in zip(segments, ends, strict=True):
        mask[segment.null : end, segment.null : end] = 0
    if follows_first:
        mask[:, 1 : ends[0]] = 0
    return EncodedPassages(np.array(ids, np.int64), np.array(positions, np.int64), mask, segments)


def _tokens(tokenizer: Any, passage: ReaderPassage) -> list[tuple[int, tuple[int, int]]]:
    """Return each token's id with its character span."""
    text, tokens = tokenizer.encode(f" {passage.text}", add_special_tokens=False), []
    pronouns = {match.end(): match for match in _FIRST_PERSON.finditer(passage.text)} if passage.writer else {}
    for token, (start, end) in zip(text.ids, text.offsets, strict=True):
        offset, token_ids = (max(start - 1, 0), max(end - 1, 0)), [token]
        if (pronoun := pronouns.get(offset[1])) and offset[0] <= pronoun.start():
            name = f" {passage.writer}'s" if pronoun[0].lower() == "my" else f" {passage.writer}"
            token_ids = tokenizer.encode(name, add_special_tokens=False).ids
        tokens += [(token_id, offset) for token_id in token_ids]
    return tokens
