import csv
import warnings

import numpy as np
import pytest

from pll_jax import Dataset, InputError, load_data
from pll_jax.io.output.paths import refuse_overwrite
from pll_jax.io.output.saving import save_data
from pll_jax.io.output.writing import write_table
from pll_jax.io.source import Dialect
from tests.io.helpers import (
    FEATURES,
    LABELS,
    MASK,
    PIPES,
    TRUTH,
    as_csv,
    assert_same,
    columns,
    quietly,
)

SUFFIXES = ["csv", "tsv", "npz", "mat"]


def test_output_follows_the_dialect(capsys):
    table = {"id": ["1.5", "é;b"], "p": np.array([-0.1, np.nan], np.float32), "n": [None, 3]}
    write_table(None, table, Dialect(";", ","))
    assert capsys.readouterr().out == 'id;p;n\n1.5;-0,1;\n"é;b";;3\n'


def test_text_stays_text_and_comes_back(tmp_path):
    texts = ["=1+1", "+a", "-2+3", "@x", "'=1", "'plain", "-1", "a\rb", "a;=1"]
    path = tmp_path / "out.csv"
    write_table(path, {"=x_id": texts, "x": range(9), "label": ["=1+1", "b", "b"] * 3})
    with path.open(newline="") as file:
        written = [row[0] for row in csv.reader(file)]
    assert written[:6] == ["'=x_id", "'=1+1", "'+a", "'-2+3", "'@x", "''=1"]
    assert '"a;=1"' in path.read_text()
    source = quietly(path)
    assert source.ids == {"=x_id": texts}
    assert source.data.classes == ("=1+1", "b")


def test_a_failed_write_leaves_the_earlier_file(write):
    class Unprintable:
        def __str__(self):
            raise RuntimeError

    path = write("earlier")
    with pytest.raises(RuntimeError):
        write_table(path, {"a": [1, Unprintable()]})
    assert path.read_text() == "earlier"
    assert [*path.parent.iterdir()] == [path]


def test_an_input_is_never_overwritten_by_any_name(write, tmp_path, monkeypatch):
    path = write("x", "glass.csv")
    (tmp_path / "soft").symlink_to(path)
    (tmp_path / "hard").hardlink_to(path)
    monkeypatch.setenv("PLL_JAX_DATA", str(tmp_path))
    for output, source in [(tmp_path / "soft", path), (tmp_path / "hard", path), (path, "glass")]:
        with pytest.raises(InputError, match="overwrite"):
            refuse_overwrite(output, None, "absent.csv", source)
    refuse_overwrite(write("y", "other.csv"), path, "digits", "soccer")
    refuse_overwrite(None, path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_saved_table_keeps_its_ids_and_columns(write, tmp_path, suffix):
    others = {
        "soil": ["clay", "", "sand"] * 2,
        "age": [1, 2, "", 4, 5, 6],
        "truth": ["", *TRUTH[1:]],
    }
    path = write(as_csv(columns(id=["01", "", *"wxyé"], label=PIPES, **others), ";"))
    source = quietly(path, candidates="label", missing="drop")
    save_data(tmp_path / f"out.{suffix}", source.data, source)
    again = quietly(tmp_path / f"out.{suffix}")
    assert_same(again.data, source.data)
    assert again.ids == {"id": ["01", "", *"xyé"]}
    assert again.layout.feature_names == source.layout.feature_names


def test_columns_that_needed_flags_need_none_once_saved(write, tmp_path):
    table = columns(tag=[*"uvwxyz"], plot=[*"aabbcc"], zone=[1, 2] * 3, truth=range(6), guess=PIPES)
    flags = {"id": "tag", "group": "plot", "categorical": "zone", "truth": "none"}
    source = quietly(write(as_csv(table, ":")), delimiter=":", **flags)
    save_data(tmp_path / "out.csv", source.data, source)
    assert_same(load_data(tmp_path / "out.csv"), source.data)
    assert load_data(tmp_path / "out.csv", group="plot_id").groups.tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    "data",
    [
        Dataset(FEATURES, MASK, LABELS),
        Dataset(FEATURES, MASK, LABELS, classes=[2, 5, 10]),
        Dataset(FEATURES, MASK, LABELS, classes=["=a|b", "c, d", "not e"]),
        Dataset(FEATURES, np.pad(MASK, [(0, 0), (0, 1)])),
        Dataset(FEATURES[:3], MASK[:3], LABELS[:3]),
        Dataset(np.random.default_rng(0).normal(size=(2, 3)) ** 9, MASK[:2]),
        Dataset(FEATURES, np.eye(3)[LABELS]),
    ],
    ids=["plain", "numbers", "awkward names", "unused class", "square", "wide", "unlabelled"],
)
def test_saved_data_reads_back_the_same(tmp_path, suffix, data):
    save_data(tmp_path / f"out.{suffix}", data)
    with warnings.catch_warnings(action="ignore"):
        assert_same(load_data(tmp_path / f"out.{suffix}"), data)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (Dataset(FEATURES, MASK, test=Dataset(FEATURES[:3], MASK[:3], LABELS[:3])), "test split"),
        (Dataset(FEATURES, MASK, classes=["c", "b", "a"]), "order"),
        (Dataset(FEATURES, MASK, classes=["1.0", "2", "3"]), "class names"),
    ],
)
def test_what_a_table_cannot_hold_goes_in_an_array_file(tmp_path, data, words):
    with pytest.raises(InputError, match=f"{words}.*npz"):
        save_data(tmp_path / "out.csv", data)
    for name in ("out.npz", "out.mat"):
        save_data(tmp_path / name, data)
        assert_same(load_data(tmp_path / name), data)


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(InputError, match="End it in"):
        save_data(tmp_path / "out.xlsx", Dataset(FEATURES, MASK))
