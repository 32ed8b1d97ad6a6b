"""Mend the words of small text in which OCR took letters for others that look the same.

At 14 pixels, many fonts draw "rn" with the pixels of "m". Only a reader's vocabulary tells them apart.
"""

import re

from stilltrue.models.ocr import OcrLine
from stilltrue.text.dictionary import is_english_word

# As read, and as written.
_LOOKALIKES = (("m", "rn"), ("mn", "rn"), ("^l", "I"), ("(?<=[a-z])I", "l"))
# Shorter strings are too often a name or a word of another language, as "Tum" and "bom" are.
_WORD = re.compile(r"(?<![^\W_])[A-Za-z]{4,}(?![^\W_])")
_ONE_IN_IDENTIFIER = re.compile(r"(?<![^\W_])([A-Za-z]{4,})([lI!\]])(?=[02-9]\d)")


def mend_lookalikes(line: OcrLine) -> OcrLine:
    """Change a string only if it is no English word, and one exchange of look-alikes makes it one."""
    return tuple(
        word._replace(text=_WORD.sub(_mend_word, _ONE_IN_IDENTIFIER.sub(_mend_number, word.text))) for word in line
    )


def _mend_word(match: re.Match[str]) -> str:
    word = match[0]
    if is_english_word(word):
        return word
    readings = {
        word[: place.start()] + written + word[place.end() :]
        for read, written in _LOOKALIKES
        for place in re.finditer(read, word)
    }
    words = list(filter(is_english_word, readings))
    return words[0] if len(words) == 1 else word


def _mend_number(match: re.Match[str]) -> str:
    """Read "ticketl003" as "ticket1003", and leave "panel003"."""
    return match[1] + "1" if is_english_word(match[1]) and not is_english_word(match[0]) else match[0]
