"""Which parts of a text the speaker asserts as so, here and now."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from stilltrue.facts import speech
from stilltrue.sources.sentences import sentence_spans


def _any(phrases: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-])(?:{phrases})(?![\w-])", re.IGNORECASE)


# After one of these, nothing in the text is the speaker's own word.
_FRAME = re.compile(
    r"\b(?:imagine|pretend|suppose|assume|hypothetically|role-?play|translate|proofread|rewrite|rephrase|act as"
    r"|let'?s say|for example|for instance|in (?:my|the|this|a) (?:novel|story|dream|game|script))\b"
    r"|:\s*$|\b(?:said|says|wrote|writes|reads|text|message|mail|email|sentence|following|this)\s*:|```|^\s*>",
    re.IGNORECASE,
)
_JOKE = _any(r"(?:just|only) (?:kidding|joking)|jk|kidding|not really|yeah,? right|as if|that'?s (?:a lie|not true)")
_QUOTED = re.compile(r"\"[^\"]*(?:\"|$)|“[^”]*(?:”|$)|«[^»]*(?:»|$)|(?<!\w)['‘](?=\w)[^.!?]{0,300}?[\w.!?]['’](?!\w)")
_SPEAKS = _any("I|my|we|our")
# With one of these, no clause of the sentence is asserted.
_UNSURE = _any(
    r"if|unless|whether|said|says|told|claims?|claimed|thinks|believes|according to|apparently|supposedly|allegedly"
    r"|maybe|perhaps|probably|possibly|I (?:think|guess|suppose|wish|hope|doubt|reckon)|not sure|or so|or not"
)
# With one of these, neither this clause nor those after it are.
_UNREAL = _any(
    r"wish(?:es|ed)?|want(?:s|ed)?|would|could|should|might|will|shall|hop(?:e|es|ed|ing)|plan(?:s|ned|ning)? (?:to|on)"
    r"|going to|about to|intend|considering|thinking|thought|dream(?:s|t|ed|ing)?|tomorrow|soon|someday|one day"
    r"|next (?:week|month|year|spring|summer|autumn|fall|winter|\w+day)|almost|nearly|once|until"
    r"|\w+'(?:d|ll)|won't|wouldn't|gonna|wanna|tell|say"
)
_PASSING = _any(
    r"today|tonight|this (?:morning|afternoon|evening|week|weekend|month|summer|winter|time)|temporarily|sometimes"
    r"|occasionally|early$|for (?:the|a|one|two|three|\d+) (?:day|night|week|weekend|summer|winter)s?|for now"
    r"|for (?:a few|a couple of|one|two|three|six|a|\d+) (?:days|weeks?|months?)$"
    r"|(?:on|at) week(?:end|day)s|part[- ]time"
)
_DONE_LATELY = re.compile(
    r"\b(?!based|employed)(?:\w+ed|left|quit|went|got|sold)\b(?!.*\b(?:early|late)\b).* (?:today|this \w+)\W*$"
)
_PAST = _any(r"used to|back (?:then|when)|when I was|as a (?:child|kid|student)|previously|formerly|in the past")
_ASKS = re.compile(
    r"(?:what|where|when|which|who|whom|whose|why|how|do|does|did|is|are|am|was|can|could|should|would|will|have|has"
    r"|any|suggest|recommend|find|show|list|give|tell|help|remind)\b",
    re.IGNORECASE,
)
_REQUESTS = re.compile(
    r"(?:suggest|recommend|find|show|list|give|tell|help|remind|(?:what|where|how|which)\b.* (?:should|can|do))\b", re.I
)
_VERBS = (
    r"(?:now |also |currently |no longer )?(?:I|we|my|our|am|work|live|have|use|love|hate|like|dislike|enjoy|prefer"
    r"|speak|drive|don't|can't|moved|switched|works|lives|uses|is|it's|they|he|she|his|her|joined|bought|sold|quit|went"
    r"|got|took|started|(?:\w+ed|shut) (?:the|a|an|my|our|it|up|down|off|to|at|from))\b"
)
_JOINT = re.compile(
    rf"\s*(?:;| [-–—] |—)\s*(?:(?:and|but|so) )?|(?:,? (?:and|but|so|though|because)|,) (?={_VERBS})"
    rf"|(?:,| so| and) (?:so |and |but )?(?={_ASKS.pattern})",
    re.IGNORECASE,
)
_OPENING = re.compile(
    r"(?:[-*•] )?(?:(?:actually|also|and|anyway|but|btw|by the way|correction|fyi|for the record|good news|hello|hey|hi"
    r"|just so you know|news|no|note(?: that)?|oh|ok|okay|please|ps|remember(?: that)?|so|sorry|update|well|yes"
    r"|(?:\w+ ){1,2}(?:update|news|note|change)(?=:)|heads up|reminder|yeah|yep|wait|oops|ugh"
    r"|keep in mind(?: that)?|(?:it )?turns out(?: that)?)\b[\s,:!.-]+)*",
    re.IGNORECASE,
)
_THEN = re.compile(r"((?:I|we) .*),? (?:then|later|afterwards) (.+)", re.IGNORECASE)
_COUPLE = re.compile(r"(?:my )?\w+ and I\b", re.IGNORECASE)
_CORRECTS = _any("actually|correction|now|instead|sorry")


class Clause(NamedTuple):
    text: str
    asks: bool
    asserted: bool
    corrects: bool
    """It is marked as news: "actually", "now"."""


class Sentence(NamedTuple):
    text: str
    clauses: list[Clause]


def sentences(text: str) -> Iterator[Sentence]:
    straight = text.replace("’", "'")
    # A quotation in which somebody speaks is theirs. A quoted title is only a value.
    spoken = [match.span() for match in _QUOTED.finditer(straight) if _SPEAKS.search(match[0])]
    framed = bool(_JOKE.search(straight))
    for start, end in _spans(text):
        said = " ".join(straight[start:end].split())
        framed = framed or bool(_FRAME.search(said))
        is_own = not (framed or _UNSURE.search(said) or any(start < last and first < end for first, last in spoken))
        if said:
            yield Sentence(text[start:end].strip(), list(_clauses(said, is_own)))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """People type one statement to a line, with no full stop."""
    for start, end in sentence_spans(text):
        for line in re.finditer(r"\n(?=[ \t]{0,8}(?:I|My|We|Our)\b)", text[start:end]):
            yield start, (stop := end - len(line.string) + line.end())
            start = stop
        yield start, end


def _clauses(sentence: str, is_own: bool) -> Iterator[Clause]:
    is_question = speech.is_question(sentence)
    if story := _THEN.fullmatch(sentence):  # Only the end of a story is how things stand.
        yield Clause(story[1], False, False, False)
        is_own, sentence = is_own and not _UNREAL.search(story[1]) and not is_question, story[2]
    parts = [part for part in _JOINT.split(sentence) if part.strip()]
    if len(parts) > 1 and _COUPLE.match(sentence):
        parts[:2] = [f"{parts[0]} and {parts[1]}"]
    elif len(parts) > 1 and parts[0].lower().startswith("for "):  # "For payments, we use Adyen."
        parts[:2] = [f"{parts[0]} {parts[1]}"]
    turns = {joint.end() for joint in _JOINT.finditer(sentence) if "but" in joint[0].lower()}
    bare = [part[len(_OPENING.match(part + " ")[0]) :].strip() for part in parts]  # type: ignore[index]
    # "I am vegan, so what can I cook?" asserts its first part. "I am vegan, am I?" asserts nothing.
    asked = [(_ASKS if n == 0 or is_question else _REQUESTS).match(part) for n, part in enumerate(bare)]
    first_asked = next((n for n, match in enumerate(asked) if match), None)
    if is_question and (first_asked is None or (first_asked and len(bare[first_asked].split()) < 3)):
        first_asked = 0
    corrects, real, past = False, True, False
    for index, (part, text) in enumerate(zip(parts, bare, strict=True)):
        asks = first_asked is not None and index >= first_asked and (is_question or not re.match(r"Will\b", text))
        corrects = corrects or bool(_CORRECTS.search(part))
        # What follows "but" is how things are: "I would love Rome, but I live in Oslo".
        real = real or any(sentence.startswith(part, turn) for turn in turns)
        real = real and not _UNREAL.search(re.sub(r"(?<!^)\b(?:Will|Hope)\b|^Will\b", "", text))
        past = bool(_PAST.search(part)) or (past and not re.search(r"\bnow|these days", part, re.IGNORECASE))
        # A move that was made today lasts. Being vegan today does not.
        passing = _PASSING.search(text) and not _DONE_LATELY.search(text)
        if text:
            yield Clause(text, asks, is_own and real and not (asks or past or passing), corrects)
