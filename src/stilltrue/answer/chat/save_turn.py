"""Stores a turn with links to all that it read, and counts a use of each fact that it cited."""

from collections.abc import Iterable

from stilltrue.answer import evidence
from stilltrue.answer.chat.learn import Learning
from stilltrue.answer.chat.summary import ChatHistory
from stilltrue.answer.chat.transcripts import Transcript
from stilltrue.answer.draft import Draft, joined
from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.ids import Id
from stilltrue.results.facts import Fact
from stilltrue.store import chats, feature_tables
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, observations
from stilltrue.store.feature_tables import FEATURE_TABLES

_STORED = ("chunk", "fact", *FEATURE_TABLES)


def record(
    context: Context, transcript: Transcript, learning: Learning, noted: str, draft: Draft, chat_history: ChatHistory
) -> bool:
    """It stores nothing, and says so, if what the answer rests on is no longer as it was read."""
    cited = [source.id for source in draft.sources]
    history = [line.gid for line in chat_history.read] if draft.model else []
    with context.database.write() if transcript.is_stored else context.database.read() as tx:
        gids = gids_of(tx, [*cited, *draft.read, *(name for name, _ in draft.found)])
        needed = [name for name in (*cited, *draft.read) if name.kind in _STORED]
        if not (gids.keys() >= set(needed) and _still_hold(tx, draft.facts)):
            return False
        if not all(transcript.has(tx, gid) for gid in history):
            return False
        if chat_history.summary and all(transcript.has(tx, line.gid) for line in chat_history.summarised):
            summary = chats.new_line(tx, "summary", chat_history.summary)
            transcript.add(tx, summary, {}, [line.gid for line in chat_history.summarised])
        asking = learning.line or chats.new_line(tx, "user", learning.message)
        if learning.line is None:
            transcript.add(tx, asking, {}, [])
        noted_facts = [fact for verdict in learning.verdicts for fact in (verdict.fact, *verdict.retired) if fact]
        heard = _wordings(tx, [fact.id for fact in noted_facts]) if noted else []
        is_erased = (noted and noted_facts and not heard) or not transcript.has(tx, asking.gid)
        if not is_erased:
            repeated = [*(fact.id for fact in draft.facts), *(name for name in cited if name.kind == "fact")]
            read = [*heard, *_wordings(tx, repeated), *(gids[name] for name in needed), *history]
            read += [asking.gid] if draft.model else []
            read += [chats.EVERYTHING] if any(name.kind == "query" for name in (*cited, *draft.read)) else []
            outside = [evidence.kept(source) for source in draft.sources if source.id not in gids]
            line = chats.new_line(tx, "assistant", joined(noted, draft.text))
            transcript.add(tx, line._replace(turn=_turn(draft), found=draft.found, outside=outside), gids, read)
        for name in cited if transcript.is_stored else ():
            if name.kind == "fact" and all(name != source.id for source in draft.earlier):
                observations.add_use(tx, gids[name], tx.now)
    return True


def _turn(draft: Draft) -> chats.Turn:
    if not (draft.model and draft.warm):
        return draft.turn
    cited = {source.id for source in draft.sources if source.id.kind == "fact"}
    return chats.Turn(draft.turn.intent, len(cited), len(cited.intersection(fact.id for fact in draft.warm)))


def gids_of(tx: Transaction, names: Iterable[Id]) -> dict[Id, bytes]:
    """The global id behind each that is still there."""
    found = {}
    for name in dict.fromkeys(names):
        kind = name.kind
        if kind == "fact" and facts.by_number(tx, number := name.number):
            found[name] = observations.by_number(tx, number).gid
        elif (kind == "chunk" and (gid := chats.chunk_gid(tx, name.number))) or (
            kind in FEATURE_TABLES and (gid := feature_tables.gid_of(tx, kind, name.number))
        ):
            found[name] = gid
    return found


def _still_hold(tx: Transaction, read: list[Fact]) -> bool:
    held = facts.by_numbers(tx, [fact.id.number for fact in read])
    ends = {Id("fact", number): fact.end for number, fact in held.items()}
    return all(ends.get(fact.id, -1) == (to_micros(fact.valid_until) if fact.valid_until else None) for fact in read)


def _wordings(tx: Transaction, spoken_of: list[Id]) -> list[bytes]:
    """The observations whose words a message repeats. Erasing one erases the message."""
    held = facts.by_numbers(tx, [name.number for name in spoken_of])
    return [said.gid for said in observations.by_numbers(tx, [fact.wording for fact in held.values()]).values()]
