"""Train the reader's adapter on data/lives/train, and write it into the package.

The adapter is a low-rank update (LoRA) of the upper layers, and a head with four more outputs. The frozen weights
multiply in 8 bits, forward and backward. That doubles the speed on a CPU, and the adapter learns on the arithmetic that
it will run on. Each core takes its own examples.
"""

import argparse
import random
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from lives import read_lives
from peers import default_embedder
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch.nn import functional
from training.reader_examples import Example, Examples

from stilltrue.models.embedder import CORES
from stilltrue.models.reader import files
from stilltrue.models.reader.convert import HEAD_SIZE
from stilltrue.models.reader.encoding import Encoded, encode
from stilltrue.models.reader.model import ROLES

RANK, LAYERS, FROZEN_LAYERS = 24, 6, 1
LEARNING_RATE, WARM_UP_STEPS, EXAMPLES_A_STEP = 1e-3, 20, 16
PARTS = (
    *("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"),
    *("intermediate.dense", "output.dense"),
)


def packed(weight: torch.Tensor) -> object:
    scales, zeros = weight.abs().amax(1).clamp(min=1e-8) / 63, torch.zeros(len(weight), dtype=torch.long)
    return torch.ops.quantized.linear_prepack(torch.quantize_per_channel(weight, scales, zeros, 0, torch.qint8), None)


class FrozenProduct(torch.autograd.Function):
    @staticmethod
    def forward(context, inputs, weight, transposed):
        context.transposed = transposed
        return torch.ops.quantized.linear_dynamic(inputs, weight, False)

    @staticmethod
    def backward(context, gradient):
        # Gradients differ by orders of magnitude between tokens, so each token gets the whole range.
        sizes = gradient.abs().amax(1, keepdim=True).clamp(min=1e-20)
        return torch.ops.quantized.linear_dynamic(gradient / sizes, context.transposed, False) * sizes, None, None


class Model:
    def __init__(self, base: dict[str, torch.Tensor]) -> None:
        self.base, self.tuned, self.scales, self.packed, self.largest = base, {}, {}, {}, {}
        for layer in range(FROZEN_LAYERS, LAYERS):
            for part in PARTS:
                name = f"roberta.encoder.layer.{layer}.{part}"
                outputs, inputs = base[f"{name}.weight"].shape
                self.tuned[f"{name}.down"] = torch.randn(RANK, inputs) / inputs**0.5
                self.tuned[f"{name}.up"] = torch.zeros(outputs, RANK)
        for part in ("weight", "bias"):
            spans = base[f"qa_outputs.{part}"]
            self.tuned[f"head.{part}"] = torch.cat([spans, torch.zeros(len(ROLES), *spans.shape[1:])])
        for tensor in self.tuned.values():
            tensor.requires_grad_()

    def quantize(self, samples: list[Encoded]) -> None:
        """Share each input's range between the input and the weights, as SmoothQuant does (Xiao and others, 2023)."""
        with torch.no_grad():
            for sample in samples:
                self(sample)
        for name, largest in self.largest.items():
            scale = (largest / largest.median()).clamp(min=1).sqrt().half().float()
            weight = self.base[f"{name}.weight"] * scale
            self.scales[name], self.packed[name] = scale, (packed(weight), packed(weight.T.contiguous()))

    def __call__(self, encoded: Encoded) -> torch.Tensor:
        prefix, mask = "roberta.embeddings", torch.from_numpy(encoded.mask)
        hidden = self.base[f"{prefix}.word_embeddings.weight"][encoded.ids]
        hidden = hidden + self.base[f"{prefix}.position_embeddings.weight"][encoded.positions]
        hidden = self.normalized(hidden + self.base[f"{prefix}.token_type_embeddings.weight"], prefix)
        for layer in range(LAYERS):
            prefix = f"roberta.encoder.layer.{layer}"
            query, key, value = (
                self.linear(hidden, f"{prefix}.{part}").view(1, len(hidden), -1, HEAD_SIZE).transpose(1, 2)
                for part in PARTS[:3]
            )
            mixed = functional.scaled_dot_product_attention(query, key, value, mask).transpose(1, 2)
            mixed = self.linear(mixed.reshape(len(hidden), -1), f"{prefix}.attention.output.dense")
            hidden = self.normalized(hidden + mixed, f"{prefix}.attention.output")
            inner = functional.gelu(self.linear(hidden, f"{prefix}.intermediate.dense"))
            hidden = hidden + self.linear(inner, f"{prefix}.output.dense")
            hidden = self.normalized(hidden, f"{prefix}.output")
        return functional.linear(hidden, self.tuned["head.weight"], self.tuned["head.bias"])

    def linear(self, inputs: torch.Tensor, name: str) -> torch.Tensor:
        if name in self.packed:
            outputs = FrozenProduct.apply(inputs / self.scales[name], *self.packed[name])
        else:
            self.largest[name] = torch.maximum(inputs.abs().amax(0), self.largest.get(name, torch.tensor(1e-3)))
            outputs = inputs @ self.base[f"{name}.weight"].T
        outputs = outputs + self.base[f"{name}.bias"]
        if f"{name}.up" in self.tuned:
            outputs = torch.addmm(outputs, inputs @ self.tuned[f"{name}.down"].T, self.tuned[f"{name}.up"].T)
        return outputs

    def normalized(self, hidden: torch.Tensor, name: str) -> torch.Tensor:
        weight, bias = (self.base[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(hidden, weight.shape, weight, bias, 1e-5)

    def load(self, path: Path) -> None:
        arrays = np.load(path)
        self.tuned = {name: torch.from_numpy(arrays[name]).float().requires_grad_() for name in self.tuned}

    def save(self, path: Path) -> None:
        arrays = self.tuned | {f"{name}.input_scale": scale for name, scale in self.scales.items()}
        np.savez_compressed(path, **{name: tensor.detach().half().numpy() for name, tensor in arrays.items()})


def encoded_of(tokenizer: Tokenizer, example: Example) -> Encoded:
    given = [target.passage for target in example.targets]
    return encode(tokenizer, example.question, given, follows_first=example.follows_first)


def loss_of(logits: torch.Tensor, encoded: Encoded, example: Example) -> torch.Tensor:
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
    warnings.filterwarnings("ignore", ".*quantized tensor creation")
    torch.manual_seed(0)
    torch.set_num_threads(1)
    weights, vocabulary = (hf_hub_download(files.REPOSITORY, name, revision=files.REVISION) for name in files.SIZES)
    model, tokenizer, rng = Model(load_file(weights)), Tokenizer.from_file(vocabulary), random.Random(0)
    if start:
        model.load(start)
    lives = [Examples(life, default_embedder()) for life in read_lives("train")]
    examples = []
    for _ in range(epochs):
        drawn = [example for life in lives for example in life.draw(rng)]
        examples += rng.sample(drawn, len(drawn))
    model.quantize([encoded_of(tokenizer, example) for example in examples[:16]])
    tuned = list(model.tuned.values())
    optimizer = torch.optim.AdamW(tuned, LEARNING_RATE, betas=(0.9, 0.98), weight_decay=0.01)

    def gradients(example: Example) -> tuple[float, tuple[torch.Tensor, ...]]:
        encoded = encoded_of(tokenizer, example)
        loss = loss_of(model(encoded), encoded, example)
        return loss.item() / len(example.targets), torch.autograd.grad(loss, tuned)

    steps, began, losses = len(examples) // EXAMPLES_A_STEP, time.monotonic(), []
    with ThreadPoolExecutor(CORES, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        for step in range(steps):
            batch = examples[step * EXAMPLES_A_STEP : (step + 1) * EXAMPLES_A_STEP]
            results = list(pool.map(gradients, sorted(batch, key=lambda example: -len(example.targets))))
            for place, tensor in enumerate(tuned):
                tensor.grad = sum(found[place] for _, found in results)
            torch.nn.utils.clip_grad_norm_(tuned, 1.0)
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / WARM_UP_STEPS, 1 - step / steps)
            optimizer.step()
            losses += [loss for loss, _ in results]
            if step % 25 == 24 or step == steps - 1:
                print(
                    f"Step {step + 1} of {steps}: loss {np.mean(losses):.3f}, {time.monotonic() - began:.0f} s",
                    flush=True,
                )
                losses.clear()
                model.save(output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--start", type=Path, help="An adapter to go on from.")
    parser.add_argument("--output", type=Path, default=files.ADAPTER)
    train(**vars(parser.parse_args()))
