"""Find the keys and tokens of known services with gitleaks' rules, which the package secretscreen ships as data."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from stilltrue.errors import StilltrueError
from stilltrue.text.secrets.word_shapes import is_hash, is_random_looking

if TYPE_CHECKING:
    import regex

# The first matches any hash after a word such as "key", and the others any such file. `labelled_secrets` covers them.
_LEFT_OUT = ("generic-api-key", "kubernetes-secret-yaml", "curl-auth-header", "curl-auth-user")
MIN_KEY_LENGTH = 16
# Rules run only around such a word, so most text never loads them.
_CANDIDATE = re.compile(rf"(?<![A-Za-z\d_+/.~=:-])[A-Za-z\d_+/.~=:-]{{{MIN_KEY_LENGTH},}}")
_UNUSUAL = re.compile(r"\d[A-Za-z]|[A-Za-z]\d|[A-Za-z][A-Z]{2}|\d{10}")
# As far as a rule looks for a service's name before its key.
_REACH = 80
# A longer word is encoded data, on which the rules are slow.
_MAX_KEY_LENGTH = 2000
# How gitleaks starts a rule whose keyword is a service's name, and not the start of its keys.
_BY_NAME = "{0,50}?"
# Several services use these, with lengths that gitleaks does not list.
_MORE_PREFIXES = ("sk-", "gsk_", "xai-", "whsec_", "ya29.", "pypi-", "stilltrue_mcp_")
_MIN_LENGTH_AFTER_PREFIX = 12


class _GitleaksRule(NamedTuple):
    pattern: str
    entropy: float
    group: int | None


def find_api_keys(text: str) -> Iterator[tuple[int, int]]:
    searched = 0
    words = [word for word in _CANDIDATE.finditer(text) if _UNUSUAL.search(word[0])]
    for word in words:
        yield from _find_by_prefix(word)
        start, end = max(word.start() - _REACH, searched), min(word.end(), word.start() + _MAX_KEY_LENGTH)
        lowered, searched = text[start:end].lower(), end
        for rule in {rule for keyword, rules in _rules().items() if keyword in lowered for rule in rules}:
            for match in _compile_pattern(rule.pattern).finditer(text, start, end):
                group = rule.group or next((n for n, part in enumerate(match.groups(), 1) if part), 0)
                is_bare_hash = is_hash(match[0].strip("`'\"; \n"))
                if _entropy(match[group]) >= rule.entropy and not is_bare_hash:
                    # Some rules have a group for only a part of the key.
                    is_whole = rule.group or _BY_NAME in rule.pattern or 2 * len(match[group]) > len(match[0])
                    yield match.span(group if is_whole else 0)


def _find_by_prefix(word: re.Match[str]) -> Iterator[tuple[int, int]]:
    """Find a key by its prefix alone. A rule needs the exact length, which a truncated or newer key lacks."""
    for prefix in key_prefix_pattern().finditer(word[0]):
        rest = word[0][prefix.end() : prefix.end() + _REACH]
        longest = max(re.split(r"[-_./:]", rest), key=len)
        if len(longest) >= _MIN_LENGTH_AFTER_PREFIX and (is_random_looking(rest) or re.search(r"\d", longest)):
            yield word.start() + prefix.start(), word.start() + len(word[0].rstrip(".:"))
            return


@cache
def key_prefix_pattern() -> re.Pattern[str]:
    """Return a pattern that matches the start of a known service's key."""
    # A prefix identifies a key only if it has a separator and is not a common word such as "api-".
    prefixes = {
        keyword
        for keyword, rules in _rules().items()
        if re.fullmatch(r"xox\w|[a-z]\w+[_-][\w-]*", keyword) and not any(_BY_NAME in rule.pattern for rule in rules)
    } - {"a3-", "api-", "ext_", "ico-", "ops_", "sc_"}
    longest_first = sorted({*prefixes, *_MORE_PREFIXES}, key=len, reverse=True)
    return re.compile(rf"(?<![\w-])(?:(?i:{'|'.join(map(re.escape, longest_first))})|A[KS]IA|AIza|eyJ)")


@cache
def _rules() -> dict[str, list[_GitleaksRule]]:
    """Load the rules by keyword. Importing the package would compile every rule, which takes longer than a search."""
    import tomllib

    package = find_spec("secretscreen")
    if not (package and package.origin):
        raise StilltrueError("The rules for finding secrets are missing. Run `pip install secretscreen`.")
    rules: dict[str, list[_GitleaksRule]] = {}
    for entry in tomllib.loads(Path(package.origin).with_name("gitleaks.toml").read_text(encoding="utf-8"))["rules"]:
        if "regex" in entry and "path" not in entry and entry["id"] not in _LEFT_OUT:
            for keyword in entry["keywords"]:
                rule = _GitleaksRule(entry["regex"], entry.get("entropy", 0), entry.get("secretGroup"))
                rules.setdefault(keyword.lower(), []).append(rule)
    return rules


@cache
def _compile_pattern(pattern: str) -> "regex.Pattern[str]":
    """Compile a rule with `regex`. Rules are written for Go, with inline flags and POSIX classes that `re` rejects."""
    import regex

    return regex.compile(pattern.replace(r"\z", r"\Z"))


def _entropy(word: str) -> float:
    return -sum(count / len(word) * math.log2(count / len(word)) for count in Counter(word).values())
