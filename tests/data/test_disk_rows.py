"""Rows on disk give what the same rows in memory give, and are never read at once."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pll_jax import Dataset, InputError
from pll_jax.data import disk_rows, features
from pll_jax.data.scalers import SCALINGS, fit_scaler
from pll_jax.engine.digests import data_digest
from tests.problems import Indexed

RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(256, size=(12, 4, 4, 3))
SETS = np.ones((12, 2), bool)


@pytest.mark.parametrize(
    "array",
    [PIXELS.astype(np.uint8), PIXELS, PIXELS + 1000, PIXELS / 255, PIXELS[:, 0, 0] + 1.7e9],
    ids=["uint8", "int64", "bright", "float64", "times"],
)
def test_a_mapped_file_hdf5_and_a_source_stay_on_disk_with_the_arrays_values(
    array, tmp_path, monkeypatch
):
    monkeypatch.setattr(disk_rows, "_LEAST_MAPPED_BYTES", 0)
    np.save(tmp_path / "rows.npy", array)
    mapped, expected = np.load(tmp_path / "rows.npy", mmap_mode="r"), Dataset(array, SETS)
    with h5py.File(tmp_path / "rows.h5", "w") as file:
        labelled = Indexed([(row, "label") for row in array])
        for given in (mapped, np.asarray(mapped), file.create_dataset("x", data=array), labelled):
            data = Dataset(given, SETS)
            assert disk_rows.is_on_disk(data.features)
            assert_array_equal(data.features[[7, 2]], expected.features[[7, 2]], strict=True)
            assert data_digest(data) == data_digest(expected)


def test_stacking_and_choosing_rows_read_nothing():
    source = Indexed(PIXELS[:8].astype(np.uint8))
    rows = features.checked_features(source)
    chosen = features.rows_of(features.stacked(rows, PIXELS[8:] / 2), np.array([11, 0, 8, 7]))
    Dataset(rows, SETS[:8]).subset([1, 2])
    assert source.reads == 1
    assert_array_equal(chosen, PIXELS[[11, 0, 8, 7]] / np.array([2, 1, 2, 1])[:, None, None, None])


@pytest.mark.parametrize("kind", SCALINGS)
def test_a_scaler_is_fitted_as_in_memory(kind):
    rows = np.where(RANDOM.random((30, 4)) < 0.1, np.nan, RANDOM.normal(size=(30, 4)))
    on_disk, in_memory = (
        features.checked_features(each, allow_missing=True) for each in (Indexed(rows), rows)
    )
    first, second = (
        fit_scaler(kind, each, flagged=features.columns_with_gaps(each))
        for each in (on_disk, in_memory)
    )
    assert_allclose(first(on_disk), second(in_memory))


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([{"image": PIXELS[0]}] * 12, "is a dict"),
        ([[0.5, 1.0]] * 11 + [[0.5]], r"Row 11 .* shape \(1,\)"),
        ([[1, 2]] * 11 + [[0.5, 2]], "Row 11 .* float64"),
        ([[0.5, 1.0]] * 11 + [[0.5, np.inf]], "Row 11, feature 1"),
    ],
)
def test_an_odd_row_of_a_source_is_named(rows, words):
    with pytest.raises(InputError, match=words):
        Dataset(Indexed(rows), SETS)
