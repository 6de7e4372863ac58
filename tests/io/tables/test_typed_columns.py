"""Frames and Parquet: types, vectors, parts, and rows that keep their place."""

import datetime
import decimal
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pll_jax import InputError, load_data
from pll_jax.io.layout import Layout
from pll_jax.io.loading import read_for_prediction
from pll_jax.io.messages import Report
from pll_jax.io.opening import is_frame
from pll_jax.io.options import ReadOptions
from pll_jax.io.tables.numbers import Notation, parse_numbers
from pll_jax.io.tables.typed import read_frame
from tests.io.helpers import (
    FEATURES,
    LABELS,
    MASK,
    PIPES,
    SETS,
    TRUTH,
    assert_is_the_data,
    columns,
    quietly,
    refused,
)

WRITERS = {
    "parquet": pd.DataFrame.to_parquet,
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}
FORMS = ["pandas", "polars", *WRITERS]


@pytest.fixture
def saved(tmp_path):
    """A dict of columns as a frame, or as a file."""

    def save(table, form):
        if form in ("pandas", "polars"):
            return {"pandas": pd, "polars": pl}[form].DataFrame(table)
        WRITERS[form](pd.DataFrame(table), tmp_path / f"a.{form}")
        return tmp_path / f"a.{form}"

    return save


def test_only_frames_are_frames():
    assert [is_frame(each.DataFrame()) for each in (pd, pl)] == [True, True]
    assert not any(map(is_frame, (pd.Series([1]), pl.Series([1]), np.zeros((2, 2)), {}, "a.csv")))


@pytest.mark.parametrize(
    "sets",
    [
        pl.Series(SETS),
        pl.Series(PIPES, dtype=pl.Categorical),
        pl.Series(SETS, dtype=pl.List(pl.Categorical)),
        pl.Series([*map(set, SETS)], dtype=pl.Object),
    ],
)
def test_a_polars_frame_holds_sets_of_any_kind(sets):
    truth = pl.Series([None, *TRUTH[1:]], dtype=pl.Enum(["oak", "elm", "ash"]))
    source = quietly(pl.DataFrame(columns(candidates=sets, truth=truth)))
    assert_is_the_data(source, labels=[-1, *LABELS[1:]])


@pytest.mark.parametrize(
    ("series", "texts"),
    [
        (pd.array([2**60 + 1, None], "Int64"), [str(2**60 + 1), ""]),
        (pd.array([True, None], "boolean"), ["true", ""]),
        (pd.array([0.1, None], "Float32"), ["0.1", ""]),
        (pd.array([" a", None], "string[pyarrow]"), ["a", ""]),
        (pd.array([[1, 2], None], pd.ArrowDtype(pa.list_(pa.int8()))), ['["1", "2"]', ""]),
        (pd.arrays.SparseArray([0.0, 2.5], fill_value=0), ["0", "2.5"]),
        (pd.Categorical([3, None]), ["3", ""]),
        (["oak", ["ash", "elm"]], ["oak", '["ash", "elm"]']),
        (pl.Series([True, None]), ["true", ""]),
        (pl.Series([None, None]), ["", ""]),
        (pl.Series([decimal.Decimal("1.50"), None]), ["1.50", ""]),
        (pl.Series([datetime.time(9, 5), None]), ["09:05:00", ""]),
        (pl.Series([datetime.date(2024, 3, 1), None]), ["2024-03-01", ""]),
        (
            pd.to_datetime(["2024-03-01 09:05:10.000000007", None]),
            ["2024-03-01T09:05:10.000000007", ""],
        ),
        (
            pd.to_datetime(["2024-03-01", "2024-07-01"]).tz_localize("Europe/Paris"),
            ["2024-03-01T00:00:00+01:00", "2024-07-01T00:00:00+02:00"],
        ),
    ],
)
def test_each_type_has_one_spelling(series, texts):
    frame = (pl if isinstance(series, pl.Series) else pd).DataFrame({"a": series})
    assert read_frame(frame, Report()).columns["a"].to_pylist() == texts


@pytest.mark.parametrize("form", ["pandas", "polars", "parquet"])
def test_dates_are_iso_text_and_durations_are_seconds(saved, form):
    days = [datetime.datetime(2024, 3, 1), datetime.datetime(2024, 3, 1, 9, 5, 10)]
    took = [datetime.timedelta(days=1, seconds=1.5), datetime.timedelta(minutes=-2)]
    source = quietly(saved({"day_id": days, "took": took, "label": ["a", "b"]}, form))
    assert source.ids == {"day_id": ["2024-03-01", "2024-03-01T09:05:10"]}
    assert source.data.features.tolist() == [[86401.5], [-120]]


@pytest.mark.parametrize("library", [pd, pl])
def test_typed_numbers_reach_the_parser_untouched_by_any_decimal_mark(library):
    values = {"wide": np.array([1e9 + 0.001, np.nan]), "narrow": np.float32([1.234, 7])}
    table = read_frame(library.DataFrame(values), Report())
    for name, expected in values.items():
        numbers = parse_numbers(table.stored(name), Notation(",", is_given=True))
        np.testing.assert_array_equal(numbers[0], expected.astype(np.float64), strict=True)


@pytest.mark.parametrize("form", FORMS)
def test_a_column_of_vectors_is_so_many_features(saved, form):
    vectors = np.array(FEATURES).tolist()
    source = quietly(saved({"size": vectors, "label": SETS}, form))
    assert_is_the_data(source)
    assert source.layout.feature_names == ["size[0]", "size[1]"]
    new = saved({"tag": ["p", "q", "r"], "size": [[1.0, 0.0], None, [2.0, 3.0]]}, form)
    rows = read_for_prediction(new, source.layout, (), options=ReadOptions(missing="median"))
    np.testing.assert_array_equal(rows.features, [[1, 0], [np.nan, np.nan], [2, 3]])


def test_vectors_may_be_arrays_or_be_left_out():
    for frame in (
        pd.DataFrame({"size": list(np.float32(FEATURES)), "label": SETS}),
        pl.DataFrame({"size": np.array(FEATURES), "label": SETS}),
    ):
        assert_is_the_data(quietly(frame))
    assert_is_the_data(quietly(pl.DataFrame(columns(v=FEATURES[3:4] * 6, y=SETS)), ignore="v"))


@pytest.mark.parametrize("name", ["candidates", "label", "guesses"])
def test_lists_of_labels_and_masks_stay_candidates_though_of_one_length(name):
    pairs = pd.DataFrame(columns(**{name: [[0, 1], [1, 2], [0, 2]] * 2}, truth=[0, 1, 2] * 2))
    assert quietly(pairs).data.candidates.tolist() == [[1, 1, 0], [0, 1, 1], [1, 0, 1]] * 2
    masks = pd.DataFrame(columns(**{name: list(np.array(MASK, float))}))
    assert_is_the_data(quietly(masks), classes=("0", "1", "2"))


def test_whole_vectors_that_could_be_the_candidates_are_not_features_in_silence():
    frame = pd.DataFrame({"bits": MASK, "label": LABELS})
    with pytest.raises(InputError, match="'bits' may be features, or the candidates"):
        quietly(frame)
    assert quietly(frame.assign(bits=[row * 9 for row in MASK])).data.num_features == 27
    assert quietly(frame, candidates="label").data.features.tolist() == MASK
    counts = [[7, 7, row] for row in range(6)]
    assert quietly(frame.assign(bits=counts)).data.features.tolist() == counts


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("names", ["a", "ab"])
def test_an_empty_row_keeps_its_place_among_rows_to_predict(saved, form, names):
    new = saved({name: [None, 1.0, None, 9.0] for name in names}, form)
    rows = read_for_prediction(
        new, Layout.from_names(names), (), options=ReadOptions(missing="drop")
    )
    assert rows.kept.tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    ("text", "names", "lines"),
    [("a,b\n1,1\n\n,\n \n9,9\n,\n\n", "ab", [2, 4, 6]), ("a\n1\n\n9\n\n\n", "a", [2, 3, 4])],
)
def test_blank_lines_are_rows_only_in_a_single_column(write, text, names, lines):
    options = ReadOptions(missing="median")
    rows = read_for_prediction(write(text), Layout.from_names(names), (), options=options)
    assert rows.lines.tolist() == lines


@pytest.mark.parametrize("form", FORMS)
def test_only_files_to_train_on_lose_their_empty_rows(saved, form):
    source = saved({"x": [1.0, None, 2.0, None], "label": ["a", None, "b", None]}, form)
    kept = quietly(source, missing="drop").kept.tolist()
    assert kept == ([True, False] * 2 if is_frame(source) else [True, True])


def test_a_folder_of_parts_is_one_table_in_the_order_of_its_numbers(tmp_path):
    table, folder = pa.table(columns(candidates=SETS)), tmp_path / "trees.parquet"
    folder.mkdir()
    for number, start in ((1, 0), (2, 2), (10, 4)):
        pq.write_table(table.slice(start, 2), folder / f"part-{number}.parquet")
    (folder / "_SUCCESS").touch()
    assert_is_the_data(quietly(folder))
    pq.write_table(table.drop_columns("girth"), folder / "part-11.parquet")
    refused(folder, "different columns")
    (folder / "notes.json").write_text(json.dumps({}))
    with pytest.raises(InputError, match="folder"):
        load_data(folder)


def test_subfolders_give_the_columns_that_parted_the_rows(tmp_path):
    pq.write_to_dataset(pa.table(columns(label=PIPES)), tmp_path / "a", ["girth", "label"])
    assert_is_the_data(quietly(tmp_path / "a"))
