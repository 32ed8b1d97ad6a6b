"""Run the statement model, and turn its logits into spans and probabilities."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stilltrue.errors import ReaderError
from stilltrue.models import onnx_runtime
from stilltrue.models.embedders.protocol import CORES
from stilltrue.models.model_source import TOKENIZER
from stilltrue.models.spans import whole_words
from stilltrue.models.statements.encoding import (
    ATTRIBUTES,
    OUTPUTS,
    ROLES,
    SUBJECTS,
    Segment,
    Span,
    Text,
    distances,
    encode,
    pointed,
)

Logits = NDArray[np.float32]

_HEADS = 6
_MOST_SPAN_TOKENS = 14


@dataclass(frozen=True)
class TaggedValue:
    span: Span
    probability: float
    """That these words are a value, lessened where their attribute is unclear."""
    subject: str | Span
    """One of `SUBJECTS`, or the words for it."""
    attribute: str | None
    """One of `ATTRIBUTES`."""
    named: Span | None
    """The words for another attribute, or for a tool's purpose."""
    has_ended: bool


@dataclass(frozen=True)
class Tags:
    values: list[TaggedValue]
    roles: list[tuple[Span, NDArray[np.float32]]]
    """For each token, the probability of each of `ROLES`."""
    news: float
    """The probability that it tells of a change."""
    concerns: dict[str, float]
    """If so, the probability that the change is of each of `ATTRIBUTES`."""
    value_at: Callable[[Span], TaggedValue | None]
    """What the model makes of these words, taken as a value."""

    def share(self, role: str, span: Span) -> float:
        """The model does not read the end of a very long sentence, which then counts as told."""
        inside = [chances for (start, end), chances in self.roles if start < span[1] and span[0] < end]
        return (
            float(np.mean(inside, axis=0)[ROLES.index(role)]) if inside else float(role == "told" and span[0] < span[1])
        )

    def role_of(self, span: Span) -> str:
        return max(ROLES, key=lambda role: self.share(role, span))


@dataclass(frozen=True)
class Comparison:
    """Of a later passage and an earlier one."""

    changes: float
    """The log odds that the later changes a value in the earlier."""
    new: Span
    old: Span
    topic: Span
    """The earlier passage's words for what has changed."""
    sureness: dict[str, float]
    """The probability of each of the three spans."""
    has_ended: bool
    """The new words end the value, and put none in its place."""


class StatementModel:
    """Threads may share one. Each text is run alone, so that its result does not depend on what else has come."""

    def __init__(self, graph: Path, _: Path) -> None:
        from tokenizers import Tokenizer

        try:
            self._tokenizer = Tokenizer.from_file(str(graph.with_name(TOKENIZER)))
            self._session = onnx_runtime.session(graph, min(CORES, 4))
        except Exception as error:  # The libraries raise nothing narrower.
            raise ReaderError(
                f"The statement model does not load ({str(error)[:200]}). Delete {graph.parent}, and it is made again."
            ) from error

    def tag(self, text: str) -> Tags:
        logits, [segment] = self._run(Text(text))
        own = logits[segment.tokens]
        chances = _softmax(own[:, OUTPUTS["value"]])
        runs: list[list[int]] = []
        for place, (outside, begins, inside) in enumerate(chances.tolist()):
            is_next = bool(runs) and runs[-1][-1] == place - 1
            is_in_a_word = text[segment.offsets[place][0] - 1 :][:2].isalnum()
            if outside < 0.5 and is_next and (inside > begins or is_in_a_word):
                runs[-1].append(place)
            elif outside < 0.5:
                runs.append([place])
        values = {(one := _value(text, own, segment, run, chances)).span: one for run in runs}

        def value_at(span: Span) -> TaggedValue | None:
            run = [place - segment.tokens.start for place in segment.within(span)]
            return _value(text, own, segment, run, chances) if run else None

        return Tags(
            [one for one in values.values() if any(map(str.isalnum, text[slice(*one.span)]))],
            list(zip(segment.offsets, _softmax(own[:, OUTPUTS["role"]]), strict=True)),
            _sigmoid(logits[0, OUTPUTS["news"]]),
            dict(zip(ATTRIBUTES, _softmax(logits[0, OUTPUTS["attribute"]]).tolist(), strict=False)),
            value_at,
        )

    def ends(self, later: str, earlier: Text) -> float:
        """The log odds that a statement ends what an earlier one said, or the value that is marked in it."""
        return float(self._run(Text(later), earlier)[0][0, OUTPUTS["ends"]].item())

    def compare(self, later: Text, earlier: Text) -> Comparison:
        logits, (new, old) = self._run(later, earlier)
        found = {
            name: _best_span(text.text, segment, *logits[segment.tokens, OUTPUTS[name]].T)
            for name, text, segment in (("new", later, new), ("old", earlier, old), ("topic", earlier, old))
        }
        first = (new.within(found["new"][0]) or [0])[0]
        return Comparison(
            float(logits[0, OUTPUTS["changes"]].item()),
            *(found["new"][0], found["old"][0], found["topic"][0]),
            sureness={name: chance for name, (_, chance) in found.items()},
            has_ended=_sigmoid(logits[first, OUTPUTS["ended"]]) > 0.5,
        )

    def _run(self, *texts: Text) -> tuple[Logits, list[Segment]]:
        encoded = encode(self._tokenizer, *texts)
        rows, pairs = distances(len(encoded.ids))
        inputs = {"ids": encoded.ids, "marks": encoded.marks[:, None], "rows": rows}
        return self._session.run(None, inputs | {"pairs": np.repeat(pairs[None], _HEADS, 0)})[0], encoded.segments


def _value(text: str, logits: Logits, segment: Segment, run: list[int], chances: Logits) -> TaggedValue:
    mean = logits[run].mean(axis=0)
    attributes, subject = _softmax(mean[OUTPUTS["attribute"]]), int(mean[OUTPUTS["subject"]].argmax())
    attribute = (*ATTRIBUTES, None)[int(attributes.argmax())]

    def words_for(name: str) -> Span:
        starts, ends = (pointed(logits, f"{name} {side}", run[0]) for side in ("start", "end"))
        return _best_span(text, segment, starts, ends, across=run[0])[0]

    is_named = attribute is None or (attribute == "tool" and mean[OUTPUTS["is_named"]].item() > 0)
    return TaggedValue(
        _words(text, segment, run[0], run[-1]),
        float((1 - chances[run, 0]).mean() * attributes.max() ** 0.5),
        SUBJECTS[subject] if subject < len(SUBJECTS) else words_for("subject"),
        attribute,
        words_for("attribute") if is_named else None,
        mean[OUTPUTS["ended"]].item() > 0,
    )


def _best_span(text: str, segment: Segment, starts: Logits, ends: Logits, across: int = 0) -> tuple[Span, float]:
    """No span runs from before the token `across` to after it."""
    if not len(starts):
        return (0, 0), 0
    pairs = np.tril(np.triu(np.outer(_softmax(starts), _softmax(ends))), _MOST_SPAN_TOKENS - 1)
    pairs[:across, across + 1 :] = 0
    first, last = map(int, np.unravel_index(pairs.argmax(), pairs.shape))
    return _words(text, segment, first, last), float(pairs[first, last])


def _words(text: str, segment: Segment, first: int, last: int) -> Span:
    """A token begins with the space before it."""
    start = segment.offsets[first][0]
    start += text[start : start + 1].isspace()
    return whole_words(text, start, max(start, segment.offsets[last][1]))


def _softmax(logits: Logits) -> Logits:
    chances: Logits = np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))
    return chances


def _sigmoid(logit: Logits) -> float:
    return float(np.exp(-np.logaddexp(0, -logit.item())))
