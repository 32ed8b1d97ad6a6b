"""Classify a word by its shape: random, a hash, or a password."""

import re
from itertools import pairwise

_HASH = re.compile(r"[\da-f]{7,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
# These have letters and figures too: a quantity, a version, an algorithm, an address, a file, a piece of code.
_TECHNICAL = re.compile(
    r"\W?[\d.,:/–-]+(?:-[a-z-]+|[a-z/]{1,5})|[\w@/-]*?[\d.]*\d\.[\dx]+\S*|(?:chunk|fact|web|query|task|chat)_\d+"
    r"|\S*(?:argon|sha|pbkdf|oauth|base|utf|aes|rsa|fido|wpa|ipv|int|sqlite|psycopg|boto|auth|html|jinja|python|covid)"
    r"[-_]?\d{1,3}(?!\d)\S*|\S+@\S+\.[a-z]+|\S+\.[a-z]{2,4}|.*(?:[(){}\[\]<>=\\`|]|://|\*\*|'s).*|[/~@#$-].*",
    re.IGNORECASE,
)


def is_hash(word: str) -> bool:
    """Return whether the word is a hash, a commit id or a UUID."""
    return bool(_HASH.fullmatch(word))


def is_random_looking(word: str) -> bool:
    """Return whether capitals, small letters and digits alternate far more often than in any name."""
    kinds = ["A" if c.isupper() else "a" if c.islower() else "0" for c in word[:400] if c.isalnum()]
    switches = sum(kind != next_kind and kind + next_kind != "Aa" for kind, next_kind in pairwise(kinds))
    min_share = 0.3 if "0" in kinds else 0.22
    return {"A", "a"} <= set(kinds) and switches >= min_share * len(kinds) and not is_mostly_words(word)


def is_mostly_words(word: str) -> bool:
    return sum(map(len, re.findall(r"[A-Z]?[a-z]{3,}", word))) > 0.6 * len(word)


def is_like_a_password(word: str) -> bool:
    """Return whether small letters mix with a digit or symbol. That counts only near a word such as "password"."""
    is_mixed = any(map(str.islower, word)) and bool(re.search(r"\d|\w[!@#$%^&*]+\w", word))
    return 6 <= len(word) <= 64 and is_mixed and not (is_hash(word) or _TECHNICAL.fullmatch(word))
