"""Where each provider embeds text, and the shapes of its request and its reply."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote

from stilltrue.errors import EmbedderError, StilltrueError
from stilltrue.models.providers.catalog import SERVICES, Service, may_be_sent_secrets
from stilltrue.net import Call, key_in
from stilltrue.settings import SETTINGS, Settings, of_provider


class Offer(NamedTuple):
    batch: int
    """The most texts in a request."""
    example: str
    path: str = "/v1"
    """What follows a bare host."""


OFFERS = {
    # It takes 2,048 texts but only 300,000 tokens, which this many of the longest stay under.
    "openai": Offer(128, "text-embedding-3-small"),
    "google": Offer(100, "gemini-embedding-001", "/v1beta"),
    "qwen": Offer(10, "text-embedding-v4", "/compatible-mode/v1"),
    # These two name no limit, and are often a laptop.
    "ollama": Offer(32, "nomic-embed-text"),
    "openai-compatible": Offer(32, "NAME"),
}
# What people paste after the root of a provider that has only the one path.
_ENDINGS = {"google": r"/v1(beta)?(/models|/openai)?$", "ollama": r"/(v1|api(/embed)?)$"}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    name: str
    base_url: str
    key: str = field(repr=False)
    may_see_secrets: bool = False

    @property
    def service(self) -> Service:
        return SERVICES[self.provider]

    def call(self, texts: list[str]) -> Call:
        if self.service.wire == "google":
            name = self.name.removeprefix("models/")
            # No task type: not every model takes one, and sentences are compared with each other too.
            requests = [{"model": f"models/{name}", "content": {"parts": [{"text": text}]}} for text in texts]
            url = f"{self.base_url}/models/{quote(name, safe='')}:batchEmbedContents"
            return Call(url, {"x-goog-api-key": self.key}, body={"requests": requests})
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        body = {"model": self.name, "input": texts, "encoding_format": "float"}
        return Call(f"{self.base_url}/embeddings", headers, body=body)

    def rows(self, reply: Any) -> list[Any]:
        """The vectors in the order of the texts. A reply of another shape raises what reading it does."""
        if self.service.wire == "google":
            return [item["values"] for item in reply["embeddings"]]
        by_index = {item.get("index", place): item["embedding"] for place, item in enumerate(reply["data"])}
        return [by_index[place] for place in range(len(reply["data"]))]


def endpoint_of(provider: str, name: str, settings: Settings) -> Endpoint:
    """It makes no request, and raises for what is missing."""
    if provider not in OFFERS:
        raise EmbedderError(
            f"The provider {provider} gives no embeddings. Set embedder.model to provider:name with one of "
            f"{', '.join(OFFERS)} (such as a llama-server of your own), or to {SETTINGS['embedder.model'].default}, "
            "which runs on this machine."
        )
    if not name:
        raise EmbedderError(f"embedder.model names no model. Write it as {provider}:{OFFERS[provider].example}.")
    service = SERVICES[provider]
    address = settings.get("embedder.base_url") or of_provider(settings, provider)["model.base_url"] or service.base_url
    if not address:
        raise EmbedderError(
            f"The provider {provider} has no usual address. Run `stilltrue config set embedder.base_url ADDRESS`."
        )
    try:
        key = key_in(service.key_variable) if service.key_variable else ""
    except StilltrueError as error:
        raise EmbedderError(str(error)) from error
    if service.needs_key and not key:
        raise EmbedderError(f"The embedder {provider}:{name} needs a key. Set {service.key_variable}.")
    return Endpoint(
        provider, name, _base_url(provider, address), key, may_be_sent_secrets(settings, provider, address, name)
    )


def _base_url(provider: str, address: str) -> str:
    scheme, host, path = re.split(r"(?<=://)([^/]*)", address, maxsplit=1)
    path = path.rstrip("/").removesuffix("/embeddings")
    if provider in _ENDINGS:
        path = re.sub(_ENDINGS[provider], "", path) + OFFERS[provider].path
    return scheme + host + (path or OFFERS[provider].path)
