"""Match entry rules to passports. The passport is part of a rule's attribute: "entry rule (Irish passport)"."""

import re

from stilltrue.facts.reader import FactReader
from stilltrue.observations import USER
from stilltrue.store.facts import facts, observations
from stilltrue.text.terms import split_words

_NAMES = {
    "British": ("british", "uk", "unitedkingdom", "britain", "greatbritain", "english", "scottish", "welsh"),
    "US": ("us", "usa", "american", "unitedstates", "unitedstatesofamerica"),
}
_IN_AN_ATTRIBUTE = re.compile(r"\((.+?) passport\)", re.IGNORECASE)
_MAX_PASSPORTS = 20


def normalize_nationality(stated: str) -> str:
    bare = re.sub(r"(?i)^(?:an?|the) | (?:passports?|citizen(?:ship)?)$", "", stated.strip())
    return next((name for name, others in _NAMES.items() if "".join(split_words(bare)) in others), bare)


def passport_in_attribute(attribute: str | None) -> str | None:
    return normalize_nationality(found[1]) if (found := _IN_AN_ATTRIBUTE.search(attribute or "")) else None


def is_for_other_passport(reader: FactReader, attribute: str | None, question: str) -> bool:
    """Return whether the rule is for a passport other than those in the question or, if none, the user's own."""
    if not (passport := passport_in_attribute(attribute)):
        return False
    periods = facts.valid_at(reader.tx, USER, "passport", reader.at, _MAX_PASSPORTS)
    stated = observations.subject_attribute_values(reader.tx, [fact.wording for fact in periods])
    asked = [word for word in re.findall(r"(\w+) (?:passport|citizen|national)", question) if word[0].isupper()]
    relevant = asked or [value for _, _, value in stated.values()]
    return bool(relevant) and passport.casefold() not in (normalize_nationality(name).casefold() for name in relevant)
