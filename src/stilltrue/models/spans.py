"""Widen a span of tokens that a model marked to whole words."""

import re


def expand_to_whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """A token can end inside a word or a number: "£6" of "£6.50"."""
    for word in re.finditer(r"[$€£¥₹+]?\w+(?:(?:(?<=\d)[.,:](?=\d)|[-_/@]|\.(?=[a-z]{2}))\w+)*%?", text):
        if word.start() < start < word.end():
            start = word.start()
        if word.start() < end < word.end():
            end = word.end()
    inner = re.fullmatch(r"(?s)[\s,;:(\"“*]*(.*?)[\s,;:.!?\"”*]*", text[start:end])
    return (start + inner.start(1), start + inner.end(1)) if inner and inner[1] else (start, end)
