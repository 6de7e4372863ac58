"""A process's own memory while it trains on 2 GB of memory-mapped images. It needs Linux.

    python -m benchmarks.mapped_images [--store]

The file is made in the temporary folder, and deleted. The pages of it that the system caches are
not the process's own, and are not counted. Each case has a fresh process, and trains for an epoch.
"""

import math
import multiprocessing
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor, wait
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import _figures

_BYTES, _CLASSES, _BLOCK = 2 * 10**9, 10, 500
_CASES = {
    "linear, 32 x 32": (32, {"model": "linear", "learning_rate": 1e-3}),
    "mlp, 224 x 224": (224, {"model": "mlp", "hidden": "32", "batch_size": 64}),
    "convnet, 32 x 32": (32, {"model": "convnet", "batch_size": 64, "learning_rate": 0.01}),
}


def write_images(path: Path, side: int) -> None:
    """Noise, in which row i of the file is brighter at a height that tells its class, i mod 10."""
    random, shape = np.random.default_rng(0), (side, side, 3)
    count = _BLOCK * math.ceil(_BYTES / math.prod(shape) / _BLOCK)
    images = np.lib.format.open_memmap(path, "w+", np.uint8, (count, *shape))
    bands = np.arange(side) * _CLASSES // side == np.arange(_BLOCK)[:, None] % _CLASSES
    for block in images.reshape(-1, _BLOCK, *shape):
        block[:] = random.integers(224, size=block.shape, dtype=np.uint8)
        block[bands] += 32


def train(path: Path, settings: dict[str, Any]) -> dict[str, float]:
    """The time, and the accuracy on the first rows."""
    began = _figures.clock()
    import pll_jax

    images = np.load(path, mmap_mode="r")
    labels = np.arange(len(images)) % _CLASSES
    data = pll_jax.corrupt(pll_jax.Dataset(images, labels), "binomial:0.3")
    runs = pll_jax.train(pll_jax.method("proden", epochs=1, **settings), data)
    right = runs.predict_proba(images[:100]).argmax(axis=-1) == labels[:100]
    return {"seconds": _figures.clock() - began, "accuracy": 100 * right.mean()}


def own_gigabytes(process: int) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return 1024e-9 * sum(map(int, re.findall(r"(?:RssAnon|RssShmem|VmSwap):\s+(\d+)", status)))


def measure(side: int, settings: dict[str, Any]) -> dict[str, float]:
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, context) as pool:
        write_images(path := Path(folder, "images.npy"), side)
        task, peak = pool.submit(train, path, settings), 0.0
        (child,) = multiprocessing.active_children()
        while not wait([task], timeout=0.005).done:
            peak = max(peak, own_gigabytes(child.pid))
        return {"file, GB": path.stat().st_size / 1e9, "own peak, GB": peak, **task.result()}


if __name__ == "__main__":
    parser = _figures.parser(__doc__)
    parser.add_argument("--models", default="linear,mlp,convnet")
    options = parser.parse_args()
    figures = _figures.Figures("mapped_images", options.store)
    for case, (side, settings) in _CASES.items():
        if settings["model"] in options.models.split(","):
            figures.add(case, measure(side, settings))
