"""What `models` prints."""

from stilltrue.cli.rendering import answers
from stilltrue.cli.rendering.terminal import print_fields, print_wrapped
from stilltrue.documents import sanitize_text
from stilltrue.results.answers import LocalModel, ModelList
from stilltrue.settings import PROVIDERS
from stilltrue.upkeep.models import RECOMMENDED_MODEL, RECOMMENDED_MODEL_GB

_RECOMMENDED = RECOMMENDED_MODEL.partition("/")[2].partition("-GGUF")[0]
_SETUP_HELP = f"""
`stilltrue models use recommended` downloads {_RECOMMENDED} ({RECOMMENDED_MODEL_GB} GB), and runs it on this machine.
Choose another with `stilltrue models use PROVIDER:NAME`. The providers are {", ".join(PROVIDERS[1:])}.
To run one here with llama.cpp, `stilltrue models get OWNER/REPO` downloads a GGUF from Hugging Face."""


def print_models(result: ModelList) -> None:
    provider = (result.chosen or "").partition(":")[0]
    rows = {
        "Answers": result.chosen or "No model is set, so answers are quotations",
        "Fast calls": result.fast,
        "Offered": ", ".join(result.offered) if provider != "llama" else None,
        "On this machine": "\n".join(f"{model.name} ({model.bytes / 2**30:.1f} GB)" for model in result.local),
        "Model use": "\n".join(f"{name}: {answers.format_token_usage(usage)}" for name, usage in result.usage.items()),
    }
    print_fields(rows)
    if not result.chosen:
        print_wrapped(_SETUP_HELP)


def print_downloaded_model(model: LocalModel) -> None:
    name = sanitize_text(model.name)
    print_wrapped(f"{name} ({model.bytes / 2**30:.1f} GB) is here. `stilltrue models use {name}` picks it.")


def print_chosen_model(name: str) -> None:
    if name == "none":
        return print_wrapped("Answers are now quotations.")
    is_local = name.startswith("llama:")
    privacy = "It runs on this machine." if is_local else "Your questions, and what is found for them, are sent to it."
    return print_wrapped(f"{name} is chosen. {privacy} `stilltrue doctor` checks that it can be used.")
