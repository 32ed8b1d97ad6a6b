"""`remember`, `facts`, `why`, `confirm`, `retract`, `undo`, `alias`, `brief` and `project`."""

from typing import Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import CommandContext, warn
from stilltrue.cli.commands import assistants
from stilltrue.cli.options import FactKindOption, argument, flag, option
from stilltrue.documents import DEFAULT_SCOPE
from stilltrue.errors import UsageError
from stilltrue.sources.projects import validate_scope

FactIdArgument = Annotated[str, argument("ID", "Such as fact_3.")]


def remember(
    ctx: CommandContext,
    text: Annotated[list[str], argument("TEXT")],
    subject: Annotated[str | None, option("NAME", "What it is about: Japan.")] = None,
    attribute: Annotated[str | None, option("NAME", "Which side of it: entry rule.")] = None,
    value: Annotated[str | None, option("TEXT", "What holds: visa required.")] = None,
    kind: FactKindOption = None,
    many: Annotated[bool, flag("--many", "The slot holds many values at once.")] = False,
    source: Annotated[str, option("NAME", "Whose word it is.")] = "user",
    confidence: Annotated[float, option("0..1", "How sure that source is.")] = 1.0,
    time: Annotated[str | None, typer.Option("--time", metavar="TIME", help="When it was true, if not now.")] = None,
    replaces: Annotated[str | None, option("ID", "The fact that it corrects.")] = None,
) -> None:
    """State a fact, such as "I moved to Lisbon".

    Its slot is read from the text, unless you give one. What has no slot is kept as a note.
    """
    memory = ctx.open_memory()
    with rendering.progress.progress_bar() as progress:
        verdicts = memory.remember(
            " ".join(text),
            subject=subject,
            attribute=attribute,
            value=value,
            kind=kind,
            many=many,
            source=source,
            confidence=confidence,
            time=time,
            replaces=replaces,
            progress=progress,
        )
    ctx.print(verdicts, rendering.facts.print_verdicts)
    if not ctx.json and (current_project := memory.project(if_known=True)):
        rendering.facts.print_scope_notice(validate_scope(ctx.scope) or DEFAULT_SCOPE, current_project)


def facts(
    ctx: CommandContext,
    query: Annotated[list[str] | None, argument("[QUERY]")] = None,
    subject: Annotated[str | None, option("NAME", "Only about this.")] = None,
    as_of: Annotated[str | None, option("TIME", "What held then: 2026-03-02, or March.")] = None,
    retired: Annotated[bool, flag("--retired", "The stale, replaced and retracted too.")] = False,
    expiring: Annotated[float | None, option("DAYS", "Only what goes stale within this many days.")] = None,
    limit: Annotated[int | None, typer.Option("--limit", "-n", metavar="N", help="The most to show.")] = None,
) -> None:
    """List the facts that hold."""
    max_shown = rendering.facts.MAX_FACTS_SHOWN if limit is None else limit
    # Fetch one more than is shown, to learn whether the list is cut.
    fetch_limit = limit if ctx.json or max_shown < 1 else max_shown + 1
    text = " ".join(query or ()) or None
    found = ctx.open_memory().facts(text, subject, as_of, retired, expiring=expiring, limit=fetch_limit)
    ctx.print(found, lambda _: rendering.facts.print_facts(found, max_shown, as_of, retired))


def why(ctx: CommandContext, fact: FactIdArgument) -> None:
    """Tell what replaced what, when, on whose word and by which rule."""
    ctx.print(ctx.open_memory().why(fact), rendering.facts.print_fact_history)


def confirm(ctx: CommandContext, fact: FactIdArgument) -> None:
    """Say that a fact holds now, to refresh it or settle a contest."""
    ctx.print(ctx.open_memory().confirm(fact), lambda verdict: rendering.facts.print_verdicts([verdict]))


def retract(ctx: CommandContext, fact: FactIdArgument) -> None:
    """Say that a fact has ended. Its history stays."""
    ctx.print(ctx.open_memory().retract(fact), lambda verdict: rendering.facts.print_verdicts([verdict]))


def undo(
    ctx: CommandContext,
    wrong: Annotated[str, argument("ID", "Such as fact_3, or observation_7 from `why`.")],
    keep_both: Annotated[bool, flag("--keep-both", "The old value and the new are both true.")] = False,
) -> None:
    """Void a statement, so that what it retired holds again.

    For a fact that holds, that is the statement which made it. For a retired one, the statement which retired it.
    """
    ctx.print(ctx.open_memory().undo(wrong, keep_both=keep_both), rendering.facts.print_undo_report)


def alias(
    ctx: CommandContext,
    name: Annotated[str, argument("NAME")],
    means: Annotated[str, argument("MEANS")],
    subject: Annotated[bool, flag("--subject", "They are subjects, and not attributes.")] = False,
) -> None:
    """Say that two names are one attribute, as in `alias db database`.

    To part them again, give the first name twice.
    """
    ctx.print(ctx.open_memory().alias(name, means, subject=subject), rendering.facts.print_alias)


def brief(
    ctx: CommandContext,
    tokens: Annotated[int, option("N", "The budget.")] = 400,
    hook: Annotated[
        bool, flag("--hook", "For an assistant's start-up hook: in the project's scope, and logged.")
    ] = False,
    scope: Annotated[str | None, option("NAME|all", "Only this scope's.")] = None,
    project: Annotated[str | None, option("DIR", "With --hook, the project's folder.")] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="With --hook, who reads it.")] = None,
    read_only: Annotated[bool, flag("--read-only", "With --hook, do not mention `remember`.")] = False,
) -> None:
    """Print the facts that matter most, as for an assistant's prompt."""
    if not hook and (project or name or read_only):
        raise UsageError("--project, --name and --read-only are for a start-up hook. Add --hook.")
    access = assistants.access_from_options(ctx, scope, project, name, read_only, False)
    if hook:
        from stilltrue.mcp.startup_hook import startup_brief

        return ctx.print(startup_brief(access, tokens), lambda result: print(result.text))
    ctx.scope = access.scope
    result = ctx.open_memory().brief(tokens)
    ctx.print(result, lambda _: print(result.text, end="\n" if result.text else ""))
    if result.more or not result.text:
        warn("There is more. Raise --tokens to see it." if result.more else "No fact holds yet.", None)
    return None


def project(
    ctx: CommandContext,
    folder: Annotated[str, argument("[DIR]", "If not the current folder.")] = ".",
    use: Annotated[str | None, option("NAME", "Give it this scope from now on.")] = None,
) -> None:
    """Print the scope that a project's assistants see.

    With --use, its transcripts move to that scope, and its other facts and files stay where they are.
    """
    ctx.print(ctx.open_memory().project(folder, use=use), lambda result: print(result and result.scope))
