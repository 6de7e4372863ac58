"""What candidate sets alone reveal: which classes are confused, and which cannot be told apart."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

_MOST_DENSE_CLASSES = 4096
_BLOCK_CELLS = 2**22  # Few enough rows that float32 counts them exactly.


class Confusion(NamedTuple):
    first: int
    second: int
    rows: int  # That have both as candidates.


class Diagnosis(NamedTuple):
    """Class numbers, by what the sets say of them. A row that allows every class says nothing."""

    confusions: list[Confusion]  # The most frequent first.
    absent: list[int]  # Never a candidate.
    never_alone: list[int]  # Candidates, but never a row's only one.
    always_together: list[list[int]]  # Groups that are candidates in just the same rows.
    only_beside: dict[int, int]  # A class, and a commoner one that is in all of its sets.


def diagnose(candidates: np.ndarray, most_confusions: int = 5) -> Diagnosis:
    """Examine an (n, q) boolean mask."""
    sizes = candidates.sum(axis=1)
    together = _shared_rows(candidates[sizes < candidates.shape[1]])
    counts = together.diagonal()
    first, second, shared = together.row, together.col, together.data

    pairs = np.flatnonzero(first < second)
    pairs = pairs[np.lexsort((second[pairs], first[pairs], -shared[pairs]))[:most_confusions]]
    within = shared == counts[first]  # Every set that has the first has the second.
    leader, companion = np.full((2, len(counts)), len(counts))
    same = within & (counts[second] == shared)
    np.minimum.at(leader, first[same], second[same])
    np.minimum.at(companion, first[within & ~same], second[within & ~same])
    leaders = np.flatnonzero(np.bincount(leader)[: len(counts)] > 1)
    return Diagnosis(
        [Confusion(int(first[i]), int(second[i]), int(shared[i])) for i in pairs],
        np.flatnonzero(counts == 0).tolist(),
        np.flatnonzero((counts > 0) & ~candidates[sizes == 1].any(axis=0)).tolist(),
        [np.flatnonzero(leader == each).tolist() for each in leaders],
        {each: other for each, other in enumerate(companion.tolist()) if other < len(counts)},
    )


def _shared_rows(candidates: np.ndarray) -> Any:
    """A sparse (q, q) matrix of how many rows have both classes."""
    rows, classes = candidates.shape
    if classes > _MOST_DENSE_CLASSES:
        mask = sparse.csr_array(candidates).astype(np.int64)
        return (mask.T @ mask).tocoo()
    total, size = np.zeros((classes, classes), np.int64), _BLOCK_CELLS // classes
    for start in range(0, rows, size):
        block = candidates[start : start + size].astype(np.float32)
        total += (block.T @ block).astype(np.int64)
    return sparse.coo_array(total)
