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
from stilltrue.results.facts import Fact, Verdict
from stilltrue.store import chats, feature_tables
from stilltrue.store.database import Transaction
from stilltrue.store.facts import facts, observations
from stilltrue.store.feature_tables import FEATURE_TABLES

_STORED_KINDS = ("chunk", "fact", *FEATURE_TABLES)


def record_turn(
    context: Context,
    transcript: Transcript,
    learner: MessageLearner,
    noted: str,
    draft: AnswerDraft,
    chat_history: ChatHistory,
) -> bool:
    """Store the turn. If anything that the answer relies on has changed or gone, store nothing and return `False`."""
    used = [*(source.id for source in draft.sources), *draft.read]
    history = [line.gid for line in chat_history.read] if draft.model else []
    with context.database.write() if transcript.is_stored else context.database.read() as tx:
        gids = global_ids(tx, [*used, *(name for name, _ in draft.found)])
        is_missing = any(name.kind in _STORED_KINDS and name not in gids for name in used)
        if is_missing or not _are_facts_unchanged(tx, draft.facts):
            return False
        if not all(transcript.has_message(tx, gid) for gid in history):
            return False
        _store_summary(tx, transcript, chat_history)
        question = learner.line or chats.new_message(tx, "user", learner.message)
        if learner.line is None:
            transcript.add(tx, question, {}, [])
        learnt = _learnt_gids(tx, learner.verdicts)
        if learnt is not None and transcript.has_message(tx, question.gid):
            read = [*learnt, *_evidence_gids(tx, draft, gids), *history, *([question.gid] if draft.model else [])]
            transcript.add(tx, _answer_message(tx, draft, noted, gids), gids, read)
        if transcript.is_stored:
            _count_uses(tx, draft, gids)
    return True


def _store_summary(tx: Transaction, transcript: Transcript, chat_history: ChatHistory) -> None:
    covered = [line.gid for line in chat_history.summarised]
    if chat_history.summary and all(transcript.has_message(tx, gid) for gid in covered):
        transcript.add(tx, chats.new_message(tx, "summary", chat_history.summary), {}, covered)


def _learnt_gids(tx: Transaction, verdicts: list[Verdict]) -> list[bytes] | None:
    """Return the observations that the "Noted." paragraph repeats, or `None` if they have all been erased."""
    learnt = [fact.id for verdict in verdicts for fact in (verdict.fact, *verdict.retired) if fact]
    return (_quoted_observation_gids(tx, learnt) or None) if learnt else []


def _evidence_gids(tx: Transaction, draft: AnswerDraft, gids: dict[Id, bytes]) -> list[bytes]:
    """Return the global ids of everything that the answer was written from."""
    cited = [source.id for source in draft.sources]
    repeated = [*(fact.id for fact in draft.facts), *(name for name in cited if name.kind == "fact")]
    read = _quoted_observation_gids(tx, repeated)
    read += [gids[name] for name in cited + draft.read if name.kind in _STORED_KINDS]
    if any(name.kind == "query" for name in cited + draft.read):
        read.append(chats.UNKNOWN_SOURCES_GID)
    return read


def _answer_message(tx: Transaction, draft: AnswerDraft, noted: str, gids: dict[Id, bytes]) -> chats.ChatMessageRow:
    text = draft.final_text(noted)
    outside = [evidence.serialize_source(source) for source in draft.sources if source.id not in gids]
    message = chats.new_message(tx, "assistant", str(text))
    return message._replace(turn=_turn_stats(draft), found=draft.found, outside=outside, blocks=text.blocks)


def _count_uses(tx: Transaction, draft: AnswerDraft, gids: dict[Id, bytes]) -> None:
    earlier = {source.id for source in draft.earlier}
    for source in draft.sources:
        if source.id.kind == "fact" and source.id not in earlier:
            observations.add_use(tx, gids[source.id], tx.now)


def _turn_stats(draft: AnswerDraft) -> chats.TurnStats:
    if not (draft.model and draft.prefetched):
        return draft.turn
    cited = {source.id for source in draft.sources if source.id.kind == "fact"}
    return chats.TurnStats(draft.turn.intent, len(cited), len(cited.intersection(fact.id for fact in draft.prefetched)))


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
    periods = facts.by_numbers(tx, [fact.id.number for fact in read])
    ends = {Id("fact", number): fact.end for number, fact in periods.items()}
    return all(ends.get(fact.id, -1) == (to_micros(fact.valid_until) if fact.valid_until else None) for fact in read)


def _quoted_observation_gids(tx: Transaction, fact_ids: list[Id]) -> list[bytes]:
    """Return the observations whose words a message repeats, so that erasing one erases the message."""
    periods = facts.by_numbers(tx, [name.number for name in fact_ids])
    wordings = observations.by_numbers(tx, [fact.wording for fact in periods.values()])
    return [observation.gid for observation in wordings.values()]
