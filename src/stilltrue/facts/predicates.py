"""What follows a subject: "… live in Lisbon", "… no longer use Jest for tests". The phrases are the vocabulary's."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import permutations

from stilltrue.facts import values
from stilltrue.facts.claims import Claim
from stilltrue.facts.rephrasing import trimmed
from stilltrue.facts.resolution import ANY
from stilltrue.facts.slots import OWN, TOOL, WE
from stilltrue.facts.vocabulary import Attribute, attributes, data, place_named, sort_of_tool, word_list
from stilltrue.observations import USER
from stilltrue.recall.terms import stem, terms

_FORMS = {"am": "be", "is": "be", "are": "be", "has": "have", "does": "do", "cannot": "can not"}
_FORMS |= {"don't": "do not", "doesn't": "do not", "dont": "do not", "can't": "can not", "cant": "can not"}
_FORMS |= {"isn't": "be not", "aren't": "be not", "haven't": "have not", "hasn't": "have not"}
_AUXILIARIES = frozenset("be have do can not no longer never".split())
_ADVERBS = frozenset(
    "absolutely actually also always currently definitely finally generally just mainly mostly normally now "
    "officially quite really recently simply still totally truly usually".split()
)
_NEGATION = re.compile(r"^(?:(be) (?:not|no longer)|do not|no longer|never) ")
_ENDED = re.compile(r" (?:any ?more|any longer)$", re.IGNORECASE)
_PURPOSE = re.compile(r" (?:for|as (?:an?|my|our|the)) (?P<purpose>(?:[\w./+#-]++ ?){1,5})$", re.IGNORECASE)
_FOR_A_WHILE = re.compile(r"(?:this|that|it|now|you|a while|years|work|fun|free|good|everything)\b", re.IGNORECASE)
# What "we" say of these holds for the user. Only tools are the group's own.
_SHARED = (TOOL, "home city", "address", "travel pace", "crowd tolerance", "diet", "prefers", "car", "children")
_ABOUT_USE = re.compile(r"\b(?:using|off|away from) ", re.IGNORECASE)
_INSTEAD = re.compile(r",? (?:instead of|rather than|not) (?P<old>.+?)(?= for |$)", re.IGNORECASE)


def claims_of(subject: str, predicate: str, is_lower: bool) -> list[Claim]:
    also = bool(re.search(r"\balso\b|\b(?:too|as well)$", predicate, re.IGNORECASE))
    said = _plain(trimmed(predicate))
    has_ended = bool(_ENDED.search(said))
    said = _ENDED.sub("", said)
    denied = _NEGATION.sub(lambda match: "be " if match[1] else "", said)
    # "I don't like X" states a dislike, but "I don't like X any more" only ends a liking.
    readings = [(said, False), (denied, True)][:: -1 if has_ended else 1] if denied != said else [(said, False)]
    # One phrase can end several sorts of thing: "I left Corvid", "I left Ana". What is held tells which.
    endings: list[Claim] = []
    if denied != said:
        is_over = has_ended or "no longer" in said
        habits = _claims(subject, attributes()["habit"], denied, is_lower)
        endings += [habit._replace(act="retract", if_held=not is_over) for habit in habits]
        if subject in OWN and is_over:
            endings.append(Claim("retract", "", "", denied, if_held=True))
    for text, is_denied in readings:
        for attribute in _stated():
            found = list(_claims(subject, attribute, text, is_lower))
            if is_denied:
                is_plain = all(
                    c.act == "state" and not c.is_change and not c.old and c.value != "omnivore" for c in found
                )
                is_plain = is_plain and attribute.name not in ("avoids", "habit")
                found = [claim._replace(act="retract") for claim in found if is_plain]
            if not all(claim.if_held for claim in found):
                return [claim._replace(beside=claim.beside or also) for claim in found] + endings
            endings += found
    return _occupation(subject, denied, "retract" if denied != said else "state", also, is_lower) + endings


def _plain(predicate: str) -> str:
    """With one form for each auxiliary, and no adverbs among them."""
    parts, kept = predicate.split(), []
    while parts:
        word = _FORMS.get(parts[0].lower(), parts[0].lower())
        if word not in _ADVERBS:
            if not _AUXILIARIES.issuperset(word.split()):
                break
            kept.append(word)
        del parts[0]
    return " ".join(kept + parts)


@cache
def _stated() -> list[Attribute]:
    return list({attribute.name: attribute for attribute in attributes().values()}.values())


@cache
def _pattern(phrase: str, has_value: bool) -> re.Pattern[str]:
    if has_value:
        phrase = phrase.replace("{}", "(?P<value>.+?)") if "{}" in phrase else f"(?:{phrase}) (?P<value>.+)"
    return re.compile(phrase, re.IGNORECASE)


def _claims(subject: str, attribute: Attribute, text: str, is_lower: bool) -> Iterator[Claim]:
    name = attribute.name
    whose = USER if subject == WE and name != TOOL else subject
    if subject == WE and name not in _SHARED:
        return
    without_reason = re.sub(r",? (?:because|since|so|after|instead of|for (?:ethical|health)) .*", "", text)
    for value, phrases in attribute.means.items():
        if any(_pattern(phrase, False).fullmatch(without_reason) for phrase in phrases):
            yield Claim("state", whose, name, value)
            return
    if any(_pattern(phrase, False).fullmatch(without_reason) for phrase in attribute.ended):
        yield Claim("retract", whose, name, ANY, if_held=True)
        return
    for role, phrases in (("changes", attribute.changes), ("says", attribute.says), ("ends", attribute.ends)):
        for phrase in phrases:
            if match := _pattern(phrase, True).fullmatch(text):
                claim = Claim("state", whose, name, None, is_change=role == "changes", old=match.groupdict().get("old"))
                if role == "ends":
                    claim = claim._replace(act="retract", if_held=name != TOOL or not _ABOUT_USE.search(text))
                if found := _with_values(claim, attribute, match["value"], text, subject, is_lower):
                    yield from found
                    return


def _with_values(claim: Claim, attribute: Attribute, rest: str, text: str, speaker: str, is_lower: bool) -> list[Claim]:
    if attribute.name == TOOL:
        return _tools(claim, rest, text, is_lower)
    claims = [claim._replace(value=value) for value in values.read(attribute.value, rest, is_lower)]
    match attribute.name if claims else None:
        case "home city":
            return _home(claims[0], text, speaker)
        case "employer":
            return _job(claims[0], text, is_lower)
        case "occupation":
            return claims + _employer(claim, rest, is_lower)
        case "prefers":
            return [claims[0]._replace(old=_turned_round(claims[0].value or ""))]
        case "avoids" if claim.act == "state":
            return claims + [
                Claim("retract", one.subject, "habit", f"drink {one.value}", if_held=True) for one in claims
            ]
    return claims


def _home(claim: Claim, text: str, speaker: str) -> list[Claim]:
    place = place_named(claim.value or "")
    # A team moves to a tool, and a person moves from one.
    is_a_move = re.search(r"relocated|emigrated|settled|house|into", text) or place_named(claim.old or "")
    if claim.is_change and not (place or is_a_move) and (speaker == WE or sort_of_tool(claim.old or "")):
        return []
    return [claim._replace(attribute=place.attribute if place else claim.attribute, old=None)]


def _job(claim: Claim, text: str, is_lower: bool) -> list[Claim]:
    """Two employers, or one with the role that is held there."""
    name = claim.value or ""
    if place_named(name) or place_named(claim.old or ""):
        return []
    if " and " in name and "&" not in name:
        return [claim._replace(value=value, beside=n > 0) for n, value in enumerate(name.split(" and "))]
    role = re.search(r" as (an? .+)", text)
    roles = values.read("role", role[1], is_lower) if role else []
    return [claim, *(claim._replace(attribute="occupation", value=value, old=None) for value in roles)]


def _turned_round(choice: str) -> str | None:
    """The preference that this one rules out: "coffee over tea", or "light mode" for "dark mode"."""
    first, over, second = choice.partition(" over ")
    if over:
        return f"{second} over {first}"
    for pair in sorted(word_list("opposites")):
        for one, other in permutations(pair.split("|")):
            if re.search(rf"\b{one}\b", choice, re.IGNORECASE):
                return re.sub(rf"\b{one}\b", other, choice, flags=re.IGNORECASE)
    return None


def _tools(claim: Claim, rest: str, text: str, is_lower: bool) -> list[Claim]:
    old = claim.old
    if instead := _INSTEAD.search(rest):
        old, rest = instead["old"], rest[: instead.start()] + rest[instead.end() :]
    rest = re.sub(r",? (?:because|since|so) .*", "", rest)
    attribute = TOOL
    if purpose := _PURPOSE.search(rest):
        if _FOR_A_WHILE.match(purpose["purpose"]):
            return []
        attribute, rest = f"{TOOL} for {purpose['purpose']}", rest[: purpose.start()]
        # "I use Zed as my editor" says what "my editor is Zed" says.
        attribute = purpose["purpose"] if purpose[0].startswith(" as ") else attribute
    tools = values.read("tool", rest, is_lower)
    # With no purpose and nothing replaced, a plain word is too often no tool: "I use soap", "I changed to red".
    is_sure = attribute != TOOL or old or claim.act == "retract"
    if not tools or not (is_sure or all(sort_of_tool(tool) or values.is_name(tool) for tool in tools)):
        return []
    if text.lower().startswith(("moved", "have moved")) and any(map(place_named, tools)):
        return []
    claim = claim._replace(attribute=attribute, old=old)
    helps = purpose is not None and not (claim.is_change or old) and _only_helps(tools[0], purpose["purpose"], is_lower)
    return [claim._replace(value=tool, beside=n > 0 or helps) for n, tool in enumerate(tools)]


def _only_helps(tool: str, purpose: str, is_lower: bool) -> bool:
    """Neither "mocks" nor "Docker" takes the place of the test runner."""
    sort, sorts = sort_of_tool(tool), {stem(name): name for name in data("vocabulary")["tools"]}
    if sort is None:
        return not is_lower and bool(re.fullmatch(r"[a-z]+[^s]s", tool))
    return bool(sorts.get("".join(terms(purpose)), sort) != sort)


def _occupation(subject: str, text: str, act: str, also: bool, is_lower: bool) -> list[Claim]:
    match = re.fullmatch(r"(?:be|became|have become) (an? .+)", text, re.IGNORECASE)
    roles = values.read("role", match[1], is_lower) if match and subject != WE else []
    if not (match and roles and roles[0].split()[-1].lower() in word_list("occupations")):
        return []
    if any(values.is_state(word) or word in ("former", "future", "amateur") for word in roles[0].split()[:-1]):
        return []
    claim = Claim("state" if act == "state" else "retract", subject, "occupation", roles[0], also)
    return [claim, *_employer(claim, match[1], is_lower)]


def _employer(claim: Claim, text: str, is_lower: bool) -> list[Claim]:
    at = re.search(r" (?:at|for) (.+)", text)
    names = values.read("name", at[1], is_lower) if at and claim.act == "state" else []
    return [claim._replace(attribute="employer", value=name) for name in names]
