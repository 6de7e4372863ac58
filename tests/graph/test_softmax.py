import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize
from scipy.special import log_softmax, softmax

from benchmarks import scipy_pp_pll
from pll_jax.graph import fit_softmax, solvers
from tests.differences import assert_gradients_match_differences


def loss(features, targets, theta, ridge):
    return -(targets * log_softmax(features @ theta, axis=1)).sum() + ridge / 2 * (theta**2).sum()


@pytest.mark.parametrize("ridge", [0.005, 5.0])
@pytest.mark.parametrize(
    "distort",
    [
        lambda x: x,
        lambda x: x * np.r_[1e6, np.ones(7)],
        lambda x: x + 1e4,
        lambda x: np.c_[x[:, :5], x[:, 0], np.zeros(len(x)), np.ones(len(x))],
    ],
    ids=["plain", "one wide column", "far from zero", "repeated, zero and constant columns"],
)
def test_theta_reaches_scipys_optimum_despite_padding(distort, ridge):
    assert_reaches_scipys_optimum(distort, ridge, classes=4)


def test_theta_reaches_scipys_optimum_with_too_many_classes_to_write_out():
    assert_reaches_scipys_optimum(lambda x: x, 0.005, classes=35)


def assert_reaches_scipys_optimum(distort, ridge, classes):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(200, 8))
    logits = noise @ rng.normal(size=(8, classes)) + rng.normal(size=(200, classes))
    targets = softmax(logits, axis=1)
    features = distort(noise).astype(np.float32).astype(np.float64)

    basis = scipy_pp_pll.whitening(features, ridge)
    start = np.zeros((8, classes))
    best = basis @ scipy_pp_pll.theta_step(features @ basis, basis, targets, ridge, start, 999, 0)
    padded = (np.pad(array, ((0, 8), (0, 0))) for array in (features, targets))
    theta = np.asarray(fit_softmax(*padded, ridge=ridge), np.float64)
    expected = loss(features, targets, best, ridge)
    assert loss(features, targets, theta, ridge) == pytest.approx(expected, rel=1e-4)
    np.testing.assert_allclose(softmax(features @ theta, 1), softmax(features @ best, 1), atol=0.02)


def test_gradients_match_differences_of_scipys_optimum():
    rng = np.random.default_rng(0)
    arguments = rng.normal(size=(30, 4)) * [1, 1, 5, 0.2], rng.dirichlet([1] * 3, 30), np.array(0.5)
    costs = rng.normal(size=(4, 3))

    def scipys(features, targets, ridge):
        def slope(flat):
            theta, mass = flat.reshape(4, 3), targets.sum(axis=1, keepdims=True)
            misfit = mass * softmax(features @ theta, axis=1) - targets
            return (features.T @ misfit + ridge * theta).ravel()

        return costs.ravel() @ optimize.root(slope, np.zeros(12), tol=1e-12).x

    def ours(features, targets, ridge):
        return (costs * fit_softmax(features, targets, ridge=ridge)).sum()

    assert_gradients_match_differences(ours, scipys, arguments, rtol=0.02)


def test_steps_that_overshoot_are_taken_back():
    """Far from its minimum this is nearly flat in slope, so full steps would diverge."""
    goal = np.array([30.0, -5.0, 0.1], np.float32)

    def objective(point, goal):
        return jax.value_and_grad(lambda x: jnp.sqrt(1 + (20 * (x - goal)) ** 2).sum())(point)

    reached = solvers.descend(objective, goal, solvers.start_descent(jnp.zeros(3)), 1e-7, 200)
    np.testing.assert_allclose(reached.point, goal, atol=1e-2)


def test_a_nan_in_the_targets_shows_in_theta():
    targets = np.full((30, 3), 1 / 3)
    targets[0, 0] = np.nan
    assert np.isnan(fit_softmax(np.random.default_rng(0).normal(size=(30, 4)), targets)).any()
