"""A grid's settings leave the race early, without changing who wins."""

import numpy as np
import pytest
from scipy import integrate, stats

import pll_jax
from pll_jax.data import splits
from pll_jax.engine import hardware, planning
from pll_jax.engine.runs import Run, Wanted
from pll_jax.engine.scoring import score_parts
from pll_jax.fitting import selection
from tests.problems import blobs, without_timing

DATA = blobs(rows=700, spread=2.0)  # An inner fold of cv5 holds out 112 rows.
FIXED = {"epochs": 5, "scaling": "standard"}
HOPELESS = FIXED | {"learning_rate": [1e-6, 0.1], "weight_decay": 1e-3}
BC = pll_jax.method("pll-bc", **FIXED)


def compare(grid=HOPELESS, data=DATA, **options):
    return pll_jax.compare(data, "pll-bc", protocol="cv5", grid=grid, **options)


@pytest.mark.parametrize("rule", ["likelihood", "accuracy"])
def test_a_hopeless_setting_trains_on_one_fold_unless_there_is_no_race(rule):
    (raced,), (whole,) = (compare(select=rule, race=race).rows for race in (True, False))
    assert (raced["runs"], whole["runs"]) == (5 * (2 + 1), 5 * (2 * 5 + 1))
    assert (raced["race"], whole["race"]) == (True, False)
    assert (raced["chosen"], raced["scores"]) == (whole["chosen"], whole["scores"])


def test_settings_too_alike_to_matter_are_not_told_apart():
    (row,) = compare(FIXED | {"learning_rate": 0.1, "weight_decay": [1e-6, 2e-6]}).rows
    assert row["runs"] == 5 * (2 + 1)


def test_a_few_true_labels_do_not_end_the_race_at_once():
    few = DATA.replace(labels=np.where(np.arange(len(DATA)) % 21, -1, DATA.labels))
    alike = FIXED | {"learning_rate": 0.1, "weight_decay": [1e-6, 2e-6]}
    assert compare(alike, few, select="accuracy").rows[0]["runs"] == 5 * (2 * 5 + 1)


def test_a_race_resumes_from_its_records_alone(tmp_path):
    first, again = compare(out=tmp_path), compare(out=tmp_path)
    assert (again.reused_runs, again.rows) == (15, first.rows)
    assert not (tmp_path / "probabilities").exists()
    assert compare(out=tmp_path, race=False).reused_runs == 15


def test_an_accelerator_trains_ahead_and_chooses_alike(monkeypatch):
    (expected,) = without_timing(compare().rows)
    monkeypatch.setattr(hardware.Hardware, "on_cpu", False)
    (row,) = compare().rows
    assert (row["runs"], row["chosen"]) == (expected["runs"], expected["chosen"])


def test_fit_races_its_grid_too():
    raced, whole = (pll_jax.fit(DATA, "pll-bc", grid=HOPELESS, race=x) for x in (True, False))
    assert (len(raced.outcomes), len(whole.outcomes)) == (2 + 4 + 1, 2 * 5 + 1)
    np.testing.assert_allclose(
        raced.predict_proba(DATA.features), whole.predict_proba(DATA.features)
    )


def test_the_parts_of_a_score_add_up_to_it_and_keep_a_group_together():
    data, (fold, *_) = (
        DATA.replace(groups=np.arange(700) // 350),
        splits.folds(splits.whole(700), 5, 0),
    )
    p = np.random.default_rng(0).dirichlet(np.ones(4), len(fold.test))
    parts = score_parts(Run(BC, data, fold, 0), p)
    right = p.argmax(axis=1) == DATA.labels[fold.test]
    expected = [right[fold.test // 350 == group].sum() / len(p) for group in range(20)]
    np.testing.assert_allclose(parts["accuracy"], expected, atol=1e-6)


def test_the_expected_gain_is_that_of_a_normal_lead():
    expected, _ = integrate.quad(lambda x: x * stats.norm.pdf(x, -0.01, 0.02), 0, 1)
    assert selection._mean_above_zero(-0.01, 0.02) == pytest.approx(expected)


@pytest.mark.usefixtures("one_device")
@pytest.mark.parametrize(("epochs", "shape"), [(5, (4, 704)), (10**6, (1, 576))])
def test_a_stage_is_padded_to_the_whole_race_only_if_that_beats_compiling(epochs, shape):
    whole, cpu = splits.whole(700), hardware.detect()._replace(cores=1)
    if not cpu.on_cpu:
        pytest.skip("an accelerator trains ahead")
    settings = [BC.with_settings(epochs=epochs, learning_rate=x) for x in (0.1, 0.2, 0.3, 0.4)]
    fold = splits.folds(whole, 5, 0)[0]
    first, *others = [Run(x, DATA, split, 0) for split in (fold, whole) for x in settings]
    (pack,) = planning.plan_among([first], others, Wanted(), cpu, [0])
    assert (pack.positions, (pack.runs_per_lane, pack.train_rows)) == ([0], shape)


def test_lanes_of_unequal_widths_share_one_program():
    whole, rates = splits.whole(700), np.arange(1, 8) / 10
    runs = [
        Run(BC.with_settings(learning_rate=rate), DATA, whole, width)
        for width in (1, 2, 3, 7)
        for rate in rates[:width]
    ]
    packs = planning.plan(runs, Wanted(), hardware.detect(), range(len(runs)))
    assert len({(pack.runs_per_lane, pack.varying) for pack in packs}) == 1
    assert sorted(p for pack in packs for p in pack.positions) == [*range(len(runs))]
