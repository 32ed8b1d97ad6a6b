"""Store the turns that wait in the inbox, and learn from them. After a crash, none is stored twice."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from stilltrue.assistants.capture_switch import is_capturing
from stilltrue.assistants.inbox import CapturedTurn, Inbox
from stilltrue.context import Context
from stilltrue.errors import StilltrueError, UnreadableInputError
from stilltrue.ingest.project_scopes import resolve_scope
from stilltrue.sources.formats import SNIFF_BYTES, TRANSCRIPT_READERS, choose_reader
from stilltrue.sources.transcripts.messages import HookMessage

LearnFrom = Callable[[str | None, list[Path | HookMessage]], None]
"""Adds these as the owner and learns from them, confined to the scope if one is given."""


class _WaitingTurn(NamedTuple):
    file: Path
    turn: CapturedTurn
    time: datetime


def take_in(context: Context, inbox: Inbox, learn_from: LearnFrom) -> None:
    """The caller holds the inbox's lock. A conversation that fails keeps waiting, and its error is raised last."""
    conversations: dict[tuple[str | None, ...], list[_WaitingTurn]] = defaultdict(list)
    for file in inbox.waiting():
        if opened := inbox.read(file, context.database.key):
            turn, time = opened
            conversations[turn.assistant, turn.conversation, turn.folder, turn.scope].append(
                _WaitingTurn(file, turn, time)
            )
        else:
            file.unlink()
    failure = None
    for turns in conversations.values():
        try:
            _store(context, inbox, turns, learn_from)
        except Exception as error:
            failure = error
        else:
            for waiting in turns:
                waiting.file.unlink()
    if failure:
        raise StilltrueError(
            f"Captured messages cannot be stored. {failure} To drop them, delete the .sealed files in {inbox.folder}."
        ) from failure


def _store(context: Context, inbox: Inbox, turns: list[_WaitingTurn], learn_from: LearnFrom) -> None:
    first = turns[0].turn
    scope = first.scope or resolve_scope(context.database, first.folder)
    if not is_capturing(context.settings, scope):
        inbox.note_gap(first)
    elif items := list(_items(turns, may_read_transcript=not inbox.has_gap(first))):
        # Not every transcript names its folder. Claude Code's do, and a confined import would miss what was erased
        # from them while their project had another scope.
        learn_from(first.scope if first.assistant == "claude-code" else scope, items)


def _items(turns: list[_WaitingTurn], *, may_read_transcript: bool) -> Iterator[Path | HookMessage]:
    """A transcript may lag behind its hook, so the hook's own text is added too. It is read once, as late as can be."""
    last_mention = {turn.transcript: file for file, turn, _ in turns}
    for file, turn, time in turns:
        transcript = _transcript(turn.transcript) if may_read_transcript else None
        if transcript and last_mention[turn.transcript] == file:
            yield transcript
        # Gemini CLI joins a turn's replies, which would not match those in its transcript.
        reply = "" if transcript and turn.assistant == "gemini" else turn.reply
        for role, text in (("user", turn.prompt), ("assistant", reply)):
            if text:
                yield HookMessage(turn.assistant, turn.conversation, turn.folder, role, text, time)


def _transcript(location: str | None) -> Path | None:
    """A file in an unknown format is left out, since `add` would take all of it, tool output too."""
    try:
        if location and (path := Path(location).expanduser()).is_file():
            with path.open("rb") as file:
                reader = choose_reader(file.read(SNIFF_BYTES), PurePosixPath(path.name), "", is_named=True)
            return path if reader in TRANSCRIPT_READERS else None
    except (OSError, ValueError, RuntimeError, UnreadableInputError):
        return None
    return None
