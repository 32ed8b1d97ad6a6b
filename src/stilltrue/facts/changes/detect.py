"""Scan new chunks, a batch at a time, for passages that change an earlier passage."""

import math
import re
import time
from collections.abc import Iterator

import numpy as np

from stilltrue.context import Context
from stilltrue.errors import LocalModelError
from stilltrue.facts.changes import earlier_passages
from stilltrue.facts.changes.earlier_passages import ChunkScanArrays, ChunkWindow
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.messages import user_message
from stilltrue.models.scorers import load_scorer
from stilltrue.models.statements.model import ChangePrediction, StatementModel
from stilltrue.results.changes import ChangeScanStatus
from stilltrue.results.progress import Progress, ProgressCallback
from stilltrue.results.search import Chunk
from stilltrue.search.successor_chunks import change_wording_logit
from stilltrue.store import chunks
from stilltrue.store.database import Transaction
from stilltrue.store.facts import passage_changes
from stilltrue.store.facts.passage_changes import PassageChange, PendingChunkRange
from stilltrue.store.index import vectors
from stilltrue.text.languages import is_foreign
from stilltrue.text.terms import content_terms, split_words
from stilltrue.text.value_kinds import NUMERIC_KINDS, is_same_value, magnitude_similarity, value_kind_flags

# Chosen on the calibration data. Over two in three listed changes are real, and nine in ten of the sure changes.
MIN_LISTED_PROBABILITY, MIN_SURE_PROBABILITY = 0.4, 0.8
# For each later passage the model reads up to this many earlier passages, each with at least these log odds.
MAX_EARLIER_PASSAGES, MIN_EARLIER_PASSAGE_LOGIT = 4, -4.5
_BATCH_SIZE = 16
_MIN_MAGNITUDE_SIMILARITY = 0.6
# When an old chunk arrives late, this many later chunks are scanned again.
_MAX_REVISITED = 3
# Changes of fetched values are tracked as facts, and a calendar event is moved in its own file.
_EXCLUDED_KINDS = ("place", "fetched", "event")


def detect_changes(context: Context, seconds: float | None, progress: ProgressCallback | None) -> ChangeScanStatus:
    """Judge pending statements, then scan pending chunks in every scope, resuming where any process left off."""
    extractor, model_version = ClaimExtractor(context, progress), context.statement_model.model.adapter_digest
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    while extractor.judge_pending(old_notes=True, limit=_BATCH_SIZE) and time.monotonic() < deadline:
        pass
    notes, total = list(extractor.notes), None
    while True:
        with context.database.read() as tx:
            pending = passage_changes.count_pending_chunks(tx, model_version)
            is_unembedded = vectors.count_queued(tx, at_most=1)
        if not pending or (total is not None and time.monotonic() >= deadline):
            break
        total = max(total or 0, pending)
        if progress:
            progress(Progress("finding changes", total - pending, total))
        try:
            _process_batch(context, extractor.load_model(), model_version)
        except LocalModelError as error:
            notes.append(f"Only changes of facts are listed. {error}")
            break
    if is_unembedded and context.settings.get("embedder.model") == "none":
        notes.append("Only changes of facts are listed, since the setting embedder.model is `none`.")
    elif is_unembedded:
        notes.append(user_message("embedding_pending", problem="Text is looked through once it is embedded."))
    return ChangeScanStatus(pending, notes)


def candidate_changes(
    tx: Transaction, index: ChunkScanArrays, model: StatementModel, chunk: Chunk, own_names: str
) -> Iterator[tuple[list[PassageChange], dict[str, list[float]]]]:
    """For each window of the chunk that is worded as a change, yield the possible changes and their features."""
    spans = earlier_passages.change_worded_spans(chunk)
    if not spans or is_foreign(chunk.text) or not (earlier := _comparable_earlier_chunks(tx, index, chunk)):
        return
    for span in spans:
        new, windows = earlier_passages.windows_to_compare(tx, chunk, span, [old for old, _ in earlier], own_names)
        compared = []
        for old, (_, logit) in zip(windows, earlier, strict=True):
            prediction = model.detect_change(new.text, old.text)
            if _values_differ(new, old, prediction):
                compared.append((old, prediction, logit))
        if compared:
            predictions = [prediction for _, prediction, _ in compared]
            rows = [_features(new, old, prediction, logit, predictions) for old, prediction, logit in compared]
            changes = [_make_passage_change(new, old, prediction) for old, prediction, _ in compared]
            yield changes, {name: [row[name] for row in rows] for name in rows[0]}


def _comparable_earlier_chunks(tx: Transaction, index: ChunkScanArrays, chunk: Chunk) -> list[tuple[Chunk, float]]:
    ranked = earlier_passages.rank_earlier_chunks(tx, index, chunk, MAX_EARLIER_PASSAGES)
    likely = [(old, logit) for old, logit in ranked if logit >= MIN_EARLIER_PASSAGE_LOGIT]
    kinds = passage_changes.document_kind_by_chunk(tx, [chunk.id.number, *(old.id.number for old, _ in likely)])
    kind = kinds.get(chunk.id.number)
    # Two remembered statements are compared by the judge instead.
    excluded = (*_EXCLUDED_KINDS, "statement") if kind == "statement" else _EXCLUDED_KINDS
    return [pair for pair in likely if kind not in _EXCLUDED_KINDS and kinds.get(pair[0].id.number) not in excluded]


def _process_batch(context: Context, model: StatementModel, model_version: str) -> None:
    with context.database.write() as tx:
        backlog = passage_changes.next_pending_range(tx, model_version)
    if backlog is None:
        return
    found: list[PassageChange] = []
    own_names = context.settings.get("user.name")
    with context.database.read() as tx:
        numbers, space = passage_changes.next_chunks_in_range(tx, backlog, _BATCH_SIZE), vectors.get_embedding_space(tx)
        if space:
            index = ChunkScanArrays(*context.searcher.load_columns_and_bits(tx, space), space.dimensions)
            with tx.as_owner():
                for chunk in _with_later_neighbours(tx, index, backlog, numbers):
                    for changes, features in candidate_changes(tx, index, model, chunk, own_names):
                        flagged = _may_change_remembered_number(tx, chunk, changes, features)
                        floor = MIN_LISTED_PROBABILITY * np.array(flagged)
                        probabilities = np.maximum(load_scorer("change")(features), floor)
                        found += _best_change_per_value(changes, probabilities.tolist())
    last_pending = numbers[-1] - 1 if len(numbers) == _BATCH_SIZE else backlog.after
    with context.database.write() as tx:
        passage_changes.add(tx, found)
        passage_changes.shrink_pending_range(tx, backlog, last_pending)


def _with_later_neighbours(
    tx: Transaction, index: ChunkScanArrays, backlog: PendingChunkRange, numbers: list[int]
) -> list[Chunk]:
    """Fetch the chunks, plus similar chunks that are dated later but were scanned before these arrived."""
    times, revisited = index.columns["time"], set[int]()
    numbers = [number for number in numbers if number < len(times)]
    for number in numbers:
        later = (times > times[number]) & (np.arange(len(times)) <= backlog.after)
        pool, cosines = earlier_passages.nearest_chunks(tx, index, number, later)
        nearest = chunks.fetch(tx, pool.tolist())
        ranked = [neighbour for neighbour in pool[np.argsort(np.negative(cosines))].tolist() if neighbour in nearest]
        changing = [neighbour for neighbour in ranked if earlier_passages.change_worded_spans(nearest[neighbour])]
        revisited.update(changing[:_MAX_REVISITED])
    return list(chunks.fetch(tx, [*numbers, *revisited]).values())


def _may_change_remembered_number(
    tx: Transaction, chunk: Chunk, changes: list[PassageChange], features: dict[str, list[float]]
) -> list[bool]:
    """Flag the changes that give a similar figure for a remembered topic. They are listed, at least as unsure.

    After "My rent is €780", the model cannot tell whether a stranger's "the rent will be €815" is from the landlord. A
    change is not flagged if its text says that the topic is someone else's.
    """
    kinds = passage_changes.document_kind_by_chunk(tx, [change.old for change in changes])
    olds = chunks.fetch(tx, [change.old for change in changes])

    def is_someone_elses(change: PassageChange) -> bool:
        topic = re.escape(olds[change.old].text[slice(*change.topic)])
        return bool(re.search(rf"(?i)(?:\b(?:my|our|his|her|their)|['’]s) (?:\w+ )?{topic}", chunk.text))

    return [
        kinds.get(change.old) == "statement"
        and bool(features["names_the_topic"][row] and features["same_form"][row])
        and features["size_likeness"][row] > _MIN_MAGNITUDE_SIMILARITY
        and not is_someone_elses(change)
        for row, change in enumerate(changes)
    ]


def _best_change_per_value(changes: list[PassageChange], probabilities: list[float]) -> list[PassageChange]:
    """Keep the likeliest change for each new value."""
    best: dict[tuple[int, int], PassageChange] = {}
    for probability, change in sorted(zip(probabilities, changes, strict=True), reverse=True):
        is_taken = any(start < change.new_span[1] and change.new_span[0] < end for start, end in best)
        if probability >= MIN_LISTED_PROBABILITY and not is_taken:
            best[change.new_span] = change._replace(probability=probability)
    return list(best.values())


def _values_differ(new: ChunkWindow, old: ChunkWindow, prediction: ChangePrediction) -> bool:
    new_value, old_value = new.text.text[slice(*prediction.new)], old.text.text[slice(*prediction.old)]
    has_both = bool(new_value.strip() and old_value.strip())
    return has_both and (prediction.has_ended or not is_same_value(new_value, old_value))


def _features(
    new: ChunkWindow,
    old: ChunkWindow,
    prediction: ChangePrediction,
    antecedent: float,
    predictions: list[ChangePrediction],
) -> dict[str, float]:
    new_value, old_value = new.text.text[slice(*prediction.new)], old.text.text[slice(*prediction.old)]
    kinds = value_kind_flags(f"is {new_value}"), value_kind_flags(f"is {old_value}")
    topic = content_terms(old.text.text[slice(*prediction.topic)])
    return {
        "changes": prediction.changes,
        "best_other": max((rival.changes for rival in predictions if rival is not prediction), default=-8),
        "antecedent": antecedent,
        "new_sureness": prediction.span_probabilities["new"],
        "old_sureness": prediction.span_probabilities["old"],
        "has_ended": prediction.has_ended,
        "worded_as_change": change_wording_logit(split_words(new.text.text)),
        "same_form": bool(kinds[0] and kinds[0] == kinds[1]),
        "other_form": bool(kinds[0] & NUMERIC_KINDS) != bool(kinds[1] & NUMERIC_KINDS),
        "size_likeness": magnitude_similarity(new_value, old_value),
        "names_the_topic": bool(topic & content_terms(f"{new.text.context} {new.text.text}")),
        "names_the_old_value": bool(content_terms(old_value))
        and content_terms(old_value) <= content_terms(new.text.text),
        "had_the_new_value": bool(content_terms(new_value))
        and content_terms(new_value) <= content_terms(old.text.text),
    }


def _make_passage_change(new: ChunkWindow, old: ChunkWindow, prediction: ChangePrediction) -> PassageChange:
    def in_chunk(window: ChunkWindow, span: tuple[int, int]) -> tuple[int, int]:
        return window.start + span[0], window.start + span[1]

    is_apart = prediction.topic[1] <= prediction.old[0] or prediction.old[1] <= prediction.topic[0]
    spans = in_chunk(old, prediction.old), in_chunk(new, prediction.new)
    topic = in_chunk(old, prediction.topic) if is_apart else (0, 0)
    return PassageChange(old.chunk.id.number, new.chunk.id.number, *spans, topic, prediction.has_ended, 0.0)
