"""Find the secrets in a text, and mask them."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from stilltrue.text.secrets import cards, gitleaks, labelled_secrets
from stilltrue.text.secrets.word_shapes import is_like_a_password, is_random_looking

SECRET_PLACEHOLDER = "[removed]"
SecretKind = Literal["key", "card", "password", "guess"]
"""A `guess` only looks random, with nothing to say that it is a secret."""
_SUREST_FIRST = ("key", "card", "password", "guess")

_RUN = re.compile(r"[A-Za-z\d+/_-]{24,}=*")
_BEFORE_AN_ID = re.compile(r"(?:sha\d+:|base64,|\bid\W{1,4}|ssh-\w+ |<)\Z", re.IGNORECASE)
_ID = re.compile(r"sha\d+-|(?:toolu|call|msg|req|chatcmpl|cus|ord|order|evt)[-_]")


class SecretSpan(NamedTuple):
    start: int
    end: int
    kind: SecretKind


def find_secrets(text: str, context: str = "") -> list[SecretSpan]:
    """Return sorted, disjoint spans. `context` precedes the text: a title, a heading, or the message it answers."""
    found = [SecretSpan(*span) for span in labelled_secrets.find_labelled_secrets(text, context)]
    found += [SecretSpan(*span, "card") for span in cards.find_card_numbers(text)]
    words = text.split()
    if len(words) == 1 and is_like_a_password(words[0]):  # A password, sent by itself.
        found.append(SecretSpan(0, len(text), "guess"))
    if max(map(len, words), default=0) >= gitleaks.MIN_KEY_LENGTH:
        found += [SecretSpan(*span, "key") for span in gitleaks.find_api_keys(text)]
        found += [SecretSpan(*span, "guess") for span in _random_looking_spans(text)]
    return merge_overlapping(found)


def mask_secrets(text: str, context: str = "") -> str:
    return mask_spans(text, find_secrets(text, context))


def merge_overlapping(secrets: Iterable[SecretSpan]) -> list[SecretSpan]:
    merged: list[SecretSpan] = []
    for secret in sorted(secrets):
        if merged and secret.start <= merged[-1].end:
            last = merged.pop()
            kind = min(last.kind, secret.kind, key=_SUREST_FIRST.index)
            secret = SecretSpan(last.start, max(last.end, secret.end), kind)
        merged.append(secret)
    return merged


def mask_spans(text: str, secrets: Iterable[SecretSpan], *, keeps_lines: bool = False) -> str:
    """Mask sorted, disjoint spans. With `keeps_lines`, the lines after a private key keep their numbers."""
    parts, at = [], 0
    for start, end, _ in secrets:
        parts += [text[at:start], SECRET_PLACEHOLDER, "\n" * (text.count("\n", start, end) if keeps_lines else 0)]
        at = end
    return "".join([*parts, text[at:]])


def _random_looking_spans(text: str) -> Iterator[tuple[int, int]]:
    for run in _RUN.finditer(text):
        before = text[max(run.start() - 200, 0) : run.start()]
        word = before.rpartition(" ")[2].rpartition("\n")[2]
        # In a URL's path, a random string is usually the id of a page, which the link needs.
        is_in_path = bool(re.search(r"(?:\w\.|:/?)$", word)) and "/" in run[0] and "?" not in word
        is_an_id = (is_in_path and "hooks" not in word + run[0]) or _ID.match(run[0]) or _BEFORE_AN_ID.search(before)
        if not is_an_id and is_random_looking(run[0]):
            yield run.span()
