"""Other spellings of a name are that name, and a spelling of a gap is no label."""

import numpy as np
import pandas as pd
import pytest

from pll_jax import InputError
from pll_jax.io.loading import read_for_prediction
from tests.io.helpers import CLASSES, PIPES, assert_is_the_data, columns, new_features, quietly

TREE = {"shape": ["oval", "oval", "lobed"], "species": [*CLASSES]}


def frame(**others):
    return pd.DataFrame(others).assign(x=lambda table: np.arange(len(table)) / 7)


def sets(source):
    return ["|".join(np.array(source.data.classes)[row]) for row in source.data.candidates]


@pytest.mark.parametrize("cell", ["Elm", "ELM", "e lm", "elm.", "elm?", "**Elm**", "'elm'"])
@pytest.mark.parametrize("options", [{}, {"classes": CLASSES}, {"taxonomy": pd.DataFrame(TREE)}])
def test_the_commonest_spelling_names_the_class(cell, options):
    assert_is_the_data(quietly(pd.DataFrame(columns(label=[*PIPES[:5], cell])), **options))


def test_spellings_are_counted_by_rows_and_a_tie_ignores_their_order():
    labels = ["Elm", "Elm", "Elm", "elm", "elm|ash", "Oak", "oak"]
    for order in (labels, labels[::-1]):
        assert quietly(frame(label=order)).data.classes == ("Elm", "ash", "oak")


@pytest.mark.parametrize(
    ("table", "options", "count"),
    [
        (frame(label=["Co", "CO", "Fe"]), {"classes": "Co,CO,Fe"}, 3),
        (frame(label=["Aa", "aa", "AA", "Aa|aa"]), {}, 3),
        (frame(label1=["Aa", "aa", "Bb"], label2=["aa", "", ""]), {}, 3),
        (frame(label=["a", "A", "A*", "b"]), {}, 4),
        (frame(ann=["Elm", "Oak"], bob=["elm", "oak"]), {"candidates": "ann,bob"}, 2),
    ],
)
def test_spellings_stay_apart_only_where_they_are_told_apart(table, options, count):
    assert quietly(table, **options).data.num_classes == count


@pytest.mark.parametrize("gap", ["NA", "n/a", "#N/A", "null", "NaN", "-", "-1", "-1.0"])
@pytest.mark.parametrize("options", [{}, {"classes": CLASSES}, {"taxonomy": pd.DataFrame(TREE)}])
def test_a_gap_allows_every_class_and_is_no_true_label(gap, options):
    labels, truth = [*PIPES[:3], gap, *PIPES[4:]], ["Ash", gap, "OAK", gap, gap, gap]
    source = quietly(pd.DataFrame(columns(candidates=labels, truth=truth)), **options)
    assert_is_the_data(source, labels=[0, -1, 2, -1, -1, -1])


def test_gaps_pad_lists_and_columns():
    expected = ["1", "1|2", "3", "1|2|3"]
    assert sets(quietly(frame(label=["[1, -1]", "[1, 2]", "[3, -1]", "[-1, -1]"]))) == expected
    assert sets(quietly(frame(label1=[1, 1, 3, "NA"], label2=["NA", 2, -1, "NA"]))) == expected


@pytest.mark.parametrize(
    "names", [["none", "mild"], ["None", "Stone"], ["-1", "1"], ["-2", "-1", "3"], ["+", "-"]]
)
def test_classes_may_look_like_gaps(names):
    assert sets(quietly(frame(label=names))) == names


def test_a_doubtful_gap_is_refused_with_cures_that_work():
    table = frame(label=["ash", "elm", "Unknown"])
    with pytest.raises(InputError, match="unknown='Unknown'.*classes="):
        quietly(table)
    assert sets(quietly(table, unknown="Unknown"))[2] == "ash|elm"
    assert sets(quietly(table, classes="ash,elm,unknown"))[2] == "unknown"
    with pytest.raises(InputError, match="mixes classes with 'NA'.*classes="):
        quietly(frame(label=["AS", "EU", "EU|NA"]))


def test_rows_to_predict_are_read_in_the_models_spellings():
    def masks(cells, classes):
        layout = quietly(frame(label=["ash", "elm"])).layout
        rows = read_for_prediction(frame(label=cells), layout, classes, use_candidates=True)
        return rows.candidates.tolist()

    assert masks(["ELM", "NA", "not Elm"], ["ash", "elm"]) == [[0, 1], [1, 1], [1, 0]]
    assert masks(["Elm", "NA", "elm"], ["Elm", "NA", "elm"]) == np.eye(3).tolist()


def test_categories_are_in_one_spelling_unless_named():
    table = frame(soil=["clay", "Clay", "clay", "sand", "sand", "sand"], label=PIPES)
    source = quietly(table)
    assert source.layout.feature_names[:-1] == ["soil=clay", "soil=sand"]
    assert new_features(frame(soil=["CLAY"]), source).tolist() == [[1, 0, 0]]
    source = quietly(table, categorical="soil")
    assert new_features(frame(soil=["Clay", "clay"]), source)[:, :2].tolist() == [[1, 0], [0, 1]]


def test_a_category_among_many_may_be_a_number():
    sections = [*(f"part {letter}" for letter in "abcdefghijklmno"), "2"] * 3
    source = quietly(frame(section=sections, label=[*CLASSES] * 16))
    assert "section=2" in source.layout.feature_names


@pytest.mark.parametrize("last", [["Esche", "Ulme", "Eiche"], [12, 31, 7], [5, 5, 5]])
def test_a_last_column_that_divides_no_class_does_not_name_them(last):
    tree = pd.DataFrame(TREE | {"other": last})
    assert sets(quietly(frame(label=["oval", "oak"]), taxonomy=tree)) == ["ash|elm", "oak"]


def test_such_a_column_names_the_classes_if_the_labels_use_it():
    tree = pd.DataFrame(TREE | {"other": ["Esche", "Ulme", "Eiche"]})
    assert sets(quietly(frame(label=["oval", "Eiche"]), taxonomy=tree)) == ["Esche|Ulme", "Eiche"]


def test_a_taxonomy_may_spell_a_class_in_two_ways():
    tree = pd.DataFrame({"shape": ["oval"] * 3, "species": ["elm", "Elm", "ash"]})
    table = frame(label=["elm", "Elm", "ash"])
    assert sets(quietly(table, taxonomy=tree)) == ["elm", "elm", "ash"]
    assert sets(quietly(table, taxonomy=tree, classes="elm,Elm,ash")) == ["elm", "Elm", "ash"]


def test_a_column_of_names_is_no_column_of_labels_unless_named():
    table = frame(label=[f"tree{number}" for number in range(30)])
    with pytest.raises(InputError, match="30 classes in 30 rows"):
        quietly(table)
    assert quietly(table, candidates="label").data.num_classes == 30
