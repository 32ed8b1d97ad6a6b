"""Orchestra: a conductor divides a task, specialists do the parts, and their reports are merged."""

import tomllib
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from pydantic import BaseModel, Field

from stilltrue.agent.worker import AgentWorker
from stilltrue.answer.llm import planner, scheduler
from stilltrue.answer.trace import Trace
from stilltrue.documents import sanitize_text
from stilltrue.errors import StilltrueError
from stilltrue.models import prompts
from stilltrue.models.chat import ModelError
from stilltrue.results.answers import PlanStep
from stilltrue.results.tasks import (
    MergingSubtasksEvent,
    SubtaskDelegatedEvent,
    SubtaskFinishedEvent,
    SubtaskResult,
    TaskPlanningEvent,
)
from stilltrue.tools.contract import PlannedAction, Tool, ToolResult

REVIEWER_ROLE, CODER_ROLE = "reviewer", "coder"
_LONGEST_REPORT = 8000


class SendBackArguments(BaseModel):
    """Have a part done again. This can be done only once, so name every fault."""

    part: str = Field(description="its id")
    problem: str = Field(max_length=2000)


@cache
def load_roles() -> dict[str, dict[str, Any]]:
    return tomllib.loads(files(__package__).joinpath("roles.toml").read_text(encoding="utf-8"))


class Orchestra:
    def __init__(self, worker: AgentWorker, trace: Trace, request: str) -> None:
        self._worker, self._budget, self._trace, self._request = worker, worker.budget, trace, request
        self._steps: dict[str, PlanStep] = {}
        self._parts: dict[str, SubtaskResult] = {}
        self._sent_back: dict[str, str] = {}
        self.notes: list[str] = []

    @property
    def parts(self) -> list[SubtaskResult]:
        return [self._parts[name] for name in self._steps if name in self._parts]

    def run(self) -> str:
        self._trace(TaskPlanningEvent([]))
        listed = "\n".join(f"{name}: {role['about']}" for name, role in load_roles().items())
        system = prompts.load_instructions(__package__, "prompts/conduct").replace("{roles}", listed)
        data = {**self._worker.background, "Task": self._request}
        steps = planner.request_plan(system, data, list(load_roles()), self._budget)
        if not steps:
            self.notes.append("The conductor gave no valid plan, so one agent did it all.")
            return self._worker.run({"Task": self._request})
        self._steps = {step.id: step for step in _with_review_step(steps)}
        self._trace(TaskPlanningEvent(list(self._steps.values())))
        scheduler.run(list(self._steps.values()), self._run_step, self._budget.stop.set)
        if not self._budget.stop.is_set():
            self._trace(MergingSubtasksEvent())
        return self._merge_reports()

    def _run_step(self, step: PlanStep, _: list[None]) -> None:
        needed = self._dependencies(step)
        if step.skill != REVIEWER_ROLE:
            return self._run_subtask(step, needed)
        faults: dict[str, str] = {}
        workers = [name for name in needed if self._steps[name].skill != REVIEWER_ROLE]
        may_redo = {name for name in workers if self._parts[name].status == "done"}

        def send_back(arguments: SendBackArguments) -> ToolResult:
            if arguments.part not in may_redo:
                raise StilltrueError(f"The parts that can be sent back are: {', '.join(sorted(may_redo)) or 'none'}.")
            if self._sent_back.setdefault(arguments.part, step.id) != step.id:
                raise StilltrueError("That part has been sent back once already.")
            problems = faults.get(arguments.part), sanitize_text(arguments.problem)
            faults[arguments.part] = " ".join(filter(None, problems))
            return ToolResult("It will be done again when you have replied.")

        tool = Tool("send_back", SendBackArguments, lambda args: PlannedAction(args.part, lambda: send_back(args)))
        self._run_subtask(step, needed, [tool])
        for name in (name for name in needed if name in faults):
            self._run_subtask(self._steps[name], self._dependencies(self._steps[name]), fault=faults[name])
        return self._run_subtask(step, needed) if faults else None

    def _dependencies(self, step: PlanStep) -> list[str]:
        """Return the ids of a step's direct and indirect dependencies, in the order in which they ran."""
        earlier = set(step.after).union(*(self._dependencies(self._steps[name]) for name in step.after))
        levels = scheduler.dependency_levels(list(self._steps.values()))
        return [other.id for level in levels for other in level if other.id in earlier]

    def _run_subtask(
        self, step: PlanStep, needed: list[str], more: list[Tool[Any]] | None = None, fault: str | None = None
    ) -> None:
        role, part = load_roles()[step.skill], SubtaskResult(step.id, step.skill, step.goal, "done", "", fault)
        missing = [name for name in step.after if self._parts[name].status != "done"]
        # A reviewer checks whatever there is.
        if self._budget.stop.is_set() or (missing and (step.skill != REVIEWER_ROLE or len(missing) == len(step.after))):
            why = "The task was stopped." if self._budget.stop.is_set() else f"It needed part {', '.join(missing)}."
            part = replace(part, status="skipped", text=why)
        else:
            self._trace(SubtaskDelegatedEvent(step.id, step.skill, step.goal, fault))
            data = {
                "The user's whole task": self._request,
                "Reports of earlier parts": [_report(self._parts[name]) for name in needed],
                "Your earlier report": fault and self._parts[step.id].text,
                "The reviewer sent it back": fault,
                "Your part": step.goal,
            }
            try:
                part = replace(part, text=self._worker.run(data, step.id, role["prompt"], role["tools"], more or ()))
            except ModelError as error:
                why = "The task was stopped." if self._budget.stop.is_set() else str(error)
                part = replace(part, status="failed", text=why)
            finally:
                self._worker.registry.files.release_write_locks(step.id)
        self._parts[step.id] = part
        self._trace(SubtaskFinishedEvent(part))

    def _merge_reports(self) -> str:
        """Merge the reports. Code lists the unfinished parts, whatever the model writes."""
        done = [part for part in self.parts if part.status == "done"]
        text = "\n\n".join(f"{part.role.capitalize()}: {part.text}" for part in done)
        if done[1:] and not self._budget.stop.is_set():
            data = {"Task": self._request, "Reports": list(map(_report, self.parts))}
            try:
                prompt = prompts.build_prompt(prompts.load_instructions(__package__, "prompts/merge"), data, 1500)
                text = sanitize_text(self._budget.call("answer", prompt).message.text).strip() or text
            except ModelError as error:
                self.notes.append(f"The reports could not be merged, and are given as they came. {error}")
        unfinished = [part for part in self.parts if part.status != "done"]
        missing = [f"- {part.role.capitalize()}: {part.goal} {part.text}" for part in unfinished]
        return "\n\n".join(filter(None, [text, "\n".join(["Missing:", *missing]) if missing else ""]))


def _with_review_step(steps: list[PlanStep]) -> list[PlanStep]:
    """Make every reviewer depend on some work, and add a review if a coder's work has none."""
    workers = tuple(step.id for step in steps if step.skill != REVIEWER_ROLE)
    needed = {name for step in steps for name in step.after}
    idle = {step.id for step in steps if step.skill == REVIEWER_ROLE and not step.after and step.id not in needed}
    steps = [replace(step, after=workers) if step.id in idle else step for step in steps]
    if _has_unreviewed_code(steps):
        name = "review"
        while any(step.id == name for step in steps):
            name += "'"
        steps.append(PlanStep(name, "Check that the work does what the user asked.", REVIEWER_ROLE, workers))
    return steps


def _has_unreviewed_code(steps: list[PlanStep]) -> bool:
    reviewed: set[str] = set()
    for level in reversed(scheduler.dependency_levels(steps)):
        for step in level:
            if step.skill == REVIEWER_ROLE or step.id in reviewed:
                reviewed.update(step.after)
    return any(step.skill == CODER_ROLE and step.id not in reviewed for step in steps)


def _report(part: SubtaskResult) -> dict[str, str]:
    text = f"{part.text[:_LONGEST_REPORT]} (Cut here.)" if len(part.text) > _LONGEST_REPORT else part.text
    return {"part": part.id, "by": part.role, "goal": part.goal, "status": part.status, "report": text}
