"""The operations on facts that `Memory` offers: remember, list, explain and correct. Each is one transaction."""

from dataclasses import replace
from typing import Literal

from stilltrue.clock import TimeLike, to_micros
from stilltrue.context import Context
from stilltrue.errors import MAX_RESULT_LIMIT, StilltrueError, UsageError, check_result_limit
from stilltrue.facts import corrections, history, lookup, marking, outdated_chunks, prefetch, statements, verdicts
from stilltrue.facts.extract.claims import FactClaim, Sentence
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.facts.freshness import DAY_MICROS
from stilltrue.facts.reader import FactReader
from stilltrue.facts.statements import MAX_NAME_LENGTH, Speaker, StoredStatement, default_speaker, validate_text_field
from stilltrue.facts.transactions import MAX_JUDGED_PER_CALL, fact_read_transaction, fact_write_transaction
from stilltrue.ids import parse_id
from stilltrue.models.registry import ModelRegistry
from stilltrue.observations import USER, Observation, ObservationAct, is_from_feeds
from stilltrue.results.answers import ModelCallEvent
from stilltrue.results.facts import Alias, Fact, FactBrief, FactHistory, UndoReport, Verdict
from stilltrue.results.progress import ProgressCallback
from stilltrue.search.filters import SearchFilters, parse_time_bound
from stilltrue.store.facts import observations
from stilltrue.text.secrets.masker import SecretMasker

DEFAULT_QUERY_LIMIT = 50
# A fact that shares no word with the query needs this search score, which is a cosine of about 0.35.
_MIN_SCORE = 1.9

_SlotFields = tuple[str | None, str | None, str | None]
"""A subject, an attribute and a value, as the caller gave them."""


class FactService:
    def __init__(self, context: Context) -> None:
        self._context, self.speaker = context, default_speaker(context)

    def remember(
        self,
        text: str,
        slot: _SlotFields,
        speaker: Speaker,
        time: TimeLike | None,
        replaces: str | None,
        model_registry: ModelRegistry | None,
        progress: ProgressCallback,
    ) -> list[Verdict]:
        text = validate_text_field("text", text) or ""
        if not text:
            raise UsageError('There is nothing to remember. Give a statement, such as "I moved to Lisbon."')
        subject = validate_text_field("subject", slot[0], MAX_NAME_LENGTH)
        attribute = validate_text_field("attribute", slot[1], MAX_NAME_LENGTH)
        value, calendar = validate_text_field("value", slot[2]), self._context.calendar()
        moment = None if time is None else parse_time_bound(time, calendar, end=False)
        speaker = replace(speaker.validate(), time=to_micros(moment) if moment else None)
        if not self._context.is_owner:
            speaker = replace(speaker, source=self.speaker.source)
        if slot[2] is not None and not value:
            raise UsageError("The value is blank. Give one, or leave it out to have it read from the text.")
        extractor, sentences = ClaimExtractor(self._context, progress), []
        if not (subject or attribute or value):
            author = USER if speaker.trust == "assistant" else speaker.source
            calendar = replace(calendar, present=moment or calendar.present)
            sentences = extractor.extract(text, calendar, author, is_sure_to_tell=True)
            if model_registry and sentences:
                calls: list[ModelCallEvent] = []
                sentences, _ = extractor.add_llm_claims(
                    sentences, lambda: model_registry.new_budget(calls.append), author
                )
                self._context.record_token_usage(calls)
        stored = self._store(text, (subject, attribute, value), sentences, speaker, replaces)
        first, *rest = self.judge_and_build_verdicts(stored, extractor)
        return [replace(first, reason=" ".join([first.reason, *extractor.notes])), *rest]

    def _store(
        self, text: str, slot: _SlotFields, sentences: list[Sentence], speaker: Speaker, replaces: str | None
    ) -> list[StoredStatement]:
        """Store the explicit slot if one is given, else the sentences' claims, else the whole text as a note."""
        subject, attribute, value = slot
        with fact_write_transaction(self._context) as reader, marking.keeping_pins(self._context, reader.tx):
            tx, old = reader.tx, None if replaces is None else _fact_wording(reader, replaces)
            if self._context.hides_secrets:
                _refuse_secrets(text, (subject, attribute or (old and old.attribute), value or text), sentences)
            if old:
                tx.scope, speaker = old.scope, replace(speaker, kind=speaker.kind or old.kind)
                if value and not attribute:
                    subject, attribute = subject or old.subject, old.attribute
            inherited = marking.marks_of(tx, old) if old else []
            if any(slot):
                claim = _explicit_claim(text, subject, attribute, value)
                stored = [statements.store_explicit_claim(tx, speaker, claim)]
            elif any(sentence.claims for sentence in sentences):
                stored = statements.store_sentences(tx, speaker, sentences)
            else:
                stored = statements.store_sentences(tx, speaker, [statements.merge_into_note(text, sentences)])
            if old:
                stored[0] = statements.replace_fact(tx, speaker, old, stored[0])
                marking.pass_on(tx, inherited, stored[0].entry.observation)
        return stored

    def judge_and_build_verdicts(self, stored: list[StoredStatement], extractor: ClaimExtractor) -> list[Verdict]:
        """Embed and judge statements that were just stored, and return their verdicts."""
        self._context.embed_newest(len({statement.entry.observation.chunk for statement in stored}))
        extractor.judge_pending([statement.entry.observation.number for statement in stored], limit=MAX_JUDGED_PER_CALL)
        with fact_read_transaction(self._context) as reader:
            return verdicts.build_verdicts(reader, stored)

    def list_facts(
        self,
        query: str | None,
        subject: str | None,
        as_of: TimeLike | None,
        retired: bool,
        expiring: float | None,
        limit: int | None,
    ) -> list[Fact]:
        query, subject = validate_text_field("query", query), validate_text_field("subject", subject, MAX_NAME_LENGTH)
        if limit is not None:
            check_result_limit(limit)
        if expiring is not None and not (isinstance(expiring, int | float) and 0 <= expiring <= 100_000):
            raise UsageError("Give the days within which a fact goes stale as a number, such as 7.")
        at = None if as_of is None else self._parse_as_of(as_of)
        limit = limit or (DEFAULT_QUERY_LIMIT if query else None)
        depth = limit if limit and expiring is None else MAX_RESULT_LIMIT
        with fact_read_transaction(self._context) as reader:
            reader = reader.as_of(reader.at if at is None else at)
            if query:
                found = lookup.search_facts(reader, query, subject, retired, depth)
            else:
                found = lookup.list_facts(reader, subject, retired, depth)
        if found is None:
            found = self._search_by_meaning(query or "", subject, reader.at, retired)
        if expiring is not None:
            found = _going_stale(found, reader.at + expiring * DAY_MICROS)
        return found[:limit]

    def explain(self, name: str) -> FactHistory:
        with fact_read_transaction(self._context) as reader:
            return history.build_fact_history(reader, parse_id(name, "fact", "observation").number)

    def confirm_or_retract(self, name: str, act: ObservationAct) -> Verdict:
        with fact_write_transaction(self._context) as reader, marking.keeping_pins(self._context, reader.tx):
            period = reader.get_value_period(parse_id(name, "fact").number)
            return verdicts.build_verdict(reader, corrections.confirm_or_retract(reader, self.speaker, period, act))

    def undo(self, name: str, keep_both: bool) -> UndoReport:
        if keep_both:
            self._context.require_owner("say that two values are both true")
        with fact_write_transaction(self._context) as reader:
            undone = corrections.undo(reader, self.speaker, name, keep_both)
        ClaimExtractor(self._context).judge_pending()
        return undone

    def add_alias(self, part: Literal["subject", "attribute"], name: str, means: str) -> Alias:
        self._context.require_owner("say that two names mean the same thing")
        with fact_write_transaction(self._context) as reader:
            alias = corrections.add_alias(reader, part, name, means)
        ClaimExtractor(self._context).judge_pending()
        return alias

    def build_brief(self, tokens: int) -> FactBrief:
        prefetch.check_token_budget(tokens)
        with fact_read_transaction(self._context) as reader:
            return prefetch.build_brief(reader, tokens)

    def _parse_as_of(self, as_of: TimeLike) -> int:
        """Read a day or a month as its last instant, or as now if it has not ended."""
        calendar = self._context.calendar()
        start, end = (to_micros(parse_time_bound(as_of, calendar, end=end)) for end in (False, True))
        now = to_micros(calendar.present)
        return end if start == end else now if start <= now < end else end - 1

    def _search_by_meaning(self, query: str, subject: str | None, at: int, retired: bool) -> list[Fact]:
        hits = self._context.searcher.search(query, DEFAULT_QUERY_LIMIT, SearchFilters()).result.hits
        near = [hit for hit in hits if hit.score >= _MIN_SCORE]
        with fact_read_transaction(self._context) as reader:
            by_chunk = outdated_chunks.facts_by_chunk(reader.tx, near)
            periods = {fact.number: fact for hit in near for fact in by_chunk.get(hit.id, [])}
            found = lookup.filter_and_sort_facts(reader.as_of(at), list(periods.values()), subject, retired)
        by_number = {fact.id.number: fact for fact in found}
        return [by_number[number] for number in periods if number in by_number]


def _fact_wording(reader: FactReader, name: str) -> Observation:
    """Return the observation that words the named fact, with the fact's kind."""
    period = reader.get_value_period(parse_id(name, "fact").number)
    return observations.by_number(reader.tx, period.wording)._replace(kind=period.kind if period.slot.subject else None)


def _going_stale(facts: list[Fact], deadline: float) -> list[Fact]:
    """Return the facts that go stale by `deadline`, soonest first. Feed facts are left out: a fetch confirms them."""
    due = {fact.id: to_micros(fact.stale_from) for fact in facts if fact.stale_from and not fact.valid_until}
    expiring = (
        fact for fact in facts if fact.id in due and due[fact.id] <= deadline and not is_from_feeds(fact.sources)
    )
    return sorted(expiring, key=lambda fact: due[fact.id])


def _refuse_secrets(text: str, explicit: _SlotFields, sentences: list[Sentence]) -> None:
    """Raise if the statement has a secret, since the verdict would tell an assistant whether its guess was right."""
    claims = (claim for sentence in sentences for claim in sentence.claims)
    slots = [explicit, *((claim.subject, claim.attribute, claim.value) for claim in claims)]
    masker = SecretMasker()
    masker.collect_from_text(text)
    for slot in slots:
        masker.collect_from_slot(*slot)
    if any(masker.mask(part) != part for part in (text, *(value for *_, value in slots if value))):
        raise StilltrueError("That looks like a password or a key, so it was not stored. The user can store it.")


def _explicit_claim(text: str, subject: str | None, attribute: str | None, value: str | None) -> FactClaim:
    if value and not attribute:
        raise UsageError("A value needs an attribute, such as `price`, or the fact that it replaces.")
    return FactClaim("state", subject or USER, attribute or "note", value or text, text, many=not attribute)
