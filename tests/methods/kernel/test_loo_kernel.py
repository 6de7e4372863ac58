import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from pll_jax.methods.kernel.loo_kernel import LooKernel
from tests.methods.kernel.reference import QUERIES, ROWS, SETS, UNIFORM, X, fit, normalised

METRICS = {"rbf": "sqeuclidean", "laplace": "cityblock"}


def by_refitting(similarity, ridge, rounds, balance):
    """Self-training in which each row really is left out of a regression of its own."""
    kernel = similarity(X, X)
    weights = np.zeros((ROWS, ROWS))
    for row, others in enumerate(~np.eye(ROWS, dtype=bool)):
        system = kernel[others][:, others] + ridge * np.eye(ROWS - 1)
        weights[row, others] = np.linalg.solve(system, kernel[row, others])
    confidences, powers = UNIFORM, balance * 10 / (10 + SETS[SETS.sum(axis=1) == 1].sum(axis=0))
    for _ in range(rounds):
        winners = (weights @ confidences).argmax(axis=1)
        confidences = normalised(SETS * (np.maximum(weights @ confidences, 0) + 0.01) ** 2)
        sizes = 1 + confidences.sum(axis=0)
        tilts = np.sqrt((1 + UNIFORM.sum(axis=0)) * sizes.mean()) / sizes
        for label, (tilt, holds) in enumerate(zip(tilts, SETS.T > 0, strict=True)):
            missed = np.sum(~holds[winners == label]) / max(1, np.sum(winners == label))
            caught = 1 if tilt > 1 else min(2, missed / 0.05)
            confidences[:, label] *= tilt ** min(1, powers[label] * caught)
        confidences = normalised(confidences)
    outputs = similarity(QUERIES, X) @ np.linalg.solve(kernel + ridge * np.eye(ROWS), confidences)
    return confidences, normalised(outputs)


@pytest.mark.parametrize("kernel", METRICS)
@pytest.mark.parametrize("landmarks", [2000, 16], ids=["exact", "nystrom"])
@pytest.mark.parametrize("balance", [0, 0.5])
def test_matches_leaving_each_row_out(kernel, landmarks, balance):
    method = LooKernel(kernel=kernel, gamma=1.5, ridge=0.2, rounds=4, landmarks=landmarks)
    method = method.with_settings(balance=balance)
    shared, _, distributions, probabilities = fit(method)
    basis = X if landmarks > ROWS else X[np.asarray(shared.landmarks)]

    def exact(a, b):
        return np.exp(-1.5 * cdist(a, b, METRICS[kernel]) / pdist(basis, METRICS[kernel]).mean())

    def nystrom(a, b):
        core = exact(basis, basis) + 1e-3 * np.eye(landmarks)
        return exact(a, basis) @ np.linalg.solve(core, exact(basis, b))

    expected = by_refitting(exact if landmarks > ROWS else nystrom, 0.2, 4, balance)
    for actual, wanted in zip((distributions, probabilities), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-3)


def test_memory_grows_linearly_past_the_exact_form():
    small, large = (sum(LooKernel().footprint(rows, 500, 100)) for rows in (20_000, 200_000))
    assert small < 2e9
    assert large < 10 * small
