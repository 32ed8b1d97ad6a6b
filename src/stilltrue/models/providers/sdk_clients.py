"""Build the pydantic-ai model for each wire format. Only the SDK in use is imported, since each takes a second."""

import logging
import warnings
from collections.abc import Callable
from typing import Any

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.profiles import ModelProfile, merge_profile

from stilltrue.models.providers.dialects import ProviderEndpoint

# The transport adds the real key. This placeholder stops an SDK from looking for its own.
_NO_KEY = "unset"
# Longer than any deadline. Left to itself, an SDK would end a local model's call early.
_SDK_SECONDS = 100_000
# pydantic-ai would take an unclosed <think> for text, so it gets tags that never occur, and `thinking` does the work.
_NO_TAGS = ("\ufdd0", "\ufdd1")


def create_model_factory(
    endpoint: ProviderEndpoint, transport: httpx2.AsyncBaseTransport
) -> Callable[[str], Model[Any]]:
    """Return a function that makes a model from its name."""
    # The SDKs' warnings are meant for programmers, and would be printed in the middle of an answer.
    warnings.filterwarnings("ignore", module=r"pydantic_ai\.|anthropic\.|google\.genai\.")
    logging.getLogger("google_genai").addHandler(logging.NullHandler())
    client = httpx2.AsyncClient(transport=transport, timeout=_SDK_SECONDS)
    return {"openai": _openai, "anthropic": _anthropic, "google": _google}[endpoint.service.wire](endpoint, client)


def chat_url(endpoint: ProviderEndpoint, model: str, is_stream: bool) -> str:
    verb = "streamGenerateContent?alt=sse" if is_stream else "generateContent"
    paths = {"openai": "/chat/completions", "anthropic": "/v1/messages", "google": f"/v1beta/models/{model}:{verb}"}
    return endpoint.url + paths[endpoint.service.wire]


def _openai(endpoint: ProviderEndpoint, client: httpx2.AsyncClient) -> Callable[[str], Model[Any]]:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    sdk = AsyncOpenAI(api_key=_NO_KEY, base_url=endpoint.url, http_client=client, max_retries=0)
    _ = sdk.chat.completions  # It is imported on first use, which would be inside a call.
    provider, makes_its_models = OpenAIProvider(openai_client=sdk), endpoint.dialect.makes_its_models

    def profile(known: ModelProfile) -> ModelProfile:
        overrides = OpenAIModelProfile(
            thinking_tags=_NO_TAGS,
            # Others ignore the newer name and write without end. OpenAI's reasoning models reject the older one.
            openai_chat_supports_max_completion_tokens=makes_its_models or bool(known.get("openai_supports_reasoning")),
            openai_supports_strict_tool_definition=makes_its_models,
            openai_chat_supports_multiple_system_messages=False,
            openai_chat_streaming_repeats_usage_totals=True,
        )
        if known.get("openai_chat_function_tools_require_reasoning_off") and known.get("thinking_always_enabled"):
            overrides["supports_tools"] = False
        return merge_profile(known, overrides)

    return lambda name: OpenAIChatModel(name, provider=provider, profile=profile)


def _anthropic(endpoint: ProviderEndpoint, client: httpx2.AsyncClient) -> Callable[[str], Model[Any]]:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(
        api_key=_NO_KEY, base_url=endpoint.url, http_client=client, max_retries=0, open_telemetry=False
    )
    _ = sdk.beta.messages
    provider = AnthropicProvider(anthropic_client=sdk)
    # A model that pydantic-ai does not know is a newer one, so assume that it supports schemas.
    profile = ModelProfile(supports_json_schema_output=True)
    return lambda name: AnthropicModel(name, provider=provider, profile=profile)


def _google(endpoint: ProviderEndpoint, client: httpx2.AsyncClient) -> Callable[[str], Model[Any]]:
    from google.genai.client import Client, DebugConfig
    from google.genai.types import HttpOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    options = HttpOptions(base_url=endpoint.url, api_version="v1beta", httpx_async_client=client)
    sdk = Client(vertexai=False, api_key=_NO_KEY, http_options=options, debug_config=DebugConfig(client_mode=None))
    provider = GoogleProvider(client=sdk)
    return lambda name: GoogleModel(name, provider=provider)
