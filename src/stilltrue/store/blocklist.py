"""Block phrases erased by `forget --matching` from later imports. Only keyed hashes of the phrases are stored."""

import zlib
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import pairwise
from urllib.parse import unquote

from stilltrue.store.tombstones import Fingerprint, Tombstones
from stilltrue.text.erasable_parts import normalize_sentence
from stilltrue.text.phrases import PhraseMatcher, matching_part_indexes, phrase_tokens

# A text is searched by hashing its runs of tokens. To hash fewer runs, a phrase also leaves hints: its length and the
# bucket of its first token. So many words share a bucket that it reveals nothing.
_BUCKETS = 64
# One changed word breaks two pairs. A new sentence that only starts the same way shares fewer pairs than this.
_MIN_KEPT_PAIRS, _SHARE_OF_KEPT_PAIRS = 3, 0.6
MAX_PHRASE_TOKENS = 100
"""A longer phrase is blocked by this many of its first tokens."""


def block(tombstones: Tombstones, scope: str | None, phrase: PhraseMatcher) -> None:
    tokens, unit = phrase.tokens[:MAX_PHRASE_TOKENS], _unit(phrase.partial)
    hints = (), (_bucket(tokens[0]),), (_bucket(tokens[0]), len(tokens))
    tombstones.add([_phrase_fingerprint(scope, unit, tokens), *(("phrase hint", unit, *hint) for hint in hints)])


def unblock(tombstones: Tombstones, scope: str | None, text: str) -> bool:
    """Unblock the text, both as whole words and as parts of words. Return whether it was blocked."""
    phrases = (PhraseMatcher(text, is_partial) for is_partial in (False, True))
    fingerprints = [
        _phrase_fingerprint(scope, _unit(phrase.partial), phrase.tokens[:MAX_PHRASE_TOKENS]) for phrase in phrases
    ]
    was_blocked = any(map(tombstones.has, fingerprints))
    for fingerprint in fingerprints:
        tombstones.remove(fingerprint)
    return was_blocked


def exemption_fingerprints(scope: str, text: str) -> list[Fingerprint]:
    """Return fingerprints for a sentence or name that the user chose to keep, although it has a blocked phrase.

    The first covers the whole text. The others cover each pair of adjacent words, to recognise it after an edit.
    """
    normalized = normalize_sentence(text)
    return [("kept", scope, normalized), *(("kept pair", scope, *pair) for pair in pairwise(normalized.split()))]


class Blocklist:
    """Finds blocked phrases in text. With `again`, it blocks nothing and records the matches as exempt."""

    def __init__(self, tombstones: Tombstones, scope: str, again: bool = False) -> None:
        self._tombstones, self._scope, self._again = tombstones, scope, again
        self._modes = [mode for mode in (False, True) if tombstones.has_from_any_device(("phrase hint", _unit(mode)))]
        self.exists = bool(self._modes)
        self.count = 0
        """How many sentences and names have been blocked."""
        self._lengths, self.has = cache(self._phrase_lengths), cache(self._has)

    def __call__(self, text: str, /) -> bool:
        return self.has(text)

    def may_match(self, text: str) -> bool:
        """Return whether the text has a blocked phrase, ignoring exemptions. Faster than `matching_parts`."""
        versions = {text, unquote(text)}
        return any(any(self._find(mode, phrase_tokens(version, mode))) for mode in self._modes for version in versions)

    def matching_parts(self, parts: Sequence[str]) -> set[int]:
        """Return the indexes of the parts that are blocked."""
        found = {
            index for mode in self._modes for index in matching_part_indexes(parts, partial(self._find, mode), mode)
        }
        found = {index for index in found if not self._is_exempt(parts[index])}
        if not self._again:
            self.count += len(found)
            return found
        if found:
            self._tombstones.add(mark for index in found for mark in exemption_fingerprints(self._scope, parts[index]))
        return set()

    def _is_exempt(self, text: str) -> bool:
        whole, *pairs = map(self._tombstones.has_from_any_device, exemption_fingerprints(self._scope, text))
        return whole or sum(pairs) >= max(_MIN_KEPT_PAIRS, _SHARE_OF_KEPT_PAIRS * len(pairs))

    def _has(self, name: str | None) -> bool:
        return bool(self.exists and name and self.matching_parts([name]))

    def _find(self, is_partial: bool, tokens: list[str]) -> Iterator[range]:
        unit = _unit(is_partial)
        lengths_by_token = {token: lengths for token in set(tokens) if (lengths := self._lengths(unit, _bucket(token)))}
        if not lengths_by_token:
            return
        for start, token in enumerate(tokens):
            for length in lengths_by_token.get(token, ()):
                run = tokens[start : start + length]
                if any(self._tombstones.has(_phrase_fingerprint(scope, unit, run)) for scope in (None, self._scope)):
                    yield range(start, start + len(run))

    def _phrase_lengths(self, unit: str, bucket: int) -> list[int]:
        has_hint, hint = self._tombstones.has_from_any_device, ("phrase hint", unit, bucket)
        if not has_hint(hint):
            return []
        return [length for length in range(1, MAX_PHRASE_TOKENS + 1) if has_hint((*hint, length))]


def _phrase_fingerprint(scope: str | None, unit: str, run: list[str]) -> Fingerprint:
    return "phrase", scope, unit, *run


def _unit(is_partial: bool) -> str:
    return "characters" if is_partial else "words"


def _bucket(token: str) -> int:
    return zlib.crc32(token.encode()) % _BUCKETS
