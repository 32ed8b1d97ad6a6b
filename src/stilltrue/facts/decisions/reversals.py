"""Score which of a project's earlier facts a new decision reverses. They compete, since it seldom reverses two."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from stilltrue.facts.decisions.sentence_scores import SentenceScorer
from stilltrue.facts.decisions.turns import FeatureTable
from stilltrue.models.scorers import load_scorer
from stilltrue.models.statements.encoding import InputText
from stilltrue.search.successor_chunks import change_wording_logit
from stilltrue.text.terms import content_terms, split_words

# The statement model reads only this many of the most similar facts.
MAX_COMPARED = 4
_MAX_CONTEXT_CHARACTERS = 400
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
    ends = [scorer.model.supersedes_logit(new.text, InputText(earlier[index].text)) for index in indexes]
    for index, logit in zip(indexes, ends, strict=True):
        rows[index] |= {
            "ends": logit,
            "ends_behind_best": max(ends) - logit,
            "lead": float(likeness[index] - np.delete(likeness, index).max(initial=0.3)),
            "reverses": own["reverses"],
            "worded_as_change": change_wording_logit(split_words(new.text)),
            "kinds_differ": abs(np.tanh(own["rule"] / 2) - np.tanh(scorer.scores(earlier[index].text)["rule"] / 2)),
        }
    return indexes, {name: [float(rows[index][name]) for index in indexes] for name in rows[indexes[0]]}


def _similarities(
    scorer: SentenceScorer, new: DecisionInContext, old: DecisionInContext, spread: Counter[str]
) -> dict[str, float]:
    def cosine(first: str, second: str) -> float:
        return float(scorer.embed(first) @ scorer.embed(second))

    def rare_terms_in(text: str) -> float:
        """A term counts less the more of the project's facts have it."""
        return min(sum(1 / spread[term] for term in old_terms & content_terms(text)), 4)

    old_terms, new_terms = content_terms(old.text), content_terms(new.text)
    old_numbers, new_numbers = (set(_NUMBER.findall(one.text)) for one in (old, new))
    row = {
        "cosine": cosine(new.text, old.text),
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
    meaning = row["cosine"] + (row["new_context_cosine"] + row["old_context_cosine"] + row["contexts_cosine"]) / 2
    return row | {"likeness": meaning / 2.5 + (row["shared_terms"] + row["terms_in_turn"] + row["terms_in_reply"]) / 40}
