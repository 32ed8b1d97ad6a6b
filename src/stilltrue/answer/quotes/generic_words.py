"""The words of a question that say only what was done or by which medium, and nothing of its subject."""

import re

import numpy as np

from stilltrue.documents import CALENDAR
from stilltrue.observations import USER
from stilltrue.search.searcher import Found
from stilltrue.store.index.blocks import Mask
from stilltrue.store.index.catalog import Catalog
from stilltrue.text.english import STOP_WORDS
from stilltrue.text.terms import stem, terms

IDLE = frozenset(map(stem, STOP_WORDS))
READING = frozenset(terms("read research browse look investigate explore search check view google article page"))
# Each has the words that ask for it, and the names of the apps that carry it.
_MEDIA = {
    "email emails mail": r"mail|outlook|thunderbird",
    "message chat text dm": r"chat|signal|slack|whatsapp|telegram|messa|sms|discord|teams",
    "note jot": r"note|obsidian|notion|logseq|journal",
    "calendar": r"calendar",
}
MEDIA = frozenset(terms(" ".join(_MEDIA)))
_RECEIVED = frozenset(terms("come hear word touch receive contact news arrive"))
_DOING = frozenset(
    terms(
        "work go busy see spend time day week month summary summarise summarize recap digest overview review give "
        "rundown activity activities focus occupy mainly mostly exactly else stuff like new send"
    )
)
_ASKS_WHAT = re.compile(
    r"\b(?:wh(?:at|o|ich)|summar|recap|digest|overview|review|rundown|how (?:was|did)|any|list|show|ha(?:ve|s)|did)",
    re.I,
)


def is_general(text: str, found: Found) -> bool:
    """Apart from its period and whom it names, it asks only what was done, read or received."""
    subject = {term for key in found.query.keys if key.role in ("word", "exact") for term in key.terms} - IDLE
    # "Where did I work?" and "did I go?" ask for more than a list.
    is_vague = subject <= READING | MEDIA | _RECEIVED | _DOING and bool(_ASKS_WHAT.search(text))
    return not subject or (is_vague and not re.search(r"\b(?:where|why|how (?:many|much|long))\b", text, re.IGNORECASE))


def meant(text: str, found: Found, catalog: Catalog, allowed: Mask) -> Mask:
    """Of the allowed chunks, those by whom it names and in its medium. A medium that no app has narrows nothing."""
    query, said = found.query, set(terms(text))
    if query.authors:
        allowed = allowed & catalog.labelled("author", query.authors)
    elif said & _RECEIVED or re.search(r"\b(?:e-?mail|text|messag)\w* (?:me|us)\b", text):
        own = [label for name, label in catalog.labels["author"].items() if name == USER]
        allowed = allowed & ~np.isin(catalog.columns["author"], [0, *own, *query.user])
    named = apps_in(text)
    apps = query.apps or [label for name, label in catalog.labels["app"].items() if named and named.search(name)]
    if apps:
        return allowed & catalog.labelled("app", apps)
    calendars = [label for name, label in catalog.labels["app"].items() if name == CALENDAR]
    read = allowed & ~catalog.labelled("app", calendars)
    return read if said & READING and read.any() else allowed


def apps_in(text: str) -> re.Pattern[str] | None:
    said = set(terms(text))
    names = [pattern for words, pattern in _MEDIA.items() if said.intersection(terms(words))]
    return re.compile("|".join(names), re.IGNORECASE) if names else None
