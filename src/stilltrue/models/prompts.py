"""Build prompts and JSON schemas, and parse the JSON in a reply."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

from stilltrue.documents import sanitize_text
from stilltrue.models.chat import JsonSchema, Prompt, PromptMessage

STRING_SCHEMA: JsonSchema = {"type": "string"}
BOOLEAN_SCHEMA: JsonSchema = {"type": "boolean"}
# Repair takes more than linear time.
_MAX_REPAIR_CHARACTERS = 8000


@cache
def load_instructions(package: str | None, name: str) -> str:
    """Read a prompt from the text file beside the code that uses it."""
    return (files(package or "").joinpath(f"{name}.txt")).read_text(encoding="utf-8").strip()


def build_prompt(system: str, data: Mapping[str, object], max_tokens: int, schema: JsonSchema | None = None) -> Prompt:
    return Prompt(system, (PromptMessage("user", format_sections(data)),), max_tokens, schema=schema)


def format_sections(data: Mapping[str, object]) -> str:
    """Format named sections, skipping empty ones. Each value takes one line, so stored text cannot fake a heading."""
    parts = []
    for name, value in data.items():
        if value:
            items = value if isinstance(value, list) else [value]
            parts.append("\n".join([f"{name}:", *map(_line, items)]))
    return "\n\n".join(parts)


def _line(item: object) -> str:
    return " ".join((item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)).split())


def object_schema(**properties: JsonSchema) -> JsonSchema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def enum_schema(*choices: str) -> JsonSchema:
    return {"type": "string", "enum": list(choices)}


def array_schema(item: JsonSchema) -> JsonSchema:
    return {"type": "array", "items": item}


def parse_json_object(reply: str) -> dict[str, Any] | None:
    """Find the JSON object in a reply, even if it is fenced, surrounded by prose, broken or cut short."""
    import json_repair

    with suppress(ValueError, RecursionError):
        return dict(json.JSONDecoder(strict=False).raw_decode(reply, reply.index("{"))[0])
    try:
        repaired = json_repair.loads(reply[reply.index("{") :][:_MAX_REPAIR_CHARACTERS])
    except (ValueError, RecursionError):
        return None
    first = repaired[0] if isinstance(repaired, list) and repaired else repaired
    return first if isinstance(first, dict) else None


def get_text_field(reply: Mapping[str, Any], name: str) -> str:
    """Return a field as one clean line, or "" if it is not a string or a number."""
    value = reply.get(name)
    return " ".join(sanitize_text(str(value)).split()) if isinstance(value, str | int | float) else ""
