"""Decides, for each sentence that a model wrote, whether the user may see it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from stilltrue.answer.evidence import EvidenceItem
from stilltrue.answer.verify import citations, stance
from stilltrue.answer.verify.grounding import GroundingChecker, find_proper_names
from stilltrue.answer.verify.numbers import number_values
from stilltrue.facts.fact_text import escape_citations
from stilltrue.ids import Id
from stilltrue.results.answers import AnswerRoute
from stilltrue.text.formatting import format_day
from stilltrue.text.periods import UserCalendar
from stilltrue.text.periods.tokens import CARDINALS, MONTHS, WEEKDAYS
from stilltrue.text.sentence_types import QUESTION_FILLER_TERMS, ends_with_question_mark
from stilltrue.text.terms import content_terms, fold_text, split_words, stem, stemmed_words

SentenceKind = Literal["cited", "general", "joining", "declining", "withheld"]
NO_CITATION_REASON = "It cites no source."

# Words with which an answer speaks of its sources, and which claim nothing.
_NEUTRAL_TERMS = QUESTION_FILLER_TERMS.union(
    stemmed_words(
        """yes sure based memory note record evidence source message information following answer question detail
        list user currently still however summary several couple main key nothing sorry unfortunately specific exact
        exactly explicitly provide given available contain include state relevant clear anything specify indicate one
        suggest propose want plan specifically total altogether overall previously spend pay cost visit go make"""
    )
)
# These are checked as dates and numbers, and not as words.
_FIGURE_TERMS = frozenset(
    stemmed_words(" ".join([*MONTHS, *WEEKDAYS, *CARDINALS, "twice pm o clock ago day week month year time"]))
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
_NOT_MENTIONED = re.compile(r" (?:\w+ly |been )?(?:say|said|mention|specif|record|stated?\b|given|known|noted|found)")
_OF_SOMEBODY = re.compile(r"\b(?:you|he|she|they|we)\b", re.IGNORECASE)
_IN_ITS_OWN_VOICE = re.compile(
    r"My |I (?!(?:also |only )?(?:f[oi]u?nd|see|can|could|do|did|know|have (?:a|one|no)|think|would|sugg|recomm))"
)
# A missing citation is repaired only from this many top items. Text copied from further down is seldom an answer.
_MAX_REPAIR_SOURCES = 5
# The share of its words that a sentence must have from a source or the question: if it cites that source, and if it
# cites the wrong item of its evidence. With no citation it needs all its words.
_MIN_CITED_SHARE, _MIN_MISCITED_SHARE = 0.3, 0.7


class CheckedSentence(NamedTuple):
    kind: SentenceKind
    text: str = ""
    """The text to show or, for a withheld sentence, the reason."""
    cited: tuple[Id, ...] = ()


@dataclass(frozen=True)
class VerificationContext:
    question: str
    route: AnswerRoute
    calendar: UserCalendar
    own_names: str
    retired_in: Callable[[str], list[set[str]]]
    """Returns the values of the retired facts that a sentence mentions, whether or not they are in the evidence."""


class SentenceChecker:
    def __init__(self, read: Mapping[Id, EvidenceItem], context: VerificationContext) -> None:
        self._evidence, self._context, self._question_terms = read, context, set(stemmed_words(context.question))
        self._is_foreign = stance.is_non_english(context.question)
        self.route = context.route
        self._groundings: dict[tuple[Id, ...], GroundingChecker] = {}

    def check(self, sentence: str, *, is_code: bool = False, is_in_a_table: bool = False) -> CheckedSentence:
        sentence, is_known = sentence.replace("![", "["), self._evidence.__contains__
        text, cited, has_unknown, unsourced = citations.normalize(sentence, is_known, is_code=is_code)
        claim = _claim_text(text)
        if not split_words(claim):
            if cited:
                return CheckedSentence("joining")
            return CheckedSentence("joining" if self.route == "search" else "general", text)
        fault = self._find_fault(claim, tuple(cited)) if cited else NO_CITATION_REASON
        if has_unknown and (not cited or self._new_terms(unsourced, tuple(cited))):
            fault, cited = "It cites something that was not read.", []
        if not fault and len(bearing := self._relevant_sources(claim, cited)) < len(cited):
            text, cited, *_ = citations.normalize(text, bearing.__contains__)
        if fault and (source := self._find_source(claim, _MIN_MISCITED_SHARE if cited else 1)):
            text, cited, fault = _insert_before_ending(citations.strip(text), f"[[{source}]]"), [source], None
        if not fault:
            return CheckedSentence("cited", self._with_remarks(text, claim, tuple(cited)), tuple(cited))
        bare, is_uncited = citations.strip(text), fault == NO_CITATION_REASON
        if kind := self._classify_harmless(claim, bare, may_head=is_uncited and not is_in_a_table):
            return CheckedSentence(kind, bare)
        if is_uncited and self._is_general(claim):
            return CheckedSentence("general", text)
        return CheckedSentence("withheld", fault)

    def check_with_later_citations(self, sentence: str, cited: Sequence[Id]) -> CheckedSentence | None:
        """Accept an uncited sentence if the sources cited after it support all of its words."""
        text = citations.normalize(sentence, self._evidence.__contains__).text
        claim, sources = _claim_text(text), tuple(dict.fromkeys(cited))
        # A total may use the question's words. In other sentences they could repeat a false premise.
        new = self._new_terms(claim, sources) if number_values(claim) else _content_terms(claim) - self._terms(sources)
        if new or self._find_fault(claim, sources):
            return None
        text = _insert_before_ending(text, " ".join(f"[[{name}]]" for name in sources))
        return CheckedSentence("cited", self._with_remarks(text, claim, sources), sources)

    def _grounding(self, cited: tuple[Id, ...]) -> GroundingChecker:
        if cited not in self._groundings:
            items = [self._evidence[name] for name in cited]
            self._groundings[cited] = GroundingChecker(items, self._context.calendar, self._context.own_names)
        return self._groundings[cited]

    def _terms(self, cited: tuple[Id, ...]) -> set[str]:
        return self._grounding(cited).terms

    def _new_terms(self, text: str, cited: tuple[Id, ...]) -> set[str]:
        return _content_terms(text) - self._terms(cited) - self._question_terms

    def _find_fault(self, claim: str, cited: tuple[Id, ...]) -> str | None:
        items, is_foreign = [self._evidence[name] for name in cited], self._is_foreign and stance.is_non_english(claim)
        if lack := self._grounding(cited).find_unsupported_detail(claim, self._context.question, is_foreign=is_foreign):
            return f"It has {'an' if lack == 'address' else 'a'} {lack} that its sources do not."
        if _IN_ITS_OWN_VOICE.match(claim):
            return "It gives somebody's words as its own."
        if self._states_retired_value(claim, items):
            return "It gives a fact that no longer holds as true."
        if is_foreign or any(name.kind == "query" for name in cited):
            return None
        has_retired = any(item.is_retired_fact or item.retired for item in items)
        if not has_retired and stance.contradicts(claim, "\n".join(item.source.text for item in items)):
            return "It denies what its sources affirm, or the reverse."
        return "It has too little in common with its sources." if self._is_unsupported(claim, cited) else None

    def _is_unsupported(self, claim: str, cited: tuple[Id, ...]) -> bool:
        """Return whether a claim gives another value than its facts do, or too many words that its sources lack."""
        terms, new = _content_terms(claim), self._new_terms(claim, cited)
        values = [item.fact.value if item.fact else None for item in map(self._evidence.__getitem__, cited)]
        if new and all(values) and _gives_other_value(claim, content_terms(" ".join(filter(None, values))), new):
            return True
        is_unrelated = len(terms) > 1 and terms.isdisjoint(self._terms(cited)) and not _has_figures(claim)
        return is_unrelated or (len(new) > 2 and len(new) > (1 - _MIN_CITED_SHARE) * len(terms))

    def _states_retired_value(self, claim: str, cited: list[EvidenceItem]) -> bool:
        """Return whether a claim states a retired or stale value as if it still held."""
        present = content_terms(claim)
        stale = [content_terms(item.fact.value) for item in cited if item.fact and item.fact.status == "stale"]
        if stale and stance.is_stated_as_current(claim):
            return True
        current = [content_terms(item.fact.value) for item in cited if item.fact and not item.is_retired_fact]
        old = [value for value in self._retired_values(claim, cited) if value not in stale]
        if any(value and value <= present for value in current):
            old = [value for value in old if value & present and not any(value <= new for new in current)]
        return not all(stance.is_stated_as_past(claim, value) for value in old)

    def _retired_values(self, claim: str, cited: list[EvidenceItem]) -> list[frozenset[str] | set[str]]:
        """Return the terms of each retired value that a claim mentions or cites."""
        present, in_passages = content_terms(claim), set[str]()
        old: list[frozenset[str] | set[str]] = [*self._context.retired_in(claim)]
        for item in cited:
            if not item.fact:
                in_passages |= content_terms(item.source.text)
                if _repeats_retired_value(item, present):
                    old += [retired.value for retired in item.retired]
            elif item.is_retired_fact:
                old.append(content_terms(item.fact.value))
        # A passage that is not flagged may use the word in another sense: a trip to the town that one has left.
        known = [retired.value for item in self._evidence.values() for retired in item.retired]
        return old + [value for value in known if value and value <= present and not value <= in_passages]

    def _relevant_sources(self, claim: str, cited: list[Id]) -> list[Id]:
        """Drop the cited sources that are unrelated to the claim, if the rest still support it."""
        near = [name for name in cited if not (content_terms(claim) - _NEUTRAL_TERMS).isdisjoint(self._terms((name,)))]
        return near if 0 < len(near) < len(cited) and not self._find_fault(claim, tuple(near)) else cited

    def _find_source(self, claim: str, share: float) -> Id | None:
        """Find a source that has this share of a claim's words, to repair a wrong or missing citation."""
        terms = content_terms(claim) - _NEUTRAL_TERMS
        if len(terms) <= 1 or terms <= self._question_terms:
            return None
        for name in list(self._evidence)[:_MAX_REPAIR_SOURCES]:
            is_statement = not (name.kind == "query" or ends_with_question_mark(self._evidence[name].source.text))
            is_covered = len(terms & self._terms((name,))) >= share * len(terms)
            if is_statement and is_covered and not self._find_fault(claim, (name,)):
                return name
        return None

    def _classify_harmless(self, claim: str, text: str, *, may_head: bool) -> SentenceKind | None:
        """Classify a sentence that only introduces what follows or says that nothing was found."""
        if not number_values(claim) <= number_values(self._context.question):
            return None
        terms = content_terms(claim) - _NEUTRAL_TERMS
        if stance.NEGATION_PATTERN.search(claim) and _OF_FINDING.search(claim):
            has_no_name = all(self._question_terms.issuperset(stemmed_words(name)) for name in find_proper_names(claim))
            adds_nothing = terms <= self._question_terms or (_ONLY_DECLINES.fullmatch(claim) and has_no_name)
            return "declining" if adds_nothing and _says_nothing_was_found(claim) else None
        if terms and self._states_retired_value(claim, []):
            return None
        if may_head and self.route == "search" and _is_heading(text) and not stance.is_claim_about_user(claim):
            return "joining"
        leads_in = claim.rstrip("*_ ").endswith(":") and not re.match(r"(?i)(?:yes|no)\b", claim)
        return "joining" if not terms or (leads_in and terms <= self._question_terms) else None

    def _is_general(self, claim: str) -> bool:
        if self.route == "search" or stance.is_claim_about_user(claim) or self._states_retired_value(claim, []):
            return False
        if self._evidence and re.search(r"://|www\.", claim):
            return False
        terms = _content_terms(claim)
        names = {term for name in find_proper_names(claim) for term in stemmed_words(name)}
        for item in self._evidence.values():
            is_about_it = len(terms & content_terms(item.source.text)) >= max(2, len(terms) / 2)
            if is_about_it or not names.isdisjoint(stemmed_words(item.source.author or "")):
                return False
        return True

    def _with_remarks(self, text: str, claim: str, cited: tuple[Id, ...]) -> str:
        """Add the remarks that must accompany the cited sources, since a model may leave them out."""
        remarks = []
        for item in map(self._evidence.__getitem__, cited):
            standing = re.sub(r"^Keep in mind(?: \((.*)\))?$", r"\1", item.source.standing or "")
            if standing and (item.fact or _repeats_retired_value(item, content_terms(claim))):
                whose = f"{item.fact.value}: " if item.fact and item.fact.value and len(cited) > 1 else ""
                remarks.append(whose + standing[0].lower() + standing[1:])
        if day := self._grounding(cited).relative_date_anchor(claim):
            remarks.append(f"said on {format_day(day)}")
        note = escape_citations("; ".join(dict.fromkeys(remarks)))
        return _insert_before_ending(text, f"({note})") if remarks else text


def _is_heading(text: str) -> bool:
    return bool(_LABEL.fullmatch(text)) and all(len(split_words(cell)) <= 3 for cell in text.split("|"))


def _gives_other_value(claim: str, values: set[str], new: set[str]) -> bool:
    """Return whether a claim lacks its facts' values, or lists a new term beside one: "Porto and Faro"."""
    listed = re.findall(r"(?=\b(\w+)(?:,? (?:and|or)|,) (\w+))", claim)
    pairs = ({stem(fold_text(word)) for word in pair} for pair in listed)
    return values.isdisjoint(stemmed_words(claim)) or any(pair & values and pair & new for pair in pairs)


def _claim_text(text: str) -> str:
    """Strip a sentence's citations, list marker and bold markup, as in "**Fare:**"."""
    bare = _MARKER.sub("", citations.strip(text), count=1)
    bare = re.sub(r"^\*\*([^\d:*]{1,30})(?::\*\*|\*\*:)(?=\s*\S)", lambda label: label[1].lower() + ":", bare)
    return bare.replace("**", "")


def _content_terms(claim: str) -> set[str]:
    return {term for term in content_terms(claim) - _NEUTRAL_TERMS - _FIGURE_TERMS if not term[0].isdigit()}


def _says_nothing_was_found(claim: str) -> bool:
    """Accept "I could not find the fee" and "the fee is not mentioned", but not "I found that the fee is not due"."""
    before, after = stance.NEGATION_PATTERN.split(claim, maxsplit=1)
    before = before.rpartition(" ")[0]  # Without the "ca" of "can't".
    is_of_the_search = not (_content_terms(before) or _OF_SOMEBODY.search(before))
    return bool(is_of_the_search or _NOT_MENTIONED.match(after)) and not re.search(r"\b(?:but|(?:al)?though)\b", after)


def _has_figures(claim: str) -> bool:
    return bool(number_values(claim) or content_terms(claim) & _FIGURE_TERMS)


def _repeats_retired_value(item: EvidenceItem, present: set[str]) -> bool:
    """Return whether a sentence relies on the part of a passage that no longer holds."""
    return any(old.value <= present or len(old.sentence & present) >= 2 for old in item.retired)


def _insert_before_ending(text: str, addition: str) -> str:
    """Insert text before a sentence's closing citations and full stop."""
    end = re.search(r"(?: ?\[\[\w+\]\])*(?:[.!:]| ?\|)?(?: ?\[\[\w+\]\])*$", text)
    at = end.start() if end else len(text)
    return f"{text[:at]} {addition}{text[at:]}"
