"""Fit the classifiers of questions, on data/question_kinds.txt and the questions of data/lives/train."""

from collections import Counter

import numpy as np
from corpora import OWN
from lives import read_lives
from training.fitting import fit_word_scorer, save

from stilltrue.answer.extractive.question_kinds import question_tokens
from stilltrue.models.scorers import BagOfWordsScorer
from stilltrue.text.value_kinds import ValueKind, value_kind_flags

KINDS = {"update": "value", "holds": "value", "lookup": "value", "follow-up": "followup", "list": "list"}
FOLDS = 5


def labelled() -> list[tuple[str, str]]:
    lines = (OWN / "question_kinds.txt").read_text("utf-8").splitlines()[1:]
    questions = [tuple(line.split(" | ", 1)) for line in lines if line]
    by_these = BagOfWordsScorer(fitted(questions))
    for life in read_lives("train"):
        for place, question in enumerate(life.questions):
            if question["category"] == "past":
                questions += of_the_past(question["wordings"], by_these)
            kind = KINDS.get(question["category"])
            # Values would outnumber all the rest, and a list's other wordings may ask for its count.
            if kind and (kind != "value" or place % 4 == 0):
                wordings = question["wordings"] if kind == "value" else question["wordings"][:1]
                wordings = [one for one in wordings[:1] + wordings[1:][-1:] if "how many" not in one.lower()]
                # The lives give a few words as the answer to "what did she say about it?", which wants the passage.
                questions += [(kind, one) for one in wordings if likeliest(by_these, one) != "passage"]
    return questions


def of_the_past(wordings: list[str], classifier: BagOfWordsScorer) -> list[tuple[str, str]]:
    """The lives do not tell `previous` from `first`, so a classifier does. A question that names a date is neither."""
    found = []
    for wording in wordings:
        logits = dict(zip(classifier.classes, classifier.logits(question_tokens(wording)), strict=True))
        if not value_kind_flags(wording) & (ValueKind.MONTH | ValueKind.CODE):
            found.append((max(("previous", "first"), key=logits.get), wording))
    return found


def likeliest(classifier: BagOfWordsScorer, question: str) -> str:
    return classifier.classes[np.argmax(classifier.logits(question_tokens(question)))]


def fitted(questions: list[tuple[str, str]]) -> dict:
    kinds, texts = zip(*questions, strict=True)
    return fit_word_scorer(
        list(map(question_tokens, texts)), kinds, list(range(len(texts))), least_groups=4, decay=0.03
    )


def changeable() -> dict:
    asked = [
        (question_tokens(wording), question["category"] != "lookup", life.name)
        for life in read_lives("train")
        for question in life.questions
        for wording in question["wordings"]
        if question["category"] in ("update", "holds", "lookup")
    ]
    return fit_word_scorer(*zip(*asked, strict=True), least_groups=4, decay=0.3)


def main() -> None:
    questions, mistakes = labelled(), Counter()
    for fold in range(FOLDS):
        classifier = BagOfWordsScorer(fitted([one for place, one in enumerate(questions) if place % FOLDS != fold]))
        for kind, text in questions[fold::FOLDS]:
            if (taken := likeliest(classifier, text)) != kind:
                mistakes[f"{kind} as {taken}"] += 1
    print(f"Cross-validated: {1 - mistakes.total() / len(questions):.1%} right.", mistakes.most_common(8))
    save("question_kinds", fitted(questions))
    save("changeable", changeable())


if __name__ == "__main__":
    main()
