"""Reads the period that a question names, toward the past."""

import re
from dataclasses import dataclass

from stilltrue.clock import localize
from stilltrue.recall.english import STOP_WORDS
from stilltrue.recall.periods import named, parts, ranges  # noqa: F401 (each adds its rules to the grammar)
from stilltrue.recall.periods.grammar import GRAMMAR
from stilltrue.recall.periods.parser import Parse
from stilltrue.recall.periods.spans import Calendar, Reading
from stilltrue.recall.periods.tokens import MONTHS, TENS, Token, tokenize
from stilltrue.results import Period

__all__ = ["Calendar", "Mention", "find_period", "unclear_date"]

_CUES = frozenset("in on during throughout from since of over around about at by for".split())
# A year, a decade or a bare number needs a surer cue: "the price of 2000" and "for 2-3" are quantities.
_CUES_FOR_FIGURES = frozenset("in on during throughout from since".split())
_NOT_ONE_PERIOD = frozenset("every each black good cyber".split())
_QUANTITIES = frozenset(
    "bytes bits kb mb gb px pixels ms words lines rows steps people dollars euros pounds km miles metres meters "
    "tokens characters minutes hours days weeks months years times percent cups".split()
)
_VERBS_AFTER_MAY = frozenset("be have not need want also still well".split())
# No phrase is longer, which keeps the work linear in the length of the question.
_LONGEST_PHRASE = 24
_FIGURED_DATE = re.compile(
    r"(?<![\w/.-])(?=\d\d?[/-]\d\d?[/-]|(?<=\bon ))(\d\d?)([/-])(\d\d?)(?:\2(?:\d{4}|\d\d))?(?![\w/-])"
)


@dataclass(frozen=True)
class Mention:
    period: Period
    start: int
    end: int
    """Where the phrase is in the text."""


def find_period(text: str, calendar: Calendar, *, certain: bool = False) -> Mention | None:
    """The longest phrase that names a period. With `certain`, the whole text is known to be one."""
    tokens = list(tokenize(text, GRAMMAR.vocabulary))
    best: Mention | None = None
    longest = 0
    for run_start, run in _runs(tokens):
        parse = Parse(GRAMMAR, [token.text for token in run], calendar)
        for index in range(len(run)):
            for end, reading in parse.at("PERIOD", index).items():
                first, last = run_start + index, run_start + end
                fits = last - first == len(tokens) if certain else _stands(text, tokens, first, last, reading)
                if fits and last - first > longest:
                    where = tokens[first].start, tokens[last - 1].end
                    if period := _period(reading, calendar, text[slice(*where)]):
                        best, longest = Mention(period, *where), last - first
    return best


def unclear_date(text: str, calendar: Calendar) -> str | None:
    """A date in figures that was not read, because its day or its month could be first."""
    unclear = (
        match[0] for match in _FIGURED_DATE.finditer(text) if named.is_unclear(calendar, int(match[1]), int(match[3]))
    )
    return next(unclear, None)


def _runs(tokens: list[Token]) -> list[tuple[int, list[Token]]]:
    """The stretches of words that the grammar knows. Most questions have none worth parsing."""
    runs, start = [], 0
    for index in range(len(tokens) + 1):
        word = tokens[index].text if index < len(tokens) else ""
        if not (word in GRAMMAR.vocabulary or word.lstrip("'")[:1].isdigit()) or index - start == _LONGEST_PHRASE:
            if any(token.text not in STOP_WORDS or token.text in ("may", "other") for token in tokens[start:index]):
                runs.append((start, tokens[start:index]))
            start = index + (index - start < _LONGEST_PHRASE)
    return runs


def _stands(text: str, tokens: list[Token], first: int, last: int, reading: Reading) -> bool:
    """Whether the words around a phrase let it be a period."""
    words = [token.text for token in tokens[first:last]]
    before = tokens[first - 1].text if first else ""
    after = tokens[last].text if last < len(tokens) else ""
    if not (tokens[first].opens and tokens[last - 1].closes) or before in _NOT_ONE_PERIOD:
        return False
    if words[-1].isdigit() and after in _QUANTITIES:
        return False
    written = [text[token.start : token.end] for token in tokens[max(first - 1, 0) : last + 1]]
    if _is_in_a_title(written, bool(first), last < len(tokens)):
        return False
    if words[0] in MONTHS and before in ("29", "30", "31"):  # "31 February"
        return False
    is_noun_next = bool(after) and after not in STOP_WORDS
    is_verb = after in _VERBS_AFTER_MAY or (
        is_noun_next and before not in _CUES and len(words) == 2 and "may" in written
    )
    if words[-1] == "may" and is_verb:  # "5 may be enough", "chapter 4 may help"
        return False
    if after == "of" and words[-1] in (
        "day",
        "week",
        "month",
        "year",
        "quarter",
        "night",
        "fall",
    ):  # "the last week of term"
        return False
    if words[0] == "may" and not before and len(words) == 2 and is_noun_next and len(words[1]) != 4:
        return False  # "may 5 people come?"
    if _is_bare_ordinal(words):  # "on the 3rd", but neither "on the 3rd floor" nor "in the first"
        return not is_noun_next and after != "of" and (words[0] != "the" or before in ("on", "for", "from", "by"))
    if reading.weak:
        return before in (_CUES_FOR_FIGURES if words[-1][0].isdigit() else _CUES)
    return True


def _is_in_a_title(written: list[str], has_before: bool, has_after: bool) -> bool:
    """In "USA Today" or "Saturday Night Live", a word that needs no capital has one, as has the word beside it."""
    own = written[has_before : len(written) - has_after]
    beside = [*written[:has_before], *written[len(written) - has_after :]]
    has_capital = any(word in ("Today", "Tomorrow", "Yesterday", "Tonight", "Night", "Morning") for word in own)
    return (
        has_capital
        and any(word[0].isupper() and word.lower() not in STOP_WORDS for word in beside)
        and (has_before or len(own) > 1)
    )


def _is_bare_ordinal(words: list[str]) -> bool:
    is_ordinal = GRAMMAR.terminals["NTH_WORD"](words[-1]) or GRAMMAR.terminals["NTH_FIGURES"](words[-1])
    return (
        bool(is_ordinal)
        and all(word in STOP_WORDS or word in TENS or word in ("since", "-") for word in words[:-1])
        and "may" not in words
    )


def _period(reading: Reading, calendar: Calendar, phrase: str) -> Period | None:
    try:
        span = calendar.settle(reading)
        start, end = localize(span.start, calendar.zone), localize(span.end, calendar.zone)
    except (ValueError, OverflowError):
        return None
    return Period(start, end, phrase) if start < end else None
