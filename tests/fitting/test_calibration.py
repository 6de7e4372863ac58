"""Calibration and prediction sets, on rows whose true probabilities are known."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import pll_jax
from pll_jax import Dataset, InputError, PLLWarning
from pll_jax.fitting import confidence
from pll_jax.fitting.calibration import Calibration, calibration_of, twins_in
from pll_jax.fitting.checks import Checks
from pll_jax.fitting.confidence import Witnesses
from pll_jax.methods.temperature import Tempering
from pll_jax.metrics.labelled import ece
from tests.cli.tables import column, parse, run

CLASSES = 5


def rows(count, seed=0):
    """Logits, and labels that are drawn from them."""
    random = np.random.default_rng(seed)
    logits = 2 * random.normal(size=(count, CLASSES))
    return logits, (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


def random_sets(labels, rate=0.25):
    return np.eye(CLASSES, dtype=bool)[labels] | (
        np.random.default_rng(1).random((len(labels), CLASSES)) < rate
    )


def from_sets(given, data, noise):
    return calibration_of(given, data, Checks.of(data), noise, None)


def test_a_tempering_worked_by_hand():
    tempered = Tempering(power=2, floor=0.3)(np.array([[0.9, 0.1, 0.0]]))
    assert np.allclose(tempered, np.array([1, 0.04, 0.01]) / 1.05)


@pytest.mark.parametrize("sharpness", [0.4, 3])
def test_random_sets_give_the_true_sharpness_back(sharpness):
    logits, labels = rows(3000)
    given = softmax(sharpness * logits, axis=1)
    calibration = from_sets(given, Dataset(logits, random_sets(labels)), 0)
    assert calibration.kind == "sets"
    assert ece(labels, calibration.tempering(given)) < 0.04 < 0.12 < ece(labels, given)


@pytest.mark.parametrize(("single_share", "kind"), [(0, "none"), (0.2, "singles")])
def test_sets_that_hold_the_likeliest_rival_do_not_flatter(single_share, kind):
    logits, labels = rows(3000)
    truth, given = np.eye(CLASSES, dtype=bool)[labels], softmax(logits, axis=1)
    rival = np.eye(CLASSES, dtype=bool)[np.where(truth, -np.inf, logits).argmax(axis=1)]
    sets = truth | (rival & (np.arange(3000) >= 3000 * single_share)[:, None])
    calibration = from_sets(given, Dataset(logits, sets), 0)
    assert calibration.kind == kind
    assert ece(labels, calibration.tempering(given)) < 0.04


def test_coarse_names_alone_calibrate_the_coarse_classes():
    logits, labels = rows(3000)
    given = softmax(0.4 * logits, axis=1).repeat(2, axis=1) / 2
    data = Dataset(logits, np.eye(CLASSES, dtype=bool)[labels].repeat(2, axis=1))
    calibration = calibration_of(given, data, Checks.of(data), 0.0, None, twins_in(data))
    coarse = calibration.evened(calibration.tempering(given)).reshape(-1, CLASSES, 2).sum(axis=2)
    assert calibration.kind == "sets"
    assert ece(labels, coarse) < 0.04 < 0.12 < ece(labels, 2 * given[:, ::2])


def test_checked_rows_overrule_a_wrong_calibration():
    logits, labels = rows(3000)
    given, wrong = softmax(logits, axis=1), Tempering(4, 0.001)
    calibration = Calibration("sets", wrong, wrong).with_sample(
        given[:150], np.eye(CLASSES)[labels[:150]]
    )
    assert ece(labels, calibration.tempering(given)) < 0.06 < 0.2 < ece(labels, wrong(given))


@pytest.mark.parametrize(("checked", "coverage", "exactly"), [(9, 0.9, 9 / 10), (24, 0.9, 23 / 25)])
def test_the_guarantee_by_simulation(checked, coverage, exactly):
    """A new row's rank among the checked ones is uniform, however wrong the model is."""
    logits, labels = rows(2000 * (checked + 1))
    of_truth = softmax(0.3 * logits + np.arange(CLASSES), axis=1)[np.arange(len(labels)), labels]
    covered = [
        new >= Calibration("checked", scores=np.array(own)).least_probability(coverage)
        for new, *own in of_truth.reshape(2000, -1)
    ]
    assert np.mean(covered) == pytest.approx(exactly, abs=0.02)


@pytest.fixture
def classifier():
    logits, labels = rows(300)
    return pll_jax.PartialLabelClassifier("loo-linear").fit(logits, random_sets(labels))


def test_sets_equal_mapies_and_are_saved(classifier, tmp_path):
    from mapie.classification import SplitConformalClassifier

    checked, (new, labels) = rows(149, seed=2), rows(1000, seed=3)
    mapie = SplitConformalClassifier(classifier, confidence_level=0.9, conformity_score="lac")
    theirs = mapie.conformalize(*checked).predict_set(new)[1][:, :, 0]
    classifier.calibrate(*checked).save(tmp_path / "model")
    ours = classifier.predict_set(new, 0.9)
    assert (ours != theirs).mean() < 0.005  # Its quantile may lie one rank further out.
    assert ours.sum() <= theirs.sum()

    loaded, sets = pll_jax.load_model(tmp_path / "model"), random_sets(labels)
    assert loaded.calibration_ == "checked"
    assert np.array_equal(loaded.predict_proba(new), classifier.predict_proba(new))
    assert np.array_equal(loaded.predict_set(new, 0.9, sets), ours & sets)


def test_too_few_checked_rows_say_how_many_are_needed(classifier):
    new, labels = rows(50, seed=2)
    with pytest.raises(InputError, match="at least 9 checked rows, and the model has 0"):
        classifier.predict_set(new)
    with pytest.raises(InputError, match="at least 99 checked rows, and the model has 50"):
        classifier.calibrate(new, labels).predict_set(new, 0.99)
    with pytest.raises(InputError, match="several labels"):
        classifier.calibrate(new, random_sets(labels))


def test_auto_is_calibrated_and_its_unchecked_sets_hold_every_candidate():
    (logits, labels), (new, new_labels) = rows(600), rows(3000, seed=2)
    auto = pll_jax.PartialLabelClassifier(params={"budget": 3}).fit(logits, random_sets(labels))
    assert auto.calibration_ == "sets"
    assert ece(new_labels, auto.predict_proba(new)) < 0.08
    assert ece(labels, auto.label_distributions_) < 0.05
    with pytest.warns(PLLWarning, match=r"here \d\.\d of 5 classes"):
        sets = auto.predict_set(new, 0.8)
    assert (sets >= random_sets(new_labels)).all(axis=1).mean() > 0.76


def test_the_sample_is_completed_at_its_own_rate():
    sets, sampled = np.arange(400)[:, None] % 4 >= np.array([0, 1]), np.arange(400) < 40
    sampled &= sets.all(axis=1)  # 30 of the 300 ambiguous rows; 100 others have one candidate.
    checks = Checks(np.where(sampled, 1, -1), sampled, np.zeros(400, bool))
    chosen, labels = checks.whole_sample(sets)
    assert (labels.tolist(), sets[chosen].sum(axis=1).tolist()) == (
        [1] * 30 + [0] * 10,
        [2] * 30 + [1] * 10,
    )


def test_acceptance_worked_by_hand():
    sure = np.repeat([0.99, 0.9, 0.6], 20)
    witnesses = Witnesses(sure, np.concatenate([np.arange(20) < right for right in (20, 17, 12)]))
    table, in_doubt = np.append(sure, np.ones(40)), np.arange(100) < 60
    assert confidence.acceptance(0.9, table, in_doubt, witnesses) == (0.9, 0.61, (37, 40, 1, 0), 0)
    assert confidence.acceptance(0.95, table, in_doubt, witnesses) == (
        0.95,
        0.91,
        (20, 20, 1, 0),
        0,
    )
    assert confidence.acceptance(0.995, table, in_doubt, witnesses).confidence is None


def test_witnesses_correct_an_overconfident_table():
    random = np.random.default_rng(0)
    truth = random.uniform(0.5, 0.95, 150)
    given = truth**3 / (truth**3 + (1 - truth) ** 3)
    corrected = confidence.corrected(given, Witnesses(given, random.random(150) < truth))
    assert abs(corrected - truth).mean() < 0.06 < 0.14 < abs(given - truth).mean()


def test_from_a_review_to_sets_and_accepted_labels(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, (logits, labels) in (("new.csv", rows(1000, seed=2)), ("t.csv", rows(600))):
        cells = ["|".join(map(str, np.flatnonzero(row))) for row in random_sets(labels)]
        pd.DataFrame(logits).add_prefix("x").assign(label=cells).to_csv(name, index_label="id")
    flags = ("t.csv", "--method", "loo-linear")
    assert (
        "needs a checked random" in run(capsys, "disambiguate", *flags, "--accept=.9", status=2).err
    )
    sheet = pd.DataFrame(parse(run(capsys, "disambiguate", *flags, "--review", 150).out))
    sheet.assign(verified=labels[sheet.id.astype(int)]).to_csv("all.csv", index=False)
    pd.read_csv("all.csv").query("review == 'doubtful'").to_csv("picked.csv", index=False)

    def fit(*more):
        return json.loads(run(capsys, "fit", *flags, *more, "--json", "-o", "model").out)

    assert (fit("--verified", "picked.csv")["calibration"], fit()["accept"]) == ("sets", None)
    assert (
        fit("--verified", "all.csv", "--use-truth", "--report", "r.html")["calibration"]
        == "checked"
    )
    assert "calibrated on a random sample" in (tmp_path / "r.html").read_text()
    sets = column(parse(run(capsys, "predict", "model", "new.csv", "--coverage", 0.9).out), "set")
    covered = [str(y) in each.split("|") for y, each in zip(rows(1000, 2)[1], sets, strict=True)]
    assert 0.85 < np.mean(covered) < 0.96

    resolved = parse(run(capsys, "disambiguate", *flags, "--verified=all.csv", "--accept=.95").out)
    is_right = np.array(column(resolved, "label"), int) == labels
    accepted = np.array(column(resolved, "accepted")) == "yes"
    assert is_right[~accepted].mean() < 0.8 < 0.93 < is_right[accepted].mean()
