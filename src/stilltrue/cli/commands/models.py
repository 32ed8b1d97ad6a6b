"""`models`."""

from typing import Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import CommandContext


def list_(run: CommandContext) -> None:
    """List the chosen provider's models, those on this machine, and the tokens spent."""
    run.print(run.open_memory().models(), rendering.models.print_models)


def get(
    run: CommandContext,
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="OWNER/REPO[:QUANT] on the hub, a file or a folder.")],
) -> None:
    """Get a GGUF model to run with llama.cpp."""
    memory = run.open_memory()
    with rendering.progress.progress_bar() as progress:
        model = memory.get_model(source, progress=progress)
    run.print(model, rendering.models.print_downloaded_model)


def use(
    run: CommandContext,
    name: Annotated[str, typer.Argument(metavar="NAME", help="PROVIDER:NAME, a listed name, recommended, or none.")],
) -> None:
    """Choose the model that answers."""
    memory = run.open_memory()
    with rendering.progress.progress_bar() as progress:
        chosen = memory.use_model(name, progress=progress)
    run.print(chosen, rendering.models.print_chosen_model)
