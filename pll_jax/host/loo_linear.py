"""`loo-linear`: the rounds of `loo-kernel` with a linear kernel, for wide and sparse rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pll_jax import _checks
from pll_jax.data.features import dense, row_blocks
from pll_jax.errors import UnsuitableDataError
from pll_jax.host.base import HostMethod, Rows
from pll_jax.methods.base import Params, log_probabilities
from pll_jax.methods.kernel.kernels import kernel_bytes
from pll_jax.methods.kernel.loo_kernel import leave_one_out, row_ridges, self_trained
from pll_jax.methods.settings import balance_setting, noise_setting, scaling_setting, static

if TYPE_CHECKING:
    from pll_jax.engine.driver import Driver

_BIAS = 0.1  # A constant feature's square, where the others' add up to 1.
_BLOCK_ROWS = 512  # A product of sparse rows is sparse in form only, and three times as large.


class LooLinear(HostMethod):
    """Ridge regression, solved among the rows. The model is a matrix of weights."""

    name: str = static(default="loo-linear")
    scaling: str = scaling_setting(default="unit")
    ridge: float = static(default=0.2, check=_checks.positive)
    rounds: int = static(default=15, check=_checks.whole(0))
    balance: float = balance_setting()
    noise: float = noise_setting()

    def train(self, rows: Rows, seed: int, driver: Driver) -> tuple[Params, np.ndarray]:
        features, count = rows.features, len(rows.weights)
        if refusal := driver.hardware.refusal(kernel_bytes(count, 0, 2), self.name, count):
            raise UnsuitableDataError(refusal)
        kernel = np.empty((count, count), np.float32)
        for block in row_blocks(kernel, _BLOCK_ROWS * count):
            kernel[block] = dense(features[block] @ features.T)
        scale = kernel.diagonal().mean() or np.float32(1)
        kernel /= scale
        kernel += _BIAS
        kernel[np.diag_indices(count)] += row_ridges(self.ridge, rows.weights)  # type: ignore[arg-type]

        held_out, solve = leave_one_out(kernel)  # type: ignore[arg-type]
        beliefs = self_trained(held_out, rows.training_set, self.rounds, self.balance, self.noise)
        coefficients = np.asarray(solve(beliefs))
        if not np.isfinite(coefficients).all():
            raise UnsuitableDataError(
                "loo-linear diverged. Raise ridge, or choose another scaling."
            )
        weights, bias = features.T @ coefficients / scale, _BIAS * coefficients.sum(axis=0)
        return {"weights": weights, "bias": bias}, np.asarray(beliefs)

    def predict_from(self, params: Params, features: Any) -> np.ndarray:
        return log_probabilities(features.astype(float) @ params["weights"] + params["bias"])  # type: ignore[return-value]
