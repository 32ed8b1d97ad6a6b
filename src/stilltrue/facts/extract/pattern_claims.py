"""Read simple statements, such as "I live in Oslo.", without a model. A pattern must match the whole sentence."""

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
    attribute, parts = _match_pattern(sentence.replace("’", "'").strip().removesuffix(".").removesuffix(" now"))
    who, named, value = parts.get("who", "I"), parts.get("named", ""), parts.get("value", "")
    if not value or _needs_model(who, named, value):
        return []
    subject, attribute = _SPEAKERS.get(who, who), vocabulary.canonical_attribute_name(attribute.format(named))
    if attribute == vocabulary.HOME_ATTRIBUTES[0]:
        if not home_places.is_well_known(value) or (who == "We" and vocabulary.tool_category(value)):
            return []
        subject, attribute = USER if subject == WE_SUBJECT else subject, home_places.home_attribute_for(value)
    claim = FactClaim("retract" if parts.get("ended") else "state", subject, attribute, value, sentence.strip())
    if "old" not in parts:
        return [claim]
    # "We switched from Jest to Vitest" counts only if both are known tools of one category.
    category = vocabulary.tool_category(value)
    if not category or category != vocabulary.tool_category(parts["old"]) or claim.act != "state":
        return []
    return [claim._replace(attribute=category), claim._replace(attribute=category, act="retract", value=parts["old"])]


def _match_pattern(text: str) -> tuple[str, dict[str, str]]:
    """Return the attribute and the named groups of the first pattern that matches."""
    if len(text) <= _MAX_SENTENCE_CHARACTERS:
        for pattern, attribute in _patterns():
            if match := pattern.fullmatch(text):
                return attribute, match.groupdict("")
    return "", {}


def _needs_model(who: str, named: str, value: str) -> bool:
    """Return whether the matched words suggest that the sentence is less simple than its pattern."""
    words = split_words(f"{named} {'' if who in _SPEAKERS else who} {value if value.islower() else ''}")
    if STOP_WORDS.intersection(words) or vocabulary.word_list("not current").intersection(words):
        return True
    known = vocabulary.find_attribute(named)
    return bool(known and known.is_person)  # "My wife is 34" does not give the wife's name.


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    forms = vocabulary.load_toml("vocabulary")["plain"].items()
    return [(re.compile(re.sub(r"\{(.+?)\}", lambda part: _PARTS[part[1]], form)), slot) for form, slot in forms]
