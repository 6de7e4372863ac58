"""Flips in turn: noise, hierarchies and long tails."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pll_jax
from pll_jax import Dataset, InputError, corrupt
from pll_jax.cli import main
from pll_jax.study.comparison import _problems
from pll_jax.study.flips import parse_flip
from tests.problems import blobs, without_timing

ROWS, CLASSES = 4000, 4
LABELS = np.arange(ROWS) % CLASSES
TRUTH = np.eye(CLASSES, dtype=bool)[LABELS]
NUMBERED = Dataset(np.arange(ROWS)[:, None], TRUTH, test=Dataset(np.zeros((ROWS, 1)), TRUTH))


def test_noise_swaps_the_truth_for_any_label_outside_the_same_sets():
    clean, noisy = (corrupt(NUMBERED, flip) for flip in ("pair:1", "pair:1+noise:0.3"))
    lost = ~noisy.candidates[TRUTH]
    assert lost.mean() == pytest.approx(0.3, abs=0.02)
    assert (~noisy.test.candidates[TRUTH]).mean() == pytest.approx(0.3, abs=0.02)
    assert_array_equal(noisy.labels, LABELS)
    assert_array_equal(noisy.candidates[~lost], clean.candidates[~lost])
    assert (noisy.candidates.sum(axis=1) == 2).all()
    gained = (noisy.candidates & ~clean.candidates)[lost].argmax(axis=1) - LABELS[lost]
    assert_allclose(np.bincount(gained % CLASSES) / lost.sum(), [0, 0, 0.5, 0.5], atol=0.04)


def test_steps_apply_from_left_to_right_and_noise_spares_a_full_set():
    assert corrupt(NUMBERED, "controlled:p=1,r=3+noise:1").candidates.all()
    assert_array_equal(corrupt(NUMBERED, "noise:1+controlled:p=1,r=3").candidates, ~TRUTH)


def test_hierarchy_adds_siblings_only():
    data = NUMBERED.replace(taxonomy=(("a", "x"), ("b", "x"), ("a", "x"), ()))
    shares = TRUTH.T.astype(float) @ corrupt(data, "hierarchy:0.4").candidates / 1000
    expected = [[1, 0, 0.4, 0], [0, 1, 0, 0], [0.4, 0, 1, 0], [0, 0, 0, 1]]
    assert_allclose(shares, expected, rtol=0.12)


def test_a_long_tail_drops_training_rows_and_each_seed_others():
    first, other = (corrupt(NUMBERED, "longtail:1000+controlled:p=0.5", seed=s) for s in (0, 1))
    assert np.bincount(first.labels).tolist() == [1000, 100, 10, 1]
    assert_array_equal(first.features[:, 0] % CLASSES, first.labels)
    assert (first.candidates.sum(axis=1) > 1).sum() == 1111 // 2
    assert_array_equal(first.test.labels, LABELS)
    assert (first.features != other.features).any()


@pytest.mark.parametrize("protocol", ["test", "cv5"])
def test_a_study_trains_on_the_kept_rows_and_tests_on_all(protocol):
    flip = parse_flip("longtail:1000+controlled:p=1,r=1")
    (problem,) = _problems([NUMBERED], [flip], protocol, 0, None)
    for seed in (0, 1):
        tasks, alone = problem.tasks([seed], flipped=True), corrupt(NUMBERED, flip, seed=seed)
        trained = np.unique(np.concatenate([task.split.train for task in tasks]))
        assert_array_equal(trained, alone.features[:, 0])
        assert_array_equal(tasks[0].data.candidates[trained], alone.candidates)
        assert (tasks[0].data.candidates.sum(axis=1) == 2).all()
        for task, split in zip(tasks, problem.splits, strict=True):
            assert_array_equal(task.split.test, split.test)
            assert not np.isin(task.split.train, split.test).any()


def test_such_a_study_resumes_and_pairs(tmp_path):
    def study(flip):
        method = pll_jax.method("pl-knn", k=3, scaling="standard")
        options = {"protocol": "cv5", "seeds": 2, "out": tmp_path}
        return pll_jax.compare(blobs(rate=0), [method], flip=flip, **options)

    first, again = (study("longtail:3 + pair:0.5+noise:0.2") for _ in range(2))
    assert first.rows[0]["flip"] == "longtail:3+pair:0.5+noise:0.2"
    assert again.reused_runs == first.rows[0]["runs"]
    assert without_timing(again.rows) == without_timing(first.rows)
    other = study("longtail:2+pair:0.5+noise:0.2")
    assert (other.reused_runs, other.rows[0]["test_rows"]) == (0, 90)
    assert other.rows[0]["pairing"] != first.rows[0]["pairing"]


def test_the_command_keeps_each_rows_id(tmp_path):
    source, output = tmp_path / "in.csv", tmp_path / "out.csv"
    lines = [f"r{i},{'' if i == 4 else i % 7},{i * i},{'abc'[i % 3]}" for i in range(60)]
    source.write_text("\n".join(["id,x,square,label", *lines]))
    flags = ["--flip", "longtail:4+pair:0.5+noise:0.5", "--missing", "drop", "-o", str(output)]
    assert not main(["corrupt", str(source), *flags])
    rows = list(csv.DictReader(output.read_text().splitlines()))
    assert len(rows) == 20 + 10 + 5
    assert all(int(row["id"][1:]) ** 2 == float(row["square"]) for row in rows)


@pytest.mark.parametrize(
    ("spec", "printed"),
    [("binomial:1e+0", "binomial:1"), ("longtail:1E+6+pair:+.5", "longtail:1e+06+pair:0.5")],
)
def test_the_sign_of_a_number_joins_no_steps(spec, printed):
    assert str(parse_flip(spec)) == str(parse_flip(printed)) == printed


@pytest.mark.parametrize(
    ("flip", "message"),
    [
        ("hierarchy:0.5", "parents with taxonomy"),
        ("longtail:0.01", "at least 1"),
        ("pair:0.5+", r"Write it as binomial:0.5\+noise:0.2"),
        ("pair:0.5+nois:0.1", "Did you mean 'noise'"),
        ("pair:0.5+noise", "Write it as noise:0.2"),
    ],
)
def test_bad_steps_are_refused(flip, message):
    with pytest.raises(InputError, match=message):
        corrupt(NUMBERED, flip)
