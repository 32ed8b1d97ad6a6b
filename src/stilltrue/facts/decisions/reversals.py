"""Score which of a project's earlier facts a new decision reverses. They compete, since it seldom reverses two."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from stilltrue.facts.decisions.sentence_scores import SentenceScorer
from stilltrue.facts.decisions.topics import topic_vector
from stilltrue.facts.decisions.turns import FeatureTable, split_turn
from stilltrue.models.scorers import load_scorer
from stilltrue.models.statements.encoding import InputText
from stilltrue.search.successor_chunks import change_wording_logit
from stilltrue.text.terms import content_terms, split_words

# The statement model reads only this many of the most similar facts.
MAX_COMPARED = 4
_MAX_CONTEXT_CHARACTERS, _MAX_SENTENCES = 400, 5
_UNRELATED = 0.3
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


class DecisionInContext(NamedTuple):
    text: str
    turn: str
    """The turn that it was said in."""
    reply: str
    """The start of the next turn. An assistant often names what it has just replaced."""

    @property
    def context(self) -> str:
        return f"{self.turn[:_MAX_CONTEXT_CHARACTERS]}\n{self.reply[:_MAX_CONTEXT_CHARACTERS]}"


def reversal_probabilities(
    scorer: SentenceScorer, new: DecisionInContext, earlier: list[DecisionInContext]
) -> dict[int, float]:
    """Return the probability that `new` reverses each of the likeliest earlier facts, by their index."""
    if not earlier:
        return {}
    indexes, features = reversal_features(scorer, new, earlier)
    return dict(zip(indexes, load_scorer("reversed_decision")(features).tolist(), strict=True))


def reversal_features(
    scorer: SentenceScorer, new: DecisionInContext, earlier: list[DecisionInContext]
) -> tuple[list[int], FeatureTable]:
    """Return the indexes of the most similar earlier facts, and their inputs to the fitted scorer."""
    spread = Counter(term for old in earlier for term in content_terms(old.text))
    rows = [_similarities(scorer, new, old, spread) for old in earlier]
    likeness = np.array([row["likeness"] for row in rows])
    indexes: list[int] = np.argsort(-likeness, kind="stable")[:MAX_COMPARED].tolist()
    own = scorer.scores(new.text)
    others = [one.text for one in split_turn(new.turn)[:_MAX_SENTENCES] if one.text not in new.text]
    replies = [one.text for one in split_turn(new.reply)[:1]]
    around = {
        name: max((scorer.scores(text)["near_reversal"] for text in texts), default=-2.0)
        for name, texts in (("turn_reverses", others), ("reply_reverses", replies))
    }
    ends = [scorer.model.supersedes_logit(new.text, InputText(earlier[index].text)) for index in indexes]
    for index, logit in zip(indexes, ends, strict=True):
        rows[index] |= around | {
            "ends": logit,
            "ends_behind_best": max(ends) - logit,
            "lead": _lead(rows, index, "likeness"),
            "cosine_lead": _lead(rows, index, "cosine"),
            "topic_lead": _lead(rows, index, "topic_cosine"),
            "reverses": own["reverses"],
            "worded_as_change": change_wording_logit(split_words(new.text)),
            "kinds_differ": abs(np.tanh(own["rule"] / 2) - np.tanh(scorer.scores(earlier[index].text)["rule"] / 2)),
        }
    return indexes, {name: [float(rows[index][name]) for index in indexes] for name in rows[indexes[0]]}


def _lead(rows: list[dict[str, float]], index: int, name: str) -> float:
    """Return by how much one fact is more similar than all the others, or than an unrelated fact would be."""
    return rows[index][name] - max([_UNRELATED, *(row[name] for row in rows[:index] + rows[index + 1 :])])


def _similarities(
    scorer: SentenceScorer, new: DecisionInContext, old: DecisionInContext, spread: Counter[str]
) -> dict[str, float]:
    def cosine(first: str, second: str) -> float:
        return float(scorer.embed(first) @ scorer.embed(second))

    def rare_terms_in(text: str) -> float:
        """A term counts less the more of the project's facts have it."""
        return min(sum(1 / spread[term] for term in old_terms & content_terms(text)), 4)

    def topic_cosine(first: str, second: str) -> float:
        return float(topic_vector(first, scorer.embed(first)) @ topic_vector(second, scorer.embed(second)))

    old_terms, new_terms = content_terms(old.text), content_terms(new.text)
    old_numbers, new_numbers = (set(_NUMBER.findall(one.text)) for one in (old, new))
    row = {
        "cosine": cosine(new.text, old.text),
        "topic_cosine": topic_cosine(new.text, old.text),
        "context_topic_cosine": topic_cosine(new.context, old.text),
        "new_context_cosine": cosine(new.context, old.text),
        "old_context_cosine": cosine(new.text, old.context),
        "contexts_cosine": cosine(new.context, old.context),
        "shared_terms": rare_terms_in(new.text),
        "terms_in_turn": rare_terms_in(new.turn),
        "terms_in_reply": rare_terms_in(new.reply[:_MAX_CONTEXT_CHARACTERS]),
        "share_of_new": len(old_terms & new_terms) / max(len(new_terms), 1),
        "number_differs": bool(old_numbers and new_numbers - old_numbers),
        "same_numbers": bool(old_numbers) and old_numbers == new_numbers,
        "same_turn": new.turn == old.turn,
    }
    in_context = sum(row[f"{name}_cosine"] for name in ("new_context", "old_context", "contexts", "context_topic"))
    meaning = row["cosine"] + row["topic_cosine"] + in_context / 2
    return row | {"likeness": meaning / 4 + (row["shared_terms"] + row["terms_in_turn"] + row["terms_in_reply"]) / 40}
