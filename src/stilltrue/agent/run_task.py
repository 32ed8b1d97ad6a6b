"""One task, from the request to its account: receive, plan, execute, observe, respond."""

import os
import re
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from stilltrue.agent import registry, workspace
from stilltrue.agent.authorizer import Warden
from stilltrue.agent.orchestra import Orchestra
from stilltrue.agent.task_log import ErasedError, Journal
from stilltrue.agent.worker import Worker
from stilltrue.answer import masking
from stilltrue.answer.chat import history, summary
from stilltrue.answer.llm.evidence_set import Evidence
from stilltrue.answer.trace import Trace
from stilltrue.answer.verify import citations
from stilltrue.context import Context
from stilltrue.errors import StilltrueError, UsageError
from stilltrue.facts.statements import checked
from stilltrue.facts.transactions import read_facts
from stilltrue.ids import Id, parse_id
from stilltrue.models.budget import Budget, SpentError
from stilltrue.models.chat import ModelError
from stilltrue.models.registry import ModelRegistry
from stilltrue.results.answers import Event, OnEvent
from stilltrue.results.search import Source
from stilltrue.results.tasks import Approve, Rule, Ruling, Started, TaskStatus
from stilltrue.store import chats, tasks
from stilltrue.text.formatting import written_day
from stilltrue.tools import permissions

MAX_CHARACTERS = 100_000
NO_MODEL = (
    "Acting needs a language model, and none is set. Choose one with `stilltrue models use PROVIDER:NAME`, "
    "such as ollama:qwen3. `stilltrue models --help` says more."
)


@dataclass(frozen=True)
class Order:
    request: str
    chat: str | None
    workspace: str | os.PathLike[str] | None
    rules: list[Rule]
    is_orchestra: bool
    approve: Approve | None
    on_event: OnEvent | None
    stop: threading.Event


def rules_of(*written: str | Iterable[str]) -> list[Rule]:
    """Those that allow, those that deny, and those that ask."""
    rulings: tuple[Ruling, ...] = ("allow", "deny", "ask")
    pairs = zip(rulings, written, strict=False)
    return [rule for ruling, given in pairs for rule in permissions.read_rules(ruling, given, registry.NAMES)]


def do(context: Context, model_registry: ModelRegistry, order: Order) -> int:
    """Returns the task's number."""
    context.require_owner("have a task done")
    if not (request := checked("text", order.request, MAX_CHARACTERS)):
        raise UsageError('The task is empty. Give one, such as "write up what I read about Rust errors in notes.md".')
    raised: list[BaseException] = []

    def tell(event: Event) -> None:
        """A watcher that raises stops the task, which still ends in good order."""
        try:
            if order.on_event and not raised:
                order.on_event(event)
        except BaseException as error:
            raised.append(error)
            order.stop.set()

    trace = Trace(tell)
    if (budget := model_registry.budget(trace, "agent")) is None:
        raise StilltrueError(NO_MODEL)
    budget.stop, budget.kept = order.stop, int(order.is_orchestra)
    chat = None if order.chat is None else parse_id(order.chat, "chat").number
    root = workspace.chosen(_folder(context, order.workspace, chat), context.database.home)
    hosts = rules_of(f"fetch:{host}" for host in re.findall(r"[^\s,]+", context.settings.get("agent.hosts")))
    journal = Journal(context, chat, request, root, order.rules, order.stop)
    rules, grants = journal.rules()
    folder = workspace.Workspace(root, context.database.home, order.stop, [*rules, *grants])
    warden = Warden(journal, budget, trace, [*hosts, *folder.through_links], order.approve)
    tools = registry.Registry(context, model_registry, budget, folder, journal)
    try:
        with ThreadPoolExecutor(1) as pool:
            work = pool.submit(_Run(context, tools, budget, trace, journal, warden).run, request, order.is_orchestra)
            try:
                warden.attend(work)
            except BaseException:
                order.stop.set()
                raise
        work.result()
    except ErasedError:
        raise StilltrueError("Something that the task had read was erased, so it was stopped and erased too.") from None
    finally:
        context.record_token_usage(trace.calls)
    if raised:
        raise raised[0]
    return journal.task


def _folder(context: Context, given: str | os.PathLike[str] | None, chat: int | None) -> str | os.PathLike[str]:
    """A chat stays in its workspace."""
    with context.database.read() as tx:
        earlier = tasks.listing(tx, 1, chat=chat) if chat and chats.gid_of(tx, chat) else []
    return given if given is not None else earlier[0].workspace if earlier else Path.cwd()


class _Run:
    def __init__(
        self, context: Context, tools: registry.Registry, budget: Budget, trace: Trace, journal: Journal, warden: Warden
    ) -> None:
        self._context, self._budget, self._trace, self._journal, self._warden = context, budget, trace, journal, warden
        self._registry = tools

    def run(self, request: str, is_orchestra: bool) -> None:
        """However it ends, its account is stored."""
        status: TaskStatus = "stopped"
        text, notes, orchestra = "", [], None
        try:
            self._trace(Started(Id("task", self._journal.task), Id("chat", self._journal.chat)))
            worker = Worker(self._budget, self._registry, self._warden, self._background())
            orchestra = Orchestra(worker, self._trace, request) if is_orchestra else None
            text = orchestra.run() if orchestra else worker.work({"Task": request})
            ends = [part.status == "done" for part in orchestra.parts] if orchestra else []
            status = "done" if all(ends) else "incomplete" if any(ends) else "failed"
        except ModelError as error:
            status, notes = "incomplete" if isinstance(error, SpentError) else "failed", [str(error)]
        except Exception:
            status = "failed"
            raise
        finally:
            if self._budget.stop.is_set() and status != "done":
                status, notes = "stopped", []
            parts, notes = (orchestra.parts, [*orchestra.notes, *notes]) if orchestra else ([], notes)
            text, sources = _cited(text, self._registry.evidence)
            said = text or {"done": "The model ended without a word.", "stopped": "Stopped."}.get(
                status, "It was not finished."
            )
            self._journal.end(status, said, sources, parts, self._trace.usage, notes)

    def _background(self) -> dict[str, object]:
        now, earlier = self._context.database.clock.now(), []
        own_names = self._context.settings.get("user.name")
        with read_facts(self._context) as fact_reader:
            for line in self._journal.earlier:
                said = history.message(fact_reader, line, own_names)
                is_over = any(source.outdated for source in said.sources)
                earlier.append(
                    line._replace(text=f"(Some of this is no longer true.) {line.text}") if is_over else line
                )
        return {
            "Now": f"{now:%A} {written_day(now)} {now:%H:%M}",
            "The chat so far": summary.build(
                masking.masked_lines(self._context, earlier, self._budget), self._budget
            ).said,
        }


def _cited(text: str, found: Evidence) -> tuple[str, list[Source]]:
    """A citation of something that the task has not read is taken out."""
    lines, names, is_code = [], [], False
    for line in text.split("\n"):
        is_code ^= line.lstrip().startswith("```")
        cited = citations.rewritten(line, lambda name: bool(found.named([name])), is_code=is_code)
        lines.append(line[: len(line) - len(line.lstrip())] + cited.text)
        names += cited.ids
    return "\n".join(lines).strip(), [piece.source for piece in found.named(dict.fromkeys(names))]
