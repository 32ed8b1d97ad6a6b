"""Runs a plan's steps in dependency order. No model has a say in the order."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from graphlib import TopologicalSorter
from typing import TypeVar

from stilltrue.results.answers import PlanStep

MAX_PARALLEL_STEPS = 3
StepResultT = TypeVar("StepResultT")


def dependency_levels(steps: Sequence[PlanStep]) -> list[list[PlanStep]]:
    """Group the steps so that each is one level after its last dependency. Raises `CycleError`."""
    sorter = TopologicalSorter({step.id: step.after for step in steps})
    sorter.prepare()
    found = []
    while ready := sorter.get_ready():
        found.append([step for step in steps if step.id in ready])
        sorter.done(*ready)
    return found


def run(
    steps: Sequence[PlanStep], work: Callable[[PlanStep, list[StepResultT]], StepResultT], cancel: Callable[[], None]
) -> dict[str, StepResultT]:
    """Call `work` with each step and its dependencies' results. If a step fails, call `cancel` to end the rest."""
    results: dict[str, StepResultT] = {}
    with ThreadPoolExecutor(MAX_PARALLEL_STEPS) as pool:
        try:
            for level in dependency_levels(steps):
                running = [pool.submit(work, step, [results[name] for name in step.after]) for step in level]
                results |= {step.id: future.result() for step, future in zip(level, running, strict=True)}
        except BaseException:
            cancel()
            raise
    return results
