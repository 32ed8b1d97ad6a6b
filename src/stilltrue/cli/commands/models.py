"""`models`: list, download and choose language models."""

from typing import Annotated

from stilltrue.cli import rendering
from stilltrue.cli.app import CommandContext, CommandGroup
from stilltrue.cli.options import argument


def list_(ctx: CommandContext) -> None:
    """List the chosen provider's models, those on this machine, and the tokens spent."""
    ctx.print(ctx.open_memory().models(), rendering.models.print_models)


def get(
    ctx: CommandContext,
    source: Annotated[str, argument("SOURCE", "OWNER/REPO[:QUANT] on Hugging Face, a file or a folder.")],
) -> None:
    """Download a GGUF model to run with llama.cpp."""
    memory = ctx.open_memory()
    with rendering.progress.progress_bar() as progress:
        model = memory.get_model(source, progress=progress)
    ctx.print(model, rendering.models.print_downloaded_model)


def use(
    ctx: CommandContext, name: Annotated[str, argument("NAME", "PROVIDER:NAME, a listed name, recommended, or none.")]
) -> None:
    """Choose the model that answers."""
    memory = ctx.open_memory()
    with rendering.progress.progress_bar() as progress:
        chosen = memory.use_model(name, progress=progress)
    ctx.print(chosen, rendering.models.print_chosen_model)


GROUP = CommandGroup("models", list_, [list_, get, use], "List, get and choose language models.")
