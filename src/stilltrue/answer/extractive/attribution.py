"""Decides whose value a passage gives. "My rent" in somebody else's message is their rent, not the user's."""

from itertools import pairwise
from typing import Literal

from stilltrue.answer.extractive.candidates import AnswerCandidate
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.sentences import sentence_spans
from stilltrue.text.terms import content_terms, split_words, stem

# A pronoun governs the next few words: "my monthly rent", "I have adopted".
_REACH = 2
# These may stand between "I" and what I did. Any other word may deny it or put it off.
_BETWEEN = frozenset({"have", "ve", "just"})
# Before "I", an auxiliary or a conjunction of condition makes a question or a supposition of what follows.
_UNREAL = frozenset("should shall can could would will may might must do did if unless whether until wish".split())
_MIN_COVER = 0.7


def value_owner(question: str, candidate: AnswerCandidate) -> Literal["theirs", "perhaps theirs"] | None:
    """Return `None` unless another person wrote the passage and speaks there about themselves."""
    author, text, asked = candidate.chunk.author, candidate.passage.text, split_words(question)
    if not author or candidate.is_users or author == "assistant" or content_terms(author) & content_terms(question):
        return None
    position = candidate.best_span.start
    said = split_words(
        next(text[start:end] for start, end in sentence_spans(text) if position < end or end == len(text))
    )
    if _terms_after("my", said) & content_terms(question) or _terms_after("i", said) & _terms_after("i", asked):
        return "theirs"
    # A partner's or a flatmate's "our" includes the user, and a friend's does not.
    return "perhaps theirs" if _terms_after("our", said) & _terms_after("my", asked) else None


def is_author_the_answer(question: str, candidate: AnswerCandidate) -> bool:
    """Return whether the question asks who did something and the passage's author says "I" did it."""
    asked, text = split_words(question), candidate.passage.text
    if len(asked) < 2 or asked[0] != "who" or asked[1] in STOP_WORDS or candidate.cover < _MIN_COVER:
        return False
    sentences = (text[start:end] for start, end in sentence_spans(text))
    return bool(candidate.chunk.author) and any(_says_i_did(sentence, asked[1]) for sentence in sentences)


def _says_i_did(sentence: str, verb: str) -> bool:
    said = [word for word in split_words(sentence) if word not in _BETWEEN]
    return not sentence.rstrip().endswith("?") and any(
        one == "i" and stem(other) == stem(verb) and before not in _UNREAL
        for before, (one, other) in zip(["", *said], pairwise(said), strict=False)
    )


def _terms_after(pronoun: str, said: list[str]) -> set[str]:
    following = (word for place, one in enumerate(said) if one == pronoun for word in said[place + 1 :][:_REACH])
    return {stem(word) for word in following if word not in STOP_WORDS}
