"""Recognises questions such as "what did I read on Monday?", which name an activity or medium but no topic."""

import re

import numpy as np

from stilltrue.documents import CALENDAR_APP
from stilltrue.observations import USER
from stilltrue.search.searcher import DetailedSearchResult
from stilltrue.store.index.blocks import BoolArray
from stilltrue.store.index.catalog import ChunkCatalog
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.terms import stem, stemmed_words

STOP_WORD_STEMS = frozenset(map(stem, STOP_WORDS))
READING_TERMS = frozenset(
    stemmed_words("read research browse look investigate explore search check view google article page")
)
# The words that ask for a medium, and a pattern for the names of its apps.
_MEDIA = {
    "email emails mail": r"mail|outlook|thunderbird",
    "message chat text dm": r"chat|signal|slack|whatsapp|telegram|messa|sms|discord|teams",
    "note jot": r"note|obsidian|notion|logseq|journal",
    "calendar": r"calendar",
}
MEDIUM_TERMS = frozenset(stemmed_words(" ".join(_MEDIA)))
_RECEIVING_TERMS = frozenset(stemmed_words("come hear word touch receive contact news arrive"))
_ACTIVITY_TERMS = frozenset(
    stemmed_words(
        "work go busy see spend time day week month summary summarise summarize recap digest overview review give "
        "rundown activity activities focus occupy mainly mostly exactly else stuff like new send"
    )
)
_ASKS_WHAT = re.compile(
    r"\b(?:wh(?:at|o|ich)|summar|recap|digest|overview|review|rundown|how (?:was|did)|any|list|show|ha(?:ve|s)|did)",
    re.I,
)


def is_generic_question(text: str, found: DetailedSearchResult) -> bool:
    """Return whether, apart from a period and people, the question asks only what was done, read or received."""
    terms = {term for key in found.query.keys if key.role in ("word", "exact") for term in key.terms}
    subject = terms - STOP_WORD_STEMS
    # "Where did I work?" and "did I go?" ask for more than a list.
    is_vague = subject <= READING_TERMS | MEDIUM_TERMS | _RECEIVING_TERMS | _ACTIVITY_TERMS and _ASKS_WHAT.search(text)
    return not subject or bool(is_vague and not re.search(r"(?i)\b(?:where|why|how (?:many|much|long))\b", text))


def filter_by_author_and_app(
    text: str, found: DetailedSearchResult, catalog: ChunkCatalog, allowed: BoolArray
) -> BoolArray:
    """Narrow `allowed` to the question's authors and medium. A medium that matches no app is ignored."""
    query, terms = found.query, set(stemmed_words(text))
    if query.authors:
        allowed = allowed & catalog.label_mask("author", query.authors)
    elif terms & _RECEIVING_TERMS or re.search(r"\b(?:e-?mail|text|messag)\w* (?:me|us)\b", text):
        user_labels = [label for name, label in catalog.labels["author"].items() if name == USER]
        allowed = allowed & ~np.isin(catalog.columns["author"], [0, *user_labels, *query.user])
    named = app_name_pattern(text)
    apps = query.apps or [label for name, label in catalog.labels["app"].items() if named and named.search(name)]
    if apps:
        return allowed & catalog.label_mask("app", apps)
    calendars = [label for name, label in catalog.labels["app"].items() if name == CALENDAR_APP]
    read = allowed & ~catalog.label_mask("app", calendars)
    return read if terms & READING_TERMS and read.any() else allowed


def app_name_pattern(text: str) -> re.Pattern[str] | None:
    terms = set(stemmed_words(text))
    names = [pattern for words, pattern in _MEDIA.items() if terms.intersection(stemmed_words(words))]
    return re.compile("|".join(names), re.IGNORECASE) if names else None
