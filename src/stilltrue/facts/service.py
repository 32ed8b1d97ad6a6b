"""The operations on facts that `Memory` offers: remember, list, explain and correct. Each is one transaction."""

from dataclasses import replace
from typing import Literal

from stilltrue.clock import TimeLike, to_micros
from stilltrue.context import Context
from stilltrue.errors import MAX_RESULT_LIMIT, StilltrueError, UsageError, check_result_limit
from stilltrue.facts import (
    corrections,
    history,
    lookup,
    outdated_chunks,
    prefetch,
    statements,
    verdicts,
)
from stilltrue.facts.extract.claims import FactClaim
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.facts.freshness import DAY_MICROS
from stilltrue.facts.reader import FactReader
from stilltrue.facts.statements import MAX_NAME_LENGTH, Speaker, StoredStatement, default_speaker, validate_text_field
from stilltrue.facts.transactions import MAX_JUDGED_PER_CALL, fact_read_transaction, fact_write_transaction
from stilltrue.ids import Id, parse_id
from stilltrue.models.registry import ModelRegistry
from stilltrue.observations import USER, Observation, ObservationAct, is_from_feeds
from stilltrue.results.answers import ModelCallEvent
from stilltrue.results.facts import Alias, Fact, FactBrief, FactHistory, UndoReport, Verdict
from stilltrue.results.progress import ProgressCallback
from stilltrue.search.filters import SearchFilters, parse_time_bound
from stilltrue.store.facts import observations
from stilltrue.text.secrets.masker import SecretMasker

DEFAULT_QUERY_LIMIT = 50
# With no word in common, a statement must score this much in a search: a cosine of about 0.35.
_MIN_SCORE = 1.9


class FactService:
    def __init__(self, context: Context) -> None:
        self._context, self.speaker = context, default_speaker(context)

    def remember(
        self,
        text: str,
        slot: tuple[str | None, str | None, str | None],
        speaker: Speaker,
        time: TimeLike | None,
        replaces: str | None,
        model_registry: ModelRegistry | None,
        progress: ProgressCallback,
    ) -> list[Verdict]:
        said = validate_text_field("text", text)
        if not said:
            raise UsageError('There is nothing to remember. Give a statement, such as "I moved to Lisbon."')
        subject, attribute = (
            validate_text_field("subject", slot[0], MAX_NAME_LENGTH),
            validate_text_field("attribute", slot[1], MAX_NAME_LENGTH),
        )
        value, calendar = validate_text_field("value", slot[2]), self._context.calendar()
        moment = None if time is None else parse_time_bound(time, calendar, end=False)
        speaker = replace(speaker.validate(), time=to_micros(moment) if moment else None)
        if not self._context.is_owner:
            speaker = replace(speaker, source=self.speaker.source)
        if slot[2] is not None and not value:
            raise UsageError("The value is blank. Give one, or leave it out to have it read from the text.")
        extractor, is_given = ClaimExtractor(self._context, progress), subject or attribute or value
        author = USER if speaker.trust == "assistant" else speaker.source
        spoken = replace(calendar, present=moment) if moment else calendar
        sentences = [] if is_given else extractor.extract(said, spoken, author, is_sure_to_tell=True)
        if model_registry and sentences:
            calls: list[ModelCallEvent] = []
            sentences = extractor.add_llm_claims(sentences, lambda: model_registry.new_budget(calls.append), author)[0]
            self._context.record_token_usage(calls)
        with fact_write_transaction(self._context) as reader:
            tx, old = reader.tx, self._fact_to_replace(reader, replaces)
            if self._context.hides_secrets:
                slots = [(subject, attribute or (old and old.attribute), value or said)]
                _refuse_secrets(
                    said, slots + [(c.subject, c.attribute, c.value) for one in sentences for c in one.claims]
                )
            if old:
                tx.scope, speaker = old.scope, replace(speaker, kind=speaker.kind or old.kind)
                if value and not attribute:
                    subject, attribute = subject or old.subject, old.attribute
            if is_given:
                stored = [
                    statements.store_explicit_claim(tx, speaker, _explicit_claim(said, subject, attribute, value))
                ]
            elif any(sentence.claims for sentence in sentences):
                stored = statements.store_sentences(tx, speaker, sentences)
            else:
                stored = statements.store_sentences(tx, speaker, [statements.merge_into_note(said, sentences)])
            if old:
                stored[0] = statements.replace_fact(tx, speaker, old, stored[0])
        given = self.judge_and_build_verdicts(stored, extractor)
        return [replace(given[0], reason=" ".join([given[0].reason, *extractor.notes])), *given[1:]]

    def judge_and_build_verdicts(self, stored: list[StoredStatement], extractor: ClaimExtractor) -> list[Verdict]:
        """After they have been embedded and judged."""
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
        most = limit or (DEFAULT_QUERY_LIMIT if query else None)
        with fact_read_transaction(self._context) as reader:
            reader = reader.as_of(reader.at if at is None else at)
            depth = MAX_RESULT_LIMIT if expiring is not None else most or MAX_RESULT_LIMIT
            found = (
                lookup.search_facts(reader, query, subject, retired, depth)
                if query
                else lookup.list_facts(reader, subject, retired, depth)
            )
        if found is None:
            found = self._search_by_meaning(query or "", subject, reader.at, retired)
        if expiring is not None:
            due = {fact.id: to_micros(fact.stale_from) for fact in found if fact.stale_from and not fact.valid_until}
            found = [fact for fact in found if not is_from_feeds(fact.sources)]  # A fetch confirms those.
            found = [fact for fact in found if fact.id in due and due[fact.id] <= reader.at + expiring * DAY_MICROS]
            found.sort(key=lambda fact: due[fact.id])
        return found[:most]

    def explain(self, name: str) -> FactHistory:
        with fact_read_transaction(self._context) as reader:
            return history.build_fact_history(reader, parse_id(name, "fact", "observation").number)

    def confirm_or_retract(self, name: str, act: ObservationAct) -> Verdict:
        with fact_write_transaction(self._context) as reader:
            stored = corrections.confirm_or_retract(
                reader, self.speaker, reader.get_value_period(parse_id(name, "fact").number), act
            )
            return verdicts.build_verdict(reader, stored)

    def undo(self, name: str, keep_both: bool) -> UndoReport:
        if keep_both:
            self._context.require_owner("say that two values are both true")
        with fact_write_transaction(self._context) as reader:
            undone = corrections.undo(reader, self.speaker, name, keep_both)
        ClaimExtractor(self._context).judge_pending()
        return undone

    def add_alias(self, part: Literal["subject", "attribute"], name: str, means: str) -> Alias:
        self._context.require_owner("join two slots")
        with fact_write_transaction(self._context) as reader:
            alias = corrections.add_alias(reader, part, name, means)
        ClaimExtractor(self._context).judge_pending()
        return alias

    def build_brief(self, tokens: int) -> FactBrief:
        if not (isinstance(tokens, int) and 1 <= tokens <= MAX_RESULT_LIMIT):
            raise UsageError(f"The budget is a whole number of tokens from 1 to {MAX_RESULT_LIMIT:,}.")
        with fact_read_transaction(self._context) as reader:
            return prefetch.build_brief(reader, tokens)

    def _parse_as_of(self, as_of: TimeLike) -> int:
        """A day or a month stands for its last instant, or for now if it has not ended."""
        calendar = self._context.calendar()
        start, end = (to_micros(parse_time_bound(as_of, calendar, end=end)) for end in (False, True))
        now = to_micros(calendar.present)
        return end if start == end else now if start <= now < end else end - 1

    def _fact_to_replace(self, reader: FactReader, name: str | None) -> Observation | None:
        if name is None:
            return None
        period = reader.get_value_period(parse_id(name, "fact").number)
        return observations.by_number(reader.tx, period.wording)._replace(
            kind=period.kind if period.slot.subject else None
        )

    def _search_by_meaning(self, query: str, subject: str | None, at: int, retired: bool) -> list[Fact]:
        hits = self._context.searcher.search(query, DEFAULT_QUERY_LIMIT, SearchFilters()).result.hits
        near = [hit for hit in hits if hit.score >= _MIN_SCORE]
        with fact_read_transaction(self._context) as reader:
            by_chunk = outdated_chunks.facts_by_chunk(reader.tx, near)
            period = {fact.number: fact for hit in near for fact in by_chunk.get(hit.id, [])}
            found = {
                fact.id: fact
                for fact in lookup.filter_and_sort_facts(reader.as_of(at), list(period.values()), subject, retired)
            }
        return [found[name] for number in period if (name := Id("fact", number)) in found]


def _refuse_secrets(text: str, slots: list[tuple[str | None, str | None, str | None]]) -> None:
    """The verdict would tell an assistant whether its guess at a stored secret was right."""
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
