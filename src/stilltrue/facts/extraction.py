"""From plain English to claims, with no language model. What is in doubt is left out."""

import re
from typing import NamedTuple

from stilltrue.facts import possessives, predicates, rephrasing, values
from stilltrue.facts.claims import Claim
from stilltrue.facts.clauses import Clause, sentences
from stilltrue.facts.rephrasing import NAME
from stilltrue.facts.slots import WE
from stilltrue.facts.vocabulary import attribute_named
from stilltrue.observations import USER
from stilltrue.recall.english import STOP_WORDS
from stilltrue.recall.periods import Calendar
from stilltrue.results.search import Period

# Nobody states one lasting fact at greater length, and the patterns' work stays bounded.
LONGEST_CLAUSE = 300

_SELF = re.compile(r"(I|we|the user|user) (.+)", re.IGNORECASE)
_OWNER = re.compile(r"(my|our|the user's|user's) (.+)", re.IGNORECASE)
_OTHERS = re.compile(r"((?:[Tt]he )?[^\s,']+(?: [^\s,']+){0,3}?)(?:'s|(?<=s)') (.+)")
# People leave out the "I" before these.
_BARE_VERB = re.compile(
    r"(?:(?:just|finally|officially|recently|now) )?(?:moved|relocated|switched|migrated|ditched|dropped|quit|left"
    r"|joined|been|cancell?ed|allergic|based|living|working|using|not \w+ any ?more"
    r"|started|stopped|got|gave|went|sold|bought"
    r"|changed|broke|turned|cut|no longer)\b",
    re.IGNORECASE,
)


class Said(NamedTuple):
    """One sentence."""

    text: str
    claims: list[Claim]
    rest: list[str]
    """Its clauses that claim nothing."""
    questions: list[str]
    period: Period | None
    """When it says that the change was made."""


def extract(text: str, calendar: Calendar, *, first_person: bool, loosely: bool) -> list[Said]:
    """`first_person` is whether "I" is the user. `loosely` is for a text that the user has asked to have kept."""
    found = []
    is_lower = text.islower()
    for sentence in sentences(text):
        claims, rest, period, speaker = [], [], None, None
        for clause in sentence.clauses:
            made: list[Claim] = []
            is_read = clause.asserted and len(clause.text) <= LONGEST_CLAUSE
            bare = rephrasing.without_remarks(clause.text) if is_read else ""
            said, when = rephrasing.undated(rephrasing.spelt_out(bare), calendar)
            if said:
                made, subject = _read(said, speaker, is_lower, loosely)
                whole = subject + (clause.text[0].lower() + clause.text[1:] if subject else clause.text)
                if not first_person and re.search(r"\b(?:I|my|we|our|me)\b", whole, re.IGNORECASE):
                    made = []
                claims += [_worded(claim, made, clause, whole, len(sentence.clauses) == 1) for claim in made]
                period = period or (when if made else None)
            if opener := re.match(rf"(?:I|[Ww]e|i|{NAME})\b(?= [a-z]|')", clause.text):
                speaker = opener[0] if opener[0].lower() not in ("my", "our", "the") else None
                speaker = "I" if _BARE_VERB.match(clause.text) else speaker
            if not made:
                rest.append(clause.text)
        questions = [clause.text for clause in sentence.clauses if clause.asks]
        found.append(Said(sentence.text, claims, rest, questions, period))
    return found


def _read(clause: str, speaker: str | None, is_lower: bool, loosely: bool) -> tuple[list[Claim], str]:
    """Its claims, and the subject that it borrowed, as the second clause of "I live in Porto and work at Acme" does."""
    borrowed = speaker or ("I" if _BARE_VERB.match(clause) else None)
    if borrowed == "I" and re.match(r"(?:now )?(?:allergic|based|living|working|using|not) ", clause, re.IGNORECASE):
        borrowed = "I am"
    for subject in ("", *([f"{borrowed} "] if borrowed else [])):
        text = subject + (clause[0].lower() + clause[1:] if subject else clause)
        for form in filter(None, (rephrasing.rewritten(text), text)):
            if claims := _claims(form, is_lower, loosely):
                return claims, subject
    return [], ""


def _claims(clause: str, is_lower: bool, loosely: bool) -> list[Claim]:
    if match := _OWNER.fullmatch(clause):
        return _of_something_owned(WE if match[1].lower() == "our" else USER, match[2], is_lower, loosely)
    if match := _SELF.fullmatch(clause):
        return predicates.claims_of(WE if match[1].lower() == "we" else USER, match[2], is_lower)
    if (match := _OTHERS.fullmatch(clause)) and _can_own(match[1]):
        return possessives.claims_of(match[1], match[2], is_lower, loosely=loosely)
    if not loosely:
        return []
    if clause[:4].lower() == "the ":
        # Only for such things as a password or a deadline: "the museum is huge" has no slot.
        claims = possessives.claims_of(WE, clause[4:], is_lower, loosely=False)
        return [claim for claim in claims if possessives.is_valued(claim.attribute) and claim.subject == WE]
    match = re.fullmatch(rf"({NAME}) ([a-z].+)", clause)
    if (
        match
        and _can_own(match[1])
        and re.match(r"(?:(?:now|also|still|just|no longer) )?\w+(?:s|ed|n't|left)\b", match[2])
    ):
        return predicates.claims_of(match[1], match[2], is_lower)
    return []


def _of_something_owned(owner: str, rest: str, is_lower: bool, loosely: bool) -> list[Claim]:
    if match := re.fullmatch(r"(\w+) and I (.+)", rest):
        return predicates.claims_of(WE, match[2], is_lower) if possessives.is_person(match[1]) else []
    person = re.fullmatch(rf"(\w+)(?:,? ({NAME}),?)? ([a-z].+)", rest)
    if person and possessives.is_person(person[1]) and (person[2] or not possessives.is_anyone(person[1])):
        subject = person[2] or possessives.owned(owner, person[1])
        claims = predicates.claims_of(subject, person[3], is_lower)
        if claims and claims[0].attribute != "name":
            return claims if loosely else []
    return possessives.claims_of(owner, rest, is_lower, loosely=loosely)


def _can_own(name: str) -> bool:
    parts = name.lower().removeprefix("the ").split()
    is_plain = not any(part in STOP_WORDS or part in ("let", "today", "everyone", "someone") for part in parts)
    return is_plain and (name[:4].lower() == "the " or len(parts) == 1 or values.is_name(name))


def _worded(claim: Claim, made: list[Claim], clause: Clause, whole: str, is_alone: bool) -> Claim:
    """Each value gets a sentence of its own, which stays true when another of the list has ended."""
    made = [other for other in made if not other.if_held] or [claim]
    listed = [other.value or "" for other in made if other.attribute == claim.attribute]
    if len(listed) > 1 and listed[0] in whole and listed[-1] in whole:
        whole = (
            whole[: whole.index(listed[0])] + (claim.value or "") + whole[whole.rindex(listed[-1]) + len(listed[-1]) :]
        )
    elif len(made) > len(listed) and claim.act == "state":
        whole = f"{'My' if claim.subject == USER else claim.subject + chr(39) + 's'} {claim.attribute} is {claim.value}"
    if not (is_alone and len(made) == 1):
        whole = whole[0].upper() + whole[1:].rstrip(".!") + "."
    known = attribute_named(claim.attribute)
    corrects = clause.corrects and bool(known and known.value == "relative") and len(made) == 1
    return claim._replace(sentence=whole, is_change=claim.is_change or corrects)
