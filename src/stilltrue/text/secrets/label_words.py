"""Recognise the words that label a secret, in a sentence, a heading, a column or a fact's attribute."""

import re

from stilltrue.text.secrets.values import NON_PASSWORD_WORDS, PLACEHOLDER_PATTERN, end_of_plain_password, is_like_a_key
from stilltrue.text.secrets.word_shapes import is_like_a_password

# Lower case, since they are matched against lowered text.
_PASSWORD = (
    r"pass(?:word|wd|phrase|code|wort|wörter)s?|pass (?:word|phrase|code)|kennw(?:ort|örter)|mots? de passe"
    r"|contraseñas?|wachtwoord(?:en)?|lösenord|adgangskode|salasana|hasło|парол[ьи]|密码|密碼|パスワード|비밀번호"
    r"|(?<![a-z])(?:pwd?|senhas?|passord|(?:wi[ -]?fi|wlan|wpa2?|network)[ _-]?(?:key|code|pass|schlüssel))(?![a-z])"
    r"|(?:seed|recovery) phrase|(?:recovery|backup) codes?"
)
_KEY = (
    r"(?:api|access|secret|private|auth|licen[cs]e|signing|encryption|recovery|account|master|app)[-_ ]?key"
    r"|secret|token|credentials?|(?<=_)(?:key|pass)|totp"
)
_NUMBER = (
    r"(?<![a-z])(?:pin(?: code| number)?|cv[cv]2?|security code"
    r"|(?:door|alarm|gate|entry|garage|keypad|lock|padlock|lock ?box|key safe) code)(?![a-z])"
)
_LABEL = re.compile(rf"(?P<password>{_PASSWORD})|(?P<key>{_KEY})|(?P<number>{_NUMBER})")
# Looking for these is several times quicker than for the labels.
_STEMS = (
    "pass,kennw,contrase,wachtw,lösen,adgangs,salas,hasło,парол,密,パスワ,비밀,pw,senha,wifi,wi-fi,wi fi,wlan,wpa,"
    "network,phrase,code,key,secret,token,credential,totp,pin,cvv,cvc"
).split(",")

LABEL_QUALIFIER_PATTERN = (
    r"(?: (?:for|to|of|on|at|in|für|zum|vom|de|del|du|pour|para|da|do|от|для)(?: [^\s:=,;?!]{0,30}[\w)]){1,5}?)?"
)
# No label reaches further from its stem.
_REACH = 16
_RESULTS = frozenset("yes no y n true false pass fail passed failed ja nein 0 1 x - n/a none".split())


def find_secret_labels(lowered: str) -> list[re.Match[str]]:
    """Find the labels. Each match's `lastgroup` is `password`, `key` or `number`."""
    offsets = []
    for stem in _STEMS:
        at = -1
        while (at := lowered.find(stem, at + 1)) >= 0:
            offsets.append(at)
    found: list[re.Match[str]] = []
    for at in sorted(offsets):
        start = max(at - _REACH, found[-1].end() if found else 0)
        if start <= at and (label := _LABEL.search(lowered, start, at + 2 * _REACH)) and label.start() <= at:
            found.append(label)
    return found


def mentions_a_secret(text: str) -> bool:
    lowered = lower_preserving_offsets(text)
    return bool(find_secret_labels(lowered) or re.search(r"\b(?:key|card|login)\b", lowered))


def mentions_a_password(text: str) -> bool:
    return any(label.lastgroup == "password" for label in find_secret_labels(lower_preserving_offsets(text)))


def is_secret_field(name: str, value: str) -> bool:
    """Return whether a field with this name holds a secret. "Wifi password" does, and "password manager" does not."""
    whole = lower_preserving_offsets(name.replace("_", " ")[:200])
    # "Mot de passe" only looks as if it ended in "of something".
    forms = (re.sub(ending + r"\W*$", "", whole) for ending in (LABEL_QUALIFIER_PATTERN, ""))
    label = next((match for form in forms for match in find_secret_labels(form) if match.end() == len(form)), None)
    if label is None or PLACEHOLDER_PATTERN.match(value):
        return False
    if label.lastgroup == "password":
        return value.lower().partition(" ")[0] not in NON_PASSWORD_WORDS or bool(end_of_plain_password(value, 0))
    return value.isdigit() if label.lastgroup == "number" else is_like_a_key(value)


def is_secret_column(heading: str, cells: list[str]) -> bool:
    """Return whether a column holds secrets. `heading` is in lower case, with spaces between its words."""
    name = re.sub(r"(?<=key)s$|(?<=token)s$|(?<=secret)s$|(?<=pin)s$| ?\d+$| (?:old|new|current)$", "", heading)
    if re.fullmatch(r"(?:\w+ )?pass", name):  # Also an exam's result, and a ticket.
        is_varied = len(set(cells)) > len(cells) / 2 or len(cells) < 4
        return is_varied and 2 * sum(map(_is_not_exam_result, cells)) > len(cells)
    if is_secret_field(name, "sunflower") or name in ("private key", "totp"):
        return not cells or not all(cell.lower() in _RESULTS for cell in cells)
    if mentions_a_password(name) and cells and 2 * sum(map(is_like_a_password, cells)) >= len(cells):
        return True
    # In India a PIN code is a postcode, of six figures.
    return any(is_secret_field(name, cell) and not (cell.isdigit() and len(cell) == 6) for cell in cells)


def is_password_heading(line: str) -> bool:
    """Return whether the line is a heading such as "Wifi passwords:"."""
    lowered = lower_preserving_offsets(line).removesuffix(".md").removesuffix(".txt").strip(" *#:")
    return len(lowered.split()) <= 3 and any(
        label.lastgroup == "password" and label.end() == len(lowered) for label in find_secret_labels(lowered)
    )


def lower_preserving_offsets(text: str) -> str:
    """Lower the case without changing the length, which "İ" would do."""
    return text.replace("İ", "I").lower()


def _is_not_exam_result(cell: str) -> bool:
    is_score = re.fullmatch(r"\d+[.,%]\d*%?", cell)
    return cell.lower() not in _RESULTS and len(cell) >= 4 and " " not in cell and not is_score
