"""What a sentence claims, before it is judged against what is known."""

from typing import Literal, NamedTuple

from stilltrue.results.search import TimeRange


class FactClaim(NamedTuple):
    act: Literal["state", "retract"]
    subject: str
    """Empty for a note, like the attribute."""
    attribute: str
    value: str | None
    sentence: str = ""
    """It says this claim alone, so that it stays true when another of the same sentence has ended."""
    many: bool = False


class Sentence(NamedTuple):
    """One sentence."""

    text: str
    claims: list[FactClaim]
    told: str
    """Its part that tells something, without a lead-in or a question. It may be empty."""
    asked: str = ""
    concerns: tuple[str, ...] = ()
    """The attributes whose values it may change. There are some if it is news."""
    has_lead_in: bool = False
    """It opens with words such as "remember that"."""
    news: float = 0.0
    """The probability that it tells of a change."""
    period: TimeRange | None = None
    """When it says that the change was made."""


def make_note_claim(text: str) -> FactClaim:
    return FactClaim("state", "", "", None, text)
