"""Find the decisions and standing rules in one of the user's turns."""

import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from stilltrue.models.scorers import load_scorer
from stilltrue.text.languages import is_foreign
from stilltrue.text.sentence_types import ends_with_question_mark
from stilltrue.text.sentences import sentence_spans

DecisionKind = Literal["decision", "rule"]
ScoreSentence = Callable[[str], dict[str, float]]
FeatureTable = dict[str, list[float]]

# Chosen by cross-validation on the training histories.
MIN_DECISION_PROBABILITY, MIN_ACCEPTED_PROBABILITY = 0.4, 0.4
# Past these, a turn is mostly pasted, and a sentence is not a line for a brief.
MAX_SENTENCES, MAX_SENTENCE_CHARACTERS = 40, 400
# A suggestion is near the end of a reply, and is accepted at the start of the next turn.
_SUGGESTION_SENTENCES, _ACCEPTING_SENTENCES = 6, 2
# In log odds. Under this, the reply before the turn is not worth scoring.
_MIN_ACCEPTS_LOGIT = -3.0
# What a sentence that is not there scores.
_ABSENT = -8.0
_FENCED_OR_QUOTED = re.compile(
    r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|\"\"\".*?(?:\"\"\"|\Z)|^[ \t]*>[^\n]*|<(\w[\w-]*)>.*?</\1>",
    re.DOTALL | re.MULTILINE,
)
_LIST_MARK = re.compile(r"[-*•]\s+|\d{1,2}[.)]\s+")


class TurnSentence(NamedTuple):
    text: str
    start: int
    line: int
    """How many lines with text come before the sentence's own."""
    is_quoted: bool
    """Whether it starts inside quotation marks."""


class FoundDecision(NamedTuple):
    kind: DecisionKind
    text: str
    probability: float
    is_suggested: bool = False
    """Whether the words are the assistant's, and the user accepted them."""


def split_turn(text: str) -> list[TurnSentence]:
    """Split a turn into sentences, leaving out code blocks and block quotations."""
    blanked = _FENCED_OR_QUOTED.sub(lambda match: "\n" * len(match[0]), text)
    sentences, quotes = [], 0
    for line, match in enumerate(re.finditer(r"\S[^\n]*", blanked)):
        for start, end in sentence_spans(match[0]):
            part = match[0][start:end].strip()
            mark = _LIST_MARK.match(part)
            is_quoted = bool(quotes % 2) or part[0] in '"“'
            quotes += sum(map(part.count, '"“”'))
            if sum(map(str.isalpha, part)) > 1:
                skipped = mark.end() if mark else 0
                sentences.append(TurnSentence(part[skipped:], match.start() + start + skipped, line, is_quoted))
    return sentences


def find_decisions(turn: str, reply_before: str, score: ScoreSentence) -> Iterator[FoundDecision]:
    """Yield what the user decides in a turn, and the suggestion of the reply before it that they accept."""
    if not (sentences := split_turn(turn)[:MAX_SENTENCES]):
        return
    suggestions = candidate_suggestions(reply_before, sentences, score)
    if suggestions:
        probabilities = load_scorer("accepted_suggestion")(suggestion_features(suggestions, sentences, score))
        if probabilities.max() >= MIN_ACCEPTED_PROBABILITY:
            yield FoundDecision("decision", suggestions[probabilities.argmax()].text, float(probabilities.max()), True)
    probabilities = load_scorer("project_decision")(decision_features(sentences, score))
    for sentence, probability in zip(sentences, probabilities.tolist(), strict=True):
        is_usable = len(sentence.text) <= MAX_SENTENCE_CHARACTERS and not sentence.is_quoted
        if probability >= MIN_DECISION_PROBABILITY and is_usable and not is_foreign(sentence.text):
            yield FoundDecision("rule" if score(sentence.text)["rule"] > 0 else "decision", sentence.text, probability)


def decision_features(sentences: list[TurnSentence], score: ScoreSentence) -> FeatureTable:
    """Return the inputs of the fitted scorer `project_decision`: each sentence's scores, and those around it."""
    scores, rows = [score(sentence.text) for sentence in sentences], []
    for index, (sentence, own) in enumerate(zip(sentences, scores, strict=True)):
        earlier_lines = [one for one, other in zip(scores, sentences, strict=True) if other.line < sentence.line]
        near = scores[max(index - 1, 0) : index] + scores[index + 1 : index + 2]
        rows.append(
            {name: own[name] for name in ("lasting", "reverses", "accepts", "pasted", "introduces_paste")}
            | {
                "paste_introduced": max((one["introduces_paste"] for one in scores[:index]), default=_ABSENT),
                "paste_introduced_above": max((one["introduces_paste"] for one in earlier_lines), default=_ABSENT),
                "near_pasted": max((one["pasted"] for one in near), default=_ABSENT),
                "near_lasting": max((one["lasting"] for one in near), default=_ABSENT),
                "follows_colon": any(other.text.endswith(":") for other in sentences[:index]),
                "is_first_line": sentence.line == 0,
                "is_quoted": sentence.is_quoted,
                "is_question": ends_with_question_mark(sentence.text),
                "words": min(len(sentence.text.split()), 25),
            }
        )
    return {name: [float(row[name]) for row in rows] for name in rows[0]}


def candidate_suggestions(reply: str, turn: list[TurnSentence], score: ScoreSentence) -> list[TurnSentence]:
    if max(score(sentence.text)["accepts"] for sentence in turn[:_ACCEPTING_SENTENCES]) < _MIN_ACCEPTS_LOGIT:
        return []
    return [one for one in split_turn(reply)[-_SUGGESTION_SENTENCES:] if len(one.text) <= MAX_SENTENCE_CHARACTERS]


def suggestion_features(
    suggestions: list[TurnSentence], turn: list[TurnSentence], score: ScoreSentence
) -> FeatureTable:
    """Return the inputs of the fitted scorer `accepted_suggestion`."""
    opening = [score(sentence.text) for sentence in turn[:_ACCEPTING_SENTENCES]]
    suggests = [score(sentence.text)["suggests"] for sentence in suggestions]
    accepts = max(one["accepts"] for one in opening)
    return {
        "suggests": suggests,
        "both": [min(one, accepts) for one in suggests],
        "behind_best": [max(suggests) - one for one in suggests],
        "accepts": [accepts] * len(suggests),
        "first_accepts": [opening[0]["accepts"]] * len(suggests),
        "states_own": [max(one["lasting"] for one in opening)] * len(suggests),
    }
