"""Sets, shares and votes must not become classes, and classes must not be taken for them."""

import json
import re
import shlex

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pll_jax import InputError
from pll_jax.data.class_names import class_name
from pll_jax.io.labels.grammar import Grammar
from pll_jax.io.output.label_tables import set_texts
from tests.io.helpers import (
    CLASSES,
    MASK,
    SETS,
    as_csv,
    assert_is_the_data,
    columns,
    quietly,
    refused,
)


@pytest.fixture
def table(write):
    """A table with these columns, and a feature."""

    def make(**others):
        rows = len(next(iter(others.values())))
        return write(as_csv({"x": np.arange(rows) / 7, **others}))

    return make


def advised_separator(path):
    with pytest.raises(InputError) as caught:
        quietly(path)
    return shlex.split(re.search(r"Pass --separator[ =](.+) to split", caught.value.with_flags)[1])[
        0
    ]


@pytest.mark.parametrize(
    "joiner",
    [
        *("#", " ~ ", "::", "->", "\\", "·", "_or_", "'", "\n", "\r\n", "\t", "\x1f", "  "),
        *(" ou ", " o ", " или ", " and/or ", " ou bien ", "或", "または"),
    ],
)
def test_the_advised_separator_gives_the_sets(write, joiner):
    cells = [joiner.join(names) for names in SETS]
    path = write(as_csv(columns(label=cells), lineterminator="\r\n"))
    assert_is_the_data(quietly(path, separator=advised_separator(path)))


@pytest.mark.parametrize("mark", ["\u3001", "\uff0c", "\uff1b", "\u060c "])
def test_the_commas_of_other_scripts_separate(write, mark):
    assert_is_the_data(quietly(write(as_csv(columns(label=[mark.join(s) for s in SETS])))))


def test_the_advice_holds_if_the_first_set_holds_a_later_one(table):
    assert advised_separator(table(label=["ash#elm#oak", "ash#elm", *CLASSES])) == "#"


def test_the_advice_spares_a_name_that_holds_the_mark(table):
    path = table(label=["shirt/top", "coat", "bag", "coat / bag"])
    data = quietly(path, separator=advised_separator(path)).data
    assert data.classes == ("bag", "coat", "shirt/top")


@pytest.mark.parametrize(
    "cells",
    [
        ["ash/elm", "elm&oak"],
        ["ash|elm", "elm ou oak"],
        ["ash, elm and oak"],
        ["<ash><elm>"],
        ["red fox", "red fox ash"],
    ],
)
def test_no_separator_is_advised_where_none_works(table, cells):
    refused(table(label=[*CLASSES, *cells]), "No separator fits")


def test_a_set_in_a_column_of_single_labels_is_refused(table):
    refused(table(label1=[*CLASSES, "ash|oak"], label2=["elm", "", "", ""]), "No separator fits")


def test_a_set_within_a_list_is_refused(table):
    refused(table(label=[*CLASSES, '["ash|elm"]']), "'ash|elm'", "No separator")


def test_sets_that_a_given_separator_leaves_whole_are_refused(table):
    refused(table(label=[*CLASSES, "ash/elm", "elm&oak"]), "'elm&oak'", separator="/")


@pytest.mark.parametrize(
    "cells",
    [[*CLASSES, "ash-elm"], [*CLASSES, "ash_elm"], ["ash#elm", "elm#oak", "ash#oak"]],
)
def test_names_that_may_be_sets_are_refused(table, cells):
    refused(table(label=cells), repr(cells[-3 if "#" in cells[0] else -1]), "--separator")


@pytest.mark.parametrize(
    "names",
    [
        ["A", "B", "AB", "ACB", "A+", "AB-"],
        ["1", "2", "5", "12", "102", "1.5", "2.1"],
        ["0", "1", "0.5-1", "1.0.1"],
        ["cat", "wild cat", "dog", "hot dog", "catalogue"],
        ["Bison", "Bison bison"],
        ["red/big", "red/small", "blue/big", "blue/small"],
        ["2019/2020", "2020/2021", "2021/2022"],
        ["北", "東", "北東", "北北東"],
        ["क", "म", "काम"],
        ["Bacillus sp.", "Vibrio cholerae", "Some college", "College degree"],
        ["-1", "0", "1"],
    ],
)
def test_sound_names_pass_quietly(table, names):
    assert set(quietly(table(label=names)).data.classes) == set(names)


def test_a_joined_name_can_be_confirmed_as_a_class(table):
    names = ["black", "black and white", "white"]
    refused(table(label=names), "--classes", "--separator none")
    assert list(quietly(table(label=names), separator="none").data.classes) == names
    data = quietly(table(label=[*names, "black and white|white"]), classes=names).data
    assert data.candidates.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 1]]


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["Acer rubrum", "Acer negundo", "Acer rubrum/negundo"], "short for 'Acer negundo'"),
        (["Greater Scaup", "Lesser Scaup", "Greater/Lesser Scaup"], "short for 'Greater Scaup'"),
        (["grade_1", "grade_2", "grade_1/2"], "short for 'grade_2'"),
    ],
)
def test_shortened_names_are_refused(table, cells, words):
    refused(table(label=cells), "line 4", words, separator="/")


def test_a_name_that_also_stands_elsewhere_is_not_shortened(table):
    cells = ["red oak", "red maple|oak", "oak|elm"]
    assert quietly(table(label=cells)).data.classes == ("elm", "oak", "red maple", "red oak")


@pytest.mark.parametrize("name", ["Acer sp.", "Acer spp", "unidentified acer", "Acer (indet.)"])
def test_a_name_that_covers_others_is_refused(table, name):
    names = ["Acer rubrum", "Acer negundo", "Ulmus minor", name]
    refused(table(label=names), repr(name), "any of 'Acer negundo', 'Acer rubrum'.")
    assert quietly(table(label=names), classes=names).data.num_classes == 4


def test_the_choices_of_a_labelling_tool_are_sets(write):
    labels = [{"choices": names} if len(names) > 1 else names[0] for names in SETS]
    cells = [json.dumps(label) if isinstance(label, dict) else label for label in labels]
    assert_is_the_data(quietly(write(as_csv(columns(label=cells)))))
    table = columns(label=labels)
    records = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    text = json.dumps(records)
    assert_is_the_data(quietly(write(text, "table.json")))
    refused(write(text.replace("choices", "excluded"), "table.json"), "no answer")


def test_not_writes_sets_in_a_column_of_sets(table):
    data = quietly(table(label=["toxic", "not toxic", "not toxic", "rude|toxic"])).data
    assert data.candidates[1].tolist() == [1, 0]


def test_a_negation_that_may_be_a_class_is_refused(table):
    path = table(label=["toxic", "not toxic", "rude"])
    refused(path, "'not toxic'", "all classes but 'toxic'")
    assert quietly(path, classes="toxic,rude").data.candidates[1].tolist() == [0, 1]
    assert quietly(path, classes="toxic,rude,not toxic").data.candidates[1].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    "rows",
    [
        [(1, 0), (0.25, 0.75), (0, 1), (1, 0)],
        [(0.9, 0.3), (0.2, 0.7), (0.5, 0.5), (0.6, 0.1)],
        [("70%", "30%"), ("50%", "50%"), ("100%", ""), ("33%", "66%")],
        [(3, 0), (2, 1), (0, 3), (1, 2)],
    ],
)
def test_shares_are_votes_and_no_class_names(table, rows):
    first, second = zip(*rows, strict=True)
    data = quietly(table(ash=first, elm=second), candidates="ash,elm").data
    amounts = np.array([[float(str(x).strip("%") or 0) for x in row] for row in rows])
    assert data.classes == ("ash", "elm")
    assert np.allclose(data.votes.shares, amounts / amounts.sum(axis=1, keepdims=True), atol=0.01)


@pytest.mark.parametrize(
    "rows",
    [
        [(0.7, 0.2, 0.1), (0.1, 0.8, 0.1), (0.33, 0.33, 0.33), (0.2, 0.2, 0.6)],
        [(1, 0, 0), (0, 1, 0), (0.5, 0, 0.5), (0, 0.25, 0.75)],
        [(3, 2, 0), (2, 3, 0), (0, 0, 5), (2, 0, 3)],
    ],
)
def test_columns_of_shares_are_found_together(table, rows):
    names = ["class_ash", "class_elm", "class_oak"]
    data = quietly(table(**dict(zip(names, zip(*rows, strict=True), strict=True)))).data
    assert (data.classes, data.num_features) == (CLASSES, 1)
    assert np.allclose(data.votes.shares, rows / np.sum(rows, axis=1, keepdims=True), atol=0.01)


def test_fractions_named_like_labels_can_be_features(table):
    marks = {"label_ash": [1, 0, 1, 0], "label_elm": [0, 1, 1, 1]}
    source = quietly(table(**marks, label_quality=[0.9, 0.8, 0.4, 0.7]))
    assert source.layout.feature_names[-1] == "label_quality"
    shares = {"class_day": [0.5, 0.2, 0.9, 0.4], "class_night": [0.5, 0.8, 0.1, 0.6]}
    source = quietly(table(**shares, guess=["ash", "elm", "ash|elm", "elm"]))
    assert source.layout.feature_names[-2:] == [*shares]


def test_numbers_can_be_class_names_in_several_columns(table):
    path = table(label1=[0, 0.5, 1, 0], label2=[0.5, 1, "", ""])
    assert quietly(path, classes="0,0.5,1").data.candidates[1].tolist() == [0, 1, 1]
    assert quietly(table(label1=[901, 902, 903, 901], label2=[902, 903, 901, 903])).data.classes


@pytest.mark.parametrize(("no", "yes"), [("0", "1"), ("no", "yes")])
def test_votes_between_two_classes_are_read_with_those_classes(table, no, yes):
    votes = np.array([no, yes])[[[1, 1, 1], [1, 0, 1], [0, 0, 1], [0, 0, 0]]]
    names = ["rater1", "rater2", "rater3"]
    words = ("one per class", f"--classes {no},{yes}")
    refused(table(**dict(zip(names, votes[:3].T, strict=True))), *words, candidates=names)
    path = table(**dict(zip(names, votes.T, strict=True)))
    refused(path, "line 5", *words, candidates=names)
    data = quietly(path, candidates=names, classes=[no, yes]).data
    assert data.candidates.tolist() == [[0, 1], [1, 1], [1, 1], [1, 0]]


def test_a_no_break_space_makes_no_other_class_or_category(table):
    sets = ["red oak", "red\xa0oak|elm", "elm", "not red\u202foak"]
    soil = ["wet clay", "wet\xa0clay", "sand", "sand"]
    source = quietly(table(soil=soil, species=sets, truth=["red\xa0oak", "", "elm", ""]))
    assert source.data.classes == ("elm", "red oak")
    assert source.data.labels.tolist() == [1, -1, 0, -1]
    assert source.layout.feature_names[-2:] == ["soil=sand", "soil=wet clay"]


def test_a_name_with_many_spaces_is_read(table):
    name = "ash" + " " * 100_000 + "tree"
    assert name in quietly(table(label=[*CLASSES, name])).data.classes


def test_written_sets_give_back_names_that_hold_separators(table):
    classes = ("a", "a|b, c", "not e")
    texts = set_texts(np.array(MASK, bool), classes)
    data = quietly(table(candidates=texts)).data
    assert (data.classes, data.candidates.tolist()) == (classes, MASK)
    assert set_texts(np.array(MASK, bool), CLASSES)[1] == "ash|elm"


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(
    st.lists(
        st.lists(
            st.sampled_from([*"ab|,;[]{}()'\"\\", " or ", "not ", "(np."]), min_size=1, max_size=4
        )
        .map("".join)
        .map(class_name),
        min_size=1,
        max_size=3,
    )
)
def test_any_written_set_reads_back(names):
    (text,) = set_texts(np.ones((1, len(names)), bool), names)
    assert Grammar().parse(text) == (tuple(names), False)
