"""Plans a complex question as a graph of steps. A model proposes the plan, and code rejects one that cannot run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError

from stilltrue.answer.llm import scheduler
from stilltrue.models import prompts
from stilltrue.models.budget import CallBudget
from stilltrue.models.chat import ModelError, PromptMessage
from stilltrue.models.prompts import STRING_SCHEMA, get_text_field
from stilltrue.results.answers import PlanStep

MAX_STEPS = 6
MAX_RETRIES = 2
STEP_SKILLS = ("search", "facts", "sql")
_LONGEST_GOAL = 400


def single_step_plan(question: str) -> list[PlanStep]:
    return [PlanStep("1", question, "search", ())]


def plan_question(question: str, budget: CallBudget) -> list[PlanStep]:
    system = prompts.load_instructions(__package__, "prompts/plan")
    steps = request_plan(system, {"Question": question}, STEP_SKILLS, budget, tokens=500, usual=STEP_SKILLS[0])
    return steps or single_step_plan(question)


def request_plan(
    system: str,
    data: Mapping[str, object],
    skills: Sequence[str],
    budget: CallBudget,
    *,
    tokens: int = 1000,
    usual: str | None = None,
) -> list[PlanStep]:
    """Ask the model for a plan, or return no steps if it gives no valid plan. `usual` replaces an unknown skill."""
    skill, after = prompts.enum_schema(*skills), prompts.array_schema(STRING_SCHEMA)
    step = prompts.object_schema(id=STRING_SCHEMA, goal=STRING_SCHEMA, skill=skill, after=after)
    prompt = prompts.build_prompt(system, data, tokens, prompts.object_schema(steps=prompts.array_schema(step)))
    for _ in range(1 + MAX_RETRIES):
        try:
            reply = budget.call("plan", prompt).message.text
        except ModelError:  # The trace records the error, and a one-step plan needs no model.
            break
        try:
            return _validate_plan((prompts.parse_json_object(reply) or {}).get("steps"), skills, usual)
        except ValueError as fault:
            rejected = PromptMessage("assistant", reply[:2000] or "{}")
            correction = PromptMessage("user", f"{fault} Give the whole plan again.")
            prompt = replace(prompt, messages=(prompt.messages[0], rejected, correction))
    return []


def _validate_plan(proposal: object, skills: Sequence[str], usual: str | None) -> list[PlanStep]:
    """Parse a plan, or raise `ValueError` with a message for the model."""
    if not isinstance(proposal, list) or not all(isinstance(step, dict) for step in proposal):
        raise ValueError('The plan must be an object with a list of "steps".')
    if not 1 <= len(proposal) <= MAX_STEPS:
        raise ValueError(f"A plan has from 1 to {MAX_STEPS} steps.")
    steps = []
    for step in proposal:
        name, goal, skill = (get_text_field(step, part) for part in ("id", "goal", "skill"))
        after = step.get("after") or []
        if not (0 < len(name) <= 40 and 0 < len(goal) <= _LONGEST_GOAL and isinstance(after, list)):
            raise ValueError('Each step needs a short "id", a short "goal", and a list as "after".')
        if not (known := skill.lower() if skill.lower() in skills else usual):
            raise ValueError(f'The "skill" of a step is one of: {", ".join(skills)}.')
        steps.append(PlanStep(name, goal, known, tuple(dict.fromkeys(map(str, after)))))
    names = {step.id for step in steps}
    if len(names) < len(steps):
        raise ValueError("Two steps have one id.")
    if unknown := {name for step in steps for name in step.after} - names:
        raise ValueError(f"There is no step {min(unknown)[:40]!r}.")
    try:
        scheduler.dependency_levels(steps)
    except CycleError as cycle:
        raise ValueError(f"These steps wait for each other: {', '.join(cycle.args[1])}.") from cycle
    return steps
