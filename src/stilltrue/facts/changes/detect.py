"""Look through the chunks that have come, a few at a time, for passages that change an earlier one."""

import math
import re
import time
from collections.abc import Iterator

import numpy as np

from stilltrue.context import Context
from stilltrue.errors import ReaderError
from stilltrue.facts.changes import antecedents
from stilltrue.facts.changes.antecedents import Index, Passage
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.models.scorers import scorer
from stilltrue.models.statements.model import Comparison, StatementModel
from stilltrue.results.changes import ChangeSearch
from stilltrue.results.progress import OnProgress, Progress
from stilltrue.results.search import Chunk
from stilltrue.search.follow_forward import worded_as_change
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.facts import passage_changes
from stilltrue.store.facts.passage_changes import Backlog, PassageChange
from stilltrue.store.index import vectors
from stilltrue.text.terms import telling, words
from stilltrue.text.value_kinds import FIGURES, kinds_in, same_value, size_likeness

# Chosen on the calibration lives. Over two in three of what is listed is real, and nine in ten of what is sure.
LISTED, SURE = 0.4, 0.8
# The model reads this many earlier passages for each later one, if they have at least these log odds.
MOST_READ, LEAST_TO_READ = 4, -4.5
_AT_ONCE = 16
_LIKE_IN_SIZE = 0.6
# An old chunk that comes late has this many of the later ones looked at again.
_MOST_REVISITED = 3
# Fetched values change as facts do, and a calendar's events are moved in their own file.
_LEFT_OUT = ("place", "fetched", "event")


def find(context: Context, seconds: float | None, progress: OnProgress | None) -> ChangeSearch:
    """It goes on from where any process left off, and judges waiting statements first. It works in every scope."""
    extractor, finder = ClaimExtractor(context, progress), context.statement_model.published.digest
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    while extractor.judge(old_notes=True, most=_AT_ONCE) and time.monotonic() < deadline:
        pass
    notes, total = extractor.notes, None
    while True:
        with context.database.read() as tx:
            waiting = passage_changes.count_waiting(tx, finder)
            is_unembedded = vectors.count_waiting(tx, at_most=1)
        if not waiting or (total is not None and time.monotonic() >= deadline):
            break
        total = max(total or 0, waiting)
        if progress:
            progress(Progress("finding changes", total - waiting, total))
        try:
            _examine_some(context, extractor.model(), finder)
        except ReaderError as error:
            notes = [*notes, f"Only changes of facts are listed. {error}"]
            break
    if is_unembedded and context.settings.get("embedder.model") == "none":
        notes = [*notes, "Only changes of facts are listed, since the setting embedder.model is `none`."]
    elif is_unembedded:
        notes = [
            *notes,
            "Text is looked through once it is embedded. If no import is running, run `stilltrue reindex --missing`.",
        ]
    return ChangeSearch(waiting, notes)


def weighed(
    tx: Transaction, index: Index, model: StatementModel, chunk: Chunk, own_names: str
) -> Iterator[tuple[list[PassageChange], dict[str, list[float]]]]:
    """For each of its windows that is worded as a change: what it may change, and the features of each."""
    spans = antecedents.worded_as_changes(chunk)
    olds = (
        [pair for pair in antecedents.antecedents(tx, index, chunk, MOST_READ) if pair[1] >= LEAST_TO_READ]
        if spans
        else []
    )
    kinds = passage_changes.kinds_of(tx, [one.id.number for one in (chunk, *(old for old, _ in olds))])
    own = kinds.get(chunk.id.number)
    # Two statements are judged as facts.
    barred = (*_LEFT_OUT, "statement") if own == "statement" else _LEFT_OUT
    olds = [pair for pair in olds if own not in _LEFT_OUT and kinds.get(pair[0].id.number) not in barred]
    for span in spans if olds else ():
        new, passages = antecedents.passages(tx, chunk, span, [old for old, _ in olds], own_names)
        read = [(old, model.compare(new.text, old.text), logit) for old, (_, logit) in zip(passages, olds, strict=True)]
        read = [(old, its, logit) for old, its, logit in read if _are_two_values(new, old, its)]
        if read:
            rows = [_features(new, old, its, logit, [other for _, other, _ in read]) for old, its, logit in read]
            yield (
                [_change(new, old, its) for old, its, _ in read],
                {name: [row[name] for row in rows] for name in rows[0]},
            )


def _examine_some(context: Context, model: StatementModel, finder: str) -> None:
    with context.database.write() as tx:
        backlog = passage_changes.backlog(tx, finder)
    if backlog is None:
        return
    found: list[PassageChange] = []
    with context.database.read() as tx:
        numbers, space = passage_changes.next_in(tx, backlog, _AT_ONCE), vectors.space(tx)
        if space:
            index = Index(*context.searcher.index(tx, space), space.dimensions)
            with tx.as_owner():
                for chunk in _with_later_neighbours(tx, index, backlog, numbers):
                    for changes, features in weighed(tx, index, model, chunk, context.settings.get("user.name")):
                        least = LISTED * np.array(_of_remembered_figures(tx, chunk, changes, features))
                        found += _likeliest(changes, np.maximum(scorer("change")(features), least).tolist())
    with context.database.write() as tx:
        passage_changes.add(tx, found)
        passage_changes.advance(tx, backlog, numbers[-1] - 1 if len(numbers) == _AT_ONCE else backlog.after)


def _with_later_neighbours(tx: Transaction, index: Index, backlog: Backlog, numbers: list[int]) -> list[Chunk]:
    """Old material arrives late, and a chunk that was looked at before may change it."""
    times, revisited = index.columns["time"], set[int]()
    numbers = [number for number in numbers if number < len(times)]
    for number in numbers:
        later = (times > times[number]) & (np.arange(len(times)) <= backlog.after)
        pool, cosines = antecedents.neighbours(tx, index, number, later)
        nearest = chunks.fetch(tx, pool.tolist())
        ranked = [one for one in pool[np.argsort(np.negative(cosines))].tolist() if one in nearest]
        revisited.update([one for one in ranked if antecedents.worded_as_changes(nearest[one])][:_MOST_REVISITED])
    return list(chunks.fetch(tx, [*numbers, *revisited]).values())


def _of_remembered_figures(
    tx: Transaction, chunk: Chunk, changes: list[PassageChange], features: dict[str, list[float]]
) -> list[bool]:
    """After "My rent is €780", the model cannot tell if a stranger's "the rent will be €815" is the landlord's.

    So a like figure for the same thing is listed as unsure, unless the text says that the thing is someone else's.
    """
    kinds = passage_changes.kinds_of(tx, [change.old for change in changes])
    olds = chunks.fetch(tx, [change.old for change in changes])

    def is_anothers(change: PassageChange) -> bool:
        topic = re.escape(olds[change.old].text[slice(*change.topic)])
        return bool(re.search(rf"(?i)(?:\b(?:my|our|his|her|their)|['’]s) (?:\w+ )?{topic}", chunk.text))

    return [
        kinds.get(change.old) == "statement"
        and bool(features["names_the_topic"][row] and features["same_form"][row])
        and features["size_likeness"][row] > _LIKE_IN_SIZE
        and not is_anothers(change)
        for row, change in enumerate(changes)
    ]


def _likeliest(changes: list[PassageChange], chances: list[float]) -> list[PassageChange]:
    """One for each new value."""
    best: dict[tuple[int, int], PassageChange] = {}
    for chance, change in sorted(zip(chances, changes, strict=True), reverse=True):
        if chance >= LISTED and not any(start < change.new_span[1] and change.new_span[0] < end for start, end in best):
            best[change.new_span] = change._replace(probability=chance)
    return list(best.values())


def _are_two_values(new: Passage, old: Passage, read: Comparison) -> bool:
    one, other = new.text.text[slice(*read.new)], old.text.text[slice(*read.old)]
    return bool(one.strip() and other.strip()) and (read.has_ended or not same_value(one, other))


def _features(
    new: Passage, old: Passage, read: Comparison, antecedent: float, every: list[Comparison]
) -> dict[str, float]:
    one, other = new.text.text[slice(*read.new)], old.text.text[slice(*read.old)]
    kinds = kinds_in(f"is {one}"), kinds_in(f"is {other}")
    topic = telling(old.text.text[slice(*read.topic)])
    return {
        "changes": read.changes,
        "best_other": max((its.changes for its in every if its is not read), default=-8),
        "antecedent": antecedent,
        "new_sureness": read.sureness["new"],
        "old_sureness": read.sureness["old"],
        "has_ended": read.has_ended,
        "worded_as_change": worded_as_change(words(new.text.text)),
        "same_form": bool(kinds[0] and kinds[0] == kinds[1]),
        "other_form": bool(kinds[0] & FIGURES) != bool(kinds[1] & FIGURES),
        "size_likeness": size_likeness(one, other),
        "names_the_topic": bool(topic & telling(f"{new.text.context} {new.text.text}")),
        "names_the_old_value": bool(telling(other)) and telling(other) <= telling(new.text.text),
        "had_the_new_value": bool(telling(one)) and telling(one) <= telling(old.text.text),
    }


def _change(new: Passage, old: Passage, read: Comparison) -> PassageChange:
    def placed(passage: Passage, span: tuple[int, int]) -> tuple[int, int]:
        return passage.start + span[0], passage.start + span[1]

    is_apart = read.topic[1] <= read.old[0] or read.old[1] <= read.topic[0]
    return PassageChange(
        *(old.chunk.id.number, new.chunk.id.number),
        *(placed(old, read.old), placed(new, read.new), placed(old, read.topic) if is_apart else (0, 0)),
        *(read.has_ended, 0.0),
    )
