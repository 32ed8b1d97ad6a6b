"""`remember`, `facts`, `why`, `confirm`, `retract`, `undo`, `pin`, `share`, `alias`, `brief` and `project`."""

from typing import Annotated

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
    attribute: Annotated[str | None, option("NAME", "Which detail of the subject: entry rule.")] = None,
    value: Annotated[str | None, option("TEXT", "The value of that detail: visa required.")] = None,
    kind: FactKindOption = None,
    many: Annotated[bool, flag("--many", "Several values can be true at once, as with allergies.")] = False,
    source: Annotated[str, option("NAME", "Who says so.")] = "user",
    confidence: Annotated[float, option("0..1", "How sure that source is.")] = 1.0,
    time: Annotated[str | None, option("TIME", "When it was true, if not now.", "--time")] = None,
    replaces: Annotated[str | None, option("ID", "The fact that it corrects.")] = None,
) -> None:
    """State a fact, such as "I moved to Lisbon".

    The subject, attribute and value are read from the text, unless you give them. A new value replaces the old one.
    If they cannot be found, the text is kept as a note.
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
    query: Annotated[list[str] | None, argument("[QUERY]", "Only facts on this topic.")] = None,
    subject: Annotated[str | None, option("NAME", "Only about this.")] = None,
    as_of: Annotated[str | None, option("TIME", "What was true at this time: 2026-03-02, or March.")] = None,
    retired: Annotated[bool, flag("--retired", "Include stale, replaced and retracted facts.")] = False,
    expiring: Annotated[float | None, option("DAYS", "Only what goes stale within this many days.")] = None,
    limit: Annotated[int | None, option("N", "Show at most this many.", "--limit", "-n")] = None,
) -> None:
    """List the facts that are true now."""
    max_shown = rendering.facts.MAX_FACTS_SHOWN if limit is None else limit
    # Fetch one more than is shown, to learn whether the list is cut.
    fetch_limit = limit if ctx.json or max_shown < 1 else max_shown + 1
    text = " ".join(query or ()) or None
    found = ctx.open_memory().facts(text, subject, as_of, retired, expiring=expiring, limit=fetch_limit)
    ctx.print(found, lambda _: rendering.facts.print_facts(found, max_shown, as_of, retired))


def why(ctx: CommandContext, fact: FactIdArgument) -> None:
    """Show a fact's history: who said what, when, and why it replaced an older value."""
    ctx.print(ctx.open_memory().why(fact), rendering.facts.print_fact_history)


def confirm(ctx: CommandContext, fact: FactIdArgument) -> None:
    """Confirm that a fact is still true, to keep it fresh or to settle a conflict."""
    ctx.print(ctx.open_memory().confirm(fact), lambda verdict: rendering.facts.print_verdicts([verdict]))


def retract(ctx: CommandContext, fact: FactIdArgument) -> None:
    """Mark a fact as no longer true. Its history is kept."""
    ctx.print(ctx.open_memory().retract(fact), lambda verdict: rendering.facts.print_verdicts([verdict]))


def undo(
    ctx: CommandContext,
    wrong: Annotated[str, argument("ID", "Such as fact_3, or a statement's id from `why`.")],
    keep_both: Annotated[bool, flag("--keep-both", "The old value and the new are both true.")] = False,
) -> None:
    """Take back a mistaken statement, and restore the fact that it replaced.

    Given a current fact, this undoes the statement that added it. Given a replaced or retracted fact, it undoes the
    statement that ended it.
    """
    ctx.print(ctx.open_memory().undo(wrong, keep_both=keep_both), rendering.facts.print_undo_report)


def pin(ctx: CommandContext, fact: FactIdArgument, off: Annotated[bool, flag("--off", "Unpin it.")] = False) -> None:
    """Pin a project's rule, so that it comes first in the brief and is never cut."""
    ctx.print(ctx.open_memory().pin(fact, on=not off), rendering.facts.print_pinned)


def share(
    ctx: CommandContext, fact: FactIdArgument, off: Annotated[bool, flag("--off", "Stop sharing it.")] = False
) -> None:
    """Share a personal fact or preference with the assistants of every project."""
    ctx.print(ctx.open_memory().share(fact, on=not off), rendering.facts.print_shared)


def alias(
    ctx: CommandContext,
    name: Annotated[str, argument("NAME")],
    means: Annotated[str, argument("MEANS")],
    subject: Annotated[bool, flag("--subject", "The names are subjects, not attributes.")] = False,
) -> None:
    """Treat two names as the same attribute, as in `alias db database`.

    To separate them again, give the first name twice.
    """
    ctx.print(ctx.open_memory().alias(name, means, subject=subject), rendering.facts.print_alias)


def brief(
    ctx: CommandContext,
    tokens: Annotated[int, option("N", "The longest it may be, in tokens.")] = 400,
    hook: Annotated[bool, flag("--hook", "Run as an assistant's start-up hook, in the project's scope.")] = False,
    scope: Annotated[str | None, option("NAME|all", "Only facts from this scope.")] = None,
    project: Annotated[str | None, option("DIR", "With --hook, the project's folder.")] = None,
    name: Annotated[str | None, option("NAME", "With --hook, the assistant's name.", "--name")] = None,
    read_only: Annotated[bool, flag("--read-only", "With --hook, do not mention `remember`.")] = False,
) -> None:
    """Print the most useful facts, short enough for an assistant's prompt."""
    if not hook and (project or name or read_only):
        raise UsageError("--project, --name and --read-only are for a start-up hook. Add --hook.")
    access = assistants.access_from_options(ctx, scope, project, name, read_only, False)
    if hook:
        from stilltrue.hooks.replies import catch_up
        from stilltrue.mcp.startup_hook import startup_brief

        catch_up(access.home)
        return ctx.print(startup_brief(access, tokens), lambda result: print(result.text))
    ctx.scope = access.scope
    result = ctx.open_memory().brief(tokens)
    ctx.print(result, lambda _: print(result.text, end="\n" if result.text else ""))
    if result.more or not result.text:
        warn("There is more. Raise --tokens to see it." if result.more else "There are no facts yet.", None)
    return None


def project(
    ctx: CommandContext,
    folder: Annotated[str, argument("[DIR]", "By default, the current folder.")] = ".",
    use: Annotated[str | None, option("NAME", "Give the project this scope from now on.")] = None,
) -> None:
    """Print the scope that a project's assistants see.

    With --use, its transcripts move to that scope, and its other facts and files stay where they are.
    """
    ctx.print(ctx.open_memory().project(folder, use=use), lambda result: print(result and result.scope))
