"""Train the statement model's adapter on data/statements and data/lives/train, and write it into the package."""

import argparse
import random
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch.nn import functional
from training import statement_examples
from training.adapters import Adapted
from training.statement_examples import Example

from stilltrue.models.statements.encoding import (
    HEAD_INPUT_LAYERS,
    MAX_RELATIVE_DISTANCE,
    OUTPUT_SIZE,
    OUTPUT_SLICES,
    pointer_logits,
    relative_positions,
    trim_tokenizer,
)
from stilltrue.models.statements.files import STATEMENT_MODEL

RANK, LAYERS, FROZEN_LAYERS, HEADS = 20, 12, 3, 6
LEARNING_RATE, TOKENS_A_PART, PARTS_A_STEP = 1.2e-3, 360, 4
# These start from nothing, and at the common rate they stay far too small.
FASTER = {"head.weight": 2.5, "head.bias": 4, ".up": 2}
PARTS = (
    *("attention.self.query_proj", "attention.self.key_proj", "attention.self.value_proj", "attention.output.dense"),
    *("intermediate.dense", "output.dense"),
)


class Model(Adapted):
    def __init__(self, base: dict[str, torch.Tensor]) -> None:
        names = (f"deberta.encoder.layer.{layer}.{part}" for layer in range(FROZEN_LAYERS, LAYERS) for part in PARTS)
        super().__init__(base, names, RANK, 1e-7)
        width = base["pooler.dense.weight"].shape[1]
        head = torch.randn(OUTPUT_SIZE, width * len(HEAD_INPUT_LAYERS)) * 0.005
        self.tuned |= {"head.weight": head, "head.bias": torch.zeros(OUTPUT_SIZE), "mark": torch.zeros(width)}
        table = self.normalized(base["deberta.encoder.rel_embeddings.weight"], "deberta.encoder")
        table = table[len(table) // 2 - MAX_RELATIVE_DISTANCE :][: 2 * MAX_RELATIVE_DISTANCE + 1]
        self.by_distance = {
            name: functional.linear(table, base[f"{name}.weight"], base[f"{name}.bias"])
            .view(len(table), HEADS, -1)
            .permute(1, 2, 0)
            for name in (f"deberta.encoder.layer.{layer}.{part}" for layer in range(LAYERS) for part in PARTS[:2])
        }

    def __call__(self, examples: list[Example]) -> torch.Tensor:
        """The examples have one length."""
        ids = torch.stack([torch.from_numpy(one.encoded.ids) for one in examples])
        marks = torch.cat([torch.from_numpy(one.encoded.marks) for one in examples])
        count, length = ids.shape
        rows, pairs = map(torch.from_numpy, relative_positions(length))
        rows, pairs = slice(rows[0], rows[-1] + 1), pairs.expand(HEADS, count, -1, -1)
        hidden = self.base["deberta.embeddings.word_embeddings.weight"][ids.flatten()]
        hidden = self.normalized(hidden, "deberta.embeddings")
        read = []
        for layer in range(LAYERS):
            prefix = f"deberta.encoder.layer.{layer}"
            if layer == FROZEN_LAYERS:
                hidden = hidden + marks[:, None] * self.tuned["mark"]
            query, key, value = (
                self.linear(hidden, f"{prefix}.{part}").view(len(hidden), HEADS, -1).transpose(0, 1).contiguous()
                for part in PARTS[:3]
            )
            shape = HEADS, count, length, -1
            to_place = (query @ self.by_distance[f"{prefix}.{PARTS[1]}"][..., rows]).view(shape).gather(3, pairs)
            from_place = (key @ self.by_distance[f"{prefix}.{PARTS[0]}"][..., rows]).view(shape).gather(3, pairs.mT)
            scores = (query.view(shape) @ key.view(shape).mT + to_place + from_place.mT) / (3 * key.shape[2]) ** 0.5
            mixed = (scores.softmax(3) @ value.view(shape)).permute(1, 2, 0, 3).reshape(len(hidden), -1)
            hidden = hidden + self.linear(mixed, f"{prefix}.attention.output.dense")
            hidden = self.normalized(hidden, f"{prefix}.attention.output")
            inner = functional.gelu(self.linear(hidden, f"{prefix}.intermediate.dense"))
            hidden = self.normalized(hidden + self.linear(inner, f"{prefix}.output.dense"), f"{prefix}.output")
            read += [hidden] * (layer in HEAD_INPUT_LAYERS)
        outputs = functional.linear(torch.cat(read, 1), self.tuned["head.weight"], self.tuned["head.bias"])
        return outputs.view(count, length, -1)


def loss_of(outputs: torch.Tensor, example: Example) -> torch.Tensor:
    total = outputs.new_zeros(())
    for name, tokens, classes, weight in example.classes:
        logits, wanted = outputs[tokens, OUTPUT_SLICES[name]], torch.tensor(classes)
        if logits.shape[1] == 1:
            losses = functional.binary_cross_entropy_with_logits(logits[:, 0], wanted.float(), reduction="sum")
        else:
            losses = functional.cross_entropy(logits, wanted, reduction="sum")
        total = total + weight * losses
    for name, source, within, token in example.pointers:
        logits = (
            pointer_logits(outputs, name, source)
            if name.endswith(("start", "end"))
            else outputs[:, OUTPUT_SLICES[name]][:, source]
        )
        total = total - 0.25 * logits[within].log_softmax(0)[token - within.start]
    return total


def parts_of(examples: list[Example], rng: random.Random) -> list[list[Example]]:
    """Examples of one length go together, so that nothing is padded."""
    waiting, parts = {}, []
    for example in rng.sample(examples, len(examples)):
        length = len(example.encoded.ids)
        waiting.setdefault(length, []).append(example)
        if len(waiting[length]) >= round(TOKENS_A_PART / length):
            parts.append(waiting.pop(length))
    parts += waiting.values()
    return rng.sample(parts, len(parts))


def train(epochs: int, share: float, new: list[str], rate: float, start: Path | None, output: Path) -> None:
    published = STATEMENT_MODEL
    weights, vocabulary = (
        hf_hub_download(published.repository, name, revision=published.revision) for name in published.sizes
    )
    tokenizer, rng = Tokenizer.from_str(trim_tokenizer(Path(vocabulary).read_text("utf-8"))), random.Random(0)
    model = Model(load_file(weights))
    if start:
        model.load(start)
    drawn = statement_examples.draws(tokenizer, epochs, share, new, rng)
    parts = [part for epoch in drawn for part in parts_of(epoch, rng)]
    model.quantize(parts[:24])
    steps = [parts[at : at + PARTS_A_STEP] for at in range(0, len(parts), PARTS_A_STEP)]
    model.fit(steps, lambda part: sum(map(loss_of, model(part), part)), rate, output, FASTER)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--share", type=float, default=1, help="Of the examples, in each epoch.")
    parser.add_argument("--new", nargs="*", default=[], help="Files to take whole as well, such as 'pairs/hard*'.")
    parser.add_argument("--rate", type=float, default=LEARNING_RATE)
    parser.add_argument("--start", type=Path, help="An adapter to go on from.")
    parser.add_argument("--output", type=Path, default=STATEMENT_MODEL.adapter)
    train(**vars(parser.parse_args()))
