"""Facts from the user's own imported messages, dated when they were said. Each rests on its message's chunk."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from stilltrue.clock import to_micros
from stilltrue.context import Context
from stilltrue.documents import DEFAULT_SCOPE, Document, plain
from stilltrue.facts import statements, verdicts
from stilltrue.facts.extract.claims import Said
from stilltrue.facts.extract.extractor import ClaimExtractor
from stilltrue.facts.slots import OWN
from stilltrue.facts.statements import StoredStatement, speaker_of
from stilltrue.facts.transactions import read_facts, write_facts
from stilltrue.observations import USER
from stilltrue.results.facts import Verdict
from stilltrue.results.progress import OnProgress
from stilltrue.store.database import Transaction
from stilltrue.store.documents import chunks_of, is_learnt, mark_learnt
from stilltrue.text.formatting import counted
from stilltrue.text.periods import Calendar
from stilltrue.text.sentence_types import is_of_self, only_asks
from stilltrue.text.terms import fold

# A longer message is mostly pasted.
MAX_CHARACTERS = 2000
_BATCH = 200
# A sentence with no claim is kept, as a note, if it is this likely to tell of a change.
_NEWS = 0.7
_CODE_OR_QUOTE = re.compile(r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|^>[^\n]*", re.DOTALL | re.MULTILINE)
# What follows a colon, as in "Ana wrote: …" or "[18:03] Bo: …", is likely someone else's. So is a letter's greeting.
_INTRODUCES = re.compile(r":\s|\n(?:hi|hello|hey|dear) \w+(?: \w+)?[,!]", re.IGNORECASE)
_ON_A_TEXT = re.compile(
    r"(?:^|[.!?\n] ?|\b(?:please|you|and|to) )(?:translate|rewrite|rephrase|paraphrase|proofread|summari[sz]e|pretend"
    r"|write|draft|compose|edit|polish|improve|(?:reply|respond) to th\w+"
    r"|imagine|suppose|role-?play|act as|(?:fix|correct|check) (?:the |my )?(?:grammar|spelling|english))\b"
    r"|\bhow (?:do (?:i|you)|to|would you) say\b|\bfor example\b|^\W*you(?: are|['’]re) an? "
    r"|\b(?:this|these|following) (?:sentence|text|paragraph|e-?mail|letter|message|post|bio)s?\b|^\W*forwarded\b",
    re.IGNORECASE,
)


class _Heard(NamedTuple):
    time: int
    scope: str | None
    content: bytes
    text: str
    calendar: Calendar


class Harvest:
    def __init__(self, context: Context, me: tuple[str, ...], progress: OnProgress) -> None:
        self._extractor = ClaimExtractor(context, progress)
        self._context, self._calendar, self._me = context, context.calendar(), me
        self._names = {USER, *map(_bare, me)}
        self._heard: list[_Heard] = []
        self._others: Counter[str] = Counter()
        self._own = self._undated = 0

    def hear(self, document: Document, scope: str | None) -> None:
        if not (document.said and document.author):
            return
        if not self._is_me(document):
            self._others[document.author] += document.author != "assistant"
            return
        self._own += 1
        # With no date, an old word would be taken as today's.
        if not document.dated or document.time > self._calendar.present:
            self._undated += 1
        elif (text := own_words(document.said)) and not only_asks(text):
            spoken = replace(self._calendar, present=document.time)
            self._heard.append(_Heard(to_micros(document.time), scope, document.content, text, spoken))

    def take(self) -> list[Verdict]:
        """Oldest first, which leaves the fewest pairs to judge."""
        heard, stated = sorted(self._heard, key=lambda one: one.time), list[StoredStatement]()
        for start in range(0, len(heard), _BATCH):
            with self._context.database.read() as tx:
                new = [one for one in heard[start : start + _BATCH] if not is_learnt(_in_scope(tx, one), one.content)]
            read = [self._extractor.read(one.text, one.calendar, is_sure_to_tell=True) for one in new]
            with write_facts(self._context) as fact_reader:
                made = [said for pair in zip(new, read, strict=True) for said in self._stated(fact_reader.tx, *pair)]
            self._extractor.judge([one.entry.observation.number for one in made])
            stated += made
        with read_facts(self._context) as fact_reader:
            return verdicts.verdicts(fact_reader, [one for one in stated if one.entry.is_new])

    def notes(self) -> list[str]:
        notes = [*self._extractor.notes]
        if not self._own and (authors := [name for name, count in self._others.most_common(5) if count]):
            cause = f"No message is by {' or '.join(self._me)}" if self._me else "It is not known which author you are"
            notes.append(f"{cause}, so nothing was learnt. Give --me with one of: {'; '.join(authors)}.")
        if self._undated:
            notes.append(f"Nothing was learnt from {counted(self._undated, 'message')} with no date, or a future one.")
        return notes

    def _is_me(self, document: Document) -> bool:
        """By the whole name or address. "Ana" is not "Ana Costa", who may be someone else."""
        author = document.author or ""
        # Anyone may call themselves "User" in a chat, a mail or a meeting.
        if (
            _bare(author) == USER
            and document.kind != "record"
            and not (document.app or "").startswith(("Chat", "Claude"))
        ):
            return USER in map(_bare, self._me)
        name, _, address = author.removesuffix(">").rpartition(" <")
        return not self._names.isdisjoint({_bare(author), *({_bare(name), _bare(address)} - {USER})})

    def _stated(self, tx: Transaction, heard: _Heard, sentences: list[Said]) -> list[StoredStatement]:
        """A sentence that is in no chunk was erased."""
        chunks = [(gid, _bare(text)) for gid, text in chunks_of(_in_scope(tx, heard), heard.content)]
        speaker, stated = replace(speaker_of(self._context), time=heard.time), []
        for said in filter(None, map(_worth_keeping, sentences)):
            if chunk := next((gid for gid, text in chunks if _bare(said.text) in text), None):
                stated += statements.take_said(tx, speaker, [said], chunk)
        if not self._extractor.notes:
            mark_learnt(tx, heard.content)
        return stated


def _worth_keeping(said: Said) -> Said | None:
    """Nobody asked for an old message to be kept, so only what it says of the user's own life is."""
    claims = [claim for claim in said.claims if claim.subject in OWN or (claim.subject and is_of_self(said.text))]
    is_news = said.news >= _NEWS and said.told and not said.claims
    return said._replace(claims=claims) if claims or is_news else None


def _in_scope(tx: Transaction, heard: _Heard) -> Transaction:
    tx.scope = heard.scope or tx.confined_to or DEFAULT_SCOPE
    return tx


def own_words(message: str) -> str:
    """What is left once all that may be quoted, pasted or played is gone."""
    text = _CODE_OR_QUOTE.sub("\n", plain(message[: 20 * MAX_CHARACTERS])).strip()
    if len(text) > MAX_CHARACTERS or _ON_A_TEXT.search(text):
        return ""
    return text[: mark.start()] if (mark := _INTRODUCES.search(text)) else text


def _bare(text: str) -> str:
    return " ".join(fold(text).replace("’", "'").split())
