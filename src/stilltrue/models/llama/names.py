"""Parse the names of GGUF files and hub references: a model's shards, its quantisation and its repository."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import parse_qs, unquote, urlsplit

from stilltrue.documents import sanitize_text
from stilltrue.models.chat import ModelError

# Best first. Four to five bits a weight lose little and fit a laptop.
PREFERRED_QUANTISATIONS = ("Q4_K_M", "Q4_K_S", "Q5_K_M", "Q5_K_S", "Q4_0", "IQ4_XS", "MXFP4", "Q6_K", "Q8_0")
_HUB_HOSTS = ("huggingface.co", "www.huggingface.co", "hf.co")
_MAX_CHOICES = 30
_FILE = re.compile(r"(?P<name>.+?)(-(?P<part>[0-9]{5})-of-(?P<parts>[0-9]{5}))?\.gguf", re.IGNORECASE)
_REFERENCE = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(:(?P<quantisation>[\w.-]+)|/(?P<path>.+))?", re.ASCII)


@dataclass(frozen=True)
class HubReference:
    repository: str
    quantisation: str = ""
    path: str = ""
    """A file or a folder in the repository."""
    revision: str = "main"


def model_name(file: str) -> str:
    """Strip `.gguf` and the shard number from a file's name."""
    match = _FILE.fullmatch(file)
    return match["name"] if match else file


def shard_files(file: str) -> list[str]:
    """List every shard of the model that this file belongs to. llama.cpp is given the first and finds the others."""
    match = _FILE.fullmatch(file)
    if not match or not 0 < int(match["part"] or 0) <= int(match["parts"] or 0):
        return [file]
    start, end = match.span("part")
    return [f"{file[:start]}{number + 1:05}{file[end:]}" for number in range(int(match["parts"]))]


def group_files_by_model(files: Iterable[str]) -> dict[str, list[str]]:
    """Map each complete model's name to its files. Vision projectors and importance matrices are skipped."""
    present = {file for file in files if _FILE.fullmatch(file) and not _is_companion(file)}
    return {model_name(file): shard_files(file) for file in sorted(present) if present.issuperset(shard_files(file))}


def _is_companion(file: str) -> bool:
    name = model_name(file).rpartition("/")[2].lower()
    return "mmproj" in name or name.startswith("imatrix")


def filter_by_quantisation(names: Iterable[str], quantisation: str) -> list[str]:
    """Match a quantisation as a whole word: Q6_K is not Q6_K_L, and F16 is not BF16."""
    word = rf"(?<![a-z0-9]){re.escape(quantisation)}(?![a-z0-9]|_[a-z0-9]{{1,2}}(?![a-z0-9]))"
    return [name for name in names if re.search(word, name, re.IGNORECASE)]


def format_choices(names: Iterable[str]) -> str:
    every = sorted(names)
    rest = f"\n  and {len(every) - _MAX_CHOICES} more" if len(every) > _MAX_CHOICES else ""
    return sanitize_text("".join(f"\n  {name}" for name in every[:_MAX_CHOICES])) + rest


def parse_reference(source: str, endpoint: str) -> HubReference:
    """Read `owner/repo`, `owner/repo:QUANT`, `owner/repo/file.gguf`, or the address of one of those."""
    sites = "|".join(map(re.escape, (endpoint.partition("://")[2].rstrip("/"), *_HUB_HOSTS)))
    on_hub = re.fullmatch(rf"(?:https?://)?(?:{sites})/+(.*)", source, re.IGNORECASE)
    rest = on_hub[1] if on_hub else None
    if rest is None and "://" in source:
        raise ModelError("setup", "That address is not on Hugging Face. Download the file, and give its path.")
    text, revision = source, "main"
    if rest is not None:
        address = urlsplit("/" + rest)
        steps = [unquote(step) for step in address.path.strip("/").split("/")]
        if len(steps) > 3 and steps[2] in ("blob", "resolve", "tree"):
            revision = steps[3]
            del steps[2:4]
        text = "/".join(steps + parse_qs(address.query).get("show_file_info", []))
    match = _REFERENCE.fullmatch(text.rstrip("/"))
    # `models/tiny.gguf` is a mistyped path, which the hub need not hear of.
    if not match or (rest is None and _FILE.fullmatch(match["repository"])):
        raise ModelError(
            "setup",
            f"There is no file or folder {source!r}. Check the path, "
            "or name a model on Hugging Face as owner/repo, owner/repo:Q4_K_M or owner/repo/file.gguf.",
        )
    return HubReference(match["repository"], match["quantisation"] or "", match["path"] or "", revision)


def choose_files(reference: HubReference, files: Iterable[str]) -> list[str]:
    """Choose which of a repository's files to download."""
    models = group_files_by_model(files)
    if not models:
        raise ModelError(
            "setup", f"{reference.repository} has no GGUF model. Name a repository that has: most end in -GGUF."
        )
    matches = list(models)
    if path := reference.path:
        matches = [name for name in models if name == model_name(path) or name.startswith(path + "/")]
    if reference.quantisation:
        matches = filter_by_quantisation(matches, reference.quantisation)
    elif len(matches) > 1:
        by_preference = [filter_by_quantisation(matches, usual) for usual in PREFERRED_QUANTISATIONS]
        matches = next(filter(None, by_preference), matches)
    if len(matches) == 1:
        return models[matches[0]]
    problem = "several models that fit" if matches else f"no model {reference.quantisation or reference.path!r}"
    offered = format_choices(f"{reference.repository}/{name}.gguf" for name in matches or models)
    raise ModelError("setup", f"{reference.repository} has {problem}. Name one of these:{offered}")
