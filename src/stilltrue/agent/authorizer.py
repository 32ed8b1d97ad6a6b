"""Every call of a task passes here: it is logged, ruled on, put to the user if need be, and only then made."""

import queue
import re
import secrets
import threading
import unicodedata
from collections.abc import Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from typing import Any

from stilltrue.agent.task_log import Journal
from stilltrue.answer.trace import Trace
from stilltrue.errors import StilltrueError
from stilltrue.models.budget import Budget
from stilltrue.models.chat import ToolCall
from stilltrue.results.tasks import Acted, Approval, Approve, Consent, Decision, Effect, Rule
from stilltrue.tools import contract, hosts, permissions
from stilltrue.tools.contract import Deed, Outcome, Result, Tool

_WHY = {
    "denied": "The user's rules deny that.",
    "declined": "The user said no.",
    "unasked": "That needs the user's permission, and nobody is there to give it.",
}
_DECISIONS: dict[str, Decision] = {"once": "once", "chat": "chat"}


def visible(text: str) -> str:
    """What is approved must be what is seen, so control and direction characters are spelt out."""

    def spelt(found: re.Match[str]) -> str:
        is_unseen = unicodedata.category(found[0]) in ("Cc", "Cf", "Cs", "Zl", "Zp")
        return found[0].encode("unicode_escape").decode() if is_unseen else found[0]

    return re.sub(r"[^\t\n -~]", spelt, text)


class Warden:
    def __init__(
        self, journal: Journal, budget: Budget, trace: Trace, standing: list[Rule], approve: Approve | None
    ) -> None:
        """`standing` has the rules that hold besides the chat's."""
        self._journal, self._budget, self._trace, self._approve = journal, budget, trace, approve
        self._standing = standing
        self._questions: queue.Queue[tuple[Approval, Future[Consent]]] = queue.Queue()
        self._asking = threading.Lock()
        self._declined: set[tuple[str, str, str]] = set()

    def attend(self, work: Future[Any]) -> None:
        """Puts the questions in the caller's own thread, where Ctrl-C can end one, until the work is done."""
        while not work.done():
            with suppress(queue.Empty):
                approval, answer = self._questions.get_nowait()
                answer.set_result(self._approve(approval) if self._approve else "no")
            wait([work], 0.02)

    def use(self, part: str | None, tools: Mapping[str, Tool[Any]], call: ToolCall) -> Outcome:
        action = self._journal.open(part, call)

        def gate(tool: Tool[Any], deed: Deed) -> None:
            self._admit(action, part, tool.name, tool.effect, deed)

        outcome = contract.use(tools, call, gate)
        try:
            self._trace(Acted(self._journal.close(action, outcome)))
        except StilltrueError as error:
            return outcome._replace(result=Result(f"Error: {error} Try again."), error=str(error))
        return outcome

    def admit_redirect(self, part: str | None, url: str, came_from: str) -> None:
        """It has its own line in the log. To another host it is a fetch like any other."""
        action = self._journal.open(part, call := ToolCall("", "fetch", f"redirected to: {url}"))
        ending = partial(Outcome, call, seconds=0)
        try:
            if hosts.site_of(url) == hosts.site_of(came_from):
                self._journal.decide(action, url, "allowed")
            else:
                self._admit(action, part, "fetch", "network", Deed(url, lambda: Result(""), "A page redirects there."))
        except StilltrueError as error:
            self._trace(Acted(self._journal.close(action, ending(Result(f"Error: {error}"), str(error)))))
            raise StilltrueError(f"It redirects to {url}. {error}") from error
        self._trace(Acted(self._journal.close(action, ending(Result("Followed."), None))))

    def _admit(self, action: int, part: str | None, tool: str, effect: Effect, deed: Deed) -> None:
        subject, decision = visible(deed.subject), self._ruled(tool, effect, deed)
        if decision is None:
            self._trace(Acted(self._journal.decide(action, subject, None)))
            with self._asking:  # One at a time, since an answer "for this chat" may settle the next.
                decision = self._ruled(tool, effect, deed) or self._ask(part, tool, effect, deed)
                # A rule may have come while the user thought about it.
                decision = "denied" if self._ruled(tool, effect, deed) == "denied" else decision
        self._trace(Acted(self._journal.decide(action, subject, decision)))
        if decision in _WHY:
            raise StilltrueError(f"{_WHY[decision]} Do not try to get the same done in another way.")
        if self._budget.stop.is_set():
            raise StilltrueError("The task was stopped.")

    def _ruled(self, tool: str, effect: Effect, deed: Deed) -> Decision | None:
        rules, grants = self._journal.rules()
        ruling = permissions.ruling_on([*rules, *self._standing], grants, tool, effect, deed.subject)
        if ruling == "allow" and deed.reads_keys:
            is_named = any(permissions.names_key_file(rule, deed.subject) for rule in (*rules, *grants))
            ruling = "allow" if is_named else "ask"
        if ruling != "ask":
            return "allowed" if ruling == "allow" else "denied"
        if (tool, deed.subject, deed.detail) in self._declined:
            return "declined"
        return None if self._approve else "unasked"

    def _ask(self, part: str | None, tool: str, effect: Effect, deed: Deed) -> Decision:
        rule, words = permissions.grant_for(tool, deed.subject)
        # Padding could push the start of a command out of sight.
        subject = re.sub(r"\s{40,}|(?:[ \t]*\n){4,}", lambda gap: f"\n({len(gap[0])} blank characters)\n", deed.subject)
        texts, answer = map(visible, (subject, deed.detail, words)), Future[Consent]()
        self._questions.put((Approval(secrets.token_urlsafe(12), part, tool, effect, *texts), answer))
        with self._budget.paused():
            while not (answer.done() or self._budget.stop.is_set()):
                wait([answer], 0.05)
        if self._budget.stop.is_set():
            return "stopped"
        decision = _DECISIONS.get(str(answer.result()), "declined")
        if decision == "chat":
            self._journal.grant(rule)
        elif decision == "declined":
            self._declined.add((tool, deed.subject, deed.detail))
        return decision
