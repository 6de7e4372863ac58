"""An expert's answers are never erased, moved to other rows, or contradicted by accepted labels."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import pll_jax
from pll_jax.cli import training
from tests.cli.tables import column, parse, run, without, write

LINEAR = ("--method", "loo-linear")
ROWS = 300
TRUTH = np.arange(ROWS) % 3


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("t.csv", table())


def table():
    """A third of the rows have one candidate, and the others allow every class."""
    features = np.eye(3)[TRUTH] + np.random.default_rng(0).normal(0, 0.6, (ROWS, 3))
    return [
        {"id": row, "x": x, "y": y, "z": z, "label": "abc"[c] if row < 100 else "a|b|c"}
        for row, (c, (x, y, z)) in enumerate(zip(TRUTH, features.round(3).tolist(), strict=True))
    ]


def filled(capsys, *flags):
    sheet = parse(run(capsys, "disambiguate", "t.csv", *LINEAR, "--review", 60, *flags).out)
    return [row | {"verified": "abc"[TRUTH[int(row["id"])]]} for row in sheet]


def resolved(capsys, name, *flags):
    output = parse(run(capsys, "disambiguate", "t.csv", *LINEAR, *flags).out)
    return {row["id"]: row[name] for row in output}


def fit(capsys, sheet, *flags, status=0):
    arguments = ("t.csv", *LINEAR, "--verified", write("s.csv", sheet), *flags, "--json", "-o", "m")
    result = run(capsys, "fit", *arguments, status=status)
    return result.err if status else json.loads(result.out)


@pytest.mark.parametrize(
    "command",
    [
        "disambiguate t.csv --review 5 -o s.csv",
        "disambiguate t.csv -o link.csv",
        "fit t.csv -o s.csv",
        "fit t.csv -o s.xlsx",
        "fit t.csv -o wide.txt",
        "fit t.csv -o damaged.csv",
        "fit t.csv -o m --report link.html",
        "predict m t.csv -o s.csv",
        "corrupt t.csv --flip uniform -o s.csv",
    ],
)
def test_no_output_replaces_answers(capsys, command):
    sheet = [{"id": 1, "Verified": ""}, {"id": 2, "Verified": "a"}]
    for name in ("link.csv", "link.html"):
        Path(name).symlink_to(write("s.csv", sheet))
    write("wide.txt", sheet, delimiter="\t", encoding="utf-16")
    Path("damaged.csv").write_text('id,verified\n1,a\n2,b,"why,\n')
    book = openpyxl.Workbook()
    for cells in (sheet[0], *(row.values() for row in sheet)):
        book.active.append(list(cells))
    book.save("s.xlsx")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "in its column 'verified'" in run(capsys, *command.split(), status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_blank_sheet_is_replaced_unless_it_is_filled_in_meanwhile(capsys, monkeypatch):
    command, train = ("disambiguate", "t.csv", *LINEAR, "--review=5", "-o", "s.csv"), training.train
    run(capsys, *command)
    run(capsys, *command)

    def slowly(*arguments, **options):
        write("s.csv", [{"id": 1, "verified": "a"}])
        return train(*arguments, **options)

    monkeypatch.setattr(training, "train", slowly)
    assert "1 answer" in run(capsys, *command, status=2).err


def test_renumbered_rows_are_noticed_although_their_candidates_are_alike(capsys):
    sheet, rows = filled(capsys), table()
    moved = zip(rows[100:], rows[:99:-1], strict=True)
    write("t.csv", rows[:100] + [row | {"id": other["id"]} for row, other in moved])
    assert "its features are those of line" in fit(capsys, sheet, status=2)


def test_without_fingerprints_the_candidates_tell_an_edit_from_another_row(capsys):
    sheet, rows = without(filled(capsys), "fingerprint"), table()
    row, answer = rows[int(sheet[0]["id"])], sheet[0]["verified"]
    row["label"] = answer
    write("t.csv", rows)
    assert fit(capsys, sheet)["calibration"] == "checked"
    row["label"] = "|".join(sorted({*"abc"} - {answer}))
    write("t.csv", rows)
    assert "of the data has" in fit(capsys, sheet, status=2)


def test_one_sheet_does_not_replace_anothers_answer(capsys):
    write("first.csv", [{"id": 200, "verified": "a"}])
    refusal = fit(capsys, [{"id": 200, "verified": "b"}], "--verified=first.csv", status=2)
    assert "a second label" in refusal


@pytest.mark.parametrize("blank", ["", "?", "Can't tell"])
def test_skipping_the_hard_rows_flatters_nothing(capsys, blank):
    sheet, labels = filled(capsys), resolved(capsys, "label")
    easy = [
        row if labels[row["id"]] == row["verified"] else row | {"verified": blank} for row in sheet
    ]
    whole, skipped = fit(capsys, sheet), fit(capsys, easy)
    figures = [each["sample_within_sets"] for each in (whole, skipped)]
    assert figures[1] == figures[0] | {"high": 1}  # The skipped rows may all be right.
    assert whole["sample_within_sets"]["value"] < 0.95
    assert skipped["accept"]["settled"] == pytest.approx(whole["accept"]["settled"], abs=0.01)
    assert "count as wrong" in " ".join(skipped["notes"])
    unbegun = [row | {"verified": blank} if row["review"] == "random" else row for row in sheet]
    assert fit(capsys, unbegun)["sample_within_sets"] is None


@pytest.mark.parametrize("has_votes", [False, True])
def test_a_set_or_a_coarse_name_narrows_its_row(capsys, has_votes):
    write("tree.csv", [{"kind": "late" if x > "a" else "early", "leaf": x} for x in "abc"])
    flags = ["--taxonomy=tree.csv", "--verified=s.csv", "--accept=0.6"]
    sample = filled(capsys)
    if has_votes:
        votes = [{"id": row, "voter": "ann", "label": "abc"[TRUTH[row]]} for row in range(ROWS)]
        write("t.csv", without(table(), "label"))
        flags += ["--votes", write("v.csv", votes)]
    # These rows are clearly of class a, and yet the expert rules that out.
    sure, labels = resolved(capsys, "confidence", *flags[3:]), resolved(capsys, "label", *flags[3:])
    free = {str(row) for row in range(102, ROWS, 3) if labels[str(row)] == "a"}
    ids = sorted(free - {*column(sample, "id")}, key=sure.get)[-5:]
    answers = dict(zip(ids, ["b or c", "c|b", "Late", "not a", "unsure"], strict=True))
    write("s.csv", sample + [{"id": key, "verified": text} for key, text in answers.items()])
    accepted = resolved(capsys, "accepted", *flags)
    assert [accepted[key] for key in ids] == ["no"] * 4 + ["yes"]
    labels = resolved(capsys, "label", *flags, "--use-truth")
    assert [labels[key] == "a" for key in ids] == [False] * 4 + [True]


def test_answers_combine_and_a_row_is_not_asked_about_again():
    rows = table()
    rows[101]["label"] = "a|c"
    data = pll_jax.load_data(write("t.csv", rows))
    first = {100: "a|b", 101: "b or c", 102: "a|b", 103: "?"}
    sheets = [
        write(name, [{"id": key, "verified": text} for key, text in answers.items()])
        for name, answers in (("1.csv", first), ("2.csv", {100: "not a"}), ("3.csv", {102: "c"}))
    ]
    found = pll_jax.fit(data, "loo-linear", verified=sheets[:2])
    assert found.checks.labels[100:104].tolist() == [1, 2, -1, -1]
    assert "1 with a set, and 1 that the expert could not tell" in repr(found)
    assert np.flatnonzero(found.review("r.csv", ROWS) != "").tolist() == [*range(104, ROWS)]
    with pytest.raises(pll_jax.InputError, match="a second label"):
        pll_jax.fit(data, "loo-linear", verified=sheets)


def test_the_sheet_is_blind_and_mixed_and_has_each_rows_content(capsys):
    rows = [
        row | {"day": f"2024-03-{1 + i % 28:02}", "site": "AB"[i % 2], "review": f'=a; "b"\nc, {i}'}
        for i, row in enumerate(table())
    ]
    rows[150]["x"] = ""
    write("t.csv", rows)
    sheet = filled(capsys, "--text=review", "--review=100")
    assert all((row["review"] == "random") == (not row["label"]) for row in sheet)
    hidden = ("confidence", "runner_up", "held_out_label", "outside_set")
    assert {row[x] for row in sheet for x in hidden if row["review"] == "random"} == {""}
    assert 35 < column(sheet[:100], "review").count("random") < 65
    for row in sheet:
        own = rows[int(row["id"])]
        assert (row["day"], row["site"]) == (own["day"], own["site"])
        assert [row[x] and float(row[x]) for x in "xyz"] == [own[x] for x in "xyz"]
        assert row["input_review"] == "'" + own["review"]
    assert fit(capsys, sheet, "--text=review")["sample_accuracy"]["rows"] == 100


def test_a_rejected_label_is_not_accepted(capsys):
    sheet = [*filled(capsys), {"id": "0", "verified": "b"}]  # Whose one candidate is `a`.
    flags = ("--verified", write("s.csv", sheet), "--accept=0.6")
    output = parse(run(capsys, "disambiguate", "t.csv", *LINEAR, *flags).out)
    rejected = {row["id"] for row in sheet if output[int(row["id"])]["label"] != row["verified"]}
    assert len(rejected) > 10
    assert {row["id"] for row in output if row["accepted"] == "no"} == rejected
    settled = fit(capsys, sheet, "--accept=0.6")["accept"]["settled"]
    assert settled == (ROWS - len(rejected)) / ROWS


def test_with_use_truth_the_figure_is_that_of_the_written_labels(capsys):
    """Only a row's own group shows its class, so no held-out model can."""
    random = np.random.default_rng(0)
    groups = np.arange(ROWS) % 30
    features = random.normal(size=(30, 3))[groups] + random.normal(0, 0.02, (ROWS, 3))
    rows = [
        row | {"site": f"s{group}", **dict(zip("xyz", values, strict=True))}
        for row, group, values in zip(table(), groups, features.tolist(), strict=True)
    ]
    write("t.csv", rows)
    sheet = filled(capsys, "--group=site")
    flags = ("--group=site", "--method=loo-kernel", "--set=kernel=rbf", "--set=gamma=8")
    plain, told = (fit(capsys, sheet, *flags, *more) for more in ((), ["--use-truth"]))
    assert told["sample_accuracy"]["value"] < 0.6
    assert told["sample_within_sets"]["value"] > 0.95
    assert told["accept"]["settled"] >= plain["accept"]["settled"]
    assert told["accept"]["settled"] > 0.9


@pytest.mark.parametrize("useless", ["singles", "sample"])
def test_the_terminal_and_the_page_give_one_verdict(capsys, useless):
    rows = table()
    sheet = [
        {"id": row, "review": "random", "verified": "abc"[TRUTH[row]]} for row in range(100, 200)
    ]
    if useless == "sample":
        sheet = [row | {"verified": "a"} for row in sheet]
    else:  # Nearly all of one class, which the majority gets as right.
        rows[:100] = [row for row in rows[:100] if row["label"] == "a" or row["id"] < 6]
    write("t.csv", rows)
    notes = " ".join(fit(capsys, sheet, "--use-truth", "--report=r.html")["notes"])
    verdicts = ["not clearly better" in text for text in (notes, Path("r.html").read_text())]
    assert verdicts == [useless == "sample"] * 2


def test_no_name_that_is_sure_enough_has_no_confidence(capsys):
    run(capsys, "fit", "t.csv", *LINEAR, "-o", "m")
    output = parse(run(capsys, "predict", "m", "t.csv", "--sure", 0.8).out)
    is_unsure = [label == "?" for label in column(output, "label")]
    assert 0 < sum(is_unsure) < ROWS
    assert [text == "" for text in column(output, "confidence")] == is_unsure
