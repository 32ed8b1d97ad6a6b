"""Declare each MCP tool and its arguments. An assistant reads these docstrings and descriptions."""

from collections.abc import Callable
from typing import Annotated, ClassVar, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from stilltrue.settings import DEFAULT_HALF_LIVES

McpToolEffect = Literal["read", "write", "erase"]
"""--read-only withholds the tools that write, and those that erase need --allow-forget."""
_Query = Annotated[str, Field(max_length=2000)]
_ShortText = Annotated[str | None, Field(max_length=200)]
_DECAYING_KINDS = ", ".join(kind for kind, days in DEFAULT_HALF_LIVES.items() if days != "never")


class McpToolArguments(BaseModel):
    effect: ClassVar[McpToolEffect]
    # A port or a version is often sent as a number.
    model_config = ConfigDict(coerce_numbers_to_str=True)


TOOLS: dict[str, type[McpToolArguments]] = {}
_Arguments = TypeVar("_Arguments", bound=McpToolArguments)


def _tool(name: str, effect: McpToolEffect) -> Callable[[type[_Arguments]], type[_Arguments]]:
    """Register a class as the arguments of the tool `name`, which the `McpTools` method of that name runs."""

    def register(model: type[_Arguments]) -> type[_Arguments]:
        model.effect, TOOLS[name] = effect, model
        return model

    return register


@_tool("search", "read")
class McpSearchArguments(McpToolArguments):
    """Find passages in the memory by keyword and meaning: notes, documents, earlier conversations and statements.
    Each has a date and an id to cite. One that is marked outdated is no longer true, and comes with what holds now."""

    query: _Query = Field(description='Words, a name or a question. A period in it, such as "last week", is read.')
    limit: int = Field(8, ge=1, le=50)
    since: _ShortText = Field(None, description='Nothing before this: 2026-03-02, or "last month".')
    until: _ShortText = Field(None, description="Nothing after this.")


@_tool("ask", "read")
class McpAskArguments(McpToolArguments):
    """Get a short answer from the memory, with the date and source of every claim, or word that nothing answers it.
    Each question stands alone, and nothing in it is remembered. In the answer, "you" is the user."""

    question: _Query


@_tool("show", "read")
class McpShowArguments(McpToolArguments):
    """Open an id from any result: a passage in full with those around it, or a fact with what has become of it."""

    id: str = Field(max_length=40, description="Such as chunk_12 or fact_3.")


@_tool("facts", "read")
class McpFactsArguments(McpToolArguments):
    """List the decisions, conventions and preferences that hold now, each with its subject, attribute and value.
    Call it before you choose a tool, a library or an approach, and before `remember`, to reuse the names."""

    query: _Query | None = Field(None, description="A topic, such as `database`. Without it, the most useful facts.")
    subject: _ShortText = Field(None, description="Only facts about this.")
    retired: bool = Field(False, description="Also what was replaced, ended or has gone stale.")
    as_of: _ShortText = Field(None, description="What held at this time instead, such as 2026-03-02.")
    limit: int = Field(20, ge=1, le=100)


@_tool("changes", "read")
class McpChangesArguments(McpToolArguments):
    """List what has changed, the newest first: the old value and the new, each with the passage that says so."""

    since: _ShortText = Field(None, description='Nothing before this: 2026-03-02, or "last month".')
    limit: int = Field(20, ge=1, le=100)


@_tool("remember", "write")
class McpRememberArguments(McpToolArguments):
    """Store one decision, convention or preference that a later conversation will need. Always pass subject, attribute
    and value: a new value for the same subject and attribute replaces the old one, while without them both may stay.

    Example: text "We moved from MySQL to Postgres for its JSON indexes.", subject "we", attribute "database",
    value "Postgres".

    Reuse the subject and attribute that `facts` shows for the same matter. If the result lists a fact that
    yours should have replaced, call again with `replaces`. It is stored as your word, not the user's. Store no
    secrets, and nothing that the code already says."""

    text: str = Field(description="One sentence that stands alone, with the reason if there is one.")
    subject: _ShortText = Field(
        None, description="`we` for the project as a whole, `user` for the user, or a name such as `billing service`."
    )
    attribute: _ShortText = Field(
        None, description="The matter, without the choice: `database`, `deploy day`, or `tool for tests`."
    )
    value: str | None = Field(None, description="The choice alone, in a few words: `Postgres`.")
    replaces: _ShortText = Field(None, description="A fact that this replaces under other names, such as fact_3.")
    many: bool = Field(False, description="True if several values hold at once, as with supported browsers.")
    kind: Literal[*DEFAULT_HALF_LIVES] | None = Field(  # type: ignore[valid-type]
        None, description=f"Only for what goes stale unless it is said again: {_DECAYING_KINDS}."
    )
    confidence: float = Field(1, ge=0, le=1, description="Under 1 if you inferred it.")
    time: _ShortText = Field(None, description="When it became true, if not now: 2026-03-02.")


@_tool("forget", "erase")
class McpForgetArguments(McpToolArguments):
    """Erase text and all that was derived from it, for good. Use it only when the user asks to have something erased.
    For a decision that has changed, use `remember`, which keeps the history."""

    # Ignoring a misspelt `dry_run` or condition would erase more than was meant.
    model_config = ConfigDict(extra="forbid")

    ids: list[Annotated[str, Field(pattern=r"^(chunk|fact)_[0-9]+$")]] = Field(
        default_factory=list, max_length=100, description="Such as chunk_12 or fact_3."
    )
    matching: _Query | None = Field(None, description="The sentences that have these whole words.")
    partial: bool = Field(False, description="Match inside longer words too.")
    dry_run: bool = Field(False, description="Only list what would go. Do this first when you match a text.")
