"""An entry rule is for one passport, which is part of its attribute: "entry rule (Irish passport)"."""

import re

from stilltrue.facts.reader import FactReader
from stilltrue.observations import USER
from stilltrue.store.facts import facts, observations
from stilltrue.text.terms import words

_NAMES = {
    "British": ("british", "uk", "unitedkingdom", "britain", "greatbritain", "english", "scottish", "welsh"),
    "US": ("us", "usa", "american", "unitedstates", "unitedstatesofamerica"),
}
_IN_AN_ATTRIBUTE = re.compile(r"\((.+?) passport\)", re.IGNORECASE)
_MOST = 20


def called(stated: str) -> str:
    bare = re.sub(r"(?i)^(?:an?|the) | (?:passports?|citizen(?:ship)?)$", "", stated.strip())
    return next((name for name, others in _NAMES.items() if "".join(words(bare)) in others), bare)


def named_in(attribute: str | None) -> str | None:
    return called(found[1]) if (found := _IN_AN_ATTRIBUTE.search(attribute or "")) else None


def is_anothers(fact_reader: FactReader, attribute: str | None, question: str) -> bool:
    """Whether it is a rule for a passport that the user is known not to hold, and has not asked about."""
    if not (passport := named_in(attribute)):
        return False
    held = facts.holding(fact_reader.tx, USER, "passport", fact_reader.at, _MOST)
    own = [
        called(value) for _, _, value in observations.wordings(fact_reader.tx, [one.wording for one in held]).values()
    ]
    asked = [called(word) for word in re.findall(r"(\w+) (?:passport|citizen|national)", question) if word[0].isupper()]
    return bool(asked or own) and passport.casefold() not in map(str.casefold, asked or own)
