"""`demo`: a tour of the main commands, on made-up files in a temporary home."""

import os
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from stilltrue.cli.app import CommandContext
from stilltrue.cli.options import flag

QUESTIONS = (
    "How much is my rent?",
    "What is Marta's phone number?",
    "What was that article about Rust error handling I read last month?",
    "Where did Ana want to meet last week?",
    "When was the heating last checked?",
)
SEARCH_QUERY = "TK-4471"
VISA_RULE_SLOT = {"subject": "Norvale", "attribute": "entry rule", "source": "consulate"}
VISA_RULE_STATEMENTS = (
    ({"text": "Visitors can enter Norvale without a visa.", "value": "no visa"}, "2026-02-20"),
    ({"text": "Visitors to Norvale now need an e-visa.", "value": "e-visa"}, "2026-03-06"),
)
VISA_QUESTION = "Do I need a visa for Norvale?"
ALLERGY_STATEMENT = "I'm allergic to peanuts."
DINNER_QUESTION = "Can you suggest a snack?"


def demo(ctx: CommandContext, web: Annotated[bool, flag("--web", "Show the example in the app.")] = False) -> None:
    """See it work on a made-up example. Your own memory is not touched."""
    from rich.text import Text

    from stilltrue.cli.rendering import answers, facts, ingest, passages
    from stilltrue.cli.rendering.progress import progress_bar
    from stilltrue.cli.rendering.terminal import print_wrapped
    from stilltrue.memory import Memory
    from stilltrue.server.example_memory import EXAMPLE_NOW, copy_example_files

    os.environ.pop("STILLTRUE_MODEL", None)  # The demo shows what works without a language model.
    if web:
        return _run_web_demo(ctx)
    steps: list[dict[str, Any]] = []

    def step(command: str, result: Any, render: Any) -> None:
        steps.append({"command": f"stilltrue {command}", "result": result})
        if not ctx.json:
            print_wrapped(Text(f"$ stilltrue {command}", "bold green"))
            ctx.print(result, render)
            if not getattr(result, "sources", None):
                print_wrapped()

    def ask(question: str) -> None:
        with answers.live_answer_display(is_shown=False) as display:
            answer = memory.ask(question, on_event=display)
        step(f'ask "{question}"', answer, lambda _: answers.print_answer(question, answer))

    with tempfile.TemporaryDirectory() as folder, chdir(folder), Memory("home", now=EXAMPLE_NOW) as memory:
        copy_example_files(Path("example"))
        if not ctx.json:
            print_wrapped("These files, people and countries are made up, and today is 9 March 2026.\n")
        with progress_bar() as progress:
            report = memory.add("example", progress=progress)
        step("add example", report, ingest.print_add_report)
        for question in QUESTIONS:
            ask(question)
        found = memory.search(SEARCH_QUERY, 1)
        step(f"search {SEARCH_QUERY} --limit 1", found, partial(passages.print_hits, SEARCH_QUERY))
        cited = found.hits[0].id
        step(f"show {cited} --neighbours 1", memory.show(cited, neighbours=1), passages.print_chunk_details)
        for statement, time in VISA_RULE_STATEMENTS:
            fields = VISA_RULE_SLOT | statement
            flags = " ".join(f'--{name} "{value}"' for name, value in fields.items() if name != "text")
            verdicts = memory.remember(**fields, time=time)  # type: ignore[arg-type]
            step(f'remember "{statement["text"]}" {flags} --time {time}', verdicts, facts.print_verdicts)
        rule = memory.facts(subject=VISA_RULE_SLOT["subject"])[0].id
        step(f"why {rule}", memory.why(rule), facts.print_fact_history)
        ask(VISA_QUESTION)
        step(f'remember "{ALLERGY_STATEMENT}"', memory.remember(ALLERGY_STATEMENT), facts.print_verdicts)
        ask(DINNER_QUESTION)
    closing = '\nTo try your own files: `stilltrue add ~/Documents`, then `stilltrue ask "…"`.'
    return ctx.print({"steps": steps}, lambda _: print_wrapped(closing))


def _run_web_demo(ctx: CommandContext) -> None:
    from stilltrue.cli.commands.serve import run_server
    from stilltrue.clock import Clock
    from stilltrue.server.context import ServerState
    from stilltrue.server.example_memory import EXAMPLE_NOW, open_example_memory

    clock = Clock(EXAMPLE_NOW)
    with open_example_memory(clock) as memory:
        run_server(ctx, ServerState(memory, clock, is_example=True), 0, None, open_browser=True)
