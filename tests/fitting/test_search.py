import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pll_jax
from benchmarks import long_tails
from pll_jax import Dataset
from pll_jax.data import splits
from pll_jax.data.splits import Split
from pll_jax.engine import hardware, programs
from pll_jax.engine.driver import Driver
from pll_jax.engine.runs import Outcome, Run, Wanted
from pll_jax.fitting.out_of_fold import OutOfFold, behind_in_credit, weights_of
from pll_jax.fitting.race import Race, run_alone
from pll_jax.methods.auto import LEAST_ROWS
from tests.methods.test_contract import awkward_cases
from tests.problems import blobs, without_timing

AUTO = pll_jax.method("auto", budget=8)


def fit(data, seed=0):
    return pll_jax.fit(data, AUTO, seed=seed)


def raced(runs, driver):
    def judge(race, running, folds):
        found = race.out_of_fold(running, range(folds))
        return behind_in_credit(runs[0][0].data.candidates, None, None, found)

    race = Race(runs, range(1, len(runs[0])), judge, members=5)
    run_alone(driver, race, Wanted(predictions=True), "")
    return race


def weights_for(*misses):
    """The weights of settings that each miss the set of so many of 100 rows."""
    data = Dataset(np.zeros((100, 1)), np.arange(100) % 2)
    is_hit = np.arange(100) >= np.array(misses)[:, None]
    predicted = np.where(is_hit, np.arange(100) % 2, 1 - np.arange(100) % 2)
    found = OutOfFold(np.arange(len(misses)), np.arange(100), np.eye(2)[predicted])
    return weights_of(behind_in_credit(data.candidates, None, None, found), 5)


def test_a_clear_winner_stands_alone_and_ties_are_averaged():
    assert_allclose(weights_for(50, 10, 40), [0, 1, 0])
    assert_allclose(weights_for(*[10] * 7), [0.2] * 5 + [0] * 2)
    # Four more misses in 100: 4 / sqrt(1 + 100 * 0.04 * 0.96) = 1.818 standard errors behind.
    first, second = weights_for(10, 14)
    assert second / first == pytest.approx(np.exp(-0.5 * (1.818 / 2) ** 2), rel=1e-3)


def test_a_class_without_an_exact_row_is_found_unless_balance_is_0():
    # Classes 0 and 1 share a coarse name, and only class 0 has exact rows.
    random, labels = np.random.default_rng(0), np.arange(900) % 3
    features = 2.5 * np.eye(3)[labels] + random.normal(size=(900, 3))
    sets = np.array([[1, 1, 0], [1, 1, 0], [0, 0, 1]], bool)[labels]
    sets[(labels == 0) & (random.random(900) < 0.3), 1] = False

    def recall(**settings):
        model = pll_jax.PartialLabelClassifier("auto", {"budget": 3, **settings})
        return (model.fit(features[:600], sets[:600]).predict(features[601::3]) == 1).mean()

    assert recall() > 0.75
    assert recall(balance=0) < 0.5


def test_balance_costs_nothing_on_a_long_tail_with_exact_rows():
    train, fresh = long_tails.problem(long_tails.Shape(900, 20, 8, 0.6, 0.6, False), 0)

    def accuracy(balance):
        model = pll_jax.PartialLabelClassifier("loo-linear", {"balance": balance})
        return model.fit(train.features, train.candidates).score(fresh.features, fresh.labels)

    assert accuracy(AUTO.balance) > accuracy(0) - 0.01 > 0.5


@pytest.mark.parametrize("balance", [0, 0.5])
def test_every_family_races_whatever_the_balance(balance):
    entrants = pll_jax.method("auto", balance=balance).entrants(blobs(6000, features=40))
    assert {each.model_name for each, _ in entrants} == {"trees", "kernel", "linear", "mlp"}
    assert {each.balance for each, _ in entrants} == {balance}


def test_a_member_that_the_budget_cannot_afford_stays_out():
    def models(classes, features):
        random = np.random.default_rng(0)
        data = pll_jax.Dataset(random.random((6000, features)), np.arange(6000) % classes)
        return {each.model_name for each, _ in pll_jax.method("auto").entrants(data)}

    assert models(classes=5, features=20) == {"trees", "kernel", "linear", "mlp"}
    assert models(classes=1000, features=20) == {"kernel", "linear"}
    assert "trees" not in models(classes=150, features=384)


def test_embeddings_in_a_plain_array_get_no_trees_and_other_wide_tables_do():
    def has_trees(features):
        data = pll_jax.Dataset(features, np.arange(500) % 2)
        return "trees" in {each.model_name for each, _ in pll_jax.method("auto").entrants(data)}

    random = np.random.default_rng(0)
    measured = random.normal(size=(500, 128))
    assert has_trees(measured)
    assert not has_trees(measured / np.linalg.norm(measured, axis=1, keepdims=True))
    embedded = pll_jax.Dataset(measured / np.linalg.norm(measured, axis=1)[:, None], [0, 1] * 250)
    assert {each.scaling for each, _ in pll_jax.method("auto").entrants(embedded)} == {"global"}
    # Normalised spectra and categories also give rows of one length.
    assert has_trees(measured**2 / np.linalg.norm(measured**2, axis=1, keepdims=True))
    assert has_trees(np.eye(3)[random.integers(3, size=(500, 100))].reshape(500, -1))


def test_the_linear_entrant_does_not_learn_wide_rows_by_heart():
    random, labels = np.random.default_rng(0), np.arange(3000) % 20
    features = 0.15 * random.normal(size=(20, 400))[labels] + random.normal(size=(3000, 400))
    sets = (random.random((1000, 20)) < 0.1) | np.eye(20, dtype=bool)[labels[:1000]]
    data = pll_jax.Dataset(features[:1000], sets)
    linear = next(x for x, _ in pll_jax.method("auto").entrants(data) if x.model_name == "linear")

    def accuracy(**settings):
        trained = pll_jax.train(linear.with_settings(**settings), data)
        found = np.squeeze(trained.predict_proba(features[1000:])).argmax(axis=1)
        return np.mean(found == labels[1000:])

    assert accuracy() > accuracy(weight_decay=0.001) + 0.05


def test_the_linear_entrant_learns_hundreds_of_classes_in_few_epochs():
    random, labels = np.random.default_rng(0), np.arange(2000) % 200
    features = random.normal(size=(200, 16))[labels] + random.normal(size=(2000, 16))
    data = pll_jax.Dataset(features, labels)
    linear = next(x for x, _ in pll_jax.method("auto").entrants(data) if x.model_name == "linear")
    trained = pll_jax.train(linear.with_settings(epochs=5, halve_every=1), data)
    centres = np.array([features[labels == each].mean(axis=0) for each in range(200)])
    nearest = ((features[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    found = np.squeeze(trained.predict_proba(features)).argmax(axis=1)
    assert np.mean(found == labels) > 0.85 * np.mean(nearest == labels)


def test_the_entrants_and_their_rows_follow_the_budget():
    data = blobs(6000, features=40)
    least, usual, more = (AUTO.with_settings(budget=x).entrants(data) for x in (0.1, 120, 240))
    assert 3 == len(least) < len(usual)
    for place in range(2):
        assert least[place][1] == LEAST_ROWS
        assert more[place][1] == pytest.approx(2 * usual[place][1], rel=0.01)


def test_auto_finds_a_shape_that_no_linear_model_can_and_says_so():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(290, 5)) * [1, 1, 0, 0, 0]
    labels = (x[:, 0] * x[:, 1] > 0) + 2 * (np.linalg.norm(x, axis=1) > 1.2)
    data = Dataset(x, np.eye(4, dtype=bool)[labels] | (rng.random((290, 4)) < 0.2))
    found = fit(data.subset(slice(190)))
    assert (found.model.predict_proba(x[190:]).argmax(axis=1) == labels[190:]).mean() > 0.8
    assert sum(member.weight for member in found.model.members) == pytest.approx(1)


def test_the_same_seed_gives_the_same_model_whatever_the_true_labels():
    data = blobs(48, spread=2.0)
    first, second = fit(data), fit(Dataset(data.features, data.candidates, data.labels[::-1]))
    assert first.chosen == second.chosen
    assert_array_equal(*(each.model.predict_proba(data.features) for each in (first, second)))


@pytest.mark.filterwarnings("ignore::pll_jax.PLLWarning")
@pytest.mark.parametrize(("case", "arrays"), awkward_cases().items())
def test_auto_keeps_the_contract(case, arrays):
    data = Dataset(*arrays)
    found = fit(data)
    for probabilities in (found.model.predict_proba(data.features), found.label_distributions):
        assert probabilities.shape == (48, 4)
        assert_allclose(probabilities.sum(axis=1), 1, atol=1e-4)
    assert not found.label_distributions[~data.candidates].any()


def test_auto_in_a_study_is_counted_and_resumed(tmp_path):
    def compare(**options):
        return pll_jax.compare(blobs(60), [AUTO], protocol="cv5", out=tmp_path, **options)

    first, again = compare(), compare()
    (row,) = first.rows
    assert row["accuracy"] > 0.9
    assert 15 <= row["runs"] <= compare(dry_run=True).rows[0]["runs"]
    assert all(split["members"] for split in row["chosen"])
    assert (again.reused_runs, without_timing(again.rows)) == (5, without_timing(first.rows))


def test_on_an_accelerator_later_stages_of_a_race_compile_and_train_nothing(monkeypatch):
    monkeypatch.setattr(hardware.Hardware, "on_cpu", False)
    started, start = [], programs.start
    monkeypatch.setattr(programs, "start", lambda *args: started.append(args[1]) or start(*args))
    data = blobs(90)
    *folds, full = splits.folds(splits.whole(90), 5, seed=0)
    settings = (pll_jax.method("pll-bc", epochs=epochs) for epochs in (20, 30))
    race = raced([[Run(x, data, split, 0) for split in (*folds, full)] for x in settings], Driver())
    assert (len(race.winners), len(race.outcomes)) == (2, 10)
    assert sorted(method.epochs for method in started) == [20, 30]


class ScriptedDriver:
    """Gives each setting's held-out rows a set hit rate, and fails the runs that it is told to."""

    def __init__(self, failing):
        self.failing, self.trained = failing, []

    def execute_part(self, runs, part, wanted, title):
        self.trained += [(runs[i].method.gamma, len(runs[i].split.test)) for i in part]
        return {i: self.outcome(runs[i]) for i in part}

    def outcome(self, run):
        hit_rate, rows = run.method.gamma, len(run.split.test)
        if (hit_rate, rows) in self.failing:
            return Outcome(finite=False)
        misses = np.arange(rows) >= hit_rate * rows
        return Outcome(finite=True, held_out=np.eye(2)[misses.astype(int)])


class EagerDriver(ScriptedDriver):
    def execute_part(self, runs, part, wanted, title):
        return super().execute_part(runs, range(len(runs)) if part else (), wanted, title)


def race_of(hit_rates, failing=(), kind=ScriptedDriver):
    """The winners' hit rates, and each run that was trained as (hit rate, rows held out)."""
    data = Dataset(np.zeros((300, 1)), np.tile([True, False], (300, 1)))
    rows = np.arange(300)
    folds = [Split(rows[100:], rows[:100]), Split(rows[:100], rows[100:])]
    settings, driver = (pll_jax.method("loo-kernel", gamma=x) for x in hit_rates), kind(failing)
    runs = [[Run(x, data, split, 0) for split in (*folds, Split(rows, rows[:1]))] for x in settings]
    return [hit_rates[each] for each in raced(runs, driver).winners], sorted(driver.trained)


def test_a_hopeless_setting_gets_one_fold_and_only_members_are_fitted_in_full():
    members, trained = race_of([0.5, 0.9, 0.89])
    assert members == [0.9, 0.89]
    assert trained == [(0.5, 100), *((r, rows) for r in (0.89, 0.9) for rows in (1, 100, 200))]


@pytest.mark.parametrize("rows", [100, 200, 1])
def test_if_the_best_fails_at_any_stage_a_setting_that_it_beat_takes_over(rows):
    members, trained = race_of([0.5, 0.9, 0.89], failing=[(0.9, rows), (0.89, rows)])
    assert members == [0.5]
    assert len(trained) == len(set(trained))
    assert race_of([0.9, 0.89], failing=[(0.9, rows), (0.89, 1)])[0] == []


@pytest.mark.parametrize("failing", [[], [(0.9, 200)], [(0.9, 1)], [(0.5, 1), (0.9, 100)]])
def test_runs_that_were_trained_ahead_change_no_choice(failing):
    rates = [0.5, 0.9, 0.89, 0.86]
    members, trained = race_of(rates, failing, EagerDriver)
    assert members == race_of(rates, failing)[0]
    assert len(trained) == 12


def test_a_label_that_is_in_every_set_does_not_swallow_the_other_classes():
    data = blobs(200)
    candidates = np.eye(data.num_classes, dtype=bool)[data.labels]
    candidates[:, 0] = True
    found = fit(Dataset(data.features, candidates))
    assert (found.label_distributions.argmax(axis=1) == data.labels).mean() > 0.9


def test_a_table_too_large_for_the_budget_is_sampled_and_every_row_is_labelled():
    data = blobs(2500, spread=1.5)
    found = pll_jax.fit(data, AUTO.with_settings(budget=1), every_row=True)
    kernels = [each for each in found.model.members if each.method.name == "loo-kernel"]
    assert {len(each.params["coefficients"]) for each in kernels} == {LEAST_ROWS}
    assert (found.label_distributions.argmax(axis=1) == data.labels).mean() > 0.94
    assert 0.88 < (found.predicted == data.labels).mean() < 0.95


def test_auto_keeps_its_accuracy_on_msrcv2(data_folder):
    """No single method at its defaults reaches 62 here: it takes the right `balance`."""
    data = pll_jax.load_data(data_folder / "msrcv2.mat")
    fresh = np.arange(len(data)) % 4 == 0
    model = pll_jax.fit(data.subset(~fresh)).model
    assert (
        model.predict_proba(data.features[fresh]).argmax(axis=1) == data.labels[fresh]
    ).mean() > 0.68
