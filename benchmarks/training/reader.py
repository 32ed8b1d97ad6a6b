"""Train the reader's adapter on data/lives/train, and write it into the package. Its head has four more outputs."""

import argparse
import random
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from lives import read_lives
from peers import default_embedder
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch.nn import functional
from training.adapters import Adapted
from training.reader_examples import Example, Examples

from stilltrue.models.onnx_graph import ATTENTION_HEAD_SIZE
from stilltrue.models.reader.encoding import EncodedPassages, encode
from stilltrue.models.reader.files import READER_MODEL
from stilltrue.models.reader.model import SPAN_ROLES

RANK, LAYERS, FROZEN_LAYERS = 24, 6, 1
LEARNING_RATE, EXAMPLES_A_STEP = 1e-3, 16
PARTS = (
    *("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"),
    *("intermediate.dense", "output.dense"),
)


class Model(Adapted):
    def __init__(self, base: dict[str, torch.Tensor]) -> None:
        names = (f"roberta.encoder.layer.{layer}.{part}" for layer in range(FROZEN_LAYERS, LAYERS) for part in PARTS)
        super().__init__(base, names, RANK, 1e-5)
        for part in ("weight", "bias"):
            spans = base[f"qa_outputs.{part}"]
            self.tuned[f"head.{part}"] = torch.cat([spans, torch.zeros(len(SPAN_ROLES), *spans.shape[1:])])

    def __call__(self, encoded: EncodedPassages) -> torch.Tensor:
        prefix, mask = "roberta.embeddings", torch.from_numpy(encoded.mask)
        hidden = self.base[f"{prefix}.word_embeddings.weight"][encoded.ids]
        hidden = hidden + self.base[f"{prefix}.position_embeddings.weight"][encoded.positions]
        hidden = self.normalized(hidden + self.base[f"{prefix}.token_type_embeddings.weight"], prefix)
        for layer in range(LAYERS):
            prefix = f"roberta.encoder.layer.{layer}"
            query, key, value = (
                self.linear(hidden, f"{prefix}.{part}").view(1, len(hidden), -1, ATTENTION_HEAD_SIZE).transpose(1, 2)
                for part in PARTS[:3]
            )
            mixed = functional.scaled_dot_product_attention(query, key, value, mask).transpose(1, 2)
            mixed = self.linear(mixed.reshape(len(hidden), -1), f"{prefix}.attention.output.dense")
            hidden = self.normalized(hidden + mixed, f"{prefix}.attention.output")
            inner = functional.gelu(self.linear(hidden, f"{prefix}.intermediate.dense"))
            hidden = hidden + self.linear(inner, f"{prefix}.output.dense")
            hidden = self.normalized(hidden, f"{prefix}.output")
        return functional.linear(hidden, self.tuned["head.weight"], self.tuned["head.bias"])


def encoded_of(tokenizer: Tokenizer, example: Example) -> EncodedPassages:
    given = [target.passage for target in example.targets]
    return encode(tokenizer, example.question, given, follows_first=example.follows_first)


def loss_of(logits: torch.Tensor, encoded: EncodedPassages, example: Example) -> torch.Tensor:
    """Whether the passage answers, where, and in which role."""
    total = logits.new_zeros(())
    for segment, target in zip(encoded.segments, example.targets, strict=True):
        own = logits[segment.first : segment.first + len(segment.offsets)]
        evidence = (own[:, :2].logsumexp(0) - logits[segment.null, :2]).mean()
        total = total + target.weight * functional.softplus(-evidence if target.spans else evidence)
        places = own[:, :2].log_softmax(0)
        for start, end, role in target.spans:
            inside = [at for at, (first, last) in enumerate(segment.offsets) if first < end and start < last]
            if inside:
                roles = own[inside, 2:].log_softmax(1)[:, role]
                found = (places[inside[0], 0] + places[inside[-1], 1]) / 2 + (roles[0] + roles.mean()) / 2
                total = total - found / len(target.spans)
    return total


def train(epochs: int, start: Path | None, output: Path) -> None:
    weights, vocabulary = (
        hf_hub_download(READER_MODEL.repository, name, revision=READER_MODEL.revision) for name in READER_MODEL.sizes
    )
    model, tokenizer, rng = Model(load_file(weights)), Tokenizer.from_file(vocabulary), random.Random(0)
    if start:
        model.load(start)
    lives = [Examples(life, default_embedder()) for life in read_lives("train")]
    examples = []
    for _ in range(epochs):
        drawn = [example for life in lives for example in life.draw(rng)]
        examples += rng.sample(drawn, len(drawn))
    model.quantize([encoded_of(tokenizer, example) for example in examples[:16]])
    batches = (examples[at : at + EXAMPLES_A_STEP] for at in range(0, len(examples), EXAMPLES_A_STEP))
    steps = [sorted(batch, key=lambda example: -len(example.targets)) for batch in batches]

    def loss(example: Example) -> torch.Tensor:
        encoded = encoded_of(tokenizer, example)
        return loss_of(model(encoded), encoded, example)

    model.fit(steps, loss, LEARNING_RATE, output, {})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--start", type=Path, help="An adapter to go on from.")
    parser.add_argument("--output", type=Path, default=READER_MODEL.adapter)
    train(**vars(parser.parse_args()))
