"""Feature scalers. A scaler is plain arrays, fitted on training rows and applied on the host."""

from typing import NamedTuple

import numpy as np

SCALINGS = ("none", "standard", "minmax", "global", "unit", "sphere", "rank", "root")

_MOST_KNOTS = 512
_BLOCK_CELLS = 2**16  # Work is done in float64, on a block of rows that stays in cache.
_RANK_BLOCK_CELLS = 2**20  # `rank` goes through a block column by column.
# Keeps squared distances to a far query inside float32.
_LIMIT = 1e15


class Scaler(NamedTuple):
    """Fill gaps, reshape each feature (`rank`, `root`), shift, divide, then set the row length."""

    kind: str
    shift: np.ndarray  # (d,)
    scale: np.ndarray  # (d,)
    knots: np.ndarray  # (m, d) quantiles for `rank`; otherwise (0, d)
    fill: np.ndarray  # (d,) medians if the training data may have gaps; otherwise (0,)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Scale (n, d) features; float32."""
        scaled = np.empty(features.shape, np.float32)
        for rows in _blocks(features, self.kind):
            block = (self._reshaped(features[rows]) - self.shift) / self.scale
            if self.kind in ("unit", "sphere"):
                length = np.linalg.norm(block, axis=1, keepdims=True)
                target = np.sqrt(block.shape[1]) if self.kind == "sphere" else 1
                block *= target / np.where(length > 0, length, 1)
            scaled[rows] = block.clip(-_LIMIT, _LIMIT, out=block)
        return scaled

    def _reshaped(self, features: np.ndarray) -> np.ndarray:
        block = features.astype(np.float64)
        if self.fill.size:
            block = np.where(np.isnan(block), self.fill, block)
        if self.kind == "root":
            return np.sign(block) * np.sqrt(np.abs(block))
        if self.kind == "rank":
            for column, knots in zip(block.T, self.knots.T, strict=True):
                values, first, ties = np.unique(knots, return_index=True, return_counts=True)
                column[:] = np.interp(column, values, (first + ties / 2) / len(knots))
        return block


def fit_scaler(kind: str, features: np.ndarray, *, fill_missing: bool = False) -> Scaler:
    """Fit one of `SCALINGS` to training rows; docs/data.md defines each.

    With `fill_missing` the scaler also replaces NaN by the training rows' medians.
    """
    width = features.shape[1]
    fill = _medians(features) if fill_missing else np.zeros(0)
    knots = np.zeros((0, width))
    if kind == "rank":
        filled = np.where(np.isnan(features), fill, features) if fill_missing else features
        places = np.linspace(0, len(filled) - 1, min(len(filled), _MOST_KNOTS)).round().astype(int)
        knots = np.sort(filled, axis=0)[places].astype(np.float64)
    scaler = Scaler(kind, np.zeros(width), np.ones(width), knots, fill)
    if kind in ("none", "unit"):
        return scaler

    mean, variance, low, high = _moments(scaler, features)
    if kind == "minmax":
        shift, scale = low, high - low
    elif kind == "standard":
        shift, scale = mean, np.sqrt(variance)
    else:
        shift, scale = mean, np.full(width, np.sqrt(variance.mean()))
    return scaler._replace(shift=shift, scale=np.where(scale > 0, scale, 1.0))


def _moments(scaler: Scaler, features: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each reshaped feature's mean, variance, least and greatest value."""
    # Measured from the first row, a constant column has a variance of exactly 0.
    origin = scaler._reshaped(features[:1])[0]
    total, squares, low, high = np.zeros((4, features.shape[1]))
    for rows in _blocks(features, scaler.kind):
        block = scaler._reshaped(features[rows]) - origin
        total += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
        low, high = np.minimum(low, block.min(axis=0)), np.maximum(high, block.max(axis=0))
    mean = total / len(features)
    variance = np.maximum(squares / len(features) - mean**2, 0)
    return origin + mean, variance, origin + low, origin + high


def _medians(features: np.ndarray) -> np.ndarray:
    present = (column[~np.isnan(column)] for column in features.T)
    return np.array([np.median(values) if values.size else 0 for values in present], np.float64)


def _blocks(features: np.ndarray, kind: str) -> list[slice]:
    size = max(1, (_RANK_BLOCK_CELLS if kind == "rank" else _BLOCK_CELLS) // features.shape[1])
    return [slice(start, start + size) for start in range(0, len(features), size)]
