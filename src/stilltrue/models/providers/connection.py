"""The `ModelProvider` for any server that speaks OpenAI's, Anthropic's or Google's HTTP API."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from stilltrue.messages import user_message
from stilltrue.models.chat import CallDeadline, ModelCapabilities, ModelError, ModelProvider, ModelReply, Prompt
from stilltrue.models.providers import failures, model_info
from stilltrue.models.providers.dialects import ProviderEndpoint, resolve_endpoint
from stilltrue.net import NetworkClient, RequestPurpose

if TYPE_CHECKING:
    from pydantic_ai.models import Model

    from stilltrue.models.providers.transport import ProviderTransport

LIST_TIMEOUT_SECONDS = 30


def connect(provider: str, base_url: str, network: NetworkClient | None, key: str | None = None) -> ModelProvider:
    """Create a provider without loading or sending anything. `network` is `None` only for a server that we run."""
    return HttpProvider(resolve_endpoint(provider, base_url, key), network)


class HttpProvider:
    def __init__(self, endpoint: ProviderEndpoint, network: NetworkClient | None) -> None:
        self._endpoint = endpoint
        self._network = network
        self._lock = threading.RLock()
        self._transport: ProviderTransport | None = None
        self._make_model: Callable[[str], Model[Any]] | None = None
        self._models: dict[str, Model[Any]] = {}
        self._capabilities: dict[str, ModelCapabilities] = {}
        self._reasoning_fields: dict[str, dict[str, object]] = {}

    def chat(
        self, model: str, prompt: Prompt, limit: CallDeadline, on_text: Callable[[str], None] | None = None
    ) -> ModelReply:
        from stilltrue.models.providers import request, sdk_clients

        name, is_stream = self._model_name(model), on_text is not None
        transport, sdk_model = self._load_model(name)
        self._authorise("ask a language model", sdk_clients.chat_url(self._endpoint, name, is_stream), limit)
        ask = partial(request.send_prompt, self._endpoint, sdk_model, prompt, self._reasoning_fields.get(name, {}))
        return transport.run(lambda emit: ask(emit if is_stream else None), limit, on_text, is_stream)

    def capabilities(self, model: str, limit: CallDeadline) -> ModelCapabilities:
        from stilltrue.models.providers import request  # noqa: F401 (Imported now, so that the first call is not slower.)

        name, dialect = self._model_name(model), self._endpoint.dialect
        profile = self._load_model(name)[1].profile
        if dialect.probe:
            return self._capabilities.get(name) or self._probe(name, limit)
        return ModelCapabilities(
            tools=profile.get("supports_tools", True),
            schema=profile.get("supports_json_schema_output", False),
            context=profile.get("context_window") if dialect.makes_its_models else None,
        )

    def list_models(self) -> list[str]:
        return model_info.list_model_names(self._endpoint, self._listing_fetcher())

    def validate(self, model: str) -> None:
        model_info.check_model_name(self._endpoint, self._model_name(model), self._listing_fetcher())

    def close(self) -> None:
        """End running calls with the fault `slow`. A later call connects again."""
        with self._lock:
            transport, self._transport, self._make_model, self._models = self._transport, None, None, {}
        if transport:
            transport.close()

    def _model_name(self, model: str) -> str:
        name = model.strip().removeprefix("models/") if self._endpoint.service.wire == "google" else model.strip()
        if not name and self._endpoint.dialect.names != "any":
            raise ModelError("setup", user_message("model_not_chosen"))
        return name

    def _open_transport(self) -> "ProviderTransport":
        from stilltrue.models.providers.transport import ProviderTransport

        with self._lock:
            self._transport = self._transport or ProviderTransport(self._endpoint)
            return self._transport

    def _load_model(self, name: str) -> "tuple[ProviderTransport, Model[Any]]":
        from stilltrue.models.providers import sdk_clients

        with self._lock:
            transport = self._open_transport()
            self._make_model = self._make_model or sdk_clients.create_model_factory(self._endpoint, transport)
            if name not in self._models:
                self._models[name] = self._make_model(name)
            return transport, self._models[name]

    def _authorise(self, purpose: RequestPurpose, url: str, limit: CallDeadline) -> None:
        if limit.stop.is_set() or time.monotonic() >= limit.deadline:
            raise failures.provider_error(self._endpoint, "slow")
        if self._network:
            self._network.authorise(purpose, url)

    def _fetch(self, limit: CallDeadline, url: str, body: object = None) -> dict[str, Any]:
        self._authorise("list a provider's models", url, limit)
        return self._open_transport().fetch_json(url, limit, body)

    def _listing_fetcher(self) -> model_info.FetchJson:
        return partial(self._fetch, CallDeadline(time.monotonic() + LIST_TIMEOUT_SECONDS))

    def _probe(self, name: str, limit: CallDeadline) -> ModelCapabilities:
        root, is_ollama = self._endpoint.url.removesuffix("/v1"), self._endpoint.dialect.probe == "show"
        url, body = (f"{root}/api/show", {"model": name}) if is_ollama else (f"{root}/props", None)
        read = model_info.ollama_capabilities if is_ollama else model_info.llama_capabilities
        try:
            description = self._fetch(limit, url, body)
        except failures.NoSuchPathError:
            # A proxy may pass on the chat API alone. If it is the model that is missing, the call will say so.
            return ModelCapabilities(context=read({}).context)
        try:
            self._reasoning_fields[name] = model_info.ollama_reasoning_effort(name, description) if is_ollama else {}
            self._capabilities[name] = read(description)
        except (TypeError, ValueError, AttributeError):
            raise failures.provider_error(self._endpoint, "bad reply", str(description)) from None
        return self._capabilities[name]
