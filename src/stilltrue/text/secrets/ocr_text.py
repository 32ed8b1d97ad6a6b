"""Find secrets in text from OCR, allowing for misread characters and wrapped lines."""

import re
from collections.abc import Iterator

from stilltrue.text.secrets import gitleaks
from stilltrue.text.secrets.cards import passes_luhn
from stilltrue.text.secrets.detector import SECRET_PLACEHOLDER, SecretSpan, find_secrets, mask_spans, merge_overlapping
from stilltrue.text.secrets.word_shapes import is_random_looking

__all__ = ["SECRET_PLACEHOLDER", "find_ocr_secret_spans", "mask_ocr_secrets"]

# A number grouped like a card is masked whatever its checksum, since it may be misread or only partly typed.
_FIGURE, _BETWEEN = r"[\dOoIl@]", r"(?: ?[-–] ?|[ .\n]|[ )\]]{0,2}[|/(\[] ?)"
_GROUPED_CARD = re.compile(
    rf"(?<![\w.-])(?:(?:[3-6]\d|2[2-7])\d\d(?:{_BETWEEN}{_FIGURE}{{4}}){{2}}(?:{_BETWEEN}{_FIGURE}{{1,5}}){{0,2}}"
    rf"|(?:[3-6]\d|2[2-7])\d{{2,3}}(?:{_BETWEEN}{_FIGURE}{{3,5}}){{2}}{_BETWEEN}{_FIGURE}{{4,5}}"
    rf"|3\d{{3}}{_BETWEEN}{_FIGURE}{{6}}{_BETWEEN}{_FIGURE}{{4,5}})(?![\w])"
)
_BROKEN_NUMBER = re.compile(r"(?<![\d.])(?:[3-6]\d|2[2-7])(?:[ \n-]?\d){11,17}(?!\d)")
# A field of a form: all that follows its label is the password.
_FIELD = re.compile(
    r"(?<![\w\"'(])pass(?:word|phrase|code): (?!(?:str|string|bytes|none|null|true|false|optional)\b|\$[{(]|[<{*•●\"'])"
    r"([^\n(\[]{4,100}?)(?=[,;]? *$)",
    re.IGNORECASE | re.MULTILINE,
)
_KEY_LINES = re.compile(r"BEGIN [A-Z ]{0,30}PRIVATE KEY.*\n((?:[\w+/=@|]{12}.{0,120}(?:\n|\Z))+(?:\S{1,12}=\s)?)")
_MISREAD_PREFIX = re.compile(r"\bA(?:[KS][1l]A|[1l]za)")
_AFTER_PREFIX = re.compile(r"(?=\S{0,40}(?:\d|[a-z][A-Z]\w*[a-z][A-Z]))(?:\S{12,}|\S{4,11} \S{16,})")
_NEXT = re.compile(r"\s(\S+)")


def find_ocr_secret_spans(text: str) -> list[tuple[int, int]]:
    """Return sorted, disjoint spans."""
    return [secret[:2] for secret in _find_ocr_secrets(text)]


def mask_ocr_secrets(text: str) -> str:
    return mask_spans(text, _find_ocr_secrets(text))


def _find_ocr_secrets(text: str) -> list[SecretSpan]:
    keys = [secret[:2] for secret in find_secrets(text)]
    if "@" in text:  # OCR reads a slashed zero as "@".
        keys += [secret[:2] for secret in find_secrets(text.replace("@", "0")) if secret.end - secret.start >= 24]
    spans = [_extend_wrapped_span(text, *span) for span in (*keys, *_misread_keys(text))]
    spans += [*_broken_cards(text), *(match.span() for match in _GROUPED_CARD.finditer(text))]
    spans += [match.span(1) for pattern in (_FIELD, _KEY_LINES) for match in pattern.finditer(text)]
    return merge_overlapping(SecretSpan(*span, "key") for span in spans)


def _misread_keys(text: str) -> Iterator[tuple[int, int]]:
    """Find keys where OCR read an underscore as a space, or added a space after it."""
    for word in re.finditer(r"(?<![A-Za-z\d])[A-Za-z]", text):
        start = text[word.start() : word.start() + 24].replace(" ", "_")
        if prefix := gitleaks.key_prefix_pattern().match(start) or _MISREAD_PREFIX.match(start):
            end = word.start() + prefix.end()
            if rest := _AFTER_PREFIX.match(text, end + text.startswith(" ", end)):
                yield word.start(), rest.end()


def _broken_cards(text: str) -> Iterator[tuple[int, int]]:
    for match in _BROKEN_NUMBER.finditer(text):
        groups = re.split("[ \n-]", match[0])
        digits = "".join(groups)
        # A row of a table has more gaps than OCR puts into one number. An expiry date may follow.
        if len(groups) <= 4 and any(passes_luhn(digits[:length]) for length in {len(digits), 16}):
            yield match.span()


def _extend_wrapped_span(text: str, start: int, end: int) -> tuple[int, int]:
    """Extend a long secret that wraps onto the next line, or that OCR split with a space."""
    is_long = end - start >= 12
    while is_long and (after := _NEXT.match(text, end)) and re.fullmatch(r"[\w+/=@|.\"'-]{2,}", word := after[1]):
        if not (is_random_looking(word) or re.search(r"(?i)[a-z]\d+[a-z]|\d[a-z]+\d", word)):
            break
        end = after.end()
    return start, end
