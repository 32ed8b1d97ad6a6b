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
    author, text, question_words = candidate.chunk.author, candidate.passage.text, split_words(question)
    if not author or candidate.is_users or author == "assistant" or content_terms(author) & content_terms(question):
        return None
    position = candidate.best_span.start
    sentence = next(text[start:end] for start, end in sentence_spans(text) if position < end or end == len(text))
    words = split_words(sentence)
    shares_verb = _terms_after("i", words) & _terms_after("i", question_words)
    if shares_verb or _terms_after("my", words) & content_terms(question):
        return "theirs"
    # A partner's or a flatmate's "our" includes the user, and a friend's does not.
    return "perhaps theirs" if _terms_after("our", words) & _terms_after("my", question_words) else None


def is_author_the_answer(question: str, candidate: AnswerCandidate) -> bool:
    """Return whether the question asks who did something and the passage's author says "I" did it."""
    question_words, text = split_words(question), candidate.passage.text
    asks_who_did = len(question_words) >= 2 and question_words[0] == "who" and question_words[1] not in STOP_WORDS
    if not asks_who_did or candidate.coverage < _MIN_COVER:
        return False
    sentences = (text[start:end] for start, end in sentence_spans(text))
    return bool(candidate.chunk.author) and any(_says_i_did(sentence, question_words[1]) for sentence in sentences)


def _says_i_did(sentence: str, verb: str) -> bool:
    words = [word for word in split_words(sentence) if word not in _BETWEEN]
    return not sentence.rstrip().endswith("?") and any(
        token == "i" and stem(other) == stem(verb) and before not in _UNREAL
        for before, (token, other) in zip(["", *words], pairwise(words), strict=False)
    )


def _terms_after(pronoun: str, words: list[str]) -> set[str]:
    following = (word for place, token in enumerate(words) if token == pronoun for word in words[place + 1 :][:_REACH])
    return {stem(word) for word in following if word not in STOP_WORDS}
