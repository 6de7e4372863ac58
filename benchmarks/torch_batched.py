"""The strongest baseline: a whole PLL-BC sweep in PyTorch, as one compiled step.

All settings share a batch. Their weights are stacked, so a layer is one matmul with the rows last.
The gradient is written out, and `torch.compile` fuses all that lies between the matmuls.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

_NORM_MOMENTUM, _NORM_EPSILON = 0.1, 1e-5
_HAS_ONEDNN = torch.backends.mkldnn.is_available()


class Layer(NamedTuple):
    weight: Tensor  # (settings, outputs, inputs)
    bias: Tensor  # (settings, outputs, 1)
    scale: Tensor | None = None  # Of batch norm, which the last layer lacks.


class Rates(NamedTuple):
    """Each is (settings, 1, 1)."""

    learning_rate: Tensor
    weight_decay: Tensor
    momentum: Tensor
    temperature: Tensor


@torch.library.custom_op("benchmarks::onednn_linear", mutates_args=())
def onednn_linear(left: Tensor, right: Tensor) -> Tensor:
    """left @ right.T. The compiler takes oneDNN's own operator for constant weights only."""
    return torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], "")


onednn_linear.register_fake(lambda left, right: left.new_empty(len(left), len(right)))


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """Through oneDNN where PyTorch has it: on AMD's processors the default, MKL, is far slower."""
    return onednn_linear(left, right.T) if _HAS_ONEDNN else left @ right


def product(weight: Tensor, inputs: Tensor) -> Tensor:
    """For each setting. Inputs that all of them share need one plain matmul."""
    if inputs.ndim == 3 and len(inputs) > 1:
        return weight @ inputs
    return matmul(weight.flatten(0, 1), inputs.flatten(0, -2)).unflatten(0, weight.shape[:2])


def loss_gradient(logits: Tensor, inside: Tensor, temperature: Tensor) -> Tensor:
    """Of the summed loss. `inside` is 0 or 1 in floats, which vectorise better than booleans."""
    outside, sharpened = 1 - inside, logits * (1 / temperature)
    top_in = (sharpened - 1e30 * outside).amax(1, keepdim=True)
    top_out = (sharpened - 1e30 * inside).amax(1, keepdim=True)
    odds = (sharpened - inside * top_in - outside * top_out).exp()
    sum_in, sum_out = ((odds * side).sum(1, keepdim=True) for side in (inside, outside))
    signed = odds * (outside * (1 / sum_out.clamp(min=1)) - inside * (1 / sum_in))
    return signed * ((signed * logits).sum(1, keepdim=True).sigmoid() * (sum_out > 0))


def step(
    layers: list[Layer],
    velocities: list[Layer],
    statistics: list[tuple[Tensor, Tensor]],
    rates: Rates,
    data: tuple[Tensor, Tensor],
    rows: Tensor,
    batch_size: int,
) -> None:
    """One step of SGD with momentum for all settings, in place."""
    inputs, normalised = [data[0][rows].T], []
    for layer, kept in zip(layers[:-1], statistics, strict=True):
        sums = product(layer.weight, inputs[-1])
        mean = sums.mean(2, keepdim=True)
        variance = ((sums * sums).mean(2, keepdim=True) - mean * mean).clamp(min=0)
        for old, new in zip(kept, (mean, variance), strict=True):
            old.lerp_(new, _NORM_MOMENTUM)
        factor = (variance + _NORM_EPSILON).rsqrt()
        normalised.append(((sums - mean) * factor, factor))
        inputs.append((normalised[-1][0] * layer.scale + layer.bias).relu())
    logits = product(layers[-1].weight, inputs[-1]) + layers[-1].bias
    inside = data[1][rows].T.contiguous()
    slope = loss_gradient(logits, inside, rates.temperature) * (1 / batch_size)

    for depth in reversed(range(len(layers))):
        layer, of_bias, of_scale = layers[depth], slope.sum(2, keepdim=True), None
        if layer.scale is not None:
            unit, factor = normalised[depth]
            of_scale = (slope * unit).sum(2, keepdim=True)
            slope = (slope - (of_bias + unit * of_scale) * (1 / len(rows))) * (layer.scale * factor)
        gradients = (product(slope, inputs[depth].mT), of_bias, of_scale)
        if depth:
            slope = product(layer.weight.mT, slope) * (inputs[depth] > 0)
        for value, velocity, gradient in zip(layer, velocities[depth], gradients, strict=True):
            if value is not None:
                velocity.mul_(rates.momentum).add_(gradient + rates.weight_decay * value)
                value.sub_(rates.learning_rate * velocity)


# The wrapper in C++ and the unchecked indices spare a call from Python and a test for each kernel.
_OPTIONS = {"cpp_wrapper": True, "assert_indirect_indexing": False, "size_asserts": False}
compiled_step = torch.compile(step, dynamic=False, fullgraph=True, options=_OPTIONS)
torch._dynamo.config.recompile_limit = 64  # Each case and each size of batch compiles once.


@torch.no_grad()
def fit(
    features: np.ndarray,
    candidates: np.ndarray,
    settings: list[dict[str, Any]],
    take_step: Callable[..., None] = compiled_step,
) -> Callable[[np.ndarray], np.ndarray]:
    """Train settings that differ in their `Rates`; return a function from rows to their classes."""
    data = torch.tensor(features), torch.tensor(candidates, dtype=torch.float32)
    common, count = settings[0], len(settings)
    hidden = common["hidden"] if common["model"] == "mlp" else ()
    layers = []
    for before, after in itertools.pairwise([features.shape[1], *hidden, candidates.shape[1]]):
        weight = torch.empty(count, after, before).uniform_(-1, 1) * (6 / (before + after)) ** 0.5
        scale = torch.ones(count, after, 1) if len(layers) < len(hidden) else None
        layers.append(Layer(weight, torch.zeros(count, after, 1), scale))
    velocities = [Layer(*(x if x is None else torch.zeros_like(x) for x in y)) for y in layers]
    statistics = [(torch.zeros(count, width, 1), torch.ones(count, width, 1)) for width in hidden]
    rates = Rates(*(torch.tensor([[[each[key]]] for each in settings]) for key in Rates._fields))

    for epoch in range(1, common["epochs"] + 1):
        for rows in torch.randperm(len(features)).split(common["batch_size"]):
            take_step(layers, velocities, statistics, rates, data, rows, common["batch_size"])
        if epoch % common["halve_every"] == 0:
            rates.learning_rate.div_(2)

    def predict(rows: np.ndarray) -> np.ndarray:
        values = torch.tensor(rows).T
        for layer, (mean, variance) in zip(layers[:-1], statistics, strict=True):
            unit = (product(layer.weight, values) - mean) * (variance + _NORM_EPSILON).rsqrt()
            values = (unit * layer.scale + layer.bias).relu()
        return (product(layers[-1].weight, values) + layers[-1].bias).argmax(dim=1).numpy()

    return predict
