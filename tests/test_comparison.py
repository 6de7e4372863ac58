import flax.linen as nn
import numpy as np
import pytest
from scipy import stats

import pll_jax
from pll_jax import Dataset, InputError, LossMethod, PLLWarning, losses
from pll_jax.study import protocols
from tests.problems import blobs, without_timing

DATA = blobs(spread=2.0)
FIXED = {"epochs": 10, "batch_size": 32, "scaling": "standard", "weight_decay": 1e-3}
RATES = FIXED | {"learning_rate": [1e-6, 0.1]}
ONE = FIXED | {"learning_rate": 0.1}


def compare(data=DATA, methods="pll-bc", grid=RATES, **options):
    return pll_jax.compare(data, methods, grid=grid, **{"protocol": "cv5"} | options)


@pytest.mark.parametrize("rule", ["likelihood", "covering", "approx-accuracy", "accuracy"])
def test_every_rule_picks_the_setting_that_learns(rule):
    (row,) = compare(select=rule).rows
    assert row["chosen"] == [{"learning_rate": 0.1}] * 5
    assert row["scores"] == compare(grid=ONE).rows[0]["scores"]
    assert (row["settings"], row["evaluations"], row["runs"]) == (2, 5, 5 * (2 * 5 + 1))
    assert compare(select=rule, dry_run=True).rows[0]["runs"] == row["runs"]


def test_the_three_accuracies_match_a_count_by_hand():
    method = pll_jax.method("pl-knn", k=1, scaling="none")
    (row,) = compare(methods=method, grid=None).rows
    exact = Dataset(DATA.features, DATA.labels, DATA.labels)
    expected = []
    for train, test, _ in protocols.protocol_splits(DATA, "cv5", 0):
        distances = np.linalg.norm(DATA.features[test, None] - DATA.features[train], axis=2)
        expected.append((DATA.labels[train][distances.argmin(axis=1)] == DATA.labels[test]).mean())
    (clean,) = compare(exact, method, None).rows
    assert clean["scores"]["accuracy"] == pytest.approx(expected)
    assert clean["accuracy_std"] == pytest.approx(np.std(expected, ddof=1))
    assert clean["covering_rate"] == clean["accuracy"]
    assert (clean["accuracy_with_candidates"], clean["disambiguation_accuracy"]) == (None, 1)
    assert row["accuracy"] < min(row["accuracy_with_candidates"], row["covering_rate"])


def test_only_selection_by_accuracy_reads_true_labels():
    misleading = Dataset(DATA.features, DATA.candidates, (DATA.labels + 1) % 4)
    (honest,), (misled,) = compare().rows, compare(misleading).rows
    assert honest["chosen"] == misled["chosen"]
    assert honest["history"] == misled["history"]
    assert compare(misleading, select="accuracy").rows[0]["chosen"] != honest["chosen"]

    unlabelled = Dataset(DATA.features, DATA.candidates)
    (row,) = compare(unlabelled).rows
    assert row["accuracy"] is None
    assert row["covering_rate"] == honest["covering_rate"]
    with pytest.raises(InputError, match="needs true labels"):
        compare(unlabelled, select="accuracy")


def test_test_rows_reach_neither_scaling_nor_selection_nor_training():
    train, test = DATA.subset(slice(72)), DATA.subset(slice(72, 90))
    absurd = Dataset(1e4 - test.features, ~test.candidates | np.eye(4, dtype=bool)[0], test.labels)
    first, second = (
        compare(Dataset(train.features, train.candidates, train.labels, test=t), protocol="test")
        for t in (test, absurd)
    )
    for key in ("chosen", "history", "disambiguation_accuracy"):
        assert first.rows[0][key] == second.rows[0][key]
    assert first.rows[0]["accuracy"] > second.rows[0]["accuracy"]


def test_seeds_redraw_flips_and_training_and_are_averaged_within_a_split():
    options = {"data": blobs(spread=2.0, rate=0), "grid": ONE, "flip": "binomial:0.5"}
    (both,) = compare(seeds=2, **options).rows
    first, second = (compare(seeds=[seed], **options).rows[0]["scores"] for seed in (0, 1))
    assert first["covering_rate"] != second["covering_rate"]
    assert both["evaluations"] == 10
    assert both["scores"]["accuracy"] == pytest.approx(
        np.mean([first["accuracy"], second["accuracy"]], axis=0)
    )


def test_methods_share_splits_flips_and_draws():
    options = {"data": blobs(rate=0), "grid": ONE, "flip": ["pair:0.5", "uniform"]}
    rows = compare(
        methods=["pll-bc", LossMethod(losses.pll_bc, {"temperature": 0.7})], **options
    ).rows
    assert [row["flip"] for row in rows] == ["pair:0.5"] * 2 + ["uniform"] * 2
    assert rows[0]["history"] == rows[1]["history"] != rows[2]["history"]
    assert without_timing(compare(**options).rows) == without_timing(rows[::2])


def test_vary_gives_rows_and_against_tests_them():
    result = compare(
        methods=["pll-bc", "pl-knn"],
        grid=FIXED | {"pl-knn.k": 1, "pl-knn.scaling": "none"},
        vary={"learning_rate": [0.1, 1e-6]},
        against="pll-bc (learning_rate=0.1)",
    )
    good, bad, other = result.rows
    assert [bad["label"], other["label"]] == ["pll-bc (learning_rate=1e-06)", "pl-knn"]
    expected = stats.ttest_rel(good["scores"]["accuracy"], bad["scores"]["accuracy"]).pvalue
    assert (bad["verdict"], bad["p_value"]) == ("win", pytest.approx(expected))
    assert f"{100 * bad['accuracy']:.1f} ± {100 * bad['accuracy_std']:.1f}" in str(result)
    assert "paired t-test" in str(result)
    assert "upper bound" in result._repr_html_()


def test_a_setting_given_to_the_method_is_not_tuned():
    methods = ["pll-bc", pll_jax.method("pll-bc", learning_rate=0.3)]
    tuned, pinned = compare(methods=methods, grid=None, dry_run=True).rows
    rates = pll_jax.method("pll-bc").default_grid()["learning_rate"]
    assert tuned["settings"] == pinned["settings"] * len(rates)


def test_curves_end_at_the_final_accuracy():
    (row,) = compare(grid=ONE, curves=True).rows
    assert len(row["history"]["accuracy"]) == 10
    assert row["history"]["accuracy"][-1] == pytest.approx(row["accuracy"], abs=1e-5)


def test_a_diverged_setting_is_counted_and_never_chosen():
    with pytest.warns(PLLWarning, match="25 of 55 runs"):
        (row,) = compare(grid=FIXED | {"learning_rate": [1e30, 0.1]}).rows
    assert row["failed_runs"] == 25
    assert row["scores"] == compare(grid=ONE).rows[0]["scores"]
    with pytest.raises(InputError, match="diverged"):
        compare(grid=FIXED | {"learning_rate": 1e30})


def test_a_method_that_cannot_run_is_marked_and_the_rest_finish():
    with pytest.warns(PLLWarning, match="pl-leaf needs about"):
        result = compare(methods=["pl-leaf", "pll-bc"], grid=ONE, memory="40KB")
    refused, finished = result.rows
    assert (refused["accuracy"], refused["evaluations"]) == (None, 0)
    assert finished["accuracy"] > 0.5
    assert "pl-leaf needs about" in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"temperture": 1}}, "Did you mean 'temperature'"),
        ({"grid": {"mu": 1}}, "Unknown setting 'mu'"),
        ({"grid": {"pp-pll.k": 1}}, "among those compared 'pp-pll'"),
        ({"grid": {"epochs": []}}, "no value for 'epochs'"),
        ({"vary": {"epochs": [1, 2]}}, "in both grid= and vary="),
        ({"methods": ["cc", "cc"]}, "listed twice"),
        ({"methods": [losses.cc]}, "LossMethod"),
        ({"protocol": "cv11"}, "Did you mean 'cv10'"),
        ({"protocol": "test"}, "no test split"),
        ({"select": "liklihood"}, "Did you mean 'likelihood'"),
        ({"against": "pll-bc", "vary": {"momentum": [0, 0.9]}}, r"one, .*'pll-bc \(momentum=0\)'"),
        ({"against": "cc"}, "among those compared 'cc'"),
        ({"seeds": 0}, "seeds must be a whole number"),
        ({"flip": "pair:0.2"}, "already has partial labels"),
    ],
)
def test_mistakes_are_refused_before_training(options, message):
    with pytest.raises(InputError, match=message):
        compare(**options)


def test_pll_bc_learns_lost(data_folder):
    method = pll_jax.method("pll-bc", scaling="global", learning_rate=0.1, weight_decay=1e-3)
    (row,) = pll_jax.compare("lost", [method], protocol="cv10").rows
    assert row["accuracy"] > 0.76  # The paper, tuned with true labels: 0.794.


class OnTheSphere(nn.Module):
    width: int

    @nn.compact
    def __call__(self, x):
        return nn.Dense(4)(nn.Dense(self.width)(x / (x**2).sum(axis=1, keepdims=True) ** 0.5))


def test_padding_does_not_fail_a_network_that_cannot_take_zeros():
    (row,) = compare(methods=LossMethod(losses.cc, model=OnTheSphere(4)), grid=ONE).rows
    assert (row["failed_runs"], row["evaluations"]) == (0, 5)


def test_plans_tell_networks_apart_and_warn_of_keys_without_effect():
    rows = compare(vary={"model": [OnTheSphere(4), OnTheSphere(8)]}, dry_run=True).rows
    assert rows[1]["label"] == "pll-bc (model=OnTheSphere(width=8))"
    with pytest.warns(PLLWarning, match="hidden has no effect here. It needs model=mlp"):
        assert compare(grid=ONE | {"hidden": (256, 64)}, dry_run=True).rows[0]["settings"] == 1


def test_a_dry_run_knows_that_flipping_gives_true_labels():
    exact = Dataset(DATA.features, DATA.labels)
    assert compare(exact, flip="pair:0.2", select="accuracy", dry_run=True).rows[0]["runs"] == 55


def test_an_argument_that_defaults_to_none_is_a_key():
    method = LossMethod(lambda logits, candidates, tau=None: logits[:, 0])
    assert method.with_settings(tau="0.5").settings["tau"] == 0.5
