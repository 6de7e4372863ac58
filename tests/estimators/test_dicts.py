"""Rows to predict as dicts."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pll_jax
from pll_jax import InputError, PartialLabelClassifier
from tests.problems import blobs

SAMPLES = Path(__file__).parents[1] / "samples"


def test_dicts_give_the_stored_probabilities_of_a_model_file():
    model = pll_jax.load_model(SAMPLES / "model_format_2.npz")
    rows = pd.read_csv(SAMPLES / "model_format_2_rows.csv")
    expected = pd.read_csv(SAMPLES / "model_format_2_expected.csv").filter(regex="^p_")
    assert_allclose(model.predict_proba(rows.to_dict("records")), expected, atol=1e-4)
    assert_allclose(model.predict_proba(rows.to_dict("list")), expected, atol=1e-4)
    second = {"width_mm": "56.8", "length_mm": None, "picked": datetime.date(2025, 6, 27)}
    assert_allclose(model.predict_proba(second | {"site": " Park"}), expected[1:2], atol=1e-4)
    with pytest.raises(InputError, match="needs the column 'site'"):
        model.predict(second)
    with pytest.raises(InputError, match="row 2, column 'width_mm', 'wide' is no number"):
        model.predict([second | {"site": "park", "width_mm": x} for x in (5.5, "wide")])


def test_a_model_of_numbers_matches_keys_by_name_and_one_of_an_array_cannot():
    data = blobs()
    frame = pd.DataFrame(data.features, columns=[*"abcde"])
    model = PartialLabelClassifier("loo-linear").fit(frame, data.candidates)
    rows = frame[[*"edcba"]].to_dict("records")
    assert_allclose(model.predict_proba(rows), model.predict_proba(frame), atol=1e-6)
    with pytest.raises(InputError, match="Only some of the rows"):
        model.predict([rows[0], [1, 2, 3, 4, 5]])
    with pytest.raises(InputError, match="trained on an array"):
        model.fit(data.features, data.candidates).predict(rows[0])


@pytest.mark.filterwarnings("ignore:.*can be read off")
def test_a_number_in_a_dict_is_not_read_by_the_training_files_decimal_mark(tmp_path):
    animals = ["1,5;hen", "1.200,5;ox"]
    lines = (f"{row % 3};{animals[row % 2]}" for row in range(20))
    (path := tmp_path / "animals.csv").write_text("\n".join(["age;mass;candidates", *lines]))
    fit = pll_jax.fit(pll_jax.load_data(path, decimal=","), "pl-forest")
    rows = [{"age": 1, "mass": 1.234}, {"age": np.int64(1), "mass": 1234}]
    assert fit.predict(rows).tolist() == ["hen", "ox"]
