"""The data of an experiment: a published set, a part of it, or made-up rows of its shape."""

import os
import sys
from pathlib import Path

import numpy as np

import pll_jax

# Features and classes.
_PARTIAL = {
    "lost": (108, 16),
    "msrcv2": (48, 23),
    "birdsong": (38, 13),
    "msrcv2-true": (48, 23),
    "fgnet": (262, 78),
    "soccer": (279, 171),
    "yahoo": (163, 219),
}
_TABLES = {
    "glass": (9, 6),
    "ecoli": (7, 8),
    "segment": (19, 7),
    "letter": (16, 26),
    "letter-part": (16, 26),
    "digits": (64, 10),
}
_IMAGES = dict.fromkeys(("mnist", "fashion", "kuzushiji"), (784, 10))
_PHOTOGRAPHS = dict.fromkeys(("cifar10", "cifar10-small"), (8 * 8 * 3, 10))
_MADE_UP_ROWS = 120
_LETTER_PART_ROWS = 2000
_MOST_TEST_ROWS = 2000


def published(name: str) -> pll_jax.Dataset | None:
    """The set, or None after a line that says how to get it."""
    try:
        return _DERIVED[name]() if name in _DERIVED else pll_jax.load_data(name)
    except pll_jax.InputError as error:
        print("Skipping", *str(error).split(), file=sys.stderr)
        return None


def _small_cifar() -> pll_jax.Dataset:
    """The first 14,000 training images with their true labels, and the next 2,000 to test on."""
    file = Path(os.environ.get("PLL_JAX_DATA", ""), "cifar10", "train.npz")
    if file.is_file():
        with np.load(file) as held:
            whole = pll_jax.Dataset(held["images"], held["truth"], held["truth"])
    else:
        whole = pll_jax.load_data("cifar10")
    test = whole.subset(slice(14_000, 16_000))
    return whole.subset(slice(14_000)).replace(name="cifar10-small", test=test)


def _letter_part() -> pll_jax.Dataset:
    return capped(pll_jax.load_data("letter"), _LETTER_PART_ROWS).replace(name="letter-part")


def _msrcv2_with_true_labels() -> pll_jax.Dataset:
    data = pll_jax.load_data("msrcv2")
    exact = data.labels[:, None] == np.arange(data.num_classes)
    return pll_jax.Dataset(data.features, exact, data.labels, name="msrcv2-true")


_DERIVED = {
    "cifar10-small": _small_cifar,
    "letter-part": _letter_part,
    "msrcv2-true": _msrcv2_with_true_labels,
}


def made_up(name: str) -> pll_jax.Dataset:
    """A few rows around class centres, with the features, classes and kind of labels of `name`."""
    features, classes = (_PARTIAL | _TABLES | _IMAGES | _PHOTOGRAPHS)[name]
    random = np.random.default_rng(0)
    centres = random.normal(size=(classes, features))

    def draw(test: pll_jax.Dataset | None) -> pll_jax.Dataset:
        labels = random.integers(classes, size=_MADE_UP_ROWS)
        rows = centres[labels] + random.normal(size=(_MADE_UP_ROWS, features))
        mask = labels[:, None] == np.arange(classes)
        if name in _PARTIAL:
            mask |= random.random(mask.shape) < 1.5 / classes
        if name in _PHOTOGRAPHS:
            rows = (128 + 30 * rows).clip(0, 255).astype(np.uint8).reshape(-1, 8, 8, 3)
        return pll_jax.Dataset(rows, mask, labels, name=f"made-up {name}", test=test)

    return draw(draw(None) if name in _IMAGES | _PHOTOGRAPHS else None)


def capped(data: pll_jax.Dataset, rows: int | None) -> pll_jax.Dataset:
    """At most `rows` rows, drawn at random. A test split stays whole."""
    if rows is None or len(data) <= rows:
        return data
    kept = np.random.default_rng(0).permutation(len(data))[:rows]
    return data.subset(np.sort(kept)).replace(test=data.test)


def shuffled(data: pll_jax.Dataset) -> pll_jax.Dataset:
    """Each row with the labels of another, so that nothing can be learned. A test split stays."""
    order = np.random.default_rng(0).permutation(len(data))
    return data.replace(candidates=data.candidates[order], labels=data.labels[order])


def drawn(data: pll_jax.Dataset, rows: int) -> pll_jax.Dataset:
    """`rows` rows drawn at random, but at most two thirds, with other rows as their test split."""
    order = np.random.default_rng(0).permutation(len(data))
    rows = min(rows, 2 * len(data) // 3)
    test = data.subset(np.sort(order[rows : rows + _MOST_TEST_ROWS]))
    return data.subset(np.sort(order[:rows])).replace(test=test)
