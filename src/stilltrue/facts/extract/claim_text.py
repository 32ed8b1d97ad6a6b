"""Cut a tagged sentence into what it tells and what it asks, and give each of its claims a sentence of its own."""

import re
from itertools import groupby, pairwise

from stilltrue.facts.extract.claims import FactClaim, make_note_claim
from stilltrue.facts.slots import WE_SUBJECT
from stilltrue.models.statements.encoding import TOKEN_ROLES, CharSpan
from stilltrue.models.statements.model import TaggedText, TaggedValue
from stilltrue.observations import USER
from stilltrue.text.terms import content_terms

_CLAUSE_BOUNDARY = re.compile(r"\s*[;,]\s+(?:(?:and|but|so) )?| (?:and|but|so|or|nor|[-–—]) ", re.IGNORECASE)
# After a joint, this opens a clause that can stand alone.
_OWN_SUBJECT = re.compile(r"(?:I|we|my|our|the|(?-i:[A-Z]))(?:\b|\w)", re.IGNORECASE)
_MIN_NOTE_WORDS = 3
_VERBS = frozenset(("likes", "dislikes", "avoids", "owns", "uses", "speaks", "plays"))
_POSSESSIVE = "'s "


def split_statement_and_question(
    text: str, sentence: CharSpan, tags: TaggedText, values: list[CharSpan]
) -> tuple[CharSpan, str, bool]:
    """The place of its told part, the words that ask, and whether a lead-in comes before what is told."""
    spans = [
        (sentence[0] + word.start(), sentence[0] + word.end()) for word in re.finditer(r"\S+", text[slice(*sentence)])
    ]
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


def format_as_sentence(text: str) -> str:
    text = " ".join(text.split()).strip(" ,;:-–—")
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "!", "?")) else ".")


def assign_claim_sentences(
    text: str, statement: CharSpan, stated: list[tuple[FactClaim, TaggedValue]], values: list[CharSpan]
) -> list[FactClaim]:
    """The claims that state a value, and then a note for each clause that stands alone and has none."""
    joints = [
        joint.span()
        for joint in _CLAUSE_BOUNDARY.finditer(text, *statement)
        if not any(start < joint.end() and joint.start() < end for start, end in values)
    ]
    groups = [list(group) for _, group in groupby(stated, key=lambda pair: pair[0][:3])]
    cuts = [joint for joint in joints if re.search(r"\w|;", text[slice(*joint)]) and _OWN_SUBJECT.match(text, joint[1])]
    lists = [(group[0][1].span[0], group[-1][1].span[1]) for group in groups]
    cuts = [cut for cut in cuts if not any(start < cut[0] < end for start, end in lists)]
    for before, after in pairwise(lists):
        between = [joint for joint in joints if before[1] <= joint[0] and joint[1] <= after[0]]
        if between and not set(between) & set(cuts):
            cuts.append(between[-1])
    edges = [statement[0], *(edge for cut in sorted(cuts) for edge in cut), statement[1]]
    claims, notes = [], []
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        own = [(group, span) for group, span in zip(groups, lists, strict=True) if start <= span[0] < end]
        for place, (group, (first, last)) in enumerate(own):
            for claim, tagged in group:
                words = f"{text[start:first]}{text[slice(*tagged.span)]}{text[last:end]}"
                is_whole = len(own) == 1 and (start == statement[0] or _OWN_SUBJECT.match(words))
                if len(own) > 1 and not place:  # "I work at Acme as a designer"
                    words = words[: first - start] + text[slice(*tagged.span)]
                    is_whole = start == statement[0]
                elif (
                    len(own) == 1
                    and not is_whole
                    and (opener := re.match(r"(?i)(?:I|we)\b(?! ?['’]| am)", text[statement[0] :]))
                ):
                    is_whole = tagged.subject in ("I", "we") and bool(content_terms(text[start:first]))
                    words = f"{opener[0]} {words}"
                is_whole = is_whole and words.strip(" .,!") != text[slice(*tagged.span)]
                claims.append(
                    claim._replace(sentence=format_as_sentence(words) if is_whole else claim_to_sentence(claim))
                )
        has_a_value = any(start <= span[0] < end for span in values)
        if groups and not has_a_value and len(text[start:end].split()) >= _MIN_NOTE_WORDS:
            notes.append(make_note_claim(format_as_sentence(text[start:end])))
    return claims + notes


def claim_to_sentence(claim: FactClaim) -> str:
    if claim.attribute in _VERBS:
        who = {USER: "I", WE_SUBJECT: "We"}.get(claim.subject)
        verb = claim.attribute.removesuffix("s") if who else claim.attribute
        return format_as_sentence(f"{who or claim.subject.replace(USER + _POSSESSIVE, 'my ')} {verb} {claim.value}")
    owner = {USER: "My", WE_SUBJECT: "Our"}.get(claim.subject) or claim.subject.replace(
        USER + _POSSESSIVE, "my "
    ) + "'s"
    return format_as_sentence(f"{owner} {claim.attribute} is {claim.value}")
