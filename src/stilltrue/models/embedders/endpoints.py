"""Where each provider embeds text, and the shapes of its request and its reply."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from urllib.parse import quote

from stilltrue.errors import EmbedderError, StilltrueError
from stilltrue.messages import user_message
from stilltrue.models.providers.catalog import PROVIDER_SPECS, may_be_sent_secrets
from stilltrue.models.providers.dialects import DIALECTS, ProviderEndpoint, normalize_base_url
from stilltrue.net import read_api_key
from stilltrue.settings import SETTINGS, Settings, provider_settings


class ProviderDefaults(NamedTuple):
    batch: int
    """The most texts in a request."""
    example: str


PROVIDER_DEFAULTS = {
    # OpenAI takes 2,048 texts but only 300,000 tokens, and 128 of our longest texts stay under that.
    "openai": ProviderDefaults(128, "text-embedding-3-small"),
    "google": ProviderDefaults(100, "gemini-embedding-001"),
    "qwen": ProviderDefaults(10, "text-embedding-v4"),
    # These two name no limit, and often run on a laptop.
    "ollama": ProviderDefaults(32, "nomic-embed-text"),
    "openai-compatible": ProviderDefaults(32, "NAME"),
}
CHECK_SERVER = "Check that it is running, your connection, and embedder.base_url."
_CHECK_NAME = "Check the name in embedder.model, and embedder.base_url."
# Replaces the advice in `providers.failures` that only fits a chat model.
_ADVICE = {
    "busy": "is limiting requests. Wait {wait}, or check your quota.",
    "bad reply": "did not give one usable vector for each text. "
    "Check that embedder.model is an embedding model, and embedder.base_url.",
    **dict.fromkeys(("rejected", "too long", "no tools", "no schema"), f"rejected the request. {_CHECK_NAME}"),
}


@dataclass(frozen=True, kw_only=True)
class EmbeddingEndpoint(ProviderEndpoint):
    name: str
    may_see_secrets: bool

    name_setting = "embedder.model"
    url_setting = "embedder.base_url"
    quotes_key_errors = False

    @property
    def embed_url(self) -> str:
        if self.service.wire == "google":
            return f"{self.url}/v1beta/models/{quote(self.name.removeprefix('models/'), safe='')}:batchEmbedContents"
        return f"{self.url}/embeddings"

    def request_body(self, texts: list[str]) -> object:
        if self.service.wire == "google":
            model = f"models/{self.name.removeprefix('models/')}"
            # No task type: not every model takes one, and sentences are compared with each other too.
            return {"requests": [{"model": model, "content": {"parts": [{"text": text}]}} for text in texts]}
        return {"model": self.name, "input": texts, "encoding_format": "float"}

    def parse_vectors(self, reply: Any) -> list[Any]:
        """Return the vectors in the order of the texts. The caller catches what a reply of another shape raises."""
        if self.service.wire == "google":
            return [item["values"] for item in reply["embeddings"]]
        by_index = {item.get("index", index): item["embedding"] for index, item in enumerate(reply["data"])}
        return [by_index[index] for index in range(len(reply["data"]))]


def resolve_endpoint(provider: str, name: str, settings: Settings) -> EmbeddingEndpoint:
    """Find the embedder's address and key, or say which is missing. Makes no request."""
    if provider not in PROVIDER_DEFAULTS:
        raise EmbedderError(
            f"The provider {provider} gives no embeddings. Set embedder.model to provider:name with one of "
            f"{', '.join(PROVIDER_DEFAULTS)} (such as a llama-server of your own), or to "
            f"{SETTINGS['embedder.model'].default}, which runs on this machine."
        )
    if not name:
        example = PROVIDER_DEFAULTS[provider].example
        raise EmbedderError(f"embedder.model names no model. Write it as {provider}:{example}.")
    service = PROVIDER_SPECS[provider]
    address = settings.get("embedder.base_url") or provider_settings(settings, provider)["model.base_url"]
    if not (address := address or service.base_url or ""):
        raise EmbedderError(user_message("embedder_address", provider=provider))
    model_hint = f"Run `ollama pull {name}`, or check embedder.base_url." if provider == "ollama" else _CHECK_NAME
    dialect = replace(DIALECTS[provider], model_hint=model_hint, down_hint=CHECK_SERVER)
    try:
        key = read_api_key(service.key_variable) if service.key_variable else ""
        url = normalize_base_url(address, dialect, "embedder.base_url")
    except StilltrueError as error:
        raise EmbedderError(str(error)) from error
    if service.needs_key and not key:
        raise EmbedderError(f"The embedder {provider}:{name} needs a key. Set {service.key_variable}.")
    may_see_secrets = may_be_sent_secrets(settings, provider, address, name)
    return EmbeddingEndpoint(provider, service, dialect, url, key, _ADVICE, name=name, may_see_secrets=may_see_secrets)
