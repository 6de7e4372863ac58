"""What is done about missing feature values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pll_jax.data.features import dense, is_sparse
from pll_jax.io.messages import Report, counted, quoted, refusal
from pll_jax.io.tables.cells import Place


def kept_rows(
    features: Any, names: Sequence[str], policy: str | None, place: Place, report: Report
) -> np.ndarray:
    """Which rows stay: all, with NaN left in place, unless the policy is `drop`."""
    complete = ~rows_with_gaps(features)
    if complete.all():
        return complete
    rows, first = counted((~complete).sum(), "row"), first_gap(features, names, place)
    if policy != "drop":
        report.notes.append(f"Gaps are left for the model to fill, in {rows} (first on {first}).")
        return np.ones_like(complete)
    if not complete.any():
        cure = "Pass {missing:median}, or {ignore} the columns with the most gaps."
        raise refusal("Every row has a missing value, so dropping those leaves none.", cure)
    report.notes.append(f"Dropped {rows} with gaps (first on {first}).")
    return complete


def rows_with_gaps(features: Any) -> np.ndarray:
    """Which rows of a matrix, dense or sparse, or which images hold NaN."""
    vectors = features if is_sparse(features) else dense(features)
    return np.isnan(vectors.sum(axis=1, dtype=np.float64))


def first_gap(features: Any, names: Sequence[str], place: Place) -> str:
    """Where the first NaN is, in words."""
    row = int(rows_with_gaps(features).argmax())
    column = int(np.isnan(dense(features[[row]])).argmax())
    return f"{place(row)}, column {quoted(names[column]) if names else column + 1}"
