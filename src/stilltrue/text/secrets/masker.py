"""Mask secrets in results that go to an assistant or a hosted model.

A result can repeat a secret without the words that give it away: as an answer's value, in a quotation, in a verdict. So
a masker first collects the secrets of the whole source texts, and then masks them wherever they appear.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any, NamedTuple, TypeVar

from stilltrue.ids import Id
from stilltrue.results.answers import Answer
from stilltrue.results.changes import SourcedValue, ValueChange
from stilltrue.results.facts import Fact, FactHistory, Verdict
from stilltrue.results.search import Chunk, CitedSource
from stilltrue.text.secrets.detector import SECRET_PLACEHOLDER, SecretSpan, find_secrets, mask_spans, merge_overlapping
from stilltrue.text.secrets.label_words import is_secret_field, mentions_a_password
from stilltrue.text.secrets.word_shapes import is_like_a_password

ResultT = TypeVar("ResultT")

# Code reads these fields, and no stored text is in them.
_NOT_TEXT = frozenset({"id", "chunk", "chat", "scope", "status", "tier", "kind", "type", "action", "certainty", "role"})
# A shorter fragment of a secret gives little away, and would match inside other words.
_MIN_SECRET_LENGTH = 3
# Only the end of the text before a chunk leads up to it.
_MAX_CONTEXT_CHARACTERS = 300


class ChunkContext(NamedTuple):
    before: str
    """The text before a chunk, such as the message that it answers."""
    stated: list[tuple[str | None, str | None, str | None]]
    """The subject, attribute and value of each observation that came from the chunk."""
    table_heading: str = ""
    """The first row of the table that the chunk continues."""


class SecretMasker:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    @property
    def knows_any(self) -> bool:
        return bool(self._known)

    def mask(self, text: str) -> str:
        found = find_secrets(text)
        lowered = text.lower()
        for known in (secret for secret in tuple(self._known) if secret.split()[0].lower() in lowered):
            pattern = r"\s+".join(map(re.escape, known.split()))
            matches = re.finditer(rf"(?<![A-Za-z\d_]){pattern}(?![A-Za-z\d])", text, re.IGNORECASE)
            found += [SecretSpan(*match.span(), "key") for match in matches]
        return mask_spans(text, merge_overlapping(found), keeps_lines=True)

    def mask_result(self, result: ResultT) -> ResultT:
        """Return a copy in which every text is masked. Call `collect_from_result` first."""
        value: Any = result
        if isinstance(value, str) and not isinstance(value, Id):
            value = self.mask(value)
        elif type(value) in (list, tuple):
            value = type(value)(map(self.mask_result, value))
        elif is_dataclass(value) and not isinstance(value, type):
            names = (field.name for field in fields(value) if field.init and field.name not in _NOT_TEXT)
            value = replace(value, **{name: self.mask_result(getattr(value, name)) for name in names})
        return value  # type: ignore[no-any-return]

    def collect_from_text(self, text: str, context: str = "", excerpts: tuple[str | None, ...] = ()) -> None:
        """Collect the text's secrets, and any fragment of one that appears in `excerpts` of the text."""
        for start, end, _ in find_secrets(text, context):
            self._add(text[start:end])
            for excerpt in filter(None, excerpts):
                for fragment in filter(None, map(str.strip, excerpt.split("…"))):
                    if (at := text.find(fragment, max(start - len(fragment) + 1, 0))) >= 0:
                        self._add(text[max(at, start) : min(at + len(fragment), end)])

    def collect_from_result(
        self, result: object, load_context: Callable[[Id], ChunkContext], value: str | None = None
    ) -> None:
        """Collect the secrets of every chunk and fact in a result. `value` is an answer taken from the result."""
        parts = list(_walk_dataclasses(result))
        values = (value, *(part.value for part in parts if isinstance(part, Answer | SourcedValue)))
        for part in parts:
            if isinstance(part, Chunk):
                before, stated, table_heading = load_context(part.id)
                context = "\n".join(filter(None, [part.title, part.heading, before[-_MAX_CONTEXT_CHARACTERS:]]))
                quote = part.quote if isinstance(part, CitedSource) else None
                self.collect_from_text(part.text, context, (*values, quote))
                if table_heading:
                    self.collect_from_text(f"{table_heading}\n{part.text}")
                for slot in stated:
                    self.collect_from_slot(*slot)
            elif isinstance(part, Fact):
                before = load_context(part.chunk).before if may_contain_password(part.text) else ""
                self.collect_from_text(part.text, before[-_MAX_CONTEXT_CHARACTERS:], (part.value,))
                self.collect_from_slot(part.subject, part.attribute, part.value)
        for part in parts:
            self._collect_from_replacements(part)

    def collect_from_answer(self, question: str, value: str | None, passages: list[str]) -> None:
        """Treat the answer to "what is the wifi password?" as a secret, however its sources word it."""
        if re.match(r"(?i)\W*(?:where|when|who|why|how)\b", question):
            return
        if mentions_a_password(question):
            for passage in passages:
                self.collect_from_text(passage, "password?")
        self.collect_from_slot(None, question, value)

    def collect_from_slot(self, subject: str | None, attribute: str | None, value: str | None) -> None:
        if value and any(is_secret_field(name, value) for name in (subject, attribute) if name):
            self._add(value)

    def _collect_from_replacements(self, part: object) -> None:
        """A value that replaces a secret, or is replaced by one, is a secret too: "we changed it to …"."""
        values: list[str | None] = []
        texts: list[str] = []
        if isinstance(part, ValueChange):
            values = [part.old.value, part.new.value]
            for value in values:
                self.collect_from_slot(None, part.topic, value)
        elif isinstance(part, Fact):
            values, texts = [part.value], [note.text for note in part.doubts]
        elif isinstance(part, Verdict):
            values = [fact.value for fact in (part.fact, *part.retired) if fact]
        elif isinstance(part, FactHistory):
            values, texts = [fact.value for fact in part.history], [step.text for step in part.steps]
        elif isinstance(part, Answer):
            values, texts = [part.value], [source.text for source in (*part.sources, *part.earlier)]
        if any(value in self._known for value in values):
            for value in filter(None, values):
                self._add(value)
            for text in texts:
                self.collect_from_text(text, "password?")

    def _add(self, secret: str) -> None:
        # The "!" that ends a password may be read as the end of its sentence.
        for form in (secret, secret.rstrip("!")):
            if len(form.strip()) >= _MIN_SECRET_LENGTH and form != SECRET_PLACEHOLDER:
                self._known.add(form)


def may_contain_password(text: str) -> bool:
    """Return whether any word could be a password, given context. Most texts have none, and need no look-up."""
    return any(is_like_a_password(word.strip(".,;:()\"'")) for word in text.split() if not word.isalpha())


def _walk_dataclasses(result: object) -> Iterator[object]:
    if isinstance(result, list | tuple):
        for item in result:
            yield from _walk_dataclasses(item)
    elif is_dataclass(result):
        yield result
        for field in fields(result):
            yield from _walk_dataclasses(getattr(result, field.name))
