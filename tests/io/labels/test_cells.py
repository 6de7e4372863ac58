import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pll_jax import InputError
from pll_jax.data.class_names import sorted_classes
from pll_jax.io.labels.grammar import EVERY_CLASS, Grammar, Labels

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
words = st.text("abcnoré/_", min_size=1, max_size=5).filter(lambda w: w not in ("or", "not"))
names = st.lists(st.lists(words, min_size=1, max_size=2).map(" ".join), min_size=1, max_size=4)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("ash|elm", ["ash", "elm"]),
        ("ash ; elm,", ["ash", "elm"]),
        ("ash, elm, or oak", ["ash", "elm", "oak"]),
        ("ash OR elm", ["ash", "elm"]),
        ("CA, OR, WA", ["CA", "OR", "WA"]),
        ("CA, OR or WA", ["CA", "OR", "WA"]),
        ("OR", ["OR"]),
        ("T-shirt/top", ["T-shirt/top"]),
        ("red oak or notocactus", ["red oak", "notocactus"]),
        ("5.0|05|5.5", ["5", "05", "5.5"]),
        ('["ash", null, 2.0]', ["ash", "2"]),
        ("['ash' 'elm']", ["ash", "elm"]),
        ("[0 2]", ["0", "2"]),
        ("[red oak, elm]", ["red oak", "elm"]),
        ("[np.int64(1), np.str_('a')]", ["1", "a"]),
        ("{'ash', 'elm'}", ["ash", "elm"]),
        ("('ash',)", ["ash"]),
        ("(other)", ["(other)"]),
        ("['a|b', \"it's\"]", ["a|b", "it's"]),
        ("[]", []),
    ],
)
def test_a_cell_names_these_classes(cell, expected):
    assert Grammar().parse(cell) == Labels(tuple(expected))


@pytest.mark.parametrize("cell", ["not ash or elm", "NOT ash, not elm"])
def test_not_excludes_all_that_follow(cell):
    assert Grammar().parse(cell) == Labels(("ash", "elm"), negated=True)


@pytest.mark.parametrize("cell", ["", "?", "Not Sure", "['?']"])
def test_unknown_cells_allow_every_class(cell):
    assert Grammar(unknown=["not sure"]).parse(cell) == EVERY_CLASS


@pytest.mark.parametrize(
    "cell",
    [
        "ash or ?",
        "ash, not elm",
        "['ash'",
        "[[1], [2]]",
        '{"a": 1}',
        "[1 ... 9]",
        "a (b, c)",
        "not ,",
    ],
)
def test_doubtful_cells_are_refused(cell):
    with pytest.raises(InputError):
        Grammar().parse(cell)


def test_a_given_separator_is_the_only_one():
    assert Grammar("/").parse("a, b / c or d").names == ("a, b", "c or d")
    assert Grammar("none").parse("a|b").names == ("a|b",)
    assert Grammar("oder").parse("Moder oder Esche").names == ("Moder", "Esche")


def test_a_known_class_is_never_parsed():
    assert Grammar(classes=("not spam",)).parse("not spam") == Labels(("not spam",))


def test_classes_sort_by_value_only_if_all_are_whole():
    assert sorted_classes(["10", "2", "-1"]) == ("-1", "2", "10")
    assert sorted_classes(["10", "2", "a", "B"]) == ("10", "2", "B", "a")


@seeded
@given(names, st.sampled_from(["|", " | ", ";", ", ", " or ", ", or ", " Or "]), st.booleans())
def test_joined_names_come_back(labels, joiner, negated):
    cell = "not " * negated + joiner.join(labels)
    assert Grammar().parse(cell) == Labels(tuple(labels), negated)


@seeded
@given(
    st.lists(st.text("ab|,'\"\\[é", min_size=1, max_size=5), min_size=1, max_size=4),
    st.sampled_from([json.dumps, repr, lambda labels: str(np.array(labels))]),
)
def test_printed_lists_come_back(labels, show):
    assert Grammar().parse(show(labels)) == Labels(tuple(labels))


@seeded
@given(st.lists(st.sampled_from([*"[]{}()'\"\\,|? a1.:\0", "not ", " or ", "np.a("])).map("".join))
def test_any_text_gives_trimmed_names_or_a_complaint(cell):
    try:
        labels = Grammar().parse(cell.strip())
    except InputError as error:
        assert str(error).endswith(".")
    else:
        assert all(name and name == name.strip() for name in labels.names)
