"""JSON Lines, workbooks, Parquet and frames."""

import datetime
import json
import pickle
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pll_jax import InputError, load_data
from pll_jax.io import limits
from tests.io.helpers import (
    LABELS,
    PIPES,
    SETS,
    TRUTH,
    assert_is_the_data,
    columns,
    quietly,
    refused,
    warned,
)


def records(**others):
    table = columns(**others)
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def sheet_rows(**others):
    table = columns(**others)
    return [list(table), *zip(*table.values(), strict=True)]


def test_records_match_by_key_and_may_add_keys(write):
    rows = records(candidates=SETS, id=[10**20 + index for index in range(6)])
    rows[1] = dict(reversed(rows[1].items()))
    rows[2]["truth"] = "oak"
    for text, name in ((as_lines(rows), "a.jsonl"), (json.dumps(rows, indent=1), "a.json")):
        source = quietly(write(text, name))
        assert_is_the_data(source, labels=[-1, -1, 2, -1, -1, -1])
        assert source.ids["id"][1] == "100000000000000000001"


def test_inner_objects_give_columns(write):
    rows = [{"size": row, "labels": names} for row, names in zip(records(), SETS, strict=True)]
    source = quietly(write(as_lines(rows), "a.jsonl"))
    assert_is_the_data(source)
    assert source.layout.feature_names == ["size.height", "size.girth"]


@pytest.mark.parametrize(
    ("line", "words"),
    [("{oops}", "not valid"), ("5", "no JSON object"), ('{"a": 1, "a": 2}', "twice")],
)
def test_a_broken_record_is_named(write, line, words):
    refused(write(as_lines(records(candidates=SETS)) + line, "a.jsonl"), "line 7", words)


@pytest.mark.parametrize("indent", [None, 1])
def test_records_are_found_inside_a_wrapper(write, indent):
    rows = records(candidates=SETS)
    fields = {"fields": [{"name": "height"}]}
    for wrapper in ({"n": 6, "result": {"trees": rows}}, {"schema": fields, "data": rows}):
        assert_is_the_data(quietly(write(json.dumps(wrapper, indent=indent), "a.txt")))
    refused(write(json.dumps({"old": rows, "new": rows}, indent=indent)), "'old', 'new'")
    refused(write(json.dumps(columns(candidates=PIPES), indent=indent)), "not one list of records")
    assert len(quietly(write(json.dumps(rows[1], indent=indent))).data) == 1


def test_a_key_with_objects_and_plain_values_is_one_column(write):
    tags = ["p", {"a": "q"}, None, "r", "s", "t"]
    sizes = [*records()[:5], None]
    rows = [{"id": t, "size": s, "label": n} for t, s, n in zip(tags, sizes, SETS, strict=True)]
    source = quietly(write(as_lines(rows)), missing="drop")
    assert source.ids == {"id": ["p", '{"a": "q"}', "", "r", "s", "t"]}
    assert source.layout.feature_names == ["size.height", "size.girth"]


def test_a_workbook_gives_its_first_sheet_below_its_title(tmp_path):
    book = workbook([["Trees"], [], *sheet_rows(species=PIPES, id=np.arange(1.0, 7).tolist())])
    book.active.merge_cells("A1:D1")
    book.create_sheet("Notes").append(["Measured in spring"])
    book.save(tmp_path / "a.xlsx")
    source = quietly(tmp_path / "a.xlsx")
    assert_is_the_data(source)
    assert (source.ids["id"][0], source.lines[0]) == ("1", 4)


def test_another_sheet_is_chosen_by_name_or_number(tmp_path):
    book, path = workbook(sheet_rows(species=PIPES)), tmp_path / "a.xlsx"
    notes = book.create_sheet("Notes", 0)
    notes["A1"], notes["A2"] = "Read me", "Measured in spring"
    book.save(path)
    refused(path, "--sheet", "'Sheet'")
    refused(path, "'Notes', 'Sheet'", sheet="Trees")
    assert_is_the_data(quietly(path, sheet="sheet"))
    assert_is_the_data(quietly(path, sheet=2))


def test_merged_cells_and_formulas_are_not_read_as_empty(tmp_path):
    book, path = workbook(sheet_rows(species=["ash", None, None, *TRUTH[3:]])), tmp_path / "a.xlsx"
    book.active.merge_cells("C2:C4")
    book.save(path)
    assert quietly(path).data.labels.tolist() == [0, 0, 0, *LABELS[3:]]
    book.active["C5"] = "=C2"
    book.save(path)
    refused(path, "C5", "formula")


def rewritten(book, path, *changes):
    """Saves the workbook with some of its XML replaced, as other programs write it."""
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            for old, new in changes:
                content = re.sub(old, new, content)
            archive.writestr(name, content)
    return path


def test_results_of_formulas_count_only_if_they_were_calculated(tmp_path):
    book, path = workbook(sheet_rows(z=["=A2*0"] * 5 + ["=1"], species=PIPES)), tmp_path / "a.xlsx"
    zeros, one = (rb"</f><v ?(/>|></v>)", b"</f><v>0</v>"), (b"<f>1</f><v>0", b"<f>1</f><v>1")
    refused(rewritten(book, path, zeros), "C2", "never calculated")
    assert quietly(rewritten(book, path, zeros, one)).data.features[:, 2].tolist() == [0] * 5 + [1]
    by_excel = rewritten(book, path, zeros, (b'fullCalcOnLoad="1"', b""))
    assert quietly(by_excel).data.features[:, 2].tolist() == [0] * 6


def test_a_workbooks_escapes_dates_and_errors_are_undone(tmp_path):
    header = ["id", "day_id", "took", "pos_x0100_", "label"]
    day, hour = datetime.datetime(2024, 3, 1), datetime.timedelta(hours=1)
    rows = [
        ["a_x000D_\nb", day, 25 * hour, "#N/A", "ash_x000D_"],
        ["c", day + hour, hour, 2, "elm"],
    ]
    workbook([header, *rows]).save(tmp_path / "a.xlsx")
    source = quietly(tmp_path / "a.xlsx", missing="median")
    assert source.ids == {"id": ["a\r\nb", "c"], "day_id": ["2024-03-01", "2024-03-01T01:00:00"]}
    assert (source.data.classes, source.layout.feature_names) == (("ash", "elm"), header[2:4])
    np.testing.assert_array_equal(source.data.features, [[90_000, np.nan], [3600, 2]])


def test_cells_that_are_only_formatted_do_not_count(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 16_384)
    book, path = workbook(sheet_rows(species=PIPES)), tmp_path / "a.xlsx"
    for row in range(1, 10):
        book.active[f"XFD{row}"].number_format = "0.00"
    book.save(path)
    assert_is_the_data(quietly(path))
    book.active["XFD2"] = "stray"
    book.save(path)
    refused(path, "stray cells")


def test_a_strict_workbook_is_named(tmp_path):
    strict = (
        b"schemas.openxmlformats.org/spreadsheetml/2006",
        b"purl.oclc.org/ooxml/spreadsheetml",
    )
    book = workbook(sheet_rows(species=PIPES))
    refused(rewritten(book, tmp_path / "a.xlsx", strict), "Strict Open XML")


@pytest.mark.parametrize("kind", [list, tuple, set, np.array, "|".join])
def test_a_frame_holds_sets_of_any_kind(kind):
    frame = pd.DataFrame(columns(candidates=[kind(names) for names in SETS]))
    frame["truth"] = pd.Categorical([None, *TRUTH[1:]])
    source = quietly(frame)
    assert_is_the_data(source, labels=[-1, *LABELS[1:]])
    assert source.ids == {}


def test_a_frames_types_and_index_survive_parquet(tmp_path):
    frame = pd.DataFrame(columns(candidates=SETS), pd.Index([*"uvwxyz"], name="tree"))
    frame = frame.astype({"height": "float32", "girth": "Int64"})
    frame["tag_id"] = [12345678901234.0, None, 3, 4, 5, 6]
    frame.to_parquet(tmp_path / "a.parquet")
    for source in map(quietly, (frame, tmp_path / "a.parquet")):
        assert_is_the_data(source)
        assert source.ids["tree"] == [*"uvwxyz"]
        assert source.ids["tag_id"][:3] == ["12345678901234", "", "3"]


def test_typed_numbers_keep_every_bit_and_every_gap(tmp_path):
    values = np.random.default_rng(0).normal(size=50).astype(np.float32) ** 7
    table = {"a": values, "b": pd.array([None, *range(0, 98, 2)], "Int64"), "y": [0, 1] * 25}
    pd.DataFrame(table).to_parquet(tmp_path / "a.parquet")
    for source in (pd.DataFrame(table), tmp_path / "a.parquet"):
        features = quietly(source, missing="median").data.features
        np.testing.assert_array_equal(features[:, 0], values)
        np.testing.assert_array_equal(features[:, 1], [np.nan, *range(0, 98, 2)])


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "csv.gz"])
def test_a_file_cut_short_is_refused(tmp_path, suffix):
    frame, path = pd.DataFrame(columns(candidates=PIPES)), tmp_path / f"a.{suffix}"
    {"xlsx": frame.to_excel, "parquet": frame.to_parquet}.get(suffix, frame.to_csv)(path)
    assert_is_the_data(quietly(path))
    path.write_bytes(path.read_bytes()[:-20])
    refused(path, "damaged")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (pickle.dumps({"data": 1}, protocol=4), "pickle"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), ".xls"),
        (b"\x89PNG\r\n" + bytes(100), "not text"),
        ("% Trees, by hand\n" * 50 + "\n@RELATION trees\n@attribute x real\n@data\n1\n", "ARFF"),
    ],
    ids=lambda value: "",
)
def test_foreign_formats_are_named(write, content, words):
    refused(write(content), words)


def test_parquet_text_that_is_no_utf8_is_refused(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table(columns(candidates=PIPES)), path, compression="none")
    path.write_bytes(path.read_bytes().replace(b"elm", b"\xfflm"))
    refused(path, "damaged")


def test_files_that_unpack_too_far_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANDED_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(10**6))
    pq.write_table(pa.table({"x": np.zeros(10**6, np.int8)}), tmp_path / "a.parquet")
    pd.DataFrame({"x": ["0" * 10**6]}).to_csv(tmp_path / "a.csv.gz")
    for name in ("a.xlsx", "a.parquet", "a.csv.gz"):
        refused(tmp_path / name, "unpack", "limit")


def test_a_flag_of_no_use_is_not_passed_over_in_silence(write):
    warned(write(as_lines(records(candidates=SETS)), "a.jsonl"), "--sheet", sheet="2")


def test_arrays_are_pointed_to_dataset():
    with pytest.raises(InputError, match="pll_jax.Dataset"):
        load_data(np.zeros((3, 2)))


def test_points_that_group_thousands_in_records_get_a_cure_that_works(write):
    def records(height):
        rows = [("1,5", height, "ash"), ("2,25", "987", "elm")]
        lines = [json.dumps({"girth": g, "height": h, "species": s}) for g, h, s in rows]
        return write("\n".join(lines), "trees.jsonl")

    refused(records("2.329"), "'2.329'", "take out points", decimal=",")
    assert quietly(records("2329")).data.features.tolist() == [[1.5, 2329], [2.25, 987]]
