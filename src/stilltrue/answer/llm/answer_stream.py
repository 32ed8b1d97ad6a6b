"""The text of an answer as it grows: each sentence is checked, and only then shown."""

import re
from collections import Counter

from stilltrue.answer.draft import joined
from stilltrue.answer.trace import Trace
from stilltrue.answer.verify import citations
from stilltrue.answer.verify.checker import NO_SOURCE, Checker, Judged
from stilltrue.ids import Id
from stilltrue.results.answers import Withheld, Wrote
from stilltrue.text.terms import telling, words

GENERAL = "From general knowledge, not from your memory:"
# Past these, a model is running on or going round, and is stopped.
_MOST_CHARACTERS, _MOST_UNSHOWN = 8000, 12
# A sentence with no citation waits for those of this many more, as a total waits for the list after it.
_MOST_WAITING = 5
_OF_THE_PROMPT = re.compile(r"\W*(?:nothing|answer|evidence|question|sources?)\W*", re.IGNORECASE)
_NEXT = re.compile(r"\W*(?:NEXT\b|(?i:next|(?:suggested )?follow[- ]?ups?(?: questions?)?)\W*:)\W*")


class EnoughError(Exception):
    """Ends a stream from inside."""


class Page:
    def __init__(self, checker: Checker, trace: Trace, noted: str, opening: str) -> None:
        """The first sentence is shown after `noted` and `opening`. Only `opening` is a part of `text`."""
        self.text = ""
        self.claims: dict[Id, set[str]] = {}
        """The terms of the sentences that cite each source."""
        self._checker, self._trace, self._noted, self._opening = checker, trace, noted, opening
        self.start_again()

    def start_again(self) -> bool:
        """Unless something has been shown."""
        if self.text:
            return False
        self.kinds: Counter[str] = Counter()
        self.suggested: list[str] = []
        self._splitter, self._length, self._seen = citations.Splitter(), 0, set[str]()
        self._waiting: list[tuple[str, Judged]] = []
        self._held: list[tuple[str, Judged]] = []
        self._gap, self._is_general, self._is_code, self._is_over = "", False, False, False
        self._is_in_a_table = False
        return True

    def feed(self, piece: str) -> None:
        self._length += len(piece)
        for sentence in self._splitter.feed(piece[:_MOST_CHARACTERS]):
            self._take(sentence)
        if self._length > _MOST_CHARACTERS or self.kinds["withheld"] + self.kinds["repeated"] > _MOST_UNSHOWN:
            raise EnoughError

    def end(self, *, is_whole: bool) -> None:
        """A sentence that was cut short may say the opposite of what it would have."""
        for sentence in self._splitter.end():
            self._take(sentence)
        last = self._splitter.rest()
        if is_whole or re.search(r"\]\][.!]\s*$|[.!] ?\[\[\w+\]\]\s*$", last):
            self._take(last)
        self._release(0)
        if self.text:
            self._flush("declining")

    def put(self, gap: str, text: str) -> None:
        piece = gap + text if self.text else joined(self._opening, text)
        self._trace(Wrote(piece if self.text else joined(self._noted, piece), False))
        self.text += piece

    def _take(self, sentence: str) -> None:
        if (self._is_over or _NEXT.match(sentence)) and ("?" in sentence or "[[" not in sentence):
            self._is_over = True
            self.suggested += re.findall(r"\w[^|?\n]*\?", re.sub(r"^\W*\d\W+", "", _NEXT.sub("", sentence, count=1)))
            return
        key = " ".join(words(citations.without(sentence)))
        if key in self._seen and len(key) >= 20 and not self._is_code:
            self.kinds["repeated"] += 1
        elif sentence.strip():
            self._seen.add(key)
            judged = self._checker.judge(sentence, is_code=self._is_code, is_in_a_table=self._is_in_a_table)
            self._waiting.append((sentence, judged))
            self._is_in_a_table = sentence.rstrip(" ").endswith("|\n")
            self._is_code ^= self._checker.route != "search" and sentence.count("```") % 2 == 1
            self._release(_MOST_WAITING)

    def _release(self, patience: int) -> None:
        while self._waiting:
            sentence, judged = self._waiting[0]
            if judged.text == NO_SOURCE:
                cited = [name for _, later in self._waiting[1:] for name in later.cited]
                leaning = self._checker.leaning_on(sentence, cited) if cited else None
                if not leaning and len(self._waiting) <= patience:
                    return
                judged = leaning or judged
            del self._waiting[0]
            self._show(judged, re.sub(r"\n{3,}", "\n\n", sentence[len(sentence.rstrip()) :].lstrip(" ")) or " ")

    def _show(self, judged: Judged, after: str) -> None:
        gap = self._gap
        self.kinds[judged.kind] += 1
        if judged.kind == "withheld":
            self._trace(Withheld(judged.text))
            # A "Yes." falls with the sentence that would have borne it out.
            self._held = [held for held in self._held if held[1].kind == "declining" or held[1].text[-1] != "."]
        if judged.kind == "withheld" or not judged.text:
            self._gap = max(gap, after, key=lambda space: space.count("\n"))
            return
        self._gap = after
        if judged.kind in ("joining", "declining"):
            self._held = [*self._held[-3:], (gap, judged)]
            return
        if judged.kind == "general" and not self._is_general and self._checker.route != "chat":
            self._flush("declining")
            self.put("\n\n", GENERAL)
            gap = "\n"
        elif judged.kind == "cited" and self._is_general:
            gap = "\n\n"
        self._is_general = judged.kind == "general"
        self._flush("joining", "declining")
        # After one has been withheld, a list's numbers would have a gap.
        self.put(gap, re.sub(r"^\d{1,2}[.)] ", "- ", judged.text) if self.kinds["withheld"] else judged.text)
        for name in judged.cited:
            self.claims.setdefault(name, set()).update(telling(judged.text))

    def _flush(self, *kinds: str) -> None:
        held, self._held = self._held, []
        for gap, judged in held:
            if judged.kind in kinds and not _OF_THE_PROMPT.fullmatch(judged.text):
                self.put(gap, judged.text)
