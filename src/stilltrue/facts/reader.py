"""Read facts as of one time, adding their status, freshness, tier and doubts."""

from collections.abc import Iterable
from dataclasses import replace

from stilltrue.clock import from_micros
from stilltrue.errors import NotFoundError
from stilltrue.facts import freshness, outdated_chunks, record
from stilltrue.facts.freshness import HalfLives
from stilltrue.facts.resolution import SlotResolution
from stilltrue.ids import Id
from stilltrue.messages import user_message
from stilltrue.observations import Observation, Slot, ValuePeriod, is_from_feeds
from stilltrue.results.facts import CURRENT_STATUSES, Fact, FactStatus, PossibleFactUpdate
from stilltrue.results.search import Chunk
from stilltrue.search.secret_filter import SecretFilter
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, marks, observations

MAX_DOUBTS = 3


class FactReader:
    def __init__(
        self, tx: Transaction, lives: HalfLives, at: int | None = None, secrets: SecretFilter | None = None
    ) -> None:
        """`half_lives` are the half-lives by kind. With `secrets`, no fact is found by a secret in its text."""
        self.tx, self.half_lives, self.secrets = tx, lives, secrets
        self.at = tx.now if at is None else at
        self._resolutions: dict[tuple[Slot, str | None], SlotResolution] = {}

    def as_of(self, at: int) -> "FactReader":
        return FactReader(self.tx, self.half_lives, at, self.secrets)

    def get_value_period(self, number: int) -> ValuePeriod:
        """Look a fact up by the number of any of its observations, so that an id once shown stays valid."""
        assignment = observations.slot_assignment(self.tx, number)
        found = facts.by_number(self.tx, assignment[2]) if assignment else None
        if assignment and not found:
            raise NotFoundError(user_message("fact_undone", number=number))
        if not found:
            raise NotFoundError(user_message("unknown_fact", number=number))
        return found

    def facts_by_numbers(self, numbers: Iterable[int]) -> list[Fact]:
        numbers = list(numbers)
        found = facts.by_numbers(self.tx, numbers)
        return self.build_facts(found[number] for number in numbers if number in found)

    def facts_by_ids(self, names: Iterable[Id]) -> list[Fact]:
        return self.facts_by_numbers(name.number for name in names)

    def facts_in_chunk(self, chunk: Chunk) -> list[Fact]:
        return self.build_facts(outdated_chunks.facts_by_chunk(self.tx, [chunk]).get(chunk.id, []))

    def build_facts(self, periods: Iterable[ValuePeriod]) -> list[Fact]:
        pairs = [(stored, self._period_as_of(stored)) for stored in periods]
        wordings = [period.wording for _, period in pairs]
        by_number, chunks = observations.by_numbers(self.tx, wordings), observations.chunk_numbers(self.tx, wordings)
        outside = [number for number, wording in by_number.items() if wording.trust == "outside"]
        pages = observations.source_urls_and_dates(self.tx, outside) if outside else {}
        pinned, shared = marks.marked_facts(self.tx, "pinned"), marks.marked_facts(self.tx, "shared")
        built = []
        for stored, period in pairs:
            url, published = pages.get(number := period.wording, (None, None))
            fact = self._build_fact(stored, period, by_number[number], chunks[number], url, published)
            if stored.number in pinned or stored.number in shared:
                fact = replace(fact, pinned=stored.number in pinned, shared=stored.number in shared)
            built.append(fact)
        return built

    def is_valid(self, fact: ValuePeriod) -> bool:
        return fact.is_valid_at(self.at)

    def is_stale(self, fact: ValuePeriod) -> bool:
        return freshness.freshness_score(fact, self.half_lives, self.at) < freshness.STALE_THRESHOLD

    def rank_key(self, fact: ValuePeriod) -> tuple[bool, bool, float, int, int]:
        """Return a key that is highest for current, useful facts, and lowest for facts from feeds."""
        score = freshness.usefulness_score(fact, freshness.freshness_score(fact, self.half_lives, self.at), self.at)
        is_open = self.is_valid(fact)
        is_not_from_feeds = not is_from_feeds(fact.sources)
        is_current = is_open and not self.is_stale(fact)
        return is_not_from_feeds, is_current, round(score, 3) if is_open else 0, fact.start, fact.number

    def current_replacements(self, fact: ValuePeriod) -> list[ValuePeriod]:
        """Return the facts that now hold in this fact's slot or its successor's, which may include the fact itself."""
        seen = set()
        while fact.number not in seen:
            seen.add(fact.number)
            slot = facts.in_slot(self.tx, fact.slot, fact.value if fact.many else None)
            if holding := [other for other in slot if self.is_valid(other)]:
                return holding
            fact = max(slot, key=lambda other: (other.start, other.number)) if fact.start <= self.at else fact
            if fact.successor:
                fact = facts.by_number(self.tx, facts.fact_id_for_observation(self.tx, fact.successor)) or fact
        return []

    def doubting_statement_ids(self, fact: ValuePeriod) -> list[bytes]:
        """Return the ids of the later statements that may have ended the fact, oldest first."""
        return self._resolution_as_of(fact).doubts.get(fact.number, [])

    def _period_as_of(self, fact: ValuePeriod) -> ValuePeriod:
        """If the fact changed after the reader's time, derive it again from the observations up to that time."""
        if fact.changed <= self.at or fact.start > self.at:
            return fact
        resolved = self._resolution_as_of(fact).facts
        same = [other for other in resolved if other.value == fact.value and other.end is None]
        return same[0]._replace(hits=fact.hits, used=fact.used) if same else fact

    def _resolution_as_of(self, fact: ValuePeriod) -> SlotResolution:
        part = fact.slot, fact.value if fact.many else None
        if part not in self._resolutions:
            self._resolutions[part] = record.resolve_stored_slot(self.tx, *part, until=self.at)[1]
        return self._resolutions[part]

    def _build_fact(
        self,
        stored: ValuePeriod,
        fact: ValuePeriod,
        wording: Observation,
        chunk: int,
        url: str | None,
        published: int | None,
    ) -> Fact:
        zone = self.tx.clock.zone
        status, rivals = self._status(stored, fact)
        doubts = self._doubts(fact) if status == "contested" else []
        fresh = freshness.freshness_score(fact, self.half_lives, self.at)
        score = freshness.usefulness_score(fact, fresh, self.at) if status in (*CURRENT_STATUSES, "stale") else 0.0
        stale_from = freshness.stale_time(fact, self.half_lives)
        successor = stored.successor and facts.fact_id_for_observation(self.tx, stored.successor)
        reasons = {"stale": "It has not been confirmed for too long.", "current": None}
        return Fact(
            *(Id("fact", stored.number), wording.sentence, wording.subject, wording.attribute, wording.value),
            kind=fact.kind,
            scope=wording.scope,
            status=status,
            tier=freshness.tier_for_score(score),
            score=round(score, 3),
            hits=fact.hits,
            freshness=round(fresh, 4),
            confidence=fact.confidence,
            corroboration=len(fact.sources),
            contradictions=fact.contradictions,
            valid_from=from_micros(stored.start, zone),
            valid_until=None if stored.end is None else from_micros(stored.end, zone),
            confirmed=from_micros(fact.confirmed, zone),
            stale_from=None if stale_from is None else from_micros(stale_from, zone),
            superseded_by=Id("fact", successor) if successor else None,
            contested_by=[
                *(Id("fact", rival.number) for rival in rivals),
                *(doubt.id for doubt in doubts if doubt.id.kind == "fact"),
            ],
            reason=reasons.get(status, fact.reason),
            sources=list(fact.sources),
            chunk=Id("chunk", chunk),
            doubts=doubts,
            url=url,
            published=None if published is None else from_micros(published, zone),
        )

    def _status(self, stored: ValuePeriod, fact: ValuePeriod) -> tuple[FactStatus, list[ValuePeriod]]:
        if stored.has_ended(self.at):
            return "superseded" if stored.successor else "retracted", []
        if self.is_stale(fact):
            return "stale", []
        if not fact.contested:
            return "current", []
        resolution = self._resolution_as_of(fact)
        others = [other for other in resolution.facts if other.number in resolution.rivals.get(fact.number, ())]
        rivals = [other for other in others if not self.is_stale(other)]
        return "current" if others and not (rivals or resolution.doubts.get(fact.number)) else "contested", rivals

    def _doubts(self, fact: ValuePeriod) -> list[PossibleFactUpdate]:
        """Return the doubting statements, newest first. A mere retraction is no fact, so is cited by its chunk."""
        tx, updates = self.tx, dict[Id, PossibleFactUpdate]()
        for gid in reversed(self.doubting_statement_ids(fact)):
            if later := observations.by_gid(tx, gid):
                if number := facts.fact_id_for_observation(tx, gid):
                    name = Id("fact", number)
                else:
                    name = Id("chunk", observations.chunk_numbers(tx, [later.number])[later.number])
                time = from_micros(later.time, tx.clock.zone)
                updates.setdefault(name, PossibleFactUpdate(name, later.sentence, time))
        return list(updates.values())[:MAX_DOUBTS]
