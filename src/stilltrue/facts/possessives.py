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
    head = name_key(thing.split()[-1])
    return not {head, head.removesuffix("s")}.isdisjoint(word_list("valued") | word_list("named"))


def is_person(thing: str) -> bool:
    return _is_person(attribute_named(thing))


def _is_person(known: Attribute | None) -> bool:
    return bool(known and (known.value == "relative" or known.name in ("spouse", "partner")))


def _valued(claim: Claim, is_lower: bool, loosely: bool, *, is_named: bool) -> list[Claim]:
    thing, value = claim.attribute, claim.value or ""
    known, head = attribute_named(thing), name_key(thing.split()[-1])
    value, called = re.subn(r"^(?:called|named) ", "", value)
    is_favourite = name_key(thing).startswith("favourite")
    if re.search(r"(?:'s|\d (?:digits|characters|letters)(?: long)?)$", value) and not (
        is_favourite or head in word_list("named")
    ):
        return []
    if head in word_list("fleeting") and not is_favourite:
        return []
    if age := re.fullmatch(r"(\d{1,3})" + ("(?: years old)?" if _is_person(known) else " years old"), value):
        return (
            []
            if is_anyone(thing)
            else [claim._replace(subject=owned(claim.subject, thing), attribute="age", value=age[1])]
        )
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
    value = {"relaxed": "slow", "leisurely": "slow", "packed": "fast"}.get(value, value) if known else value
    if known and (fixed := next((v for v in known.means if re.fullmatch(rf"{_RATHER}{v}", value, re.I)), None)):
        return [claim._replace(attribute=known.name, value=fixed)]
    if (
        value.lower() in word_list("colours")
        and head not in ("colour", "theme", "branch", "status", "team")
        and not is_favourite
    ):
        return [claim._replace(subject=owned(claim.subject, thing), attribute="colour")] if loosely else []
    if called or (known and known.value == "name"):
        value = re.sub(rf"^an? (?:(?:{'|'.join(word_list('colours'))}) )?", "", value)
        if _is_adjective(value) and not (known and known.many):
            return []
        return [claim._replace(value=name) for name in values.read("name", value, is_lower)]
    if known or is_valued(thing) or is_favourite:
        value = re.sub(r"^(?:on|at) (?:the )?(?=\d|[A-Z])", "", value)
        if _is_open_value(thing, head, value, known, is_lower):
            is_a_date = head not in ("birthday", "deadline") and _WHEN.fullmatch(value) and value != claim.value
            return [] if is_a_date else [claim._replace(attribute=known.name if known else thing, value=value)]
        return []
    return _by_its_look(claim, value, loosely)


def _is_open_value(thing: str, head: str, value: str, known: Attribute | None, is_lower: bool) -> bool:
    parts = re.sub(r"^(?:an?|the) ", "", value).split()
    if not parts or len(parts) > 2 * values.MOST_WORDS or (len(parts) == 1 and _is_adjective(value, head)):
        return False
    is_favourite = name_key(thing).startswith("favourite")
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
