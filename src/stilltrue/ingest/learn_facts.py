"""`add --learn`: extract facts from the user's own imported messages, dated when the messages were written."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.documents import CODING_ASSISTANTS, DEFAULT_SCOPE, Document, sanitize_text
from stilltrue.facts import statements, verdicts, vocabulary
from stilltrue.facts.extract.claims import Sentence
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.facts.slots import FIRST_PERSON_SUBJECTS, attribute_key
from stilltrue.facts.statements import StoredStatement, default_speaker
from stilltrue.facts.transactions import fact_read_transaction, fact_write_transaction
from stilltrue.ingest.learn_decisions import LocatedDecision, read_decisions, store_decisions
from stilltrue.messages import user_message
from stilltrue.observations import USER
from stilltrue.results.facts import Verdict
from stilltrue.results.progress import ProgressCallback
from stilltrue.search.name_index import has_first_person_singular
from stilltrue.store.database import Transaction
from stilltrue.store.documents import document_chunks, has_extracted_facts, mark_facts_extracted
from stilltrue.store.exports import has_chunk
from stilltrue.text.formatting import format_count
from stilltrue.text.periods import UserCalendar
from stilltrue.text.sentence_types import is_first_person, is_pure_query
from stilltrue.text.terms import fold_text

# A longer message is mostly pasted.
MAX_MESSAGE_CHARACTERS = 2000
_BATCH = 200
# A sentence with no claim is kept, as a note, if it is this likely to tell of a change.
_MIN_CHANGE_PROBABILITY = 0.7
_CODE_OR_QUOTE = re.compile(r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|^>[^\n]*", re.DOTALL | re.MULTILINE)
# What follows a colon, as in "Ana wrote: …" or "[18:03] Bo: …", is likely someone else's. So is a letter's greeting.
_STARTS_A_QUOTATION = re.compile(r":\s|\n(?:hi|hello|hey|dear) \w+(?: \w+)?[,!]", re.IGNORECASE)
_ASKS_FOR_WRITING = re.compile(
    r"(?:^|[.!?\n] ?|\b(?:please|you|and|to) )(?:translate|rewrite|rephrase|paraphrase|proofread|summari[sz]e|pretend"
    r"|write|draft|compose|edit|polish|improve|(?:reply|respond) to th\w+"
    r"|imagine|suppose|role-?play|act as|(?:fix|correct|check) (?:the |my )?(?:grammar|spelling|english))\b"
    r"|\bhow (?:do (?:i|you)|to|would you) say\b|\bfor example\b|^\W*you(?: are|['’]re) an? "
    r"|\b(?:this|these|following) (?:sentence|text|paragraph|e-?mail|letter|message|post|bio)s?\b|^\W*forwarded\b",
    re.IGNORECASE,
)


class _UserMessage(NamedTuple):
    time: int
    scope: str | None
    content: bytes
    text: str
    calendar: UserCalendar
    is_about_a_project: bool
    """Whether it was said to a coding assistant."""


class FactLearner:
    def __init__(self, context: Context, me: tuple[str, ...], progress: ProgressCallback) -> None:
        self._extractor = ClaimExtractor(context, progress)
        self._context, self._calendar, self._me = context, context.calendar(), me
        self._names = {USER, *map(_normalize, me)}
        self._messages: list[_UserMessage] = []
        self._other_authors: Counter[str] = Counter()
        self._own_count = self._undated_count = 0

    def collect_message(self, document: Document, scope: str | None) -> None:
        if not (document.own_words and document.author):
            return
        if not self._is_me(document):
            self._other_authors[document.author] += document.author != "assistant"
            return
        self._own_count += 1
        # With no date, an old message would be taken as today's.
        if not document.dated or document.time > self._calendar.present:
            self._undated_count += 1
            return
        text, is_coding = strip_quoted_text(document.own_words), document.app in CODING_ASSISTANTS.values()
        # In a project, only sentences about the user are read for personal facts. The rest may be decisions.
        text = "" if is_pure_query(text) or (is_coding and not has_first_person_singular(text)) else text
        if text or is_coding:
            spoken, time = replace(self._calendar, present=document.time), to_micros(document.time)
            self._messages.append(_UserMessage(time, scope, document.content, text, spoken, is_coding))

    def learn_collected(self) -> list[Verdict]:
        """Learn from the oldest message first, which leaves the fewest pairs to judge."""
        messages, stated = sorted(self._messages, key=lambda one: one.time), list[StoredStatement]()
        for start in range(0, len(messages), _BATCH):
            with self._context.database.read() as tx:
                new = [
                    one
                    for one in messages[start : start + _BATCH]
                    if not has_extracted_facts(_use_message_scope(tx, one), one.content)
                ]
            read = [
                self._extractor.extract(one.text, one.calendar, is_sure_to_tell=True) if one.text else [] for one in new
            ]
            decided = list(map(self._read_decisions, new))
            with fact_write_transaction(self._context) as fact_reader:
                made = [
                    said
                    for parts in zip(new, read, decided, strict=True)
                    for said in self._store_statements(fact_reader.tx, *parts)
                ]
            self._extractor.judge_pending([one.entry.observation.number for one in made])
            stated += made
        with fact_read_transaction(self._context) as fact_reader:
            return verdicts.build_verdicts(fact_reader, [one for one in stated if one.entry.is_new])

    def notes(self) -> list[str]:
        notes = [*self._extractor.notes]
        if not self._own_count and (authors := [name for name, count in self._other_authors.most_common(5) if count]):
            cause = f"No message is by {' or '.join(self._me)}" if self._me else "It is not known which author you are"
            notes.append(user_message("unknown_author", cause=cause, authors="; ".join(authors)))
        if self._undated_count:
            notes.append(
                f"Nothing was learnt from {format_count(self._undated_count, 'message')} with no date, or a future one."
            )
        return notes

    def _is_me(self, document: Document) -> bool:
        """Compare the whole name or address. "Ana" is not "Ana Costa", who may be someone else."""
        author = document.author or ""
        # Anyone may call themselves "User" in a chat, a mail or a meeting.
        if (
            _normalize(author) == USER
            and document.kind != "record"
            and not (document.app or "").startswith(("Chat", "Claude"))
            and document.app not in CODING_ASSISTANTS.values()
        ):
            return USER in map(_normalize, self._me)
        name, _, address = author.removesuffix(">").rpartition(" <")
        return not self._names.isdisjoint({_normalize(author), *({_normalize(name), _normalize(address)} - {USER})})

    def _read_decisions(self, message: _UserMessage) -> list[LocatedDecision]:
        if not (message.is_about_a_project and (scorer := self._extractor.scorer_or_none())):
            return []
        with self._context.database.read() as tx:
            return read_decisions(_use_message_scope(tx, message), scorer, message.content)

    def _store_statements(
        self, tx: Transaction, message: _UserMessage, sentences: list[Sentence], decided: list[LocatedDecision]
    ) -> list[StoredStatement]:
        """Store the message's personal claims. A sentence that is in none of its chunks was erased, and is skipped."""
        chunks = [
            (gid, _normalize(text)) for gid, text in document_chunks(_use_message_scope(tx, message), message.content)
        ]
        speaker = replace(default_speaker(self._context), time=message.time)
        # The message may have been erased while the models read it.
        stated = list(store_decisions(tx, speaker, [one for one in decided if chunks and has_chunk(tx, one[0])]))
        keep = _keep_facts_about_the_user if message.is_about_a_project else _keep_personal_claims
        others = (said for said in sentences if not any(one.text in said.text for _, one in decided))
        for said in filter(None, map(keep, others)):
            if chunk := next((gid for gid, text in chunks if _normalize(said.text) in text), None):
                stated += statements.store_sentences(tx, speaker, [said], chunk)
        if not self._extractor.notes:
            mark_facts_extracted(tx, message.content)
        return stated


def _keep_facts_about_the_user(said: Sentence) -> Sentence | None:
    """Most of what "I" says to a coding assistant holds for a minute, so only well-known attributes count."""
    known = vocabulary.attributes_by_key()
    claims = [claim for claim in said.claims if claim.subject == USER and attribute_key(claim.attribute) in known]
    return said._replace(claims=claims) if claims else None


def _keep_personal_claims(said: Sentence) -> Sentence | None:
    """Nobody asked for an old message to be remembered, so keep only its claims about the user's own life."""
    claims = [
        claim
        for claim in said.claims
        if claim.subject in FIRST_PERSON_SUBJECTS or (claim.subject and is_first_person(said.text))
    ]
    is_news = said.change_probability >= _MIN_CHANGE_PROBABILITY and said.statement and not said.claims
    return said._replace(claims=claims) if claims or is_news else None


def _use_message_scope(tx: Transaction, message: _UserMessage) -> Transaction:
    tx.scope = message.scope or tx.confined_to or DEFAULT_SCOPE
    return tx


def strip_quoted_text(message: str) -> str:
    """Return the message without anything that may be quoted, pasted or role-played."""
    text = _CODE_OR_QUOTE.sub("\n", sanitize_text(message[: 20 * MAX_MESSAGE_CHARACTERS])).strip()
    if len(text) > MAX_MESSAGE_CHARACTERS or _ASKS_FOR_WRITING.search(text):
        return ""
    return text[: mark.start()] if (mark := _STARTS_A_QUOTATION.search(text)) else text


def _normalize(text: str) -> str:
    return " ".join(fold_text(text).replace("’", "'").split())
