"""A complex question as a graph of steps. A model proposes one, and code refuses any that cannot be run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from graphlib import CycleError

from stilltrue.answer.llm import scheduler
from stilltrue.models import prompts
from stilltrue.models.budget import Budget
from stilltrue.models.chat import Message, ModelError
from stilltrue.models.prompts import TEXT, line_in
from stilltrue.results.answers import PlanStep

MOST_STEPS = 6
RETRIES = 2
SKILLS = ("search", "facts", "sql")
_LONGEST_GOAL = 400


def one_step(question: str) -> list[PlanStep]:
    return [PlanStep("1", question, "search", ())]


def plan(question: str, budget: Budget) -> list[PlanStep]:
    system = prompts.instructions(__package__, "prompts/plan")
    return proposed(system, {"Question": question}, SKILLS, budget, tokens=500, usual=SKILLS[0]) or one_step(question)


def proposed(
    system: str,
    data: Mapping[str, object],
    skills: Sequence[str],
    budget: Budget,
    *,
    tokens: int = 1000,
    usual: str | None = None,
) -> list[PlanStep]:
    """Empty if the model gives no valid one. `usual` stands in for a skill that is not known."""
    step = prompts.shape(id=TEXT, goal=TEXT, skill=prompts.one_of(*skills), after=prompts.list_of(TEXT))
    prompt = prompts.prompt(system, data, tokens, prompts.shape(steps=prompts.list_of(step)))
    for _ in range(1 + RETRIES):
        try:
            reply = budget.call("plan", prompt).message.text
        except ModelError:  # The trace has it, and one step needs no model.
            break
        try:
            return _validated((prompts.object_in(reply) or {}).get("steps"), skills, usual)
        except ValueError as fault:
            retort = Message("assistant", reply[:2000] or "{}"), Message("user", f"{fault} Give the whole plan again.")
            prompt = replace(prompt, messages=(prompt.messages[0], *retort))
    return []


def _validated(given: object, skills: Sequence[str], usual: str | None) -> list[PlanStep]:
    """Raises `ValueError`, in words for the model."""
    if not isinstance(given, list) or not all(isinstance(step, dict) for step in given):
        raise ValueError('The plan must be an object with a list of "steps".')
    if not 1 <= len(given) <= MOST_STEPS:
        raise ValueError(f"A plan has from 1 to {MOST_STEPS} steps.")
    steps = []
    for step in given:
        name, goal, skill = (line_in(step, part) for part in ("id", "goal", "skill"))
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
        scheduler.levels(steps)
    except CycleError as cycle:
        raise ValueError(f"These steps wait for each other: {', '.join(cycle.args[1])}.") from cycle
    return steps
