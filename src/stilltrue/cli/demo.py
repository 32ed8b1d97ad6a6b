"""`demo`: the whole story on made-up files, in a home that is thrown away."""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any

import typer

from stilltrue.cli.app import Json, Run

NOW = "2026-03-09T12:00"
QUESTIONS = (
    "What was that article about Rust error handling I read last month?",
    "Where did Ana want to meet last week?",
    "When was the heating last checked?",
    "What did Ben say about skiing?",
)
SEARCH = "TK-4471"

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the example inside the package. A checkout has it at the top.
_EXAMPLES = (_PACKAGE / "example", _PACKAGE.parent.parent / "examples" / "demo")


def demo(context: typer.Context, as_json: Json = False) -> None:
    """See it work on a made-up example. Your own memory is not touched."""
    from rich.text import Text

    from stilltrue.cli import passages, reports
    from stilltrue.cli.progress import progress_bar
    from stilltrue.memory import Memory

    run = Run(context, as_json)
    steps: list[dict[str, Any]] = []

    def step(command: str, result: Any, render: Any) -> None:
        steps.append({"command": f"stilltrue {command}", "result": result})
        if not run.json:
            passages.say(Text(f"$ stilltrue {command}", "bold green"))
            run.print(result, render)
            if not getattr(result, "sources", None):
                passages.say()

    with run.failing(), tempfile.TemporaryDirectory() as folder, chdir(folder), Memory("home", now=NOW) as memory:
        shutil.copytree(next(path for path in _EXAMPLES if path.is_dir()), "example")
        if not run.json:
            passages.say("These files and people are made up, and today is 9 March 2026.\n")
        with progress_bar() as progress:
            report = memory.add("example", progress=progress)
        step("add example", report, reports.added)
        for question in QUESTIONS:
            step(
                f'ask "{question}"', memory.ask(question), lambda answer, asked=question: passages.answer(asked, answer)
            )
        found = memory.search(SEARCH, 1)
        step(f"search {SEARCH} --limit 1", found, lambda result: passages.hits(SEARCH, result))
        cited = found.hits[0].id
        step(f"show {cited} --neighbours 1", memory.show(cited, neighbours=1), passages.shown)
    run.print(
        {"steps": steps}, lambda _: passages.say('Now yours: `stilltrue add ~/Documents`, then `stilltrue ask "…"`.')
    )
