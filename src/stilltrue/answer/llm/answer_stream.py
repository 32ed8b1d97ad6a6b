"""Streams a model's answer, showing each sentence only after it has been checked."""

import re
from collections import Counter

from stilltrue.answer.draft import join_paragraphs
from stilltrue.answer.trace import Trace
from stilltrue.answer.verify import citations
from stilltrue.answer.verify.checker import NO_CITATION_REASON, CheckedSentence, SentenceChecker
from stilltrue.ids import Id
from stilltrue.results.answers import AnswerTextEvent, SentenceWithheldEvent
from stilltrue.text.terms import content_terms, split_words

GENERAL_KNOWLEDGE_HEADING = "From general knowledge, not from your memory:"
# Beyond these limits a model is rambling or looping, and is stopped.
_MAX_CHARACTERS, _MAX_UNSHOWN = 8000, 12
# An uncited sentence waits this many sentences for citations, as a total does for the list that follows it.
_MAX_WAITING = 5
_PROMPT_LABEL = re.compile(r"\W*(?:nothing|answer|evidence|question|sources?)\W*", re.IGNORECASE)
_NEXT = re.compile(r"\W*(?:NEXT\b|(?i:next|(?:suggested )?follow[- ]?ups?(?: questions?)?)\W*:)\W*")


class StopStreamError(Exception):
    """Raised by the consumer of a stream to stop the model."""


class VerifiedAnswerStream:
    def __init__(self, checker: SentenceChecker, trace: Trace, noted: str, opening: str) -> None:
        """`noted` and `opening` are shown before the first sentence. Only `opening` becomes part of `text`."""
        self.text = ""
        self.claims: dict[Id, set[str]] = {}
        """The terms of the sentences that cite each source."""
        self._checker, self._trace, self._noted, self._opening = checker, trace, noted, opening
        self.try_reset()

    def try_reset(self) -> bool:
        """Reset for a retry and return `True`, unless some text has been shown already."""
        if self.text:
            return False
        self.kinds: Counter[str] = Counter()
        self.suggested: list[str] = []
        self._splitter, self._length, self._seen = citations.SentenceSplitter(), 0, set[str]()
        self._waiting: list[tuple[str, CheckedSentence]] = []
        self._pending: list[tuple[str, CheckedSentence]] = []
        self._gap, self._is_general, self._is_code, self._is_over = "", False, False, False
        self._is_in_a_table = False
        return True

    def feed(self, text_part: str) -> None:
        self._length += len(text_part)
        for sentence in self._splitter.feed(text_part[:_MAX_CHARACTERS]):
            self._check_sentence(sentence)
        if self._length > _MAX_CHARACTERS or self.kinds["withheld"] + self.kinds["repeated"] > _MAX_UNSHOWN:
            raise StopStreamError

    def finish(self, *, is_whole: bool) -> None:
        """Check the remaining text. A cut-off sentence is dropped, since it may say the opposite of what was meant."""
        for sentence in self._splitter.finish():
            self._check_sentence(sentence)
        last = self._splitter.take_remainder()
        if is_whole or re.search(r"\]\][.!]\s*$|[.!] ?\[\[\w+\]\]\s*$", last):
            self._check_sentence(last)
        self._release(0)
        if self.text:
            self._flush("declining")

    def emit(self, gap: str, text: str) -> None:
        text_part = gap + text if self.text else join_paragraphs(self._opening, text)
        self._trace(AnswerTextEvent(text_part if self.text else join_paragraphs(self._noted, text_part), False))
        self.text += text_part

    def _check_sentence(self, sentence: str) -> None:
        if (self._is_over or _NEXT.match(sentence)) and ("?" in sentence or "[[" not in sentence):
            self._is_over = True
            self.suggested += re.findall(r"\w[^|?\n]*\?", re.sub(r"^\W*\d\W+", "", _NEXT.sub("", sentence, count=1)))
            return
        key = " ".join(split_words(citations.strip(sentence)))
        if key in self._seen and len(key) >= 20 and not self._is_code:
            self.kinds["repeated"] += 1
        elif sentence.strip():
            self._seen.add(key)
            checked = self._checker.check(sentence, is_code=self._is_code, is_in_a_table=self._is_in_a_table)
            self._waiting.append((sentence, checked))
            self._is_in_a_table = sentence.rstrip(" ").endswith("|\n")
            self._is_code ^= self._checker.route != "search" and sentence.count("```") % 2 == 1
            self._release(_MAX_WAITING)

    def _release(self, patience: int) -> None:
        while self._waiting:
            sentence, checked = self._waiting[0]
            if checked.text == NO_CITATION_REASON:
                cited = [name for _, later in self._waiting[1:] for name in later.cited]
                supported = self._checker.check_with_later_citations(sentence, cited) if cited else None
                if not supported and len(self._waiting) <= patience:
                    return
                checked = supported or checked
            del self._waiting[0]
            self._show(checked, re.sub(r"\n{3,}", "\n\n", sentence[len(sentence.rstrip()) :].lstrip(" ")) or " ")

    def _show(self, checked: CheckedSentence, after: str) -> None:
        gap = self._gap
        self.kinds[checked.kind] += 1
        if checked.kind == "withheld":
            self._trace(SentenceWithheldEvent(checked.text))
            # Drop a pending "Yes." together with the sentence that would have supported it.
            self._pending = [pair for pair in self._pending if pair[1].kind == "declining" or pair[1].text[-1] != "."]
        if checked.kind == "withheld" or not checked.text:
            self._gap = max(gap, after, key=lambda space: space.count("\n"))
            return
        self._gap = after
        if checked.kind in ("joining", "declining"):
            self._pending = [*self._pending[-3:], (gap, checked)]
            return
        if checked.kind == "general" and not self._is_general and self._checker.route != "chat":
            self._flush("declining")
            self.emit("\n\n", GENERAL_KNOWLEDGE_HEADING)
            gap = "\n"
        elif checked.kind == "cited" and self._is_general:
            gap = "\n\n"
        self._is_general = checked.kind == "general"
        self._flush("joining", "declining")
        # A withheld sentence would leave a gap in a numbered list, so use bullets.
        self.emit(gap, re.sub(r"^\d{1,2}[.)] ", "- ", checked.text) if self.kinds["withheld"] else checked.text)
        for name in checked.cited:
            self.claims.setdefault(name, set()).update(content_terms(checked.text))

    def _flush(self, *kinds: str) -> None:
        pending, self._pending = self._pending, []
        for gap, checked in pending:
            if checked.kind in kinds and not _PROMPT_LABEL.fullmatch(checked.text):
                self.emit(gap, checked.text)
