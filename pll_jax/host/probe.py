"""A quick second opinion on every row: what a regression on the other rows says of it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.data.features import dense
from pll_jax.host.loo_linear import LooLinear
from pll_jax.methods.kernel.kernels import mean_over_pairs, ridged_kernel
from pll_jax.methods.kernel.loo_kernel import leave_one_out

_GAMMA, _RIDGE = 0.5, 0.2


def compared_rows(data: Dataset) -> Any:
    """The features, dense or sparse, scaled so that distances between rows mean something."""
    kind = "rank" if isinstance(data.features, np.ndarray) and not data.image_shape else "unit"
    return LooLinear(scaling=kind).scaler_for(data, data.features).for_host(data.features)


def probe(data: Dataset) -> Callable[[Any], Any]:
    """From the rows' (n, q) beliefs to their leave-one-out outputs. It needs n x n memory."""
    rows = compared_rows(data)
    products = dense(rows @ rows.T)
    valid: Any = np.ones(len(data), bool)
    distances = (products.diagonal() + products.diagonal()[:, None] - 2 * products).clip(min=0)
    rate = _GAMMA / mean_over_pairs(distances, valid)
    held_out, _ = leave_one_out(ridged_kernel(distances, valid, rate, _RIDGE))
    return lambda beliefs: np.asarray(held_out(beliefs.astype(np.float32)), float)
