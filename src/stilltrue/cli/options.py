"""The options that several commands have, so that each has one name and one help."""

from typing import Annotated

import typer

SinceOption = Annotated[
    str | None, typer.Option(metavar="TIME", help='Only from this time on: 2026-03-02, or "last week".')
]
UntilOption = Annotated[
    str | None, typer.Option(metavar="TIME", help="Only before this time. A named day is included.")
]
AppOption = Annotated[str | None, typer.Option(metavar="NAME", help="Only from this app.")]
AuthorOption = Annotated[str | None, typer.Option(metavar="NAME", help="Only by this author.")]
SourceOption = Annotated[
    str | None, typer.Option(metavar="PATH|URL", help="Only from this file, folder or address, or from `screen`.")
]
ScopeOption = Annotated[str | None, typer.Option(metavar="NAME", help="Only from this scope.")]
LimitOption = Annotated[int, typer.Option("--limit", "-n", metavar="N", help="The most to show.")]

ReimportErasedOption = Annotated[bool, typer.Option("--again", help="Take in what you erased before, too.")]
LearnFactsOption = Annotated[bool, typer.Option("--learn", help="Learn facts from your own messages, and list them.")]
OwnNamesOption = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Your name or address in them. Repeat it for more.")
]
DateOrderOption = Annotated[str | None, typer.Option(metavar="dmy|mdy", help="How to read a date such as 03/04/26.")]
SelectorOption = Annotated[str | None, typer.Option(metavar="CSS|PATH", help="The part of the HTML or JSON to take.")]
LineFilterOption = Annotated[str | None, typer.Option(metavar="TEXT", help="Take only the lines with these words.")]
FactKindOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Sets how fast the fact ages: visa, hours, price…")
]

YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Only show what it would do.")]
