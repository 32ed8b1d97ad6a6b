"""Emulate tools and structured output through the prompt, for a model that supports neither."""

import json
from dataclasses import replace

from stilltrue.models import prompts
from stilltrue.models.chat import Prompt, PromptMessage, ToolCall, ToolSpec
from stilltrue.models.prompts import get_text_field, object_schema, parse_json_object


def emulate_tools(prompt: Prompt) -> Prompt:
    call = [object_schema(tool=prompts.enum_schema(tool.name), arguments=tool.parameters) for tool in prompt.tools]
    instructions = prompts.load_instructions(__package__, "emulation")
    system = "\n".join([prompt.system, "", instructions, *map(_describe_tool, prompt.tools)])
    schema = object_schema(calls={**prompts.array_schema({"anyOf": call}), "maxItems": 3}, note=prompts.STRING_SCHEMA)
    return replace(prompt, system=system, messages=_tool_messages_as_text(prompt.messages), tools=(), schema=schema)


def drop_schema(prompt: Prompt) -> Prompt:
    """Remove the schema. This is safe because every prompt with a schema also shows the object that it wants."""
    return replace(prompt, schema=None)


def parse_tool_calls(message: PromptMessage) -> PromptMessage:
    """Parse tool calls that a reply wrote as JSON, in our format or in the one that most models are trained on."""
    reply = parse_json_object(message.text)
    if reply is None or not reply.keys() & {"calls", "arguments", "parameters"}:
        return message
    listed = reply.get("calls", [reply])
    calls = tuple(
        ToolCall(f"call_{index}", name, json.dumps(call.get("arguments", call.get("parameters", {}))))
        for index, call in enumerate(listed if isinstance(listed, list) else ())
        if isinstance(call, dict) and (name := get_text_field(call, "tool") or get_text_field(call, "name"))
    )
    return PromptMessage("assistant", get_text_field(reply, "note"), calls)


def _describe_tool(tool: ToolSpec) -> str:
    fields = [
        f"{name}{'' if name in tool.parameters.get('required', ()) else '?'}: "
        + ("|".join(field["enum"]) if "enum" in field else field.get("description", field.get("type", "")))
        for name, field in tool.parameters["properties"].items()
    ]
    return f"- {tool.name}({'; '.join(fields)}). {tool.description}"


def _tool_messages_as_text(messages: tuple[PromptMessage, ...]) -> tuple[PromptMessage, ...]:
    """Some chat templates refuse two messages in a row from one side, so a round's results become one."""
    merged: list[PromptMessage] = []
    for message in messages:
        role, text = message.role, message.text
        if role == "tool":
            role, text = "user", prompts.format_sections({f"Result of {message.calls[0].name}": text.splitlines()})
        elif message.calls:
            calls = [
                {"tool": call.name, "arguments": parse_json_object(call.arguments) or {}} for call in message.calls
            ]
            text = json.dumps({"calls": calls, "note": text}, ensure_ascii=False)
        if merged and merged[-1].role == role:
            text = f"{merged.pop().text}\n\n{text}"
        merged.append(PromptMessage(role, text))
    return tuple(merged)
