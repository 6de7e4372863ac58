"""Peak memory of a linear model's fit to 50,000 uint8 images of CIFAR's size.

python -m benchmarks.image_memory [--store]
"""

import time

import numpy as np

import pll_jax
from benchmarks import _figures
from benchmarks.growth import peak_gigabytes

if __name__ == "__main__":
    figures = _figures.Figures("image_memory", _figures.parser(__doc__).parse_args().store)
    random = np.random.default_rng(0)
    images = random.integers(256, size=(50_000, 32, 32, 3), dtype=np.uint8)
    labels = random.integers(10, size=len(images))
    data = pll_jax.corrupt(pll_jax.Dataset(images, labels, labels), "binomial:0.5")
    began = time.perf_counter()
    pll_jax.PLLBCClassifier(epochs=2).fit(data.features, data.candidates).predict(images)
    figures.add("linear", {"peak, GB": peak_gigabytes(), "seconds": time.perf_counter() - began})
