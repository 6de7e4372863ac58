import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pll_jax
from pll_jax import Dataset, InputError, LossMethod, PLLWarning, losses
from pll_jax.data import splits
from pll_jax.engine import hardware, planning
from pll_jax.engine.driver import Driver
from pll_jax.engine.runs import Run, Wanted
from pll_jax.methods import base
from tests.problems import blobs

DATA = blobs()
BC = pll_jax.method("pll-bc", epochs=10, batch_size=32)
GRID = {"learning_rate": [0.01, 0.1], "temperature": [0.5, 1.0]}


def assert_same(a, b, atol=0.0):
    jax.tree.map(lambda x, y: assert_allclose(x, y, rtol=0, atol=atol), a, b)


def test_a_sweep_has_the_axes_settings_and_seeds():
    runs = pll_jax.train(BC, DATA, seeds=3, grid=GRID)
    assert runs.settings[1] == {"learning_rate": 0.01, "temperature": 1.0}
    assert runs.finite.shape == (4, 3)
    assert runs.params["params"]["weight"].shape == (4, 3, 4, 5)
    loss = runs.history["loss"]
    assert loss.shape == (4, 3, 10)
    assert (loss[..., -1] < loss[..., 0]).all()
    assert len(np.unique(loss[..., -1])) == 12
    assert (runs.predict_proba(DATA.features)[2:].argmax(axis=-1) == DATA.labels).mean() > 0.9
    assert not runs.predict_proba(DATA.features, DATA.candidates)[..., ~DATA.candidates].any()


def test_a_run_in_a_sweep_equals_the_same_run_alone():
    sweep = pll_jax.train(BC, DATA, seeds=3, grid=GRID)
    alone = pll_jax.train(BC.with_settings(**sweep.settings[2]), DATA, seeds=[1])
    assert_same(
        jax.tree.map(lambda x: x[2, 1], sweep.params),
        jax.tree.map(lambda x: x[0, 0], alone.params),
        atol=1e-5,
    )


def test_true_labels_change_no_model():
    relabelled = Dataset(DATA.features, DATA.candidates, DATA.labels[::-1])
    unlabelled = Dataset(DATA.features, DATA.candidates)
    first, *others = (
        pll_jax.train(BC, data, seeds=3, grid=GRID) for data in (DATA, relabelled, unlabelled)
    )
    for other in others:
        assert_same(first.params, other.params)


def test_a_grid_compiles_once():
    traces = []

    def counted(logits, candidates, *, gamma=1.0):
        traces.append(gamma)
        return gamma * losses.cc(logits, candidates)

    for values in ([1, 2, 3, 4], [0.1, 0.2, 0.3, 0.5]):
        grid = {"gamma": values, "learning_rate": values, "scaling": ["standard", "minmax"]}
        method = LossMethod(counted, epochs=30)
        assert pll_jax.train(
            method, DATA, seeds=4 * jax.local_device_count(), grid=grid
        ).finite.all()
    assert len(traces) == 1


def test_a_diverged_run_is_reported_and_harms_no_other():
    grid = {"learning_rate": [0.1, 1e30], "temperature": [0.5, 1.0]}
    with pytest.warns(PLLWarning, match="6 of 12 runs of pll-bc diverged"):
        runs = pll_jax.train(BC, DATA, seeds=3, grid=grid)
    assert_array_equal(runs.finite.all(axis=1), [True, True, False, False])
    probabilities = runs.predict_proba(DATA.features)
    assert np.isnan(probabilities[2:]).all()
    healthy = pll_jax.train(BC, DATA, seeds=3, grid=GRID).predict_proba(DATA.features)
    assert_allclose(probabilities[:2], healthy[2:], atol=1e-5)
    with pytest.raises(InputError, match="Every setting of pll-bc diverged"):
        pll_jax.train(BC.with_settings(learning_rate=1e30), DATA)


def test_a_grid_over_shapes_gives_parameters_by_setting():
    runs = pll_jax.train(BC.with_settings(hidden="3"), DATA, grid={"model": ["linear", "mlp"]})
    assert runs.params[0]["params"]["weight"].shape == (1, 4, 5)
    assert runs.params[1]["params"]["output"]["weight"].shape == (1, 4, 3)
    assert runs.predict_proba(DATA.features).shape == (2, 1, 90, 4)


def test_a_study_over_budget_splits_itself_and_gives_the_same_results():
    whole = splits.whole(90)
    runs = [Run(BC.with_settings(learning_rate=0.01 * i), DATA, whole, 0) for i in range(1, 41)]
    small = hardware.detect("40KB")
    packs = planning.plan(runs, Wanted(), small, range(40))
    assert len(packs) > len(planning.plan(runs, Wanted(), hardware.detect(), range(len(runs))))
    assert all(0 < pack.memory <= 40_000 for pack in packs)
    assert sorted(p for pack in packs for p in pack.positions) == list(range(40))
    whole_and_split = (pll_jax.train(BC, DATA, seeds=3, grid=GRID, memory=m) for m in (None, 4e4))
    assert_same(*(runs.params for runs in whole_and_split), atol=1e-5)


@pytest.mark.usefixtures("one_device")
def test_the_packs_of_a_lane_scale_its_rows_once(monkeypatch):
    scalings, fit_scaler = [], base.fit_scaler

    def observed(kind, *args, **options):
        scalings.append(kind)
        return fit_scaler(kind, *args, **options)

    monkeypatch.setattr(base, "fit_scaler", observed)
    monkeypatch.setattr(hardware.Hardware, "threads", 1)
    grid = {"scaling": ["standard", "minmax"], "learning_rate": np.arange(1, 21) / 100}
    pll_jax.train(BC, DATA, grid=grid, memory="40KB")
    assert scalings == ["standard", "minmax"]


@pytest.mark.usefixtures("one_device")
@pytest.mark.parametrize("room_for", [1, 2, 9])
def test_threads_change_no_result_whatever_the_memory(room_for, monkeypatch):
    runs = [Run(BC, DATA, splits.whole(90), seed) for seed in range(5)]
    alone = [Driver().execute([run], Wanted())[0].history for run in runs]
    monkeypatch.setattr(hardware.Hardware, "threads", 2)
    (pack,) = planning.plan(runs, Wanted(), hardware.detect(), [0])
    outcomes = Driver(memory=room_for * pack.memory).execute(runs, Wanted())
    assert_same([outcome.history for outcome in outcomes], alone, atol=1e-5)


def test_the_length_of_a_stretch_changes_no_result(monkeypatch):
    expected = pll_jax.train(BC, DATA, seeds=3, grid=GRID)
    monkeypatch.setattr(planning, "_CPU_STRETCH_WORK", -1)
    stepwise = pll_jax.train(BC, DATA, seeds=3, grid=GRID)
    assert_same(expected.params, stepwise.params, atol=1e-6)
    assert_same(expected.history, stepwise.history, atol=1e-6)


def test_a_run_that_cannot_fit_is_refused_in_words():
    with pytest.raises(InputError, match=r"pl-leaf needs about .* budget is 1GB"):
        pll_jax.train("pl-leaf", blobs(50_000), memory="1GB")
    with pytest.raises(InputError, match="Write it as 4GB"):
        pll_jax.train(BC, DATA, memory="lots")
