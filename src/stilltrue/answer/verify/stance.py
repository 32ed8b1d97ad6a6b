"""Tells whether an English sentence denies something, puts it in the past, or claims it of the user."""

import re

from stilltrue.text.english import STOP_WORDS
from stilltrue.text.terms import content_terms, split_words, stem

NEGATION_PATTERN = re.compile(r"\b(?:not|no|never|nothing|none|neither|nor|cannot|unable)\b|n['’]t\b", re.IGNORECASE)
_DENIES_SOFTLY = re.compile(
    r"\b(?:non-?\w+|un\w{4,}|without|fail\w*|refus\w+|declin\w+|lack\w*|avoid\w*|against)\b", re.I
)
_SKIPPED_WORDS = STOP_WORDS | {"longer", "want", "plan", "going", "really", "yet"}
_REFUSES = re.compile(r"\b(?:refus|declin|reject|cancel|fail)\w*", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[,;:.!?()\n]| (?:and|but|while|whereas|so|because) ", re.IGNORECASE)
_PAST = re.compile(
    r"\b(?:no longer|any ?more|previous\w*|former\w*|until|before|earlier|was|were|had|did|as of|old|from|left"
    r"|quit|once|drove|held|went|(?!stated|mentioned|noted|based|located|situated|employed|registered|married)\w{2,}ed)\b",
    re.IGNORECASE,
)
_PRESENT = re.compile(r"\b(?:currently|still|at present|nowadays|these days|(?:is|are) (?:now )?\w+ed)\b", re.I)
_HAS_A_SUBJECT = re.compile(r"\b(?:you|your|I|we|it|he|she|they|is|are|now|has|have|lives?|works?|uses?)\b", re.I)
_START = r"(?:^\W*|[,;:] |\b(?:and|but|so|because|since|as|that|yes|no) )"
_OF_THE_USER = re.compile(
    rf"{_START}you\b(?!(?: \w+ly| also| just| then)?(?: (?:can|could|should|may|might|will|would|must|need|want|have to"
    r"|get|don['’]t (?:need|have to)|are (?:welcome|right))|['’](?:ll|d|re (?:welcome|right)))\b)"
    rf"|{_START}your\b|\b(?:is|was|are|were) your\b"
    r"|\b(?:your|the) (?:notes?|memory|records?|messages?|mail|calendar|history|evidence|user)\b"
    r"|\byou (?:\w+ly )?(?:said|told|wrote|mentioned|read|saw|went|met|bought|paid|got|were|had)\b"
    r"|\bI(?:['’]ve| have|['’]ll| will)? (?:noted|saved|stored|remember\w*|recall|found)\b",
    re.IGNORECASE,
)
_GERMAN = frozenset("der die das und ist wurde nicht ein eine dein deine du sich mit für vom zum möchte hat".split())
_ENGLISH = frozenset(
    """the and of to is was you your it for with that at what when where who did my i which how why whose does are were
    has have can should would we our she his they this there any about from""".split()
)


def contradicts(claim: str, source: str) -> bool:
    """Return whether one text denies the very word that the other affirms."""
    claim_yes, claim_no = _affirmed_and_denied_terms(claim)
    source_yes, source_no = _affirmed_and_denied_terms(source)
    is_all_affirmed = not (NEGATION_PATTERN.search(source) or _DENIES_SOFTLY.search(source) or _REFUSES.search(source))
    if is_all_affirmed and (claim_no & source_yes or _REFUSES.search(claim)):
        return True
    return bool((source_no - source_yes) & claim_yes) and not (claim_no or _DENIES_SOFTLY.search(claim))


def is_stated_as_past(claim: str, value: frozenset[str] | set[str]) -> bool:
    """Return whether each clause with the value is in the past or, if no clause has it, the whole sentence is."""
    is_past, verdicts = False, []
    for clause in _CLAUSE_END.split(claim):
        is_marked = bool(_PAST.search(clause) or NEGATION_PATTERN.search(clause)) and not _PRESENT.search(clause)
        # The second of "lived in Porto and Faro" has the tense of the first.
        is_past = is_marked or (is_past and not _HAS_A_SUBJECT.search(clause) and not _PRESENT.search(clause))
        if not content_terms(clause).isdisjoint(value):
            verdicts.append(is_past)
    return all(verdicts) if verdicts else bool(_PAST.search(claim)) and not _PRESENT.search(claim)


def is_stated_as_current(claim: str) -> bool:
    return bool(_PRESENT.search(claim))


def is_claim_about_user(claim: str) -> bool:
    """Return whether the sentence states something about the user. Advice does not count."""
    return bool(_OF_THE_USER.search(claim))


def is_non_english(text: str) -> bool:
    present = set(split_words(text))
    return len(present) > 2 and present.isdisjoint(_ENGLISH)


def is_german(text: str) -> bool:
    """Detect German, where every noun is capitalised and so capitals do not mark names."""
    return not _GERMAN.isdisjoint(text.lower().split())


def _affirmed_and_denied_terms(text: str) -> tuple[set[str], set[str]]:
    """Return the affirmed terms, and the first term after each negation."""
    affirmed, denied = set[str](), set[str]()
    for clause in _CLAUSE_END.split(text):
        clause = re.sub(r"(?i)\bnot (?:only|just)\b|\bcan['’]t (?:wait|believe)\b", "", clause)
        before, *after = NEGATION_PATTERN.split(clause)
        affirmed |= content_terms(before)
        for part in after:
            denied.update([stem(word) for word in split_words(part) if word not in _SKIPPED_WORDS][:1])
    return affirmed, denied
