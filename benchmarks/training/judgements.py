"""Fit the scorer that judges a pair of statements, on those that the statement model was not trained on."""

import random
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache

import numpy as np
from lives import overlap
from retiring import pairs_in
from statements import split_groups
from training.fitting import fit_scorer, save, stacked
from training.statement_examples import matters

from stilltrue import Memory
from stilltrue.facts.extract.claims import make_note_claim
from stilltrue.facts.extract.model_claims import extract_claims
from stilltrue.facts.extract.people import PersonResolver
from stilltrue.facts.judge import queue, rules
from stilltrue.facts.judge.rules import FactStatementPair, SlottedObservation, StatementToJudge
from stilltrue.facts.slots import SlotMapper
from stilltrue.observations import USER, Observation
from stilltrue.text.periods import UserCalendar

CALENDAR = UserCalendar(datetime(2026, 3, 9, tzinfo=UTC), UTC)


def cases() -> Iterator[tuple[str, str, dict[str, bool], str]]:
    """Two messages, whether each value of the first has ended, and the style."""
    groups, rng = split_groups("train/*")[1] + split_groups("pairs/*")[1], random.Random(0)
    for first, *later in groups:
        values = [first.text[slice(*label.value)] for label in first.labels] or [first.text]
        for one in (one for one in later if one.style != "?"):
            ends = {value: place in one.ends for place, value in enumerate(values)}
            yield first.text, one.text, ends, "loose" if one.style else "plain"
            other = rng.choice(groups)[0]
            if one.ends and first.labels and other.labels and matters(other).isdisjoint(matters(first) | matters(one)):
                yield other.text, one.text, {}, "unrelated"
    for pair in pairs_in("calibrate"):
        yield (
            pair["first"],
            pair["second"],
            {pair["retires"]: True} if pair["retires"] else {},
            pair.get("style", "plain"),
        )


@cache
def read(text: str, model: object) -> list[StatementToJudge]:
    found = []
    for said in extract_claims(text, CALENDAR, USER, lambda: model):
        parts = []
        for claim in said.claims or [make_note_claim(said.text)]:
            given = claim.act, claim.subject or None, claim.attribute or None, claim.value, claim.sentence
            one = Observation(b"", "", said.text.encode(), *given, None, False, USER, "user", 1, 0)
            one = one._replace(concerns=rules.ATTRIBUTE_LIST_SEPARATOR.join(said.concerns))
            parts.append(SlottedObservation(one, *SlotMapper([]).locate_observation(one)))
        found.append(StatementToJudge(said.text, parts))
    return found


def has_ended(old: Observation, ends: dict[str, bool]) -> bool | None:
    """`None` where the labels do not tell."""
    own = {ended for value, ended in ends.items() if overlap(value, old.value or old.sentence)}
    own = own or {ended for value, ended in ends.items() if overlap(value, old.sentence)}
    return False if not any(ends.values()) else own.pop() if len(own) == 1 else None


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Memory(home) as memory, memory._database.read() as tx:
        model, people, rows = memory._context.statement_model.get(print), PersonResolver(tx, ""), []
        for first, second, ends, style in cases():
            olds = [
                part for statement in read(first, model) for part in statement.parts if part.observation.act == "state"
            ]
            for old in (old for old in olds if has_ended(old.observation, ends) is not None):
                pair = max(
                    (FactStatementPair(old, new, people) for new in read(second, model)),
                    key=lambda pair: pair.relatedness,
                )
                features = pair.features(model) if pair.relatedness >= queue.MIN_RELATEDNESS else None
                rows.append((pair, features, has_ended(old.observation, ends), style))
        judged = [row for row in rows if row[1]]
        save("ends", fit_scorer(stacked(row[1] for row in judged), [row[2] for row in judged]))
        chances = np.array([pair.ended_probability(lambda: model) if features else 0 for pair, features, *_ in rows])
    kinds = np.array([style if ended or style == "unrelated" else "no change" for _, _, ended, style in rows])
    print(Counter(kinds.tolist()))
    for least in (0.01, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97):
        print(
            f"From {least}:", *(f"{kind} {(chances[kinds == kind] >= least).mean():.2%}" for kind in np.unique(kinds))
        )
    for chance, (pair, features, ended, style) in zip(chances, rows, strict=True) if "-v" in sys.argv else ():
        if (chance >= 0.85 and not ended) or (
            ended and chance < (rules.MIN_RETIRE_PROBABILITY if style == "plain" else 0.2)
        ):
            claims = [(part.observation.act, *part.observation[4:7]) for part in pair.new.parts]
            print(
                ended,
                style,
                f"{chance:.2f}",
                features and round(features["ends"], 1),
                pair.old.observation[4:8],
                pair.new.text,
                claims,
            )


if __name__ == "__main__":
    main()
