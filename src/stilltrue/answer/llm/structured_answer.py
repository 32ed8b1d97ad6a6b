"""An answer as a form to fill in. A small model seldom cites when it is asked to, but a grammar can make it."""

import json
import re
from collections.abc import Callable, Iterable

from stilltrue.models import prompts
from stilltrue.models.chat import Schema
from stilltrue.models.prompts import TEXT

MOST_SENTENCES = 4
_ENTRY = re.compile(r'[\s,\[]*\{(?:[^{}"]|"(?:[^"\\]|\\.)*")*\}')


def schema(ids: Iterable[str]) -> Schema:
    """The sources come first, so that the sentence is written with them in view."""
    sources = {**prompts.list_of(prompts.one_of(*ids)), "minItems": 1, "maxItems": 3}
    entries = prompts.list_of(prompts.shape(sources=sources, sentence=TEXT))
    return prompts.shape(answer={**entries, "maxItems": MOST_SENTENCES}, next=TEXT)


def filled(prose: str) -> str:
    """An answer in prose, with one citation to a sentence, as the form would have it."""
    body, _, following = prose.partition("\nNEXT: ")
    entries = [
        {"sources": [name], "sentence": f"{text}."} for text, name in re.findall(r"(\w.*?) \[\[(\w+)\]\]\.", body)
    ]
    return json.dumps({"answer": entries, "next": following})


class Reader:
    """Passes each entry on as a cited sentence, once it is whole. A reply that is no form is passed on as it is."""

    def __init__(self, feed: Callable[[str], None]) -> None:
        self._feed = feed
        self.start_again()

    def start_again(self) -> None:
        self._text, self._read = "", 0

    def feed(self, piece: str) -> None:
        self._text += piece
        if not self._is_form:
            if self._text.strip():
                self._feed(self._text[self._read :])
                self._read = len(self._text)
            return
        while "}" in piece and (match := _ENTRY.match(self._text, self._next)):
            entry, self._read = prompts.object_in(match[0]) or {}, match.end()
            sources = entry.get("sources")
            cited = "".join(f" [[{name}]]" for name in sources) if isinstance(sources, list) else ""
            self._feed(re.sub(r"[.!]?$", f"{cited}. ".replace("\\", ""), prompts.line_in(entry, "sentence"), count=1))

    def end(self) -> None:
        form = prompts.object_in(self._text) if self._is_form else None
        if form:
            self._feed("NOTHING" if form.get("answer") == [] else f"\nNEXT: {prompts.line_in(form, 'next')}")

    @property
    def _next(self) -> int:
        """Where the next entry starts."""
        return self._read or self._text.find("[") + 1 or len(self._text)

    @property
    def _is_form(self) -> bool:
        return self._text.lstrip().startswith(("{", "`"))
