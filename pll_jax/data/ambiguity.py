"""How ambiguous candidate sets are, and what that implies for the error."""

import numpy as np

from pll_jax._checks import convert, fraction
from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.errors import InputError


def ambiguity_degree(data: Dataset) -> float:
    """The ambiguity degree (PLL-BC, Eq. 5), estimated class by class.

    The largest share of one class's rows that have the same wrong label as a candidate. Eq. 5
    takes the supremum over single examples, which a sample cannot show, so the true degree may
    be higher. Rows without a true label are left out.

    >>> ambiguity_degree(Dataset([[0], [1], [2]], [[1, 1], [1, 0], [0, 1]], labels=[0, 0, 1]))
    0.5
    """
    if not data.has_labels:
        raise InputError("The ambiguity degree needs true labels, and this data has none.")
    degree = 0.0
    for label in np.unique(data.labels[data.labels != UNKNOWN]):  # No (q, q) array is held.
        shares = data.candidates[data.labels == label].mean(axis=0)
        shares[label] = 0
        degree = max(degree, float(shares.max()))
    return degree


def error_bounds(partial_error: float, ambiguity: float) -> tuple[float, float]:
    """The least and greatest true error that PLL-BC's Proposition 1 allows.

    partial_error <= error <= partial_error / (1 - ambiguity), and never above 1.

    Args:
        partial_error: The share of predictions outside their sets: 1 - covering rate.
        ambiguity: The ambiguity degree. At 1 there is no upper bound but 1.

    >>> error_bounds(0.1, 0.5)
    (0.1, 0.2)
    """
    partial_error = convert("partial_error", partial_error, fraction)
    ambiguity = convert("ambiguity", ambiguity, fraction)
    return partial_error, 1.0 if ambiguity == 1 else min(1.0, partial_error / (1 - ambiguity))
