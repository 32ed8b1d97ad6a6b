"""Decides, for each sentence that a model wrote, whether the user may see it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from stilltrue.answer.evidence import Piece
from stilltrue.answer.verify import citations, stance
from stilltrue.answer.verify.grounding import Grounds, names_in
from stilltrue.answer.verify.numbers import numbers_in
from stilltrue.facts.fact_text import defused
from stilltrue.ids import Id
from stilltrue.results.answers import Route
from stilltrue.text.formatting import written_day
from stilltrue.text.periods import Calendar
from stilltrue.text.periods.tokens import CARDINALS, MONTHS, WEEKDAYS
from stilltrue.text.sentence_types import FRAMING, is_question
from stilltrue.text.terms import fold, stem, telling, terms, words

Kind = Literal["cited", "general", "joining", "declining", "withheld"]
NO_SOURCE = "It cites no source."

# Words with which an answer speaks of its sources, and which claim nothing.
_PLAIN = FRAMING.union(
    terms(
        """yes sure based memory note record evidence source message information following answer question detail
        list user currently still however summary several couple main key nothing sorry unfortunately specific exact
        exactly explicitly provide given available contain include state relevant clear anything specify indicate one
        suggest propose want plan specifically total altogether overall previously spend pay cost visit go make"""
    )
)
# These are checked as dates and numbers, and not as words.
_COUNTING = frozenset(
    terms(" ".join([*MONTHS, *WEEKDAYS, *CARDINALS, "twice pm o clock ago day week month year time"]))
)
_MARKER = re.compile(r"\s*(?:(?:[-*+•>]|#{1,6}|\d{1,2}[.)])\s+)?")
_LABEL = re.compile(r"(?:\*\*|#{1,6} )[^\d:*]{1,40}(?::?\*\*:?|$)|\|(?:[^|\d]{0,30}\|)+$")
_OF_FINDING = re.compile(
    r"^\W*nothing\W*$|\b(?:f(?:i|ou)nd|know|tell|see|says?|specif|mention|record|information|evidence|memory|notes)",
    re.I,
)
_ONLY_DECLINES = re.compile(
    r"(?:however, |but )?(?:I|there|nothing|(?:your|the) (?:notes|memory|evidence))\b[^,;:]*", re.I
)
_IS_NOT_TOLD = re.compile(r" (?:\w+ly |been )?(?:say|said|mention|specif|record|stated?\b|given|known|noted|found)")
_OF_SOMEBODY = re.compile(r"\b(?:you|he|she|they|we)\b", re.IGNORECASE)
_IN_ITS_OWN_VOICE = re.compile(
    r"My |I (?!(?:also |only )?(?:f[oi]u?nd|see|can|could|do|did|know|have (?:a|one|no)|think|would|sugg|recomm))"
)
# Code cites only among this many. What a model copies from further down is seldom an answer.
_BEST = 5
# The share of its words that a sentence must have from a source, or from the question: if it cites that source,
# and if it cites the wrong one of its evidence. With no citation it needs all.
_WHEN_CITED, _WHEN_MISCITED = 0.3, 0.7


class Judged(NamedTuple):
    kind: Kind
    text: str = ""
    """As it may be shown, or why it may not."""
    cited: tuple[Id, ...] = ()


@dataclass(frozen=True)
class Setting:
    question: str
    route: Route
    calendar: Calendar
    own_names: str
    retired_in: Callable[[str], list[set[str]]]
    """The values of the retired facts that a sentence speaks of, whether or not they are in the evidence."""


class Checker:
    def __init__(self, read: Mapping[Id, Piece], setting: Setting) -> None:
        self._read, self._setting, self._asked = read, setting, set(terms(setting.question))
        self._is_foreign = stance.is_foreign(setting.question)
        self.route = setting.route
        self._grounds: dict[tuple[Id, ...], Grounds] = {}

    def judge(self, sentence: str, *, is_code: bool = False, is_in_a_table: bool = False) -> Judged:
        text, cited, has_unknown, unsourced = citations.rewritten(
            sentence.replace("![", "["), self._read.__contains__, is_code=is_code
        )
        claim = _claim(text)
        if not words(claim):
            return Judged("general" if self.route != "search" and not cited else "joining", "" if cited else text)
        fault = self._fault(claim, tuple(cited)) if cited else NO_SOURCE
        if has_unknown and (not cited or self._new_in(unsourced, tuple(cited))):
            fault, cited = "It cites something that was not read.", []
        if not fault and len(bearing := self._bearing(claim, cited)) < len(cited):
            text, cited, *_ = citations.rewritten(text, bearing.__contains__)
        if fault and (source := self._told_by(claim, _WHEN_MISCITED if cited else 1)):
            text, cited, fault = _ended_with(citations.without(text), f"[[{source}]]"), [source], None
        if not fault:
            return Judged("cited", self._qualified(text, claim, tuple(cited)), tuple(cited))
        if kind := self._harmless(claim, citations.without(text), may_head=fault == NO_SOURCE and not is_in_a_table):
            return Judged(kind, citations.without(text))
        return Judged("general", text) if fault == NO_SOURCE and self._is_general(claim) else Judged("withheld", fault)

    def leaning_on(self, sentence: str, cited: Sequence[Id]) -> Judged | None:
        """A sentence that has no citation, if those of the sentences after it bear out its every word."""
        text = citations.rewritten(sentence, self._read.__contains__).text
        claim, sources = _claim(text), tuple(dict.fromkeys(cited))
        # The question's words will do for a total. Otherwise they could be its own false premise.
        unsupported = self._new_in(claim, sources) if numbers_in(claim) else _said(claim) - self._terms(sources)
        if unsupported or self._fault(claim, sources):
            return None
        text = _ended_with(text, " ".join(f"[[{name}]]" for name in sources))
        return Judged("cited", self._qualified(text, claim, sources), sources)

    def _grounds_of(self, cited: tuple[Id, ...]) -> Grounds:
        if cited not in self._grounds:
            pieces = [self._read[name] for name in cited]
            self._grounds[cited] = Grounds(pieces, self._setting.calendar, self._setting.own_names)
        return self._grounds[cited]

    def _terms(self, cited: tuple[Id, ...]) -> set[str]:
        return self._grounds_of(cited).terms

    def _new_in(self, text: str, cited: tuple[Id, ...]) -> set[str]:
        return _said(text) - self._terms(cited) - self._asked

    def _fault(self, claim: str, cited: tuple[Id, ...]) -> str | None:
        pieces, is_foreign = [self._read[name] for name in cited], self._is_foreign and stance.is_foreign(claim)
        if lack := self._grounds_of(cited).lack(claim, self._setting.question, is_foreign=is_foreign):
            return f"It has {'an' if lack == 'address' else 'a'} {lack} that its sources do not."
        if _IN_ITS_OWN_VOICE.match(claim):
            return "It gives somebody's words as its own."
        if self._revives(claim, pieces):
            return "It gives a fact that no longer holds as true."
        if is_foreign or any(name.kind == "query" for name in cited):
            return None
        if stance.contradicts(claim, "\n".join(piece.source.text for piece in pieces)) and not any(
            piece.is_over or piece.retired for piece in pieces
        ):
            return "It denies what its sources affirm, or the reverse."
        said, new = _said(claim), self._new_in(claim, cited)
        values = {term for piece in pieces if piece.fact for term in telling(piece.fact.value)}
        is_listed = any(
            {one, other} & values and {one, other} & new
            for pair in re.findall(r"(?=\b(\w+)(?:,? (?:and|or)|,) (\w+))", claim)
            for one, other in [map(stem, map(fold, pair))]
        )
        is_of_slots = all(piece.fact and piece.fact.value for piece in pieces)
        has_other_value = is_of_slots and new and (is_listed or values.isdisjoint(terms(claim)))
        is_unrelated = len(said) > 1 and said.isdisjoint(self._terms(cited)) and not _has_figures(claim)
        if has_other_value or is_unrelated or (len(new) > 2 and len(new) > (1 - _WHEN_CITED) * len(said)):
            return "It has too little in common with its sources."
        return None

    def _revives(self, claim: str, cited: list[Piece]) -> bool:
        present = telling(claim)
        stale = [telling(piece.fact.value) for piece in cited if piece.fact and piece.fact.status == "stale"]
        if stale and stance.insists_on_the_present(claim):
            return True
        old: list[frozenset[str] | set[str]] = [*self._setting.retired_in(claim)]
        old += [telling(piece.fact.value) for piece in cited if piece.fact and piece.is_over]
        old += [
            retired.value for piece in cited if not piece.fact and _repeats(piece, present) for retired in piece.retired
        ]
        # A passage that is not marked may have the word in another sense: a trip to the town that one has left.
        told = {term for piece in cited if not piece.fact for term in telling(piece.source.text)}
        known = [retired.value for piece in self._read.values() for retired in piece.retired]
        old += [value for value in known if value and value <= present and not value <= told]
        holding = [telling(piece.fact.value) for piece in cited if piece.fact and not piece.is_over]
        gives_the_new = any(value and value <= present for value in holding)
        return any(
            not stance.is_put_in_the_past(claim, value)
            for value in old
            if value not in stale
            and not (gives_the_new and (present.isdisjoint(value) or any(value <= h for h in holding)))
        )

    def _bearing(self, claim: str, cited: list[Id]) -> list[Id]:
        """Those of its sources that have anything to do with it, if they are enough."""
        near = [name for name in cited if not (telling(claim) - _PLAIN).isdisjoint(self._terms((name,)))]
        return near if 0 < len(near) < len(cited) and not self._fault(claim, tuple(near)) else cited

    def _told_by(self, claim: str, share: float) -> Id | None:
        """A source that has this share of a claim's words, for a model that cites badly."""
        said = telling(claim) - _PLAIN
        for name in list(self._read)[:_BEST] if len(said) > 1 and not said <= self._asked else ():
            is_statement = not (name.kind == "query" or is_question(self._read[name].source.text))
            is_told = len(said & self._terms((name,))) >= share * len(said)
            if is_statement and is_told and not self._fault(claim, (name,)):
                return name
        return None

    def _harmless(self, claim: str, text: str, *, may_head: bool) -> Kind | None:
        """It leads in to what follows, or says what was not found."""
        if not numbers_in(claim) <= numbers_in(self._setting.question):
            return None
        said = telling(claim) - _PLAIN
        if stance.DENIES.search(claim) and _OF_FINDING.search(claim):
            has_no_name = all(self._asked.issuperset(terms(name)) for name in names_in(claim))
            adds_nothing = said <= self._asked or (_ONLY_DECLINES.fullmatch(claim) and has_no_name)
            return "declining" if adds_nothing and _denies_finding(claim) else None
        if said and self._revives(claim, []):
            return None
        is_heading = may_head and _LABEL.fullmatch(text) and all(len(words(cell)) <= 3 for cell in text.split("|"))
        if is_heading and not stance.speaks_of_the_user(claim) and self.route == "search":
            return "joining"
        leads_in = (
            said <= self._asked and claim.rstrip("*_ ").endswith(":") and not re.match(r"(?i)(?:yes|no)\b", claim)
        )
        return "joining" if not said or leads_in else None

    def _is_general(self, claim: str) -> bool:
        if self.route == "search" or stance.speaks_of_the_user(claim) or self._revives(claim, []):
            return False
        if self._read and re.search(r"://|www\.", claim):
            return False
        said, names = _said(claim), {term for name in names_in(claim) for term in terms(name)}
        for piece in self._read.values():
            is_about_it = len(said & telling(piece.source.text)) >= max(2, len(said) / 2)
            if is_about_it or not names.isdisjoint(terms(piece.source.author or "")):
                return False
        return True

    def _qualified(self, text: str, claim: str, cited: tuple[Id, ...]) -> str:
        """Code says what must be said with a source, since a model may leave it out."""
        remarks = []
        for piece in map(self._read.__getitem__, cited):
            said = re.sub(r"^Keep in mind(?: \((.*)\))?$", r"\1", piece.source.standing or "")
            if said and (piece.fact or _repeats(piece, telling(claim))):
                whose = f"{piece.fact.value}: " if piece.fact and piece.fact.value and len(cited) > 1 else ""
                remarks.append(whose + said[0].lower() + said[1:])
        if day := self._grounds_of(cited).said_on(claim):
            remarks.append(f"said on {written_day(day)}")
        return _ended_with(text, f"({defused('; '.join(dict.fromkeys(remarks)))})") if remarks else text


def _claim(text: str) -> str:
    """Without its citations, its list's mark, or a label such as "**Fare:**"."""
    bare = _MARKER.sub("", citations.without(text), count=1)
    return re.sub(r"^\*\*([^\d:*]{1,30})(?::\*\*|\*\*:)(?=\s*\S)", lambda label: label[1].lower() + ":", bare).replace(
        "**", ""
    )


def _said(claim: str) -> set[str]:
    return {term for term in telling(claim) - _PLAIN - _COUNTING if not term[0].isdigit()}


def _denies_finding(claim: str) -> bool:
    """ "I could not find the fee" and "the fee is not mentioned" do. "I found that the fee is not due" is a claim."""
    before, after = stance.DENIES.split(claim, maxsplit=1)
    before = before.rpartition(" ")[0]  # Without the "ca" of "can't".
    is_of_the_search = not (_said(before) or _OF_SOMEBODY.search(before))
    return bool(is_of_the_search or _IS_NOT_TOLD.match(after)) and not re.search(r"\b(?:but|(?:al)?though)\b", after)


def _has_figures(claim: str) -> bool:
    return bool(numbers_in(claim) or telling(claim) & _COUNTING)


def _repeats(piece: Piece, present: set[str]) -> bool:
    """Whether a sentence rests on the part of a passage that no longer holds."""
    return any(old.value <= present or len(old.sentence & present) >= 2 for old in piece.retired)


def _ended_with(text: str, addition: str) -> str:
    """Before the closing citations and the full stop."""
    end = re.search(r"(?: ?\[\[\w+\]\])*(?:[.!:]| ?\|)?(?: ?\[\[\w+\]\])*$", text)
    at = end.start() if end else len(text)
    return f"{text[:at]} {addition}{text[at:]}"
