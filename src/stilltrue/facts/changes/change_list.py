"""List the changes of facts together with the changes detected in passages."""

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


def list_changes(reader: FactReader, since: int | None, until: int | None, dismissed: bool) -> list[ValueChange]:
    """Return the changes in a period, newest first."""
    reviewed = reviews.latest_by_chunk_pair(reader.tx)
    accepted = {review.statement for review in reviewed.values() if review.statement}
    changes = list(list_fact_changes(reader, facts.ended_or_contested(reader.tx, since), accepted))
    # A message that was read for facts is also scanned as a passage, so a change can be found twice.
    listed = {(change.old.source.id, change.new.source.id) for change in changes}
    for change, _ in list_passage_changes(reader, reviewed):
        if (change.status == "dismissed" and not dismissed) or (change.old.source.id, change.new.source.id) in listed:
            continue
        # Two facts have been judged against each other already, and the user may have undone that judgement.
        if not (_is_a_fact(reader, change.old) and _is_a_fact(reader, change.new)):
            changes.append(change)
    within = (change for change in changes if (since or -(2**62)) <= to_micros(change.time) < (until or 2**62))
    return sorted(within, key=lambda change: (change.time, change.id), reverse=True)


def list_passage_changes(
    reader: FactReader, reviewed: dict[tuple[int, int], ChangeReview]
) -> Iterator[tuple[ValueChange, PassageChange]]:
    """Yield the detected changes. A second change is listed against the value it replaced, not the original value."""
    stored = passage_changes.list_all(reader.tx)
    rows = chunks.fetch(reader.tx, sorted({number for change in stored for number in change[:2]}))
    # By chunk, each span that states a value, with the changes of that value so far.
    histories: dict[int, list[tuple[CharOffsets, list[PassageChange]]]] = {}
    for change in stored:
        review = reviewed.get(change[:2])
        status = review.verdict if review else "open"
        overlapping = (earlier for span, earlier in histories.get(change.old, ()) if _overlap(span, change.old_span))
        history = next(overlapping, None)
        if history is None:
            histories.setdefault(change.old, []).append((change.old_span, history := []))
        old, old_span = (history[-1].new, history[-1].new_span) if history else (change.old, change.old_span)
        old_value, new_value = rows[old].text[slice(*old_span)], rows[change.new].text[slice(*change.new_span)]
        is_repeat = history and history[-1].has_ended == change.has_ended and is_same_value(old_value, new_value)
        if is_repeat or (history and old == change.new):
            continue
        first = history[0] if history else change
        sides = (
            _passage_side(rows[old], old_span, bool(history and history[-1].has_ended)),
            _passage_side(rows[change.new], change.new_span, change.has_ended),
        )
        if status != "dismissed":
            history.append(change)
            histories.setdefault(change.new, []).append((change.new_span, history))
        is_sure = status == "accepted" or change.probability >= MIN_SURE_PROBABILITY
        topic = _topic(rows[first.old], first.topic)
        name, time = Id("change", change.number), rows[change.new].time
        yield ValueChange(name, topic, *sides, time, "sure" if is_sure else "unsure", status), change


def list_fact_changes(
    reader: FactReader, periods: list[ValuePeriod], excluded: Container[bytes] = ()
) -> Iterator[ValueChange]:
    """Yield a change for each fact that has ended or is in doubt, unless an `excluded` statement ended it."""
    tx = reader.tx
    for period, fact in zip(periods, reader.build_facts(periods), strict=True):
        if fact.valid_until and period.has_ended(reader.at):
            endings = (other for other in observations.by_fact(tx, period.number) if other.act in ("retract", "end"))
            cause = observations.by_gid(tx, period.successor) if period.successor else next(endings, None)
            if cause and cause.gid not in excluded and (cause.target or b"") not in excluded:
                old, new = _old_side(reader, fact), _new_side(reader, cause)
                yield ValueChange(fact.id, fact_topic(fact), old, new, fact.valid_until, "sure", "accepted")
        elif fact.doubts and (doubting := statements_casting_doubt(reader, period)):
            old, new = _old_side(reader, fact), _new_side(reader, doubting[-1])
            yield ValueChange(fact.id, fact_topic(fact), old, new, fact.doubts[0].time, "unsure", "open")


def statements_casting_doubt(reader: FactReader, fact: ValuePeriod) -> list[Observation]:
    """Return the later statements that put the fact in doubt, oldest first."""
    return list(filter(None, (observations.by_gid(reader.tx, gid) for gid in reader.doubting_statement_ids(fact))))


def fact_topic(fact: Fact) -> str:
    topic = fact.attribute or "note"
    if fact.subject not in (None, *FIRST_PERSON_SUBJECTS):
        topic = subject_display_name(fact.subject).replace(f"{USER}'s", "your") + ", " + topic
    return _capitalise_first(topic)


def _is_a_fact(reader: FactReader, side: SourcedValue) -> bool:
    number = side.source.id.number
    periods = facts.by_chunks(reader.tx, [number]).get(number, [])
    wordings = observations.by_numbers(reader.tx, [fact.wording for fact in periods]).values()
    return any(wording.value and is_same_value(wording.value, side.value or "") for wording in wordings)


def _old_side(reader: FactReader, fact: Fact) -> SourcedValue:
    return SourcedValue(fact.value, _source(reader, fact.chunk.number, fact.text))


def _new_side(reader: FactReader, observation: Observation) -> SourcedValue:
    chunk = observations.chunk_numbers(reader.tx, [observation.number])[observation.number]
    value = observation.value if observation.act in ("state", "confirm") else None
    return SourcedValue(value, _source(reader, chunk, observation.sentence))


def _source(reader: FactReader, number: int, sentence: str) -> CitedSource:
    chunk = chunks.fetch(reader.tx, [number])[number]
    return CitedSource(**vars(chunk), quote=sentence if sentence in chunk.text else chunk.text[:_MAX_QUOTE_CHARACTERS])


def _passage_side(chunk: Chunk, span: CharOffsets, has_ended: bool) -> SourcedValue:
    sentences = [sentence for sentence in sentence_spans(chunk.text) if _overlap(sentence, span)] or [span]
    start = max(sentences[0][0], span[0] - _MAX_QUOTE_CHARACTERS // 2)
    quote = chunk.text[start : min(sentences[-1][1], span[1] + _MAX_QUOTE_CHARACTERS // 2)].strip()
    value = None if has_ended else " ".join(chunk.text[slice(*span)].split())
    return SourcedValue(value, CitedSource(**vars(chunk), quote=quote))


def _topic(chunk: Chunk, span: CharOffsets) -> str:
    return _capitalise_first(" ".join(chunk.text[slice(*span)].split()) or chunk.heading or chunk.title or "A value")


def _capitalise_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def _overlap(first: CharOffsets, second: CharOffsets) -> bool:
    return first[0] < second[1] and second[0] < first[1]
