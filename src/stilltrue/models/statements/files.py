"""The statement model's source on the hub, and how it is converted and loaded."""

from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from stilltrue.models.pretrained import TOKENIZER_FILE, WEIGHTS_FILE, PretrainedModel
from stilltrue.models.statements.model import StatementModel

ADAPTER = Path(__file__).with_name("adapter.npz")


def _convert(folder: Path, output: BinaryIO) -> None:
    from stilltrue.models.statements.convert import convert

    convert(folder, ADAPTER, output)


STATEMENT_MODEL = PretrainedModel(
    "statement model",
    "cross-encoder/nli-deberta-v3-xsmall",
    "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    {WEIGHTS_FILE: 283_353_172, TOKENIZER_FILE: 8_656_624},
    ADAPTER,
    "download the statement model",
    "fetching the statement model",
    _convert,
    lru_cache(maxsize=1)(StatementModel),
)
