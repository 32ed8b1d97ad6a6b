"""How soon `stilltrue mcp` lists its tools and answers a search, beside a bare server on the same SDK."""

import argparse
import os
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

import anyio
from corpora import table
from mcp import Client, StdioServerParameters

from stilltrue import Memory

BARE = """
from mcp.server import MCPServer
server = MCPServer("bare", log_level="ERROR")
@server.tool()
def search(query: str) -> str:
    return query
server.run()
"""


async def timed(command: list[str], folder: Path) -> list[float]:
    """Milliseconds from the start to the list of tools, and then of the first search and the second."""
    server = StdioServerParameters(command=command[0], args=command[1:], cwd=folder, env=dict(os.environ))
    marks = [time.perf_counter()]
    async with Client(server) as client:
        await client.list_tools()
        marks.append(time.perf_counter())
        for query in ("why the queue was replaced", "who reviews service 12"):
            result = await client.call_tool("search", {"query": query})
            marks.append(time.perf_counter())
            assert not result.is_error, result.content
    return [1000 * (end - start) for start, end in pairwise(marks)]


def main(folder: Path, rounds: int, chunks: int) -> None:
    with Memory(folder / "home", scope="shop") as memory:
        memory.add({"text": f"Made-up note {n}: service {n % 97} is reviewed by team {n % 13}."} for n in range(chunks))
    stilltrue = str(Path(sys.executable).with_name("stilltrue"))
    commands = {
        "A bare server with one tool": [sys.executable, "-c", BARE],
        "`stilltrue mcp`": [stilltrue, "--home", str(folder / "home"), "mcp", "--scope", "shop"],
    }
    times: dict[str, list[list[float]]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            times[name].append(anyio.run(timed, command, folder))
    baseline, rows = median(run[0] for run in next(iter(times.values()))), []
    for name, runs in times.items():
        starts, first, second = zip(*runs, strict=True)
        figures = [f"{ms:,.0f}" for ms in (median(starts), max(starts), median(first), median(second))]
        rows.append([name, *figures[:2], f"{median(starts) / baseline:.2f}", *figures[2:]])
    table(["server", "start, median ms", "slowest", "ratio", "first search, ms", "next search, ms"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--chunks", type=int, default=2000)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), **vars(parser.parse_args()))
