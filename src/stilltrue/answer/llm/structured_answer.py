"""Has a model answer in JSON. A small model seldom cites when asked to, but a grammar can force it to."""

import json
import re
from collections.abc import Callable, Iterable

from stilltrue.models import prompts
from stilltrue.models.chat import JsonSchema
from stilltrue.models.prompts import STRING_SCHEMA

MAX_SENTENCES = 4
_ENTRY = re.compile(r'[\s,\[]*\{(?:[^{}"]|"(?:[^"\\]|\\.)*")*\}')


def schema(ids: Iterable[str]) -> JsonSchema:
    """Return the answer's JSON schema. Sources come first, so that each sentence is written with them in view."""
    sources = {**prompts.array_schema(prompts.enum_schema(*ids)), "minItems": 1, "maxItems": 3}
    entries = prompts.array_schema(prompts.object_schema(sources=sources, sentence=STRING_SCHEMA))
    return prompts.object_schema(answer={**entries, "maxItems": MAX_SENTENCES}, next=STRING_SCHEMA)


def prose_to_json(prose: str) -> str:
    """Convert a prose answer with one citation per sentence into the JSON form."""
    body, _, following = prose.partition("\nNEXT: ")
    sentences = re.findall(r"(\w.*?) \[\[(\w+)\]\]\.", body)
    entries = [{"sources": [name], "sentence": f"{text}."} for text, name in sentences]
    return json.dumps({"answer": entries, "next": following})


class StructuredAnswerParser:
    """Passes on each complete JSON entry as a cited sentence. A reply that is not JSON is passed on unchanged."""

    def __init__(self, feed: Callable[[str], None]) -> None:
        self._feed = feed
        self.reset()

    def reset(self) -> None:
        self._text, self._read = "", 0

    def feed(self, fragment: str) -> None:
        self._text += fragment
        if not self._is_form:
            if self._text.strip():
                self._feed(self._text[self._read :])
                self._read = len(self._text)
            return
        while "}" in fragment and (match := _ENTRY.match(self._text, self._next)):
            entry, self._read = prompts.parse_json_object(match[0]) or {}, match.end()
            sources, sentence = entry.get("sources"), prompts.get_text_field(entry, "sentence")
            cited = "".join(f" [[{name}]]" for name in sources) if isinstance(sources, list) else ""
            self._feed(re.sub(r"[.!]?$", f"{cited}. ".replace("\\", ""), sentence, count=1))

    def finish(self) -> None:
        form = prompts.parse_json_object(self._text) if self._is_form else None
        if form:
            self._feed("NOTHING" if form.get("answer") == [] else f"\nNEXT: {prompts.get_text_field(form, 'next')}")

    @property
    def _next(self) -> int:
        """Where the next entry starts."""
        return self._read or self._text.find("[") + 1 or len(self._text)

    @property
    def _is_form(self) -> bool:
        return self._text.lstrip().startswith(("{", "`"))
