import numpy as np
import pytest

from pll_jax.methods.kernel.pl_leaf import PLLEAF
from tests.methods.kernel import reference
from tests.methods.kernel.reference import QUERIES, ROWS, SETS, X, fit, normalised


@pytest.mark.parametrize(("contrast", "epsilon"), [(1.0, 0.1), (0.2, 0.2)])
def test_regression_matches_reweighted_least_squares(contrast, epsilon):
    shared, _, distributions, probabilities = fit(PLLEAF(k=5, contrast=contrast, epsilon=epsilon))
    confidences = np.float64(shared.start.confidences[:ROWS])
    outputs = reference.support_vector_regression(
        X, SETS, confidences, 10, contrast, epsilon, np.vstack([X, QUERIES])
    )
    np.testing.assert_allclose(probabilities, normalised(outputs[ROWS:]), atol=0.01)
    np.testing.assert_allclose(distributions, normalised(outputs[:ROWS] * SETS), atol=0.01)
