"""The changes of facts and those found in passages, as one list."""

from collections.abc import Container, Iterator

from stilltrue.clock import to_micros
from stilltrue.facts.changes.detect import MIN_SURE_PROBABILITY
from stilltrue.facts.reader import FactReader
from stilltrue.facts.slots import FIRST_PERSON_SUBJECTS
from stilltrue.ids import Id
from stilltrue.observations import USER, Observation, ValuePeriod, subject_display_name
from stilltrue.results.changes import SourcedValue, ValueChange
from stilltrue.results.facts import Fact
from stilltrue.results.search import Chunk, CitedSource
from stilltrue.store import chunks
from stilltrue.store.facts import facts, observations, passage_changes, reviews
from stilltrue.store.facts.passage_changes import CharOffsets, PassageChange
from stilltrue.store.facts.reviews import ChangeReview
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.value_kinds import is_same_value

_MAX_QUOTE_CHARACTERS = 300


def list_changes(fact_reader: FactReader, since: int | None, until: int | None, dismissed: bool) -> list[ValueChange]:
    """The newest first."""
    reviewed = reviews.latest_by_chunk_pair(fact_reader.tx)
    accepted = {review.statement for review in reviewed.values() if review.statement}
    stated = list(list_fact_changes(fact_reader, facts.ended_or_contested(fact_reader.tx, since), accepted))
    # A message that was read for facts is also read as a passage.
    known = {(one.old.source.id, one.new.source.id) for one in stated}
    found = [
        change
        for change, _ in list_passage_changes(fact_reader, reviewed)
        if (dismissed or change.status != "dismissed") and (change.old.source.id, change.new.source.id) not in known
    ]
    found = [change for change in found if not all(_is_a_fact(fact_reader, side) for side in (change.old, change.new))]
    within = (one for one in (*stated, *found) if (since or -(2**62)) <= to_micros(one.time) < (until or 2**62))
    return sorted(within, key=lambda one: (one.time, one.id), reverse=True)


def list_passage_changes(
    fact_reader: FactReader, reviewed: dict[tuple[int, int], ChangeReview]
) -> Iterator[tuple[ValueChange, PassageChange]]:
    """A value's second change is often found against its first value. It is listed against the one that it replaced."""
    stored = passage_changes.list_all(fact_reader.tx)
    rows = chunks.fetch(fact_reader.tx, sorted({number for one in stored for number in one[:2]}))
    # For each place where a value is stated, its matter. A matter is a list of its changes so far.
    matters: dict[int, list[tuple[CharOffsets, list[PassageChange]]]] = {}
    for change in stored:
        review = reviewed.get(change[:2])
        status = review.verdict if review else "open"
        known = (its for span, its in matters.get(change.old, ()) if _overlap(span, change.old_span))
        matter = next(known, None)
        if matter is None:
            matters.setdefault(change.old, []).append((change.old_span, matter := []))
        old, old_span = (matter[-1].new, matter[-1].new_span) if matter else (change.old, change.old_span)
        old_value, new_value = rows[old].text[slice(*old_span)], rows[change.new].text[slice(*change.new_span)]
        if matter and (
            old == change.new or (matter[-1].has_ended == change.has_ended and is_same_value(old_value, new_value))
        ):
            continue
        named = matter[0] if matter else change
        sides = (
            _passage_side(rows[old], old_span, bool(matter and matter[-1].has_ended)),
            _passage_side(rows[change.new], change.new_span, change.has_ended),
        )
        if status != "dismissed":
            matter.append(change)
            matters.setdefault(change.new, []).append((change.new_span, matter))
        is_sure = status == "accepted" or change.probability >= MIN_SURE_PROBABILITY
        topic = _topic(rows[named.old], named.topic)
        time = rows[change.new].time
        yield (
            ValueChange(Id("change", change.number), topic, *sides, time, "sure" if is_sure else "unsure", status),
            change,
        )


def list_fact_changes(
    fact_reader: FactReader, held: list[ValuePeriod], besides: Container[bytes] = ()
) -> Iterator[ValueChange]:
    """Those that the statements in `besides` made are left out."""
    tx = fact_reader.tx
    for stored, fact in zip(held, fact_reader.build_facts(held), strict=True):
        if fact.valid_until and stored.has_ended(fact_reader.at):
            endings = (one for one in observations.by_fact(tx, stored.number) if one.act in ("retract", "end"))
            by = observations.by_gid(tx, stored.successor) if stored.successor else next(endings, None)
            if by and by.gid not in besides and (by.target or b"") not in besides:
                yield ValueChange(
                    fact.id,
                    fact_topic(fact),
                    _old_side(fact_reader, fact),
                    _new_side(fact_reader, by),
                    fact.valid_until,
                    "sure",
                    "accepted",
                )
        elif by := next(iter(statements_casting_doubt(fact_reader, stored)[::-1]), None) if fact.doubts else None:
            new = _new_side(fact_reader, by)
            yield ValueChange(
                fact.id, fact_topic(fact), _old_side(fact_reader, fact), new, fact.doubts[0].time, "unsure", "open"
            )


def statements_casting_doubt(fact_reader: FactReader, fact: ValuePeriod) -> list[Observation]:
    """The later statements that put it in doubt, in order."""
    return list(
        filter(None, (observations.by_gid(fact_reader.tx, gid) for gid in fact_reader.doubting_statement_ids(fact)))
    )


def fact_topic(fact: Fact) -> str:
    whose = (
        ""
        if fact.subject in (None, *FIRST_PERSON_SUBJECTS)
        else subject_display_name(fact.subject).replace(f"{USER}'s", "your") + ", "
    )
    return _capitalise_first(whose + (fact.attribute or "note"))


def _is_a_fact(fact_reader: FactReader, side: SourcedValue) -> bool:
    """Two facts have been judged already, and the user may have undone that."""
    number = side.source.id.number
    held = facts.by_chunks(fact_reader.tx, [number]).get(number, [])
    said = observations.by_numbers(fact_reader.tx, [fact.wording for fact in held]).values()
    return any(one.value and is_same_value(one.value, side.value or "") for one in said)


def _old_side(fact_reader: FactReader, fact: Fact) -> SourcedValue:
    return SourcedValue(fact.value, _source(fact_reader, fact.chunk.number, fact.text))


def _new_side(fact_reader: FactReader, said: Observation) -> SourcedValue:
    chunk = observations.chunk_numbers(fact_reader.tx, [said.number])[said.number]
    return SourcedValue(
        said.value if said.act in ("state", "confirm") else None, _source(fact_reader, chunk, said.sentence)
    )


def _source(fact_reader: FactReader, number: int, sentence: str) -> CitedSource:
    chunk = chunks.fetch(fact_reader.tx, [number])[number]
    return CitedSource(**vars(chunk), quote=sentence if sentence in chunk.text else chunk.text[:_MAX_QUOTE_CHARACTERS])


def _passage_side(chunk: Chunk, span: CharOffsets, has_ended: bool) -> SourcedValue:
    around = [one for one in sentence_spans(chunk.text) if _overlap(one, span)] or [span]
    start = max(around[0][0], span[0] - _MAX_QUOTE_CHARACTERS // 2)
    quote = chunk.text[start : min(around[-1][1], span[1] + _MAX_QUOTE_CHARACTERS // 2)].strip()
    return SourcedValue(
        None if has_ended else " ".join(chunk.text[slice(*span)].split()), CitedSource(**vars(chunk), quote=quote)
    )


def _topic(chunk: Chunk, span: CharOffsets) -> str:
    return _capitalise_first(" ".join(chunk.text[slice(*span)].split()) or chunk.heading or chunk.title or "A value")


def _capitalise_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def _overlap(one: CharOffsets, other: CharOffsets) -> bool:
    return one[0] < other[1] and other[0] < one[1]
