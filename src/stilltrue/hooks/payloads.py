"""Read a hook's arguments, and the JSON that each assistant sends it."""

import argparse
import json
import os
import re
from dataclasses import dataclass
from typing import Any

from stilltrue.assistants.inbox import CapturedTurn
from stilltrue.documents import sanitize_text

# Claude Code and Codex, Cursor, and Gemini CLI.
_REPLY_FIELDS = ("last_assistant_message", "text", "prompt_response")
# Gemini CLI's `prompt` has what hooks added, and the files that the user mentioned.
_ADDED_TO_PROMPT = re.compile(r"<hook_context>.*?</hook_context>|--- Content from referenced files ---.*", re.DOTALL)
_VSCODE_LOG = re.compile(r"github\.copilot-chat[\\/]transcripts", re.IGNORECASE)
_COPILOT_TRANSCRIPT = re.compile(r"[\\/](?:github\.copilot-chat|\.copilot)[\\/]", re.IGNORECASE)


@dataclass(frozen=True)
class HookCall:
    action: str
    client: str
    home: str
    name: str | None
    scope: str | None
    read_only: bool
    payload: dict[str, Any]

    def field(self, *names: str) -> str:
        """Return the first of these fields that has text."""
        values = (self.payload.get(name) for name in names)
        return next((sanitize_text(value) for value in values if isinstance(value, str) and value), "")

    @property
    def folder(self) -> str | None:
        if self.client == "cursor":  # Its hooks run in its own folder, and it writes C:\shop as /C:/shop.
            roots = self.payload.get("workspace_roots")
            return (
                re.sub(r"^/(?=[A-Za-z]:)", "", sanitize_text(str(roots[0])))
                if isinstance(roots, list) and roots
                else None
            )
        # Claude Code's `cwd` is wherever its last command went.
        started_in = os.environ.get("CLAUDE_PROJECT_DIR") if self.client == "claude-code" else None
        return started_in or self.field("cwd") or None

    @property
    def prompt(self) -> str:
        return _ADDED_TO_PROMPT.sub("", self.field("prompt")).strip()

    @property
    def transcript(self) -> str | None:
        path = self.field("transcript_path")
        # VS Code names a log of events. The chat itself has the same name, in a folder nearby.
        return (_VSCODE_LOG.sub("chatSessions", path) if self.client == "vscode" else path) or None

    def turn(self) -> CapturedTurn | None:
        """Return what there is to store."""
        conversation = self.field("conversation_id", "session_id", "sessionId").strip()
        if self.read_only or not (conversation and self.folder):
            return None
        transcript, prompt, reply = self.transcript, self.prompt, self.field(*_REPLY_FIELDS)
        # Only the transcript tells a notice from a message, or has Gemini CLI's mention of a file as it was typed.
        if transcript and (prompt.startswith("<") or (self.client == "gemini" and "@" in prompt)):
            prompt = ""
        if prompt and not reply:
            transcript = None  # It has nothing new yet.
        scope = None if self.scope == "all" else self.scope
        return CapturedTurn(self.client, conversation, self.folder, scope, transcript, prompt, reply)


def parse_call(arguments: list[str], payload: bytes) -> HookCall | None:
    """Return `None` if the hook has nothing to do with this call."""
    parser = argparse.ArgumentParser("stilltrue.hooks")
    parser.add_argument("action", choices=["brief", "facts", "capture"])
    for name in ("client", "home", "--name", "--scope"):
        parser.add_argument(name)
    for name in ("--read-only", "--capture"):
        parser.add_argument(name, action="store_true")
    given, fields = parser.parse_args(arguments), json.loads(payload.decode("utf-8-sig", "replace").strip() or "{}")
    if not isinstance(fields, dict):
        raise ValueError("A hook takes a JSON object on its standard input.")
    call = HookCall(given.action, given.client, given.home, given.name, given.scope, given.read_only, fields)
    # A subagent's prompts are written by the assistant, and not by the user.
    return None if call.field("agent_id") or _is_run_by_another_assistant(call) else call


def _is_run_by_another_assistant(call: HookCall) -> bool:
    """Cursor and VS Code run Claude Code's hooks too. They have their own, if the user has agreed to those."""
    is_vscode = "hookEventName" in call.payload or bool(_COPILOT_TRANSCRIPT.search(call.field("transcript_path")))
    return call.client == "claude-code" and ("cursor_version" in call.payload or is_vscode)
