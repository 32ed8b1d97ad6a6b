"""Stores a turn with links to everything that it read, and counts a use of each fact that it cited."""

from collections.abc import Iterable

from stilltrue.answer import evidence
from stilltrue.answer.chat.learn import MessageLearner
from stilltrue.answer.chat.summary import ChatHistory
from stilltrue.answer.chat.transcripts import Transcript
from stilltrue.answer.draft import AnswerDraft
from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.ids import Id
from stilltrue.results.facts import Fact
from stilltrue.store import chats, feature_tables
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, observations
from stilltrue.store.feature_tables import FEATURE_TABLES

_STORED = ("chunk", "fact", *FEATURE_TABLES)


def record_turn(
    context: Context,
    transcript: Transcript,
    learning: MessageLearner,
    noted: str,
    draft: AnswerDraft,
    chat_history: ChatHistory,
) -> bool:
    """Store the turn. If anything that the answer relies on has changed or gone, store nothing and return `False`."""
    cited = [source.id for source in draft.sources]
    history = [line.gid for line in chat_history.read] if draft.model else []
    with context.database.write() if transcript.is_stored else context.database.read() as tx:
        gids = global_ids(tx, [*cited, *draft.read, *(name for name, _ in draft.found)])
        needed = [name for name in (*cited, *draft.read) if name.kind in _STORED]
        if not (gids.keys() >= set(needed) and _are_facts_unchanged(tx, draft.facts)):
            return False
        if not all(transcript.has_message(tx, gid) for gid in history):
            return False
        if chat_history.summary and all(transcript.has_message(tx, line.gid) for line in chat_history.summarised):
            summary = chats.new_message(tx, "summary", chat_history.summary)
            transcript.add(tx, summary, {}, [line.gid for line in chat_history.summarised])
        asking = learning.line or chats.new_message(tx, "user", learning.message)
        if learning.line is None:
            transcript.add(tx, asking, {}, [])
        noted_facts = [fact for verdict in learning.verdicts for fact in (verdict.fact, *verdict.retired) if fact]
        heard = _quoted_observation_gids(tx, [fact.id for fact in noted_facts]) if noted else []
        is_erased = (noted and noted_facts and not heard) or not transcript.has_message(tx, asking.gid)
        if not is_erased:
            repeated = [*(fact.id for fact in draft.facts), *(name for name in cited if name.kind == "fact")]
            read = [*heard, *_quoted_observation_gids(tx, repeated), *(gids[name] for name in needed), *history]
            read += [asking.gid] if draft.model else []
            read += [chats.UNKNOWN_SOURCES_GID] if any(name.kind == "query" for name in (*cited, *draft.read)) else []
            outside = [evidence.serialize_source(source) for source in draft.sources if source.id not in gids]
            text = draft.final_text(noted)
            line = chats.new_message(tx, "assistant", str(text))._replace(blocks=text.blocks)
            transcript.add(tx, line._replace(turn=_turn_stats(draft), found=draft.found, outside=outside), gids, read)
        for name in cited if transcript.is_stored else ():
            if name.kind == "fact" and all(name != source.id for source in draft.earlier):
                observations.add_use(tx, gids[name], tx.now)
    return True


def _turn_stats(draft: AnswerDraft) -> chats.TurnStats:
    if not (draft.model and draft.warm):
        return draft.turn
    cited = {source.id for source in draft.sources if source.id.kind == "fact"}
    return chats.TurnStats(draft.turn.intent, len(cited), len(cited.intersection(fact.id for fact in draft.warm)))


def global_ids(tx: Transaction, names: Iterable[Id]) -> dict[Id, bytes]:
    """Return the global id of each row that still exists."""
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


def _are_facts_unchanged(tx: Transaction, read: list[Fact]) -> bool:
    held = facts.by_numbers(tx, [fact.id.number for fact in read])
    ends = {Id("fact", number): fact.end for number, fact in held.items()}
    return all(ends.get(fact.id, -1) == (to_micros(fact.valid_until) if fact.valid_until else None) for fact in read)


def _quoted_observation_gids(tx: Transaction, spoken_of: list[Id]) -> list[bytes]:
    """Return the observations whose words a message repeats, so that erasing one erases the message."""
    held = facts.by_numbers(tx, [name.number for name in spoken_of])
    return [said.gid for said in observations.by_numbers(tx, [fact.wording for fact in held.values()]).values()]
