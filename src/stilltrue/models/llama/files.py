"""List the GGUF models on this machine, find one by name, and add new ones."""

import os
from dataclasses import dataclass
from pathlib import Path

from stilltrue.documents import sanitize_text
from stilltrue.models.chat import ModelError
from stilltrue.models.llama import downloads, names
from stilltrue.net import NetworkClient

MODELS_FOLDER = "models"
_GET_HINT = "Get one with `stilltrue models get owner/repo`, or `stilltrue models get FILE`."


@dataclass(frozen=True)
class GgufModel:
    name: str
    """`owner/repo/file` for a model from the hub, or else `file`. Adding another model never changes a name."""
    path: Path
    """The model's file, or its first shard."""
    bytes: int


def list_models(home: Path) -> list[GgufModel]:
    """List the models in the hub's cache and in the home folder. Makes no request."""
    places = [(f"{repository}/", folder) for repository, folder in downloads.cached_snapshots()]
    places.append(("", home / MODELS_FOLDER))
    found = {}
    for prefix, folder in places:
        files = (path.relative_to(folder).as_posix() for path in folder.rglob("*.[gG][gG][uU][fF]") if path.is_file())
        for name, parts in names.group_files_by_model(files).items():
            found[prefix + name] = _gguf(prefix + name, [folder / part for part in parts])
    return sorted(found.values(), key=lambda model: model.name.lower())


def find_model(name: str, home: Path) -> Path:
    """Find a model by its path, its name, or a unique part of its name. Makes no request."""
    if not name.strip():
        raise ModelError("setup", f"No model is chosen for llama.cpp. Set model.name. {_GET_HINT}")
    # A bare word is a name, even if the working folder happens to have a file of that name.
    looks_like_path = Path(name).name != name or names.model_name(name) != name
    if looks_like_path and (path := _existing_path(name)) and path.is_file():
        return _validate_gguf_files(_parts(path))[0]
    models = {model.name: model.path for model in list_models(home)}
    matches = _matching_names(name, list(models))
    if len(matches) > 1:
        raise ModelError("setup", f"{name!r} fits several models. Name one of these:{names.format_choices(matches)}")
    if not matches:
        others = f" Or name one of these:{names.format_choices(models)}" if models else ""
        raise ModelError("setup", f"There is no model {name!r} on this machine. {_GET_HINT}{others}")
    return models[matches[0]]


def fetch_model(source: str, home: Path, network: NetworkClient, progress: downloads.OnDownloadProgress) -> GgufModel:
    """Link a file or a folder's model into the home folder, or download one from the hub into its cache."""
    source = source.strip()
    if (path := _existing_path(source)) is None:
        name, paths = downloads.download(source, network, progress)
        return _gguf(name, _validate_gguf_files(paths))
    folder = home / MODELS_FOLDER
    try:
        links = _link(_validate_gguf_files(_model_files_in(path) if path.is_dir() else _parts(path)), folder)
    except OSError as error:
        raise _path_error(f"{path} cannot be linked into {folder} ({error}). Set model.name to its path.") from error
    return _gguf(names.model_name(links[0].name), links)


def _matching_names(name: str, candidates: list[str]) -> list[str]:
    wanted = names.model_name(name)
    start, _, quantisation = wanted.lower().partition(":")
    pool = names.filter_by_quantisation(candidates, quantisation) if quantisation else candidates
    return (
        [other for other in candidates if other == wanted]
        or [other for other in pool if f"/{start}/" in f"/{other.lower()}/"]
        or [other for other in pool if start in other.lower()]
    )


def _existing_path(text: str) -> Path | None:
    # os.path accepts any text, where Path raises for an unknown ~user or a name that is too long.
    expanded = os.path.expanduser(text)  # noqa: PTH111
    return Path(expanded).absolute() if os.path.exists(expanded) else None  # noqa: PTH110


def _path_error(message: str) -> ModelError:
    """Sanitize the message, since a path can hold any character."""
    return ModelError("setup", sanitize_text(message))


def _gguf(name: str, paths: list[Path]) -> GgufModel:
    return GgufModel(sanitize_text(name), paths[0], sum(path.stat().st_size for path in paths))


def _parts(path: Path) -> list[Path]:
    return [path.with_name(part) for part in names.shard_files(path.name)]


def _model_files_in(folder: Path) -> list[Path]:
    models = list(names.group_files_by_model(path.name for path in folder.iterdir() if path.is_file()).values())
    if not models:
        raise _path_error(f"{folder} has no whole GGUF model. Name a folder that has, or the file.")
    if len(models) > 1:
        offered = names.format_choices(str(folder / parts[0]) for parts in models)
        raise _path_error(f"{folder} has several models. Name one of these:{offered}")
    return [folder / part for part in models[0]]


def _validate_gguf_files(paths: list[Path]) -> list[Path]:
    for path in paths:
        if not path.is_file():
            raise _path_error(f"{path} is missing or is no file. Put every part in one folder.")
        try:
            with path.open("rb") as file:
                magic = file.read(4)
        except OSError as error:
            raise _path_error(f"Cannot read {path}: {error.strerror}. Mend that and retry.") from error
        if magic != b"GGUF":
            raise _path_error(f"{path} is not a GGUF file. {_GET_HINT}")
    return paths


def _link(paths: list[Path], folder: Path) -> list[Path]:
    links = [folder / (path.name if path.suffix.lower() == ".gguf" else f"{path.name}.gguf") for path in paths]
    if not names.group_files_by_model(link.name for link in links):
        raise _path_error(f"{paths[0]} only accompanies a model. Name the model's own file.")
    for path, link in zip(paths, links, strict=True):
        if link.exists() and not link.samefile(path):
            raise _path_error(f"{link} is another model of that name. Remove it, or rename yours.")
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    for path, link in zip(paths, links, strict=True):
        if not link.exists():
            link.unlink(missing_ok=True)  # It led to a file that has moved.
            try:
                link.symlink_to(path.parent.resolve() / path.name)
            except OSError:  # Windows keeps symbolic links for administrators and developers.
                link.hardlink_to(path)
    return links
