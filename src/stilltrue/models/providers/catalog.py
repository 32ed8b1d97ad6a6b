"""The known providers, and the model that the user has chosen."""

import os
from dataclasses import dataclass
from typing import Literal

from stilltrue.models.chat import ModelError
from stilltrue.net import is_loopback
from stilltrue.settings import PROVIDERS, Settings, may_see_secrets, provider_settings

MODEL_ENV_VARIABLE = "STILLTRUE_MODEL"


@dataclass(frozen=True)
class ProviderSpec:
    wire: Literal["openai", "anthropic", "google"]
    base_url: str | None
    """`None` if the user must set an address."""
    key_variable: str | None
    needs_key: bool = True
    is_local: bool = False
    """A local provider gets more time and shorter prompts."""


PROVIDER_SPECS = {
    "openai": ProviderSpec("openai", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": ProviderSpec("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "google": ProviderSpec("google", "https://generativelanguage.googleapis.com", "GEMINI_API_KEY"),
    "qwen": ProviderSpec("openai", None, "DASHSCOPE_API_KEY"),
    "ollama": ProviderSpec("openai", "http://127.0.0.1:11434/v1", None, needs_key=False, is_local=True),
    "llama": ProviderSpec("openai", None, None, needs_key=False, is_local=True),
    # Not OPENAI_API_KEY, which would then go to whoever runs the address.
    "openai-compatible": ProviderSpec("openai", None, "STILLTRUE_API_KEY", needs_key=False),
}


@dataclass(frozen=True)
class ModelChoice:
    provider: str
    name: str
    fast_name: str
    base_url: str


def split_provider_and_model(reference: str) -> tuple[str, str] | None:
    """Split `provider:name`, or return `None` for an unknown provider. A name may contain colons."""
    provider, _, name = reference.partition(":")
    return (provider.strip().lower(), name.strip()) if provider.strip().lower() in PROVIDERS else None


def may_be_sent_secrets(settings: Settings, provider: str, base_url: str, *names: str) -> bool:
    """Whether prompts may go unmasked: the user allows it, or the model runs on this machine.

    Ollama runs a model whose tag ends in "cloud" on its own servers. Another provider's local address may be a proxy.
    """
    is_local = PROVIDER_SPECS[provider].is_local and (provider == "llama" or not base_url or is_loopback(base_url))
    is_relayed = provider == "ollama" and any(name.lower().endswith((":cloud", "-cloud")) for name in names)
    return (is_local and not is_relayed) or may_see_secrets(settings, "providers", provider)


def configured_model(settings: Settings) -> ModelChoice | None:
    override = os.environ.get(MODEL_ENV_VARIABLE, "").strip()
    named = split_provider_and_model(override or settings.get("model.provider"))
    if named is None:
        raise ModelError(
            "setup",
            f"{MODEL_ENV_VARIABLE} names no provider. Write it as provider:name, with one of {', '.join(PROVIDERS)}.",
        )
    provider, name = named
    if provider == "none":
        return None
    saved = provider_settings(settings, provider)
    strong = name or saved["model.name"]
    return ModelChoice(provider, strong, name or saved["model.fast_name"] or strong, saved["model.base_url"])
