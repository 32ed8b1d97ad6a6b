"""Tools and structured output for a model that has neither, by asking for them in words."""

import json
from dataclasses import replace

from stilltrue.models.chat import Message, Prompt, ToolCall, ToolSpec
from stilltrue.models.prompts import TEXT, as_data, instructions, line_in, list_of, object_in, one_of, shape


def without_tools(prompt: Prompt) -> Prompt:
    call = [shape(tool=one_of(tool.name), arguments=tool.parameters) for tool in prompt.tools]
    return replace(
        prompt,
        system="\n".join([prompt.system, "", instructions(__package__, "emulation"), *map(_described, prompt.tools)]),
        messages=_in_words(prompt.messages),
        tools=(),
        schema=shape(calls={**list_of({"anyOf": call}), "maxItems": 3}, note=TEXT),
    )


def without_schema(prompt: Prompt) -> Prompt:
    """Every prompt that has a schema also shows the object that it wants."""
    return replace(prompt, schema=None)


def calls_in(message: Message) -> Message:
    """The calls that a reply has written out, in our form or in the one that most models are trained on."""
    written = object_in(message.text)
    if written is None or not written.keys() & {"calls", "arguments", "parameters"}:
        return message
    listed = written.get("calls", [written])
    calls = tuple(
        ToolCall(f"call_{place}", name, json.dumps(call.get("arguments", call.get("parameters", {}))))
        for place, call in enumerate(listed if isinstance(listed, list) else ())
        if isinstance(call, dict) and (name := line_in(call, "tool") or line_in(call, "name"))
    )
    return Message("assistant", line_in(written, "note"), calls)


def _described(tool: ToolSpec) -> str:
    fields = [
        f"{name}{'' if name in tool.parameters.get('required', ()) else '?'}: "
        + ("|".join(field["enum"]) if "enum" in field else field.get("description", field.get("type", "")))
        for name, field in tool.parameters["properties"].items()
    ]
    return f"- {tool.name}({'; '.join(fields)}). {tool.description}"


def _in_words(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Some chat templates refuse two messages in a row from one side, so a round's results become one."""
    said: list[Message] = []
    for message in messages:
        role, text = message.role, message.text
        if role == "tool":
            role, text = "user", as_data({f"Result of {message.calls[0].name}": text.splitlines()})
        elif message.calls:
            calls = [{"tool": call.name, "arguments": object_in(call.arguments) or {}} for call in message.calls]
            text = json.dumps({"calls": calls, "note": text}, ensure_ascii=False)
        if said and said[-1].role == role:
            text = f"{said.pop().text}\n\n{text}"
        said.append(Message(role, text))
    return tuple(said)
