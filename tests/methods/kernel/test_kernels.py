import jax
import numpy as np
import pytest

from pll_jax.methods.kernel.kernels import kernel_outputs
from pll_jax.methods.kernel.ridge import gaussian_ridge
from tests.methods.kernel.reference import QUERIES, ROWS, UNIFORM, X, padded, ridge_regression


@jax.jit
def outputs(regression, queries):
    targets = np.pad(UNIFORM, ((0, len(regression.valid) - ROWS), (0, 0)), constant_values=7)
    return regression.outputs(targets)[:ROWS], kernel_outputs(regression.model(targets), queries)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 1000), (1e14, 0), (1e-25, 0)])
def test_ridge_regression_matches_numpy_wherever_the_rows_lie(scale, shift):
    data = padded(X * scale + shift)
    regression = gaussian_ridge(data.features, data.valid, 0.5, 0.05)
    fitted, predicted = outputs(regression, QUERIES * scale + shift)
    np.testing.assert_allclose(fitted, ridge_regression(X, UNIFORM, 0.05, X), atol=3e-4)
    np.testing.assert_allclose(predicted, ridge_regression(X, UNIFORM, 0.05, QUERIES), atol=3e-4)


def test_a_far_query_gets_the_bias():
    data = padded(X * 1e-25)
    _, predicted = outputs(gaussian_ridge(data.features, data.valid, 0.5, 0.05), QUERIES * 1e15)
    np.testing.assert_allclose(
        predicted, ridge_regression(X, UNIFORM, 0.05, QUERIES * 1e6), atol=1e-4
    )


def test_identical_rows_get_the_mean_target():
    data = padded(np.full_like(X, 0.3))
    fitted, _ = outputs(gaussian_ridge(data.features, data.valid, 0.5, 0.05), QUERIES)
    np.testing.assert_allclose(fitted, np.tile(UNIFORM.mean(axis=0), (ROWS, 1)), atol=1e-3)
