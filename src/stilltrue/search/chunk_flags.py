"""Flags that say what kind of question a chunk could answer."""

import re
from enum import IntFlag


class ChunkFlag(IntFlag):
    ASKS = 1
    """The chunk ends in a question, so the answer is probably in the next chunk."""
    TIME = 2
    NUMBER = 4
    FIRST_PERSON = 8
    LEANS_BACK = 16
    """The chunk opens with a pronoun, so its subject is in the previous chunk."""


_PATTERNS = {
    ChunkFlag.ASKS: re.compile(r"[?？][^.!?]{0,160}$"),
    ChunkFlag.TIME: re.compile(
        r"\b(?:yesterday|today|tomorrow|tonight|ago|recently|(?:mon|tues|wednes|thurs|fri|satur|sun)day|weekend"
        r"|january|february|march|april|june|july|august|september|october|november|december|may \d+|\d+ may"
        r"|(?:last|next|this|past) (?:night|week|month|year|spring|summer|autumn|fall|winter|morning|evening"
        r"|mon|tues?|wed|thu|thurs|fri|sat|sun)|(?:hours|days|weeks|months|years|century)|\d+ ?[ap]m"
        r"|1\d{3}s?|20\d\d|\d\d?:\d\d)\b"
    ),
    ChunkFlag.NUMBER: re.compile(
        r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|thirty|forty|fifty"
        r"|hundreds?|thousands?|millions?|dozen|half|twice)\b"
    ),
    ChunkFlag.FIRST_PERSON: re.compile(r"\b(?:i|my|we|our)\b"),
    ChunkFlag.LEANS_BACK: re.compile(r"^(?:he|she|it|they|this|these|his|her|its|their)\b"),
}
_QUESTION_PATTERNS = {
    ChunkFlag.TIME: re.compile(
        r"^\W*(?:\w+ )?when\b|\b(?:what|which) (?:year|month|day|date|time|decade|century)\b|\bhow long\b"
        r"|\bhow many (?:days|weeks|months|years)\b"
    ),
    ChunkFlag.NUMBER: re.compile(
        r"\bhow (?:many|much|old|long|far|big|large|high|often)\b|\bwhat (?:percent|percentage|number|age)\b"
    ),
}


def compute_chunk_flags(text: str) -> int:
    lower = text.lower()
    return sum(flag for flag, pattern in _PATTERNS.items() if pattern.search(lower))


def expected_answer_flags(question: str) -> int:
    lower = question.lower()
    return sum(flag for flag, pattern in _QUESTION_PATTERNS.items() if pattern.search(lower))
