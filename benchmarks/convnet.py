"""`convnet` in the driver against PyTorch, on one core. It needs the extra `benchmarks`.

    taskset -c 0 python -m benchmarks.convnet [--store]

Both sides train on the same images, in turns, and the least CPU time counts. A step's time is what
two more epochs add, so it leaves out what a run does once, such as scoring.
"""

import time
from collections.abc import Callable
from random import Random
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import torch

import pll_jax
from benchmarks import _figures, torch_convnet
from benchmarks.views import pillow_view

_ROWS, _BATCH, _CLASSES, _TURNS = 1920, 64, 10, 3

Training = Callable[[int], Any]  # For so many epochs.


class PlainCNN(nn.Module):
    """The layers of `convnet`, as a user would write them."""

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        for width in (32, 64, 128):
            x = nn.BatchNorm(not train, momentum=0.9)(nn.Conv(width, (3, 3), use_bias=False)(x))
            x = nn.max_pool(nn.relu(x), (2, 2), (2, 2))
        return nn.Dense(_CLASSES)(x.reshape(len(x), -1))


def ours(data: pll_jax.Dataset, name: str, model: Any) -> Training:
    method = pll_jax.method(name, model=model, batch_size=_BATCH, learning_rate=0.01)
    return lambda epochs: pll_jax.train(
        method.with_settings(epochs=epochs, scaling="standard"), data
    )


def with_torch(data: pll_jax.Dataset) -> Training:
    step = torch_convnet.training_step(torch_convnet.network((32, 32, 3), _CLASSES))
    batches = np.arange(len(data)).reshape(-1, _BATCH)
    return lambda epochs: [
        step(_scaled(data.features[rows]), data.labels[rows]) for rows in [*batches] * epochs
    ]


def crdpll_with_torch(data: pll_jax.Dataset) -> Training:
    step = torch_convnet.crdpll_step(torch_convnet.network((32, 32, 3), _CLASSES), data.candidates)
    batches, draws = np.arange(len(data)).reshape(-1, _BATCH), Random(0)

    def view(rows: np.ndarray, name: str) -> np.ndarray:
        return _scaled(np.stack([pillow_view(name)(draws, image) for image in data.features[rows]]))

    return lambda epochs: [
        step([view(rows, "crop"), view(rows, "cutout")], rows) for rows in [*batches] * epochs
    ]


def _scaled(pixels: np.ndarray) -> np.ndarray:
    return (pixels.astype(np.float32) - 128) / 64


def _cpu_seconds(train: Training, epochs: int) -> float:
    began = time.process_time()
    train(epochs)
    return time.process_time() - began


def main() -> None:
    figures = _figures.Figures("convnet", _figures.parser(__doc__).parse_args().store)
    torch.set_num_threads(1)
    random = np.random.default_rng(0)
    images = random.integers(256, size=(_ROWS, 32, 32, 3), dtype=np.uint8)
    labels = random.integers(_CLASSES, size=_ROWS)
    data = pll_jax.corrupt(pll_jax.Dataset(images, labels, labels), "binomial:0.5")
    cases = {
        "convnet": (ours(data, "cc", "convnet"), with_torch(data)),
        "a plain flax module": (ours(data, "cc", PlainCNN()), with_torch(data)),
        "crdpll, with its views": (ours(data, "crdpll", "convnet"), crdpll_with_torch(data)),
    }
    for name, sides in cases.items():
        turns = [[[_cpu_seconds(side, n) for side in sides] for n in (1, 3)] for _ in range(_TURNS)]
        short, long = np.min(turns, axis=0)
        own, other = 1000 * (long - short) / (2 * _ROWS // _BATCH)
        times = {"ours, ms": own, "PyTorch, ms": other, "ratio": own / other}
        figures.add(name, times | {"compiling, s": turns[0][0][0] - short[0]})


if __name__ == "__main__":
    main()
