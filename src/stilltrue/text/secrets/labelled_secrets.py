"""Find secrets by the words around them: `API_KEY=…`, "the wifi password is …", a login in a URL."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from stilltrue.text.secrets import columns, label_words, plain_words, values
from stilltrue.text.secrets.label_words import find_secret_labels, is_password_heading, lower_preserving_offsets
from stilltrue.text.secrets.values import PLACEHOLDER_PATTERN, end_of_plain_password, is_like_a_key, may_be_a_password
from stilltrue.text.secrets.word_shapes import is_like_a_password, is_mostly_words

LabelledSecretSpan = tuple[int, int, Literal["key", "card", "password"]]

_ASSIGNED = re.compile(r"(?:\\?[\"'])?\]?[ \t]?(?::=|=>|=(?!=))[ \t]?|\\?[\"'][ \t]?:[ \t]?")
_IS = (
    r"(?:is|was|are|will be|should be|becomes|(?:has been |was |is )?(?:changed|set|reset|updated) to"
    r"|ist|lautet|est|es|é|è|är|er)(?: (?:now|still|just|actually|currently|jetzt))?"
)
_STATED = re.compile(
    rf"(?: \([^()\n]{{1,30}}\))?{label_words.LABEL_QUALIFIER_PATTERN}(?:[*_]*(?:(?: {_IS})? ?[:：=]|['’]s | [-–—|] "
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
_BEFORE_LABEL = re.compile(r"(?<!\S)(\S+) [ia]s (?:the|my|our|your)(?: \w+){0,2} \Z")
_PASS = re.compile(r"pass\b")
_LISTED = re.compile(r"^[^\n:|]{1,40}(?:: | [-–] )(\S{4,})$", re.MULTILINE)
_LONGEST_HEADING = 40


class _LabelledValue(NamedTuple):
    word: str
    start: int
    is_quoted: bool
    link: str
    """The text between the label and the value, such as "=" or " is ". Empty if there is only a space."""
    is_assigned: bool


def find_labelled_secrets(text: str, context: str = "") -> Iterator[LabelledSecretSpan]:
    """Yield possibly overlapping spans. `context` precedes the text: a title, a heading, or the message it answers."""
    lowered = lower_preserving_offsets(text)
    labels = find_secret_labels(lowered)
    yield from _find_by_syntax(text, lowered)
    yield from _find_by_context(text, context)
    yield from _find_in_reply(text, context.rpartition("\n")[2])
    yield from _find_after_login(text, lowered)
    yield from ((*span, "password") for span in plain_words.find(text, lowered, labels))
    if "\n" in text:
        offsets = [*(label.start() for label in labels), *(word.start() for word in _PASS.finditer(lowered))]
        yield from ((*span, "password") for span in columns.find(text, sorted(offsets)))
    end = 0
    for label in labels:
        if label.start() < end:
            continue
        if secret := _find_after_label(text, label):
            start, end, kind = secret
            # A value is judged by its start, so that one endless word with many labels takes linear time.
            if end - start > _MAX_VALUE_LENGTH - 10 and (rest := _WORD.match(text, end)):
                end = rest.end()
            yield start, end, kind
        yield from _find_near_label(text, label)


def _find_by_syntax(text: str, lowered: str) -> Iterator[LabelledSecretSpan]:
    """Find secrets in URLs, HTTP headers, command arguments and private key blocks."""
    for pattern, stem in ((_LOGIN, "://"), (_HEADER, "bearer"), (_HEADER, "authorization"), (_ARGUMENT, " -")):
        if stem in lowered:
            for match in pattern.finditer(text):
                if not PLACEHOLDER_PATTERN.match(match[1]) and (pattern is not _HEADER or is_like_a_key(match[1])):
                    yield *match.span(1), "key"
    if "private key" in lowered:
        yield from ((*match.span(1), "key") for match in _KEY_BLOCK.finditer(text))


def _find_by_context(text: str, context: str) -> Iterator[LabelledSecretSpan]:
    if context and label_words.mentions_a_password(context):
        yield from _find_under_heading(text, 0, len(text), any(map(is_password_heading, context.splitlines())))
        if context.endswith("?") and (word := _REPLY.match(f"?\n{text}")) and end_of_plain_password(word[1], 0):
            yield word.start(1) - 2, word.end(1) - 2, "password"


def _find_after_login(text: str, lowered: str) -> Iterator[LabelledSecretSpan]:
    """Find passwords after an email address, or after a word such as "wifi:"."""
    if "@" in text:
        for match in _AFTER_AN_ADDRESS.finditer(text):
            yield from _likely_passwords(text, *match.span(1))
    if "wi" in lowered or "wlan" in lowered or "log" in lowered or "pass" in lowered:
        for match in _NETWORK_OR_LOGIN.finditer(text):
            yield from _likely_passwords(text, match.end(), _end_of_sentence(text, match.end()))


def _find_in_reply(text: str, previous_line: str) -> Iterator[LabelledSecretSpan]:
    """Find a password that answers `previous_line`, the last line of the message before."""
    if _ASKS_FOR_ACCESS.search(previous_line[-_LONGEST_HEADING:]):
        yield from _likely_passwords(text, 0, _end_of_sentence(text, 0))
    if previous_line.endswith("?"):
        lead = f"{previous_line[-_MAX_VALUE_LENGTH:]} "
        lowered = lower_preserving_offsets(both := lead + text[:_MAX_VALUE_LENGTH])
        spans = plain_words.find(both, lowered, find_secret_labels(lowered))
        yield from ((start - len(lead), end - len(lead), "password") for start, end in spans if start >= len(lead))


def _find_after_label(text: str, label: re.Match[str]) -> LabelledSecretSpan | None:
    """Return the value that directly follows the label, if it is a secret of the label's kind."""
    if not (value := _value_after_label(text, label)):
        return None
    word, start, end = value.word, value.start, value.start + len(value.word)
    if label.lastgroup == "number":
        return _as_secret_number(label[0], value)
    if value.is_assigned or _is_option(text, label):
        return (start, end, "key") if _is_assigned_secret(text, label, value) else None
    if label.lastgroup == "key":
        is_key = is_like_a_key(word, label[0]) and (value.link or not is_mostly_words(word))
        return (start, end, "key") if is_key else None
    if not value.is_quoted and word.isalpha():
        plain_end = end_of_plain_password(text, start) if value.link else None
        return (start, plain_end, "password") if plain_end else None
    return (start, end, "password") if may_be_a_password(word) and (value.link or word[4:].isdigit()) else None


def _value_after_label(text: str, label: re.Match[str]) -> _LabelledValue | None:
    """Read the word or quoted string after a label, unless it is a placeholder or code."""
    at = label.end()
    assignment = _ASSIGNED.match(text, at)
    link = assignment or _STATED.match(text, at)
    start = link.end() if link else at + 1
    if not (link or text.startswith(" ", at)) or not (match := _VALUE.match(text, start)):
        return None
    group = match.lastgroup or "bare"
    word = match[group].rstrip(_ENDING) if group == "bare" else match[group]
    if assignment and text.endswith(("?", "&", "_"), 0, label.start()):  # A URL's query string.
        word = word.partition("&")[0]
    is_expression = group == "bare" and values.CODE_EXPRESSION_PATTERN.match(word)
    is_code = is_expression and (assignment or values.VARIABLE_NAME_PATTERN.search(word))
    opens_a_block = word.isalpha() and "\n  " in text[at:start]  # As after `if not password:`.
    if PLACEHOLDER_PATTERN.match(match[group]) or is_code or opens_a_block:
        return None
    return _LabelledValue(word, match.start(group), group != "bare", link[0] if link else "", bool(assignment))


def _as_secret_number(label: str, value: _LabelledValue) -> LabelledSecretSpan | None:
    is_card = label.startswith(("cv", "security"))
    if re.fullmatch(r"\d{3,4}" if is_card else r"\d{4,8}#?", value.word) and (value.link or label != "pin"):
        return value.start, value.start + len(value.word), "card" if is_card else "password"
    return None


def _is_assigned_secret(text: str, label: re.Match[str], value: _LabelledValue) -> bool:
    # In a program, a bare word after the sign is a variable. In the environment, it is the value.
    is_environment = text[label.start() : label.end()].isupper() and value.link == "="
    is_literal = is_environment or _is_option(text, label) or value.is_quoted or is_like_a_password(value.word)
    is_password = label.lastgroup == "password" or label[0] == "pass" or (is_environment and label[0] == "secret")
    return is_like_a_key(value.word, label[0]) or (is_password and is_literal and may_be_a_password(value.word))


def _is_option(text: str, label: re.Match[str]) -> bool:
    return text.endswith("--", 0, label.start()) and text.startswith(" ", label.end())


def _find_near_label(text: str, label: re.Match[str]) -> Iterator[LabelledSecretSpan]:
    """Find what looks like a password in the sentence that mentions one, or under a heading that does."""
    at = label.end()
    if label.lastgroup == "password" and not (_ASSIGNED.match(text, at) or text.startswith(('"', "'", ")"), at)):
        line_start, end = text.rfind("\n", max(label.start() - 200, 0), label.start()) + 1, _end_of_sentence(text, at)
        if end - line_start <= _LONGEST_HEADING and is_password_heading(text[line_start:end]):
            is_list = label[0].endswith(("s", "er", "en", "и"))
            section_end = end + 2000 if is_list else _end_of_sentence(text, end + 2)
            yield from _find_under_heading(text, end, section_end, is_list)
        else:
            yield from _likely_passwords(text, at, end)
        word = _REPLY.match(text, at)
        if _CHANGED.search(text, max(at - 80, 0), label.start()):
            word = word or _NEW_VALUE.match(text, at)
        if word and end_of_plain_password(word[1], 0):
            yield *word.span(1), "password"
        before = _BEFORE_LABEL.search(text[max(at - 120, 0) : label.start()])
        if before and is_like_a_password(before[1].strip("\"'")):
            start = label.start() - len(before[0])
            yield start, start + len(before[1]), "password"


def _find_under_heading(text: str, start: int, end: int, is_list: bool) -> Iterator[LabelledSecretSpan]:
    yield from _likely_passwords(text, start, end)
    if is_list:
        for line in _LISTED.finditer(text, start, end):
            if may_be_a_password(line[1]) and not PLACEHOLDER_PATTERN.match(line[1]):
                yield *line.span(1), "password"


def _likely_passwords(text: str, start: int, end: int) -> Iterator[LabelledSecretSpan]:
    for match in _WORD.finditer(text, start, end):
        word = match[0].rstrip(_ENDING)
        bare = word.lstrip("('‘*")
        if is_like_a_password(bare):
            yield match.start() + len(word) - len(bare), match.start() + len(word), "password"


def _end_of_sentence(text: str, start: int) -> int:
    """Return where the sentence ends. A question extends into its answer."""
    limit = min(start + 200, len(text))
    for end in _SENTENCE_END.finditer(text, start, limit):
        if not text.endswith("?", 0, end.start()):
            return end.start() + (end[0][0] == "!")
    return limit
