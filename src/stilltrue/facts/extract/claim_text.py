"""Split a tagged sentence into its statement and its question, and word each claim as a sentence of its own."""

import re
from collections.abc import Iterator
from itertools import chain, groupby, pairwise

from stilltrue.facts.extract.claims import FactClaim, make_note_claim
from stilltrue.facts.slots import WE_SUBJECT
from stilltrue.models.statements.encoding import TOKEN_ROLES, CharSpan
from stilltrue.models.statements.model import TaggedText, TaggedValue
from stilltrue.observations import USER
from stilltrue.text.terms import content_terms

_CLAUSE_BOUNDARY = re.compile(r"\s*[;,]\s+(?:(?:and|but|so) )?| (?:and|but|so|or|nor|[-–—]) ", re.IGNORECASE)
# After a clause boundary, these words open a clause that can stand alone.
_OWN_SUBJECT = re.compile(r"(?:I|we|my|our|the|(?-i:[A-Z]))(?:\b|\w)", re.IGNORECASE)
_WORD = re.compile(r"\S+")
_MIN_NOTE_WORDS = 3
_VERBS = frozenset(("likes", "dislikes", "avoids", "owns", "uses", "speaks", "plays"))

_TaggedClaim = tuple[FactClaim, TaggedValue]


def split_statement_and_question(
    text: str, sentence: CharSpan, tags: TaggedText, values: list[CharSpan]
) -> tuple[CharSpan, str, bool]:
    """Return the span of the statement, the words of the question, and whether a lead-in precedes the statement."""
    spans = [word.span() for word in _WORD.finditer(text, *sentence)]
    roles = [
        "told" if any(start < span[1] and span[0] < end for start, end in values) else tags.likeliest_role(span)
        for span in spans
    ]
    statement = [span for span, role in zip(spans, roles, strict=True) if role == TOKEN_ROLES[0]]
    if not statement:
        return (sentence[0], sentence[0]), text[slice(*sentence)], False
    start, end = statement[0][0], statement[-1][1]
    outside = [(span, role) for span, role in zip(spans, roles, strict=True) if not start <= span[0] < end]
    asked = " ".join(text[slice(*span)] for span, role in outside if role == "asked")
    return (start, end), asked, any(role == "idle" and span[0] < start for span, role in outside)


def capitalize_and_punctuate(text: str) -> str:
    text = " ".join(text.split()).strip(" ,;:-–—")
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "!", "?")) else ".")


def assign_claim_sentences(
    text: str, statement: CharSpan, stated: list[_TaggedClaim], values: list[CharSpan]
) -> list[FactClaim]:
    """Return the claims, each with its own sentence, and then a note for each independent clause with no value."""
    # A group is a list of values for one slot, as in "I speak Welsh and French".
    groups = [list(group) for _, group in groupby(stated, key=lambda pair: pair[0][:3])]
    claims: list[FactClaim] = []
    notes = []
    for start, end in _split_clauses(text, statement, list(map(_group_span, groups)), values):
        in_clause = [group for group in groups if start <= _group_span(group)[0] < end]
        claims += _word_claims(text, statement, (start, end), in_clause)
        has_a_value = any(start <= span[0] < end for span in values)
        if groups and not has_a_value and len(text[start:end].split()) >= _MIN_NOTE_WORDS:
            notes.append(make_note_claim(capitalize_and_punctuate(text[start:end])))
    return claims + notes


def _group_span(group: list[_TaggedClaim]) -> CharSpan:
    return group[0][1].span[0], group[-1][1].span[1]


def _split_clauses(text: str, statement: CharSpan, groups: list[CharSpan], values: list[CharSpan]) -> list[CharSpan]:
    """Cut before each clause that has its own subject, and between groups. Never cut inside a value or a group."""
    boundaries = [
        match.span()
        for match in _CLAUSE_BOUNDARY.finditer(text, *statement)
        if not any(start < match.end() and match.start() < end for start, end in values)
    ]
    cuts = [cut for cut in boundaries if re.search(r"\w|;", text[slice(*cut)]) and _OWN_SUBJECT.match(text, cut[1])]
    cuts = [cut for cut in cuts if not any(start < cut[0] < end for start, end in groups)]
    for before, after in pairwise(groups):
        between = [cut for cut in boundaries if before[1] <= cut[0] and cut[1] <= after[0]]
        if between and not set(between) & set(cuts):
            cuts.append(between[-1])
    edges = [statement[0], *chain.from_iterable(sorted(cuts)), statement[1]]
    return list(zip(edges[::2], edges[1::2], strict=True))


def _word_claims(
    text: str, statement: CharSpan, clause: CharSpan, groups: list[list[_TaggedClaim]]
) -> Iterator[FactClaim]:
    """Word each claim in the clause's own words where they make a whole sentence, and otherwise from its slot."""
    start, end = clause
    for position, group in enumerate(groups):
        first, last = _group_span(group)
        for claim, tagged in group:
            lead, value = text[start:first], text[slice(*tagged.span)]
            if len(groups) > 1:  # In "I work at Acme as a designer", only the first claim can keep its words.
                words, is_whole = lead + value, position == 0 and start == statement[0]
            else:
                words = lead + value + text[last:end]
                is_whole = start == statement[0] or bool(_OWN_SUBJECT.match(words))
                if not is_whole and (pronoun := re.match(r"(?i)(?:I|we)\b(?! ?['’]| am)", text[statement[0] :])):
                    is_whole = tagged.subject in ("I", "we") and bool(content_terms(lead))
                    words = f"{pronoun[0]} {words}"
            is_whole = is_whole and words.strip(" .,!") != value
            yield claim._replace(sentence=capitalize_and_punctuate(words) if is_whole else claim_to_sentence(claim))


def claim_to_sentence(claim: FactClaim) -> str:
    subject = claim.subject.replace(f"{USER}'s ", "my ")
    if claim.attribute in _VERBS:
        pronoun = {USER: "I", WE_SUBJECT: "We"}.get(claim.subject)
        verb = claim.attribute.removesuffix("s") if pronoun else claim.attribute
        return capitalize_and_punctuate(f"{pronoun or subject} {verb} {claim.value}")
    owner = {USER: "My", WE_SUBJECT: "Our"}.get(claim.subject, f"{subject}'s")
    return capitalize_and_punctuate(f"{owner} {claim.attribute} is {claim.value}")
