"""The registry of providers: how each is reached, and which one the user has chosen."""

import os
from dataclasses import dataclass
from typing import Literal

from stilltrue.models.chat import ModelError
from stilltrue.net import is_loopback
from stilltrue.settings import PROVIDERS, Settings, may_see_secrets, of_provider

MODEL_VARIABLE = "STILLTRUE_MODEL"


@dataclass(frozen=True)
class Service:
    wire: Literal["openai", "anthropic", "google"]
    base_url: str | None
    """`None` where the user must give one."""
    key_variable: str | None
    needs_key: bool = True
    is_local: bool = False
    """It runs on a laptop, so it gets more time and shorter prompts."""


SERVICES = {
    "openai": Service("openai", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": Service("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "google": Service("google", "https://generativelanguage.googleapis.com", "GEMINI_API_KEY"),
    "qwen": Service("openai", None, "DASHSCOPE_API_KEY"),
    "ollama": Service("openai", "http://127.0.0.1:11434/v1", None, needs_key=False, is_local=True),
    "llama": Service("openai", None, None, needs_key=False, is_local=True),
    # Not OPENAI_API_KEY, which would then go to whoever runs the address.
    "openai-compatible": Service("openai", None, "STILLTRUE_API_KEY", needs_key=False),
}


@dataclass(frozen=True)
class Choice:
    provider: str
    name: str
    fast_name: str
    base_url: str


def split(given: str) -> tuple[str, str] | None:
    """The provider and the name in `provider:name`. A name may have colons of its own."""
    provider, _, name = given.partition(":")
    return (provider.strip().lower(), name.strip()) if provider.strip().lower() in PROVIDERS else None


def may_be_sent_secrets(settings: Settings, provider: str, base_url: str, *names: str) -> bool:
    """Ollama runs a model whose tag ends in "cloud" on its own servers. Any other local address may be a proxy."""
    is_here = SERVICES[provider].is_local and (provider == "llama" or not base_url or is_loopback(base_url))
    is_relayed = provider == "ollama" and any(name.lower().endswith((":cloud", "-cloud")) for name in names)
    return (is_here and not is_relayed) or may_see_secrets(settings, "providers", provider)


def chosen(settings: Settings) -> Choice | None:
    override = os.environ.get(MODEL_VARIABLE, "").strip()
    named = split(override or settings.get("model.provider"))
    if named is None:
        raise ModelError(
            "setup",
            f"{MODEL_VARIABLE} names no provider. Write it as provider:name, with one of {', '.join(PROVIDERS)}.",
        )
    provider, name = named
    if provider == "none":
        return None
    own = of_provider(settings, provider)
    strong = name or own["model.name"]
    return Choice(provider, strong, name or own["model.fast_name"] or strong, own["model.base_url"])
