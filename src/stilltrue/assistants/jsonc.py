"""Edit JSON that has comments or trailing commas. Only the text of the values that change is touched."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

_STRING, _COMMENT = r'"(?:[^"\\]|\\.)*"', r"//[^\r\n]*|/\*.*?\*/"
_STRING_OR_COMMENT = re.compile(f"({_STRING})|{_COMMENT}", re.DOTALL)
_STRING_OR_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_TOKEN = re.compile(rf"{_STRING}|[\[\]{{}}]|[^\s\[\]{{}},:]+")


@dataclass
class _Node:
    start: int
    """Where its key starts, if it has one."""
    value_start: int
    end: int
    key: Any
    """Its key in an object, or its place in a list."""
    children: list["_Node"] = field(default_factory=list)


def to_plain_json(text: str) -> str:
    """Replace comments and trailing commas by spaces, so that every position stays the same."""
    return _blank(_STRING_OR_TRAILING_COMMA, _blank(_STRING_OR_COMMENT, text))


def update(text: str, wanted: Any, indent: str) -> str:
    """Return the text with its value changed to `wanted`, in which any new items of a list come last."""
    while (current := json.loads(plain := to_plain_json(text))) != wanted:
        text = _edit_first_difference(text, _parse(plain), current, wanted, indent)
    return text


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def _parse(plain: str) -> _Node:
    stack = [_Node(0, len(plain), 0, 0)]
    key: re.Match[str] | None = None
    for token in _TOKEN.finditer(plain):
        parent = stack[-1]
        if token[0] in ("]", "}"):
            stack.pop().end = token.end()
        elif key is None and plain.startswith("{", parent.value_start):
            key = token
        else:
            node = _Node((key or token).start(), *token.span(), json.loads(key[0]) if key else len(parent.children))
            parent.children.append(node)
            key = None
            if token[0] in ("[", "{"):
                stack.append(node)
    return stack[0].children[0]


def _edit_first_difference(text: str, node: _Node, current: Any, wanted: Any, indent: str) -> str:
    if type(current) is not type(wanted) or not isinstance(wanted, dict | list):
        return text[: node.value_start] + json.dumps(wanted, ensure_ascii=False) + text[node.end :]
    for child in node.children:
        if isinstance(wanted, dict):
            is_removed = child.key not in wanted
        else:
            is_removed = len(current) > len(wanted) and [current[child.key]] != wanted[child.key :][:1]
        if is_removed:
            return _remove(text, node, child)
        if current[child.key] != wanted[child.key]:
            return _edit_first_difference(text, child, current[child.key], wanted[child.key], indent)
    if isinstance(wanted, list):
        return _append(text, node, json.dumps(wanted[len(current)], indent=indent, ensure_ascii=False), indent)
    key = next(key for key in wanted if key not in current)
    item = f"{json.dumps(key)}: {json.dumps(wanted[key], indent=indent, ensure_ascii=False)}"
    return _append(text, node, item, indent)


def _append(text: str, node: _Node, item: str, indent: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    line = text[text.rfind("\n", 0, node.start) + 1 : node.start]
    margin = newline + line[: len(line) - len(line.lstrip())]
    end = len(text[: node.end - 1].rstrip())  # After any comment on the last item.
    added = f"\n{item}".replace("\n", margin + indent)
    if node.children and _comma_after(text, node.children[-1]) is None:
        last = node.children[-1].end
        return f"{text[:last]},{text[last:end]}{added}{text[end:]}"
    ending = "," if node.children else "" if "\n" in text[end : node.end] else margin
    return text[:end] + added + ending + text[end:]


def _remove(text: str, node: _Node, child: _Node) -> str:
    before, comma = text[: child.start].rstrip(), _comma_after(text, child)
    after = text[child.end :] if comma is None else text[child.end : comma] + text[comma + 1 :]
    if comma is None and len(node.children) > 1 and (earlier := _comma_after(text, node.children[-2])):
        before = before[:earlier] + before[earlier + 1 :]
    if "//" in before.rpartition("\n")[2] and not after.startswith(("\r", "\n")):  # Or the comment would swallow it.
        before += text[len(text[: child.start].rstrip()) : child.start]
    return before + after


def _comma_after(text: str, node: _Node) -> int | None:
    rest = _blank(_STRING_OR_COMMENT, text[node.end :]).lstrip()
    return len(text) - len(rest) if rest.startswith(",") else None
