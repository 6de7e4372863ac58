from pathlib import Path

import openpyxl
import pytest

from tests.cli.tables import CLASSES, KNN, TRUTH, column, figure, parse, run, table, without, write

SAMPLE = "disambiguation accuracy on the random sample"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("t.csv", table())


def filled_sheet(capsys, count=6):
    sheet = parse(run(capsys, "disambiguate", "t.csv", *KNN, "--review", count).out)
    assert set(column(sheet, "verified")) == {""}
    return [row | {"verified": CLASSES[TRUTH[int(row["line"]) - 2]]} for row in sheet]


def verified(capsys, path, *flags, status=0):
    return run(capsys, "disambiguate", "t.csv", *KNN, "--verified", path, *flags, status=status)


def test_rows_get_their_label_and_a_wrong_set_is_flagged(capsys):
    rows = table()
    rows[30]["species"] = "fox or lynx"  # A cat.
    write("t.csv", [*rows[:2], rows[0] | {"id": "gap", "a": ""}, *rows[2:]])
    output = parse(run(capsys, "disambiguate", "t.csv", *KNN, "--missing", "drop").out)
    assert set(output.pop(2).values()) == {"gap", ""}
    assert column(output, "id") == column(rows, "id")
    assert column(output, "label")[:30] == [CLASSES[label] for label in TRUTH[:30]]
    assert [row["id"] for row in output if row["outside_set"] == "yes"] == ["031"]
    assert output[30]["held_out_label"] == "cat"
    for row in output:
        assert {row["label"], row["runner_up"]} - {""} == set(row["candidates"].split("|"))
    sheet = parse(run(capsys, "disambiguate", "t.csv", *KNN, "--missing=drop", "--review=1").out)
    assert ("031", "33") in [(row["id"], row["line"]) for row in sheet]


def test_the_estimate_rests_on_the_random_sample_alone(capsys):
    sheet = filled_sheet(capsys)
    assert sorted(column(sheet, "review")) == ["doubtful"] * 6 + ["random"] * 6
    for row in sheet:
        if row["review"] == "doubtful":
            row["verified"] = row["runner_up"]
    report = verified(capsys, write("sheet.csv", sheet)).err
    assert figure(report, SAMPLE) == (6, 6)
    assert "leave out 6 rows picked as doubtful" in report
    assert "accuracy on checked rows" not in report

    output = parse(verified(capsys, "sheet.csv", "--use-truth").out)
    assert [output[int(row["line"]) - 2]["label"] for row in sheet] == column(sheet, "verified")


@pytest.mark.parametrize(
    ("ids", "resaved"),
    [
        ("{:03}", lambda text: text.lstrip("0")),
        ("12345678901234567{:02}", lambda text: "1.23457E+18"),
        ("same", str),
        ("={}", str),
        (None, None),
    ],
)
def test_a_sheet_is_read_back_after_a_spreadsheet_saved_it(capsys, ids, resaved):
    rows = [row | {"id": ids.format(i)} for i, row in enumerate(table())] if ids else table()
    write("t.csv", rows if ids else without(rows, "id"))
    sheet = filled_sheet(capsys)[::-1]
    for row in sheet:
        row |= {"verified": f" {row['verified'].title()}", "notes": "a; b"}
        row |= {"id": resaved(row["id"])} if ids else {}
    write("sheet.csv", sheet, delimiter=";", encoding="utf-8-sig")
    book = openpyxl.Workbook()
    for cells in [sheet[0], *((row | {"line": float(row["line"])}).values() for row in sheet)]:
        book.active.append(list(cells))
    book.save("sheet.xlsx")
    for path in ("sheet.csv", "sheet.xlsx"):
        report = verified(capsys, path).err
        assert figure(report, SAMPLE) == (6, 6)
        assert "warning" not in report


def test_ids_find_their_rows_after_the_data_was_sorted(capsys):
    write("sheet.csv", filled_sheet(capsys))
    write("t.csv", table()[::-1])
    assert figure(verified(capsys, "sheet.csv").err, SAMPLE) == (6, 6)
    write("t.csv", without(table()[::-1], "id"))
    assert "its features are those of line" in verified(capsys, "sheet.csv", status=2).err
    write("sheet.csv", without(parse(Path("sheet.csv").read_text()), "fingerprint"))
    assert "of the data has" in verified(capsys, "sheet.csv", status=2).err


def test_an_id_named_like_an_output_column_is_kept_apart(capsys):
    write("t.csv", [{"line": row.pop("id"), **row} for row in table()])
    sheet = parse(run(capsys, "disambiguate", "t.csv", *KNN, "--id=line", "--review=2").out)
    assert [int(row["line"]) - int(row["input_line"]) for row in sheet] == [1] * 4


@pytest.mark.parametrize(
    ("edit", "status", "words"),
    [
        (lambda rows: [rows[0] | {"verified": "wolf"}], 2, "'wolf' is not one of the classes"),
        (lambda rows: [rows[0] | {"id": "999"}], 2, "the id '999' fits 0 rows"),
        (lambda rows: [rows[0] | {"verified": name} for name in CLASSES], 2, "a second label"),
        (lambda rows: without(rows, "verified"), 2, "no column 'verified'"),
        (lambda rows: without(rows, "id", "line"), 2, "cannot be found"),
        (lambda rows: without(rows, "review"), 2, "no column 'review'"),
        (lambda rows: [row | {"review": ""} for row in rows], 2, "no column 'review'"),
        (lambda rows: [rows[0] | {"review": "zufällig"}], 2, "the mark 'zufällig'"),
        (lambda rows: without(rows, "review", "line"), 0, "accuracy on checked rows"),
        (lambda rows: [row | {"verified": ""} for row in rows], 0, "No row of its column"),
    ],
)
def test_a_faulty_sheet_is_refused_or_warned_of(capsys, edit, status, words):
    write("sheet.csv", edit(filled_sheet(capsys)))
    Path("out.csv").write_text("earlier")
    assert words in verified(capsys, "sheet.csv", "-o", "out.csv", status=status).err
    assert (Path("out.csv").read_text() == "earlier") == (status == 2)
