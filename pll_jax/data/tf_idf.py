"""TF-IDF weights for the features that count words. They are fitted on training rows only."""

from typing import Any

import numpy as np

Spans = tuple[tuple[int, int], ...]  # Each text column's first feature, and one past its last.

_FEW_TEXTS = 100


def least_texts(texts: float) -> int:
    """How many of so many training texts must use a term, for it to count."""
    return 1 if texts < _FEW_TEXTS else 2


def span_numbers(spans: Spans, width: int) -> np.ndarray:
    """For each feature the number of its span, from 1; or 0 if it counts no word."""
    numbers = np.zeros(width, int)
    for number, (start, stop) in enumerate(spans, 1):
        numbers[start:stop] = number
    return numbers


def inverse_frequencies(counts: Any) -> np.ndarray:
    """(d,) smoothed weights, and 0 for a term that is too rare."""
    texts, uses = counts.shape[0], np.asarray((counts != 0).sum(axis=0))
    return np.where(uses >= least_texts(texts), 1 + np.log((1 + texts) / (1 + uses)), 0)


def tf_idf(counts: Any, idf: np.ndarray, spans: Spans) -> Any:
    """A CSR copy, with (1 + log count) x idf in each span, at a length of 1."""
    from scipy import sparse

    rows = sparse.csr_array(counts, dtype=np.float64, copy=True)
    rows.eliminate_zeros()
    owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
    for start, stop in spans:
        own = (start <= rows.indices) & (rows.indices < stop)
        values = (1 + np.log(np.fmax(rows.data[own], 1))) * idf[rows.indices[own]]
        lengths = np.sqrt(np.bincount(owners[own], values**2))[owners[own]]
        rows.data[own] = values / np.where(lengths > 0, lengths, 1)
    rows.eliminate_zeros()
    return rows
