import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

import pll_jax


def test_one_round_relabels_each_row_by_a_ridge_regression_without_it():
    random = np.random.default_rng(0)
    rows = random.random((34, 60)) * (random.random((34, 60)) < 0.3)
    mask = np.eye(3, dtype=bool)[np.arange(30) % 3] | (random.random((30, 3)) < 0.4)
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    train, new = np.split(np.hstack([unit, np.full((34, 1), 0.1**0.5)]), [30])
    ridge, start = Ridge(0.2, fit_intercept=False), mask / mask.sum(axis=1, keepdims=True)
    left_out = [
        ridge.fit(np.delete(train, i, 0), np.delete(start, i, 0)).predict(train[[i]])[0]
        for i in range(30)
    ]
    beliefs = mask * (np.maximum(left_out, 0) + 0.01) ** 2
    beliefs /= beliefs.sum(axis=1, keepdims=True)
    outputs = ridge.fit(train, beliefs).predict(new).clip(min=0)

    ours = pll_jax.PartialLabelClassifier(pll_jax.method("loo-linear", rounds=1))
    ours.fit(sparse.csr_array(rows[:30]), mask)
    np.testing.assert_allclose(ours.label_distributions_, beliefs, atol=1e-3)
    np.testing.assert_allclose(
        ours.predict_proba(sparse.csr_array(rows[30:])),
        outputs / outputs.sum(axis=1, keepdims=True),
        atol=1e-3,
    )
