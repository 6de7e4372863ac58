"""What `auto` tries, and on how many rows its budget lets each setting train."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.methods.registry import method

BALANCE = 0.5

_LOSS = "proden"  # It keeps beliefs, so a network can be balanced as its rivals are.
_LEAST_SETTINGS = 3
_WIDE = 400  # Past so many features, city-block distances cost too much: they are no matmul.
_WIDE_AND_SPARSE = 2000  # Past so many, a kernel's dense copy of sparse rows would be too large.
# On a smaller table, compiling a network would take most of the time.
_ROWS_TO_COMPILE, _CELLS_TO_COMPILE = 1000, 100_000
_FEATURES_FOR_A_LINEAR_MODEL = 64  # With fewer, a smooth kernel does all that it can.
_MANY_ROWS = 6000  # From here on kernels are of low rank, and networks catch up.
_EXAMPLES_SEEN = 3e5  # By a linear network in one fit, whatever the number of rows.

LEAST_ROWS = 1500  # No budget cuts a fit to fewer.
_FITS = 8  # The budget is shared among so many fits of full size.
_TREE_CELLS_A_SECOND = 1e6  # Filled cells x classes that one core boosts.
_KERNEL_ROWS_A_SECOND = 1300
_PIXELS_A_SECOND = 1.5e6  # That one core trains a convnet on.
_FITS_OF_A_CONVNET, _MOST_EPOCHS, _EPOCHS_FOR_VIEWS = 5, 60, 20
_LEAST_SIDE = 16  # In smaller images there is little to convolve.


def portfolio(data: Dataset, budget: float, balance: float = 0.0) -> list[Any]:
    """One setting for each second of `budget`, unlike ones first."""
    width, is_sparse = data.num_features, not isinstance(data.features, np.ndarray)
    stays_sparse = bool(data.word_spans) or (is_sparse and width > _WIDE_AND_SPARSE)

    # Weighed votes have had the features' say, which further rounds would count again.
    relabelling = {"balance": balance, **({"rounds": 0} if data.votes else {})}

    def kernel(scaling: str, kind: str, gamma: float) -> Any:
        if stays_sparse:
            return None
        kind = "rbf" if width > _WIDE else kind
        return method("loo-kernel", scaling=scaling, kernel=kind, gamma=gamma, **relabelling)

    def linear(ridge: float) -> Any:
        return method("loo-linear", ridge=ridge, **relabelling) if stays_sparse else None

    def network(scaling: str, model: str = "linear") -> Any:
        if data.word_spans and scaling == "global":  # On words it is the same as `standard`.
            return None
        if stays_sparse and model == "mlp":  # Its first layer alone would outlast the budget.
            return None
        is_wide = width >= _FEATURES_FOR_A_LINEAR_MODEL and len(data) * width >= _CELLS_TO_COMPILE
        # Where classes outnumber the features, a kernel's least squares masks the small ones.
        is_crowded = data.num_classes > width and len(data) >= _ROWS_TO_COMPILE
        is_needed = (is_wide or is_crowded) and model == "linear" and not stays_sparse
        is_worth_compiling = len(data) >= _MANY_ROWS or is_needed
        return _network(len(data), scaling, model, balance) if is_worth_compiling else None

    if data.features.ndim > 2 and min(data.image_shape[:2]) >= _LEAST_SIDE:
        # On a few hundred images, the kernel may be the better.
        return [_convnet(data, budget, balance), kernel("root", "rbf", 2.0)]
    by_promise = [
        method("pl-boost", balance=balance),
        linear(0.2),
        linear(2.0),
        kernel("rank", "laplace", 2.0),
        kernel("root", "rbf", 2.0),
        network("standard"),
        kernel("global", "rbf", 2.0) if data.votes else None,  # Most crowds label embeddings.
        method("pl-forest", balance=balance),
        kernel("rank", "rbf", 0.5),
        network("global"),
        kernel("root", "rbf", 0.5),
        network("sphere"),
        network("standard", "mlp"),
        network("global", "mlp"),
    ]
    return [each for each in by_promise if each is not None][
        : int(np.clip(budget, _LEAST_SETTINGS, len(by_promise)))
    ]


def is_network(setting: Any) -> bool:
    return setting.name == _LOSS


def most_rows(setting: Any, data: Dataset, budget: float) -> float:
    """The rows that `setting` can train on in its share of `budget`."""
    if is_network(setting):
        return math.inf  # It sees a fixed number of examples anyway.
    seconds = budget / _FITS
    if setting.model_name == "kernel":
        return max(LEAST_ROWS, _KERNEL_ROWS_A_SECOND * seconds)
    if setting.model_name == "linear":  # Its cost grows with the cube of the rows.
        return np.clip(_KERNEL_ROWS_A_SECOND * seconds, LEAST_ROWS, _MANY_ROWS)
    filled_per_row = max(1, (data.features != 0).sum() / len(data))
    return max(LEAST_ROWS, _TREE_CELLS_A_SECOND * seconds / filled_per_row / data.num_classes)


def _network(rows: int, scaling: str, model: str, balance: float) -> Any:
    # In fifths, because the rate is halved after each.
    fifth = int(min(50, max(1, _EXAMPLES_SEEN / rows / 5)))
    schedule = {"epochs": 5 * fifth, "halve_every": fifth}
    return method(_LOSS, scaling=scaling, model=model, hidden=(256,), balance=balance, **schedule)


def _convnet(data: Dataset, budget: float, balance: float) -> Any:
    pixels = len(data) * math.prod(data.image_shape[:2])
    epochs = int(np.clip(_PIXELS_A_SECOND * budget / _FITS_OF_A_CONVNET / pixels, 2, _MOST_EPOCHS))
    return method(
        _LOSS,
        balance=balance,
        model="convnet",
        epochs=epochs,
        batch_size=64,
        learning_rate=0.02,
        schedule="cosine",
        # Not `crop`, which mirrors: these may be letters.
        augment="shift" if epochs >= _EPOCHS_FOR_VIEWS else "none",
    )
