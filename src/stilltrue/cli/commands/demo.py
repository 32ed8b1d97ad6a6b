"""`demo`: the whole story on made-up files, in a home that is thrown away."""

import os
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Annotated, Any

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import Run

QUESTIONS = (
    "How much is my rent?",
    "What is Marta's phone number?",
    "What was that article about Rust error handling I read last month?",
    "Where did Ana want to meet last week?",
    "When was the heating last checked?",
)
SEARCH = "TK-4471"
RULE = {"subject": "Norvale", "attribute": "entry rule", "source": "consulate"}
RULES = (
    ({"text": "Visitors can enter Norvale without a visa.", "value": "no visa"}, "2026-02-20"),
    ({"text": "Visitors to Norvale now need an e-visa.", "value": "e-visa"}, "2026-03-06"),
)
RULE_QUESTION = "Do I need a visa for Norvale?"
ALLERGY = "I'm allergic to peanuts."
DINNER_QUESTION = "Can you suggest a snack?"


def demo(
    run: Run,
    web: Annotated[bool, typer.Option("--web", help="Open the app on it.")] = False,
) -> None:
    """See it work on a made-up example. Your own memory is not touched."""
    from rich.text import Text

    from stilltrue.memory import Memory
    from stilltrue.server.example import NOW, copy_files

    os.environ.pop("STILLTRUE_MODEL", None)  # It shows what needs no model.
    if web:
        return _in_the_browser(run)
    steps: list[dict[str, Any]] = []

    def step(command: str, result: Any, render: Any) -> None:
        steps.append({"command": f"stilltrue {command}", "result": result})
        if not run.json:
            rendering.terminal.say(Text(f"$ stilltrue {command}", "bold green"))
            run.print(result, render)
            if not getattr(result, "sources", None):
                rendering.terminal.say()

    def ask(question: str) -> None:
        with rendering.answers.live(is_shown=False) as watcher:
            answer = memory.ask(question, on_event=watcher)
        step(f'ask "{question}"', answer, lambda _: rendering.answers.answer(question, answer))

    with tempfile.TemporaryDirectory() as folder, chdir(folder), Memory("home", now=NOW) as memory:
        copy_files(Path("example"))
        if not run.json:
            rendering.terminal.say("These files, people and countries are made up, and today is 9 March 2026.\n")
        with rendering.progress.bar() as progress:
            report = memory.add("example", progress=progress)
        step("add example", report, rendering.adding.added)
        for question in QUESTIONS:
            ask(question)
        found = memory.search(SEARCH, 1)
        step(f"search {SEARCH} --limit 1", found, lambda result: rendering.passages.hits(SEARCH, result))
        cited = found.hits[0].id
        step(f"show {cited} --neighbours 1", memory.show(cited, neighbours=1), rendering.passages.shown)
        for said, time in RULES:
            slot = " ".join(f'--{name} "{value}"' for name, value in (RULE | said).items() if name != "text")
            verdicts = memory.remember(**RULE, **said, time=time)  # type: ignore[arg-type]
            step(f'remember "{said["text"]}" {slot} --time {time}', verdicts, rendering.facts.verdicts)
        rule = memory.facts(subject=RULE["subject"])[0].id
        step(f"why {rule}", memory.why(rule), rendering.facts.trail)
        ask(RULE_QUESTION)
        step(f'remember "{ALLERGY}"', memory.remember(ALLERGY), rendering.facts.verdicts)
        ask(DINNER_QUESTION)
    return run.print(
        {"steps": steps},
        lambda _: rendering.terminal.say('Now yours: `stilltrue add ~/Documents`, then `stilltrue ask "…"`.'),
    )


def _in_the_browser(run: Run) -> None:
    from stilltrue.cli.commands.serve import run_server
    from stilltrue.clock import Clock
    from stilltrue.server.context import ServerState
    from stilltrue.server.example import NOW, example

    clock = Clock(NOW)
    with example(clock) as memory:
        run_server(run, ServerState(memory, clock, is_example=True), 0, None, opens=True)
