"""Every tool that a task has."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from stilltrue.agent import fetch_tool, shell_tool
from stilltrue.agent.calendar_tools import Calendars
from stilltrue.agent.file_tools import Files
from stilltrue.agent.task_log import Journal
from stilltrue.agent.workspace import Workspace
from stilltrue.answer.llm.evidence_set import Evidence
from stilltrue.answer.llm.memory_tools import Toolbox
from stilltrue.context import Context
from stilltrue.documents import DEFAULT_SCOPE
from stilltrue.facts.fact_text import defused
from stilltrue.facts.service import FactService
from stilltrue.facts.statements import MAX_CHARACTERS
from stilltrue.models.budget import Budget
from stilltrue.models.registry import ModelRegistry
from stilltrue.search.filters import Filters
from stilltrue.tools.contract import Deed, Result, Tool

NAMES = (
    *("search", "facts", "read_more", "remember"),
    *("list_files", "search_files", "read_file", "write_file", "edit_file", "shell"),
    *("web_search", "fetch", "list_events", "free_time", "create_event"),
)
_AGENT = "agent"


class Remember(BaseModel):
    """Keep a lasting fact, in one plain sentence."""

    text: str = Field(max_length=MAX_CHARACTERS)


class Registry:
    def __init__(
        self, context: Context, model_registry: ModelRegistry, budget: Budget, workspace: Workspace, journal: Journal
    ) -> None:
        self.evidence, self.files = Evidence(context, budget.masker), Files(workspace, journal.keep, budget.mask)
        self._journal = journal
        self._context, self._model_registry, self._budget, self._workspace = context, model_registry, budget, workspace
        self._settings = context.settings.list()
        network = None if self._settings["web.provider"] == "none" else model_registry.network
        self._of_answers = Toolbox(context, Filters(), self.evidence, budget, network, "act").tools()

    def tools(self, part: str | None, admit: Callable[[str, str], None]) -> list[Tool[Any]]:
        """`admit` judges where a fetch is redirected to."""
        budget, scope = self._budget, self._context.database.scope or DEFAULT_SCOPE
        every = [
            *map(_as_a_deed, self._of_answers),
            Tool("remember", Remember, lambda given: Deed(given.text, lambda: self._remember(given.text)), "remember"),
            *self.files.tools(part),
            shell_tool.tool(self._workspace, self._settings, lambda: budget.seconds_left("act"), budget.mask),
            fetch_tool.tool(
                self._model_registry.network, self.evidence, scope, admit, lambda: not budget.stop.is_set()
            ),
            *Calendars(self._context, self.evidence, self._workspace, self.files).tools(part),
        ]
        return [tool for tool in every if tool.name in NAMES]

    def _remember(self, text: str) -> Result:
        """It is an assistant's word, so it can contest what the user said but not retire it."""
        facts = FactService(replace(self._context, assistant=_AGENT))
        verdicts = facts.remember(text, (None, None, None), facts.speaker, None, None, None, lambda _: None)
        self._journal.stated(one.observation for one in verdicts)
        return Result(defused(" ".join(one.reason for one in verdicts)), [one.fact.id for one in verdicts if one.fact])


def _as_a_deed(tool: Tool[Any]) -> Tool[Any]:
    def prepare(given: Any) -> Deed:
        def do() -> Result:
            made = tool.run(given)
            assert isinstance(made, Result)
            return made

        return Deed(getattr(given, "query", "") or getattr(given, "id", "") or getattr(given, "period", ""), do)

    return Tool(tool.name, tool.arguments, prepare, tool.effect)
