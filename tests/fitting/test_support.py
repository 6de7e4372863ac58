"""A choice within a set is only as sure as held-out rows show that such choices are."""

import numpy as np
import pytest
from scipy.special import softmax

import pll_jax
from pll_jax import Dataset, PLLWarning
from pll_jax.fitting import confidence
from pll_jax.fitting.calibration import calibration_of, twins_in
from pll_jax.fitting.checks import Checks
from pll_jax.fitting.confidence import Witnesses
from pll_jax.fitting.model_file import read_model
from pll_jax.fitting.support import supported
from tests.cli.tables import column, parse, run, table, write

ROWS = 900
LABELS = np.arange(ROWS) % 6
TRUTH = np.eye(6, dtype=bool)[LABELS]
PAIRS = LABELS[:, None] // 2 == np.arange(6) // 2


def opinions(skill):
    """Always right about the pair, and sure within it, with or without cause."""
    noise = 3 * np.random.default_rng(0).normal(size=TRUTH.shape)
    return softmax(30 * PAIRS + skill * TRUTH + noise, axis=1)


def confidences(sets, skill):
    data, held_out = Dataset(np.zeros((ROWS, 1)), sets), opinions(skill)
    beliefs = held_out * sets / (held_out * sets).sum(axis=1, keepdims=True)
    calibration = calibration_of(held_out, data, Checks.of(data), 0.0, None, twins_in(data))
    found, _ = confidence.confident_beliefs(beliefs, held_out, data, Checks.of(data), calibration)
    assert np.array_equal(found.argmax(axis=1), beliefs.argmax(axis=1))
    return found.max(axis=1)[sets.sum(axis=1) == 2]


def with_singles(count):
    return np.where(np.arange(ROWS)[:, None] < count, TRUTH, PAIRS)


@pytest.mark.parametrize("unlabelled", [0, 200])
def test_guesses_within_coarse_sets_are_near_chance(unlabelled):
    sets = with_singles(240) | (np.arange(ROWS) >= ROWS - unlabelled)[:, None]
    assert confidences(sets, skill=0).max() < 0.6


def test_skill_keeps_its_confidence_as_far_as_rows_show_it():
    few, many = (confidences(with_singles(count), skill=20).mean() for count in (6, 240))
    assert 0.75 < few < 0.9 < 0.98 < many


def test_ambiguous_rows_bear_a_model_out_where_sets_overlap():
    sets = TRUTH | np.eye(6, dtype=bool)[(LABELS + 1 + np.arange(ROWS) // 6 % 5) % 6]
    assert confidences(sets, skill=20).mean() > 0.98


def test_wrong_sets_do_not_count_against_a_model_that_knows():
    named = np.where(np.arange(ROWS) // 6 % 10 < 3, LABELS + 3, LABELS) % 6  # 30% are wrong.
    sets = (
        np.eye(6, dtype=bool)[named]
        | np.eye(6, dtype=bool)[(named + 1 + np.arange(ROWS) // 60 % 2) % 6]
    )

    def confidence(noise):
        return supported(1.0 * TRUTH, sets, sets, opinions(20), sets, noise)[TRUTH & sets].mean()

    assert confidence(0.0) < 0.9 < 0.95 < confidence(0.3)


def test_the_share_worked_by_hand():
    """One sure hit among two classes weighs a share s by 1 + s, whose mean is then 5/9."""
    sets = np.array([[True, False], [True, True]])
    sure = np.array([[1.0, 0], [1, 0]])
    found = supported(sure, sets.astype(float), sets, sure, sets)
    assert found[:, 0] == pytest.approx([1, 5 / 9 + 4 / 9 / 2], abs=1e-3)


def test_a_sample_raises_no_label_above_what_its_surest_rows_reach():
    seen, is_right = np.repeat([0.6, 0.5], 100), np.repeat([1, 0, 1, 0], [10, 10, 70, 110]) > 0
    raised = confidence.corrected(np.array([0.79, 0.99]), Witnesses(seen, is_right))
    assert raised == pytest.approx([81 / 92, 0.99])


def test_classes_that_are_always_together_share_their_confidence(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cells = ("cat or lynx", "fox", "cat or lynx")
    write("t.csv", [row | {"species": cells[i % 3]} for i, row in enumerate(table())])
    flags = (
        "--method=proden",
        "--set=epochs=100",
        "--set=learning_rate=0.3",
        "--set=weight_decay=0",
    )
    run(capsys, "fit", "t.csv", *flags, "-o", "m")
    for command in (("predict", "m", "t.csv"), ("disambiguate", "t.csv", *flags)):
        output = [row for row in parse(run(capsys, *command).out) if row["label"] != "fox"]
        assert max(map(float, column(output, "confidence"))) == pytest.approx(0.5, abs=0.02)

    write("s.csv", [{"id": "001", "verified": "cat"}])
    run(capsys, "fit", "t.csv", *flags, "--verified=s.csv", "--use-truth", "-o", "told")
    assert [read_model(name).model.calibration.twins for name in ("m", "told")] == [((0, 2),), ()]
    with pytest.warns(PLLWarning, match="'cat', 'lynx' are always together"):
        pll_jax.compare("t.csv", "loo-linear", dry_run=True)
