"""Put right-to-left text in reading order where PDFium does not, judging by where its characters stand."""

from collections.abc import Callable

import regex

from stilltrue.sources.files.pdf.lines import Box

_WORD = regex.compile(r"(?V1)[[\p{Arabic}\p{Hebrew}\p{Inherited}\N{ARABIC TATWEEL}]&&[\p{L}\p{M}]]{2,}")
_ALEF_AND_LAM = regex.compile("[\u0622\u0623\u0625\u0627]\u0644")
_LATIN_WORDS = regex.compile(r"\b\p{Latin}++(?: \p{Latin}++)+")


def restore_reading_order(text: str, box_at: Callable[[int], Box]) -> str:
    """Return a text of the same length. `box_at` gives the box of the character at an index."""
    if text.isascii() or not _WORD.search(text):
        return text

    def word(found: regex.Match[str]) -> str:  # A browser's shaped letters come from left to right.
        first, last = box_at(found.start()), box_at(found.end() - 1)
        return found[0][::-1] if first.left + first.width / 2 < last.left else found[0]

    def ligature(found: regex.Match[str]) -> str:  # One shape for both letters is lam, then alef.
        return found[0][::-1] if box_at(found.start()) == box_at(found.end() - 1) else found[0]

    def latin_words(found: regex.Match[str]) -> str:  # They come in the direction of the line around them.
        first, last = box_at(found.start()), box_at(found.end() - 1)
        return " ".join(found[0].split(" ")[::-1]) if last.left < first.left and first.is_level_with(last) else found[0]

    return _LATIN_WORDS.sub(latin_words, _ALEF_AND_LAM.sub(ligature, _WORD.sub(word, text)))
