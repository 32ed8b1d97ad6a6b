"""Find plain-word passwords that an English sentence gives in passing: "the wifi is bluehorse".

English seldom leaves a noun bare, with no article before it and no noun after it. Where a sentence says that a password
is such a word, or has someone type one, the word is being quoted. So each word gets a letter for its role, a few
patterns of roles find the places where a value can stand, and a dictionary says whether the word there is a noun.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from stilltrue.text.secrets.label_words import find_secret_labels
from stilltrue.text.secrets.values import NON_PASSWORD_WORDS, PLACEHOLDER_PATTERN

_ROLES = {
    "N": "wifi wi-fi wlan hotspot login",
    "n": "network",
    "k": "key pass code",
    "B": "is was be 's are says reads remains becomes : - – — /",
    "C": "change changed switch switched set reset update updated made make rotated",
    "U": "use used uses using try tried type typed enter entered put pick picked choose chose keep keeps went",
    "G": "log logs logged logging sign signed connect connects connected join get got unlock unlocks",
    "R": "asks asked ask wants want prompts prompted needs need",
    "T": "to from",
    "W": "with",
    "F": "for as at",
    "I": "in into on onto over",
    "D": "the a an my our your his her their its this that",
    "A": "now still just actually currently literally always probably also simply maybe definitely then",
    "S": "it which",
    ",": ", (",
    "?": "?",
    "f": "btw i'm i've lol tho since unless whenever tomorrow today yesterday tonight last next should would could can "
    "or of by has have had hasn't do does did no not he she anyone anybody everyone someone works work worked though",
}
_ROLE_OF = dict.fromkeys(NON_PASSWORD_WORDS, "f") | {
    word: role for role, words in _ROLES.items() for word in words.split()
}
# `P` is a word for a password, `x` any other word, `o` one with figures or signs in it, and `.` other punctuation.
# A password's name is not the start of a longer one, as it is in "password manager".
_PASSWORD = r"(?:P|[Nn][^P]{0,6}?k)(?![xo])"
_SECRET = rf"(?:{_PASSWORD}|N(?![xoP]))"
_TARGET = rf"[DI]*x?[Nn]?(?:{_SECRET}|n(?!x))"
_VALUE = r"A*(?P<value>x{4,8}|x)(?![xoPNnkD])"
_VALUE_POSITIONS = [
    re.compile(pattern)
    for pattern in (
        # "The password on the router says …", "what's the password? I think it's …"
        rf"{_PASSWORD}(?:[FIT]D?[xNn]{{1,3}}|fxI|f(?:D?x)?|A){{0,4}}B+{_VALUE}",
        rf"{_PASSWORD}[^PB]{{0,9}}[,?](?:[fxA]{{0,2}}SA?B|B|A){_VALUE}",
        rf"^[fD]x?[Nn]?P[Ff]{{0,3}},{_VALUE}$",
        # "The wifi at the cottage is …", "wifi: Seaview / …"
        rf"N(?:[FI]D?x)?(?:B[xo]{{1,2}})?B{_VALUE}(?!B)",
        # "The zip is locked, password …"
        r"(?:,|WD|N|L[^P]{2,6}f)P(?P<value>x)$",
        # "Dad switched the password over to …", "the password got changed to …"
        rf"C{_TARGET}(?:[FI]D?[xN])?I?(?:TxT|T){_VALUE}",
        rf"C{_TARGET}T(?P<value>x)(?=Tx)",
        rf"{_SECRET}[BfG]{{0,2}}CT{_VALUE}",
        r"CDx?P(?P<value>x)(?=f)",
        # "Try … for the password", "use … to get on the wifi"
        rf"U[IW]?{_VALUE}(?=(?:FD?[xf]?[Nn]?{_SECRET}|TG{_TARGET}))",
        # "For the router password I picked …", "if it asks for a password, type …"
        rf"(?:^F|RF?|G){_TARGET},?[fA]{{0,2}}U[IW]?{_VALUE}(?![T])",
        # "… is the wifi password"
        rf"(?:^|,)(?P<value>x)(?=(?:B|f{{1,2}}F)Dx?[Nn]?{_PASSWORD})",
        # "Log in as admin with …", "get on the guest network using …"
        rf"(?:L|GT?{_TARGET})(?:Fx)?[WU]{_VALUE}",
        # "What's the wifi?"
        rf"BD?x?{_SECRET}\?(?:SB)?{_VALUE}$",
    )
]
_CUE = re.compile(r"wi-?fi|wlan|hotspot|network|log(?:ged|s)?[ -]?in\b|sign(?:ed)? in\b")
_END = re.compile(r"[.!;](?:\s|$)|(?<!\?)\n")
_TOKEN = re.compile(r"(?:log|sign)(?:ged|ed|s)? in\b|['’]s\b|\w+(?:[-@./_]\w+|['’](?!s\b)\w+)*|[^\s\"“”*]")
_REACH = 120
_SHORTEST, _LONGEST = 5, 30
# Nouns that are normal in a sentence about access, or that give an opinion, and so are unlikely to be a password.
_EXPECTED_NOUNS = frozenset(
    """
    admin authentication biometrics broadband credential encryption ethernet fiber fibre internet localhost lowercase
    offline online passkey plaintext readonly reception router security uppercase username validation verification
    bollocks bullshit dogshit garbage rubbish shite
    """.split()
)


def find(text: str, lowered: str, labels: list[re.Match[str]]) -> Iterator[tuple[int, int]]:
    """Yield the spans of such passwords. `labels` are the secret labels found in `lowered`."""
    cues = [label.start() for label in labels if label.lastgroup == "password"]
    if any(stem in lowered for stem in ("wi", "wlan", "hotspot", "network", "log", "sign")):
        cues += [cue.start() for cue in _CUE.finditer(lowered)]
    end = 0
    for cue in sorted(cues):
        if cue >= end:
            earliest = max(cue - _REACH, end)
            start = max((stop.end() for stop in _END.finditer(lowered, earliest, cue)), default=earliest)
            stop = _END.search(lowered, cue, cue + _REACH)
            end = stop.start() if stop else min(cue + _REACH, len(text))
            yield from _find_in_sentence(text, list(_TOKEN.finditer(lowered, start, end)))


def _find_in_sentence(text: str, tokens: list[re.Match[str]]) -> Iterator[tuple[int, int]]:
    roles = "".join(_role(token[0]) for token in tokens)
    for first, last in {match.span("value") for pattern in _VALUE_POSITIONS for match in pattern.finditer(roles)}:
        start, end = tokens[first].start(), tokens[last - 1].end()
        words = [token[0] for token in tokens[first:last]]
        # A capital marks the name of a product or a person: "log in with Google".
        if text[start:end].islower() and (_is_a_passphrase(words) if words[1:] else _is_quoted(words[0], "P" in roles)):
            yield start, end


@lru_cache(maxsize=2**12)
def _role(word: str) -> str:
    if word.endswith(" in"):
        return "L"
    if any(label.lastgroup == "password" and label.span() == (0, len(word)) for label in find_secret_labels(word)):
        return "P"
    return _ROLE_OF.get(word.replace("’", "'")) or ("x" if word.isalpha() else "o" if word[0].isalnum() else ".")


def _is_quoted(word: str, names_a_password: bool) -> bool:
    """Return whether the word is a singular noun or in no dictionary. Adjectives fail, as in "the wifi is fast"."""
    is_expected = word.removesuffix("s") in _EXPECTED_NOUNS or PLACEHOLDER_PATTERN.match(word)
    if is_expected or not _SHORTEST <= len(word) <= _LONGEST:
        return False
    if not (lemmas := _lemmas(word)):
        return not word.endswith(("ed", "ly"))
    return word in lemmas.get("NOUN", ()) and set(lemmas) <= ({"NOUN", "ADJ"} if names_a_password else {"NOUN"})


def _is_a_passphrase(words: list[str]) -> bool:
    """Return whether the words are all singular nouns, with nothing to join them."""
    return _EXPECTED_NOUNS.isdisjoint(words) and all(word in _lemmas(word).get("NOUN", ()) for word in words)


def _lemmas(word: str) -> dict[str, tuple[str, ...]]:
    """Return the lemmas by part of speech. The dictionary takes 0.15 seconds to load, and few texts get this far."""
    from lemminflect import getAllLemmas

    return dict(getAllLemmas(word))
