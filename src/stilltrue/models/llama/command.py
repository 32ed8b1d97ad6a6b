"""Build llama-server's command line and environment from the settings."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from stilltrue.models.chat import ModelError
from stilltrue.settings import Settings

HOST = "127.0.0.1"
ALL_GPU_LAYERS = 999  # More than any model has. Older builds do not know the word `all`.

_RESERVED_OPTIONS = {
    "stilltrue chooses the address and the key": "--host --port --reuse-port --api-prefix --api-key --api-key-file "
    "--ssl-key-file --ssl-cert-file -a --alias",
    "model.name chooses the model": "-m --model -mu --model-url -hf -hfr --hf-repo -hff --hf-file -dr --docker-repo "
    "--models-dir --models-preset",
    "it could put your prompts on the disk or on another machine": "--log-file --log-prompts-dir --slot-save-path "
    "-lcd --lookup-cache-dynamic --rpc",
}
# LLAMA_* can do whatever an argument can. The others are secrets, which the server does not need.
_WITHHELD_VARIABLES = re.compile(r"^LLAMA_|^STILLTRUE_|KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL", re.IGNORECASE)
_GPU = re.compile(r"^ +(CUDA|Metal|MTL)[0-9]*: ", re.MULTILINE)


@dataclass(frozen=True)
class LlamaOptions:
    program: str
    context: int
    gpu_layers: int | None
    """`None` means that the GPU is to be detected."""
    arguments: tuple[str, ...]
    start_seconds: int


def read_options(settings: Settings) -> LlamaOptions:
    values = settings.list()
    return LlamaOptions(
        _find_program(values["llama.path"]),
        int(values["llama.context"]),
        None if values["llama.gpu_layers"] == "auto" else int(values["llama.gpu_layers"]),
        _parse_extra_arguments(values["llama.arguments"]),
        int(values["llama.start_seconds"]),
    )


def build_command_line(options: LlamaOptions, model: Path, gpu_layers: int, port: int, alias: str) -> list[str]:
    """A later argument wins, so the user's come after our defaults and before the arguments that must hold."""
    return [
        options.program,
        *("--ctx-size", str(options.context), "--n-gpu-layers", str(gpu_layers), "--jinja"),
        *("--parallel", "1"),  # Calls take turns. Side by side they would share the context, and overflow it.
        *options.arguments,
        *("--host", HOST, "--port", str(port), "--model", str(model), "--alias", alias),
        *("--no-webui", "--no-slots", "--offline"),
    ]


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not _WITHHELD_VARIABLES.search(name)}


def choose_gpu_layers(devices: str) -> int:
    """Read the output of `--list-devices`, which names a GPU only if this build can use it."""
    return ALL_GPU_LAYERS if _GPU.search(devices) else 0


def _find_program(given: str) -> str:
    path = os.path.expanduser(given)  # noqa: PTH111 (Path's raises for an unknown ~user.)
    if found := shutil.which(path) or (Path(path).is_absolute() and shutil.which("llama-server", path=path)):
        return str(Path(found).absolute())
    raise ModelError(
        "setup",
        f"There is no program {given!r} to run. Install llama.cpp with `brew install llama.cpp`, "
        "`winget install llama.cpp` or `conda install -c conda-forge llama.cpp`, "
        "or say where it is with `stilltrue config set llama.path PATH`.",
    )


def _parse_extra_arguments(text: str) -> tuple[str, ...]:
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if os.name == "nt":
        words.escape = ""  # A backslash is part of a path there.
    try:
        arguments = tuple(words)
    except ValueError as error:
        raise ModelError("setup", f"llama.arguments cannot be read ({error}). Quote it as in a shell.") from error
    # llama-server reads an underscore in an option as a hyphen.
    given = {argument.partition("=")[0].replace("_", "-") for argument in arguments}
    for reason, reserved in _RESERVED_OPTIONS.items():
        if found := given.intersection(reserved.split()):
            raise ModelError("setup", f"llama.arguments may not have {min(found)}, since {reason}. Take it out.")
    return arguments
