"""What trees split on: the features as they are, gaps included, and a few slanted directions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from pll_jax.data.dataset import TrainingSet
from pll_jax.data.features import dense, is_sparse
from pll_jax.methods.base import Params
from pll_jax.methods.beliefs import first_beliefs, relabelled_by
from pll_jax.methods.kernel.ridge import Linear, leave_one_out_whitened

_RIDGES = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)  # For each row, on standardised features.
_RELABELLINGS, _FOLDS = 4, 5
_MOST_PROJECTED_FEATURES = 1000  # The regression's cost grows with their square.
_MOST_FILLED_IN = 10**7  # Cells of sparse rows that are made dense for it.
_BLOCK_CELLS = 2**20


def tree_inputs(
    rows: TrainingSet, least_rows: int, projections: int, groups: Any = None
) -> tuple[Params, Any]:
    """What `input_blocks` needs, and the (n, k) training inputs, as sparse as the features.

    A column is left out if no split of it could have `least_rows` on both sides.
    """
    filled = np.asarray((rows.features != 0).sum(axis=0))
    columns = np.union1d(np.flatnonzero(filled >= least_rows), filled.argmax())
    inputs = rows.features[:, columns.astype(np.int32)]
    centre, directions = np.zeros(len(columns)), np.zeros((len(columns), 0))
    stays_sparse = is_sparse(inputs) and np.prod(inputs.shape) > _MOST_FILLED_IN
    if projections and len(columns) <= _MOST_PROJECTED_FEATURES and not stays_sparse:
        inputs = dense(inputs)
        centre, directions, projected = _discriminants(inputs, rows, projections, groups)
        inputs = np.hstack([inputs, projected], dtype=np.float32)
    return {"columns": columns, "centre": centre, "directions": directions}, inputs


def input_blocks(params: Params, features: Any, cells_per_row: int) -> Iterator[np.ndarray]:
    """The inputs of new rows as (2k, rows) blocks: with gaps lowest, then with gaps highest.

    A split that sends gaps to the right thus reads input k + i in place of input i.
    """
    size = max(1, _BLOCK_CELLS // max(cells_per_row, len(params["columns"])))
    for start in range(0, features.shape[0], size):
        block = dense(features[start : start + size][:, params["columns"]])
        projected = np.nan_to_num(block - params["centre"]) @ params["directions"]
        inputs = np.vstack([block.T, projected.T], dtype=np.float32)
        yield np.vstack([np.where(np.isnan(inputs), gap, inputs) for gap in (-np.inf, np.inf)])


def _discriminants(
    inputs: np.ndarray, rows: TrainingSet, count: int, groups: Any
) -> tuple[np.ndarray, ...]:
    """The centre, and the directions along which a ridge regression tells the classes apart.

    Third come the rows' places along them, each from a regression without that row's fold. Places
    from the regression itself would look better to the trees than they are for new rows, and from
    leave-one-out places a tree could read the row's own label back.
    """
    present = ~np.isnan(inputs)
    weights = rows.weights / rows.weights.sum(dtype=float)
    centre = weights @ np.where(present, inputs, 0) / np.maximum(weights @ present, 1e-30)
    centred = np.where(present, inputs - centre, 0)
    scale = np.where(centred.any(axis=0), np.sqrt((centred**2).mean(axis=0)), 1)
    root_weights = np.sqrt(rows.weights)[:, None]
    standard = root_weights * centred / scale
    variances, axes = np.linalg.eigh(standard.T @ standard)
    rotated = standard @ axes

    def left_out(ridge: float) -> Linear:
        """The last column stands for the mean, which has seen the row too."""
        whitened = rotated / root_weights / np.sqrt(variances + ridge * len(inputs))
        whitened = np.c_[whitened, np.full(len(inputs), rows.weights.sum() ** -0.5)]
        return leave_one_out_whitened(whitened, rows.weights[:, None], 1 - 1e-9)[0]

    beliefs = first_beliefs(rows)
    ridge = min(_RIDGES, key=lambda each: ((left_out(each)(beliefs) - beliefs) ** 2).sum())
    held_out = left_out(ridge)
    for _ in range(_RELABELLINGS):
        outputs = held_out(beliefs) - weights @ beliefs
        beliefs = relabelled_by(outputs + beliefs.mean(axis=0), rows, 0.0, power=2)

    evenly = 1 / np.sqrt(beliefs.mean(axis=0) + 1e-3)  # So that a rare class gets a direction too.
    _, _, principal = np.linalg.svd(outputs * evenly, full_matrices=False)
    mixes = (principal[: min(count, beliefs.shape[1] - 1)] * evenly).T
    targets = root_weights * (beliefs - weights @ beliefs) @ mixes
    gram, moments = np.diag(variances + ridge * len(inputs)), rotated.T @ targets
    folds = (np.arange(len(inputs)) if groups is None else groups) % _FOLDS
    places = np.zeros(targets.shape)
    for own in (folds == fold for fold in range(_FOLDS)):
        part = rotated[own]
        places[own] = part @ np.linalg.solve(gram - part.T @ part, moments - part.T @ targets[own])
    return centre, axes @ np.linalg.solve(gram, moments) / scale[:, None], places / root_weights
