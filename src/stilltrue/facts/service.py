"""The operations on facts that `Memory` offers: remember, list, explain and correct. Each is one transaction."""

from dataclasses import replace
from typing import Literal

from stilltrue.clock import Moment, to_micros
from stilltrue.context import Context
from stilltrue.errors import MAX_LIMIT, StilltrueError, UsageError, check_limit
from stilltrue.facts import (
    corrections,
    history,
    lookup,
    outdated_chunks,
    prefetch,
    statements,
    verdicts,
)
from stilltrue.facts.extract.claims import Claim
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.facts.freshness import DAY
from stilltrue.facts.reader import FactReader
from stilltrue.facts.statements import MAX_NAME, Speaker, StoredStatement, checked, speaker_of
from stilltrue.facts.transactions import MOST_JUDGED_IN_PASSING, read_facts, write_facts
from stilltrue.ids import Id, parse_id
from stilltrue.models.registry import ModelRegistry
from stilltrue.observations import USER, Act, Observation, is_fetched
from stilltrue.results.answers import Called
from stilltrue.results.facts import Alias, Brief, Fact, Trail, Undone, Verdict
from stilltrue.results.progress import OnProgress
from stilltrue.search.filters import Filters, read_bound
from stilltrue.store.facts import observations
from stilltrue.text.secrets.masker import Masker

QUERY_LIMIT = 50
# With no word in common, a statement must score this much in a search: a cosine of about 0.35.
_LEAST_SCORE = 1.9


class FactService:
    def __init__(self, context: Context) -> None:
        self._context, self.speaker = context, speaker_of(context)

    def remember(
        self,
        text: str,
        slot: tuple[str | None, str | None, str | None],
        speaker: Speaker,
        time: Moment | None,
        replaces: str | None,
        model_registry: ModelRegistry | None,
        progress: OnProgress,
    ) -> list[Verdict]:
        said = checked("text", text)
        if not said:
            raise UsageError('There is nothing to remember. Give a statement, such as "I moved to Lisbon."')
        subject, attribute = checked("subject", slot[0], MAX_NAME), checked("attribute", slot[1], MAX_NAME)
        value, calendar = checked("value", slot[2]), self._context.calendar()
        moment = None if time is None else read_bound(time, calendar, end=False)
        speaker = replace(speaker.checked(), time=to_micros(moment) if moment else None)
        if not self._context.is_owner:
            speaker = replace(speaker, source=self.speaker.source)
        if slot[2] is not None and not value:
            raise UsageError("The value is blank. Give one, or leave it out to have it read from the text.")
        extractor, is_given = ClaimExtractor(self._context, progress), subject or attribute or value
        author = USER if speaker.trust == "assistant" else speaker.source
        spoken = replace(calendar, present=moment) if moment else calendar
        sentences = [] if is_given else extractor.read(said, spoken, author, is_sure_to_tell=True)
        if model_registry and sentences:
            calls: list[Called] = []
            sentences = extractor.with_proposals(sentences, lambda: model_registry.budget(calls.append), author)[0]
            self._context.record_token_usage(calls)
        with write_facts(self._context) as fact_reader:
            tx, old = fact_reader.tx, self._wording(fact_reader, replaces)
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
                stated = [statements.take_given(tx, speaker, _claim(said, subject, attribute, value))]
            elif any(sentence.claims for sentence in sentences):
                stated = statements.take_said(tx, speaker, sentences)
            else:
                stated = statements.take_said(tx, speaker, [statements.as_one_note(said, sentences)])
            if old:
                stated[0] = statements.replace_with(tx, speaker, old, stated[0])
        given = self.verdicts(stated, extractor)
        return [replace(given[0], reason=" ".join([given[0].reason, *extractor.notes])), *given[1:]]

    def verdicts(self, stated: list[StoredStatement], extractor: ClaimExtractor) -> list[Verdict]:
        """After they have been embedded and judged."""
        self._context.embed_newest(len({one.entry.observation.chunk for one in stated}))
        extractor.judge([one.entry.observation.number for one in stated], most=MOST_JUDGED_IN_PASSING)
        with read_facts(self._context) as fact_reader:
            return verdicts.verdicts(fact_reader, stated)

    def facts(
        self,
        query: str | None,
        subject: str | None,
        as_of: Moment | None,
        retired: bool,
        expiring: float | None,
        limit: int | None,
    ) -> list[Fact]:
        query, subject = checked("query", query), checked("subject", subject, MAX_NAME)
        if limit is not None:
            check_limit(limit)
        if expiring is not None and not (isinstance(expiring, int | float) and 0 <= expiring <= 100_000):
            raise UsageError("Give the days within which a fact goes stale as a number, such as 7.")
        at = None if as_of is None else self._instant(as_of)
        most = limit or (QUERY_LIMIT if query else None)
        with read_facts(self._context) as fact_reader:
            fact_reader = fact_reader.as_of(fact_reader.at if at is None else at)
            depth = MAX_LIMIT if expiring is not None else most or MAX_LIMIT
            found = (
                lookup.found(fact_reader, query, subject, retired, depth)
                if query
                else lookup.listed(fact_reader, subject, retired, depth)
            )
        if found is None:
            found = self._by_meaning(query or "", subject, fact_reader.at, retired)
        if expiring is not None:
            due = {fact.id: to_micros(fact.stale_from) for fact in found if fact.stale_from and not fact.valid_until}
            found = [fact for fact in found if not is_fetched(fact.sources)]  # A fetch confirms those.
            found = [fact for fact in found if fact.id in due and due[fact.id] <= fact_reader.at + expiring * DAY]
            found.sort(key=lambda fact: due[fact.id])
        return found[:most]

    def why(self, name: str) -> Trail:
        with read_facts(self._context) as fact_reader:
            return history.trail(fact_reader, parse_id(name, "fact", "observation").number)

    def respond(self, name: str, act: Act) -> Verdict:
        with write_facts(self._context) as fact_reader:
            stated = corrections.respond(
                fact_reader, self.speaker, fact_reader.held(parse_id(name, "fact").number), act
            )
            return verdicts.verdict(fact_reader, stated)

    def undo(self, name: str, keep_both: bool) -> Undone:
        if keep_both:
            self._context.require_owner("say that two values are both true")
        with write_facts(self._context) as fact_reader:
            undone = corrections.undo(fact_reader, self.speaker, name, keep_both)
        ClaimExtractor(self._context).judge()
        return undone

    def alias(self, part: Literal["subject", "attribute"], name: str, means: str) -> Alias:
        self._context.require_owner("join two slots")
        with write_facts(self._context) as fact_reader:
            given = corrections.alias(fact_reader, part, name, means)
        ClaimExtractor(self._context).judge()
        return given

    def brief(self, tokens: int) -> Brief:
        if not (isinstance(tokens, int) and 1 <= tokens <= MAX_LIMIT):
            raise UsageError(f"The budget is a whole number of tokens from 1 to {MAX_LIMIT:,}.")
        with read_facts(self._context) as fact_reader:
            return prefetch.brief(fact_reader, tokens)

    def _instant(self, as_of: Moment) -> int:
        """A day or a month stands for its last instant, or for now if it has not ended."""
        calendar = self._context.calendar()
        start, end = (to_micros(read_bound(as_of, calendar, end=end)) for end in (False, True))
        now = to_micros(calendar.present)
        return end if start == end else now if start <= now < end else end - 1

    def _wording(self, fact_reader: FactReader, name: str | None) -> Observation | None:
        if name is None:
            return None
        held = fact_reader.held(parse_id(name, "fact").number)
        return observations.by_number(fact_reader.tx, held.wording)._replace(
            kind=held.kind if held.slot.subject else None
        )

    def _by_meaning(self, query: str, subject: str | None, at: int, retired: bool) -> list[Fact]:
        hits = self._context.searcher.search(query, QUERY_LIMIT, Filters()).result.hits
        near = [hit for hit in hits if hit.score >= _LEAST_SCORE]
        with read_facts(self._context) as fact_reader:
            behind = outdated_chunks.behind(fact_reader.tx, near)
            held = {fact.number: fact for hit in near for fact in behind.get(hit.id, [])}
            found = {
                fact.id: fact for fact in lookup.chosen(fact_reader.as_of(at), list(held.values()), subject, retired)
            }
        return [found[name] for number in held if (name := Id("fact", number)) in found]


def _refuse_secrets(text: str, slots: list[tuple[str | None, str | None, str | None]]) -> None:
    """The verdict would tell an assistant whether its guess at a stored secret was right."""
    masker = Masker()
    masker.learn(text)
    for slot in slots:
        masker.learn_slot(*slot)
    if any(masker.mask(one) != one for one in (text, *(value for *_, value in slots if value))):
        raise StilltrueError("That looks like a password or a key, so it was not stored. The user can store it.")


def _claim(text: str, subject: str | None, attribute: str | None, value: str | None) -> Claim:
    if value and not attribute:
        raise UsageError("A value needs an attribute, such as `price`, or the fact that it replaces.")
    return Claim("state", subject or USER, attribute or "note", value or text, text, many=not attribute)
