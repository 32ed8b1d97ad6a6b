"""The plainest statements, which need no model: "I live in Oslo." A sentence must have one of the forms as a whole."""

import re
from functools import cache

from stilltrue.facts import vocabulary
from stilltrue.facts.extract.claims import FactClaim
from stilltrue.facts.places import home_places
from stilltrue.facts.slots import WE_SUBJECT
from stilltrue.observations import USER
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.terms import split_words

_MAX_SENTENCE_CHARACTERS = 120
_NAME = r"[A-Z][\w'&-]*(?: [A-Z][\w'&-]*){0,2}"
_PARTS = {
    "who": rf"(?P<who>I|We|The user|{_NAME})(?P<ended> no longer)?",
    "I am": r"(?P<who>I)(?:'m| am)(?P<ended> no longer)?",
    "name": rf"(?P<value>{_NAME})",
    "tool": rf"(?P<value>{_NAME}|[a-z]+)",
    "old": rf"(?P<old>{_NAME}|[a-z]+)",
    "word": r"(?P<value>[a-z]+)",
    "figure": r"(?P<value>[$€£¥+]?\d[\d.,:-]*(?: \d[\d-]*)*)",
    "words": r"(?P<named>[a-z]+(?: [a-z]+)?)",
}
_SPEAKERS = {"I": USER, "The user": USER, "We": WE_SUBJECT}


def match_claims(sentence: str) -> list[FactClaim]:
    text = sentence.replace("’", "'").strip().removesuffix(".").removesuffix(" now")
    matches = (
        (pattern.fullmatch(text), attribute)
        for pattern, attribute in _patterns()
        if len(text) <= _MAX_SENTENCE_CHARACTERS
    )
    match, attribute = next((pair for pair in matches if pair[0]), (None, ""))
    found = {name: part or "" for name, part in match.groupdict().items()} if match else {}
    who, named, value, old = found.get("who", "I"), found.get("named", ""), found.get("value", ""), found.get("old")
    subject, attribute = _SPEAKERS.get(who, who), vocabulary.canonical_attribute_name(attribute.format(named))
    own = split_words(f"{named} {'' if who in _SPEAKERS else who} {value if value.islower() else ''}")
    if not value or STOP_WORDS.intersection(own) or vocabulary.word_list("not current").intersection(own):
        return []
    if (known := vocabulary.find_attribute(named)) and known.is_person:
        return []  # "My wife is 34" names no wife.
    if attribute == vocabulary.HOME_ATTRIBUTES[0]:
        if not home_places.is_well_known(value) or (who == "We" and vocabulary.tool_category(value)):
            return []
        subject, attribute = USER if subject == WE_SUBJECT else subject, home_places.home_attribute_for(value)
    claim = FactClaim("retract" if found.get("ended") else "state", subject, attribute, value, sentence.strip())
    if old is None:
        return [claim]
    claim = claim._replace(attribute=vocabulary.tool_category(value) or "")
    is_of_one_sort = claim.attribute and claim.attribute == vocabulary.tool_category(old) and claim.act == "state"
    return [claim, claim._replace(act="retract", value=old)] if is_of_one_sort else []


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    forms = vocabulary.load_toml("vocabulary")["plain"].items()
    return [(re.compile(re.sub(r"\{(.+?)\}", lambda part: _PARTS[part[1]], form)), slot) for form, slot in forms]
