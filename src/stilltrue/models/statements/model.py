"""Run the statement model, and turn its logits into spans and probabilities."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stilltrue.models import onnx_runtime
from stilltrue.models.pretrained import TOKENIZER_FILE
from stilltrue.models.spans import expand_to_whole_words
from stilltrue.models.statements import encoding
from stilltrue.models.statements.encoding import ATTRIBUTE_LABELS, OUTPUT_SLICES, CharSpan, InputText, TextSegment

Logits = NDArray[np.float32]

_HEADS = 6
_MAX_SPAN_TOKENS = 14


@dataclass(frozen=True)
class TaggedValue:
    span: CharSpan
    probability: float
    """The probability that the span is a value, lowered if its attribute is unclear."""
    subject: str | CharSpan
    """One of `SUBJECT_LABELS`, or the span that names the subject."""
    attribute: str | None
    """One of `ATTRIBUTE_LABELS`, or `None` for another attribute."""
    attribute_span: CharSpan | None
    """The span that names another attribute, or a tool's purpose."""
    has_ended: bool


@dataclass(frozen=True)
class TaggedText:
    values: list[TaggedValue]
    roles: list[tuple[CharSpan, NDArray[np.float32]]]
    """For each token, the probability of each of `TOKEN_ROLES`."""
    change_probability: float
    """The probability that the text reports a change."""
    changed_attributes: dict[str, float]
    """For each of `ATTRIBUTE_LABELS`, the probability that it is the attribute that changed."""
    value_at: Callable[[CharSpan], TaggedValue | None]
    """Tags any span of the text as a value."""

    def role_probability(self, role: str, span: CharSpan) -> float:
        """Average a role over a span. The end of a very long sentence is not read, and counts as "told"."""
        inside = [probabilities for (start, end), probabilities in self.roles if start < span[1] and span[0] < end]
        if not inside:
            return float(role == "told" and span[0] < span[1])
        return float(np.mean(inside, axis=0)[encoding.TOKEN_ROLES.index(role)])

    def likeliest_role(self, span: CharSpan) -> str:
        return max(encoding.TOKEN_ROLES, key=lambda role: self.role_probability(role, span))


@dataclass(frozen=True)
class ChangePrediction:
    """Whether and how a later passage changes an earlier passage."""

    changes: float
    """The log odds that the later passage changes a value in the earlier passage."""
    new: CharSpan
    old: CharSpan
    topic: CharSpan
    """The earlier passage's words for what has changed."""
    span_probabilities: dict[str, float]
    """The probability of each of the three spans."""
    has_ended: bool
    """The new words end the value, and put none in its place."""


class StatementModel:
    """Thread-safe. Each text is run alone, so that its result does not depend on a batch."""

    def __init__(self, graph: Path, _: Path) -> None:
        tokenizer = graph.with_name(TOKENIZER_FILE)
        self._tokenizer, self._session = onnx_runtime.load_model("statement model", graph, tokenizer)

    def tag(self, text: str) -> TaggedText:
        logits, [segment] = self._run(InputText(text))
        text_logits = logits[segment.tokens]
        probabilities = _softmax(text_logits[:, OUTPUT_SLICES["value"]])
        runs: list[list[int]] = []
        for index, (outside, begins, inside) in enumerate(probabilities.tolist()):
            is_next = bool(runs) and runs[-1][-1] == index - 1
            is_in_a_word = text[segment.offsets[index][0] - 1 :][:2].isalnum()
            if outside < 0.5 and is_next and (inside > begins or is_in_a_word):
                runs[-1].append(index)
            elif outside < 0.5:
                runs.append([index])
        values = {(value := _value(text, text_logits, segment, run, probabilities)).span: value for run in runs}

        def value_at(span: CharSpan) -> TaggedValue | None:
            run = [index - segment.tokens.start for index in segment.token_indexes(span)]
            return _value(text, text_logits, segment, run, probabilities) if run else None

        return TaggedText(
            [value for value in values.values() if any(map(str.isalnum, text[slice(*value.span)]))],
            list(zip(segment.offsets, _softmax(text_logits[:, OUTPUT_SLICES["role"]]), strict=True)),
            _sigmoid(logits[0, OUTPUT_SLICES["news"]]),
            dict(zip(ATTRIBUTE_LABELS, _softmax(logits[0, OUTPUT_SLICES["attribute"]]).tolist(), strict=False)),
            value_at,
        )

    def pooled_outputs(self, text: str) -> Logits:
        """Return the outputs at the first token and their mean over the text, as features for a fitted scorer."""
        logits, _ = self._run(InputText(text))
        return np.concatenate([logits[0], logits.mean(axis=0)])

    def supersedes_logit(self, later: str, earlier: InputText) -> float:
        """The log odds that a statement ends what an earlier one said, or the value that is marked in it."""
        return float(self._run(InputText(later), earlier)[0][0, OUTPUT_SLICES["ends"]].item())

    def detect_change(self, later: InputText, earlier: InputText) -> ChangePrediction:
        logits, (new, old) = self._run(later, earlier)
        found = {
            name: _best_span(text.text, segment, *logits[segment.tokens, OUTPUT_SLICES[name]].T)
            for name, text, segment in (("new", later, new), ("old", earlier, old), ("topic", earlier, old))
        }
        first = (new.token_indexes(found["new"][0]) or [0])[0]
        return ChangePrediction(
            float(logits[0, OUTPUT_SLICES["changes"]].item()),
            *(found["new"][0], found["old"][0], found["topic"][0]),
            span_probabilities={name: probability for name, (_, probability) in found.items()},
            has_ended=_sigmoid(logits[first, OUTPUT_SLICES["ended"]]) > 0.5,
        )

    def _run(self, *texts: InputText) -> tuple[Logits, list[TextSegment]]:
        encoded = encoding.encode(self._tokenizer, *texts)
        rows, pairs = encoding.relative_positions(len(encoded.ids))
        inputs = {"ids": encoded.ids, "marks": encoded.marks[:, None], "rows": rows}
        return self._session.run(None, inputs | {"pairs": np.repeat(pairs[None], _HEADS, 0)})[0], encoded.segments


def _value(text: str, logits: Logits, segment: TextSegment, run: list[int], probabilities: Logits) -> TaggedValue:
    mean = logits[run].mean(axis=0)
    attributes, subject = _softmax(mean[OUTPUT_SLICES["attribute"]]), int(mean[OUTPUT_SLICES["subject"]].argmax())
    attribute = (*ATTRIBUTE_LABELS, None)[int(attributes.argmax())]

    def words_for(name: str) -> CharSpan:
        starts, ends = (encoding.pointer_logits(logits, f"{name} {side}", run[0]) for side in ("start", "end"))
        return _best_span(text, segment, starts, ends, across=run[0])[0]

    is_named = attribute is None or (attribute == "tool" and mean[OUTPUT_SLICES["is_named"]].item() > 0)
    return TaggedValue(
        _char_span(text, segment, run[0], run[-1]),
        float((1 - probabilities[run, 0]).mean() * attributes.max() ** 0.5),
        encoding.SUBJECT_LABELS[subject] if subject < len(encoding.SUBJECT_LABELS) else words_for("subject"),
        attribute,
        words_for("attribute") if is_named else None,
        mean[OUTPUT_SLICES["ended"]].item() > 0,
    )


def _best_span(
    text: str, segment: TextSegment, starts: Logits, ends: Logits, across: int = 0
) -> tuple[CharSpan, float]:
    """Return the likeliest span and its probability. No span runs from before the token `across` to after it."""
    if not len(starts):
        return (0, 0), 0
    pairs = np.tril(np.triu(np.outer(_softmax(starts), _softmax(ends))), _MAX_SPAN_TOKENS - 1)
    pairs[:across, across + 1 :] = 0
    first, last = map(int, np.unravel_index(pairs.argmax(), pairs.shape))
    return _char_span(text, segment, first, last), float(pairs[first, last])


def _char_span(text: str, segment: TextSegment, first: int, last: int) -> CharSpan:
    """Convert tokens to whole words, without the leading space that a token includes."""
    start = segment.offsets[first][0]
    start += text[start : start + 1].isspace()
    return expand_to_whole_words(text, start, max(start, segment.offsets[last][1]))


def _softmax(logits: Logits) -> Logits:
    probabilities: Logits = np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))
    return probabilities


def _sigmoid(logit: Logits) -> float:
    return float(np.exp(-np.logaddexp(0, -logit.item())))
