"""Tell when a newly added file is a version of one that is stored, so that only the newer is quoted.

A name alone replaces nothing. Where the content leaves doubt, both stay and the user is asked.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise
from pathlib import PurePath
from typing import Literal, NamedTuple

from stilltrue.disk import is_file_missing
from stilltrue.documents import UPLOAD_PREFIX, strip_copy_suffix, undated_file_name
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.ingest.locations import display_location
from stilltrue.results.ingest import PossibleFileVersions
from stilltrue.search.indexing import build_index_entry
from stilltrue.store import sources
from stilltrue.store.database import Database, Transaction
from stilltrue.store.documents import DocumentWriter
from stilltrue.store.sources import SourceLocation
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.terms import fold_text, split_words

VersionMatch = Literal["version", "unclear", "other"]

# Shares of the pairs of neighbouring words. Two texts on one subject have under a tenth in common.
_VERSION, _UNCLEAR = 0.6, 0.3
_MAX_FIGURES_CHANGED, _SHARE_OF_FIGURES_CHANGED = 3, 0.2
# The share of the older calendar's events that the newer must have.
_SAME_CALENDAR = 0.5
_CHUNKS_COMPARED, _MAX_CANDIDATES = 60, 3
# A form says whom and what it is about within this many characters.
_OPENING = 800
_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
_FIGURE = re.compile(r"\d[\d.,:/-]*\d|\d")
_AMOUNT = re.compile(r"[$€£¥₹] ?[\d.,]*\d|\d[\d.,]* ?[$€£¥₹]|\d\.\d\d\b(?!\.\d)")
_DATE = re.compile(rf"\b(?:\d{{1,4}}[./-]\d\d?[./-]\d{{1,4}}|(?:\d\d? )?(?:{_MONTHS})(?: \d{{1,4}})?)\b")
_IDENTIFIER = re.compile(
    r"(?i)(?:#|\b(?:invoice|order|receipt|booking|ticket|no|number|ref\w*|id)\b)\W{0,3}([\w-]*\d[\w-]*)"
)
# A capital that the start of a sentence does not explain, or a word that is said to be or have something.
_NAME = re.compile(r"(?<=[^.!?\s] )[A-Z][^\W\d]+|\b[A-Z][^\W\d]+(?=['’]s|:| (?:is|has)\b)")
_NO_NAME = re.compile(rf"{_MONTHS}|\w+day")


class ContentFeatures(NamedTuple):
    word_pairs: set[tuple[str, str]]
    figures: set[str]
    amounts: set[str]
    dates: set[str]
    subjects: set[str]
    """The names and reference numbers in its opening."""
    events: set[str]


def extract_features(texts: list[str], events: set[str]) -> ContentFeatures:
    text = "\n\n".join(texts)
    opening = text[:_OPENING]
    names = {name for name in _NAME.findall(opening) if not (_NO_NAME.fullmatch(name) or fold_text(name) in STOP_WORDS)}
    word_pairs = set(pairwise(split_words(_FIGURE.sub("0", text))))
    figures, amounts, dates = set(_FIGURE.findall(text)), set(_AMOUNT.findall(text)), set(_DATE.findall(opening))
    return ContentFeatures(word_pairs, figures, amounts, dates, names | set(_IDENTIFIER.findall(opening)), events)


def _count_replaced(old: set[str], new: set[str]) -> int:
    """Count the items that were swapped for others. An item that was only added or removed is an ordinary edit."""
    return min(len(old - new), len(new - old))


def compare_versions(old: ContentFeatures, new: ContentFeatures, *, is_named_alike: bool) -> VersionMatch:
    if old.events or new.events:
        # Two colleagues' calendars share many events too.
        share = len(old.events & new.events) / (len(old.events) or 1)
        if is_named_alike and share >= _SAME_CALENDAR:
            return "version"
        return "unclear" if share >= _SAME_CALENDAR or (is_named_alike and share) else "other"
    shared, sizes = len(old.word_pairs & new.word_pairs), (len(old.word_pairs), len(new.word_pairs))
    share = max(2 * shared / (sum(sizes) or 1), (shared / (sizes[0] or 1)) ** 2)  # A file may have grown a lot.
    # Two copies of one form are for another person, under another number, or for another date and sum.
    are_two_copies = (
        _count_replaced(old.subjects, new.subjects)
        or (_count_replaced(old.dates, new.dates) and _count_replaced(old.amounts, new.amounts))
        or _count_replaced(old.figures, new.figures)
        > max(_MAX_FIGURES_CHANGED, _SHARE_OF_FIGURES_CHANGED * len(old.figures))
    )
    return "version" if share >= _VERSION and not are_two_copies else "unclear" if share >= _UNCLEAR else "other"


def replace_older_versions(
    database: Database, added: list[str]
) -> tuple[list[PossibleFileVersions], list[PossibleFileVersions], int]:
    """Return the pairs whose older file was replaced, the pairs to ask about, and the count of chunks removed."""
    with database.read() as tx:
        pairs = list(_VersionFinder(tx, added).pairs()) if added else []
    replaced = [pair for pair, found in pairs if found == "version"]
    unclear = [pair for pair, found in pairs if found == "unclear"]
    return replaced, unclear, _replace(database, replaced) if replaced else 0


def remove_versions_superseded_elsewhere(database: Database) -> list[str]:
    """Remove each upload or calendar of which another device has added a newer version. Return notes."""
    with database.read() as tx:
        theirs: dict[tuple[str, str], list[SourceLocation]] = {}
        for one in sources.uploads_and_calendars(tx, elsewhere=True):
            theirs.setdefault(_name_key(one.location), []).append(one)
        older = [
            own.location
            for own in (sources.uploads_and_calendars(tx, elsewhere=False) if theirs else ())
            if any(
                _is_newer_version(tx, own, one) for one in theirs.get(_name_key(own.location), [])[-_MAX_CANDIDATES:]
            )
        ]
    if older:
        with database.write() as tx:
            writer = DocumentWriter(tx, build_index_entry)
            for location in older:
                sources.mark_replaced_on_other_device(tx, location)
                writer.remove_source(location, is_replaced=not location.startswith(UPLOAD_PREFIX))
            writer.save()
    return [f"Another device's newer version replaces {PurePath(location).name}." for location in older]


def _is_newer_version(tx: Transaction, own: SourceLocation, theirs: SourceLocation) -> bool:
    """Another device's folders say nothing, so only a browser's "(1)" or an upload shows a second download."""
    is_download = PurePath(own.location).name != PurePath(theirs.location).name or any(
        one.location.startswith(UPLOAD_PREFIX) for one in (own, theirs)
    )
    if theirs.changed <= own.changed or not is_download:
        return False
    old, new = _features_at(tx, own.location), _features_at(tx, theirs.location, elsewhere=True)
    return old != new and compare_versions(old, new, is_named_alike=True) == "version"


def _features_at(tx: Transaction, location: str, *, elsewhere: bool = False) -> ContentFeatures:
    texts = sources.first_chunk_texts(tx, location, _CHUNKS_COMPARED, elsewhere=elsewhere)
    return extract_features(texts, sources.event_series(tx, location, elsewhere=elsewhere))


def replace_version(database: Database, old: str, new: str) -> int:
    """Replace one added file by another, as the user asks. Return the count of chunks removed."""
    with database.read() as tx:
        known = {one.location for one in sources.list_nonempty(tx)}
    if missing := next((one for one in (old, new) if one not in known), None):
        raise StilltrueError(f"Nothing here is from {missing}. Add the new version first, and check both paths.")
    if old == new:
        raise UsageError("Name two files: the old version, and then the new one.")
    return _replace(database, [PossibleFileVersions(old, new)])


def _replace(database: Database, pairs: list[PossibleFileVersions]) -> int:
    with database.write() as tx:
        writer = DocumentWriter(tx, build_index_entry)
        for pair in pairs:
            sources.mark_replaced_by(tx, pair.old, pair.new)
            writer.remove_source(
                pair.old, is_replaced=not (is_file_missing(pair.old) or pair.old.startswith(UPLOAD_PREFIX))
            )
        writer.save()
    return writer.tally.removed


class _VersionFinder:
    def __init__(self, tx: Transaction, added: list[str]) -> None:
        self._content = cache(partial(_features_at, tx))
        every = [one for one in sources.list_nonempty(tx) if "://" not in one.location]
        order = {location: place for place, location in enumerate(added)}
        self._new = sorted((one for one in every if one.location in order), key=lambda one: order[one.location])
        self._named: dict[tuple[str, str], list[SourceLocation]] = {}
        self._replaced: set[str] = set()
        old = [one for one in every if one.location not in order]
        for one in old:
            self._named.setdefault(_name_key(one.location), []).append(one)
        self._calendars = [one for one in old if one.location.lower().endswith(".ics")]
        # A file that was renamed and edited is found by its words, among those that have gone from near the new ones.
        folders = {folder for one in self._new for folder in list(PurePath(one.location).parents)[:2]}
        near = (one for one in old if not folders.isdisjoint(list(PurePath(one.location).parents)[:2]))
        self._gone: dict[tuple[str, str], list[SourceLocation]] = {}
        for one in (one for one in near if is_file_missing(one.location)):
            for pair in self._content(one.location).word_pairs:
                holders = self._gone.setdefault(pair, [])
                holders += [one] * (len(holders) < _MAX_CANDIDATES)

    def pairs(self) -> Iterator[tuple[PossibleFileVersions, VersionMatch]]:
        for new in self._new:
            found = [self._compare(other, new) for other in self._candidates(new)]
            sure = [one for one in found if one[1] == "version"]
            for pair, how in sure[:1] or [one for one in found if one[1] == "unclear"][:1]:
                self._replaced.update([pair.old] * (how == "version"))
                yield pair, how
            self._named.setdefault(_name_key(new.location), []).append(new)
            self._calendars += [new] * new.location.lower().endswith(".ics")

    def _candidates(self, new: SourceLocation) -> list[SourceLocation]:
        namesakes = self._named.get(_name_key(new.location), [])[-10 * _MAX_CANDIDATES :]
        found = [one for one in reversed(namesakes) if _could_be_a_download(one.location, new.location)]
        if self._gone:
            votes = Counter(one for pair in self._content(new.location).word_pairs for one in self._gone.get(pair, ()))
            found = [one for one, _ in votes.most_common(_MAX_CANDIDATES)] + found
        found = [one for one in found if one.location not in self._replaced][: 2 * _MAX_CANDIDATES]
        if new.location.lower().endswith(".ics"):
            found += [one for one in self._calendars[-10 * _MAX_CANDIDATES :] if one.location not in self._replaced]
        return list(dict.fromkeys(found))

    def _compare(self, other: SourceLocation, added: SourceLocation) -> tuple[PossibleFileVersions, VersionMatch]:
        has_gone = is_file_missing(other.location)
        old, new = (other, added) if has_gone or other.changed <= added.changed else (added, other)
        names = (undated_file_name(PurePath(one.location).stem) for one in (old, new))
        is_alike = has_gone or (len(set(names)) == 1 and _could_be_a_download(old.location, new.location))
        found = compare_versions(self._content(old.location), self._content(new.location), is_named_alike=is_alike)
        is_uploaded = added.location.startswith(UPLOAD_PREFIX) and _name_key(old.location) == _name_key(new.location)
        if found == "other" and is_uploaded and self._content(old.location).word_pairs:
            found = "unclear"
        return PossibleFileVersions(old.location, new.location), found


def _name_key(location: str) -> tuple[str, str]:
    path = PurePath(location)
    return fold_text(strip_copy_suffix(path.stem)), path.suffix.lower()


def _could_be_a_download(one: str, other: str) -> bool:
    """Files of one name in two folders, such as two projects' READMEs, are not versions of each other."""
    folders = [PurePath(display_location(location)).parent.parts for location in (one, other)]
    if one.startswith(UPLOAD_PREFIX) or other.startswith(UPLOAD_PREFIX):  # It has only the folders that were dropped.
        return all(a == b for a, b in zip(*map(reversed, folders), strict=False))
    return folders[0] == folders[1]
