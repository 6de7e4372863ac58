"""Dates, categories and numbers, in training and again in new rows from another program."""

import datetime as dt
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pll_jax import InputError, PLLWarning
from pll_jax.io.output.saving import save_data
from tests.io.helpers import as_csv, new_features, quietly, refused

MOMENTS = [
    dt.datetime(2024, 2, 29, 0, 5),
    dt.datetime(1969, 12, 13, 12, 30),
    dt.datetime(2025, 1, 2, 23, 0),
]


def features_of(moment):
    days = (moment - dt.datetime(1970, 1, 1)) / dt.timedelta(days=1)
    return [days, moment.month, moment.weekday(), moment.hour + moment.minute / 60]


@pytest.fixture
def table(write):
    def table(values, delimiter=","):
        label = [("ash", "elm")[row % 2] for row in range(len(values))]
        return write(as_csv({"x": values, "label": label}, delimiter))

    return table


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%d %H:%M:%S.000Z",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%d.%m.%Y, %H:%M",
        "%d.%m.%y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%y %H:%M",
        "%d-%b-%y %H:%M",
        "%d %B %Y %H:%M UTC",
        "%b %d, %Y %I:%M%p",
    ],
)
def test_every_spelling_of_a_date_gives_the_same_features(table, spelling):
    expected = [*map(features_of, MOMENTS), [np.nan] * 4]
    iso = quietly(table([each.isoformat() for each in MOMENTS]))
    path = table([*(each.strftime(spelling) for each in MOMENTS), "NA"])
    source = quietly(path)
    assert source.layout.feature_names == ["x:days", "x:month", "x:weekday", "x:hour"]
    np.testing.assert_allclose(source.data.features, expected, rtol=1e-7)
    np.testing.assert_allclose(new_features(path, iso), expected, rtol=1e-12)


def test_a_moment_is_the_same_in_every_zone(table):
    source = quietly(table([each.isoformat() for each in MOMENTS]))
    path = table(["2024-02-29T05:35:00+05:30", "2024-02-28 20:05-0400", "2024-02-29 01:05+01"])
    np.testing.assert_allclose(new_features(path, source), [features_of(MOMENTS[0])] * 3)


@pytest.mark.parametrize(
    ("cells", "parts", "features"),
    [
        (["1970-01-02", "1970-01-09"], ("days",), [[1], [8]]),
        (["01.02.1970", "02.02.1970"], ("days", "weekday"), [[31, 6], [32, 0]]),
        (["6:30", "18:45:00"], ("hour",), [[6.5], [18.75]]),
    ],
)
def test_only_what_varies_is_a_feature(table, cells, parts, features):
    source = quietly(table(cells))
    assert source.layout.columns[0].parts == parts
    assert source.data.features.tolist() == new_features(table(cells), source).tolist() == features


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (
            ["01/01/2024", "01/02/2024", "03/04/2024"],
            ["line 3", "more than one date", "2024-01-31"],
        ),
        (["24/03/01", "24/03/15"], ["more than one date"]),
        (["2023-02-27", "2023-02-28", "2023-02-29"], ["line 4", "no date", "--categorical"]),
        (["13/01/2024", "14/01/2024", "01/15/2024"], ["line 4", "no date"]),
        (["2024-01-01", "2024-01-02", "soon"], ["line 4", "'soon'"]),
    ],
)
def test_doubtful_dates_are_refused(table, cells, words):
    refused(table(cells), *words)
    assert quietly(table(cells), categorical="x").data.num_features == len(cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2.10", "1.3.11"],
        ["3-4-12", "5-6-11"],
        ["1:10", "1:100"],
        ["May", "June"],
        ["a b 1", "c d 2"],
    ],
)
def test_codes_are_no_dates(table, cells):
    assert quietly(table(cells * 2)).layout.columns[0].kind == "category"


def test_the_order_of_day_and_month_is_remembered_where_it_was_shown(table):
    for cells, day in ((["13/01/1970", "20/01/1970"], 31), (["01/13/1970", "01/20/1970"], 1)):
        source = quietly(table(cells))
        assert new_features(table(["01/02/1970"]), source).tolist() == [[day]]
    for cells in (["1970-01-13", "1970-01-20"], ["13.01.1970", "20.01.1970"]):
        source = quietly(table(cells))
        assert np.isnan(new_features(table(["", "?"]), source)).all()
        for cell, words in (
            ("01/02/1970", "more than one date"),
            ("25569", "no date"),
            ("6:30", "no date"),
        ):
            with pytest.raises(InputError, match=words):
                new_features(table([cell]), source)


@pytest.mark.parametrize(
    ("trained", "new"),
    [
        (["0.5", "2.5"], ["0,5", "2,50"]),
        (["0,50", "2,125"], [".5", "2.125"]),
        (["02134", "10001", "other"], ["2134", "10001.0", "other"]),
        (["007", "7"], ["007", "7"]),
        (["False", "TRUE"], ["0", "1"]),
    ],
)
def test_a_category_is_known_by_its_value(table, trained, new):
    source = quietly(table(trained), categorical="x")
    np.testing.assert_array_equal(new_features(table(new, ";"), source), np.eye(len(new)))


def test_a_value_that_two_categories_have_is_unseen(table):
    source = quietly(table(["007", "7"]), categorical="x")
    with pytest.raises(PLLWarning, match="'07' was not seen"):
        new_features(table(["07"]), source)


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize(("decimal", "cell"), [(".", "1,258"), (",", "1.258")])
def test_marks_between_thousands_are_remembered(table, delimiter, decimal, cell):
    source = quietly(table([cell, "987"], delimiter), decimal=decimal)
    assert new_features(table([cell], delimiter), source).tolist() == [[1258]]
    assert new_features(pd.DataFrame({"x": [1.258]}), source).tolist() == [[1.258]]


def test_remembered_thousands_do_not_swallow_another_programs_decimals(table):
    source = quietly(table(["1.258", "987"], ";"), decimal=",")
    assert new_features(table(["1.258"]), source).tolist() == [[1.258]]
    assert new_features(table(["1.258", "2.5"], ";"), source).tolist() == [[1.258], [2.5]]


@pytest.mark.parametrize("numbers", [[20240301, 20240303, 20240304], [1.7e9 + 1, 1.7e9 + 2]])
def test_large_numbers_stay_distinct(table, numbers):
    source = quietly(table(numbers))
    assert source.data.features.ravel().tolist() == numbers
    assert new_features(table(numbers), source).ravel().tolist() == numbers


def towns(rows, count):
    random = np.random.default_rng(0)
    return {
        "town": [f"t{row % count:04}" for row in range(rows)],
        "x": ["", *random.integers(3, size=rows - 1)],
        "label": random.choice(["ash", "elm"], rows),
    }


def test_hundreds_of_categories_are_sparse(write):
    assert isinstance(quietly(write(as_csv(towns(300, 100)))).data.features, np.ndarray)
    columns = towns(303, 101)
    source = quietly(path := write(as_csv(columns)))
    expected = np.c_[np.tile(np.eye(101), (3, 1)), [np.nan, *columns["x"][1:]]]
    for features in (source.data.features, new_features(path, source)):
        assert isinstance(features, sparse.csr_array)
        np.testing.assert_array_equal(features.toarray(), expected)
    np.testing.assert_array_equal(
        quietly(path, missing="drop").data.features.toarray(), expected[1:]
    )


def test_sparse_features_are_never_dense_on_the_way(write, tmp_path):
    path = write(as_csv(towns(20_000, 5000)))
    tracemalloc.start()
    source = quietly(path)
    save_data(tmp_path / "saved.csv", source.data, source)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 5000 / 2


@pytest.mark.parametrize("suffix", ["csv", "npz", "mat"])
def test_dates_and_sparse_categories_are_saved(write, tmp_path, suffix):
    others = {
        "when": ["", *(each.isoformat() for each in MOMENTS * 101)][:303],
        "day": ["13/01/2024", "01/02/2024", "05/06/2021"] * 101,
        "clock": ["6:30", "18:45:07", "0:00"] * 101,
    }
    source = quietly(write(as_csv(others | towns(303, 101))))
    save_data(path := tmp_path / f"saved.{suffix}", source.data, source)
    again = quietly(path)
    assert again.layout.feature_names == source.layout.feature_names
    np.testing.assert_array_equal(
        sparse.csr_array(again.data.features).toarray(), source.data.features.toarray()
    )
    assert suffix != "csv" or "2024-02-29T00:05:00,2024-02-01,18:45:07,t0001" in path.read_text()
