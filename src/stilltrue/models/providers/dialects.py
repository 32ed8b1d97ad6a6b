"""How providers differ beyond their wire format, and the address and key that each is reached with."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal
from urllib.parse import urlsplit

from stilltrue.errors import StilltrueError
from stilltrue.messages import user_message
from stilltrue.models.chat import ModelError
from stilltrue.models.providers.catalog import PROVIDER_SPECS, ProviderSpec
from stilltrue.net import read_api_key

QWEN_REGIONS_HINT = (
    "A key belongs to one region: https://dashscope-intl.aliyuncs.com/compatible-mode/v1 (Singapore), "
    "https://dashscope-us.aliyuncs.com/compatible-mode/v1 (Virginia), "
    "https://dashscope.aliyuncs.com/compatible-mode/v1 (Beijing), or your workspace's address in the console."
)


@dataclass(frozen=True)
class Dialect:
    makes_its_models: bool = False
    """The provider made its models, so pydantic-ai's profile for a model's name can be trusted."""
    pasted_suffix: str = r"/chat/completions$|/models$"
    """A pattern for the end of a pasted address that is not part of the base URL."""
    suffix: str = ""
    usual_path: str = "/v1"
    """The path for an address that has only a host."""
    adds_reasoning_tokens: bool = True
    """Whether `max_tokens` is raised to leave room for reasoning."""
    schema_in_prompt: bool = False
    no_reasoning: Mapping[str, object] = field(default_factory=dict)
    """Fields of a request that turn reasoning off."""
    always_reasoning: str | None = None
    """A pattern for the names of models that reject the `no_reasoning` fields."""
    probe: Literal["props", "show"] | None = None
    """The path that describes a model: llama.cpp's `/props` or Ollama's `/api/show`."""
    names: Literal["listed", "aliased", "tagged", "maybe listed", "any"] = "listed"
    """How a valid model name relates to the provider's list. See `check_model_name`."""
    address_hint: str = ""
    key_hint: str = ""
    model_hint: str = "Check model.name and model.base_url."
    down_hint: str = "Check model.base_url and your connection, or try again later."


_LOCAL_PATHS = r"(/v1(/chat/completions|/models)?|/chat/completions|/api(/chat|/generate|/tags|/embed)?)$"

DIALECTS = {
    "openai": Dialect(makes_its_models=True),
    "anthropic": Dialect(
        makes_its_models=True, pasted_suffix=r"/v1(/messages|/models)?$", usual_path="", names="aliased"
    ),
    "google": Dialect(makes_its_models=True, pasted_suffix=r"/v1(beta|alpha)?(/models.*|/openai)?$", usual_path=""),
    "qwen": Dialect(
        usual_path="/compatible-mode/v1",
        schema_in_prompt=True,
        no_reasoning={"enable_thinking": False},
        always_reasoning=r"thinking|^qwq|^qvq|-r1",
        names="maybe listed",
        address_hint=QWEN_REGIONS_HINT,
        key_hint=QWEN_REGIONS_HINT,
    ),
    "ollama": Dialect(
        pasted_suffix=_LOCAL_PATHS,
        suffix="/v1",
        probe="show",
        names="tagged",
        model_hint="Fetch the model with `ollama pull`, or check model.name.",
        down_hint="Start it with `ollama serve`, or check model.base_url.",
    ),
    "llama": Dialect(
        pasted_suffix=_LOCAL_PATHS,
        suffix="/v1",
        adds_reasoning_tokens=False,
        no_reasoning={"chat_template_kwargs": {"enable_thinking": False}},
        probe="props",
        names="any",
        down_hint="Check that llama-server is running.",
    ),
    "openai-compatible": Dialect(names="maybe listed", address_hint="It looks like http://127.0.0.1:8080/v1."),
}


@dataclass(frozen=True)
class ProviderEndpoint:
    provider: str
    service: ProviderSpec
    dialect: Dialect
    url: str
    key: str = field(repr=False)
    advice: Mapping[str, str] = field(default_factory=dict)
    """By cause, the text that replaces the usual advice in `failures`."""

    name_setting: ClassVar[str] = "model.name"
    url_setting: ClassVar[str] = "model.base_url"
    quotes_key_errors: ClassVar[bool] = True
    """Whether a message quotes the server's text about a refused key, which may hold part of the key."""

    @property
    def headers(self) -> dict[str, str]:
        return {
            "openai": {"authorization": f"Bearer {self.key}"} if self.key else {},
            "anthropic": {"x-api-key": self.key, "anthropic-version": "2023-06-01"},
            "google": {"x-goog-api-key": self.key},
        }[self.service.wire]


def resolve_endpoint(provider: str, base_url: str, key: str | None) -> ProviderEndpoint:
    if provider not in PROVIDER_SPECS:
        raise ModelError("setup", f"There is no provider {provider!r}. Choose one of {', '.join(PROVIDER_SPECS)}.")
    service, dialect = PROVIDER_SPECS[provider], DIALECTS[provider]
    address = base_url.strip() or service.base_url
    if not address:
        raise ModelError("setup", user_message("model_address", provider=provider, hint=dialect.address_hint))
    try:
        key = key or (read_api_key(service.key_variable) if service.key_variable else "")
    except StilltrueError as error:
        raise ModelError("setup", str(error)) from None
    if service.needs_key and service.key_variable and not key:
        raise ModelError(
            "setup", user_message("provider_key_missing", provider=provider, variable=service.key_variable)
        )
    return ProviderEndpoint(provider, service, dialect, normalize_base_url(address, dialect, "model.base_url"), key)


def normalize_base_url(address: str, dialect: Dialect, setting: str) -> str:
    """Reduce an address as people paste it to the API's base. `setting` is named if the address is invalid."""
    try:
        parts = urlsplit(address)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not address.isprintable() or "@" in parts.netloc or re.search(r"[ ?#]", address):
        raise ModelError(
            "setup", f"Set {setting} to an address such as http://127.0.0.1:8080/v1, with no key or password in it."
        )
    path = re.sub(dialect.pasted_suffix, "", parts.path.rstrip("/").removesuffix("/embeddings") or dialect.usual_path)
    return f"{parts.scheme}://{parts.netloc}{path}{dialect.suffix}"
