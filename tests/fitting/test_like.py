"""`fit --like`: what is taken over from an earlier model, and what is said to have changed."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import pll_jax
from pll_jax.fitting import pipeline, search
from pll_jax.fitting.drift import Profile, drifted
from pll_jax.fitting.model_file import read_model
from pll_jax.fitting.refit import Earlier
from pll_jax.io.layout import Layout
from pll_jax.io.options import ReadOptions
from tests.cli.tables import column, parse, run, without, write
from tests.fitting.test_model_file import SAMPLES, rewrite

FLAGS = ("--candidates=tag", "--ignore=clerk", "--separator=/", "--unknown=dunno", "--text=note")
LINEAR = "--method=loo-linear"
CENTRES = {"ash": (0, 0), "elm": (3, 0), "oak": (0, 3), "yew": (3, 3)}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def week(number, names=("ash", "elm", "oak"), rows=150):
    random, table = np.random.default_rng(number), []
    for row in range(rows):
        name = names[row % len(names)]
        x, y, z = random.normal((*CENTRES[name], 0), 0.8).round(3).tolist()
        tag = [name, name, name, f"{name}/{names[row % 2]}", "dunno"][row % 5]
        site, word = random.choice(["park", "wood"]), random.choice(["dry", "wet", "torn"])
        cells = {"x": x, "y": y, "z": z, "site": site, "note": f"a {word} leaf", "clerk": row}
        table.append({"id": f"{number}-{row}", **cells, "tag": tag})
    return table


def refit(capsys, rows, *flags, status=0):
    arguments = ("fit", write("new.csv", rows), "--like=old", "-o", "new", "--json", *flags)
    result = run(capsys, *arguments, status=status)
    return result.err if status else json.loads(result.out)["like"]


@pytest.fixture
def old(capsys):
    run(capsys, "fit", write("old.csv", week(1)), *FLAGS, LINEAR, "-o", "old")


def test_the_members_are_trained_again_without_a_race(monkeypatch):
    data = pll_jax.load_data(
        write("t.csv", without(week(1), "note", "clerk")),
        separator="/",
        unknown="dunno",
        candidates="tag",
    )
    first = pll_jax.fit(data, pll_jax.method("auto", budget=3))
    first.save("old")
    for name in ("behind_in_credit", "wrong_share"):
        monkeypatch.setattr(search, name, lambda *_: pytest.fail("There was a race."))
    again = pll_jax.fit("t.csv", like="old", every_row=True)
    assert len(first.chosen) > 1
    assert again.chosen == first.chosen
    assert len(again.outcomes) == 6 * len(first.chosen)  # Five folds of so small a table, and all.
    np.testing.assert_allclose(again.predict_proba(data), first.predict_proba(data), atol=1e-4)
    assert (again.like.new_rows, again.like.is_fair, again.like.drifted) == (0, False, [])
    assert "which flatters it" in repr(again)


def test_the_figures_are_those_of_the_rows_that_neither_trained_on(capsys, old):
    fresh = week(2, ("ash", "elm", "yew"), 120)
    for row in fresh[::2]:  # Every feature moves to another place.
        row |= {"site": "bog", "note": "one bent twig", "z": row["z"] + 5}
    rows = [{key: row[key] for key in reversed(row)} for row in week(1) + fresh]
    like = refit(capsys, rows, "--report=r.html")
    assert (like["new_rows"], like["is_fair"], like["figure"]) == (120, True, "single_accuracy")
    assert (like["gained"], like["lost"], like["verdict"]) == (["yew"], [], "better")
    assert {each["column"] for each in like["drifted"]} == {"site", "note", "x", "z"}  # Yews: x.
    assert {"column": "site", "what": "a new category", "old": 0, "new": 0.5} in like["drifted"]

    before = column(parse(run(capsys, "predict", "old", "new.csv").out), "label")
    fit = pll_jax.fit("new.csv", like="old")
    after = fit.resolved_labels()["held_out_label"].to_numpy(str)
    tags = np.array([{*row["tag"].split("/")} for row in rows])
    for each in like["classes"]:
        own = (tags == {each["name"]}) & (np.arange(270) >= 150) & (after != "")
        hits = [(np.array(labels)[own] == each["name"]).sum() for labels in (before, after)]
        assert [each["rows"], each["old"], each["new"]] == [own.sum(), *hits]
        assert each["old_answers"] == before.count(each["name"]) / 270
    assert "Classes gained: &#39;yew&#39;" in Path("r.html").read_text()


def test_a_larger_table_holds_out_one_fold_with_half_of_its_new_rows():
    random = np.random.default_rng(0)
    x, shuffled = random.normal(size=(1000, 3)), random.integers(3, size=1000)
    memorising = pll_jax.PartialLabelClassifier("loo-kernel", {"gamma": 64, "ridge": 0.01})
    assert memorising.fit(x[:700], shuffled[:700]).score(x[:700], shuffled[:700]) > 0.8
    memorising.save("old")
    fit = pll_jax.fit(pll_jax.Dataset(x, shuffled), like="old")
    is_held_out = ~np.isnan(fit.out_of_fold[:, 0])
    assert (len(fit.outcomes), is_held_out.sum(), is_held_out[700:].sum()) == (2, 200, 150)
    for share in (fit.like.old, fit.like.new):  # The labels are noise, so both are at chance.
        assert (share.rows, share.value) == (150, pytest.approx(1 / 3, abs=0.1))


def test_a_class_is_lost_if_it_is_gone_or_no_longer_answered(capsys, old):
    rows = week(2)
    for row in rows[2::3]:
        row["tag"] = "ash"
    assert refit(capsys, rows)["lost"] == ["oak"]
    rows[0]["tag"] = "ash/oak"
    like = refit(capsys, rows)
    assert "oak" in read_model("new").model.classes
    assert (like["lost"], like["classes"][0]["name"], like["drifted"]) == (["oak"], "oak", [])


def test_a_group_that_the_old_model_met_is_not_new(capsys, old):
    rows = [row | {"tree": place // 20} for place, row in enumerate(week(1) + week(2))]
    assert refit(capsys, rows, "--group=tree")["new_rows"] == 140


def test_a_flag_beats_what_is_remembered_and_columns_may_come_and_go(capsys, old):
    assert refit(capsys, week(2), "--categorical=clerk")["added_columns"] == ["clerk"]
    assert refit(capsys, without(week(2), "clerk"))["is_fair"]
    like = refit(capsys, week(2), "--ignore=clerk,note")
    assert like["removed_columns"] == ["note"]
    assert "needs the column 'note'" in like["obstacle"]


def test_the_whole_taxonomy_is_remembered_but_no_file_of_votes(capsys):
    kinds = {"ash": "bare", "elm": "bare", "oak": "bare", "yew": "green"}
    write("tree.csv", [{"kind": kind, "species": name} for name, kind in kinds.items()])
    run(capsys, "fit", write("t.csv", week(1)), *FLAGS, LINEAR, "--taxonomy=tree.csv", "-o", "old")
    Path("tree.csv").unlink()
    rows = [row | {"tag": row["tag"].replace("yew", "green")} for row in week(2, [*kinds])]
    assert refit(capsys, rows)["gained"] == ["yew"]

    votes = [{"id": row["id"], "voter": "ann", "label": row["tag"]} for row in week(1)[::5]]
    rows = without(week(1), "tag", "note")
    run(capsys, "fit", write("t.csv", rows), LINEAR, "--votes", write("v.csv", votes), "-o", "old")
    assert "with --votes" in refit(capsys, rows, status=2)
    assert refit(capsys, rows, "--votes=v.csv")["new_rows"] == 0


def test_a_file_without_a_history_gives_its_layouts_options(capsys, old):
    layout = read_model("old").layout
    rewrite(Path("old"), lambda header, _: header.pop("history"))
    like = refit(capsys, week(2))
    assert read_model("new").layout == layout
    assert (like["new_rows"], like["is_fair"], like["drifted"]) == (None, False, None)
    assert like["old"]["value"] > 0.8


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_sample_of_each_format_can_be_followed(version):
    earlier = Earlier.of(SAMPLES / f"model_format_{version}.npz")
    rows = parse((SAMPLES / f"model_format_{version}_rows.csv").read_text())
    names = earlier.model.classes
    rows = [
        row | {earlier.layout.candidates[0]: names[i % len(names)]} for i, row in enumerate(rows)
    ]
    data = earlier.read(write("t.csv", rows), ReadOptions()).dataset
    unseen = earlier.unseen(data)
    assert unseen is None if version < 3 else not unseen.any()
    assert [x for x, _ in earlier.method().entrants(data)] == [
        x.method for x in earlier.model.members
    ]


def test_what_cannot_be_followed_is_refused_before_training(capsys, old, monkeypatch):
    monkeypatch.delattr(pipeline, "fit_settings")
    assert "name a --method too" in refit(capsys, week(2), "--set=ridge=1", status=2)
    assert "overwrite the input old" in refit(capsys, week(2), "-o", "old", status=2)
    rewrite(Path("old"), lambda header, _: header["history"].update(has_own_code=True))
    assert "Name its method again" in refit(capsys, week(2), status=2)
    rewrite(Path("old"), lambda _, arrays: arrays["history/profile/features"].fill(999))
    assert "history does not fit" in refit(capsys, week(2), status=2)


def test_drift_is_the_kolmogorov_smirnov_distance_and_is_not_found_by_chance():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(50):
        old, new = random.normal(size=(1000, 30)), random.normal(size=(60, 30))
        alarms += bool(drifted(Profile.of(old, Layout()), new, Layout()))
    assert alarms <= 1
    new = random.normal(size=(1000, 30)) + np.eye(30)[4]
    old[:, 0], new[:, 0], new[:300, 1] = 5, 3, np.nan
    constant, shifted, emptied = drifted(Profile.of(old, Layout()), new, Layout())
    assert constant == ("feature 0", "below 5", 0, 1)
    assert emptied == ("feature 1", "empty", 0, pytest.approx(0.3))
    distance = stats.ks_2samp(old[:, 4], new[:, 4]).statistic
    assert abs(shifted.new - shifted.old) == pytest.approx(distance, abs=0.02)
