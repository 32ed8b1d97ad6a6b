"""Tell English words from other strings of letters."""

import gzip
import re
from functools import cache
from importlib.metadata import distribution

from stilltrue.text.english import STOP_WORDS

_WORD = re.compile(r"[^\W\d_]{3,}")


def is_english_word(word: str) -> bool:
    return word.lower() in _english_words()


def is_mostly_english(text: str) -> bool:
    words = _WORD.findall(text)
    return sum(map(is_english_word, words)) > 0.6 * len(words)


@cache
def _english_words() -> frozenset[str]:
    """Load only the words of LemmInflect's table. With their lemmas they take five times the memory."""
    table = distribution("lemminflect").locate_file("lemminflect/resources/lemma_lu.csv.gz")
    with gzip.open(str(table), "rt", encoding="utf-8") as rows:
        return STOP_WORDS.union(row.partition(",")[0].lower() for row in rows)
