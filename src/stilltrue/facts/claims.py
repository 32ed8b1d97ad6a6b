"""What a clause claims, before it is set against what is known."""

from typing import Literal, NamedTuple


class Claim(NamedTuple):
    act: Literal["state", "retract"]
    subject: str
    """Empty for a note. A retraction of one has the words that are denied as its value."""
    attribute: str
    value: str | None
    beside: bool = False
    """It is said to hold as well as what does."""
    is_change: bool = False
    """It tells of a move or a switch."""
    old: str | None = None
    """The value that it says it replaces."""
    if_held: bool = False
    """A retraction that is only one if the value is known: "I left Acme", "I eat fish"."""
    sentence: str = ""
    many: bool = False
    is_given: bool = False
    """The caller named its slot."""
