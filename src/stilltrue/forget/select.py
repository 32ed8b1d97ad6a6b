"""Find what a request to forget means, as a list of candidates that the user can untick."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stilltrue.errors import StilltrueError, UsageError
from stilltrue.forget import task_logs
from stilltrue.forget.eraser import Eraser
from stilltrue.ids import find_id
from stilltrue.results.erasures import ErasureReason
from stilltrue.store import chunks, delete, tasks, watches
from stilltrue.store.database import Transaction
from stilltrue.store.facts import observations
from stilltrue.store.watches import WatchRow
from stilltrue.text.phrases import PhraseMatcher, strip_home_directory

_ID_KINDS = ("chunk", "fact", "observation", "chat", "task")


@dataclass(frozen=True)
class ForgetConditions:
    """What to erase, apart from ids. A row must meet every condition that is set."""

    phrase: PhraseMatcher | None
    since: int | None
    until: int | None
    app: str | None
    location: str | None
    source: str | None
    """The source as the user typed it, which may be a name and not a file."""

    @property
    def has_any(self) -> bool:
        return bool(self.phrase) or self.has_filters

    @property
    def has_filters(self) -> bool:
        return bool(self.app or self.location) or self.has_period

    @property
    def has_period(self) -> bool:
        return self.since is not None or self.until is not None

    @property
    def text_matcher(self) -> Callable[[str], bool]:
        return self.phrase or (lambda _: True)


class ErasureCandidate(NamedTuple):
    """One item of the preview."""

    kind: str
    number: int
    reason: ErasureReason
    names: tuple[str, ...] = ()
    """The titles, authors or paths that have the phrase."""
    observations: tuple[int, ...] = ()
    """For a fact, the observations to erase."""

    @property
    def id(self) -> str:
        return f"{self.kind}_{self.number}" + (f":{self.reason}" if self.names else "")


def find_candidates(
    tx: Transaction, ids: tuple[str, ...], conditions: ForgetConditions, erasers: list[Eraser]
) -> list[ErasureCandidate]:
    found = [*_find_by_ids(tx, ids, erasers), *_find_by_conditions(tx, conditions, erasers)]
    if not conditions.phrase and (ids or conditions.location):
        erased_chunks = {candidate.number for candidate in found if candidate.kind == "chunk"}
        path = None if conditions.has_period or conditions.app else conditions.location
        readers = task_logs.find_tasks_that_read(tx, path, erased_chunks)
        found += [ErasureCandidate("task", number, "text") for number in sorted(readers)]
    return found


def _find_by_conditions(tx: Transaction, conditions: ForgetConditions, erasers: list[Eraser]) -> list[ErasureCandidate]:
    if not conditions.has_any:
        return []
    filtered, since, until, matches = (
        _filter_chunks(tx, conditions, erasers),
        conditions.since,
        conditions.until,
        conditions.text_matcher,
    )
    reason: ErasureReason = "text" if conditions.phrase else "conditions"
    found = (
        list(_chunks_matching(tx, conditions.phrase, filtered))
        if conditions.phrase
        else [ErasureCandidate("chunk", number, reason) for number in sorted(filtered)]
    )
    matched = delete.observations_matching(tx, matches, since, until)
    if conditions.app or conditions.location:
        matched &= delete.observations_of_chunks(tx, filtered)
    others = _find_other_rows(tx, conditions, erasers)
    found = _with_facts(tx, found, matched, conditions)
    return found + [ErasureCandidate(kind, number, reason) for kind, rows in others.items() for number in sorted(rows)]


def _find_other_rows(tx: Transaction, conditions: ForgetConditions, erasers: list[Eraser]) -> dict[str, set[int]]:
    """Return the matching rows other than chunks and facts, by kind."""
    since, until, matches = conditions.since, conditions.until, conditions.text_matcher
    others: dict[str, set[int]] = {}
    if not (conditions.app or conditions.has_period):
        others["watch"] = {watch.number for watch in watches.list_watches(tx) if _watch_matches(watch, conditions)}
    if not (conditions.app or conditions.location):
        others["message"] = delete.messages_matching(tx, matches, since, until)
    for eraser in erasers:
        others |= eraser.find_rows(tx, conditions)
    if not conditions.has_filters:
        others["alias"] = delete.aliases_matching(tx, matches)
        others["chat"] = delete.chats_with_matching_title(tx, matches)
        others["task"] = {log.task for log in tasks.log_texts(tx) if matches(log.text)}
    return others


def _find_by_ids(tx: Transaction, ids: tuple[str, ...], erasers: list[Eraser]) -> Iterator[ErasureCandidate]:
    eraser_of = {kind: eraser for eraser in erasers for kind in eraser.id_kinds}
    for name in ids:
        named = find_id(name)
        if not named or named.kind not in (*_ID_KINDS, *eraser_of):
            examples = "chunk_12, fact_3 or chat_2"
            raise UsageError(f"{str(name)[:60]!r} is no id such as {examples}. To erase a text, match it.")
        kind, number = named.kind, named.number
        if kind in eraser_of:
            found = [ErasureCandidate(kind, number, "named")] if eraser_of[kind].has_row(tx, kind, number) else []
        else:
            found = _candidates_for_id(tx, kind, number)
        if not found:
            raise StilltrueError(f"There is no {kind}_{number} here, so nothing was erased. Check the id.")
        yield from found


def _candidates_for_id(tx: Transaction, kind: str, number: int) -> list[ErasureCandidate]:
    if kind == "chat":
        return [
            ErasureCandidate("message", message, "named") for message in sorted(delete.messages_of_chat(tx, number))
        ]
    matched: tuple[int, ...] = ()
    if kind == "task":
        exists = bool(tasks.task_message_ids(tx, [number]))
    elif kind == "chunk":
        numbers = [number, *delete.attachment_chunks(tx, number)] if chunks.fetch(tx, [number]) else []
        return [ErasureCandidate(kind, one, "named") for one in numbers]
    else:
        matched = _fact_observations(tx, number) if kind == "fact" else tuple(observations.by_numbers(tx, [number]))
        exists = bool(matched)
    return [ErasureCandidate(kind, number, "named", observations=matched)] if exists else []


def _fact_observations(tx: Transaction, number: int) -> tuple[int, ...]:
    """Return a fact's observations, and those of the same value that belong to no fact."""
    assignment = observations.slot_assignment(tx, number)
    if assignment is None:
        return ()
    slot, value, fact = assignment
    same = [observation for observation, _ in observations.in_slot(tx, slot, value)]
    unused = [row for row in same if (observations.slot_assignment(tx, row.number) or assignment)[2] is None]
    return tuple({row.number for row in (*unused, *(observations.by_fact(tx, fact) if fact else ()))})


def _filter_chunks(tx: Transaction, conditions: ForgetConditions, erasers: list[Eraser]) -> set[int]:
    """Return the chunks of the period, app and source."""
    found = delete.chunks_in_period(tx, conditions.since, conditions.until, conditions.app)
    if of_features := {
        n for eraser in erasers for n in eraser.chunks_in_period(tx, conditions.since, conditions.until)
    }:
        found |= (
            of_features & delete.chunks_in_period(tx, None, conditions.until, conditions.app)
            if conditions.app
            else of_features
        )
    if (location := conditions.location) and conditions.source:
        named = delete.chunks_stated_by(tx, conditions.source)
        for one in (location, *delete.uploads_named(tx, conditions.source), *delete.other_file_versions(tx, location)):
            named |= delete.outdated_chunks_of_source(tx, one, Path(one).as_uri() if Path(one).is_absolute() else one)
            named.update(chunks.ids_from_source(tx, one).tolist())
        found &= named - delete.chunks_shared_with_other_files(tx, location)
    return found


def _chunks_matching(tx: Transaction, phrase: PhraseMatcher, filtered: set[int]) -> Iterator[ErasureCandidate]:
    """A chunk is listed once for each reason, so that the user can untick one kind of match."""
    paths: dict[int, list[str]] = {}
    for location in filter(lambda one: phrase(strip_home_directory(one)), delete.source_locations(tx)):
        for number in delete.chunks_at_location(tx, location):
            paths.setdefault(number, []).append(location)
    for number, text, author, app, title, heading, thread, url, ref in delete.searchable_fields(tx):
        every = "\0".join(filter(None, (text, author, app, title, heading, thread, url, ref)))
        if number in filtered and (number in paths or phrase(every)):
            if phrase(text):
                yield ErasureCandidate("chunk", number, "text")
            fields: dict[ErasureReason, list[str | None]] = {
                "title": [*(title or "").split(" › "), *(heading or "").split(" › "), thread],
                "author": [author, app],
                "path": [ref, *map(strip_home_directory, (url, *paths.get(number, ())))],
            }
            for reason, values in fields.items():
                if names := tuple(dict.fromkeys(name for name in values if name and phrase(name))):
                    yield ErasureCandidate("chunk", number, reason, names)


def _with_facts(
    tx: Transaction, found: list[ErasureCandidate], matched: set[int], conditions: ForgetConditions
) -> list[ErasureCandidate]:
    """List a matching statement as its facts, and not as a chunk. Facts from other text are erased with their chunk."""
    chunk_of = observations.chunk_numbers(tx, matched)
    statements = delete.filter_statement_chunks(tx, set(chunk_of.values())) if conditions.phrase else set()
    listed = {one.number for one in found if not one.names} - statements
    groups: dict[tuple[str, int], list[int]] = {}
    for number, one in observations.by_numbers(tx, matched).items():
        if chunk_of[number] not in listed and not one.about:
            assignment = observations.slot_assignment(tx, number)
            key = ("fact", assignment[2]) if assignment and assignment[2] else ("observation", number)
            groups.setdefault(key, []).append(number)
    stated = {chunk_of[number] for group in groups.values() for number in group} & statements
    reason: ErasureReason = "text" if conditions.phrase else "conditions"
    return [
        *(ErasureCandidate(*key, reason, observations=tuple(group)) for key, group in sorted(groups.items())),
        *(one for one in found if one.number not in stated),
    ]


def _watch_matches(watch: WatchRow, conditions: ForgetConditions) -> bool:
    """Match a watch by its address, names and slot. Left alone, it would import an erased source again."""
    words = [
        strip_home_directory(watch.location),
        watch.error,
        *watch.options["me"],
        *(watch.options["tie"] or {}).values(),
    ]
    address, location = watch.address, conditions.location
    is_under = (
        not location or address == location or address.startswith(tuple(location.rstrip(s) + s for s in ("/", os.sep)))
    )
    return is_under and any(map(conditions.text_matcher, filter(None, words)))
