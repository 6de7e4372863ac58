"""The sample tables that lie in a folder `inputs` beside the real data sets."""

import numpy as np
import pytest

from pll_jax import PLLWarning
from pll_jax.io.loading import read_for_prediction
from tests.io.helpers import quietly, refused, warned


@pytest.fixture
def samples(data_folder):
    folder = data_folder.resolve().parent / "inputs"
    if not (folder / "pipe.csv").is_file():
        pytest.skip("needs the sample tables, in a folder `inputs` beside PLL_JAX_DATA")
    return folder


@pytest.mark.parametrize(
    ("name", "options", "labelled", "warning", "first_id"),
    [
        ("pipe.csv", {}, 0, [], None),
        ("id_and_truth.csv", {}, 60, [], "001"),
        ("python_lists.csv", {}, 60, [], "0"),
        ("words.csv", {}, 0, [], None),
        ("indicator_columns.csv", {}, 0, [], None),
        ("indicator_bare.csv", {"candidates": "badger,cat,fox,lynx"}, 0, [], None),
        ("numbered_columns.csv", {}, 0, [], None),
        ("decimal_comma.csv", {"encoding": "cp1252"}, 0, [], None),
        ("title_rows.csv", {}, 0, [], "R001"),
        ("records.jsonl", {}, 60, [], "001"),
        ("workbook.xlsx", {}, 0, [], "1"),
        ("awkward_names.csv", {"classes": "01,1,NA,None"}, 60, [], None),
        ("field_sheet.csv", {"ignore": "habitat"}, 12, [], "001"),
        ("bad_not_sure.csv", {"unknown": "not sure"}, 0, [], None),
        ("bad_slashes.csv", {"separator": "/"}, 0, [], None),
        ("bad_truth_as_feature.csv", {"truth": "lab_result"}, 60, [], None),
        ("warn_truth_outside.csv", {}, 60, ["line 39", "'lynx'", "1 row"], "001"),
    ],
)
def test_samples_hold_the_same_data(samples, name, options, labelled, warning, first_id):
    source = (warned if warning else quietly)(samples / name, *warning, **options)
    cells = np.loadtxt(samples / "pipe.csv", str, delimiter=",", skiprows=1)
    mask = [[each in row for each in ("badger", "cat", "fox", "lynx")] for row in cells[:, 4]]
    np.testing.assert_array_equal(source.data.features, cells[:, :4].astype(np.float32))
    np.testing.assert_array_equal(source.data.candidates, mask)
    assert (source.data.labels >= 0).sum() == labelled
    assert next((ids[0] for ids in source.ids.values()), None) == first_id
    assert "6 rows allow every class." in source.notes


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("indicator_bare.csv", ["--candidates badger,cat,fox,lynx"]),
        ("bad_text_in_number.csv", ["line 14", "mass_kg", "about 5"]),
        ("bad_header_only.csv", ["no rows"]),
        ("bad_one_class.csv", ["fox", "two classes"]),
        ("bad_empty_set.csv", ["line 31", "no candidate"]),
        ("bad_not_sure.csv", ["line 13", "not sure", "'sure'", "no class", "--unknown"]),
        ("bad_slashes.csv", ["line 2", "badger/cat/fox/lynx", "--separator"]),
        ("bad_truth_as_feature.csv", ["lab_result", "--truth", "--ignore"]),
    ],
)
def test_bad_samples_are_refused(samples, name, words):
    refused(samples / name, *words)


def test_related_samples(samples):
    exact = quietly(samples / "exact_labels.csv").data
    assert (exact.mean_candidates, exact.has_labels) == (1, True)
    assert len(quietly(samples / "bad_empty_feature.csv").data) == 60
    dropped = quietly(samples / "bad_empty_feature.csv", missing="drop").data
    assert (len(dropped), round(dropped.mean_candidates, 3)) == (57, 1.807)
    assert quietly(samples / "warn_misspelt.csv").data.num_classes == 4


def test_new_rows_fit_both_models(samples):
    field, plain = quietly(samples / "field_sheet.csv"), quietly(samples / "pipe.csv")
    with pytest.warns(PLLWarning, match="line 7.*marsh"):
        rows = read_for_prediction(samples / "new_rows.csv", field.layout, field.data.classes)
    assert rows.features.shape == (6, 7)
    np.testing.assert_array_equal(np.float32(rows.features[:5]), field.data.features[:5])
    rows = read_for_prediction(samples / "new_rows.csv", plain.layout, plain.data.classes)
    np.testing.assert_array_equal(np.float32(rows.features), plain.data.features[:6])
    assert rows.ids == {"sample_id": [f"00{number}" for number in range(1, 7)]}
