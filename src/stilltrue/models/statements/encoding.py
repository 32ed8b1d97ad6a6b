"""Lay one text or two out as the statement model's input, and name its outputs. Training and use share this."""

import json
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

CharSpan = tuple[int, int]

# The publisher's rarer half of the vocabulary would take 50 MB more of memory.
VOCABULARY_SIZE = 72_000
MAX_TOKENS = 88
"""The limit for each text."""
MAX_RELATIVE_DISTANCE = 128
"""A longer distance between two tokens counts as this distance."""
HEAD_INPUT_LAYERS = (3, 7, 11)
"""The layers that the head reads. The last layer alone has lost too much of each word's identity."""
_START, _SEPARATOR = 1, 2

ATTRIBUTE_LABELS = (
    *("home", "address", "birthplace", "employer", "occupation", "manager", "salary", "school", "name", "surname"),
    *("preferred name", "email", "phone number", "birthday", "age", "passport", "language", "spouse", "partner"),
    *("children", "rent", "landlord", "bank", "gym", "doctor", "dentist", "car", "phone", "medication", "allergy"),
    *("avoids", "likes", "dislikes", "prefers", "owns", "habit", "tool", "price", "opening hours", "day", "time"),
    *("date", "place", "colour"),
    *(f"diet={value}" for value in ("vegan", "vegetarian", "pescatarian", "omnivore")),
    *(f"dietary rule={value}" for value in ("gluten-free", "dairy-free", "halal", "kosher", "keto", "teetotal")),
    *(f"mobility={value}" for value in ("wheelchair", "short walks", "no stairs")),
    *("crowd tolerance=low", "crowd tolerance=high"),
    *(f"travel pace={value}" for value in ("slow", "moderate", "fast")),
)
"""The attributes that the model can name. For any other, it points at words in the message."""
SUBJECT_LABELS = ("I", "we")
"""The subjects that the model can name. For any other, it points at words in the message."""
TOKEN_ROLES = ("told", "asked", "idle")
POINTER_OUTPUTS = ("subject start", "subject end", "attribute start", "attribute end")
CHANGE_SPAN_OUTPUTS = ("new", "old", "topic")
_POINTER_SIZE = 8

_SIZES = {
    # Of one text, for each token. `value` is outside one, at its beginning, or inside it.
    "value": 3,
    "role": len(TOKEN_ROLES),
    "subject": len(SUBJECT_LABELS) + 1,
    "attribute": len(ATTRIBUTE_LABELS) + 1,
    "ended": 1,
    "is_named": 1,
    **dict.fromkeys(POINTER_OUTPUTS, 2 * _POINTER_SIZE + 1),
    # At the first token: of one text, of two statements, and of two passages. There, `attribute` is what is changed.
    "news": 1,
    "ends": 1,
    "changes": 1,
    # Of two passages, for each token: that a span starts there, and that it ends there.
    **dict.fromkeys(CHANGE_SPAN_OUTPUTS, 2),
}
OUTPUT_SLICES = {
    name: slice(end - size, end) for (name, size), end in zip(_SIZES.items(), accumulate(_SIZES.values()), strict=True)
}
OUTPUT_SIZE = sum(_SIZES.values())


@dataclass(frozen=True)
class InputText:
    text: str
    context: str = ""
    """The text's author and place. No span is taken from here."""
    marked: CharSpan | None = None
    """The value that is being asked about."""


@dataclass(frozen=True)
class TextSegment:
    """Where one text lies among the tokens."""

    tokens: slice
    offsets: list[CharSpan]

    def token_indexes(self, span: CharSpan) -> list[int]:
        """Return the indexes, in the whole input, of the tokens that overlap these characters."""
        return [
            index
            for index, (start, end) in enumerate(self.offsets, self.tokens.start)
            if start < span[1] and span[0] < end
        ]


@dataclass(frozen=True)
class EncodedTexts:
    ids: NDArray[np.int64]
    marks: NDArray[np.float32]
    segments: list[TextSegment]


def encode(tokenizer: Any, *texts: InputText) -> EncodedTexts:
    """Encode one text, or two with the later text first."""
    ids, segments = [_START], []
    for entry in texts:
        ids += tokenizer.encode(entry.context, add_special_tokens=False).ids[:20] if entry.context else []
        tokens = tokenizer.encode(entry.text.replace("’", "'"), add_special_tokens=False)
        kept = tokens.ids[:MAX_TOKENS]
        segments.append(TextSegment(slice(len(ids), len(ids) + len(kept)), tokens.offsets[:MAX_TOKENS]))
        ids += [*kept, _SEPARATOR]
    marks = np.zeros(len(ids), np.float32)
    for entry, segment in zip(texts, segments, strict=True):
        marks[segment.token_indexes(entry.marked) if entry.marked else []] = 1
    return EncodedTexts(np.array(ids, np.int64), marks, segments)


def relative_positions(length: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the rows of the distance table that `length` tokens need, and each token pair's index among them."""
    reach = min(length - 1, MAX_RELATIVE_DISTANCE)
    indexes = np.arange(length, dtype=np.int64)
    rows = np.arange(-reach, reach + 1) + MAX_RELATIVE_DISTANCE
    return rows, np.clip(indexes[:, None] - indexes, -reach, reach) + reach


def pointer_logits(outputs: Any, pointer: str, source: int) -> Any:
    """Score each token as the target of the pointer from the value at `source`. Also works on torch tensors."""
    logits = outputs[:, OUTPUT_SLICES[pointer]]
    return logits[:, 0] + (logits[:, 1 : _POINTER_SIZE + 1] * logits[source, _POINTER_SIZE + 1 :]).sum(1)


def trim_tokenizer(published: str) -> str:
    """Cut the vocabulary, and drop the special tokens so that a literal "[SEP]" stays plain text."""
    tokenizer = json.loads(published)
    pieces = tokenizer["model"]["vocab"][:VOCABULARY_SIZE]
    tokenizer["model"]["vocab"] = [[f" {index}", 0] for index in range(_SEPARATOR + 1)] + pieces[_SEPARATOR + 1 :]
    return json.dumps(tokenizer | {"added_tokens": [], "post_processor": None})
