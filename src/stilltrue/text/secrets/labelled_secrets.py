"""Secrets that are known by the words around them: `API_KEY=…`, "the wifi password is …", a login in a URL."""

import re
from collections.abc import Iterator
from typing import Literal

from stilltrue.text.secrets import columns, plain_words
from stilltrue.text.secrets.label_words import (
    LABEL_QUALIFIER_PATTERN,
    find_secret_labels,
    is_password_heading,
    lower_preserving_offsets,
    mentions_a_password,
)
from stilltrue.text.secrets.values import (
    CODE_EXPRESSION_PATTERN,
    PLACEHOLDER_PATTERN,
    VARIABLE_NAME_PATTERN,
    end_of_plain_password,
    is_like_a_key,
    may_be_a_password,
)
from stilltrue.text.secrets.word_shapes import is_like_a_password, is_mostly_words

LabelledSecretSpan = tuple[int, int, Literal["key", "card", "password"]]

_ASSIGNED = re.compile(r"(?:\\?[\"'])?\]?[ \t]?(?::=|=>|=(?!=))[ \t]?|\\?[\"'][ \t]?:[ \t]?")
_IS = (
    r"(?:is|was|are|will be|should be|becomes|(?:has been |was |is )?(?:changed|set|reset|updated) to"
    r"|ist|lautet|est|es|é|è|är|er)(?: (?:now|still|just|actually|currently|jetzt))?"
)
_STATED = re.compile(
    rf"(?: \([^()\n]{{1,30}}\))?{LABEL_QUALIFIER_PATTERN}(?:[*_]*(?:(?: {_IS})? ?[:：=]|['’]s | [-–—|] "
    rf")[*_]*\s*| {_IS}\s+|[是は])",
    re.IGNORECASE,
)
_MAX_VALUE_LENGTH = 200
_VALUE = re.compile(
    r"\\?(?P<mark>[\"'`])(?P<quoted>[^\n]{3,200}?)\\?(?P=mark)(?!\w)|[“‘„«](?P<curly>[^\n]{3,200}?)[”’“»](?!\w)"
    rf"|\**(?P<bare>(?:(?!\\[n\"])[^\s\"“”`。，、]){{1,{_MAX_VALUE_LENGTH}}})"
)
_WORD = re.compile(r"(?:(?!\\[n\"])[^\s\"“”`])+")
_SENTENCE_END = re.compile(r"[.!]\s|\n|\\n")
_ENDING = ".,;:)]}'’*\\?…"

_LOGIN = re.compile(r"://[^\s:/@]{0,100}:([^\s/]{1,200})@")
_HEADER = re.compile(r"\b(?:[Bb]earer|[Aa]uthorization\W{1,5}(?:Basic|[Tt]oken)) ([\w.~+/=-]{12,})")
_ARGUMENT = re.compile(
    r"\b(?:(?:mysql|mariadb)\w* [^\n]{0,100}?(?<= )-p|curl [^\n]{0,200}?(?:-u|--user) \S+?:)(\S{4,})"
)
_KEY_BLOCK = re.compile(
    r"BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-*(?:\s|\\n)+(?:[\w-]+: \S+\s+)*"
    r"((?:[\w+/=@|]{12,}(?:\s|\\n)*)*[\w+/=@|]{12,}(?:(?:\s|\\n)+[\w+/=]+(?=(?:\s|\\n)+-))?)"
)
_NETWORK_OR_LOGIN = re.compile(r"\b(?:wi-?fi|wlan|log-?in)\W{0,2}(?::| is )|(?<![a-z] )\bpass\W?[:=]", re.IGNORECASE)
# Where a single plain word is the password: "I changed the password to …", and in reply to "what is the password?".
_CHANGED = re.compile(r"\b(?:changed|(?:I|[Ww]e|ve|has) (?:re)?set) (?:[\w-]+ ){1,3}\Z")
_NEW_VALUE = re.compile(r" to ([^\W\d]{5,40})(?=[.,!]|$| (?:last|today|yesterday|this|and)\b)", re.MULTILINE)
_REPLY = re.compile(r"[^\n.?]{0,40}\?\s*\n(?:[Ii]t['’]?s )?([^\W\d]{5,40})[.!]?$", re.MULTILINE)
_ASKS_FOR_ACCESS = re.compile(r"\b(?:wi-?fi|wlan|log-?in)(?: details)?\W{0,3}\Z", re.IGNORECASE)
_AFTER_AN_ADDRESS = re.compile(r"@[\w-]+\.[a-z.]{2,12}(?: [/|] |: ?)(\S+)")
_PASS = re.compile(r"pass\b")
_LISTED = re.compile(r"^[^\n:|]{1,40}(?:: | [-–] )(\S{4,})$", re.MULTILINE)
_LONGEST_HEADING = 40


def find_labelled_secrets(text: str, context: str = "") -> Iterator[LabelledSecretSpan]:
    """`context` is what stands before the text: a title, a heading, the message that it answers."""
    lowered = lower_preserving_offsets(text)
    for pattern, stem in ((_LOGIN, "://"), (_HEADER, "bearer"), (_HEADER, "authorization"), (_ARGUMENT, " -")):
        for match in pattern.finditer(text) if stem in lowered else ():
            if not (PLACEHOLDER_PATTERN.match(match[1]) or (pattern is _HEADER and not is_like_a_key(match[1]))):
                yield *match.span(1), "key"
    if "private key" in lowered:
        yield from ((*match.span(1), "key") for match in _KEY_BLOCK.finditer(text))
    if context and mentions_a_password(context):
        yield from _find_under_heading(text, 0, len(text), any(map(is_password_heading, context.splitlines())))
        if context.endswith("?") and (word := _REPLY.match(f"?\n{text}")) and end_of_plain_password(word[1], 0):
            yield word.start(1) - 2, word.end(1) - 2, "password"
    yield from _find_in_reply(text, context.rpartition("\n")[2])
    for match in _AFTER_AN_ADDRESS.finditer(text) if "@" in text else ():
        yield from _likely_passwords(text, *match.span(1))
    if "wi" in lowered or "wlan" in lowered or "log" in lowered or "pass" in lowered:
        for match in _NETWORK_OR_LOGIN.finditer(text):
            yield from _likely_passwords(text, match.end(), _end_of_sentence(text, match.end()))
    passed, labels = 0, find_secret_labels(lowered)
    yield from ((*span, "password") for span in plain_words.find(text, lowered, labels))
    if "\n" in text:
        places = [*(label.start() for label in labels), *(word.start() for word in _PASS.finditer(lowered))]
        yield from ((*span, "password") for span in columns.find(text, sorted(places)))
    for label in labels:
        if label.start() < passed:
            continue
        for start, passed, kind in _find_after_label(text, label):
            # A value is judged by its start, so that one endless word with many labels takes linear time.
            if passed - start > _MAX_VALUE_LENGTH - 10 and (rest := _WORD.match(text, passed)):
                passed = rest.end()
            yield start, passed, kind
        yield from _find_near_label(text, label)


def _find_in_reply(text: str, previous_line: str) -> Iterator[LabelledSecretSpan]:
    """`asked` is the last line of the message before."""
    if _ASKS_FOR_ACCESS.search(previous_line[-_LONGEST_HEADING:]):
        yield from _likely_passwords(text, 0, _end_of_sentence(text, 0))
    if previous_line.endswith("?"):
        lead = f"{previous_line[-_MAX_VALUE_LENGTH:]} "
        lowered = lower_preserving_offsets(both := lead + text[:_MAX_VALUE_LENGTH])
        spans = plain_words.find(both, lowered, find_secret_labels(lowered))
        yield from ((start - len(lead), end - len(lead), "password") for start, end in spans if start >= len(lead))


def _find_after_label(text: str, label: re.Match[str]) -> Iterator[LabelledSecretSpan]:
    at, kind = label.end(), label.lastgroup
    is_option = text.endswith("--", 0, label.start()) and text.startswith(" ", at)
    assigned = _ASSIGNED.match(text, at)
    joint = assigned or _STATED.match(text, at)
    start = joint.end() if joint else at + 1 if text.startswith(" ", at) else None
    if start and (value := _VALUE.match(text, start)):
        group = value.lastgroup or "bare"
        word = value[group].rstrip(_ENDING) if group == "bare" else value[group]
        word = word.partition("&")[0] if text.endswith(("?", "&", "_"), 0, label.start()) and assigned else word
        span = value.start(group), value.start(group) + len(word)
        is_code = (
            group == "bare" and CODE_EXPRESSION_PATTERN.match(word) and (assigned or VARIABLE_NAME_PATTERN.search(word))
        )
        opens_a_block = word.isalpha() and "\n  " in text[at:start]  # As after `if not password:`.
        if PLACEHOLDER_PATTERN.match(value[group]) or is_code or opens_a_block:
            return
        if kind == "number":
            is_a_cards = label[0].startswith(("cv", "security"))
            if re.fullmatch(r"\d{3,4}" if is_a_cards else r"\d{4,8}#?", word) and (joint or label[0] != "pin"):
                yield *span, "card" if is_a_cards else "password"
        elif assigned or is_option:
            # In a program, a bare word after the sign is a variable. In the environment, it is the value.
            is_variable = text[label.start() : at].isupper() and text[at:start] == "="
            is_literal = is_variable or is_option or group != "bare" or is_like_a_password(word)
            is_password = kind == "password" or label[0] == "pass" or (is_variable and label[0] == "secret")
            if is_like_a_key(word, label[0]) or (is_password and is_literal and may_be_a_password(word)):
                yield *span, "key"
        elif kind == "key":
            if is_like_a_key(word, label[0]) and (joint or not is_mostly_words(word)):
                yield *span, "key"
        elif joint and (end := end_of_plain_password(text, span[0]) if group == "bare" and word.isalpha() else None):
            yield span[0], end, "password"
        elif may_be_a_password(word) and (group != "bare" or not word.isalpha()) and (joint or word[4:].isdigit()):
            yield *span, "password"


def _find_near_label(text: str, label: re.Match[str]) -> Iterator[LabelledSecretSpan]:
    """What looks like a password in the sentence that names one, or under a heading that does."""
    at = label.end()
    if label.lastgroup == "password" and not (_ASSIGNED.match(text, at) or text.startswith(('"', "'", ")"), at)):
        line_start, end = text.rfind("\n", max(label.start() - 200, 0), label.start()) + 1, _end_of_sentence(text, at)
        if end - line_start <= _LONGEST_HEADING and is_password_heading(text[line_start:end]):
            is_list = label[0].endswith(("s", "er", "en", "и"))
            yield from _find_under_heading(
                text, end, end + 2000 if is_list else _end_of_sentence(text, end + 2), is_list
            )
        else:
            yield from _likely_passwords(text, at, end)
        word = _REPLY.match(text, at)
        if _CHANGED.search(text, max(at - 80, 0), label.start()):
            word = word or _NEW_VALUE.match(text, at)
        if word and end_of_plain_password(word[1], 0):
            yield *word.span(1), "password"
        before = re.search(
            r"(?<!\S)(\S+) [ia]s (?:the|my|our|your)(?: \w+){0,2} \Z", text[max(at - 120, 0) : label.start()]
        )
        if before and is_like_a_password(before[1].strip("\"'")):
            start = label.start() - len(before[0])
            yield start, start + len(before[1]), "password"


def _find_under_heading(text: str, start: int, end: int, is_list: bool) -> Iterator[LabelledSecretSpan]:
    yield from _likely_passwords(text, start, end)
    for line in _LISTED.finditer(text, start, end) if is_list else ():
        if may_be_a_password(line[1]) and not PLACEHOLDER_PATTERN.match(line[1]):
            yield *line.span(1), "password"


def _likely_passwords(text: str, start: int, end: int) -> Iterator[LabelledSecretSpan]:
    for match in _WORD.finditer(text, start, end):
        word = match[0].rstrip(_ENDING)
        bare = word.lstrip("('‘*")
        if is_like_a_password(bare):
            yield match.start() + len(word) - len(bare), match.start() + len(word), "password"


def _end_of_sentence(text: str, start: int) -> int:
    """A question goes on into its answer."""
    limit = min(start + 200, len(text))
    for end in _SENTENCE_END.finditer(text, start, limit):
        if not text.endswith("?", 0, end.start()):
            return end.start() + (end[0][0] == "!")
    return limit
