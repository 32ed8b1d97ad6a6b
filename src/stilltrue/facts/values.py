"""Whether some words are a value of a given sort, and where that value ends."""

import re
from collections.abc import Callable

from stilltrue.facts.vocabulary import name_key, place_named, sort_of_tool, word_list
from stilltrue.recall.english import STOP_WORDS

MOST_WORDS = 8

_REASON = re.compile(r",? (?:because|since|so|which|who|as it|though|although|but|thanks to|due to)\b.*|\s*\(.*", re.I)
# What may follow a name without changing what is said.
_AFTER_A_NAME = re.compile(
    r",? (?:with|as an?|near|after|to be|close to"
    r"|for (?:work|good|love|family|(?:a|the|my|our)(?: \S+)? (?:job|work|studies|degree)|years|\w+ years)"
    r"|full[- ]time|in|from)\b.*",
    re.I,
)
_PARTICLES = frozenset("& al am and bin da de del der di do dos du el la le of on the upon van von y".split())
_NOT_A_THING = re.compile(
    r"(?:it|its|this|that|these|those|them|you|your|him|her|his|their|me|my|our|us|how|what|when|where|why|the (?:way|"
    r"idea|fact|sound|look|answer|first|second|last|other)|to (?:think|say|know|ask|admit|bother|see|be|have|get)"
    r"|being|having|both|all|any|anything|everything|nothing|much|enough|one|option|number|at|in|on|out|off|up|a lot"
    r"|before|after|with|here|there|well|late|early|alone|not|no)\b",
    re.IGNORECASE,
)
_DAYS = re.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun)days?|ok|tbd|tbc|asap|n/a", re.IGNORECASE)


def read(sort: str, text: str, is_lower: bool) -> list[str]:
    """The values in the text, or none. `is_lower` says that the speaker uses no capitals, even for names."""
    text = _REASON.sub("", text).strip(" ,")
    return _READERS[sort](text, is_lower) if text else []


def is_name(text: str, is_lower: bool = False) -> bool:
    parts = text.replace(",", " ").split()
    if not 0 < len(parts) <= MOST_WORDS or _DAYS.fullmatch(text) or text.lower() in word_list("nowhere"):
        return False
    if is_lower:
        return len(parts) <= 3 and not any(is_state(part) or part in STOP_WORDS or part.isdigit() for part in parts)
    named = [part for part in parts if part not in _PARTICLES]
    return parts[-1] in named and all(_is_marked(part) for part in named) and not named[0].isdigit()


def is_state(word: str) -> bool:
    """It tells how something is, and not what it is."""
    if word[:1].isupper() and word[1:].islower():
        return False
    return word.lower() in word_list("states") or bool(re.fullmatch(r"[a-z]{3,}(?:ing|ed|ly|ful|less|ous|able)", word))


def _is_marked(word: str) -> bool:
    """It has a capital or a figure, or is of a script without capitals."""
    return any(letter.isupper() or letter.isdigit() or (letter.isalpha() and not letter.islower()) for letter in word)


def _name(text: str, is_lower: bool) -> list[str]:
    name = _AFTER_A_NAME.sub("", text).strip("\"“”' ")
    return [name] if is_name(name, is_lower) else []


def _names(text: str, is_lower: bool) -> list[str]:
    names = [_name(item, is_lower) for item in _items(text)]
    return [name for (name,) in names] if all(names) else []


def _place(text: str, is_lower: bool) -> list[str]:
    text = re.sub(r"^(?:an? (?:\w+ )?(?:flat|apartment|house|room|studio|place) in|central|downtown) ", "", text)
    name = _AFTER_A_NAME.sub("", text)
    if " and " in name or " or " in name or "'s" in name:
        return []
    if place_named(name):
        return [name]
    is_other = sort_of_tool(name) or name.lower().startswith("the ") or re.search(r"\d", name)
    is_street = re.search(r"\b(?:street|road|avenue|building|block|floor|room|hall|team|office)\b", name, re.I)
    return [] if is_other or is_street else _name(name, is_lower)


def _address(text: str, _: bool) -> list[str]:
    return [text] if re.fullmatch(r"\d+\w? [A-Z]\w+(?:,? [A-Z\d][\w.]*){1,6}", text) else []


def _role(text: str, _: bool) -> list[str]:
    role = re.sub(r"^an? | (?:at|for|in|with) .*", "", text, flags=re.IGNORECASE)
    parts = role.lower().split()
    return [role] if 0 < len(parts) <= 4 and STOP_WORDS.isdisjoint(set(parts) - {"of"}) else []


def _number(text: str, _: bool) -> list[str]:
    return [text] if re.fullmatch(r"\d{1,3}|one|two|three|four|five|six", text) else []


def _things(text: str, _: bool) -> list[str]:
    text = re.sub(r" (?:a lot|very much|so much|at all|either|the most)$", "", text, flags=re.IGNORECASE)
    text = re.split(r",? not ", text)[0]
    items = _items(text)
    if any(len(item.split()) > MOST_WORDS or _NOT_A_THING.match(item) for item in items):
        return []
    # In "tea and coffee after dinner", the last words may belong to both.
    return [text] if len(items) > 1 and len(items[-1].split()) > 2 else items


def _habit(text: str, _: bool) -> list[str]:
    rest = text.partition(" ")[2]
    is_vague = _NOT_A_THING.match(rest) and not re.match(r"(?:at|in|on|with|to) ", rest)
    return [] if is_vague or text in ("drink", "take", "go", "play") or len(text.split()) > 2 * MOST_WORDS else [text]


def _thing(text: str, _: bool) -> list[str]:
    thing = re.sub(r"^(?:an?|the|my|our) ", "", text)
    return [] if _NOT_A_THING.match(thing) or len(thing.split()) > 4 else [thing]


def _choice(text: str, _: bool) -> list[str]:
    if _NOT_A_THING.match(text) or len(text.split()) > 2 * MOST_WORDS:
        return []
    return [re.sub(r"(?<=\w) (?:to|rather than) ", " over ", text, count=1)]


def _tool(text: str, _: bool) -> list[str]:
    tools = _items(re.sub(r"^using ", "", text))
    for tool in tools:
        parts = tool.split()
        is_word = len(parts) == 1 and not (tool.lower() in STOP_WORDS or is_state(tool) or _NOT_A_THING.match(tool))
        if not (sort_of_tool(tool) or is_word or is_name(tool) or (len(parts) == 2 and parts[1][0].isdigit())):
            return []
    return tools


def _items(text: str) -> list[str]:
    if name_key(text) in map(name_key, word_list("pairs")):
        return [text]
    return [item for item in re.split(r",? (?:and|or|nor) |, ", text) if item.strip()]


_READERS: dict[str, Callable[[str, bool], list[str]]] = {
    "name": _name,
    "names": _names,
    "place": _place,
    "address": _address,
    "role": _role,
    "number": _number,
    "things": _things,
    "thing": _thing,
    "habit": _habit,
    "choice": _choice,
    "tool": _tool,
}
