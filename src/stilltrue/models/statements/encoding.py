"""Lay one text or two out as the statement model's input, and name its outputs. Training and use share this."""

import json
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

Span = tuple[int, int]

# The publisher's rarer half of the vocabulary would take 50 MB more of memory.
VOCABULARY = 72_000
MOST_TOKENS = 88
"""Of one text."""
FARTHEST = 128
"""The model knows each distance between two tokens up to this one. A longer one counts as this."""
LAYERS_READ = (3, 7, 11)
"""The head reads these. The last alone has lost too much of what each word is."""
_START, _SEPARATOR = 1, 2

ATTRIBUTES = (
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
"""Those that the model can name. For any other it points at the message's own words."""
SUBJECTS = ("I", "we")
"""Likewise."""
ROLES = ("told", "asked", "idle")
POINTERS = ("subject start", "subject end", "attribute start", "attribute end")
CHANGE_SPANS = ("new", "old", "topic")
_POINTER_SIZE = 8

_SIZES = {
    # Of one text, for each token. `value` is outside one, at its beginning, or inside it.
    "value": 3,
    "role": len(ROLES),
    "subject": len(SUBJECTS) + 1,
    "attribute": len(ATTRIBUTES) + 1,
    "ended": 1,
    "is_named": 1,
    **dict.fromkeys(POINTERS, 2 * _POINTER_SIZE + 1),
    # At the first token: of one text, of two statements, and of two passages. There, `attribute` is what is changed.
    "news": 1,
    "ends": 1,
    "changes": 1,
    # Of two passages, for each token: that a span starts there, and that it ends there.
    **dict.fromkeys(CHANGE_SPANS, 2),
}
OUTPUTS = {
    name: slice(end - size, end) for (name, size), end in zip(_SIZES.items(), accumulate(_SIZES.values()), strict=True)
}
OUTPUT_SIZE = sum(_SIZES.values())


@dataclass(frozen=True)
class Text:
    text: str
    context: str = ""
    """Who wrote it, and where. No span is taken from here."""
    marked: Span | None = None
    """The value that is being asked about."""


@dataclass(frozen=True)
class Segment:
    """Where one text lies among the tokens."""

    tokens: slice
    offsets: list[Span]

    def within(self, span: Span) -> list[int]:
        """The places in the whole input of the tokens that overlap these characters."""
        return [
            place
            for place, (start, end) in enumerate(self.offsets, self.tokens.start)
            if start < span[1] and span[0] < end
        ]


@dataclass(frozen=True)
class Encoded:
    ids: NDArray[np.int64]
    marks: NDArray[np.float32]
    segments: list[Segment]


def encode(tokenizer: Any, *texts: Text) -> Encoded:
    """Of two texts, the later comes first."""
    ids, segments = [_START], []
    for one in texts:
        ids += tokenizer.encode(one.context, add_special_tokens=False).ids[:20] if one.context else []
        tokens = tokenizer.encode(one.text.replace("’", "'"), add_special_tokens=False)
        kept = tokens.ids[:MOST_TOKENS]
        segments.append(Segment(slice(len(ids), len(ids) + len(kept)), tokens.offsets[:MOST_TOKENS]))
        ids += [*kept, _SEPARATOR]
    marks = np.zeros(len(ids), np.float32)
    for one, segment in zip(texts, segments, strict=True):
        marks[segment.within(one.marked) if one.marked else []] = 1
    return Encoded(np.array(ids, np.int64), marks, segments)


def distances(length: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The rows of the table of distances that so many tokens need, and for each pair of tokens, which of those."""
    reach = min(length - 1, FARTHEST)
    places = np.arange(length, dtype=np.int64)
    return np.arange(-reach, reach + 1) + FARTHEST, np.clip(places[:, None] - places, -reach, reach) + reach


def pointed(outputs: Any, pointer: str, source: int) -> Any:
    """The logit of each token, as the one that the value at `source` points at. It works on tensors too."""
    own = outputs[:, OUTPUTS[pointer]]
    return own[:, 0] + (own[:, 1 : _POINTER_SIZE + 1] * own[source, _POINTER_SIZE + 1 :]).sum(1)


def trimmed_tokenizer(published: str) -> str:
    """Text that spells "[SEP]" is text, so the special tokens go too."""
    given = json.loads(published)
    pieces = given["model"]["vocab"][:VOCABULARY]
    given["model"]["vocab"] = [[f" {place}", 0] for place in range(_SEPARATOR + 1)] + pieces[_SEPARATOR + 1 :]
    return json.dumps(given | {"added_tokens": [], "post_processor": None})
