"""Neighbours of the training rows: exact while that is cheap, and through faiss beyond."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pll_jax.errors import warn
from pll_jax.graph.neighbours import Neighbours, nearest_neighbours, search_bytes

MOST_EXACT_ROWS = 50_000
_CELL_ROWS = 256  # On average.
_PROBES = 32  # Cells searched for each row, so the cost of a row does not grow with the data.
_BLOCK_ROWS = 2**15


def training_neighbours(features: jax.Array, valid: jax.Array, k: int) -> Neighbours:
    """`nearest_neighbours`, but approximate above `MOST_EXACT_ROWS` rows. Cannot be traced."""
    rows = np.flatnonzero(valid)
    if len(rows) <= MOST_EXACT_ROWS:
        return nearest_neighbours(features, valid, k)
    try:
        import faiss
    except ImportError:
        warn(
            f"Finding exact neighbours among {len(rows):,} rows takes time quadratic in that "
            'number. For a fast approximate search, run: pip install "pll-jax[faiss]"'
        )
        return nearest_neighbours(features, valid, k)
    indices = np.zeros((len(features), k), np.int32)
    distances = np.full((len(features), k), np.inf, np.float32)
    found, distances[rows] = _search(faiss, np.asarray(features, np.float32)[rows], k)
    indices[rows] = np.where(found < 0, 0, rows[found])
    return Neighbours(jnp.asarray(indices), jnp.asarray(distances))


def training_bytes(rows: int, features: int, k: int) -> int:
    """The most memory that `training_neighbours` and a graph built on it need."""
    return search_bytes(rows, features, k) + 4 * rows * (3 * features + 12 * k)


def _search(faiss: Any, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Indices, -1 where missing, and distances from an inverted file, which is repeatable."""
    points = points - np.median(points[:: 1 + len(points) // 1000], axis=0)
    centres = faiss.IndexFlatL2(points.shape[1])
    index = faiss.IndexIVFFlat(centres, points.shape[1], 1 + len(points) // _CELL_ROWS)
    index.cp.niter, index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 5, 1, 40
    index.nprobe = _PROBES + 2 * k // _CELL_ROWS
    index.max_codes = 4 * index.nprobe * _CELL_ROWS  # Duplicates can crowd a cell without limit.
    index.train(points)
    cells = centres.assign(points, 1).ravel()
    index.add_core(len(points), faiss.swig_ptr(points), None, faiss.swig_ptr(cells))

    indices = np.empty((len(points), k), np.int32)
    distances = np.empty((len(points), k), np.float32)
    # Taken cell by cell, consecutive rows search the same cells, which stay in cache.
    for rows in np.array_split(cells.argsort(kind="stable"), 1 + len(points) // _BLOCK_ROWS):
        squares, near = index.search(points[rows], k + 1)
        others = (near == rows[:, None]).argsort(axis=1, kind="stable")[:, :k]
        indices[rows] = np.take_along_axis(near, others, axis=1)
        distances[rows] = np.sqrt(np.take_along_axis(squares, others, axis=1))
    return indices, np.where(indices < 0, np.inf, distances)
