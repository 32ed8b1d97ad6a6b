"""A piece of evidence: a source, with what has become of the facts in it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from stilltrue.answer.quotes import answer_text
from stilltrue.answer.quotes.select_facts import Given
from stilltrue.answer.verify import retired_values
from stilltrue.facts import fetched_facts, outdated_chunks
from stilltrue.facts.fact_text import standing
from stilltrue.facts.places import passports
from stilltrue.facts.reader import FactReader
from stilltrue.ids import Id, parse_id
from stilltrue.results.facts import HOLDING, Bearing, Fact
from stilltrue.results.search import Chunk, Source
from stilltrue.store import chats, chunks
from stilltrue.store.facts import facts, observations
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import telling

_MOST_FORMER = 20


class Retired(NamedTuple):
    """The terms of a value that no longer holds, and of the sentence that gives it."""

    value: frozenset[str]
    sentence: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Piece:
    source: Source
    fact: Fact | None = None
    repeats: tuple[Fact, ...] = ()
    """The retired facts that a passage still gives."""
    retired: tuple[Retired, ...] = ()
    """Those, and for a fact that holds, the values that it replaced."""
    beside: tuple[Id, ...] = ()
    """What must be given with it: the fact that holds instead, a rival, or a note that puts it in doubt."""

    @property
    def id(self) -> Id:
        return self.source.id

    @property
    def is_over(self) -> bool:
        return bool(self.fact and self.fact.status not in HOLDING)

    def line(self) -> str:
        """As an answer by quotation gives it."""
        if self.fact:
            return answer_text.given_line(Given(self.fact, self.source.standing, self.source.quote))
        return answer_text.quoted_line(self.source)


def of_facts(fact_reader: FactReader, given: Iterable[Given | Fact]) -> list[Piece]:
    """Each is followed by what must be given with it."""
    now, made = fact_reader.tx.clock.now(), dict[Id, Piece]()
    waiting = [one if isinstance(one, Given) else Given.of(fact_reader, one, standing(one, now)) for one in given][::-1]
    while waiting:
        fact, said, quote = waiting.pop()
        held = facts.by_number(fact_reader.tx, fact.id.number)
        if fact.id in made or held is None:
            continue
        if passports.is_anothers(fact_reader, fact.attribute, ""):
            said = ". ".join(filter(None, [said, "It is not for your passport"]))
        holders = [Id("fact", other.number) for other in fact_reader.in_place_of(held) if not fact_reader.is_open(held)]
        holders += [Id("fact", other.number) for other in fetched_facts.beside_hours(fact_reader, held)]
        beside = (*holders, *dict.fromkeys([*fact.contested_by, *(note.id for note in fact.doubts)]))
        slot = (
            [] if held.many or not held.slot.subject else facts.in_slot(fact_reader.tx, held.slot, None, _MOST_FORMER)
        )
        former = [other.wording for other in slot if other.has_ended(fact_reader.at) and other.value != held.value]
        values = [telling(old.value) for old in observations.by_numbers(fact_reader.tx, former).values()]
        retired = tuple(Retired(frozenset(value)) for value in values if not value <= telling(fact.value))
        made[fact.id] = Piece(answer_text.source_of(Given(fact, said, quote)), fact, (), retired, beside)
        others = fact_reader.named(beside)
        waiting += [Given.of(fact_reader, other, standing(other, now)) for other in others]
    return list(made.values())


def of_chunks(fact_reader: FactReader, found: Iterable[Chunk], own_names: str, *, with_history: bool) -> list[Piece]:
    """A statement gives way to its facts. A chunk that its file no longer has is left out."""
    found, made = list(found), list[Piece]()
    stating = outdated_chunks.behind(fact_reader.tx, found)
    for chunk in found:
        if held := stating.get(chunk.id):
            held = [fact for fact in held if fact.start <= fact_reader.at]
            if not with_history:
                held = [holder for fact in held for holder in fact_reader.in_place_of(fact) or [fact]]
            made += of_facts(fact_reader, fact_reader.read(held))
        elif not chunk.outdated:
            made += _marked(fact_reader, chunk, own_names)
    return made


def bearing(fact_reader: FactReader, chunk: Chunk, own_names: str) -> Bearing:
    own = fact_reader.stated_in(chunk)
    outdated = chunk.outdated or any(fact.status == "stale" for fact in own)
    if not own:
        own = list(_marked(fact_reader, chunk, own_names)[0].repeats)
        outdated = outdated or bool(own)
    given = {fact.id for fact in own}
    return Bearing(
        outdated, own, [piece.fact for piece in of_facts(fact_reader, own) if piece.fact and piece.id not in given]
    )


def opened(fact_reader: FactReader, names: Iterable[Id], own_names: str) -> list[Piece]:
    """As they stand now. What has gone is left out."""
    made = []
    for name in names:
        kind = name.kind
        if kind == "fact":
            made += of_facts(fact_reader, fact_reader.named([name]))
        elif kind == "chunk":
            found = chunks.fetch(fact_reader.tx, [name.number]).values()
            made += of_chunks(fact_reader, found, own_names, with_history=True)
    return made


def outside(name: Id, text: str, time: datetime, title: str | None, url: str | None, scope: str) -> Source:
    """A web result, or the result of a query."""
    return Source(name, text, time, None, None, title, url, None, None, None, scope, False, text)


def kept(source: Source) -> dict[str, Any]:
    return {name: getattr(source, name) for name in chats.OUTSIDE} | {"time": source.time.isoformat()}


def from_kept(row: Mapping[str, Any], scope: str) -> Source:
    return outside(
        parse_id(row["id"], "web", "query"),
        row["text"],
        datetime.fromisoformat(row["time"]),
        row["title"],
        row["url"],
        scope,
    )


def _marked(fact_reader: FactReader, chunk: Chunk, own_names: str) -> list[Piece]:
    """The passage, and after it what holds in the place of the retired facts that it repeats."""
    source, retired, over = answer_text.quoting(chunk, chunk.text), [], {}
    for start, end in sentence_spans(chunk.text) if facts.exist(fact_reader.tx) else ():
        for fact in fact_reader.read(retired_values.in_passage(fact_reader, chunk, chunk.text[start:end], own_names)):
            over[fact.id] = fact
            retired.append(Retired(frozenset(telling(fact.value)), frozenset(telling(chunk.text[start:end]))))
    if not over:
        return [Piece(source)]
    holders = [other for other in of_facts(fact_reader, over.values()) if other.id not in over]
    marked = replace(source, standing=retired_values.warning(fact_reader, over.values()), outdated=True)
    return [Piece(marked, None, tuple(over.values()), tuple(retired), tuple(other.id for other in holders)), *holders]
