"""The order in which a plan's steps run. No model has a say in it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from graphlib import TopologicalSorter
from typing import TypeVar

from stilltrue.results.answers import PlanStep

MAX_PARALLEL_STEPS = 3
StepResultT = TypeVar("StepResultT")


def dependency_levels(steps: Sequence[PlanStep]) -> list[list[PlanStep]]:
    """Each step is in the level after the last that it needs. Raises `CycleError`."""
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
    """`work` gets a step and the results of those that it needs. `cancel` makes the rest end when one has failed."""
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
