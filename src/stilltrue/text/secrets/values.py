"""Decide whether the text after a label is a secret, or only a placeholder, code or a remark."""

import re

from stilltrue.text.secrets.word_shapes import is_hash, is_like_a_password, is_random_looking

_PLAIN_WORDS = re.compile(r"(?:[^\W\d_]+(?:-[^\W\d_]+)* ){0,23}[^\W\d_]+(?:-[^\W\d_]+)*(?![\w(\[])")
PLACEHOLDER_PATTERN = re.compile(
    r"\$[{(]|\$[A-Z_]+$|[<{\[(%*•●…]|\.\.\.|(.)\1*$|(?i:(?:your|my|the|some|new|old|test|example|dummy|fake|sample)?"
    r"[-_ ]?(?:[a-z]+[-_ ]){0,3}(?:pass(?:word)?|secret|token|key)(?:[-_ ]?(?:here|value|hash))?$)"
)
CODE_EXPRESSION_PATTERN = re.compile(
    r"[A-Za-z_][\w.]*[(\[]|[a-z_]\w*(?:\??\.[A-Za-z_]+)+$|[a-z]+(?:_[a-z]+)+$|[A-Z]+(?:_[A-Z]+)+$"
)
VARIABLE_NAME_PATTERN = re.compile(r"[(\[]|pass|pwd|secret|token|key|env|config|hash", re.IGNORECASE)
# After "the password is", these start a remark on the password and not the password.
NON_PASSWORD_WORDS = frozenset(
    """
    a about above absent after again all also always an and any anything as at bad because before being below blank bool
    boolean both but by bytes case common complex correct crucial different dunno easy either empty enough essential
    even every everything false fine for forgotten from given good hard here hidden his her how i if important in
    incorrect inside instead int invalid is it its just kept known less like long longer lost made mandatory many may me
    missing more most much must my necessary never new no none not nothing now null of often ok okay old on once one
    only optional or our out over per please present private public right safe same secret secure see sensitive sent set
    short should shown simple so some something still str string strong such text than thanks that the their then there
    these they this those though to too true undefined under unique unknown until up us use valid varchar very vital we
    weak what whatever when where which will with within without written wrong you your
    auf das der die ein falsch im nicht und dans et la le pas sur un el en muy una y
    """.split()
)
# So many plain words in a row, with no "the" or "and" among them, are a passphrase.
_PHRASE_WORDS = 4


def end_of_plain_password(text: str, start: int) -> int | None:
    """Return where a password of only letters ends, such as "sunflower" or "correct horse battery staple"."""
    match = _PLAIN_WORDS.match(text, start, start + 300)
    words = match[0].split(" ") if match else [""]
    count = next((n for n, word in enumerate(words) if n and word.lower() in NON_PASSWORD_WORDS), len(words))
    first = words[0].lower()
    is_remark = first in NON_PASSWORD_WORDS or first.endswith(("ed", "ly", "ble"))
    is_phrase = count == len(words) >= _PHRASE_WORDS and match and match[0].islower() and len(first) > 3
    is_phrase = is_phrase and not first.endswith("ed")
    # "Passwords: Store them safely" is advice, and "the password is sunflower and the gate is open" is not.
    is_whole = count == len(words) or words[count].lower() in ("and", "but", "if", "so", "with", "all", "now", "for")
    if len(first) < 3 or not (is_phrase or (is_whole and not is_remark and count < _PHRASE_WORDS)):
        return None
    return start + len(" ".join(words[:count]))


def may_be_a_password(word: str) -> bool:
    is_quantity = re.fullmatch(r"\d{1,3}[-+–]\S*|\d+\.\d*", word)
    lowered = word.lower()
    is_sentence = sum(part in NON_PASSWORD_WORDS for part in lowered.split()) > 1 or lowered in NON_PASSWORD_WORDS
    return len(word) >= 4 and not (is_quantity or is_sentence or "://" in word or word[0] in "/~")


def is_like_a_key(word: str, label: str = "") -> bool:
    """Return whether the word could be a key. After a generic label such as `cache_key`, a hash does not count."""
    if not re.fullmatch(r"[!-~]{8,}", word) or "://" in word or CODE_EXPRESSION_PATTERN.match(word) or word[0] in "/~.":
        return False
    if label == "key":
        return len(word) >= 16 and is_random_looking(word)
    is_mixed = re.search(r"\d", word) and re.search(r"[A-Za-z]", word)
    if not is_mixed and len(word) >= 16:
        return is_random_looking(word)
    return is_like_a_password(word) or _is_long_and_mixed(word)


def _is_long_and_mixed(word: str) -> bool:
    return len(word) >= 16 and (is_hash(word) or len(re.findall(r"\d+", word)) >= 3 or is_random_looking(word))
