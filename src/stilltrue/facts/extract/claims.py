"""What a sentence claims, before it is judged against what is known."""

from typing import Literal, NamedTuple

from stilltrue.results.search import Period


class Claim(NamedTuple):
    act: Literal["state", "retract"]
    subject: str
    """Empty for a note, like the attribute."""
    attribute: str
    value: str | None
    sentence: str = ""
    """It says this claim alone, so that it stays true when another of the same sentence has ended."""
    many: bool = False


class Said(NamedTuple):
    """One sentence."""

    text: str
    claims: list[Claim]
    told: str
    """Its part that tells something, without a lead-in or a question. It may be empty."""
    asked: str = ""
    concerns: tuple[str, ...] = ()
    """The attributes whose values it may change. There are some if it is news."""
    has_lead_in: bool = False
    """It opens with words such as "remember that"."""
    news: float = 0.0
    """The probability that it tells of a change."""
    period: Period | None = None
    """When it says that the change was made."""


def note(text: str) -> Claim:
    return Claim("state", "", "", None, text)
