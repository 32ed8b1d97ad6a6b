"""Find what a request to forget means, as a list of candidates that the user can untick."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stilltrue.errors import StilltrueError, UsageError
from stilltrue.forget.handlers import Eraser
from stilltrue.ids import find_id
from stilltrue.results.erasures import ErasureReason
from stilltrue.store import chunks, delete, tasks, watches
from stilltrue.store.database import Transaction
from stilltrue.store.facts import observations
from stilltrue.store.watches import WatchRow
from stilltrue.text.phrases import PhraseMatcher, strip_home_directory


@dataclass(frozen=True)
class ForgetConditions:
    """All that are given must hold."""

    phrase: PhraseMatcher | None
    since: int | None
    until: int | None
    app: str | None
    location: str | None
    source: str | None
    """As it was given, for a source that is a name and no file."""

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
    kind: str
    number: int
    reason: ErasureReason
    names: tuple[str, ...] = ()
    """The titles, authors or paths that have the phrase."""
    observations: tuple[int, ...] = ()
    """Of a fact, those that go."""

    @property
    def id(self) -> str:
        return f"{self.kind}_{self.number}" + f":{self.reason}" * bool(self.names)


def find_by_conditions(tx: Transaction, given: ForgetConditions, erasers: list[Eraser]) -> list[ErasureCandidate]:
    if not given.has_any:
        return []
    within, since, until, matches = _filter_chunks(tx, given, erasers), given.since, given.until, given.text_matcher
    reason: ErasureReason = "text" if given.phrase else "conditions"
    found = (
        list(_chunks_matching(tx, given.phrase, within))
        if given.phrase
        else [ErasureCandidate("chunk", number, reason) for number in sorted(within)]
    )
    said = delete.observations_matching(tx, matches, since, until)
    if given.app or given.location:
        said &= delete.observations_of_chunks(tx, within)
    found = _with_facts(tx, found, said, given)
    others: dict[str, set[int]] = {}
    if not (given.app or given.has_period):
        others["watch"] = {watch.number for watch in watches.list_watches(tx) if _watch_matches(watch, given)}
    if not (given.app or given.location):
        others["message"] = delete.messages_matching(tx, matches, since, until)
    for eraser in erasers:
        others |= eraser.find_rows(tx, given)
    if not given.has_filters:
        others["alias"], others["chat"] = (
            delete.aliases_matching(tx, matches),
            delete.chats_with_matching_title(tx, matches),
        )
        others["task"] = {log.task for log in tasks.log_texts(tx) if matches(log.text)}
    return found + [ErasureCandidate(kind, number, reason) for kind, own in others.items() for number in sorted(own)]


def find_by_ids(tx: Transaction, ids: tuple[str, ...], erasers: list[Eraser]) -> Iterator[ErasureCandidate]:
    eraser_of = {kind: eraser for eraser in erasers for kind in eraser.id_kinds}
    for name in ids:
        if not (given := find_id(name)) or given.kind not in (
            "chunk",
            "fact",
            "observation",
            "chat",
            "task",
            *eraser_of,
        ):
            raise UsageError(
                f"{str(name)[:60]!r} is no id such as chunk_12, fact_3 or chat_2. To erase a text, match it."
            )
        kind, number = given.kind, given.number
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
    said: tuple[int, ...] = ()
    if kind == "task":
        exists = bool(tasks.task_message_ids(tx, number))
    elif kind == "chunk":
        exists = bool(chunks.fetch(tx, [number]))
    else:
        said = _fact_observations(tx, number) if kind == "fact" else tuple(observations.by_numbers(tx, [number]))
        exists = bool(said)
    return [ErasureCandidate(kind, number, "named", observations=said)] * exists


def _fact_observations(tx: Transaction, number: int) -> tuple[int, ...]:
    """A fact's observations, and those of its value that came to nothing."""
    placing = observations.slot_assignment(tx, number)
    if placing is None:
        return ()
    slot, value, fact = placing
    same = [said for said, _ in observations.in_slot(tx, slot, value)]
    idle = [said for said in same if (observations.slot_assignment(tx, said.number) or placing)[2] is None]
    return tuple({said.number for said in (*idle, *(observations.by_fact(tx, fact) if fact else ()))})


def _filter_chunks(tx: Transaction, given: ForgetConditions, erasers: list[Eraser]) -> set[int]:
    found = delete.chunks_in_period(tx, given.since, given.until, given.app)
    if grown := {n for eraser in erasers for n in eraser.chunks_in_period(tx, given.since, given.until)}:
        found |= grown & delete.chunks_in_period(tx, None, given.until, given.app) if given.app else grown
    if (location := given.location) and given.source:
        named = delete.chunks_stated_by(tx, given.source)
        for one in (location, *delete.uploads_named(tx, given.source), *delete.other_file_versions(tx, location)):
            named |= delete.outdated_chunks_of_source(tx, one, Path(one).as_uri() if Path(one).is_absolute() else one)
            named.update(chunks.ids_from_source(tx, one).tolist())
        found &= named - delete.chunks_shared_with_other_files(tx, location)
    return found


def _chunks_matching(tx: Transaction, phrase: PhraseMatcher, within: set[int]) -> Iterator[ErasureCandidate]:
    """A chunk is listed once for each reason, so that the user can untick one kind of match."""
    paths: dict[int, list[str]] = {}
    for location in filter(lambda one: phrase(strip_home_directory(one)), delete.source_locations(tx)):
        for number in delete.chunks_at_location(tx, location):
            paths.setdefault(number, []).append(location)
    for number, text, author, app, title, heading, thread, url, ref in delete.searchable_fields(tx):
        every = "\0".join(filter(None, (text, author, app, title, heading, thread, url, ref)))
        if number in within and (number in paths or phrase(every)):
            yield from [ErasureCandidate("chunk", number, "text")] * phrase(text)
            fields: dict[ErasureReason, list[str | None]] = {
                "title": [*(title or "").split(" › "), *(heading or "").split(" › "), thread],
                "author": [author, app],
                "path": [ref, *map(strip_home_directory, (url, *paths.get(number, ())))],
            }
            for reason, own in fields.items():
                if names := tuple(dict.fromkeys(name for name in own if name and phrase(name))):
                    yield ErasureCandidate("chunk", number, reason, names)


def _with_facts(
    tx: Transaction, found: list[ErasureCandidate], said: set[int], given: ForgetConditions
) -> list[ErasureCandidate]:
    """A statement that has the phrase is listed as its facts. Facts from other text follow their chunk."""
    chunk_of = observations.chunk_numbers(tx, said)
    statements = delete.filter_statement_chunks(tx, set(chunk_of.values())) if given.phrase else set()
    listed = {one.number for one in found if not one.names} - statements
    groups: dict[tuple[str, int], list[int]] = {}
    for number, one in observations.by_numbers(tx, said).items():
        if chunk_of[number] not in listed and not one.about:
            placing = observations.slot_assignment(tx, number)
            is_of_a_fact = placing and placing[2]
            key = ("fact", placing[2] or 0) if placing and is_of_a_fact else ("observation", number)
            groups.setdefault(key, []).append(number)
    stated = {chunk_of[number] for group in groups.values() for number in group} & statements
    reason: ErasureReason = "text" if given.phrase else "conditions"
    return [
        *(ErasureCandidate(*key, reason, observations=tuple(group)) for key, group in sorted(groups.items())),
        *(one for one in found if one.number not in stated),
    ]


def _watch_matches(watch: WatchRow, given: ForgetConditions) -> bool:
    """A watch holds an address, names and a slot, and would go on importing from a source that was erased."""
    words = [
        strip_home_directory(watch.location),
        watch.error,
        *watch.options["me"],
        *(watch.options["tie"] or {}).values(),
    ]
    own, location = watch.address, given.location
    is_under = not location or own == location or own.startswith(tuple(location.rstrip(s) + s for s in ("/", os.sep)))
    return is_under and any(map(given.text_matcher, filter(None, words)))
