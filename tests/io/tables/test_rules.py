"""The roles of columns, the classes, and the features."""

import numpy as np
import pytest

from pll_jax.io import limits
from tests.io.helpers import (
    CLASSES,
    FEATURES,
    LABELS,
    MASK,
    PIPES,
    SETS,
    TRUTH,
    as_csv,
    assert_is_the_data,
    columns,
    quietly,
    refused,
    warned,
)


@pytest.fixture
def table(write):
    return lambda **others: write(as_csv(columns(**others)))


def indicators(prefix, no, yes, names=CLASSES):
    return {f"{prefix}{n}": [yes if row[i] else no for row in MASK] for i, n in enumerate(names)}


def slots(names=CLASSES, padding=""):
    rows = [[names[i] for i in np.flatnonzero(row)] + [padding] * 2 for row in MASK]
    return {f"label{slot + 1}": [row[slot] for row in rows] for slot in range(3)}


@pytest.mark.parametrize(
    "others",
    [
        {"Partial-Label": PIPES},
        {"species": ["ash", "not oak", "elm or oak", "", "oak", "not ash or oak"]},
        {"Baum": [repr(names) for names in SETS]},
        indicators("candidate_", 0, 1),
        indicators("Class ", "FALSE", "TRUE"),
        indicators("label_", "", "x"),
        dict(reversed(indicators("label_", 0.0, 1.0).items())),
        slots(),
        slots(padding="?") | {"label4": [""] * 6, "label_comment": [""] * 6},
    ],
)
def test_candidates_are_found_in_every_layout(table, others):
    assert_is_the_data(quietly(table(**others)))


@pytest.mark.parametrize(
    "others",
    [indicators("label_", 0, 1, "012"), slots("012"), {"candidates": [str(row) for row in MASK]}],
)
def test_numbered_classes_are_not_confused_with_yes_and_no(table, others):
    assert_is_the_data(quietly(table(**others)), classes=("0", "1", "2"))


def test_two_columns_of_the_classes_0_and_1_hold_labels(write):
    data = quietly(write("x,label_1,label_2\n5,0,\n6,1,0\n7,1,\n")).data
    assert data.classes == ("0", "1")
    assert data.candidates.tolist() == [[1, 0], [1, 1], [0, 1]]


def test_bare_indicators_need_the_flag_that_is_suggested(table):
    path = table(**indicators("", "no", "yes"))
    refused(path, "--candidates ash,elm,oak")
    assert_is_the_data(quietly(path, candidates="ASH, elm,oak"))


@pytest.mark.parametrize(
    ("cell", "words"), [("2", "neither yes nor no"), ("", "neither yes nor no")]
)
def test_a_stray_cell_among_indicators_is_refused(write, cell, words):
    rows = "5,1,0,1\n6,0,1,0\n" * 6
    refused(write(f"x,class_a,class_b,class_c\n{rows}7,1,{cell},0\n"), "line 14", "class_b", words)


def test_padding_that_reads_as_a_class_is_refused(table):
    path = table(**slots("123", padding="0"))
    refused(path, "repeat '0'", "--unknown")
    assert_is_the_data(quietly(path, unknown="0"), classes=("1", "2", "3"))


@pytest.mark.parametrize(
    ("others", "words"),
    [
        ({"candidates": PIPES, "partial_labels": PIPES}, ["'candidates'", "'partial_labels'"]),
        ({"label": PIPES, "species": PIPES}, ["'label'", "'species'", "--candidates"]),
        ({"candidates": PIPES, "truth": TRUTH, "label": TRUTH}, ["'truth'", "'label'", "--truth"]),
        (indicators("label_", 0, 1) | indicators("class_", 0, 1), ["label_ash", "class_ash"]),
        ({"tree": TRUTH}, ["'height', 'girth', 'tree'", "--candidates"]),
        ({"candidates": ["oak"] * 6}, ["'oak'", "two classes"]),
        ({"candidates": [*PIPES[:5], "[]"]}, ["line 7", "no candidate"]),
        ({"candidates": [*PIPES[:5], "not ash, elm or oak"]}, ["line 7", "no candidate"]),
        ({"candidates": [*PIPES[:5], "not sure"]}, ["line 7", "'sure'", "--unknown 'not sure'"]),
        ({"candidates": [*PIPES[:5], "ash & elm"]}, ["line 7", "' & '", "No separator"]),
        ({"candidates": [*PIPES[:5], "ash elm"]}, ["line 7", "No separator"]),
        ({"candidates": ["1,0", "2,0"] * 3}, ["decimal comma", "--separator none"]),
        ({"candidates": PIPES, "truth": PIPES}, ["line 3", "not one label"]),
        ({"candidates": PIPES, "truth": ["yew"] * 6}, ["line 2", "'yew'", "no class"]),
        ({"candidates": PIPES, "lab": TRUTH}, ["--truth lab", "--ignore lab"]),
        ({"label": TRUTH, "options": PIPES}, ["--candidates options"]),
        ({"candidates": PIPES, "note": [*"abcdab"]}, ["'note'", "--ignore"]),
        ({"candidates": PIPES, "site": [*"aabb1b"]}, ["line 6", "number among text"]),
    ],
)
def test_ambiguous_tables_are_refused(table, others, words):
    refused(table(**others), *words)


def test_a_name_that_holds_a_class_and_a_mark_is_refused(table):
    refused(table(candidates=[*PIPES[:5], "elm/yew"]), "line 7", "No separator")


def test_an_accent_is_one_name_however_it_is_stored(table):
    assert quietly(table(label=["\u00e9", "e\u0301", "a"] * 2)).data.classes == ("a", "é")


def test_classes_flag_fixes_names_and_order(table):
    data = quietly(table(candidates=["not ash", "not oak"] * 3), classes="oak,elm,ash").data
    assert data.candidates[:2].tolist() == [[1, 1, 0], [0, 1, 1]]
    refused(table(candidates=PIPES), "line 4", "'oak'", classes=["ash", "elm"])


@pytest.mark.parametrize("name", ["Ground Truth", "verified", "label"])
def test_truth_may_be_known_for_some_rows(table, name):
    path = table(candidates=PIPES, **{name: ["ash", "", "?", "ash", "oak", ""]})
    assert_is_the_data(quietly(path), labels=[0, -1, -1, 0, 2, -1])


def test_single_candidates_are_the_truth(table):
    assert quietly(table(target=TRUTH)).data.labels.tolist() == LABELS
    assert not quietly(table(target=TRUTH), truth="none").data.has_labels


def test_truth_outside_its_set_is_kept(table):
    path = table(candidates=PIPES, truth=["oak", *TRUTH[1:]])
    assert warned(path, "line 2", "'oak'", "1 row").data.labels[0] == 2


def test_a_coordinate_named_y_is_a_feature(write):
    source = quietly(write("x,y,class\n1,0.5,a\n2,1.5,b\n"))
    assert source.layout.feature_names == ["x", "y"]


def test_a_numeric_column_that_gives_the_answer_away_is_pointed_out(write):
    lab = np.arange(40) % 4
    path = write(as_csv({"lab": lab, "candidates": [f"{n}|{(n + 1) % 4}" for n in lab]}))
    warned(path, "--truth lab")


def test_ids_stay_text_and_groups_are_no_features(write):
    others = {"Tree ID": [f"00{i}" for i in range(6)], "tag": [*"uvwxyz"], "plot": [*"aabbca"]}
    path = write(as_csv({"": range(6), **columns(candidates=PIPES), **others}))
    source = quietly(path, id="tag", group="plot")
    assert_is_the_data(source)
    assert {name: ids[1] for name, ids in source.ids.items()} == {
        "id": "1",
        "Tree ID": "001",
        "tag": "v",
    }
    assert source.data.groups.tolist() == [0, 0, 1, 1, 2, 0]


def test_flags_must_name_columns_once(table):
    path = table(candidates=PIPES, plot=["", *"aabbb"])
    refused(path, "--ignore", "'nope'", "'girth'", ignore="nope")
    refused(path, "--truth", "--ignore", truth="plot", ignore="plot")
    refused(path, "line 2", "--group", group="plot")
    refused(path, "No column is left", ignore="height,girth,plot")


def test_categories_give_one_feature_each_and_missing_is_one(table):
    path = table(soil=["sand", "clay", "N/A", "", "sand", "clay"], candidates=PIPES)
    source = quietly(path)
    assert source.layout.feature_names[2:] == ["soil=", "soil=clay", "soil=sand"]
    np.testing.assert_array_equal(source.data.features[:, 2:], np.eye(3)[[2, 1, 0, 0, 2, 1]])
    forced = quietly(table(site_id=[1, 2, "1.0", 2, 1, 1], label=PIPES), categorical="site_id")
    assert forced.layout.feature_names[2:] == ["site_id=1", "site_id=2"]


def test_missing_numbers_follow_the_policy(table):
    path = table(age=[1, "", 3, "NaN", "n/a", 6], id=[*"abcdef"], candidates=PIPES)
    assert any("3 rows (first on line 3, column 'age')" in note for note in quietly(path).notes)
    gaps = [False, True, False, True, True, False]
    for policy in (None, "median"):
        assert np.isnan(quietly(path, missing=policy).data.features[:, 2]).tolist() == gaps
    source = quietly(path, missing="drop")
    assert (~source.kept).tolist() == gaps
    assert source.ids == {"id": [*"abcdef"]}
    np.testing.assert_array_equal(source.data.features[:, :2], np.array(FEATURES)[source.kept])
    np.testing.assert_array_equal(source.data.candidates, np.array(MASK)[source.kept])


def test_too_many_classes_are_refused(write):
    rows = range(limits.MAX_CLASSES + 1)
    refused(write(as_csv({"x": rows, "label": rows})), "25,001 classes", "limit")
