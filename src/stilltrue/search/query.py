"""Parse a query into its terms, exact strings, period, authors and apps."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import Literal

from stilltrue.results.search import TimeRange
from stilltrue.search.calendar_queries import is_about_upcoming_events
from stilltrue.search.chunk_flags import expected_answer_flags
from stilltrue.search.name_index import NameIndex, has_first_person_singular
from stilltrue.text.english import QUESTION_FILLER_WORDS, STOP_WORDS
from stilltrue.text.identifiers import phone_numbers
from stilltrue.text.languages import is_foreign, lower_case_words, stop_words
from stilltrue.text.periods import UserCalendar, find_period
from stilltrue.text.sentence_types import ends_with_question_mark
from stilltrue.text.terms import fold_text, script_ngram_size, split_words, stem, stemmed_words

# A pasted page is searched by this many of its words, which bounds the work.
MAX_QUERY_TERMS = 64
# In a script without spaces, a query of up to this many characters is a word or a name, not a sentence.
_UNSPACED_PHRASE = 12
_PHRASE_LENGTHS = range(3, 7)

TermRole = Literal["word", "pair", "exact", "framing", "name", "date", "common"]

_QUESTION_WORDS = frozenset(
    "what when where which who whom whose why how i is are was were do does did has have can could would should".split()
)
_ABOUT = re.compile(r"\b(?:about|regarding|concerning|mention(?:s|ed)?) $", re.IGNORECASE)
_BEFORE_A_NAME = re.compile(r"\b(?:from|by|about|for|of) $", re.IGNORECASE)
_QUOTED = re.compile(r'["“`]([^"“”`]+)["”`]')
_IDENTIFIER = re.compile(
    r"\w[_./:@#=\\]+\w|[a-z][A-Z]|[A-Za-z]-?\d|\d-?[A-Za-z]*\d[A-Za-z-]|\d{3}|\w(\+\+|#)$|^--?\w|\w-\w+-\w"
)
_ASCII_WORD = re.compile(r"\b[A-Za-z0-9]+\b")
_PHONE_ROLES: tuple[TermRole, ...] = ("exact", "word")
_ORDINARY = re.compile(r"\d+(st|nd|rd|th|s)|(1\d|20)\d\d|(\w\.)+\w")
# The "I" of such a question is only the one who asks: what is wanted is what the other side said.
_YOU_SAID = re.compile(
    r"\byou(?:'ve| had| have)? (?:\w+ )?(?:said|told|gave|wrote|made|\w{3,}ed)\b|\bdid you\b"
    r"|\b(?:our|the) (?:previous|last|earlier) (?:chat|conversation|discussion)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class QueryTerm:
    """A term to look up, or several that must stand side by side."""

    terms: tuple[str, ...]
    role: TermRole
    typed: str = field(default="", compare=False)
    """The word as it was typed, if its other forms count too."""


@dataclass(frozen=True)
class ParsedQuery:
    subject: str
    """The query without its period and names."""
    keys: tuple[QueryTerm, ...]
    literals: tuple[str, ...]
    """Folded identifiers and quotations, to be found letter for letter."""
    period: TimeRange | None
    authors: frozenset[int]
    user: frozenset[int]
    """The user's own author labels, if the query says "I" and names nobody else."""
    assistants: frozenset[int]
    apps: frozenset[int]
    expected_flags: int
    """The `ChunkFlag`s that an answer is expected to have."""
    is_sentence: bool
    """If false, the query is a few keywords, and only chunks that match them count."""
    languages: tuple[str, ...] = ()
    """The languages other than English that the query may be in."""
    is_foreign: bool = False
    """Whether it is clearly not English."""

    @property
    def has_subject(self) -> bool:
        return any(key.role in ("word", "exact") for key in self.keys)


def parse_query(
    text: str,
    calendar: UserCalendar,
    authors: NameIndex,
    apps: NameIndex,
    own_names: str,
    languages: Sequence[str] = (),
) -> ParsedQuery:
    # Quoted text is searched literally, and never read as a period or a name.
    unquoted = _blank_spans(text, (match.span() for match in _QUOTED.finditer(text)), "_")
    mention = find_period(unquoted, replace(calendar, looks_ahead=is_about_upcoming_events(unquoted)))
    if mention and authors.matching_labels(mention.period.phrase) and _BEFORE_A_NAME.search(text[: mention.start]):
        mention = None  # "from April", where April is an author
    dates = [(mention.start, mention.end)] if mention else []
    undated = _blank_spans(unquoted, dates)
    people, programs = authors.find_mentions(undated), apps.find_mentions(undated, apps=True)
    names = [*people.spans, *programs.spans]
    # "What did she say about May 2022?" has the date as its subject too.
    is_about_date = mention and _ABOUT.search(text[: mention.start])
    subject = _blank_spans(text, names if is_about_date else [*dates, *names])
    # A phone number matches in any spacing, so its groups of digits mean nothing by themselves.
    phones = list(phone_numbers(_blank_spans(subject, (match.span() for match in _QUOTED.finditer(subject)))))
    words = _blank_spans(subject, (span for span, _ in phones if " " in subject[slice(*span)]))
    literals = [*_QUOTED.findall(subject), *_identifiers(words)]
    is_not_english = bool(languages or not text.isascii()) and is_foreign(text)
    all_words = split_words(text)
    if 0 < len(all_words) <= _UNSPACED_PHRASE and all(map(script_ngram_size, all_words)):
        literals += subject.split()

    keys = [
        QueryTerm(terms, "exact", one if one.isalnum() else "")
        for one in literals
        if (terms := tuple(stemmed_words(one)))
    ]
    keys += [QueryTerm((terms[-1],), role) for _, terms in phones for role in _PHONE_ROLES]
    keys += _with_common_words(_query_terms(words), languages[:is_not_english], is_dated=bool(mention))
    keys += _terms_in_spans(text, names, "name") + _terms_in_spans(text, dates, "date")
    if not keys and not mention:
        keys = _stop_word_terms(all_words)
    is_foreign_sentence = is_not_english and (
        ends_with_question_mark(text) or any(key.role == "common" for key in keys)
    )
    is_sentence = len(all_words) > 2 and (is_foreign_sentence or not _QUESTION_WORDS.isdisjoint(split_words(unquoted)))
    keys += [] if is_sentence or literals else _keywords_as_a_phrase(subject)
    about_user = not people.labels and has_first_person_singular(text) and not _YOU_SAID.search(text)
    return ParsedQuery(
        subject=" ".join(re.sub(r"(?<=\s)['’]s\b", "", subject).split()),
        keys=tuple(sorted(dict.fromkeys(keys), key=lambda key: key.role == "pair"))[:MAX_QUERY_TERMS],
        literals=tuple(dict.fromkeys(" ".join(fold_text(literal).split()) for literal in literals))[:MAX_QUERY_TERMS],
        period=mention.period if mention else None,
        authors=people.labels,
        user=frozenset(authors.user_labels(own_names) if about_user else ()),
        assistants=frozenset(authors.exact_labels("assistant")),
        apps=programs.labels,
        expected_flags=expected_answer_flags(text),
        is_sentence=is_sentence,
        languages=tuple(languages),
        is_foreign=is_not_english,
    )


def _keywords_as_a_phrase(subject: str) -> list[QueryTerm]:
    """Three or more keywords that a text has side by side are likely its name, as in parseInvoiceDate."""
    words = split_words(subject)
    is_name = len(words) in _PHRASE_LENGTHS and STOP_WORDS.isdisjoint(words) and subject.isascii()
    return [QueryTerm(tuple(map(stem, words)), "exact")] if is_name else []


def _with_common_words(keys: list[QueryTerm], languages: Sequence[str], *, is_dated: bool) -> list[QueryTerm]:
    """Give another language's stop words little weight. They are not dropped, since the lists have some nouns."""
    common = {stem(fold_text(word)) for language in languages for word in stop_words(language)}
    marked = [
        QueryTerm(key.terms, "common") if key.typed and key.terms[0] in common else key
        for key in keys
        if key.role != "pair" or common.isdisjoint(key.terms)
    ]
    return marked if is_dated or any(key.role == "word" for key in marked) else keys


def _terms_in_spans(text: str, spans: list[tuple[int, int]], role: TermRole) -> list[QueryTerm]:
    keys = (key for start, end in spans for key in _query_terms(text[start:end]))
    return [QueryTerm(key.terms, role) for key in keys if key.role != "pair"]


def _stop_word_terms(words: list[str]) -> list[QueryTerm]:
    """Search a query of only stop words, such as "to be or not to be", as a phrase and word by word."""
    phrase = tuple(map(stem, words))[:MAX_QUERY_TERMS]
    return [QueryTerm(terms, "word") for terms in (phrase, *((term,) for term in phrase)) if terms]


def _blank_spans(text: str, spans: Iterable[tuple[int, int]], filler: str = " ") -> str:
    letters = list(text)
    for start, end in spans:
        letters[start:end] = filler * (end - start)
    return "".join(letters)


def _identifiers(text: str) -> Iterator[str]:
    for token in text.split():
        bare = re.sub(r"['’]s$", "", token.strip("\"“”'‘’`()[]<>,;:!?.")).removesuffix("(")
        if len(bare) <= 500 and _IDENTIFIER.search(bare) and not _ORDINARY.fullmatch(bare):
            yield bare


def _query_terms(text: str) -> list[QueryTerm]:
    keys, pairs = [], []
    typed = {fold_text(word): word for word in (*lower_case_words(text), *_ASCII_WORD.findall(text))}
    for length, group in groupby(split_words(text), script_ngram_size):
        run = list(group)
        if length:
            starts = range(max(len(run) - length, 0) + 1)
            keys += [QueryTerm(tuple(run[start : start + length]), "word") for start in starts]
            continue
        words = (word for word in run if word not in STOP_WORDS)
        keys += [
            QueryTerm((stem(word),), "framing" if word in QUESTION_FILLER_WORDS else "word", typed.get(word, ""))
            for word in words
        ]
        pairs += [QueryTerm((stem(a), stem(b)), "pair") for a, b in pairwise(run) if STOP_WORDS.isdisjoint((a, b))]
    return keys + pairs
