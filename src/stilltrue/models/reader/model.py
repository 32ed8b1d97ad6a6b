"""Run the reader, and turn its logits into spans of text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from stilltrue.models import onnx_runtime
from stilltrue.models.reader.encoding import PassageSegment, ReaderPassage, encode
from stilltrue.models.spans import expand_to_whole_words

SpanRole = Literal["value", "unasserted", "ended", "item"]
"""What a span is: the value, only a look-alike (a wish, someone else's), one that has ended, or an item of a list."""
SPAN_ROLES: tuple[SpanRole, ...] = get_args(SpanRole)

MAX_SPAN_TOKENS = 24
MAX_SPANS = 16
# A further span of a passage is returned if its start is at least this likely, relative to the best start.
_FURTHER_SPAN = 0.2
# For lower-case words. Nearly all of XQuAD's English is under this, and 19 in 20 of its other paragraphs are over.
_MAX_TOKENS_PER_WORD = 1.6
_WORD = re.compile(r"(?<![\w./-])[^\W\d_A-Z]+(?![\w/-])")


@dataclass(frozen=True)
class AnswerSpan:
    start: int
    end: int
    probability: float
    """The probability that this span is the answer, given that the passage has one."""
    roles: dict[SpanRole, float]


@dataclass(frozen=True)
class PassageReading:
    evidence: float
    """The log odds that the passage speaks of what is asked."""
    spans: list[AnswerSpan]
    """At least one span, the best first."""


class ExtractiveReader:
    """Thread-safe."""

    def __init__(self, graph: Path, tokenizer: Path) -> None:
        self._tokenizer, self._session = onnx_runtime.load_model("reader", graph, tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # Stored text that spells "</s>" is text, and not the model's separator.
        self._tokenizer.encode_special_tokens = True

    def read(
        self, question: str, passages: Sequence[ReaderPassage], after: ReaderPassage | None = None
    ) -> list[PassageReading]:
        """Read each passage for the answer. With `after`, read each as a sequel to that earlier passage."""
        if not passages:
            return []
        all_passages = [after, *passages] if after else passages
        encoded = encode(self._tokenizer, question, all_passages, follows_first=after is not None)
        inputs = {"ids": encoded.ids, "positions": encoded.positions, "mask": encoded.mask}
        logits = self._session.run(None, inputs)[0]
        segments = encoded.segments[-len(passages) :]
        pairs = zip(segments, passages, strict=True)
        return [_decode_prediction(logits, segment, passage.text) for segment, passage in pairs]

    def is_english(self, text: str) -> bool:
        """Whether the text is English, judged by how finely the tokenizer has to cut its ordinary words."""
        words = _WORD.findall(text)
        tokens = len(self._tokenizer.encode(" " + " ".join(words), add_special_tokens=False).ids) if words else 0
        return tokens <= _MAX_TOKENS_PER_WORD * len(words) + 1


def _decode_prediction(logits: NDArray[np.float32], segment: PassageSegment, text: str) -> PassageReading:
    text_logits = logits[segment.first : segment.first + len(segment.offsets)]
    totals = np.logaddexp.reduce(text_logits[:, :2], axis=0)
    starts, ends = np.exp(text_logits[:, :2] - totals).T
    roles = np.exp(text_logits[:, 2:] - np.logaddexp.reduce(text_logits[:, 2:], axis=1, keepdims=True))
    # An end is more likely meant for a start that is near it, where a passage has several answers.
    distance = np.arange(len(text_logits))[None] - np.arange(len(text_logits))[:, None]
    pairs = np.outer(starts, ends) * ((distance >= 0) & (distance < MAX_SPAN_TOKENS))
    between = np.cumsum(starts)[None] - np.cumsum(starts)[:, None]
    pairs *= 1 - np.clip(between / starts.max(), 0, 0.9) * (roles[:, SPAN_ROLES.index("item")] > 0.5)[:, None]
    spans: list[AnswerSpan] = []
    while len(spans) < MAX_SPANS:
        first, last = map(int, np.unravel_index(pairs.argmax(), pairs.shape))
        if spans and (starts[first] < _FURTHER_SPAN * starts.max() or not pairs[first, last]):
            break
        start, end = expand_to_whole_words(text, segment.offsets[first][0], segment.offsets[last][1])
        if not any(start < other.end and other.start < end for other in spans):
            role_shares = dict(zip(SPAN_ROLES, roles[first].tolist(), strict=True))
            spans.append(AnswerSpan(start, end, float(pairs[first, last]), role_shares))
        pairs[: last + 1, first:] = 0
    return PassageReading(float((totals - logits[segment.null, :2]).mean()), spans)
