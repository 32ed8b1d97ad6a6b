"""Classifies the kind of answer that a question wants, with a classifier fitted on made-up questions."""

from itertools import pairwise
from typing import Literal, cast

from stilltrue.models.scorers import load_word_scorer
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.terms import split_words

QuestionKind = Literal[
    "value", "previous", "first", "history", "list", "count", "two", "yesno", "passage", "advice", "followup"
]
"""`previous` and `first` ask for a value that has been replaced, and `history` for all that there have been. `two` is
two questions in one. `passage` wants the text itself. A `followup` needs the question before it."""

# In log odds. To miss a question about the past gives today's value for it, while the reverse seldom does harm.
_BIASES = {"previous": 1.0, "first": 1.0, "history": 1.0}
_MAX_WORDS = 60


def classify_question(question: str, *, besides: tuple[QuestionKind, ...] = ()) -> QuestionKind:
    classifier = load_word_scorer("question_kinds")
    logits = dict(zip(classifier.classes, classifier.logits(question_tokens(question)), strict=True))
    kinds = (kind for kind in logits if kind not in besides)
    return cast(QuestionKind, max(kinds, key=lambda kind: logits[kind] + _BIASES.get(kind, 0)))


def is_clearly_about_past(question: str) -> bool:
    """Return whether the question asks for a replaced value even without the bias toward those kinds."""
    classifier = load_word_scorer("question_kinds")
    return max(zip(classifier.logits(question_tokens(question)), classifier.classes, strict=True))[1] in _BIASES


def changeability_score(question: str) -> float:
    """Return the log odds that the question asks for something that changes, like a price and unlike a past event."""
    return load_word_scorer("changeable").logits(question_tokens(question))[0]


def question_tokens(question: str) -> list[str]:
    """Return the question's words and n-grams, and the n-grams of its shape, in which content words are blanked."""
    words = split_words(question)[:_MAX_WORDS]
    shape = [word if word in STOP_WORDS else "_s" if word.endswith("s") else "_" for word in words]
    shape = [word for before, word in pairwise(["", *shape]) if word != "_" or before != "_"]
    tokens = [*words, f"content {min(sum(word not in STOP_WORDS for word in words), 5)}"]
    for run in (["^", *words, "$"], ["^", *shape, "$"]):
        tokens += [" ".join(run[start : start + size]) for size in (2, 3) for start in range(len(run) - size + 1)]
    return tokens
