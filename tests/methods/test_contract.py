"""What every registered method promises, on data that tends to break them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pll_jax
from pll_jax import Dataset
from pll_jax.data.splits import Split
from pll_jax.engine.driver import Driver
from pll_jax.engine.runs import Run, Wanted
from tests.problems import blobs

NAMES = [name for name in pll_jax.method_names() if name != "auto"]
REFUSED = {"pl-ecoc": ["only full sets"]}  # The cases that a method may turn down, and must.
WANTED = Wanted(disambiguation=True, predictions=True, model=True)
TRAIN, TEST = np.arange(40), np.arange(40, 48)
# The driver rounds the rows up to 64, so both run padded, by different amounts.
WHOLE, PADDED = Split(TRAIN, TEST), Split(TRAIN[:33], TEST)


def awkward_cases():
    """Named (features, candidates) of one shape, so that a method compiles once for all."""
    data = blobs(48)
    x, mask = data.features.copy(), data.candidates
    x[-1] = 1e6  # A query far from everything.
    without_last = mask & [True, True, True, False]
    without_last[~without_last.any(axis=1), 0] = True
    one_row = without_last.copy()
    one_row[0] = [False, False, False, True]
    return {
        "ordinary": (x, mask),
        "duplicate rows": (np.concatenate([np.tile(x[:2], (20, 1)), x[40:]]), mask),
        "identical rows": (np.ones_like(x), mask),
        "constant and zero columns": (x * [1, 1, 1, 0, 0] + [0, 0, 0, 7, 0], mask),
        "one column x 1e6": (x * [1, 1e6, 1, 1, 1], mask),
        "a class that is never a candidate": (x, without_last),
        "a class with one row": (x, one_row),
        "some full sets": (x, mask | (np.arange(48) % 3 == 0)[:, None]),
        "only full sets": (x, np.ones_like(mask)),
    }


def quick(name, **settings):
    method = pll_jax.method(name, **settings)
    short = {"epochs": 10, "batch_size": 16, "warm_up": 5} if "epochs" in method.settings else {}
    return method.with_settings(**{k: v for k, v in short.items() if k in method.settings})


def check(case, run, outcome):
    assert bool(outcome.refusal) == (case in REFUSED.get(run.method.name, ())), case
    if outcome.refusal:
        assert run.method.name in outcome.refusal.lower(), case
        return
    assert outcome.finite, case
    candidates = run.data.candidates[run.split.train]
    assert outcome.held_out.shape == (len(run.split.test), run.data.num_classes), case
    assert outcome.beliefs.shape == candidates.shape, case
    for probabilities in (outcome.held_out, outcome.beliefs):
        assert (probabilities >= 0).all(), case
        assert_allclose(probabilities.sum(axis=1), 1, atol=1e-4, err_msg=case)
    assert not outcome.beliefs[~candidates].any(), case


@pytest.mark.parametrize("name", NAMES)
def test_awkward_data_gives_probabilities_or_a_refusal(name):
    cases = {case: Dataset(*arrays) for case, arrays in awkward_cases().items()}
    runs = {case: Run(quick(name), data, WHOLE, 0) for case, data in cases.items()}
    if "scaling" in quick(name).settings:
        runs["unscaled"] = Run(quick(name, scaling="none"), cases["one column x 1e6"], WHOLE, 0)
    runs["padded rows"] = Run(quick(name), cases["ordinary"], PADDED, 0)
    tiny = Dataset([[0], [1], [0.1], [0.9], [5]], [[0], [1], [0, 1], [1], [0]])
    few = Split(np.arange(4), np.array([4]))
    runs["two classes, fewer rows than k"] = Run(quick(name), tiny, few, 0)

    outcomes = dict(zip(runs, Driver().execute(list(runs.values()), WANTED), strict=True))
    for case, run in runs.items():
        check(case, run, outcomes[case])
    assert outcomes["ordinary"].refusal is None
    truth = blobs(48).labels
    assert (outcomes["ordinary"].beliefs.argmax(axis=1) == truth[TRAIN]).mean() > 0.7

    # A row's answer does not depend on the other rows asked, nor on where it is computed.
    member, query = outcomes["ordinary"].member, cases["ordinary"].features[TEST[:2]]
    assert_allclose(member.probabilities(query, None), outcomes["ordinary"].held_out[:2], atol=1e-4)
