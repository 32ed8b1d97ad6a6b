"""Write an equation on one line, as people type it: `x=(-b±√(b^2-4ac))/(2a)`. Reads Office's OMML and MathML."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from stilltrue.sources.files.zip_packages import attribute, is_on, local_name

# Far deeper than any real equation, and well inside Python's limit on recursion.
_MAX_DEPTH = 60
_SINGLE_TERM = re.compile(r"[-−]?(?:\d+(?:[.,]\d+)?|[^\W\d]+|\S)|\([^()]*\)")
_STYLED_LETTER = re.compile("[\U0001d400-\U0001d7ff\u210e]")
_INVISIBLE_OPERATOR = re.compile("[\u2061-\u2064\u200b]")
_NEEDLESS_SPACE = re.compile(r"(?<=[(\[{=+−±×]) | (?=[-)\]}=+−±×,;^_])")

# Each structure's text, from its parts in order. The spaces keep 1½ from becoming 11/2.
_LAYOUTS = {
    "fraction": " {0}/{1} ",
    "superscript": "{0}^{1} ",
    "subscript": "{0}_{1} ",
    "both": "{0}_{1}^{2} ",
    "before": " _{1}^{2} {0}",
    "square root": "√{0} ",
    "root": " {0}^(1/{1}) ",
}
_OMML = {
    "f": ("fraction", "num", "den"),
    "sSup": ("superscript", "e", "sup"),
    "limUpp": ("superscript", "e", "lim"),
    "sSub": ("subscript", "e", "sub"),
    "limLow": ("subscript", "e", "lim"),
    "sSubSup": ("both", "e", "sub", "sup"),
    "sPre": ("before", "e", "sub", "sup"),
    "rad": ("root", "e", "deg"),
}
_OMML_SEPARATORS = {"m": "; ", "eqArr": "; ", "oMathPara": "; ", "mr": ", ", "func": " "}
_MATHML = {
    "mfrac": "fraction",
    "mroot": "root",
    **dict.fromkeys(("msup", "mover"), "superscript"),
    **dict.fromkeys(("msub", "munder"), "subscript"),
    **dict.fromkeys(("msubsup", "munderover"), "both"),
}
_MATHML_SEPARATORS = {"mtable": "; ", "mtr": ", ", "mmultiscripts": " "}
_ACCENTS = frozenset("‾¯^ˆ~˜˙¨→\u0302\u0303\u0304\u0305\u0307\u20d7")
_MATHML_NOT_SHOWN = ("annotation", "annotation-xml", "mphantom")


def omml_text(equation: Any, is_shown: Callable[[Any], bool] = lambda _run: True) -> str:
    def text(element: Any, depth: int) -> str:
        tag = local_name(element)
        if tag in ("del", "moveFrom") or tag.endswith("Pr") or depth > _MAX_DEPTH:
            return ""
        if tag == "r":
            return "".join(part.text or "" for part in element.iter("{*}t")) if is_shown(element) else ""
        return _omml_structure(element, [(local_name(child), text(child, depth + 1)) for child in element])

    return _tidy(text(equation, 0))


def _omml_structure(element: Any, children: list[tuple[str, str]]) -> str:
    tag, parts, texts = local_name(element), dict(children), [text for _, text in children if text]

    def setting(name: str, default: str) -> str:
        found = element.find(f"{{*}}{tag}Pr/{{*}}{name}")
        return default if found is None else attribute(found, "val")

    if not texts or (tag == "phant" and not is_on(setting("show", ""))):
        return ""
    if tag == "f" and setting("type", "") == "noBar":
        return "; ".join(texts)
    if tag in _OMML:
        layout, *names = _OMML[tag]
        return _lay_out(layout, [parts.get(name, "") for name in names])
    if tag == "nary":
        return _lay_out("both", [setting("chr", "∫"), parts.get("sub", ""), parts.get("sup", "")]) + parts.get("e", "")
    if tag == "d":
        return setting("begChr", "(") + setting("sepChr", "|").join(texts) + setting("endChr", ")")
    accent = {"acc": setting("chr", "\u0302"), "bar": "\u0305"}.get(tag, "")
    return _OMML_SEPARATORS.get(tag, "").join(texts) + accent


def mathml_text(equation: Any) -> str:
    return _tidy(_mathml(equation, 0))


def _mathml(element: Any, depth: int) -> str:
    tag = local_name(element).rpartition(":")[2]  # An HTML parser keeps the prefix.
    if tag in _MATHML_NOT_SHOWN or depth > _MAX_DEPTH:
        return ""
    texts = [_mathml(child, depth + 1) for child in element]
    if tag == "mfrac" and re.fullmatch(r"0[a-z]*", element.get("linethickness", "")):
        return "; ".join(texts)
    if tag == "mover" and len(texts) == 2 and (element.get("accent") == "true" or texts[1] in _ACCENTS):
        return "".join(texts)
    if tag in _MATHML:
        return _lay_out(_MATHML[tag], texts)
    if tag == "msqrt":
        return _lay_out("square root", ["".join(texts)])
    if tag == "mfenced":
        return f"{element.get('open', '(')}{element.get('separators', ',')[:1].join(texts)}{element.get('close', ')')}"
    own = " " if tag == "mspace" else (element.text or "").strip(" \t\r\n")
    own = f" {own} " if tag == "mtext" or (tag == "mi" and len(own) > 1) else own
    return own + _MATHML_SEPARATORS.get(tag, "").join(texts)


def _lay_out(layout: str, parts: Iterable[str]) -> str:
    terms = [_bracket(_tidy(part)) for part in parts] + [""] * 3
    if layout == "root" and not terms[1]:
        layout = "square root"
    template = _LAYOUTS[layout]
    for script, number in (("_{1}", 1), ("^{1}", 1), ("^{2}", 2)):
        template = template if terms[number] else template.replace(script, "")
    return template.format(*terms)


def _bracket(term: str) -> str:
    return term if not term or _SINGLE_TERM.fullmatch(term) else f"({term})"


def _tidy(text: str) -> str:
    text = _STYLED_LETTER.sub(lambda letter: unicodedata.normalize("NFKC", letter[0]), text)
    return _NEEDLESS_SPACE.sub("", " ".join(_INVISIBLE_OPERATOR.sub(" ", text).split()))
