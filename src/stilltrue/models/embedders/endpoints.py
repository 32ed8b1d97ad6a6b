"""Where each provider embeds text, and the shapes of its request and its reply."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote

from stilltrue.errors import EmbedderError, StilltrueError
from stilltrue.models.providers.catalog import PROVIDER_SPECS, ProviderSpec, may_be_sent_secrets
from stilltrue.net import JsonRequest, read_api_key
from stilltrue.settings import SETTINGS, Settings, provider_settings


class ProviderDefaults(NamedTuple):
    batch: int
    """The most texts in a request."""
    example: str
    path: str = "/v1"
    """What follows a bare host."""


PROVIDER_DEFAULTS = {
    # It takes 2,048 texts but only 300,000 tokens, which this many of the longest stay under.
    "openai": ProviderDefaults(128, "text-embedding-3-small"),
    "google": ProviderDefaults(100, "gemini-embedding-001", "/v1beta"),
    "qwen": ProviderDefaults(10, "text-embedding-v4", "/compatible-mode/v1"),
    # These two name no limit, and are often a laptop.
    "ollama": ProviderDefaults(32, "nomic-embed-text"),
    "openai-compatible": ProviderDefaults(32, "NAME"),
}
# What people paste after the root of a provider that has only the one path.
_ENDINGS = {"google": r"/v1(beta)?(/models|/openai)?$", "ollama": r"/(v1|api(/embed)?)$"}


@dataclass(frozen=True)
class EmbeddingEndpoint:
    provider: str
    name: str
    base_url: str
    key: str = field(repr=False)
    may_see_secrets: bool = False

    @property
    def service(self) -> ProviderSpec:
        return PROVIDER_SPECS[self.provider]

    def build_request(self, texts: list[str]) -> JsonRequest:
        if self.service.wire == "google":
            name = self.name.removeprefix("models/")
            # No task type: not every model takes one, and sentences are compared with each other too.
            requests = [{"model": f"models/{name}", "content": {"parts": [{"text": text}]}} for text in texts]
            url = f"{self.base_url}/models/{quote(name, safe='')}:batchEmbedContents"
            return JsonRequest(url, {"x-goog-api-key": self.key}, body={"requests": requests})
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        body = {"model": self.name, "input": texts, "encoding_format": "float"}
        return JsonRequest(f"{self.base_url}/embeddings", headers, body=body)

    def parse_vectors(self, reply: Any) -> list[Any]:
        """The vectors in the order of the texts. A reply of another shape raises what reading it does."""
        if self.service.wire == "google":
            return [item["values"] for item in reply["embeddings"]]
        by_index = {item.get("index", place): item["embedding"] for place, item in enumerate(reply["data"])}
        return [by_index[place] for place in range(len(reply["data"]))]


def resolve_endpoint(provider: str, name: str, settings: Settings) -> EmbeddingEndpoint:
    """It makes no request, and raises for what is missing."""
    if provider not in PROVIDER_DEFAULTS:
        raise EmbedderError(
            f"The provider {provider} gives no embeddings. Set embedder.model to provider:name with one of "
            f"{', '.join(PROVIDER_DEFAULTS)} (such as a llama-server of your own), or to "
            f"{SETTINGS['embedder.model'].default}, "
            "which runs on this machine."
        )
    if not name:
        raise EmbedderError(
            f"embedder.model names no model. Write it as {provider}:{PROVIDER_DEFAULTS[provider].example}."
        )
    service = PROVIDER_SPECS[provider]
    address = (
        settings.get("embedder.base_url") or provider_settings(settings, provider)["model.base_url"] or service.base_url
    )
    if not address:
        raise EmbedderError(
            f"The provider {provider} has no usual address. Run `stilltrue config set embedder.base_url ADDRESS`."
        )
    try:
        key = read_api_key(service.key_variable) if service.key_variable else ""
    except StilltrueError as error:
        raise EmbedderError(str(error)) from error
    if service.needs_key and not key:
        raise EmbedderError(f"The embedder {provider}:{name} needs a key. Set {service.key_variable}.")
    return EmbeddingEndpoint(
        provider, name, _base_url(provider, address), key, may_be_sent_secrets(settings, provider, address, name)
    )


def _base_url(provider: str, address: str) -> str:
    scheme, host, path = re.split(r"(?<=://)([^/]*)", address, maxsplit=1)
    path = path.rstrip("/").removesuffix("/embeddings")
    if provider in _ENDINGS:
        path = re.sub(_ENDINGS[provider], "", path) + PROVIDER_DEFAULTS[provider].path
    return scheme + host + (path or PROVIDER_DEFAULTS[provider].path)
