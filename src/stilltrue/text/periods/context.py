"""Decide from the surrounding words whether a phrase really names a period."""

from stilltrue.text.english import STOP_WORDS
from stilltrue.text.periods.grammar import GRAMMAR
from stilltrue.text.periods.spans import PeriodExpression
from stilltrue.text.periods.tokens import MONTHS, TENS, PeriodToken

_CUES = frozenset("in on during throughout from since of over around about at by for".split())
# A year, a decade or a bare number needs a surer cue: "the price of 2000" and "for 2-3" are quantities.
_CUES_FOR_FIGURES = frozenset("in on during throughout from since".split())
_CUES_FOR_ORDINALS = frozenset("on for from by".split())
_NOT_ONE_PERIOD = frozenset("every each black good cyber".split())
_QUANTITIES = frozenset(
    "bytes bits kb mb gb px pixels ms words lines rows steps people dollars euros pounds km miles metres meters "
    "tokens characters minutes hours days weeks months years times percent cups".split()
)
_PARTS_OF_OTHER_THINGS = frozenset("day week month year quarter night fall".split())
_VERBS_AFTER_MAY = frozenset("be have not need want also still well".split())
_TITLE_WORDS = frozenset("Today Tomorrow Yesterday Tonight Night Morning".split())
_NOTHING = PeriodToken("", 0, 0)


def is_period_in_context(
    text: str, tokens: list[PeriodToken], first: int, last: int, expression: PeriodExpression
) -> bool:
    phrase = tokens[first:last]
    around = tokens[first - 1] if first else _NOTHING, tokens[last] if last < len(tokens) else _NOTHING
    words, (before, after) = [token.text for token in phrase], (token.text for token in around)
    written, beside = ([text[token.start : token.end] for token in part] for part in (phrase, around))
    is_noun_next = bool(after) and after not in STOP_WORDS
    if not (phrase[0].opens and phrase[-1].closes) or _belongs_to_neighbour(words, before, after):
        return False
    if _may_is_a_verb(written, before, after, is_noun_next) or _is_in_a_title(written, beside):
        return False
    if _is_bare_ordinal(words):  # "on the 3rd", but neither "on the 3rd floor" nor "in the first"
        return not is_noun_next and after != "of" and (words[0] != "the" or before in _CUES_FOR_ORDINALS)
    return not expression.weak or before in (_CUES_FOR_FIGURES if words[-1][0].isdigit() else _CUES)


def _belongs_to_neighbour(words: list[str], before: str, after: str) -> bool:
    return (
        before in _NOT_ONE_PERIOD  # "every Monday"
        or (words[-1].isdigit() and after in _QUANTITIES)  # "in 2000 words"
        or (words[0] in MONTHS and before in ("29", "30", "31"))  # "31 February"
        or (after == "of" and words[-1] in _PARTS_OF_OTHER_THINGS)  # "the last week of term"
    )


def _may_is_a_verb(written: list[str], before: str, after: str, is_noun_next: bool) -> bool:
    if written[-1].lower() == "may" and after in _VERBS_AFTER_MAY:  # "5 may be enough"
        return True
    if len(written) != 2 or not is_noun_next:
        return False
    if written[1] == "may":  # "chapter 4 may help"
        return before not in _CUES
    return written[0].lower() == "may" and not before and len(written[1]) != 4  # "May 5 people come?"


def _is_in_a_title(written: list[str], beside: list[str]) -> bool:
    """Detect a title such as "USA Today": the word has a needless capital, and so has its neighbour."""
    opens_the_text = not beside[0] and len(written) == 1
    is_name_beside = any(word[:1].isupper() and word.lower() not in STOP_WORDS for word in beside)
    return is_name_beside and not opens_the_text and not _TITLE_WORDS.isdisjoint(written)


def _is_bare_ordinal(words: list[str]) -> bool:
    is_ordinal = GRAMMAR.terminals["NTH_WORD"](words[-1]) or GRAMMAR.terminals["NTH_FIGURES"](words[-1])
    only_leads_up = all(word in STOP_WORDS or word in TENS or word in ("since", "-") for word in words[:-1])
    return bool(is_ordinal) and only_leads_up and "may" not in words
