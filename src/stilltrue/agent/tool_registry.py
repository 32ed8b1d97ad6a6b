"""Assembles the tools that a task can use."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from stilltrue.agent import fetch_tool, shell_tool
from stilltrue.agent.calendar_tools import CalendarTools
from stilltrue.agent.file_tools import FileTools
from stilltrue.agent.task_log import TaskLog
from stilltrue.agent.workspace import Workspace
from stilltrue.answer.llm.evidence_set import EvidenceSet
from stilltrue.answer.llm.memory_tools import MemoryTools
from stilltrue.context import Context
from stilltrue.documents import DEFAULT_SCOPE
from stilltrue.facts.fact_text import escape_citations
from stilltrue.facts.service import FactService
from stilltrue.facts.statements import MAX_CHARACTERS
from stilltrue.models.budget import CallBudget
from stilltrue.search.filters import SearchFilters
from stilltrue.tools.contract import PlannedAction, Tool, ToolResult

TOOL_NAMES = (
    *("search", "facts", "read_more", "remember"),
    *("list_files", "search_files", "read_file", "write_file", "edit_file", "shell"),
    *("web_search", "fetch", "list_events", "free_time", "create_event"),
)
_AGENT = "agent"


class RememberArguments(BaseModel):
    """Keep a lasting fact, in one plain sentence."""

    text: str = Field(max_length=MAX_CHARACTERS)


class ToolRegistry:
    def __init__(self, context: Context, budget: CallBudget, workspace: Workspace, log: TaskLog) -> None:
        self._context, self._budget, self._workspace, self._log = context, budget, workspace, log
        self.evidence = EvidenceSet(context, budget.masker)
        self.files = FileTools(workspace, log.record_file_change, budget.mask)
        self._settings = context.settings.list()
        has_web = self._settings["web.provider"] != "none"
        self._memory_tools = MemoryTools(context, SearchFilters(), self.evidence, budget, has_web, "act").tools()

    def tools(self, part: str | None, authorize_redirect: Callable[[str, str], None]) -> list[Tool[Any]]:
        """Return the tools for a task or subtask. `authorize_redirect` authorises a fetch's redirects."""
        budget, scope = self._budget, self._context.database.scope or DEFAULT_SCOPE
        every = [
            *map(_with_planned_action, self._memory_tools),
            _with_planned_action(Tool("remember", RememberArguments, self._remember, "remember")),
            *self.files.tools(part),
            shell_tool.make_tool(self._workspace, self._settings, lambda: budget.seconds_left("act"), budget.mask),
            fetch_tool.make_tool(
                self._context.network, self.evidence, scope, authorize_redirect, lambda: not budget.stop.is_set()
            ),
            *CalendarTools(self._context, self.evidence, self._workspace, self.files).tools(part),
        ]
        return [tool for tool in every if tool.name in TOOL_NAMES]

    def _remember(self, arguments: RememberArguments) -> ToolResult:
        """Store a fact as an assistant, so that it can contest what the user said but not retire it."""
        facts = FactService(replace(self._context, assistant=_AGENT))
        verdicts = facts.remember(arguments.text, (None, None, None), facts.speaker, None, None, None, lambda _: None)
        self._log.record_observations(verdict.observation for verdict in verdicts)
        reasons = escape_citations(" ".join(verdict.reason for verdict in verdicts))
        return ToolResult(reasons, [verdict.fact.id for verdict in verdicts if verdict.fact])


def _with_planned_action(tool: Tool[Any]) -> Tool[Any]:
    def prepare(arguments: Any) -> PlannedAction:
        def do() -> ToolResult:
            result = tool.run(arguments)
            assert isinstance(result, ToolResult)
            return result

        subject = next(filter(None, (getattr(arguments, name, "") for name in ("query", "id", "period", "text"))), "")
        return PlannedAction(subject, do)

    return Tool(tool.name, tool.arguments, prepare, tool.effect)
