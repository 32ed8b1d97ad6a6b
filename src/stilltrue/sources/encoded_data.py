"""Remove base64 and other encoded data from text. It means nothing to a reader, and would fill dozens of passages."""

import re

PLACEHOLDER = "[encoded data]"

# Keys and tokens are shorter, or have parts with dots between them. They stay whole, so that they can be masked.
_MIN_UNBROKEN, _MIN_WRAPPED_LINES = 400, 4
_CHARACTER = r"[A-Za-z0-9+/_-]"
_ENCODED = re.compile(
    r"(?P<key>-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[^-]|-(?!----))*)"
    rf"|(?P<uri>\bdata:[\w.+/-]{{0,100}}(?:;[\w=.-]{{1,40}}){{0,3}};base64,(?={_CHARACTER}{{20}})"
    rf"(?:{_CHARACTER}{{50,}}+\n[ \t]*+(?={_CHARACTER}{{50}}|{_CHARACTER}*+=*+[)\"'>]))*[A-Za-z0-9+/_%=-]*+"
    r"|\bdata:image/svg\+xml[;,][^\s\"]{100,}+)"
    rf"|(?P<wrapped>^(?:[ \t>]*+[A-Za-z0-9+/]{{60,130}}+=*+[ \t]*+(?:\n|\Z)){{{_MIN_WRAPPED_LINES},}})"
    rf"(?:[ \t>]*+(?:[A-Za-z0-9+/]{{4}}|[A-Za-z0-9+/]{{2}}[A-Za-z0-9+/=]=){{1,32}}[ \t]*+$)?"
    rf"|(?<![\w.+/-]){_CHARACTER}{{{_MIN_UNBROKEN},}}+=*+(?!\.\w)",
    re.MULTILINE,
)
_LONG_WORD = re.compile(r"(?<!\S)\S{40}")


def remove_encoded_data(text: str) -> str:
    return _ENCODED.sub(_replacement, text) if _LONG_WORD.search(text) else text


def _replacement(match: re.Match[str]) -> str:
    # A gene or a rule has no digits, a long number no letters, and a list of checksums only one case.
    kinds = ("[0-9]", "[a-z]", "[A-Z]") if match["wrapped"] else ("[0-9]", "[A-Za-z]")
    if match["key"] or not (match["uri"] or all(re.search(kind, match[0]) for kind in kinds)):
        return match[0]
    return PLACEHOLDER + "\n" * match[0].endswith("\n")
