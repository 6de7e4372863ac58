"""Weighing votes, from made-up voters whose skill is known."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pll_jax
from benchmarks import crowd_problems
from benchmarks.crowd_problems import KINDS, ODD_ANSWER, Kind
from pll_jax.data.votes import Votes
from pll_jax.engine.weighings import Weighings
from pll_jax.methods.votes import weighing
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


def voted(crowd, method="loo-linear", **params):
    model = pll_jax.PartialLabelClassifier(method, params)
    return model.fit(crowd.features, votes=crowd.votes)


def lead(kind, seed, method="loo-linear", **params):
    made = crowd_problems.crowd(kind, seed)
    labels = voted(made, method, **params).transduction_
    return crowd_problems.accuracy(made, labels) - crowd_problems.majority_accuracy(made)


def test_auto_is_never_far_behind_the_majority_and_well_ahead_on_average():
    leads = [lead(kind, 20, "auto", budget=1) for kind in KINDS.values()]
    assert min(leads) >= -1.5
    assert np.mean(leads) >= 7


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    st.builds(
        Kind,
        classes=st.sampled_from([2, 3, 8]),
        voters=st.sampled_from([8, 30, 300]),
        votes=st.integers(3, 5),
        largest=st.sampled_from([0.0, 0.7, 0.96]),
        separation=st.sampled_from([0.0, 0.4, 1.0]),
        odd=st.sampled_from([0.0, 0.25]),
        spammers=st.sampled_from([0.0, 0.25]),
        biased=st.sampled_from([0.0, 0.25]),
    ),
    st.integers(20, 1000),
)
def test_no_mix_of_traits_puts_the_labels_far_behind_the_majority(kind, seed):
    assert lead(kind, seed) >= -1.5


@pytest.mark.parametrize("largest", [0.0, 0.9])
@pytest.mark.parametrize("separation", [0.0, 1.0])
def test_rules_keep_up_with_the_majority(largest, separation):
    kind = KINDS["one-class voters"]._replace(largest=largest, separation=separation)
    assert lead(kind, 20) >= -1.5


@pytest.mark.parametrize(("classes", "biased"), [(3, 0.3), (2, 0.4)])
def test_a_class_that_many_voters_miss_is_not_taken_for_a_rare_one(classes, biased):
    kind = Kind(classes=classes, voters=200, separation=0.0, biased=biased)
    assert min(lead(kind, seed) for seed in range(20, 26)) >= -1.5


def test_an_expert_outweighs_four_poor_voters_without_help_from_the_features():
    random, truth = np.random.default_rng(0), np.arange(600)[:, None] % 4
    is_right = random.random((600, 5)) < [0.97, 0.45, 0.45, 0.45, 0.45]
    picks = np.where(is_right, truth, (truth + random.integers(1, 4, (600, 5))) % 4)
    votes = (
        pd.DataFrame(picks)
        .rename_axis("id")
        .melt(var_name="voter", value_name="label", ignore_index=False)
    )
    model = pll_jax.PartialLabelClassifier("loo-linear")
    model.fit(random.random((600, 3)), votes=votes.reset_index())
    assert (model.transduction_ == truth[:, 0]).mean() > is_right[:, 0].mean() - 0.02


def test_useless_features_do_not_learn_to_echo_two_votes():
    def spread(seed):
        made = crowd_problems.crowd(Kind(classes=2, votes=2, separation=0.0), seed, items=200)
        data = pll_jax.load_data(made.features.add_prefix("x"), votes=made.votes)
        return weighing.weigh(data).expected[:, 0].std()

    assert sum(spread(seed) > 0.1 for seed in range(20, 40)) <= 2


def test_a_rare_class_and_an_odd_answer_keep_their_sizes():
    made = crowd_problems.crowd(Kind(classes=3, voters=8, largest=0.96, odd=0.25), 20)
    labels = voted(made).transduction_
    assert (made.votes.label == "class 00").mean() < 0.8
    assert (labels == "class 00").mean() == pytest.approx(0.96, abs=0.025)
    assert ODD_ANSWER not in labels


def test_silence_points_to_the_class_whose_rule_fires_least():
    # Three rules find 90% of class 0 each, and one finds 30% of class 1. The features are noise.
    random, truth = np.random.default_rng(0), np.arange(600) % 2
    chances = np.where(truth[:, None] == [0, 0, 0, 1], [0.9, 0.9, 0.9, 0.3], 0.02)
    matrix = np.where(random.random(chances.shape) < chances, [0, 0, 0, 1], -1)
    model = pll_jax.PartialLabelClassifier("loo-linear").fit(random.random((600, 3)), votes=matrix)
    is_silent = (matrix < 0).all(axis=1)
    assert is_silent.sum() > 150
    assert (model.transduction_[is_silent] == 1).all()


def test_a_family_that_rules_name_whole_is_weighed_as_one_class_would_be():
    made = crowd_problems.crowd(KINDS["one-class voters"], 20)
    items, family = made.features.add_prefix("x"), "|".join(f"class 02{x}" for x in "abcde")
    whole, split = (
        weighing.weigh(pll_jax.load_data(items, votes=votes)).beliefs
        for votes in (made.votes, made.votes.replace("class 02", family))
    )
    is_clear = whole.max(axis=1) > 0.7
    assert is_clear.mean() > 0.8
    summed = np.c_[split[:, :2], split[:, 2:].sum(axis=1)]
    assert (summed.argmax(axis=1) == whole.argmax(axis=1))[is_clear].all()
    assert np.ptp(split[:, 2:], axis=1).max() < 1e-6


def test_votes_that_rule_out_no_class_leave_all_as_likely():
    votes = Votes.of(6, np.arange(6), np.zeros(6, int), np.ones((6, 3), bool), ("ann",))
    data = pll_jax.Dataset(X[:6], votes.union).replace(votes=votes)
    assert np.allclose(weighing.weigh(data).beliefs, 1 / 3)


def test_rules_alone_support_no_confidence_of_90_percent():
    made = crowd_problems.crowd(KINDS["one-class voters"]._replace(separation=3.0), 20)
    model = voted(made, "auto", budget=1)
    assert crowd_problems.accuracy(made, model.transduction_) > 97
    assert 0.8 < model.label_distributions_.max() < 0.9
    assert 0.75 < model.predict_proba(made.features).max(axis=1).mean() < 0.9


def test_rows_without_a_vote_and_past_the_probe_get_labels_from_their_features(monkeypatch):
    monkeypatch.setattr(weighing, "_MOST_PROBED_ROWS", 150)
    made = crowd_problems.crowd(Kind(separation=2.0), 20)
    is_asked = np.arange(600) % 2 == 1  # Row 0 has no vote, and no ids are given.
    votes = made.votes[is_asked[made.votes.id]]
    model = pll_jax.PartialLabelClassifier("loo-linear").fit(made.features.to_numpy(), votes=votes)
    assert (model.transduction_ == made.truth)[~is_asked].mean() > 0.95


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
        Weighings().evidence(pll_jax.load_data(items, votes=each), train)[0]
        for each in (votes, changed)
    )
    assert np.allclose(first, second, atol=1e-5)


def test_a_held_out_vote_does_not_split_a_family():
    items = pd.DataFrame(X).add_prefix("x").reset_index(names="id")
    votes = crowd().assign(label=lambda votes: votes.label.map(["a", "b", "c", "d|e"].__getitem__))
    changed = votes.assign(label=np.where(votes.id < 200, votes.label, "e"))
    first, second = (
        Weighings().evidence(pll_jax.load_data(items, votes=each), np.arange(200))[0]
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
