"""Labelling rules are voters, and one slip in a table of votes does not change what it is."""

import numpy as np
import pandas as pd
import pytest

from pll_jax import InputError, load_data

ROWS = np.arange(60)
RANDOM = np.random.default_rng(0)
NAMES = np.array(["cat", "fox", "lynx"])
ITEMS = pd.DataFrame({"id": ROWS + 100, "size": np.sin(ROWS)})
PICKS = np.where(RANDOM.random((60, 3)) < 0.8, ROWS[:, None] % 3, RANDOM.integers(3, size=(60, 3)))
COUNTS = pd.DataFrame(np.eye(3, dtype=int)[PICKS].sum(axis=1), columns=NAMES)
UNEVEN = COUNTS * RANDOM.integers(1, 4, (60, 1))
LONG = pd.DataFrame(
    {"id": ITEMS.id.repeat(3), "voter": ["ann", "bob", "cy"] * 60, "label": NAMES[PICKS].ravel()}
).reset_index(drop=True)


def read(votes, **options):
    return load_data(ITEMS, votes=votes if "id" in votes else votes.assign(id=ITEMS.id), **options)


def tally(data):
    return data.votes.tally @ data.votes.answers


def rule(answer, every, silence=None):
    return [answer if row % every == 0 else silence for row in ROWS]


def test_classes_and_voters_in_another_case_are_the_same():
    votes = LONG.assign(
        label=LONG.label.where(LONG.voter != "bob", LONG.label.str.upper()),
        voter=LONG.voter.where(LONG.id % 3 > 0, LONG.voter.str.title()),
    )
    data = read(votes)
    assert (data.classes, data.votes.names) == (tuple(NAMES), ("ann", "bob", "cy"))
    np.testing.assert_array_equal(tally(data), COUNTS)


@pytest.mark.parametrize("gap", ["NA", "-", "null", "-1"])
def test_a_gap_is_no_vote_in_either_shape(gap):
    votes = LONG.assign(label=LONG.label.where(LONG.index % 4 > 0, gap))
    wide = votes.pivot(index="id", columns="voter", values="label").reset_index()
    for each in (votes, wide):
        np.testing.assert_array_equal(tally(read(each)), tally(read(LONG[LONG.index % 4 > 0])))


@pytest.mark.parametrize("silence", [None, "", "NA", -1])
@pytest.mark.parametrize(
    "answers", [["cat", "fox", "lynx", "cat|fox"], ["cat", "fox"], [0, 1, 0, 1], [3, 1, 2, 2]]
)
@pytest.mark.parametrize("names", ["a b c d", "who answer count total"])
def test_each_rule_is_a_voter_whatever_it_is_called(names, answers, silence):
    rules = zip(names.split(), answers, (2, 3, 5, 7), strict=False)
    votes = pd.DataFrame({name: rule(answer, every, silence) for name, answer, every in rules})
    data = read(votes.assign(never=silence))
    assert data.votes.names == (*votes, "never")
    assert {*data.classes} == {name for each in answers for name in str(each).split("|")}
    assert data.votes.tally.sum() == votes.isin(answers).sum().sum()


def test_a_column_of_other_things_is_no_voter():
    rules = pd.DataFrame({"a": rule("cat", 2), "b": rule("fox", 3), "c": rule("fox", 5)})
    for votes in (
        rules.assign(other=[f"why{row}" * (row % 2) for row in ROWS]),
        pd.DataFrame(NAMES[PICKS], columns=[*"abc"]).assign(other=rule("yes", 9)),
        pd.DataFrame(PICKS, columns=["rater_1", "rater_2", "rater_3"]).assign(other=ROWS),
    ):
        with pytest.raises(InputError, match="'other'.*ignore="):
            read(votes)


def test_counts_may_be_written_as_numpy_saves_them():
    np.testing.assert_array_equal(tally(read(COUNTS.map("{:.18e}".format))), COUNTS)


def test_a_gap_among_counts_is_no_vote():
    data = read(COUNTS.astype(object).mask(COUNTS.eq(0) & (ROWS == 5)[:, None], "NA"))
    np.testing.assert_array_equal(tally(data), COUNTS)


@pytest.mark.parametrize("counts", [COUNTS, UNEVEN])
@pytest.mark.parametrize("cell", ["two", "3?", -1])
def test_an_odd_cell_among_counts_is_named(counts, cell):
    with pytest.raises(InputError, match="On row 6, column 'fox'.* is no count"):
        read(counts.assign(fox=counts.fox.astype(object).mask(ROWS == 5, cell)))


@pytest.mark.parametrize(("wrong", "message"), [(999, "'999' is no item"), (101, "repeats the id")])
def test_a_wrong_id_is_named(wrong, message):
    with pytest.raises(InputError, match=message):
        load_data(ITEMS, votes=pd.DataFrame({"specimen": [wrong, *ITEMS.id[1:]]}).join(COUNTS))


@pytest.mark.parametrize(
    ("counts", "other"), [(COUNTS, ROWS + 5), (COUNTS, ROWS % 2), (UNEVEN, ROWS % 17 + 0.5)]
)
def test_a_column_that_counts_no_votes_is_named(counts, other):
    with pytest.raises(InputError, match="but for 'seconds'"):
        read(counts.assign(seconds=other))
    data = read(counts.assign(seconds=other), ignore="seconds")
    np.testing.assert_array_equal(tally(data), counts)


def test_lists_of_counts_are_no_lists_of_votes():
    assert tally(read(pd.DataFrame({"votes": PICKS.tolist()}))).tolist() == COUNTS.values.tolist()
    with pytest.raises(InputError, match="may count the votes"):
        read(pd.DataFrame({"votes": COUNTS.values.tolist()}))
