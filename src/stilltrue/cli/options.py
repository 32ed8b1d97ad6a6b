"""Shorthands for declaring parameters, and the options that several commands share."""

from typing import Annotated, Any

import typer


def argument(metavar: str, help: str | None = None) -> Any:
    return typer.Argument(metavar=metavar, help=help)


def option(metavar: str, help: str, *names: str, **settings: Any) -> Any:
    """Declare an option that takes a value. Without `names`, it is named after its parameter."""
    return typer.Option(*names, metavar=metavar, help=help, **settings)


def flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


SinceOption = Annotated[str | None, option("TIME", 'Only from this time on: 2026-03-02, or "last week".')]
UntilOption = Annotated[str | None, option("TIME", "Only before this time. A named day is included.")]
AppOption = Annotated[str | None, option("NAME", "Only from this app.")]
AuthorOption = Annotated[str | None, option("NAME", "Only by this author.")]
SourceOption = Annotated[str | None, option("PATH|URL", "Only from this file, folder or address, or from `screen`.")]
ScopeOption = Annotated[str | None, option("NAME", "Only from this scope.")]
LimitOption = Annotated[int, option("N", "Show at most this many.", "--limit", "-n")]

ReimportErasedOption = Annotated[bool, flag("--again", "Also import text that you erased before.")]
LearnFactsOption = Annotated[bool, flag("--learn", "Learn facts from your own messages, and list them.")]
OwnNamesOption = Annotated[list[str] | None, option("NAME", "Your name or address in the messages. Can be repeated.")]
DateOrderOption = Annotated[str | None, option("dmy|mdy", "How to read a date such as 03/04/26.")]
SelectorOption = Annotated[str | None, option("CSS|PATH", "Keep only this part of the HTML or JSON.")]
LineFilterOption = Annotated[str | None, option("TEXT", "Keep only the lines with these words.")]
FactKindOption = Annotated[str | None, option("NAME", "How fast the fact goes stale: visa, hours, price…")]

YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
DryRunOption = Annotated[bool, flag("--dry-run", "Show what would happen, and change nothing.")]
