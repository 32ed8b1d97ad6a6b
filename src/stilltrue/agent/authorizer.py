"""Logs each tool call of a task, checks it against the rules, asks the user if needed, and only then runs it."""

import queue
import re
import secrets
import threading
import unicodedata
from collections.abc import Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

from stilltrue.agent.task_log import TaskLog
from stilltrue.answer.trace import Trace
from stilltrue.errors import StilltrueError
from stilltrue.models.budget import CallBudget
from stilltrue.models.chat import ToolCall
from stilltrue.results.tasks import (
    ApprovalCallback,
    ApprovalRequest,
    ApprovalResponse,
    PermissionDecision,
    PermissionRule,
    TaskActionEvent,
    ToolEffect,
)
from stilltrue.tools import contract, hosts, permissions
from stilltrue.tools.contract import PlannedAction, Tool, ToolCallOutcome, ToolResult

_REFUSAL_MESSAGES = {
    "denied": "The user's rules deny that.",
    "declined": "The user said no.",
    "unasked": "That needs the user's permission, and nobody is there to give it.",
}
_DECISIONS: dict[str, PermissionDecision] = {"once": "once", "chat": "chat"}


def escape_control_characters(text: str) -> str:
    """Escape control and direction characters, so that the user sees exactly what is being approved."""

    def spelt(found: re.Match[str]) -> str:
        is_unseen = unicodedata.category(found[0]) in ("Cc", "Cf", "Cs", "Zl", "Zp")
        return found[0].encode("unicode_escape").decode() if is_unseen else found[0]

    return re.sub(r"[^\t\n -~]", spelt, text)


class Authorizer:
    def __init__(
        self,
        log: TaskLog,
        budget: CallBudget,
        trace: Trace,
        extra_rules: list[PermissionRule],
        approve: ApprovalCallback | None,
    ) -> None:
        """`extra_rules` has the rules that apply in addition to the chat's own."""
        self._log, self._budget, self._trace, self._approve = log, budget, trace, approve
        self._extra_rules = extra_rules
        self._questions: queue.Queue[tuple[ApprovalRequest, Future[ApprovalResponse]]] = queue.Queue()
        self._asking = threading.Lock()
        self._declined: set[tuple[str, str, str]] = set()

    def handle_approval_requests(self, work: Future[Any]) -> None:
        """Ask for approvals until the work is done. This runs in the caller's thread, where Ctrl-C ends a prompt."""
        while not work.done():
            with suppress(queue.Empty):
                approval, answer = self._questions.get_nowait()
                answer.set_result(self._approve(approval) if self._approve else "no")
            wait([work], 0.02)

    def call_tool(self, part: str | None, tools: Mapping[str, Tool[Any]], call: ToolCall) -> ToolCallOutcome:
        action = self._log.start_action(part, call)

        def gate(tool: Tool[Any], planned: PlannedAction) -> None:
            self._authorize(action, part, tool.name, tool.effect, planned)

        outcome = contract.call_tool(tools, call, gate)
        try:
            self._finish(action, outcome)
        except StilltrueError as error:
            return outcome._replace(result=ToolResult(f"Error: {error} Try again."), error=str(error))
        return outcome

    def authorize_redirect(self, part: str | None, url: str, came_from: str) -> None:
        """Log a redirect as an action of its own. A redirect to another host is authorised like any fetch."""
        action = self._log.start_action(part, call := ToolCall("", "fetch", f"redirected to: {url}"))
        try:
            if hosts.host_and_port(url) == hosts.host_and_port(came_from):
                self._log.record_decision(action, url, "allowed")
            else:
                redirect = PlannedAction(url, lambda: ToolResult(""), "A page redirects there.")
                self._authorize(action, part, "fetch", "network", redirect)
        except StilltrueError as error:
            self._finish(action, ToolCallOutcome(call, ToolResult(f"Error: {error}"), str(error), 0))
            raise StilltrueError(f"It redirects to {url}. {error}") from error
        self._finish(action, ToolCallOutcome(call, ToolResult("Followed."), None, 0))

    def _finish(self, action: int, outcome: ToolCallOutcome) -> None:
        self._trace(TaskActionEvent(self._log.finish_action(action, outcome)))

    def _authorize(self, action: int, part: str | None, tool: str, effect: ToolEffect, planned: PlannedAction) -> None:
        subject, decision = escape_control_characters(planned.subject), self._apply_rules(tool, effect, planned)
        if decision is None:
            self._trace(TaskActionEvent(self._log.record_decision(action, subject, None)))
            with self._asking:  # One at a time, since an answer "for this chat" may settle the next.
                decision = self._apply_rules(tool, effect, planned) or self._ask(part, tool, effect, planned)
                # A rule may have come while the user thought about it.
                decision = "denied" if self._apply_rules(tool, effect, planned) == "denied" else decision
        self._trace(TaskActionEvent(self._log.record_decision(action, subject, decision)))
        if decision in _REFUSAL_MESSAGES:
            raise StilltrueError(f"{_REFUSAL_MESSAGES[decision]} Do not try to get the same done in another way.")
        if self._budget.stop.is_set():
            raise StilltrueError("The task was stopped.")

    def _apply_rules(self, tool: str, effect: ToolEffect, planned: PlannedAction) -> PermissionDecision | None:
        rules, grants = self._log.rules_and_grants()
        ruling = permissions.evaluate_rules([*rules, *self._extra_rules], grants, tool, effect, planned.subject)
        if ruling == "allow" and planned.reads_keys:
            is_named = any(permissions.allows_key_file(rule, planned.subject) for rule in (*rules, *grants))
            ruling = "allow" if is_named else "ask"
        if ruling != "ask":
            return "allowed" if ruling == "allow" else "denied"
        if (tool, planned.subject, planned.detail) in self._declined:
            return "declined"
        return None if self._approve else "unasked"

    def _ask(self, part: str | None, tool: str, effect: ToolEffect, planned: PlannedAction) -> PermissionDecision:
        rule, words = permissions.chat_grant_rule(tool, planned.subject)
        # Padding could push the start of a command out of sight.
        padding = r"\s{40,}|(?:[ \t]*\n){4,}"
        subject = re.sub(padding, lambda gap: f"\n({len(gap[0])} blank characters)\n", planned.subject)
        texts, answer = map(escape_control_characters, (subject, planned.detail, words)), Future[ApprovalResponse]()
        self._questions.put((ApprovalRequest(secrets.token_urlsafe(12), part, tool, effect, *texts), answer))
        with self._budget.paused():
            while not (answer.done() or self._budget.stop.is_set()):
                wait([answer], 0.05)
        if self._budget.stop.is_set():
            return "stopped"
        decision = _DECISIONS.get(str(answer.result()), "declined")
        if decision == "chat":
            self._log.add_grant(rule)
        elif decision == "declined":
            self._declined.add((tool, planned.subject, planned.detail))
        return decision
