"""Store the decisions and standing rules in a user's turn with a coding assistant, as facts of its project."""

from collections.abc import Iterator
from dataclasses import replace

from stilltrue.facts import statements
from stilltrue.facts.decisions.judge import PROJECT_CONCERN
from stilltrue.facts.decisions.sentence_scores import SentenceScorer
from stilltrue.facts.decisions.turns import FoundDecision, find_decisions
from stilltrue.facts.extract.claims import FactClaim, Sentence
from stilltrue.facts.slots import WE_SUBJECT
from stilltrue.facts.statements import Speaker, StoredStatement
from stilltrue.store import conversations
from stilltrue.store.database import Transaction
from stilltrue.store.documents import document_chunks

LocatedDecision = tuple[bytes, FoundDecision]
"""A decision, with the global id of the chunk that has its words."""


def read_decisions(tx: Transaction, scorer: SentenceScorer, content: bytes) -> list[LocatedDecision]:
    """Read the message as it is stored, so that secrets are masked and erased text is gone."""
    if not (chunks := document_chunks(tx, content)):
        return []
    reply = conversations.reply_before(tx, chunks[0][0])
    found = find_decisions("\n\n".join(text for _, text in chunks), reply[1] if reply else "", scorer.scores)
    located = []
    for decision in found:
        sources = [reply] if reply and decision.is_suggested else chunks
        located += [(gid, decision) for gid, text in sources if decision.text in text][:1]
    return located


def store_decisions(tx: Transaction, speaker: Speaker, found: list[LocatedDecision]) -> Iterator[StoredStatement]:
    for chunk, (kind, text, probability, _) in found:
        claim = FactClaim("state", WE_SUBJECT, kind, text, text, many=True)
        sentence = Sentence(text, [claim], text, concerns=(PROJECT_CONCERN,))
        yield from statements.store_sentences(tx, replace(speaker, confidence=round(probability, 2)), [sentence], chunk)
