"""Planning five days among 500 and among 5,000 made-up places, and the walk beside the same stops in random order."""

import argparse
import random
import statistics
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from corpora import table

from stilltrue import Memory
from stilltrue.travel.places import km_between

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from cities import generated, reply

CITIES, SHUFFLES = 3, 200


def length(days: list[list[tuple[float, float]]]) -> float:
    return sum(km_between(one, other) for day in days for one, other in pairwise(day))


def measure(size: int, seed: int) -> list[float]:
    with tempfile.TemporaryDirectory() as home, Memory(home, now="2026-03-09T12:00") as memory:
        memory.config.set("embedder.model", "none")
        memory.remember("I'm vegetarian and I dislike crowds.")
        city, seconds = generated(size, seed), []
        for work in (
            lambda: memory.trips.add("Town", file=reply(city, "2026-03-01T00:00:00Z")),
            lambda: memory.trips.add("Town", file=reply(city)),
            lambda: memory.trips.plan("Town", "2026-04-14", 5),
            memory.trips.show,
        ):
            started = time.perf_counter()
            trip = work()
            seconds.append(time.perf_counter() - started)
    days, chance = [[(stop.lat, stop.lon) for stop in day.stops] for day in trip.days], random.Random(seed)
    every, across, within = [point for day in days for point in day], [], []
    for _ in range(SHUFFLES):
        dealt = iter(chance.sample(every, len(every)))
        across.append(length([[next(dealt) for _ in day] for day in days]))
        within.append(length([chance.sample(day, len(day)) for day in days]))
    return [*seconds, len(every), length(days), *(length(days) / statistics.mean(other) for other in (across, within))]


def main(sizes: list[int]) -> None:
    measure(50, 0)  # Loads the libraries.
    runs = {size: [measure(size, seed) for seed in range(CITIES)] for size in sizes}
    medians = {size: list(map(statistics.median, zip(*its, strict=True))) for size, its in runs.items()}
    header = [
        "places",
        "add, s",
        "add again, s",
        "plan, s",
        "show, s",
        "stops",
        "km",
        "of random",
        "of random in each day",
    ]
    table(header, [[f"{size:,}", *(f"{figure:.2f}" for figure in figures)] for size, figures in medians.items()])
    print(f"The last plan takes {medians[sizes[-1]][2] / medians[sizes[0]][2]:.1f} times as long as the first.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--places", type=int, nargs="+", default=[500, 5000])
    main(parser.parse_args().places)
