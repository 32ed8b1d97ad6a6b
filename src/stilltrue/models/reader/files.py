"""The reader's source on the hub, and how it is converted and loaded."""

from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from stilltrue.models.pretrained import TOKENIZER_FILE, WEIGHTS_FILE, PretrainedModel
from stilltrue.models.reader.model import ExtractiveReader

ADAPTER = Path(__file__).with_name("adapter.npz")


def _convert(folder: Path, output: BinaryIO) -> None:
    from stilltrue.models.reader.convert import convert

    convert(folder / WEIGHTS_FILE, ADAPTER, output)


READER_MODEL = PretrainedModel(
    "reader",
    "deepset/tinyroberta-squad2",
    "12b287c9df677e28b07f0a023850dba68c997dbf",
    {WEIGHTS_FILE: 326_133_904, TOKENIZER_FILE: 1_355_881},
    ADAPTER,
    "download the reader",
    "fetching the reader",
    _convert,
    lru_cache(maxsize=1)(lambda graph, folder: ExtractiveReader(graph, folder / TOKENIZER_FILE)),
)
