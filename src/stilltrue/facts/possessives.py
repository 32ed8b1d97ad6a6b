""" "My X is Y", "X's Y is Z" and their like."""

import re

from stilltrue.facts import values
from stilltrue.facts.claims import Claim
from stilltrue.facts.rephrasing import trimmed
from stilltrue.facts.slots import WE
from stilltrue.facts.vocabulary import Attribute, attribute_named, name_key, place_named, word_list
from stilltrue.observations import USER
from stilltrue.recall.english import STOP_WORDS

_IS = re.compile(
    r"(?P<thing>(?:[^\s,:]+ ){1,5}?)(?P<verb>is|are|isn't|aren't|"
    r"(?:has |have |was |got )?(?:been |just )?(?:changed|moved|pushed|postponed|updated|raised|lowered|switched"
    r"|gone|went)"
    r"(?: up| down| back| forward)?(?: from .+?)? to)"
    r" (?P<adverbs>(?:(?:now|still|currently|actually|also|no longer|not) )*)(?P<value>.+)",
    re.IGNORECASE,
)
_NOT_ITS_OWN = re.compile(r"(?:old|former|previous|ex|last|first|next|future|other|second|dream|ideal)\b", re.I)
_RATHER = "(?:(?:very|pretty|quite|really|fairly|rather) )?"
_PACES = {"relaxed": "slow", "leisurely": "slow", "packed": "fast"}
# A colour or a date is the value of these. Of anything else, it is one more thing that is true of it.
_COLOURED, _DATED = ("colour", "theme", "branch", "status", "team"), ("birthday", "deadline")
_FIGURE = re.compile(r"[$€£¥#+]?\d")
_WHEN = re.compile(r"(?:(?:at|on) )?(\d\d?(?::\d\d)? ?(?:[ap]m)?|\w+days?(?: at .+)?|\d\d? [A-Z]\w+)", re.IGNORECASE)


def claims_of(owner: str, rest: str, is_lower: bool, *, loosely: bool) -> list[Claim]:
    """`rest` follows "my" or "Ana's". With `loosely` the user has asked for it to be kept, so less is turned away."""
    match = _IS.fullmatch(trimmed(rest))
    if not match:
        return []
    thing = re.sub(r"^(?:new|current) ", "", match["thing"].strip(), flags=re.IGNORECASE)
    value, ended = re.subn(r" any ?more$", "", match["value"])
    value = re.sub(r",? (?:not|instead of|because|which|since|after|as of) .*", "", value)
    if re.match(r"(?:gone|went|has gone)(?: from .+?)? to", match["verb"]) and not _FIGURE.match(value):
        return []
    denied = ended or "n't" in match["verb"] or re.search(r"\bnot?\b", match["adverbs"], re.IGNORECASE)
    claim = Claim("retract" if denied else "state", owner, thing, value, "also" in match["adverbs"].lower())
    is_another = _NOT_ITS_OWN.match(thing) and not re.fullmatch("(?:first|last) name", thing, re.IGNORECASE)
    if is_another or not STOP_WORDS.isdisjoint(set(thing.lower().split()) - {"of", "for", "s"}):
        return []
    inner, has, part = thing.partition("'s ")
    if has and not (name_key(part) == "name" and is_person(inner)):
        return (
            []
            if is_anyone(inner)
            else claims_of(owned(owner, inner), rest.partition("'s ")[2], is_lower, loosely=loosely)
        )
    return _valued(claim._replace(attribute=inner), is_lower, loosely, is_named=bool(has))


def owned(owner: str, thing: str) -> str:
    known = attribute_named(thing)
    return f"{USER if owner == WE else owner}'s {known.name if known and _is_person(known) else thing}"


def is_anyone(thing: str) -> bool:
    known = attribute_named(thing.split()[-1])
    return bool(known and known.name in word_list("anyone"))


def is_valued(thing: str) -> bool:
    head = _head(thing)
    return not {head, head.removesuffix("s")}.isdisjoint(word_list("valued") | word_list("named"))


def is_person(thing: str) -> bool:
    return _is_person(attribute_named(thing))


def _is_person(known: Attribute | None) -> bool:
    return bool(known and (known.value == "relative" or known.name in ("spouse", "partner")))


def _valued(claim: Claim, is_lower: bool, loosely: bool, *, is_named: bool) -> list[Claim]:
    """By the sort of value that the attribute takes."""
    thing, known = claim.attribute, attribute_named(claim.attribute)
    value, called = re.subn(r"^(?:called|named) ", "", claim.value or "")
    if _gives_no_value(thing, value):
        return []
    if age := re.fullmatch(r"(\d{1,3})" + ("(?: years old)?" if _is_person(known) else " years old"), value):
        aged = claim._replace(subject=owned(claim.subject, thing), attribute="age", value=age[1])
        return [] if is_anyone(thing) else [aged]
    if known and claim.subject == WE and known.kind == "personal" and known.name != "employer":
        claim = claim._replace(subject=USER)
    if known and _is_person(known):
        names = values.read("names", value, is_lower and bool(called or is_named))
        return [claim._replace(attribute=known.name, value=name) for name in names if not _is_title(name)]
    if known and known.value in ("place", "things"):
        found = values.read(known.value, value.removeprefix("in "), is_lower)
        place = place_named(found[0]) if found and known.value == "place" else None
        attribute = place.attribute if place else known.name
        return [claim._replace(attribute=attribute, value=v) for v in found if not values.is_state(v.split()[0])]
    if known and (fixed := _fixed(known, value)):
        return [claim._replace(attribute=known.name, value=fixed)]
    if value.lower() in word_list("colours") and _head(thing) not in _COLOURED and not _is_favourite(thing):
        return [claim._replace(subject=owned(claim.subject, thing), attribute="colour")] if loosely else []
    if called or (known and known.value == "name"):
        value = re.sub(rf"^an? (?:(?:{'|'.join(word_list('colours'))}) )?", "", value)
        names = values.read("name", value, is_lower) if not _is_adjective(value) or (known and known.many) else []
        return [claim._replace(value=name) for name in names]
    if known or is_valued(thing) or _is_favourite(thing):
        value = re.sub(r"^(?:on|at) (?:the )?(?=\d|[A-Z])", "", value)
        is_a_date = _head(thing) not in _DATED and _WHEN.fullmatch(value) and value != claim.value
        is_taken = _is_open_value(thing, value, known, is_lower) and not is_a_date
        return [claim._replace(attribute=known.name if known else thing, value=value)] if is_taken else []
    return _by_its_look(claim, value, loosely)


def _head(thing: str) -> str:
    return name_key(thing.split()[-1])


def _is_favourite(thing: str) -> bool:
    return name_key(thing).startswith("favourite")


def _gives_no_value(thing: str, value: str) -> bool:
    """ "My guess is 12", "my password is 12 characters long", "my car is Ana's"."""
    only_describes = re.search(r"(?:'s|\d (?:digits|characters|letters)(?: long)?)$", value)
    is_none = _head(thing) in word_list("fleeting") or (only_describes and _head(thing) not in word_list("named"))
    return bool(is_none) and not _is_favourite(thing)


def _fixed(known: Attribute, value: str) -> str | None:
    """The one of the attribute's own values that is meant."""
    value = _PACES.get(value, value)
    return next((fixed for fixed in known.means if re.fullmatch(rf"{_RATHER}{fixed}", value, re.IGNORECASE)), None)


def _is_open_value(thing: str, value: str, known: Attribute | None, is_lower: bool) -> bool:
    parts, head, is_favourite = re.sub(r"^(?:an?|the) ", "", value).split(), _head(thing), _is_favourite(thing)
    if not parts or len(parts) > 2 * values.MOST_WORDS or (len(parts) == 1 and _is_adjective(value, head)):
        return False
    if values.is_state(parts[0]) and not (is_favourite and parts[0].lower() not in word_list("states")):
        return False
    # These are somebody or some firm: "my dentist is a genius" names no other dentist.
    if head in word_list("named"):
        return is_favourite or values.is_name(" ".join(parts), is_lower and len(parts) == len(value.split()))
    if head == "email":
        return "@" in value
    if head == "number" or (head == "code" and len(thing.split()) == 1):
        return bool(re.search(r"\d", value))
    is_described = value.startswith(("a ", "an ")) and not values.is_name(" ".join(parts))
    return not is_described or is_favourite or bool(known and known.value == "role" and _is_occupation(parts[-1]))


def _by_its_look(claim: Claim, value: str, loosely: bool) -> list[Claim]:
    """Nothing is known of the attribute, so the value must be a name or a figure. The two never replace each other."""
    bare = re.sub(r"^(?:an?|the) ", "", value)
    thing = owned(claim.subject, claim.attribute)
    if loosely and value.startswith(("at ", "on ")) and (when := _WHEN.fullmatch(value)):
        is_time = value.startswith("at ")
        return [claim._replace(subject=thing, attribute="time" if is_time else "day", value=when[1])]
    if _FIGURE.match(bare) and loosely:
        unit = re.sub(r"[\d\s.,:/-]+", " ", bare).split()
        # "3 km away" and "40 square metres" are both true of one flat.
        is_plain = not unit or len(bare.split()) == 1
        return [claim if is_plain else claim._replace(attribute=f"{claim.attribute} ({' '.join(unit)})")]
    bare = re.sub(rf"^(?:{'|'.join(word_list('colours'))}) ", "", bare)
    return [claim] if values.is_name(bare) and not _is_adjective(bare) and not bare.isupper() else []


def _is_title(name: str) -> bool:
    """It says what somebody is, and not who: "Swiss", "Head of Sales", "CEO"."""
    parts = name.split()
    return _is_adjective(name) or "of" in parts or any(map(_is_occupation, parts)) or (name.isupper() and len(name) > 2)


def _is_adjective(value: str, head: str = "") -> bool:
    return value.lower() in word_list("adjectives") and head not in ("language", "nationality", "cuisine", "food")


def _is_occupation(word: str) -> bool:
    return word.lower() in word_list("occupations")
