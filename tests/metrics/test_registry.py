import functools

import numpy as np
import pytest
from sklearn import metrics as reference

from pll_jax import Dataset, InputError
from pll_jax.data.splits import Split
from pll_jax.metrics.registry import metric

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.choice(6, 400, p=[0.02, 0.4, 0.08, 0.3, 0.15, 0.05])
P = RANDOM.dirichlet(np.ones(6), 400) + 0.4 * np.eye(6)[LABELS]
P /= P.sum(axis=1, keepdims=True)
DATA = Dataset(np.zeros((400, 1)), np.ones((400, 6)), LABELS)
SPLIT = Split(np.arange(400), np.arange(400))


def score(given, p=P, data=DATA):
    return metric(given).of(p, data, SPLIT)


def test_the_named_metrics_agree_with_scikit_learn():
    predicted = P.argmax(axis=1)
    assert score("balanced_accuracy") == pytest.approx(
        reference.balanced_accuracy_score(LABELS, predicted)
    )
    assert score("macro_f1") == pytest.approx(
        reference.f1_score(LABELS, predicted, average="macro")
    )
    assert score("nll") == pytest.approx(reference.log_loss(LABELS, P))


def test_shots_are_thirds_of_the_classes_by_size():
    right = P.argmax(axis=1) == LABELS
    for name, classes in {"many": [1, 3], "medium": [4, 2], "few": [5, 0]}.items():
        assert score(f"{name}_shot") == pytest.approx(right[np.isin(LABELS, classes)].mean())


def test_ece_on_a_worked_case():
    # Half the rows claim 0.6 and are all right; the others claim 0.9 and are all wrong.
    p = np.zeros((400, 6))
    rows, claims = np.arange(400), np.repeat([0.6, 0.9], 200)
    p[rows, LABELS] = np.where(claims == 0.6, 0.6, 0.1)
    p[rows, (LABELS + 1) % 6] = 1 - p[rows, LABELS]
    assert score("ece", p) == pytest.approx((0.4 + 0.9) / 2)


def test_a_function_gets_what_its_parameters_name_and_only_labelled_rows():
    half = Dataset(DATA.features, DATA.candidates, np.where(np.arange(400) < 200, LABELS, -1))
    expected = reference.matthews_corrcoef(LABELS[:200], P[:200].argmax(axis=1))
    assert score(reference.matthews_corrcoef, data=half) == pytest.approx(expected)
    assert score(lambda probabilities, labels: probabilities[0, labels[0]]) == P[0, LABELS[0]]
    assert score(lambda candidates: len(candidates), data=half) == 400
    assert score("ece", data=DATA.without_labels()) is None
    micro = functools.partial(reference.f1_score, average="micro")
    assert metric(micro).name == "f1_score(average='micro')"


def test_a_function_whose_arguments_could_be_mixed_up_is_refused():
    with pytest.raises(InputError, match="call its parameters any of probabilities"):
        metric(lambda a, b: 0)
    with pytest.raises(InputError, match="Return one number"):
        score(lambda labels: labels)
