"""Runs one task from the request to its stored result."""

import os
import re
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from stilltrue.agent import tool_registry, workspace
from stilltrue.agent.authorizer import Authorizer
from stilltrue.agent.orchestra import Orchestra
from stilltrue.agent.task_log import TaskErasedError, TaskLog
from stilltrue.agent.worker import AgentWorker
from stilltrue.answer import masking
from stilltrue.answer.chat import history, summary
from stilltrue.answer.llm.evidence_set import EvidenceSet
from stilltrue.answer.trace import Trace
from stilltrue.answer.verify import citations
from stilltrue.context import Context
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.facts.statements import validate_text_field
from stilltrue.facts.transactions import fact_read_transaction
from stilltrue.ids import Id, parse_id
from stilltrue.messages import user_message
from stilltrue.models.budget import BudgetExceededError, CallBudget
from stilltrue.models.chat import ModelError
from stilltrue.models.registry import ModelRegistry
from stilltrue.results.answers import EventCallback, TraceEvent
from stilltrue.results.search import CitedSource
from stilltrue.results.tasks import ApprovalCallback, PermissionLevel, PermissionRule, TaskStartedEvent, TaskStatus
from stilltrue.store import chats, tasks
from stilltrue.text.formatting import format_day
from stilltrue.tools import permissions

MAX_REQUEST_CHARACTERS = 100_000


@dataclass(frozen=True)
class TaskRequest:
    request: str
    chat: str | None
    workspace: str | os.PathLike[str] | None
    rules: list[PermissionRule]
    is_orchestra: bool
    approve: ApprovalCallback | None
    on_event: EventCallback | None
    stop: threading.Event


def parse_permission_rules(*written: str | Iterable[str]) -> list[PermissionRule]:
    """Parse the allow, deny and ask rules, given in that order."""
    rulings: tuple[PermissionLevel, ...] = ("allow", "deny", "ask")
    parsed = (permissions.parse_rules(*pair, tool_registry.TOOL_NAMES) for pair in zip(rulings, written, strict=False))
    return [rule for rules in parsed for rule in rules]


def run(context: Context, model_registry: ModelRegistry, task_request: TaskRequest) -> int:
    """Run a task and return its number."""
    context.require_owner("have a task done")
    if not (request := validate_text_field("text", task_request.request, MAX_REQUEST_CHARACTERS)):
        raise UsageError('The task is empty. Give one, such as "write up what I read about Rust errors in notes.md".')
    raised: list[BaseException] = []

    def tell(event: TraceEvent) -> None:
        """Pass on an event. If the callback raises, stop the task cleanly and raise the error afterwards."""
        try:
            if task_request.on_event and not raised:
                task_request.on_event(event)
        except BaseException as error:
            raised.append(error)
            task_request.stop.set()

    trace = Trace(tell)
    if (budget := model_registry.new_budget(trace, "agent")) is None:
        raise StilltrueError(user_message("task_needs_model"))
    budget.stop, budget.reserved_calls = task_request.stop, int(task_request.is_orchestra)
    chat = None if task_request.chat is None else parse_id(task_request.chat, "chat").number
    root = workspace.resolve_root(_workspace_folder(context, task_request.workspace, chat), context.database.home)
    allowed_hosts = re.findall(r"[^\s,]+", context.settings.get("agent.hosts"))
    hosts = parse_permission_rules(f"fetch:{host}" for host in allowed_hosts)
    log = TaskLog(context, chat, request, root, task_request.rules, task_request.stop)
    rules, grants = log.rules_and_grants()
    folder = workspace.Workspace(root, context.database.home, task_request.stop, [*rules, *grants])
    authorizer = Authorizer(log, budget, trace, [*hosts, *folder.through_links], task_request.approve)
    tools = tool_registry.ToolRegistry(context, budget, folder, log)
    try:
        with ThreadPoolExecutor(1) as pool:
            task = _TaskRun(context, tools, budget, trace, log, authorizer)
            work = pool.submit(task.run, request, task_request.is_orchestra)
            try:
                authorizer.handle_approval_requests(work)
            except BaseException:
                task_request.stop.set()
                raise
        work.result()
    except TaskErasedError:
        raise StilltrueError("Something that the task had read was erased, so it was stopped and erased too.") from None
    finally:
        context.record_token_usage(trace.model_calls)
    if raised:
        raise raised[0]
    return log.task


def _workspace_folder(
    context: Context, folder: str | os.PathLike[str] | None, chat: int | None
) -> str | os.PathLike[str]:
    """Return the given folder, or else the chat's previous workspace, or else the current directory."""
    with context.database.read() as tx:
        earlier = tasks.list_tasks(tx, 1, chat=chat) if chat and chats.chat_gid(tx, chat) else []
    return folder if folder is not None else earlier[0].workspace if earlier else Path.cwd()


@dataclass
class _TaskRun:
    _context: Context
    _registry: tool_registry.ToolRegistry
    _budget: CallBudget
    _trace: Trace
    _log: TaskLog
    _authorizer: Authorizer

    def run(self, request: str, is_orchestra: bool) -> None:
        """Run the task, and store its result however it ends."""
        status: TaskStatus = "stopped"
        text, notes, orchestra = "", [], None
        try:
            self._trace(TaskStartedEvent(Id("task", self._log.task), Id("chat", self._log.chat)))
            worker = AgentWorker(self._budget, self._registry, self._authorizer, self._background())
            orchestra = Orchestra(worker, self._trace, request) if is_orchestra else None
            text = orchestra.run() if orchestra else worker.run({"Task": request})
            ends = [part.status == "done" for part in orchestra.parts] if orchestra else []
            status = "done" if all(ends) else "incomplete" if any(ends) else "failed"
        except ModelError as error:
            status, notes = "incomplete" if isinstance(error, BudgetExceededError) else "failed", [str(error)]
        except Exception:
            status = "failed"
            raise
        finally:
            if self._budget.stop.is_set() and status != "done":
                status, notes = "stopped", []
            parts, notes = (orchestra.parts, [*orchestra.notes, *notes]) if orchestra else ([], notes)
            text, sources = _keep_known_citations(text, self._registry.evidence)
            fallbacks = {"done": "The model ended without a word.", "stopped": "Stopped."}
            reply = text or fallbacks.get(status, "It was not finished.")
            self._log.finish_task(status, reply, sources, parts, self._trace.usage, notes)

    def _background(self) -> dict[str, object]:
        now, earlier = self._context.database.clock.now(), []
        own_names = self._context.settings.get("user.name")
        with fact_read_transaction(self._context) as fact_reader:
            for line in self._log.earlier:
                if any(source.outdated for source in history.to_chat_message(fact_reader, line, own_names).sources):
                    line = line._replace(text=f"(Some of this is no longer true.) {line.text}")
                earlier.append(line)
        masked = masking.mask_messages(self._context, earlier, self._budget)
        chat = summary.build_chat_history(masked, self._budget).messages
        return {"Now": f"{now:%A} {format_day(now)} {now:%H:%M}", "The chat so far": chat}


def _keep_known_citations(text: str, found: EvidenceSet) -> tuple[str, list[CitedSource]]:
    """Remove citations of anything that the task did not read. Return the text and its sources."""
    lines, names, is_code = [], [], False
    for line in text.split("\n"):
        is_code ^= line.lstrip().startswith("```")
        cited = citations.normalize(line, lambda name: bool(found.get_by_ids([name])), is_code=is_code)
        lines.append(line[: len(line) - len(line.lstrip())] + cited.text)
        names += cited.ids
    return "\n".join(lines).strip(), [item.source for item in found.get_by_ids(dict.fromkeys(names))]
