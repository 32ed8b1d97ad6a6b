"""`models`: which there are, getting one, and choosing one."""

from pathlib import Path

from stilltrue.errors import UsageError
from stilltrue.models.chat import ModelError
from stilltrue.models.llama import command, files
from stilltrue.models.providers import catalog
from stilltrue.models.registry import ModelRegistry
from stilltrue.results.answers import LocalModel, ModelList
from stilltrue.results.progress import OnProgress, Progress
from stilltrue.settings import PROVIDERS, Settings, of_provider
from stilltrue.store.database import Database
from stilltrue.store.logs import token_usage

# Measured in docs/benchmarks.md. The GGUF is the llama.cpp project's own conversion of HuggingFaceTB/SmolLM3-3B.
RECOMMENDED, RECOMMENDED_GB = "ggml-org/SmolLM3-3B-GGUF:Q4_K_M", 1.8


def listing(database: Database, model_registry: ModelRegistry) -> ModelList:
    model, offered, notes = None, [], []
    try:
        model = model_registry.model()
        offered = model.provider.list_models() if model else []
    except ModelError as error:
        notes.append(str(error))
    with database.read() as tx:
        spent = token_usage.by_model(tx)
    choice = model and model.choice
    chosen = model.label() if model and choice and choice.name else None
    fast = model.label(choice.fast_name) if model and choice and choice.fast_name != choice.name else None
    return ModelList(chosen, fast, offered, list(map(_local, files.listed(model_registry.home))), spent, notes)


def get(model_registry: ModelRegistry, source: str, progress: OnProgress) -> LocalModel:
    def report(done: int, total: int | None) -> None:
        progress(Progress("fetching", done, total))

    return _local(files.fetch(source, model_registry.home, model_registry.network, report))


def set_up(model_registry: ModelRegistry, settings: Settings, progress: OnProgress) -> str:
    """Get the recommended local model and choose it. A missing llama.cpp is reported before anything is downloaded."""
    command.options(settings)
    return use(model_registry.home, settings, f"llama:{get(model_registry, RECOMMENDED, progress).name}")


def use(home: Path, settings: Settings, given: str) -> str:
    """It makes no request. `doctor` tries what was chosen."""
    given, current = str(given).strip(), settings.get("model.provider")
    is_local = given.lower().endswith(".gguf") or any(given == gguf.name for gguf in files.listed(home))
    if current == "none" and not (is_local or catalog.split(given) or any(given in g.name for g in files.listed(home))):
        given = ""
    provider, name = catalog.split(given) or ("llama" if is_local or current == "none" else current, given)
    name = name or ("" if provider == "none" else of_provider(settings, provider)["model.name"])
    if not given or (provider != "none" and not name):
        raise UsageError(
            f"Name the model as provider:name, with one of {', '.join(PROVIDERS[1:])}. "
            "`stilltrue models get` fetches one to run on this machine."
        )
    if provider == "llama":
        path = files.find(name, home)
        name = next((gguf.name for gguf in files.listed(home) if Path(gguf.path) == path), str(path))
    settings.set("model.provider", provider)
    if provider == "none":
        return provider
    return f"{provider}:{settings.set('model.name', name)}"


def _local(gguf: files.Gguf) -> LocalModel:
    return LocalModel(gguf.name, str(gguf.path), gguf.bytes)
