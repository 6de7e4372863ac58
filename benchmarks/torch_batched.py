"""The strongest baseline: a whole PLL-BC sweep in PyTorch, as one compiled step.

The settings of a seed share a batch. Their weights are stacked, so a layer is one matmul with the
rows last. The gradient is written out, and `torch.compile` fuses all that lies between the matmuls.
On a GPU all seeds train at once, and a whole epoch is replayed as one CUDA graph.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from benchmarks.torch_loop import Trained, finished

_NORM_MOMENTUM, _NORM_EPSILON = 0.1, 1e-5
_HAS_ONEDNN = torch.backends.mkldnn.is_available()


class Layer(NamedTuple):
    weight: Tensor  # (runs, outputs, inputs); the runs of a seed lie together.
    bias: Tensor  # (runs, outputs, 1)
    scale: Tensor | None = None  # Of batch norm, which the last layer lacks.


class Rates(NamedTuple):
    """Each is (runs, 1, 1)."""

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
    return onednn_linear(left, right.T) if _HAS_ONEDNN and left.is_cpu else left @ right


def product(weight: Tensor, inputs: Tensor) -> Tensor:
    """For each run. The weights of runs that share their inputs stack into one matrix."""
    stacked = weight.reshape(len(inputs), -1, weight.shape[2])
    sums = stacked @ inputs if len(inputs) > 1 else matmul(stacked[0], inputs[0])
    return sums.view(*weight.shape[:2], -1)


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
    """One step of SGD with momentum for all runs, in place, on (seeds, batch) `rows`."""
    inputs, normalised = [data[0][rows].mT], []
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
    inside = data[1][rows].mT.contiguous()
    if len(rows) > 1:
        inside = inside[:, None].expand(-1, len(logits) // len(rows), -1, -1).flatten(0, 1)
    slope = loss_gradient(logits, inside, rates.temperature) * (1 / batch_size)

    for depth in reversed(range(len(layers))):
        layer, of_bias, of_scale = layers[depth], slope.sum(2, keepdim=True), None
        if layer.scale is not None:
            unit, factor = normalised[depth]
            of_scale = (slope * unit).sum(2, keepdim=True)
            mean = (of_bias + unit * of_scale) * (1 / rows.shape[1])
            slope = (slope - mean) * (layer.scale * factor)
        gradients = (product(slope, inputs[depth].mT), of_bias, of_scale)
        if depth:
            slope = product(layer.weight.mT, slope) * (inputs[depth] > 0)
        for value, velocity, gradient in zip(layer, velocities[depth], gradients, strict=True):
            if value is not None:
                velocity.mul_(rates.momentum).add_(gradient + rates.weight_decay * value)
                value.sub_(rates.learning_rate * velocity)


torch._dynamo.config.recompile_limit = 64  # Each case and each size of batch compiles once.


@functools.cache
def compiled_step(device: str) -> Callable[..., None]:
    """Unchecked indices spare a test for each kernel, and the wrapper in C++ a call from Python."""
    options = {"assert_indirect_indexing": False, "size_asserts": False}
    options["cpp_wrapper"] = device == "cpu"  # A CUDA graph makes no calls.
    return torch.compile(step, dynamic=False, fullgraph=True, options=options)


def recorded(work: Callable[[], None], state: list[Tensor]) -> Callable[[], None]:
    """`work` as a CUDA graph. Recording needs a warm-up, whose changes to `state` are undone."""
    before, side = [each.clone() for each in state], torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        work()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    for each, value in zip(state, before, strict=True):
        each.copy_(value)
    return graph.replay


def shuffled(rows: int, seeds: int, device: str) -> Tensor:
    """An order of the rows for each seed."""
    if device == "cpu":
        return torch.stack([torch.randperm(rows) for _ in range(seeds)])
    return torch.rand(seeds, rows, device=device).argsort(dim=1)


@torch.no_grad()
def fit(
    features: np.ndarray,
    candidates: np.ndarray,
    settings: list[dict[str, Any]],
    *,
    seeds: int = 1,
    device: str = "cpu",
) -> Trained:
    """Train settings that differ in their `Rates`, each with so many seeds."""
    tensor = functools.partial(torch.tensor, dtype=torch.float32, device=device)
    filled = functools.partial(torch.full, dtype=torch.float32, device=device)
    data, common, runs = (tensor(features), tensor(candidates)), settings[0], settings * seeds
    hidden = common["hidden"] if common["model"] == "mlp" else ()
    layers = []
    for before, after in itertools.pairwise([features.shape[1], *hidden, candidates.shape[1]]):
        limit, column = (6 / (before + after)) ** 0.5, (len(runs), after, 1)
        weight = filled((len(runs), after, before), 0).uniform_(-limit, limit)
        scale = filled(column, 1) if len(layers) < len(hidden) else None
        layers.append(Layer(weight, filled(column, 0), scale))
    velocities = [Layer(*(x if x is None else torch.zeros_like(x) for x in y)) for y in layers]
    statistics = [(torch.zeros_like(x.bias), torch.ones_like(x.bias)) for x in layers[:-1]]
    rates = Rates(*(tensor([[[each[key]]] for each in runs]) for key in Rates._fields))
    take_step, size = compiled_step(device), common["batch_size"]

    def epoch() -> None:
        for rows in shuffled(len(features), seeds, device).split(size, dim=1):
            take_step(layers, velocities, statistics, rates, data, rows, size)

    state = [x for part in (*layers, *velocities, *statistics) for x in part if x is not None]
    take_epoch = epoch if device == "cpu" else recorded(epoch, state)
    began = finished(device)
    for number in range(1, common["epochs"] + 1):
        take_epoch()
        if number % common["halve_every"] == 0:
            rates.learning_rate.div_(2)
    seconds = finished(device) - began

    def predict(rows: np.ndarray) -> np.ndarray:
        values = tensor(rows).T[None]
        for layer, (mean, variance) in zip(layers[:-1], statistics, strict=True):
            unit = (product(layer.weight, values) - mean) * (variance + _NORM_EPSILON).rsqrt()
            values = (unit * layer.scale + layer.bias).relu()
        return (product(layers[-1].weight, values) + layers[-1].bias).argmax(dim=1).cpu().numpy()

    return Trained(seconds, predict)
