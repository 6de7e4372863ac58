"""The page of `--report`, parsed, against the command's other output and planted facts."""

import base64
import io
import itertools
import json
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy import sparse

from pll_jax.cli import training
from pll_jax.fitting import importance as columns
from pll_jax.fitting import pipeline
from pll_jax.fitting.page import binned
from tests.cli.tables import CLASSES, KNN, ROWS, TRUTH, features, parse, run, table, write

MARKUP = '<script src="a.js">&"\'</td>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.builder = ElementTree.TreeBuilder()
        self.feed(Path(path).read_text("utf-8"))
        self.root = self.builder.close()
        self.sections = {each.findtext("h2", ""): each for each in self.root.iter("section")}

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, dict(attrs))
        if tag in ("meta", "img"):
            self.builder.end(tag)

    def handle_endtag(self, tag):
        assert self.builder.end(tag).tag == tag

    def handle_data(self, data):
        self.builder.data(data)

    def text(self, title):
        return text(self.sections[title])

    def lines(self, title):
        return [[*map(text, row)] for row in self.sections[title].iterfind(".//tbody/tr")]


def text(element):
    return " ".join(" ".join(element.itertext()).split())


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def report(capsys):
    def made(rows, *flags):
        path = rows if isinstance(rows, str) else write("t.csv", rows)
        result = run(capsys, "disambiguate", path, *KNN, "--report", "r.html", *flags)
        return Page("r.html"), parse(result.out)

    return made


def checked(rows):
    return [row | {"truth": CLASSES[label]} for row, label in zip(rows, TRUTH, strict=True)]


def shown(hits, rows):
    return f"{hits / rows:.0%} {hits} of {rows}"


def test_the_figures_are_those_of_the_held_out_labels(report):
    rows = checked(table(spread=0.6))
    page, output = report(rows)
    pairs = Counter((a["truth"], b["held_out_label"]) for a, b in zip(rows, output, strict=True))
    hits = sum(pairs[name, name] for name in CLASSES)
    assert f"right on {hits / ROWS:.0%} of the checked rows" in page.text("")
    assert "majority class scores 33%" in page.text("")
    assert f"{hits / ROWS:.0%} of 45 answers" in page.text("Can its confidence be believed?")
    labels, answers = (Counter(row[key] for row in output) for key in ("label", "held_out_label"))
    assert sorted(page.lines("Class by class")) == [
        [c, f"{labels[c]} 5 alone", shown(pairs[c, c], 15), shown(pairs[c, c], answers[c])]
        for c in CLASSES
    ]
    mistakes = [[*pair, shown(n, 15)] for pair, n in pairs.items() if len({*pair}) > 1]
    together = Counter(row["species"] for row in rows[15:])
    shared = [[*cell.split(" or "), str(n)] for cell, n in together.items()]
    assert mistakes
    assert sorted(page.lines("Which classes are confused")) == sorted(mistakes + shared)
    assert "Voters" not in page.sections


def test_without_checked_rows_it_says_what_it_rests_on(report):
    rows = table()
    for row, label in zip(rows[:24], TRUTH, strict=False):
        row["species"] = CLASSES[label]
    page, _ = report(rows)
    assert "100% of the rows with one candidate" in page.text("")
    for title in ("Class by class", "Can its confidence be believed?"):
        assert "rows with one candidate, in 24 held-out rows" in page.text(title)
    assert "--review 21 " in page.text("What to do next")

    page, _ = report(
        [
            row | {"species": "cat or lynx"} if "fox" not in row["species"] else row
            for row in table()
        ]
    )
    assert "Accuracy is not known" in page.text("")
    assert "Any candidate counts as right" in page.text("Class by class")
    assert "Found" not in page.text("Class by class")


def test_with_nothing_to_rest_on_it_asks_for_labels(report):
    page, _ = report([row | {"species": "cat or fox or lynx"} for row in table()])
    assert "cannot be measured" in page.text("")
    assert "Label some rows" in page.text("What to do next")
    assert not [*page.root.iter("img")]


def test_classes_that_are_never_apart_come_first_in_the_advice(report):
    cells = ("cat or lynx", "fox", "cat or lynx")
    page, _ = report([row | {"species": cells[i % 3]} for i, row in enumerate(table())])
    assert "'cat', 'lynx'" in text(page.sections["What to do next"].find("ol/li"))
    assert "always together" in page.text("Which classes are confused")


def test_users_text_stays_text_and_with_its_row_when_others_are_dropped(report):
    rows = [
        {f"<i>{key}" if key == "a" else key: value for key, value in row.items()}
        | {"note": f"{MARKUP} leaf {row['id']}", "species": row["species"].replace("fox", "<b>")}
        for row in table()
    ]
    rows[30]["species"] = "<b> or lynx"  # A cat.
    gap = rows[0] | {"id": "gap", "b": ""}
    write("<u>.csv", [gap, *rows])
    page, _ = report("<u>.csv", "--text", "note", "--missing", "drop")
    assert not {"script", "i", "u", "link", "a"} & {each.tag for each in page.root.iter()}
    addresses = [each.get("src") for each in page.root.iter() if "src" in each.attrib]
    assert [each[:11] for each in addresses] == ["data:image/"]
    assert page.root.findtext(".//h1") == "Report on <u>"
    assert {line[0] for line in page.lines("Class by class")} == {"cat", "<b>", "lynx"}
    assert {line[0] for line in page.lines("Which columns matter")} == {"<i>a", "b", "c", "note"}
    cards = [(c.findtext("h3"), c.findtext("blockquote")) for c in page.root.iter("article")]
    assert ("id 031", f"{MARKUP} leaf 031") in cards[:3]
    assert all(title[-3:] == quote[-3:] for title, quote in cards)


def test_each_thumbnail_is_of_its_row(report):
    colours = (np.clip(features(), 0, 1) * 255).astype(int)
    rows = []
    for row, colour in zip(table(), colours.tolist(), strict=True):
        Image.new("RGB", (500, 400), tuple(colour)).save(f"{row['id']}.png")
        rows.append({"id": row["id"], "photo": f"{row['id']}.png", "species": row["species"]})
    page, _ = report(rows, "--images", "photo")
    cards = [*page.root.iter("article")]
    assert len(cards) == 12
    for card in cards:
        image = Image.open(io.BytesIO(base64.b64decode(card.find("img").get("src").split(",")[1])))
        assert image.size == (320, 256)
        expected = colours[int(card.findtext("h3")[-3:]) - 1]
        np.testing.assert_allclose(image.getpixel((9, 9)), expected, atol=4)


def test_a_careless_voter_heads_the_list(report):
    votes = [
        {"id": row["id"], "ann": CLASSES[c], "bob": CLASSES[c], "<cy>": CLASSES[(c + i % 2) % 3]}
        for i, (row, c) in enumerate(zip(table(), TRUTH, strict=True))
    ]
    rows = [{key: row[key] for key in ("id", "a", "b", "c")} for row in table()]
    page, _ = report(rows, "--votes", write("v.csv", votes))
    name, count, coverage, _, conflicts, share = page.lines("Voters")[0]
    assert (name, count, coverage, conflicts) == ("<cy>", "45", "100%", "49%")
    assert int(share[:-1]) == pytest.approx(100 * 23 / 45, abs=3)
    assert "agreement with unanimous votes" in page.text("Class by class")


def test_fit_on_arrays_counts_only_the_rows_that_were_held_out(capsys, monkeypatch):
    monkeypatch.setattr(pipeline, "_enough_rows", lambda *_: 20)
    np.savez("t.npz", features=features(0.6), candidates=np.eye(3, dtype=bool)[TRUTH])
    result = run(capsys, "fit", "t.npz", *KNN, "-o", "m", "--json", "--report", "r.html")
    figure, page = json.loads(result.out)["single_accuracy"], Page("r.html")
    assert figure["rows"] < ROWS
    counts = [line[2].split()[1::2] for line in page.lines("Class by class")]
    hits, rows = np.array(counts, int).sum(axis=0)
    assert (hits / rows, rows) == (figure["value"], figure["rows"])
    assert f"Of {rows} " in page.text("The most doubtful rows")
    assert "nan" not in text(page.root.find("body")).lower()
    assert {line[0] for line in page.lines("Which columns matter")} == {
        f"feature {each}" for each in range(3)
    }


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_column_matters_by_the_answers_that_it_changes(form, monkeypatch):
    rng = np.random.default_rng(0)
    rows = form(np.c_[rng.normal(size=900), np.eye(3)[rng.integers(3, size=900)]])
    model = SimpleNamespace(predict_proba=lambda x: sparse.csr_array(x).toarray()[:, 1:])
    spans = [columns.Span("noise", 0, 1), columns.Span("kind", 1, 4)]
    changes, count = columns.changed_answers(model, rows, spans, 0)
    assert (changes[0], count) == (0, 900)
    assert changes[1] / count == pytest.approx(2 / 3, abs=0.05)

    monkeypatch.setattr(columns, "time", SimpleNamespace(monotonic=itertools.count(0, 9).__next__))
    assert 0 < columns.changed_answers(model, rows, spans, 0)[1] < 900


def test_the_diagram_groups_rows_by_confidence_and_keeps_ties_together():
    confidence = np.repeat([1.0, 0.5], [70, 30])
    series = binned("", confidence, np.r_[np.arange(70) < 63, np.arange(30) < 6])
    assert (series.x, series.y) == ([50, 100], [0.2, 0.9])


@pytest.mark.parametrize("command", ["fit", "disambiguate"])
@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("t.csv", "overwrite the input"),
        ("link.html", "overwrite the input"),
        ("./out.html", "overwrite the command's output"),
        ("absent/r.html", "folder exists"),
        (".", "is a folder"),
        ("r.pdf", "End it in .html"),
    ],
)
def test_a_bad_path_is_refused_before_training(capsys, monkeypatch, command, path, cause):
    monkeypatch.delattr(training, "train")
    Path("link.html").symlink_to(write("t.csv", table()))
    result = run(capsys, command, "t.csv", "-o", "out.html", "--report", path, status=2)
    assert cause in result.err
    assert sorted(each.name for each in Path().iterdir()) == ["link.html", "t.csv"]
