"""One turn of a chat: learn what is stated, find facts and passages, write the answer, and count what it cited."""

from dataclasses import dataclass, field, replace

from stilltrue.answer import facts as given_facts
from stilltrue.answer import quotation
from stilltrue.answer.facts import Findings, Leads, Question
from stilltrue.answer.quotes import Quote
from stilltrue.clock import to_micros
from stilltrue.documents import plain
from stilltrue.errors import UsageError
from stilltrue.fact_results import Fact, Verdict
from stilltrue.facts import intents, prefetch
from stilltrue.facts.desk import Desk
from stilltrue.facts.extraction import extract
from stilltrue.facts.ledger import Ledger
from stilltrue.facts.statements import MAX_CHARACTERS
from stilltrue.observations import Held
from stilltrue.recall.filters import Filters
from stilltrue.recall.names import Names
from stilltrue.recall.search import Found
from stilltrue.results import Answer, Source
from stilltrue.store import chats, facts, observations
from stilltrue.store.chats import Turn
from stilltrue.store.chunks import number_of
from stilltrue.store.database import Transaction

HITS_READ = 12
# Any two short sentences that start with "I" are alike, so a statement must be closer than a passage need be.
_COSINE_ALONE, _COSINE_WITH_A_WORD = 0.4, 0.3


@dataclass
class _Draft:
    text: str
    sources: list[Source] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    """All that the text speaks of."""
    found: Found | None = None
    turn: Turn = Turn()  # noqa: RUF009 (it is immutable)


def answer(desk: Desk, message: str, chat: str | None, filters: Filters) -> Answer:
    if not isinstance(message, str) or not message.strip():
        raise UsageError('The question is empty. Ask one, such as "when is the boiler due for a service?"')
    number = None if chat is None else number_of(chat, "chat")
    number, question, learnt = _learn(desk, message, number, filters.scope)
    noted = quotation.noted(learnt)
    noted_facts = [fact for verdict in learnt for fact in (verdict.fact, *verdict.retired) if fact]
    while True:
        draft = _answer(desk, question, filters) if question else _Draft("")
        text = "\n\n".join(filter(None, [noted, draft.text]))
        with desk.database.write() as tx:
            # If a quoted chunk or fact has been replaced or erased meanwhile, the answer is already out of date.
            cited = _still_there(tx, draft)
            if cited is None:
                continue
            number, gid = chats.open_chat(tx, number)
            heard = _read_by(tx, noted_facts)
            if not learnt:
                chats.add_message(tx, gid, "user", plain(message), {}, [], Turn())
            if heard or not noted_facts:  # Otherwise what it notes has been erased meanwhile.
                chats.add_message(tx, gid, "assistant", text, cited, [*heard, *_read_by(tx, draft.facts)], draft.turn)
            for name, source in cited.items():
                if name.startswith("fact"):
                    observations.add_use(tx, source, tx.now)
        result = draft.found and draft.found.result
        period, notes = (result.range, result.notes) if result else (None, [])
        return Answer(text, bool(draft.sources), draft.sources, period, [], f"chat_{number}", notes, learnt)


def _learn(desk: Desk, message: str, chat: int | None, scope: str | None) -> tuple[int | None, str, list[Verdict]]:
    """What is stated is learnt first, so that "I moved to Porto. Where do I live?" is answered rightly.

    Returns the chat, what is left to answer, and the verdicts.
    """
    # A long message is mostly pasted, and what an assistant asks is not the user's word.
    is_heard = len(message) <= MAX_CHARACTERS and desk.voice.trust == "user"
    said = extract(plain(message), desk.calendar(), first_person=True, loosely=False) if is_heard else []
    if not any(sentence.claims for sentence in said):
        return chat, message, []
    with desk.writing() as ledger:
        ledger.tx.scope = ledger.tx.confined_to or scope or ledger.tx.scope
        if not (stated := desk.learn(ledger, said)):
            return chat, message, []
        chat, gid = chats.open_chat(ledger.tx, chat)
        read = [one.entry.observation.gid for one in stated]
        chats.add_message(ledger.tx, gid, "user", plain(message), {}, read, Turn())
    rest = " ".join(" ".join(sentence.questions) if sentence.claims else sentence.text for sentence in said)
    return chat, rest.strip() if any(sentence.questions for sentence in said) else "", desk.verdicts(stated)


def _answer(desk: Desk, text: str, filters: Filters) -> _Draft:
    found = desk.searcher.search(text, HITS_READ, filters, spread=False)
    with desk.reading() as ledger:
        has_facts = facts.exist(ledger.tx)
        stating = facts.on_chunks(ledger.tx, [number_of(hit.id, "chunk") for hit in found.result.hits])
    quotes = quotation.quotes(found, {f"chunk_{number}" for number in stating})
    passages = [quote for quote in quotes if number_of(quote.hit.id, "chunk") not in stating]
    findings, turn = Findings(), Turn()
    if has_facts:
        findings, turn, passages = _facts(desk, text, found, quotes, passages, filters)
    written, sources = quotation.write(found, findings, passages)
    return _Draft(written, sources, [given.fact for given in (*findings.given, *findings.reminders)], found, turn)


def _facts(
    desk: Desk, text: str, found: Found, quotes: list[Quote], passages: list[Quote], filters: Filters
) -> tuple[Findings, Turn, list[Quote]]:
    """The facts to give, and those of the passages that no change has overtaken."""
    centres = intents.centres(desk.database, found.embedder) if found.embedder else None
    about = intents.classify(text, found.vector, centres)
    question = Question(text, None if found.is_listing else found.result.range)
    is_open, settings = replace(filters, scope=None) == Filters(), desk.settings.list()
    is_on = settings["facts.prefetch"] == "on"
    with desk.reading() as ledger:
        buffer = {}
        if is_on:
            predicted = intents.predict(about[0], chats.last_intents(ledger.tx, 500))
            buffer = {fact.id: fact for fact in prefetch.warm(ledger, about[0], predicted)}
        behind = facts.on_chunks(ledger.tx, [number_of(hit.id, "chunk") for hit in found.result.hits])
        close = [number_of(quote.hit.id, "chunk") for quote in quotes if _is_close(quote, found)]
        is_present = not (question.is_past or found.is_listing)
        overtaken = [_overtaken(ledger, quote, settings["user.name"]) if is_present else [] for quote in passages]
        leads = Leads(
            [fact for number in close for fact in behind.get(number, [])],
            [fact for held in overtaken for fact in held],
            None if is_open else {fact.number for held in behind.values() for fact in held},
            found.is_listing,
        )
        findings = given_facts.find(ledger, question, leads, filters.scope, buffer)
        if is_open and not question.is_past:
            given_facts.remind(ledger, findings, about, filters.scope, buffer)
    cited = [given.fact.id for given in (*findings.given, *findings.reminders)] if is_on else []
    standing = [quote for quote, held in zip(passages, overtaken, strict=True) if not held]
    return findings, Turn(about[0], len(cited), sum(name in buffer for name in cited)), standing


def _overtaken(ledger: Ledger, quote: Quote, own_names: str) -> list[Held]:
    hit = quote.hit
    is_users = not hit.author or bool(Names({hit.author: 1}).user(own_names))
    return given_facts.overtaken_in(ledger, quote.text, to_micros(hit.time), hit.scope, is_users)


def _is_close(quote: Quote, found: Found) -> bool:
    least = _COSINE_WITH_A_WORD if quote.cover else _COSINE_ALONE
    return found.is_listing or quote.cosine is None or quote.cosine >= least


def _still_there(tx: Transaction, draft: _Draft) -> dict[str, bytes] | None:
    """The global id behind each citation."""
    held = facts.by_numbers(tx, [number_of(fact.id, "fact") for fact in draft.facts])
    ends = {f"fact_{number}": fact.end for number, fact in held.items()}
    for fact in draft.facts:
        if fact.id not in ends or ends[fact.id] != (to_micros(fact.valid_until) if fact.valid_until else None):
            return None
    cited = {}
    for source in draft.sources:
        if source.id in ends:
            cited[source.id] = observations.by_number(tx, number_of(source.id, "fact")).gid
        elif gid := chats.quotable(tx, number_of(source.id, "chunk")):
            cited[source.id] = gid
        else:
            return None
    return cited


def _read_by(tx: Transaction, spoken_of: list[Fact]) -> list[bytes]:
    """The observations whose words a message repeats. Erasing one erases the message."""
    held = facts.by_numbers(tx, [number_of(fact.id, "fact") for fact in spoken_of])
    return [said.gid for said in observations.by_numbers(tx, [fact.wording for fact in held.values()]).values()]
