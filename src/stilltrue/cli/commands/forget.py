"""`forget`, and the preview and confirmation that every erasing command uses."""

import re
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stilltrue.cli import options, rendering
from stilltrue.cli.app import CommandContext, ask_yes_no, warn
from stilltrue.cli.options import argument, flag, option
from stilltrue.errors import UsageError

if TYPE_CHECKING:
    from stilltrue.results.erasures import ErasureReport


def forget(
    ctx: CommandContext,
    ids: Annotated[list[str] | None, argument("[ID]...", "Such as chunk_12, fact_3, chat_2.")] = None,
    matching: Annotated[str | None, option("TEXT", "Erase the sentences that have these words.")] = None,
    partial_words: Annotated[bool, flag("--partial", "Match inside longer words too.")] = False,
    since: options.SinceOption = None,
    until: options.UntilOption = None,
    app: options.AppOption = None,
    source: options.SourceOption = None,
    keep: Annotated[list[str] | None, option("ID|GROUP", "Keep an item, or a group: title, author or path.")] = None,
    retract: Annotated[bool, flag("--retract", "Do not let the facts that these replaced become true again.")] = False,
    lift: Annotated[str | None, option("TEXT", "Allow an erased text to be imported again.")] = None,
    dry_run: options.DryRunOption = False,
    yes: options.YesOption = False,
) -> None:
    """Erase text for good, along with everything derived from it.

    Shows what will be erased and asks first. Your original files, backups and exports are not touched.
    """
    conditions: dict[str, Any] = {"matching": matching, "since": since, "until": until, "app": app, "source": source}
    if lift is not None:
        if ids or dry_run or any(conditions.values()):
            raise UsageError("Give --lift alone.")
        ctx.open_memory().lift(lift)
        message = "That text can be imported again. What was erased stays erased."
        return ctx.print({"lifted": True}, lambda _: print(message))
    erase = partial(ctx.open_memory().forget, *ids or (), partial=partial_words, **conditions)
    return preview_and_erase(ctx, erase, keep or [], retract=retract, dry_run=dry_run, yes=yes)


def preview_and_erase(
    ctx: CommandContext,
    erase: Callable[..., "ErasureReport"],
    keep: list[str],
    *,
    retract: bool = False,
    dry_run: bool = False,
    yes: bool = False,
    up_to_now: bool = False,
) -> None:
    """Show what would be erased, ask, and erase only that. With `up_to_now`, also erase what has arrived since."""
    if yes and not dry_run:
        return ctx.print(erase(keep=keep, retract=retract), rendering.erasures.print_report)
    preview = erase(keep=keep, dry_run=True)
    ctx.print(preview, rendering.erasures.print_report)
    if dry_run or not (any(preview.counts.values()) or (preview.blocks and sys.stdin.isatty())):
        return None
    while not ctx.json and (to_keep := _ask_what_to_keep(preview, can_keep_some=not up_to_now)):
        to_erase = [item.id for item in preview.items if to_keep.isdisjoint({item.id, item.reason})]
        preview = erase(only=to_erase, dry_run=True)
        ctx.print(preview, rendering.erasures.print_report)
    if ctx.json:
        ctx.confirm_or_exit("Erase this for good?", "Nothing was erased.")
    retract = retract or bool(preview.revived and ask_yes_no("Mark those older facts as no longer true?"))
    only = None if up_to_now else [item.id for item in preview.items if item.reason != "derived"]
    report = erase(only=only, retract=retract)
    rendering.erasures.print_summary(report)
    for note in report.notes:
        if note not in preview.notes:
            warn(note)
    return None


def _ask_what_to_keep(preview: "ErasureReport", *, can_keep_some: bool) -> set[str]:
    """Return the ids and groups that the user wants to keep: none for a yes. Exit on a no."""
    items = [item for item in preview.items if item.reason != "derived"]
    choices: set[str] = set()
    if can_keep_some and len(items) > 1:
        choices = {item.id for item in items} | {item.reason for item in items}
    question = f"Erase this for good? [y/N{', or the ids or groups to keep' if choices else ''}]"
    while True:
        try:
            reply = str(typer.prompt(question, "n", show_default=False, err=True)).strip().lower()
        except typer.Abort:
            reply = "n"
            typer.echo(err=True)
        if reply in ("y", "yes"):
            return set()
        if reply in ("n", "no"):
            warn("Nothing was erased. Add --yes to skip this question.")
            raise typer.Exit(1)
        if (names := set(re.findall(r"[^\s,]+", reply))) and names <= choices:
            return names
        warn("Answer y or n" + (f", or name what to keep as it is listed, such as {items[0].id}." if choices else "."))
