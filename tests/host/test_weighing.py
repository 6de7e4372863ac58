"""Votes and wrong sets, from made-up voters whose skill is known."""

import json

import numpy as np
import pandas as pd
import pytest

import pll_jax
from pll_jax.data.votes import Confusions, Votes
from pll_jax.engine.driver import Driver
from pll_jax.engine.evidence import training_evidence
from pll_jax.host import wrong_sets
from tests.cli.tables import column, parse, run

ROWS, CLASSES = 300, 4
SKILLS = {"good": 0.95, "fair": 0.7, "guesser": 0.25, "guesser too": 0.25}
TRUTH = np.arange(ROWS) % CLASSES
X = np.eye(CLASSES)[TRUTH] + np.random.default_rng(0).normal(0, 0.4, (ROWS, CLASSES))


def crowd():
    random, votes = np.random.default_rng(1), []
    for voter, skill in SKILLS.items():
        wrong = (TRUTH + random.integers(1, CLASSES, ROWS)) % CLASSES
        labels = np.where(random.random(ROWS) < skill, TRUTH, wrong)
        votes.append(pd.DataFrame({"id": range(ROWS), "voter": voter, "label": labels}))
    return pd.concat(votes, ignore_index=True).sample(frac=0.7, random_state=0)


def test_confusions_against_a_worked_step():
    # One voter picks class 0 for two rows of class 0, and for one of two rows of class 1.
    votes = Votes.of(4, np.arange(4), np.zeros(4, int), np.eye(2, dtype=bool)[[0, 0, 0, 1]], ("",))
    confusions = Confusions(votes)
    confusions.learn(np.eye(2)[[0, 0, 1, 1]])
    skill = (3 + 3 * (3 + 1) / (4 + 2)) / (4 + 3)
    picks_0 = [(2 + 3 * skill) / 5, (1 + 3 * (1 - skill)) / 5]
    assert np.allclose(np.exp(confusions.log_evidence()), [picks_0] * 3 + [1 - np.array(picks_0)])


def test_an_answer_that_is_a_set_has_the_sum_of_its_classes_evidence():
    answers = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0]], bool)
    confusions = Confusions(Votes.of(3, np.arange(3), np.zeros(3, int), answers, ("",)))
    confusions.learn(np.array([[0.8, 0.1, 0.1], [0.2, 0.7, 0.1], [0.5, 0.4, 0.1]]))
    first, second, either = np.exp(confusions.log_evidence())
    assert np.allclose(first + second, either)


@pytest.mark.parametrize("method", ["loo-linear", "pl-boost", "pl-forest"])
def test_reliability_is_learnt_and_beats_the_majority(method):
    votes = crowd()
    clf = pll_jax.PartialLabelClassifier(method).fit(X, votes=votes)
    assert clf.voters_ == pytest.approx(SKILLS, abs=0.09)
    majority = pd.crosstab(votes.id, votes.label).idxmax(axis=1)
    assert (majority == TRUTH[majority.index]).mean() < 0.75
    assert (clf.transduction_ == TRUTH).mean() > 0.85


def test_counts_in_a_matrix():
    counts = pd.crosstab(crowd().id, crowd().label).reindex(range(ROWS), fill_value=0).to_numpy()
    clf = pll_jax.PartialLabelClassifier("loo-linear", classes=[*"abcd"]).fit(X, votes=counts)
    assert (clf.transduction_ == np.array([*"abcd"])[TRUTH]).mean() > 0.85


def test_held_out_votes_have_no_say():
    items, votes, train = (
        pd.DataFrame(X).add_prefix("x").reset_index(names="id"),
        crowd(),
        np.arange(200),
    )
    changed = votes.assign(label=np.where(votes.id < 200, votes.label, 0))
    first, second = (
        training_evidence(pll_jax.load_data(items, votes=each), train)[0]
        for each in (votes, changed)
    )
    assert np.allclose(first, second, atol=1e-5)


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    truth = np.where(np.arange(ROWS) < 40, TRUTH.astype(str), "")
    pd.DataFrame(X).add_prefix("x").assign(truth=truth).to_csv("items.csv", index_label="id")
    crowd().to_csv("votes.csv", index=False)
    flags = ("items.csv", "--votes", "votes.csv", "--method", "loo-linear")
    printed = json.loads(run(capsys, "fit", *flags, "--json", "-o", "model").out)
    assert [voter["name"] for voter in printed["voters"]][2:] == ["fair", "good"]

    result = run(capsys, "disambiguate", *flags, "--use-truth")
    rows = parse(result.out)
    assert "upper bound" not in result.err
    assert column(rows, "label")[:40] == truth[:40].tolist()
    outside = [row["label"] not in row["candidates"].split("|") for row in rows]
    assert any(outside)
    assert [mark == "yes" for mark in column(rows, "overruled")] == outside


def sets_with(noise, rows=600):
    labels = np.arange(rows) % 6
    features = np.eye(6)[labels] + np.random.default_rng(0).normal(0, 0.25, (rows, 6))
    data = pll_jax.Dataset(features, labels, labels)
    return pll_jax.corrupt(data, f"binomial:0.2+noise:{noise}")


def wrong_share(data):
    return wrong_sets.wrong_share(data, Driver())


def test_the_share_of_wrong_sets():
    assert wrong_share(sets_with(0)) == 0
    assert wrong_share(sets_with(0.25)) == pytest.approx(0.25, abs=0.06)
    clean = sets_with(0)
    assert (
        wrong_share(clean._with(features=np.random.default_rng(0).permutation(clean.features))) == 0
    )


def test_auto_warns_of_wrong_sets_or_allows_for_them():
    data = sets_with(0.25)

    def accuracy(**settings):
        clf = pll_jax.PartialLabelClassifier("auto", {"budget": 3, **settings})
        return (clf.fit(data.features, data.candidates).transduction_ == data.labels).mean()

    with pytest.warns(pll_jax.PLLWarning, match=r"About 2\d% of the sets .* noise=auto"):
        assert accuracy() <= data.candidates[np.arange(600), data.labels].mean() < 0.8
    assert accuracy(noise="auto") > 0.9
