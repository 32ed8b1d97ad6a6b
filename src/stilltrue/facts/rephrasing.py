"""A clause in its plainest form: without the remarks around it, and in the words that the vocabulary expects."""

import re
from functools import cache

from stilltrue.facts import vocabulary
from stilltrue.recall.periods import Calendar, find_period
from stilltrue.results.search import Period

NAME = r"[A-Z][\w.-]*(?: [A-Z][\w.-]*){0,2}"

_SHORT_FORMS = {"'m": " am", "'ve": " have", "'re": " are"}
_BEFORE = re.compile(
    r"(?:(?:now|nowadays|these days|currently|recently|lately|from now on"
    r"|going forward|personally|honestly|at work|at home|fwiw|tbh|weirdly),? "
    r"|(?:ever since|since|after|following|thanks to|because of|due to) (?:the|my|our|a|an|\d+|years|months|much)\b"
    r"(?:(?!\b(?:I|we)\b).){0,50}?,? (?=(?:I|we|my|our)\b))+",
    re.IGNORECASE,
)
_AS_THINGS_STAND = re.compile(
    r"(?:,? (?:now|right now|again|these days|nowadays|at the moment|currently|recently|lately|instead|from now on"
    r"|going forward|after all|by the way|btw|too|as well|completely|entirely|altogether|for good|permanently"
    r"|finally|though|actually|lol|haha|please|atm|rn|tbh))+$",
    re.IGNORECASE,
)
_NOW_AND_MORE = re.compile(r"(?<=\w) (now|any ?more|these days),? (?:that|and|since|after|as|so)\b.*", re.IGNORECASE)
# What follows the comma takes back what came before it.
_LIMITS = re.compile(
    r"(?:except|only|but|or|in (?:theory|spirit|a way|my (?:head|dreams|heart))|on paper|at least|sort of|kind of|when"
    r"|while|just (?:not|for|on|in)|not (?!\S+$)(?:really|yet|quite|full|all)|technically|well)\b",
    re.IGNORECASE,
)
# What follows the comma belongs to the value: a list, a country, a year, or what it is not.
_GOES_ON = re.compile(
    r"(?:(?:[^\s,]++ ?){1,3}, )*+(?:[^\s,]+ ){0,3}(?:and|or) (?:[^\s,]++ ?){1,3}$"
    r"|(?:(?!I\b)[A-Z\d][\w.-]*+,? ?){1,5}$|(?:not|instead of|rather than) |\w+ed \w+s$"
)
_BEFORE_A_DATE = re.compile(r",? ?\b(?:back )?(?:at|in|on|since|as of|from|about|around|earlier)? ?$", re.IGNORECASE)
_EVENT = re.compile(
    r"\b(?:\w+ed|left|quit|got|took|went|became|began|gave|sold|bought|broke|split|since|as of|been)\b", re.I
)
_LONG_WHILE = re.compile(
    r" (?:a (?:while|few \w+|couple(?: of)? \w+) (?:ago|back)|(?:over|at) the weekend"
    r"|for (?:\w+ ){0,2}years|on \w+day)$",
    re.I,
)


def trimmed(text: str) -> str:
    """Without the closing words that only say "as things stand"."""
    return _AS_THINGS_STAND.sub("", text)


def without_remarks(clause: str) -> str:
    """Nothing at all, if a remark limits what is said."""
    clause = re.sub(r"(?:[\s.!…\U0001f300-\U0001faff]|:-?[()D])+$", "", clause)
    clause = clause[before.end() :] if (before := _BEFORE.match(clause)) else clause
    if re.match(rf"[Mm]y \w+, {NAME}, ", clause):
        clause = clause.replace(",", "", 2)
    for comma in re.finditer(", ", clause):
        rest = clause[comma.end() :]
        if _LIMITS.match(rest):
            return ""
        head = clause[: comma.start()]
        is_whole = trimmed(head) != head or re.search(r"\b(?:no longer|any ?more)\b", head)
        if (is_whole and not re.match("not|instead", rest)) or not (_GOES_ON.match(rest) or len(head.split()) < 3):
            clause = head
            break
    clause = re.sub(r" now(?= instead of )", "", clause)
    return _LONG_WHILE.sub("", _NOW_AND_MORE.sub(r" \1", clause))


def spelt_out(clause: str) -> str:
    clause = re.sub(r"^im ", "I am ", re.sub(r"^ive ", "I have ", clause, flags=re.I), flags=re.IGNORECASE)
    return re.sub(r"(?<=\w)'(?:m|ve|re)\b", lambda match: _SHORT_FORMS[match[0].lower()], clause, flags=re.IGNORECASE)


def undated(clause: str, calendar: Calendar) -> tuple[str, Period | None]:
    """Without the date of a change. In "my birthday is 3 May" the date is the value, and stays."""
    mention = find_period(clause, calendar) if _EVENT.search(clause) else None
    if mention is None:
        return clause, None
    if re.search(r"\b(?:is|are|to)(?: now| on)? $", clause[: mention.start]):
        return clause, None
    before, after = _BEFORE_A_DATE.sub("", clause[: mention.start], count=1), clause[mention.end :].strip(" ,")
    return f"{before} {after}".strip(), mention.period


def rewritten(clause: str) -> str | None:
    clause = trimmed(clause)
    for pattern, plain in _rewrites():
        if match := pattern.fullmatch(clause):
            return match.expand(plain)
    return None


@cache
def _rewrites() -> list[tuple[re.Pattern[str], str]]:
    data = vocabulary.data("vocabulary")
    parts = {
        "{name}": f"(?!(?:he|she|it|this|that|there|here|who|what|you|they)\\b)(?-i:{NAME}|[a-z]+)",
        "{tool}": "|".join(tool.replace("-", "[- ]") for tools in data["tools"].values() for tool in tools.split()),
        "{relative}": "|".join(
            [*data["words"]["relatives"].split(), "wife", "husband", "partner", "(?:boy|girl)friend"]
        ),
    }
    return [
        (re.compile(re.sub(r"\{[a-z]+\}", lambda match: f"({parts[match[0]]})", pattern), re.IGNORECASE), plain)
        for pattern, plain in data["rewrites"]
    ]
