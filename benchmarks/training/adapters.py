"""What the trainers of the reader and the statement model share: a low-rank adapter (LoRA) on frozen weights.

The frozen weights multiply in 8 bits, forward and backward. That doubles the speed on a CPU, and the adapter learns on
the arithmetic that it will run on. Each core takes its own examples.
"""

import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from stilltrue.models.embedders.protocol import CPU_CORES

WARM_UP_STEPS = 20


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


class Adapted:
    """A subclass adds the forward pass, as `__call__`, and its head."""

    def __init__(self, base: dict[str, torch.Tensor], adapted: Iterable[str], rank: int, epsilon: float) -> None:
        warnings.filterwarnings("ignore", ".*quantized tensor creation")
        torch.manual_seed(0)
        torch.set_num_threads(1)
        self.base, self.epsilon, self.tuned, self.scales, self.packed, self.largest = base, epsilon, {}, {}, {}, {}
        for name in adapted:
            outputs, inputs = base[f"{name}.weight"].shape
            self.tuned[f"{name}.down"] = torch.randn(rank, inputs) / inputs**0.5
            self.tuned[f"{name}.up"] = torch.zeros(outputs, rank)

    def quantize(self, samples: list) -> None:
        """Share each input's range between the input and the weights, as SmoothQuant does (Xiao and others, 2023)."""
        with torch.no_grad():
            for sample in samples:
                self(sample)
        for name, largest in self.largest.items():
            scale = (largest / largest.median()).clamp(min=1).sqrt().half().float()
            weight = self.base[f"{name}.weight"] * scale
            self.scales[name], self.packed[name] = scale, (packed(weight), packed(weight.T.contiguous()))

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
        return functional.layer_norm(hidden, weight.shape, weight, bias, self.epsilon)

    def load(self, path: Path) -> None:
        arrays = np.load(path)
        self.tuned = {name: torch.from_numpy(arrays[name]).float() for name in self.tuned}

    def save(self, path: Path) -> None:
        arrays = self.tuned | {f"{name}.input_scale": scale for name, scale in self.scales.items()}
        np.savez_compressed(path, **{name: tensor.detach().half().numpy() for name, tensor in arrays.items()})

    def fit(
        self,
        steps: Sequence[Sequence],
        loss_of: Callable[..., torch.Tensor],
        rate: float,
        output: Path,
        faster: dict[str, float],
    ) -> None:
        """The cores share a step's parts, and `loss_of` takes one. `faster` has factors of the rate, by ending."""
        tuned = [tensor.requires_grad_() for tensor in self.tuned.values()]
        factors = {name: next((faster[end] for end in faster if name.endswith(end)), 1) for name in self.tuned}
        groups = [
            {"params": [self.tuned[name] for name in factors if factors[name] == factor], "factor": factor}
            for factor in sorted(set(factors.values()))
        ]
        optimizer = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), weight_decay=0.01, fused=True)

        def gradients(part: object) -> tuple[float, tuple[torch.Tensor, ...]]:
            loss = loss_of(part)
            return loss.item(), torch.autograd.grad(loss, tuned, materialize_grads=True)

        began, losses = time.monotonic(), []
        with ThreadPoolExecutor(CPU_CORES, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            for step, parts in enumerate(steps, 1):
                results = list(pool.map(gradients, parts))
                for place, tensor in enumerate(tuned):
                    tensor.grad = sum(found[place] for _, found in results)
                torch.nn.utils.clip_grad_norm_(tuned, 1.0)
                for group in optimizer.param_groups:
                    group["lr"] = rate * group["factor"] * min(step / WARM_UP_STEPS, 1 - (step - 1) / len(steps))
                optimizer.step()
                losses += [loss for loss, _ in results]
                if step % 50 == 0 or step == len(steps):
                    seconds = time.monotonic() - began
                    print(f"Step {step} of {len(steps)}: loss {np.mean(losses):.3f}, {seconds:.0f} s", flush=True)
                    losses.clear()
                    self.save(output)
