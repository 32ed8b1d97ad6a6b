"""Whose value a passage gives. "My rent" in somebody else's message is their rent, whatever the reader makes of it."""

from itertools import pairwise
from typing import Literal

from stilltrue.answer.extractive.candidates import Candidate
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import stem, telling, words

# A pronoun governs the next few words: "my monthly rent", "I have adopted".
_REACH = 2
# These may stand between "I" and what I did. Any other word may deny it or put it off.
_BETWEEN = frozenset({"have", "ve", "just"})
# Before "I", an auxiliary or a conjunction of condition makes a question or a supposition of what follows.
_UNREAL = frozenset("should shall can could would will may might must do did if unless whether until wish".split())
_LEAST_COVER = 0.7


def whose(question: str, candidate: Candidate) -> Literal["theirs", "perhaps theirs"] | None:
    """`None` unless another person wrote it, and speaks there of their own."""
    author, text, asked = candidate.chunk.author, candidate.passage.text, words(question)
    if not author or candidate.is_users or author == "assistant" or not telling(author).isdisjoint(telling(question)):
        return None
    said = words(
        next(text[start:end] for start, end in sentence_spans(text) if candidate.span.start < end or end == len(text))
    )
    if _after("my", said) & telling(question) or _after("i", said) & _after("i", asked):
        return "theirs"
    # A partner's or a flatmate's "our" includes the user, and a friend's does not.
    return "perhaps theirs" if _after("our", said) & _after("my", asked) else None


def answers_who(question: str, candidate: Candidate) -> bool:
    """The question asks who did something, and the passage's author says "I" did."""
    asked, text = words(question), candidate.passage.text
    if len(asked) < 2 or asked[0] != "who" or asked[1] in STOP_WORDS or candidate.cover < _LEAST_COVER:
        return False
    sentences = (text[start:end] for start, end in sentence_spans(text))
    return bool(candidate.chunk.author) and any(_says_i_did(sentence, asked[1]) for sentence in sentences)


def _says_i_did(sentence: str, verb: str) -> bool:
    said = [word for word in words(sentence) if word not in _BETWEEN]
    return not sentence.rstrip().endswith("?") and any(
        one == "i" and stem(other) == stem(verb) and before not in _UNREAL
        for before, (one, other) in zip(["", *said], pairwise(said), strict=False)
    )


def _after(pronoun: str, said: list[str]) -> set[str]:
    following = (word for place, one in enumerate(said) if one == pronoun for word in said[place + 1 :][:_REACH])
    return {stem(word) for word in following if word not in STOP_WORDS}
