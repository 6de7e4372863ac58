"""Neighbours of the training rows: exact while that is cheap, and through faiss beyond."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pll_jax._numerics.arrays import is_traced
from pll_jax.errors import warn
from pll_jax.graph.neighbours import Neighbours, nearest_neighbours, search_bytes

MOST_EXACT_ROWS = 50_000
_CELL_ROWS = 512  # On average.
_CROWDED = 8  # Duplicates can fill a cell without limit; it keeps so many times the average.
_PROBES = 64  # Cells searched for each row, so the cost of a row does not grow with the data.
_BLOCK_ROWS = 2**14
_CACHED_PAIRS = 2**19


def training_neighbours(features: jax.Array, valid: jax.Array, k: int) -> Neighbours:
    """`nearest_neighbours`, but approximate above `MOST_EXACT_ROWS` rows, unless traced."""
    if is_traced((features, valid)) or len(rows := np.flatnonzero(valid)) <= MOST_EXACT_ROWS:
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
    """Indices, -1 where missing, and distances, from the k-means cells nearest to each row."""
    points = points - np.median(points[:: 1 + len(points) // 1000], axis=0)
    centres, homes = _cells(faiss, points)
    count = len(centres)
    cells = [rows[: _CROWDED * _CELL_ROWS] for rows in _rows_by_cell(homes[:, None], count)]
    indices = np.empty((len(points), k), np.int32)
    distances = np.empty((len(points), k), np.float32)

    def search_block(rows: np.ndarray) -> None:
        faiss.omp_set_num_threads(1)  # For this thread alone.
        queries, best = points[rows], faiss.ResultHeap(len(rows), k + 1)
        probes = faiss.knn(queries, centres, min(count, _PROBES + 2 * k // _CELL_ROWS))[1]
        # faiss's own inverted file goes row by row. Cell by cell, the distances are a matmul.
        visits = zip(centres, cells, _rows_by_cell(probes, count), strict=True)
        for centre, members, visitors in visits:
            if pairs := len(members) * len(visitors):
                inside = points[members] - centre
                for part in np.array_split(visitors, 1 + pairs // _CACHED_PAIRS):
                    squares = faiss.pairwise_distances(queries[part] - centre, inside)
                    best.add_result_subset(part, squares, members)
        indices[rows], distances[rows] = _nearest_others(points, rows, best.I)

    # Rows of one cell visit much the same cells, so they are kept together.
    order = homes.argsort(kind="stable")
    with ThreadPoolExecutor(faiss.omp_get_max_threads()) as pool:
        list(pool.map(search_block, np.array_split(order, 1 + len(points) // _BLOCK_ROWS)))
    return indices, distances


def _cells(faiss: Any, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centres of k-means cells, and each row's cell. Empty cells would waste probes."""
    sample = {"min_points_per_centroid": 1, "max_points_per_centroid": 40}
    means = faiss.Kmeans(points.shape[1], 1 + len(points) // _CELL_ROWS, niter=5, **sample)
    means.train(points)
    used, homes = np.unique(means.index.assign(points, 1).ravel(), return_inverse=True)
    return means.centroids[used], homes


def _rows_by_cell(cells: np.ndarray, count: int) -> list[np.ndarray]:
    """For each of `count` cells, the rows of `cells` that name it."""
    flat = cells.ravel().astype(np.min_scalar_type(count))  # NumPy sorts 16 bits in linear time.
    rows = flat.argsort(kind="stable") // cells.shape[1]
    return np.split(rows, np.bincount(flat, minlength=count).cumsum()[:-1])


def _nearest_others(
    points: np.ndarray, rows: np.ndarray, shortlist: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rank by differences, which do not cancel, and drop the row itself or else the farthest."""
    own = points[rows]
    distances = np.stack([np.linalg.norm(points[near] - own, axis=1) for near in shortlist.T], 1)
    distances[(shortlist < 0) | (shortlist == rows[:, None])] = np.inf
    places = distances.argsort(axis=1, kind="stable")[:, :-1]
    near, distances = (np.take_along_axis(x, places, axis=1) for x in (shortlist, distances))
    return np.where(distances < np.inf, near, -1), distances
