"""Make one request through pydantic-ai's direct API, converting our prompt and its response."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic_ai import direct, exceptions
from pydantic_ai import messages as parts
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from stilltrue.models.chat import ModelReply, Prompt, PromptMessage, ToolCall
from stilltrue.models.providers import failures
from stilltrue.models.providers.dialects import ProviderEndpoint
from stilltrue.models.providers.thinking import ThinkingFilter, strip_thinking

# Tokens for reasoning. The smaller is for a model that may not reason at all, and may reject a limit over 4,096.
EXTRA_OUTPUT_TOKENS = 2048
EXTRA_REASONING_TOKENS = 8192
_JSON_WANTED = "Reply with one JSON object and nothing else. Its schema:\n{schema}"


async def send_prompt(
    endpoint: ProviderEndpoint,
    model: Model[Any],
    prompt: Prompt,
    extra: dict[str, object],
    emit: Callable[[str], None] | None,
) -> ModelReply:
    history, settings = _history(prompt), _settings(endpoint, model, prompt, extra)
    parameters = _parameters(endpoint, prompt)
    try:
        if emit is None:
            response = await direct.model_request(
                model, history, model_settings=settings, model_request_parameters=parameters, instrument=False
            )
            text = _text(response)
            # In a JSON object that nothing comes before, a tag is part of a quotation.
            text = text if prompt.schema is not None and text.lstrip().startswith("{") else strip_thinking(text)
        else:
            thinking, shown = ThinkingFilter(), []
            async with direct.model_request_stream(
                model, history, model_settings=settings, model_request_parameters=parameters, instrument=False
            ) as stream:
                async for event in stream:
                    if delta := thinking.feed(_text_delta(event)):
                        shown.append(delta)
                        emit(delta)
            if delta := thinking.finish():
                shown.append(delta)
                emit(delta)
            response, text = stream.get(), "".join(shown)
    except exceptions.ModelFeatureUnsupportedError as error:
        lacks_tools = prompt.schema is None or not model.profile.get("supports_tools", True)
        raise failures.provider_error(endpoint, "no tools" if prompt.tools and lacks_tools else "no schema") from error
    except exceptions.ContentFilterError as error:
        raise failures.provider_error(endpoint, "refused") from error
    except exceptions.ModelHTTPError as error:
        # The transport has dealt with the reply's own status, so this is an event inside a stream.
        status = error.status_code if error.status_code >= 400 else 500
        raise failures.error_from_response(endpoint, status, json.dumps(error.body, default=str), {}) from error
    except exceptions.ModelAPIError as error:
        if not error.in_stream:
            raise
        raise failures.error_from_response(
            endpoint, 500, f"{error.provider_error_code or ''} {error.message}", {}
        ) from error
    return _reply(endpoint, response, text)


def _settings(endpoint: ProviderEndpoint, model: Model[Any], prompt: Prompt, extra: dict[str, object]) -> ModelSettings:
    dialect, profile = endpoint.dialect, model.profile
    reasons = profile.get("thinking_always_enabled") or profile.get("thinking_enabled_by_default")
    extra_tokens = (EXTRA_REASONING_TOKENS if reasons else EXTRA_OUTPUT_TOKENS) if dialect.adds_reasoning_tokens else 0
    settings = ModelSettings(max_tokens=prompt.max_tokens + extra_tokens)
    if prompt.is_greedy:
        settings["temperature"] = 0
    if profile.get("supports_thinking"):
        settings["thinking"] = False  # Or the least that the model allows.
    if not (dialect.always_reasoning and re.search(dialect.always_reasoning, model.model_name.lower())):
        extra = {**dialect.no_reasoning, **extra}
    if extra:
        settings["extra_body"] = extra
    return settings


def _parameters(endpoint: ProviderEndpoint, prompt: Prompt) -> ModelRequestParameters:
    parameters = ModelRequestParameters(
        instruction_parts=[parts.InstructionPart(prompt.system)] if prompt.system else [],
        function_tools=[
            ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=dict(tool.parameters))
            for tool in prompt.tools
        ],
    )
    if prompt.schema is None:
        return parameters
    parameters = replace(parameters, output_object=OutputObjectDefinition(json_schema=dict(prompt.schema)))
    if endpoint.dialect.schema_in_prompt:
        return replace(parameters, output_mode="prompted", prompted_output_template=_JSON_WANTED)
    return replace(parameters, output_mode="native")


def _history(prompt: Prompt) -> list[parts.ModelMessage]:
    history: list[parts.ModelMessage] = []
    for message in prompt.messages:
        if message.role == "assistant":
            history.append(_response(message))
            continue
        part: parts.ModelRequestPart = parts.UserPromptPart(message.text)
        if message.role == "tool":
            part = parts.ToolReturnPart(message.calls[0].name, message.text, message.calls[0].id)
        # The results of one turn's calls must come back in one turn.
        if history and isinstance(last := history[-1], parts.ModelRequest):
            last.parts = [*last.parts, part]
        else:
            history.append(parts.ModelRequest([part]))
    return history


def _response(message: PromptMessage) -> parts.ModelResponse:
    # Signed reasoning is wanted only beside the calls that it led to.
    if message.calls and isinstance(native := message.native, parts.ModelResponse):
        ids = {call.id for call in message.calls}
        kept = [part for part in native.parts if not isinstance(part, parts.ToolCallPart) or part.tool_call_id in ids]
        return replace(native, parts=kept)
    calls = [parts.ToolCallPart(call.name, call.arguments, call.id) for call in message.calls]
    return parts.ModelResponse([parts.TextPart(message.text), *calls] if message.text else calls)


def _text_delta(event: parts.ModelResponseStreamEvent) -> str:
    if isinstance(event, parts.PartStartEvent) and isinstance(event.part, parts.TextPart):
        return event.part.content
    if isinstance(event, parts.PartDeltaEvent) and isinstance(event.delta, parts.TextPartDelta):
        return event.delta.content_delta
    return ""


def _text(response: parts.ModelResponse) -> str:
    return "".join(part.content for part in response.parts if isinstance(part, parts.TextPart))


def _reply(endpoint: ProviderEndpoint, response: parts.ModelResponse, text: str) -> ModelReply:
    details = response.provider_details or {}
    if response.finish_reason == "content_filter":
        raise failures.provider_error(endpoint, "refused", str(details.get("refusal") or ""))
    if response.finish_reason == "error":
        raise failures.provider_error(endpoint, "cut", str(details.get("finish_reason") or ""))
    if text.strip() != _text(response).strip():  # Reasoning in tags is not signed, and would only fill the context.
        others = [part for part in response.parts if not isinstance(part, parts.TextPart)]
        place = sum(isinstance(part, parts.ThinkingPart) for part in others)
        response.parts = [*others[:place], *([parts.TextPart(text)] if text else []), *others[place:]]
    calls = tuple(
        ToolCall(call.tool_call_id, call.tool_name, _arguments(call.args or {})) for call in response.tool_calls
    )
    usage, is_whole = response.usage, response.finish_reason != "length"
    message = PromptMessage("assistant", text, calls, response)
    return ModelReply(message, usage.input_tokens or None, usage.output_tokens or None, is_whole)


def _arguments(arguments: str | dict[str, Any]) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
