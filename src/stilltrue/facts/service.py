"""The operations on facts that `Memory` offers. Each is one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Literal

from stilltrue.clock import Moment, to_micros
from stilltrue.errors import MAX_LIMIT, EmbedderError, StilltrueError, UsageError, check_limit
from stilltrue.facts import (
    corrections,
    history,
    lookup,
    outdated_chunks,
    prefetch,
    record,
    statements,
    verdicts,
    vocabulary,
)
from stilltrue.facts.extract.claims import Claim
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.facts.freshness import DAY, half_lives
from stilltrue.facts.reader import FactReader
from stilltrue.facts.statements import MAX_NAME, Speaker, StoredStatement, checked
from stilltrue.models.model_source import ModelSource
from stilltrue.models.reader.files import READER
from stilltrue.models.registry import ModelRegistry
from stilltrue.models.statements.files import STATEMENT_MODEL
from stilltrue.net import Network
from stilltrue.observations import USER, Act, Observation, is_fetched
from stilltrue.results.answers import Called
from stilltrue.results.facts import HOLDING, Alias, Brief, Fact, Shown, Trail, Undone, Verdict
from stilltrue.results.progress import OnProgress
from stilltrue.search.embedding import Embedding
from stilltrue.search.filters import Filters, calendar_of, read_bound
from stilltrue.search.searcher import Searcher
from stilltrue.settings import Settings, may_see_secrets
from stilltrue.store import chunks
from stilltrue.store.chunks import kind_of, number_of
from stilltrue.store.database import Database
from stilltrue.store.facts import observations
from stilltrue.store.logs import token_usage
from stilltrue.text.periods import Calendar
from stilltrue.text.secrets.masker import Masker

QUERY_LIMIT = 50
# A statement does not wait for a long queue of others to be judged.
_MOST_OTHERS = 20
# With no word in common, a statement must score this much in a search: a cosine of about 0.35.
_LEAST_SCORE = 1.9


class Desk:
    def __init__(
        self,
        database: Database,
        settings: Settings,
        embedding: Embedding,
        searcher: Searcher,
        network: Network,
        assistant: str | None,
    ) -> None:
        self.database, self.settings, self.searcher = database, settings, searcher
        self.reader, self.statement_model = ModelSource(READER, network), ModelSource(STATEMENT_MODEL, network)
        self._embedding = embedding
        if assistant is not None and (checked("assistant", assistant, MAX_NAME) or USER).casefold() == USER:
            raise UsageError("An assistant needs a name of its own, such as `coder`.")
        self.speaker = Speaker() if assistant is None else Speaker(assistant, "assistant").checked()
        self._is_current = self._has_judged = False

    @contextmanager
    def reading(self) -> Iterator[FactReader]:
        self._keep_up()
        self._judge_leftovers()
        with self.database.read() as tx:
            yield FactReader(tx, half_lives(self.settings.list()), secrets=self.searcher.secret_filter())

    @contextmanager
    def writing(self) -> Iterator[FactReader]:
        self._keep_up()
        with self.database.write() as tx:
            yield FactReader(tx, half_lives(self.settings.list()))

    def calendar(self) -> Calendar:
        return calendar_of(self.database.clock, self.settings.list())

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
        value, calendar = checked("value", slot[2]), self.calendar()
        moment = None if time is None else read_bound(time, calendar, end=False)
        speaker = replace(speaker.checked(), time=to_micros(moment) if moment else None)
        if self.speaker.trust != "user":
            speaker = replace(speaker, source=self.speaker.source)
        if slot[2] is not None and not value:
            raise UsageError("The value is blank. Give one, or leave it out to have it read from the text.")
        extractor, is_given = self.extractor(progress), subject or attribute or value
        author = USER if speaker.trust == "assistant" else speaker.source
        spoken = replace(calendar, present=moment) if moment else calendar
        sentences = [] if is_given else extractor.read(said, spoken, author, is_sure_to_tell=True)
        if model_registry and sentences:
            calls: list[Called] = []
            sentences = extractor.with_proposals(sentences, lambda: model_registry.budget(calls.append), author)[0]
            self.count_usage(calls)
        with self.writing() as fact_reader:
            tx, old = fact_reader.tx, self._wording(fact_reader, replaces)
            if self.speaker.trust != "user" and not may_see_secrets(self.settings, "assistants", self.speaker.source):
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

    def extractor(self, progress: OnProgress | None = None) -> ClaimExtractor:
        return ClaimExtractor(self.database, self.statement_model, progress)

    def count_usage(self, calls: list[Called]) -> None:
        if calls:
            with self.database.write() as tx:
                token_usage.add(tx, ((call.model, call.input_tokens, call.output_tokens) for call in calls))

    def verdicts(self, stated: list[StoredStatement], extractor: ClaimExtractor) -> list[Verdict]:
        """After they have been embedded and judged."""
        self.embed(len({one.entry.observation.chunk for one in stated}))
        extractor.judge([one.entry.observation.number for one in stated], most=_MOST_OTHERS)
        with self.reading() as fact_reader:
            return verdicts.verdicts(fact_reader, stated)

    def embed(self, statements: int) -> None:
        """They can be found by their words even if this fails, and `status` tells of what waits."""
        with suppress(EmbedderError):
            self._embedding.catch_up(lambda _: None, newest=statements)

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
        with self.reading() as fact_reader:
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
        with self.reading() as fact_reader:
            return history.trail(
                fact_reader, number_of(name, "observation" if kind_of(name, "") == "observation" else "fact")
            )

    def respond(self, name: str, act: Act) -> Verdict:
        with self.writing() as fact_reader:
            stated = corrections.respond(fact_reader, self.speaker, fact_reader.held(number_of(name, "fact")), act)
            return verdicts.verdict(fact_reader, stated)

    def undo(self, name: str, keep_both: bool) -> Undone:
        if keep_both:
            self.owner_only("say that two values are both true")
        with self.writing() as fact_reader:
            undone = corrections.undo(fact_reader, self.speaker, name, keep_both)
        self.extractor().judge()
        return undone

    def alias(self, part: Literal["subject", "attribute"], name: str, means: str) -> Alias:
        self.owner_only("join two slots")
        with self.writing() as fact_reader:
            given = corrections.alias(fact_reader, part, name, means)
        self.extractor().judge()
        return given

    def brief(self, tokens: int) -> Brief:
        if not (isinstance(tokens, int) and 1 <= tokens <= MAX_LIMIT):
            raise UsageError(f"The budget is a whole number of tokens from 1 to {MAX_LIMIT:,}.")
        with self.reading() as fact_reader:
            return prefetch.brief(fact_reader, tokens)

    def show(self, name: str, neighbours: int) -> Shown:
        if kind_of(name, "chunk") == "fact":
            return self._open(name)
        if kind_of(name, "") in ("web", "query"):
            raise UsageError("A web or query result belongs to its answer. `stilltrue chats show ID --json` has it.")
        with self.reading() as fact_reader:
            shown = chunks.show(
                fact_reader.tx, number_of(name, "chunk"), neighbours, is_for_owner=self.speaker.trust == "user"
            )
            return replace(
                outdated_chunks.marked(fact_reader.tx, fact_reader.lives, [shown])[0],
                facts=fact_reader.stated_in(shown),
            )

    def _open(self, name: str) -> Shown:
        """Opening a fact is a use of it."""
        with self.writing() as fact_reader:
            tx, held = fact_reader.tx, fact_reader.held(number_of(name, "fact"))
            observations.add_use(tx, observations.by_number(tx, held.number).gid, tx.now)
            [fact] = fact_reader.numbered([held.number])
            behind = chunks.show(tx, number_of(fact.chunk, "chunk"), 0)
        return replace(behind, id=fact.id, text=fact.text, outdated=fact.status not in HOLDING, facts=[fact])

    def owner_only(self, what: str) -> None:
        if self.speaker.trust != "user":
            raise StilltrueError(f"An assistant cannot {what}. Ask the user to.")

    def _keep_up(self) -> None:
        if not self._is_current:
            with self.database.read() as tx:
                is_behind = tx.meta("vocabulary") not in (None, vocabulary.version())
            if is_behind:
                self.database.update_derived(record.keep_up)
            self._is_current = True

    def _judge_leftovers(self) -> None:
        """A process may have been killed between storing a statement and judging it."""
        if not self._has_judged:
            self._has_judged = True
            with suppress(StilltrueError):  # On a full disk they wait, and reading must still work.
                self.extractor().judge(most=_MOST_OTHERS)

    def _instant(self, as_of: Moment) -> int:
        """A day or a month stands for its last instant, or for now if it has not ended."""
        calendar = self.calendar()
        start, end = (to_micros(read_bound(as_of, calendar, end=end)) for end in (False, True))
        now = to_micros(calendar.present)
        return end if start == end else now if start <= now < end else end - 1

    def _wording(self, fact_reader: FactReader, name: str | None) -> Observation | None:
        if name is None:
            return None
        held = fact_reader.held(number_of(name, "fact"))
        return observations.by_number(fact_reader.tx, held.wording)._replace(
            kind=held.kind if held.slot.subject else None
        )

    def _by_meaning(self, query: str, subject: str | None, at: int, retired: bool) -> list[Fact]:
        hits = self.searcher.search(query, QUERY_LIMIT, Filters()).result.hits
        near = [hit for hit in hits if hit.score >= _LEAST_SCORE]
        with self.reading() as fact_reader:
            behind = outdated_chunks.behind(fact_reader.tx, near)
            held = {fact.number: fact for hit in near for fact in behind.get(hit.id, [])}
            found = {
                fact.id: fact for fact in lookup.chosen(fact_reader.as_of(at), list(held.values()), subject, retired)
            }
        return [found[name] for number in held if (name := f"fact_{number}") in found]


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
