"""Shorthands for declaring parameters, and the options that several commands share."""

from typing import Annotated, Any

import typer


def argument(metavar: str, help: str | None = None) -> Any:
    return typer.Argument(metavar=metavar, help=help)


def option(metavar: str, help: str) -> Any:
    """Declare an option that takes a value and is named after its parameter."""
    return typer.Option(metavar=metavar, help=help)


def flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


SinceOption = Annotated[str | None, option("TIME", 'Only from this time on: 2026-03-02, or "last week".')]
UntilOption = Annotated[str | None, option("TIME", "Only before this time. A named day is included.")]
AppOption = Annotated[str | None, option("NAME", "Only from this app.")]
AuthorOption = Annotated[str | None, option("NAME", "Only by this author.")]
SourceOption = Annotated[str | None, option("PATH|URL", "Only from this file, folder or address, or from `screen`.")]
ScopeOption = Annotated[str | None, option("NAME", "Only from this scope.")]
LimitOption = Annotated[int, typer.Option("--limit", "-n", metavar="N", help="The most to show.")]

ReimportErasedOption = Annotated[bool, flag("--again", "Take in what you erased before, too.")]
LearnFactsOption = Annotated[bool, flag("--learn", "Learn facts from your own messages, and list them.")]
OwnNamesOption = Annotated[list[str] | None, option("NAME", "Your name or address in them. Repeat it for more.")]
DateOrderOption = Annotated[str | None, option("dmy|mdy", "How to read a date such as 03/04/26.")]
SelectorOption = Annotated[str | None, option("CSS|PATH", "The part of the HTML or JSON to take.")]
LineFilterOption = Annotated[str | None, option("TEXT", "Take only the lines with these words.")]
FactKindOption = Annotated[str | None, option("NAME", "Sets how fast the fact ages: visa, hours, price…")]

YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
DryRunOption = Annotated[bool, flag("--dry-run", "Only show what it would do.")]
