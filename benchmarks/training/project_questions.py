"""Fit the classifier of questions about a project. The examples in data/question_kinds.txt are of other kinds."""

from itertools import product

from corpora import OWN
from training.fitting import fit_word_scorer, save

from stilltrue.answer.extractive.question_kinds import question_tokens


def examples(name: str) -> list[list[str]]:
    return [line.split(" | ", 1) for line in (OWN / name).read_text("utf-8").splitlines()[1:] if line]


def main() -> None:
    # Each X becomes words that are in no other example, so that the classifier learns no name.
    own = enumerate(product(examples("project_questions.txt"), ("a{}", "a{0} b{0}")))
    labelled = [[kind, text.replace("X", name.format(place))] for place, ((kind, text), name) in own]
    labelled += [["other", text] for _, text in examples("question_kinds.txt")]
    kinds, texts = zip(*labelled, strict=True)
    fitted = fit_word_scorer(list(map(question_tokens, texts)), kinds, list(range(len(texts))), 2, decay=0.02)
    save("project_questions", fitted)


if __name__ == "__main__":
    main()
