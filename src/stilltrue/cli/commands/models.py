"""`models`."""

from typing import Annotated

import typer

from stilltrue.cli import rendering
from stilltrue.cli.app import Run


def list_(run: Run) -> None:
    """List the chosen provider's models, those on this machine, and the tokens spent."""
    run.print(run.open().models(), rendering.models.listing)


def get(
    run: Run,
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="OWNER/REPO[:QUANT] on the hub, a file or a folder.")],
) -> None:
    """Get a GGUF model to run with llama.cpp."""
    memory = run.open()
    with rendering.progress.bar() as progress:
        model = memory.get_model(source, progress=progress)
    run.print(model, rendering.models.fetched)


def use(
    run: Run,
    name: Annotated[str, typer.Argument(metavar="NAME", help="PROVIDER:NAME, a listed name, recommended, or none.")],
) -> None:
    """Choose the model that answers."""
    memory = run.open()
    with rendering.progress.bar() as progress:
        chosen = memory.use_model(name, progress=progress)
    run.print(chosen, rendering.models.chosen)
