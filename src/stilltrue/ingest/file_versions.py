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

from stilltrue.disk import is_gone
from stilltrue.documents import UPLOAD, series_name, without_copy_mark
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.results.adding import Versions
from stilltrue.search.indexing import describe
from stilltrue.store import sources
from stilltrue.store.database import Database, Transaction
from stilltrue.store.documents import DocumentWriter
from stilltrue.store.sources import Source
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.terms import fold, words

Likeness = Literal["version", "unclear", "other"]

# Shares of the pairs of neighbouring words. Two texts on one subject have under a tenth in common.
_VERSION, _UNCLEAR = 0.6, 0.3
_MOST_FIGURES_CHANGED, _SHARE_OF_FIGURES_CHANGED = 3, 0.2
# Of the older calendar's events.
_SAME_CALENDAR = 0.5
_CHUNKS_COMPARED, _MOST_COMPARED = 60, 3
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


class Content(NamedTuple):
    word_pairs: set[tuple[str, str]]
    figures: set[str]
    amounts: set[str]
    dates: set[str]
    subjects: set[str]
    """The names and reference numbers in its opening."""
    events: set[str]


def content_of(texts: list[str], events: set[str]) -> Content:
    text = "\n\n".join(texts)
    opening = text[:_OPENING]
    names = {name for name in _NAME.findall(opening) if not (_NO_NAME.fullmatch(name) or fold(name) in STOP_WORDS)}
    word_pairs = set(pairwise(words(_FIGURE.sub("0", text))))
    figures, amounts, dates = set(_FIGURE.findall(text)), set(_AMOUNT.findall(text)), set(_DATE.findall(opening))
    return Content(word_pairs, figures, amounts, dates, names | set(_IDENTIFIER.findall(opening)), events)


def _swapped(old: set[str], new: set[str]) -> int:
    """How many have another in their place. One that was only added or only removed is an ordinary edit."""
    return min(len(old - new), len(new - old))


def likeness(old: Content, new: Content, *, is_named_alike: bool) -> Likeness:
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
        _swapped(old.subjects, new.subjects)
        or (_swapped(old.dates, new.dates) and _swapped(old.amounts, new.amounts))
        or _swapped(old.figures, new.figures) > max(_MOST_FIGURES_CHANGED, _SHARE_OF_FIGURES_CHANGED * len(old.figures))
    )
    return "version" if share >= _VERSION and not are_two_copies else "unclear" if share >= _UNCLEAR else "other"


def settle(database: Database, added: list[str]) -> tuple[list[Versions], list[Versions], int]:
    """Returns the pairs in which the older was replaced, those to ask about, and how many chunks went."""
    with database.read() as tx:
        pairs = list(_Finder(tx, added).pairs()) if added else []
    replaced = [pair for pair, found in pairs if found == "version"]
    unclear = [pair for pair, found in pairs if found == "unclear"]
    return replaced, unclear, _replace(database, replaced) if replaced else 0


def settle_with_other_devices(database: Database) -> list[str]:
    """Let go of each upload or calendar of which another device has added a newer version. Returns notes."""
    with database.read() as tx:
        theirs: dict[tuple[str, str], list[Source]] = {}
        for one in sources.by_last_added(tx, elsewhere=True):
            theirs.setdefault(_name(one.location), []).append(one)
        older = [
            own.location
            for own in (sources.by_last_added(tx, elsewhere=False) if theirs else ())
            if any(_is_newer_version(tx, own, one) for one in theirs.get(_name(own.location), [])[-_MOST_COMPARED:])
        ]
    if older:
        with database.write() as tx:
            writer = DocumentWriter(tx, describe)
            for location in older:
                sources.note_replaced_elsewhere(tx, location)
                writer.lose(location, is_replaced=not location.startswith(UPLOAD))
            writer.save()
    return [f"Another device's newer version replaces {PurePath(location).name}." for location in older]


def _is_newer_version(tx: Transaction, own: Source, theirs: Source) -> bool:
    """Its paths are of another disk, so only a browser's "(1)" or an upload shows a second download."""
    is_download = PurePath(own.location).name != PurePath(theirs.location).name or any(
        one.location.startswith(UPLOAD) for one in (own, theirs)
    )
    if theirs.changed <= own.changed or not is_download:
        return False
    old, new = _content_at(tx, own.location), _content_at(tx, theirs.location, elsewhere=True)
    return old != new and likeness(old, new, is_named_alike=True) == "version"


def _content_at(tx: Transaction, location: str, *, elsewhere: bool = False) -> Content:
    texts = sources.opening(tx, location, _CHUNKS_COMPARED, elsewhere=elsewhere)
    return content_of(texts, sources.event_series(tx, location, elsewhere=elsewhere))


def replace(database: Database, old: str, new: str) -> int:
    """Returns how many chunks went."""
    with database.read() as tx:
        known = {one.location for one in sources.holding_text(tx)}
    if missing := next((one for one in (old, new) if one not in known), None):
        raise StilltrueError(f"Nothing here is from {missing}. Add the new version first, and check both paths.")
    if old == new:
        raise UsageError("Name two files: the old version, and then the new one.")
    return _replace(database, [Versions(old, new)])


def _replace(database: Database, pairs: list[Versions]) -> int:
    with database.write() as tx:
        writer = DocumentWriter(tx, describe)
        for pair in pairs:
            sources.note_successor(tx, pair.old, pair.new)
            writer.lose(pair.old, is_replaced=not (is_gone(pair.old) or pair.old.startswith(UPLOAD)))
        writer.save()
    return writer.tally.removed


class _Finder:
    def __init__(self, tx: Transaction, added: list[str]) -> None:
        self._content = cache(partial(_content_at, tx))
        every = [one for one in sources.holding_text(tx) if "://" not in one.location]
        order = {location: place for place, location in enumerate(added)}
        self._new = sorted((one for one in every if one.location in order), key=lambda one: order[one.location])
        self._named: dict[tuple[str, str], list[Source]] = {}
        self._replaced: set[str] = set()
        old = [one for one in every if one.location not in order]
        for one in old:
            self._named.setdefault(_name(one.location), []).append(one)
        self._calendars = [one for one in old if one.location.lower().endswith(".ics")]
        # A file that was renamed and edited is found by its words, among those that have gone from near the new ones.
        folders = {folder for one in self._new for folder in list(PurePath(one.location).parents)[:2]}
        near = (one for one in old if not folders.isdisjoint(list(PurePath(one.location).parents)[:2]))
        self._gone: dict[tuple[str, str], list[Source]] = {}
        for one in (one for one in near if is_gone(one.location)):
            for pair in self._content(one.location).word_pairs:
                holders = self._gone.setdefault(pair, [])
                holders += [one] * (len(holders) < _MOST_COMPARED)

    def pairs(self) -> Iterator[tuple[Versions, Likeness]]:
        for new in self._new:
            found = [self._compare(other, new) for other in self._candidates(new)]
            sure = [one for one in found if one[1] == "version"]
            for pair, how in sure[:1] or [one for one in found if one[1] == "unclear"][:1]:
                self._replaced.update([pair.old] * (how == "version"))
                yield pair, how
            self._named.setdefault(_name(new.location), []).append(new)
            self._calendars += [new] * new.location.lower().endswith(".ics")

    def _candidates(self, new: Source) -> list[Source]:
        namesakes = self._named.get(_name(new.location), [])[-10 * _MOST_COMPARED :]
        found = [one for one in reversed(namesakes) if _could_be_a_download(one.location, new.location)]
        if self._gone:
            votes = Counter(one for pair in self._content(new.location).word_pairs for one in self._gone.get(pair, ()))
            found = [one for one, _ in votes.most_common(_MOST_COMPARED)] + found
        found = [one for one in found if one.location not in self._replaced][: 2 * _MOST_COMPARED]
        if new.location.lower().endswith(".ics"):
            found += [one for one in self._calendars[-10 * _MOST_COMPARED :] if one.location not in self._replaced]
        return list(dict.fromkeys(found))

    def _compare(self, other: Source, added: Source) -> tuple[Versions, Likeness]:
        has_gone = is_gone(other.location)
        old, new = (other, added) if has_gone or other.changed <= added.changed else (added, other)
        names = (series_name(PurePath(one.location).stem) for one in (old, new))
        is_alike = has_gone or (len(set(names)) == 1 and _could_be_a_download(old.location, new.location))
        found = likeness(self._content(old.location), self._content(new.location), is_named_alike=is_alike)
        is_uploaded = added.location.startswith(UPLOAD) and _name(old.location) == _name(new.location)
        if found == "other" and is_uploaded and self._content(old.location).word_pairs:
            found = "unclear"
        return Versions(old.location, new.location), found


def _name(location: str) -> tuple[str, str]:
    path = PurePath(location)
    return fold(without_copy_mark(path.stem)), path.suffix.lower()


def _could_be_a_download(one: str, other: str) -> bool:
    """Files of one name in two folders, such as two projects' READMEs, are not versions of each other."""
    return one.startswith(UPLOAD) or other.startswith(UPLOAD) or PurePath(one).parent == PurePath(other).parent
