"""`models`: which there are, getting one, and choosing one."""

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
    return ModelList(
        chosen, fast, offered, list(map(_to_local_model, files.list_models(model_registry.home))), usage, notes
    )


def download_model(model_registry: ModelRegistry, source: str, progress: ProgressCallback) -> LocalModel:
    def report(done: int, total: int | None) -> None:
        progress(Progress("fetching", done, total))

    return _to_local_model(files.fetch_model(source, model_registry.home, model_registry.network, report))


def set_up_recommended_model(model_registry: ModelRegistry, settings: Settings, progress: ProgressCallback) -> str:
    """Get the recommended local model and choose it. A missing llama.cpp is reported before anything is downloaded."""
    command.read_options(settings)
    return choose_model(
        model_registry.home, settings, f"llama:{download_model(model_registry, RECOMMENDED_MODEL, progress).name}"
    )


def choose_model(home: Path, settings: Settings, given: str) -> str:
    """It makes no request. `doctor` tries what was chosen."""
    given, current = str(given).strip(), settings.get("model.provider")
    is_local = given.lower().endswith(".gguf") or any(given == gguf.name for gguf in files.list_models(home))
    if current == "none" and not (
        is_local or catalog.split_provider_and_model(given) or any(given in g.name for g in files.list_models(home))
    ):
        given = ""
    provider, name = catalog.split_provider_and_model(given) or (
        "llama" if is_local or current == "none" else current,
        given,
    )
    name = name or ("" if provider == "none" else provider_settings(settings, provider)["model.name"])
    if not given or (provider != "none" and not name):
        raise UsageError(
            f"Name the model as provider:name, with one of {', '.join(PROVIDERS[1:])}. "
            "`stilltrue models get` fetches one to run on this machine."
        )
    if provider == "llama":
        path = files.find_model(name, home)
        name = next((gguf.name for gguf in files.list_models(home) if Path(gguf.path) == path), str(path))
    settings.set("model.provider", provider)
    if provider == "none":
        return provider
    return f"{provider}:{settings.set('model.name', name)}"


def _to_local_model(gguf: files.GgufModel) -> LocalModel:
    return LocalModel(gguf.name, str(gguf.path), gguf.bytes)
