"""List a provider's models and read their capabilities, without calling a model."""

import difflib
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

from stilltrue.models.chat import ModelCapabilities
from stilltrue.models.providers import failures
from stilltrue.models.providers.dialects import ProviderEndpoint

FetchJson = Callable[[str], dict[str, Any]]

PAGE_SIZE = 1000
MAX_PAGES = 20
MAX_NAMES_SHOWN = 5
# Ollama silently drops the start of a longer prompt, and its OpenAI API has no way to ask for more.
OLLAMA_DEFAULT_CONTEXT = 4096


def list_model_names(endpoint: ProviderEndpoint, fetch: FetchJson) -> list[str]:
    wire = endpoint.service.wire
    path, query = {
        "openai": ("/models", {}),
        "anthropic": ("/v1/models", {"limit": str(PAGE_SIZE)}),
        "google": ("/v1beta/models", {"pageSize": str(PAGE_SIZE)}),
    }[wire]
    names: set[str] = set()
    for _ in range(MAX_PAGES):
        page = fetch(endpoint.url + path + (f"?{urlencode(query)}" if query else ""))
        try:
            if wire == "google":
                models = [m for m in page["models"] if "generateContent" in m.get("supportedGenerationMethods", ())]
                names |= {model["name"].removeprefix("models/") for model in models}
                cursor, position = "pageToken", page.get("nextPageToken")
            else:
                names |= {model["id"].strip() for model in page["data"] or ()}
                cursor, position = "after_id" if wire == "anthropic" else "after", page.get("last_id")
                position = position if page.get("has_more") else None
        except (KeyError, TypeError, AttributeError):
            raise failures.provider_error(endpoint, "bad reply", str(page)) from None
        if not position or query.get(cursor) == position:
            return sorted(name for name in names if name and name.isprintable())
        query[cursor] = position
    raise failures.setup_error(endpoint, f"lists over {MAX_PAGES} pages of models. Check model.base_url.")


def check_model_name(endpoint: ProviderEndpoint, model: str, fetch: FetchJson) -> None:
    rule = endpoint.dialect.names
    try:
        listed = list_model_names(endpoint, fetch)
    except failures.NoSuchPathError:
        if rule == "maybe listed":
            return
        raise
    if model in listed or rule == "any" or (rule == "maybe listed" and not listed):
        return
    if rule == "tagged" and {model.lower(), f"{model.lower()}:latest"} & {name.lower() for name in listed}:
        return
    if rule == "aliased":  # The list has dated names only.
        with suppress(failures.NoSuchPathError):
            fetch(f"{endpoint.url}/v1/models/{quote(model, safe='')}")
            return
    if close := difflib.get_close_matches(model, listed, n=1):
        hint = f"Did you mean {close[0]}?"
    else:
        more = f" and {len(listed) - MAX_NAMES_SHOWN} more" if len(listed) > MAX_NAMES_SHOWN else ""
        hint = f"It has {', '.join(listed[:MAX_NAMES_SHOWN]) or 'none'}{more}."
    raise failures.setup_error(
        endpoint,
        f"has no model {model!r}. {failures.sanitize_server_text(hint, endpoint.key)} {endpoint.dialect.model_hint}",
    )


def llama_capabilities(props: dict[str, Any]) -> ModelCapabilities:
    """Read `/props`. The server silently ignores tools when the model's chat template has no place for them."""
    template = props.get("chat_template_caps") or {}
    known = [template[name] for name in ("supports_tools", "supports_tool_calls") if name in template]
    tools = all(known) if known else "tools" in (props.get("chat_template") or "")
    settings = props.get("default_generation_settings") or {}
    return ModelCapabilities(tools=tools, context=int(settings.get("n_ctx", 0)) or None)


def ollama_capabilities(description: dict[str, Any]) -> ModelCapabilities:
    """Read `/api/show`. Its `context_length` is the trained size, not the size that the model runs with."""
    info = description.get("model_info") or {}
    trained = [int(size) for name, size in info.items() if name.endswith(".context_length")]
    default = max(trained) if description.get("remote_host") and trained else OLLAMA_DEFAULT_CONTEXT
    chosen = re.search(r"^num_ctx\s+([1-9][0-9]*)", description.get("parameters") or "", re.MULTILINE)
    context = min([int(chosen[1]) if chosen else default, *trained])
    return ModelCapabilities(tools="tools" in description.get("capabilities", ["tools"]), context=context)


def ollama_reasoning_effort(model: str, description: dict[str, Any]) -> dict[str, object]:
    if "thinking" not in description.get("capabilities", ()):
        return {}
    return {"reasoning_effort": "low" if "gpt-oss" in model else "none"}  # gpt-oss cannot turn reasoning off.
