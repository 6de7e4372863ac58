"""A quick second opinion on every row: what a kernel regression on other rows says of it."""

from typing import Any

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.data.features import dense, is_sparse, row_blocks
from pll_jax.methods.kernel.kernels import mean_over_pairs, ridged_kernel
from pll_jax.methods.kernel.loo_linear import LooLinear
from pll_jax.methods.kernel.ridge import Linear, leave_one_out

_BLOCK_ROWS = 2048


def compared_rows(data: Dataset) -> Any:
    """The features, dense or sparse, scaled so that distances between rows mean something."""
    kind = "unit" if is_sparse(data.features) or data.image_shape else "rank"
    return LooLinear(scaling=kind).scaler_for(data, data.features).for_host(data.features)


class Probe:
    """A regression on n `compared_rows`, for any (n, q) targets. It needs n x n memory."""

    def __init__(self, rows: Any, gamma: float, ridge: Any) -> None:
        self._rows = rows
        valid: Any = np.ones(rows.shape[0], bool)
        distances = self._distances(rows)
        np.fill_diagonal(distances, 0)
        self._rate = gamma / mean_over_pairs(distances, valid)
        self._held_out, self._solve = leave_one_out(
            ridged_kernel(distances, valid, self._rate, ridge)
        )

    def held_out(self, targets: Any) -> Any:
        """Each row's output from a regression on the others."""
        return np.asarray(self._held_out(targets.astype(np.float32)), float)

    def without_own_unit(self, units: np.ndarray) -> Linear:
        """`held_out`, but from a regression on the rows of the other `units` alone."""
        inverse: Any = self._solve(np.eye(len(units), dtype=np.float32))  # type: ignore[arg-type]
        residuals = np.linalg.solve(inverse * (units[:, None] == units), inverse)
        return lambda targets: targets - residuals @ targets

    def outputs(self, targets: np.ndarray, others: Any) -> np.ndarray:
        """The outputs for other rows."""
        coefficients = self._solve(targets.astype(np.float32))  # type: ignore[arg-type]
        outputs = np.zeros((others.shape[0], targets.shape[1]))
        for block in row_blocks(outputs, _BLOCK_ROWS * targets.shape[1]):
            outputs[block] = np.exp(-self._rate * self._distances(others[block])) @ coefficients
        return outputs

    def _distances(self, others: Any) -> Any:
        theirs, ours = ((rows * rows).sum(axis=1) for rows in (others, self._rows))
        return (theirs[:, None] + ours - 2 * dense(others @ self._rows.T)).clip(min=0)
