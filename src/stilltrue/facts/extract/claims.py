"""The claims that are read from a sentence, before they are compared with stored facts."""

from typing import Literal, NamedTuple

from stilltrue.results.search import TimeRange


class FactClaim(NamedTuple):
    act: Literal["state", "retract"]
    subject: str
    """Empty for a note, as is the attribute."""
    attribute: str
    value: str | None
    sentence: str = ""
    """A sentence with only this claim, so that it stays true when another claim of the original ends."""
    many: bool = False


class Sentence(NamedTuple):
    """A sentence of a message, with the claims read from it."""

    text: str
    claims: list[FactClaim]
    statement: str
    """The part that states something, without a lead-in or a question. May be empty."""
    question: str = ""
    concerns: tuple[str, ...] = ()
    """The attributes whose values the sentence may change. Never empty if it reports a change."""
    has_lead_in: bool = False
    """Whether the sentence opens with words such as "remember that"."""
    change_probability: float = 0.0
    """The probability that the sentence reports a change."""
    period: TimeRange | None = None
    """When the change happened, if the sentence says so."""


def make_note_claim(text: str) -> FactClaim:
    return FactClaim("state", "", "", None, text)
