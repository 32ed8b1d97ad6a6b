"""List, download and choose language models."""

from pathlib import Path

from stilltrue.errors import UsageError
from stilltrue.models.chat import ModelError
from stilltrue.models.llama import command, files
from stilltrue.models.providers import catalog
from stilltrue.models.registry import ModelRegistry
from stilltrue.results.answers import LocalModel, ModelList
from stilltrue.results.progress import Progress, ProgressCallback
from stilltrue.settings import PROVIDERS, Settings, provider_settings
from stilltrue.store.database import Database
from stilltrue.store.logs import token_usage

# Measured in docs/benchmarks.md. The GGUF is the llama.cpp project's own conversion of HuggingFaceTB/SmolLM3-3B.
RECOMMENDED_MODEL, RECOMMENDED_MODEL_GB = "ggml-org/SmolLM3-3B-GGUF:Q4_K_M", 1.8


def list_models(database: Database, model_registry: ModelRegistry) -> ModelList:
    model, offered, notes = None, [], []
    try:
        model = model_registry.active_model()
        offered = model.provider.list_models() if model else []
    except ModelError as error:
        notes.append(str(error))
    with database.read() as tx:
        usage = token_usage.by_model(tx)
    choice = model and model.choice
    chosen = model.label() if model and choice and choice.name else None
    fast = model.label(choice.fast_name) if model and choice and choice.fast_name != choice.name else None
    local = [_to_local_model(gguf) for gguf in files.list_models(model_registry.home)]
    return ModelList(chosen, fast, offered, local, usage, notes)


def download_model(model_registry: ModelRegistry, source: str, progress: ProgressCallback) -> LocalModel:
    def report(done: int, total: int | None) -> None:
        progress(Progress("fetching", done, total))

    return _to_local_model(files.fetch_model(source, model_registry.home, model_registry.network, report))


def set_up_recommended_model(model_registry: ModelRegistry, settings: Settings, progress: ProgressCallback) -> str:
    """Get the recommended local model and choose it. A missing llama.cpp is reported before anything is downloaded."""
    command.read_options(settings)
    model = download_model(model_registry, RECOMMENDED_MODEL, progress)
    return choose_model(model_registry.home, settings, f"llama:{model.name}")


def choose_model(home: Path, settings: Settings, choice: str) -> str:
    """Store the chosen model in the settings and return its full name. Only `doctor` contacts the provider."""
    provider, name = _parse_choice(home, settings, str(choice).strip())
    if provider == "llama":
        path = files.find_model(name, home)
        name = next((gguf.name for gguf in files.list_models(home) if Path(gguf.path) == path), str(path))
    settings.set("model.provider", provider)
    if provider == "none":
        return provider
    return f"{provider}:{settings.set('model.name', name)}"


def _parse_choice(home: Path, settings: Settings, choice: str) -> tuple[str, str]:
    """Return the provider and the model's name for `provider:name`, a provider alone, or a model's name alone."""
    current = settings.get("model.provider")
    local_names = [gguf.name for gguf in files.list_models(home)]
    if parts := catalog.split_provider_and_model(choice):
        provider, name = parts
        if provider == "none":
            return provider, name
        name = name or provider_settings(settings, provider)["model.name"]
    elif choice.lower().endswith(".gguf") or choice in local_names:
        provider, name = "llama", choice
    elif current == "none":  # With no provider set, part of a local model's name is enough.
        provider, name = "llama", choice if any(choice in local for local in local_names) else ""
    else:
        provider, name = current, choice
    if not name:
        raise UsageError(
            f"Name the model as provider:name, with one of {', '.join(PROVIDERS[1:])}. "
            "`stilltrue models get` fetches one to run on this machine."
        )
    return provider, name


def _to_local_model(gguf: files.GgufModel) -> LocalModel:
    return LocalModel(gguf.name, str(gguf.path), gguf.bytes)
