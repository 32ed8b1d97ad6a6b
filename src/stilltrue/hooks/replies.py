"""Answer the hooks that add to an assistant's context: the start-up brief, and the facts that bear on a prompt."""

import json
import time

from stilltrue.assistants.access import AssistantAccess
from stilltrue.assistants.inbox import Inbox
from stilltrue.assistants.time_limit import run_within
from stilltrue.hooks.handover import start_worker
from stilltrue.hooks.payloads import HookCall, parse_call
from stilltrue.settings import find_home

BRIEF_TOKENS = 400
# The assistant waits for these hooks, so a busy memory gets this long and no more.
_TIMEOUT_SECONDS = {"brief": 7, "facts": 3}
_CATCH_UP_SECONDS = 5
# By then a new worker has taken the lock, or has found that it cannot open the memory.
_WORKER_START_SECONDS = 1
_POLL_SECONDS = 0.02


def build_reply(arguments: list[str], payload: bytes) -> str | None:
    """Return the JSON to print, or `None` if there is nothing to add."""
    if not (call := parse_call(arguments, payload)) or not (text := _context_in_time(call)):
        return None
    if call.client == "cursor":
        return json.dumps({"additional_context": text})
    prompt_event = "BeforeAgent" if call.client == "gemini" else "UserPromptSubmit"
    event = "SessionStart" if call.action == "brief" else prompt_event
    return json.dumps({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})


def catch_up(given_home: str | None) -> None:
    """Give a worker a few seconds to store the turns that wait, so that the brief has the last conversation."""
    home = find_home(given_home)
    inbox, started = Inbox(home), time.monotonic()
    if not (earlier := inbox.unstored()):
        return
    if not inbox.is_being_stored():
        start_worker([str(home)])
    last_active = started
    while earlier & inbox.unstored() and (now := time.monotonic()) < started + _CATCH_UP_SECONDS:
        if inbox.is_being_stored():
            last_active = now
        elif now > last_active + _WORKER_START_SECONDS:
            return
        time.sleep(_POLL_SECONDS)


def _context_in_time(call: HookCall) -> str:
    busy = "The memory is busy, so nothing was added from it."
    return run_within(_TIMEOUT_SECONDS[call.action], lambda: _context(call), busy)


def _context(call: HookCall) -> str:
    from stilltrue.mcp import startup_hook

    if call.client == "cursor" and not (call.folder or call.scope):  # No folder is open.
        return ""
    access = AssistantAccess(call.home, None, call.scope, call.folder, call.name or call.client, call.read_only)
    if call.action == "facts":
        return startup_hook.prompt_facts(access, call.prompt) if call.prompt else ""
    catch_up(call.home)
    return startup_hook.startup_brief(access, BRIEF_TOKENS).text
