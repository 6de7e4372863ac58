"""scikit-learn's own checks. They use some twenty shapes, each of which compiles."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from pll_jax import PartialLabelClassifier, PLLBCClassifier, PPPLLClassifier


@pytest.mark.filterwarnings("ignore::pll_jax.PLLWarning")
@parametrize_with_checks(
    [
        PartialLabelClassifier(),
        PLLBCClassifier(epochs=10),
        PartialLabelClassifier("pll-bc", {"epochs": 10}),
        PPPLLClassifier(rounds=2),
    ],
    # As for scikit-learn's own randomised models: repeats change the batches and the folds.
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": "weights equal repeats on average only"
        for form in ("dense", "sparse")
    },
)
@pytest.mark.slow
def test_scikit_learns_checks(estimator, check):
    check(estimator)
