"""Searches over HTTP at 100,000 chunks: 16 clients beside one, and the same during an import."""

import asyncio
import json
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import quote, urlsplit

import derived
import exports
import httpx2
from corpora import table

SECONDS, ROUNDS, CLIENTS = 2, 9, 16  # Short turns, since a shared machine's speed drifts.


async def load(url: str, token: str, clients: int) -> tuple[list[float], int]:
    """Each search's milliseconds, and the errors. On bare sockets, since a client library would take a core."""
    questions, end, times, errors = cycle(derived.questions()), 0.0, [], 0

    async def client() -> None:
        nonlocal errors
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        while (started := time.perf_counter()) < end:
            headers = f"Host: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n\r\n"
            writer.write(f"GET /api/search?q={quote(next(questions))} HTTP/1.1\r\n{headers}".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
            errors += not (head.startswith(b"HTTP/1.1 200") and body.startswith(b'{"hits"'))
            times.append(1000 * (time.perf_counter() - started))
        writer.close()

    end = time.perf_counter() + SECONDS
    await asyncio.gather(*(client() for _ in range(clients)))
    return times, errors


def measure(url: str, token: str, export: Path, size: int) -> None:
    runs: dict[tuple[str, int], list[tuple[list[float], int]]] = {}

    def rounds(state: str) -> None:
        for _ in range(ROUNDS):
            for clients in (1, CLIENTS):
                runs.setdefault((state, clients), []).append(asyncio.run(load(url, token, clients)))

    asyncio.run(load(url, token, CLIENTS))
    rounds("Idle")
    with httpx2.Client(base_url=f"{url}/api", headers={"Authorization": f"Bearer {token}"}, trust_env=False) as api:
        with api.stream("POST", "/add", json={"source": str(export)}, timeout=120):
            rounds("Importing and embedding")
        before = api.get("/status", timeout=60).json()["chunks"]
        time.sleep(5)
        if not size < before < api.get("/status", timeout=60).json()["chunks"]:
            raise RuntimeError("The import did not last through the measurement.")
    rates = {case: median(len(times) / SECONDS for times, _ in its) for case, its in runs.items()}
    rows = []
    for case, its in runs.items():
        times = [one for some, _ in its for one in some]
        ratio = f"{rates[case] / rates['Idle', 1]:.2f}"
        rows.append([*case, rates[case], ratio, median(times), quantiles(times, n=20)[-1], sum(n for _, n in its)])
    table(["server", "clients", "searches/s", "against the first row", "median ms", "95th percentile", "errors"], rows)
    print(f"The import had added {before - size:,} chunks by then.")


def main(folder: Path, size: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home, export = shutil.copytree(folder / "home", Path(scratch, "home")), Path(scratch, "conversations.json")
        exports.write(export, 150)
        command = [sys.executable, "-m", "stilltrue", "--home", str(home), "serve", "--json", "--port", "0"]
        with subprocess.Popen(
            [*command, "--until-input-closes"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as server:
            assert server.stdout
            measure(**json.loads(server.stdout.readline()), export=export, size=size)


if __name__ == "__main__":
    derived.run(main, __doc__, 100_000)
