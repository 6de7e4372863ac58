"""`loo-linear`: the rounds of `loo-kernel` with a linear kernel, for wide and sparse rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from pll_jax import _checks
from pll_jax.data.dataset import Dataset, TrainingSet
from pll_jax.data.features import dense, row_blocks
from pll_jax.methods.base import Footprint, Params, log_probabilities
from pll_jax.methods.host import Context, HostMethod
from pll_jax.methods.kernel.kernels import kernel_bytes
from pll_jax.methods.kernel.loo_kernel import affordable_cells, self_trained
from pll_jax.methods.kernel.ridge import leave_one_out, row_ridges
from pll_jax.methods.settings import balance_setting, noise_setting, scaling_setting, static

_MOST_AFFORDABLE_ROWS = 6000  # Its cost grows with their cube.
_BIAS = 0.1  # A constant feature's square, where the others' add up to 1.
_BLOCK_ROWS = 512  # A product of sparse rows is sparse in form only, and three times as large.


class LooLinear(HostMethod):
    """K = XX' / mean(|x|^2) + 0.1. Sparse rows stay so, and the model is a matrix of weights."""

    name: str = static(default="loo-linear")
    scaling: str = scaling_setting(default="unit")
    ridge: float = static(default=0.2, check=_checks.positive)
    rounds: int = static(default=15, check=_checks.whole(0))
    balance: float = balance_setting()
    noise: float = noise_setting()

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        return Footprint(0, kernel_bytes(rows, 0, 2))

    def rows_within(self, seconds: float, data: Dataset) -> float:
        cells = affordable_cells(seconds, 0, data.num_classes, self.rounds)
        return min(cells**0.5, _MOST_AFFORDABLE_ROWS)

    def train(self, rows: TrainingSet, context: Context) -> tuple[Params, np.ndarray]:
        features, count = rows.features, len(rows.weights)
        kernel = np.empty((count, count), np.float32)
        for block in row_blocks(kernel, _BLOCK_ROWS * count):
            kernel[block] = dense(features[block] @ features.T)
        scale = kernel.diagonal().mean() or np.float32(1)
        kernel /= scale
        kernel += _BIAS
        kernel[np.diag_indices(count)] += row_ridges(self.ridge, rows.weights)

        held_out, solve = leave_one_out(kernel)
        beliefs = self_trained(held_out, rows, self.rounds, self.balance, self.noise)
        coefficients = np.asarray(solve(beliefs))
        weights, bias = features.T @ coefficients / scale, _BIAS * coefficients.sum(axis=0)
        return {"weights": weights, "bias": bias}, np.asarray(beliefs)

    def predict_from(self, params: Params, features: Any) -> np.ndarray:
        return log_probabilities(features.astype(float) @ params["weights"] + params["bias"])  # type: ignore[return-value]
