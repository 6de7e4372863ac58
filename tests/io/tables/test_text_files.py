"""Encodings, delimiters, headers and numbers of CSV files."""

import csv
import gzip
import warnings

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pll_jax import InputError, load_data
from pll_jax.io import limits
from pll_jax.io.messages import Report
from pll_jax.io.opening import content_of
from pll_jax.io.options import ReadOptions
from pll_jax.io.source import Dialect
from pll_jax.io.tables.table import BLANKS
from tests.io.helpers import PIPES, as_csv, assert_is_the_data, columns, quietly, refused, warned

TABLE = columns(candidates=PIPES)
CLEAN = as_csv(TABLE)
seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("candidates", "candidates,approve,reject"),
        "Trees, bushes, and more, in the park, 2024\n" + CLEAN,
        "Trees, 2024\nBy Ann, Bob\nPark, north\n" + as_csv(TABLE, ";").replace(".", ","),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
        CLEAN.replace(",", " ,\u00a0"),
        CLEAN.replace("ash|elm\n", "**ash|elm**\n"),
        CLEAN.replace("-", "\u2212"),
        CLEAN.replace("candidates", "Candidate Labels").strip(),
        as_csv(TABLE, "\t", quoting=csv.QUOTE_ALL),
        "sep=;\n" + as_csv(TABLE, ";").replace(".", ","),
        "Trees,,\n,,\n# by hand\n" + CLEAN + ",,\n\x1a",
        "".join(f",,{line},,,,\n" for line in CLEAN.splitlines()),
    ],
    ids=lambda content: "",
)
def test_ordinary_ways_of_saving_give_the_same_data(write, content):
    assert_is_the_data(quietly(write(content)))


def test_lines_count_titles_blank_lines_and_breaks_inside_cells(write):
    text = 'Trees\n\nid,x,label\n"a\nb",1,ash\n\nc,2,elm\n'
    source = quietly(write(text))
    assert source.lines.tolist() == [4, 7]
    assert source.ids == {"id": ["a\nb", "c"]}
    assert "header is line 3" in " ".join(source.notes)


@pytest.mark.parametrize("piece", ["words, ", "a line\n"])
def test_a_cell_may_be_long(write, piece):
    text = as_csv(columns(note=[piece * 30_000, *"bcdef"], candidates=PIPES))
    assert_is_the_data(quietly(write(text), ignore="note"))


@pytest.mark.parametrize(("delimiter", "written"), [("§", "§"), (" ", "   "), (";", "; ")])
def test_any_delimiter_is_text_inside_quotes(write, delimiter, written):
    rows = [["id", "x", "label"], [f'"p{written}""q"""', "1", "a"], ["r", "2", '"b"']]
    source = quietly(write("\n".join(map(written.join, rows))), delimiter=delimiter)
    assert (source.ids["id"], source.data.classes) == ([f'p{written}"q"', "r"], ("a", "b"))


@pytest.mark.parametrize("cell", ["#N/A", "#DIV/0!", "<NA>"])
def test_a_spreadsheets_error_is_a_gap(write, cell):
    path = write(CLEAN.replace("2.5", cell))
    assert np.isnan(quietly(path).data.features).any(axis=1).nonzero()[0].tolist() == [1]
    assert len(quietly(path, missing="drop").data) == 5


@pytest.mark.parametrize(
    ("encoding", "place"), [("cp1252", "line 4"), ("utf-16", "line 1"), ("utf-16-le", "NUL")]
)
def test_another_encoding_is_refused_with_the_cure(write, encoding, place):
    name = "oak" if place == "NUL" else "öl"
    path = write(CLEAN.replace("oak", name), encoding=encoding)
    refused(path, place, "--encoding", encoding)
    assert quietly(path, encoding=encoding).data.classes[-1] == name


def test_each_file_may_have_its_own_encoding(write):
    data = write(CLEAN.replace("oak", "öl"))
    tree = write("shape,species\noval,ash\noval,elm\nlobed,öl\n", "tree.csv", "cp1252")
    with pytest.raises(InputError) as caught:
        quietly(data, taxonomy=tree)
    (cure,) = caught.value.options
    assert quietly(data, taxonomy=tree, encoding=cure.value).data.classes[-1] == "öl"


def test_flags_settle_the_delimiter_and_the_header(write):
    path = write(as_csv(TABLE, ":"))
    refused(path, "--delimiter")
    assert_is_the_data(quietly(path, delimiter=":"))
    path = write("Trees,of the,park\n" + CLEAN)
    refused(path, "line 2", "--header-line")
    assert_is_the_data(quietly(path, header_line=2))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", ["no rows"]),
        ("\n \n", ["no rows"]),
        ("x,label\n,\n", ["no rows"]),
        (CLEAN + "1,2,ash,elm\n", ["line 8", "4 fields"]),
        (CLEAN + "1,2\n", ["line 8", "2 fields"]),
        (CLEAN + "Made by hand\nin the park\n", ["line 8", "1 field"]),
        (CLEAN.replace("candidates", "candidates,a,b") + "```\n", ["line 8", "1 field"]),
        (CLEAN.replace("height,", ""), ["line 1", "2 fields", "line 2"]),
        (CLEAN.partition("\n")[2], ["looks like a row of data"]),
        (CLEAN.replace(",ash|elm\n", ',"ash|elm\n'), ["line 3", "quote"]),
        ('label,note\nash,fine\nelm,"tall\noak,fine\n', ["line 3", "never ends"]),
        (CLEAN.replace("girth", "height"), ["2 columns", "height"]),
        ("id,x,label\na,1,ash\nb,2,elm\nTotal,3,\n", ["line 4", "Total"]),
        (CLEAN.replace("2.5", "about 2"), ["line 3", "height", "about 2"]),
        (CLEAN.replace("2.5", "-inf"), ["line 3", "infinite"]),
        (CLEAN.replace("2.5", "1e39"), ["line 3", "3e38"]),
        (CLEAN.replace("2.5", "0x10"), ["line 3", "0x10"]),
        (as_csv(TABLE, ";").replace("2.5", "2,5"), ["line 3", "2,5", "--decimal"]),
        ("x,label\n" + '"1,5",ash\n"2,5",elm\n' * 3, ["line 2", "--decimal"]),
    ],
    ids=lambda value: "",
)
def test_broken_tables_are_refused(write, text, words):
    refused(write(text), *words)


@pytest.mark.parametrize(
    ("cells", "decimal", "values"),
    [
        (["1,234", "0,5"], None, [1.234, 0.5]),
        (["1.234,5", "2.000"], None, [1234.5, 2000]),
        (["1,234.5", "2,000"], None, [1234.5, 2000]),
        (["1 234,5", "1,5E+2"], None, [1234.5, 150]),
        (["+1", ".5"], None, [1, 0.5]),
        (["1,234", "987"], ",", [1.234, 987]),
        (["1,234", "987"], ".", [1234, 987]),
        (["1.234", "987"], ",", [1234, 987]),
    ],
)
def test_decimal_marks_and_thousands(write, cells, decimal, values):
    path = write(as_csv({"x": cells, "label": ["a", "b"]}, ";"))
    np.testing.assert_allclose(quietly(path, decimal=decimal).data.features[:, 0], values, 1e-6)


@pytest.mark.parametrize("mark", ".,")
def test_thousands_or_decimals_is_never_guessed_in_silence(write, mark):
    refused(write(f"x;label\n1{mark}234;a\n987;b\n"), "line 2", "--decimal")
    source = warned(write(f"x;label\n1{mark}250;a\n2{mark}500;b\n"), "--decimal")
    assert source.data.features[:, 0].tolist() == [1.25, 2.5]
    assert source.dialect == Dialect(";", mark)


@pytest.mark.parametrize("block", [23, 29, 31, 100])
def test_blocks_of_any_size_give_the_same_rows(write, monkeypatch, block):
    monkeypatch.setattr(limits, "MAX_ROW_BYTES", block)
    text = 'x,label,id\n1,a,p\n2,b,"q\nr"\n\n3,"a,b",s"t\r\n4, "b, a","u""v"\n \n5,a,"w"x'
    source = quietly(write(text))
    assert source.ids["id"] == ["p", "q\nr", 's"t', 'u"v', "wx"]
    assert source.lines.tolist() == [2, 3, 6, 7, 9]
    assert source.data.candidates.sum(axis=1).tolist() == [1, 1, 2, 2, 1]


@seeded
@given(
    rows=st.lists(
        st.tuples(
            st.text("a1 ,;\t\"'é", min_size=1, max_size=4).map(str.strip),
            st.floats(width=32, allow_nan=False, allow_infinity=False),
            st.sets(st.sampled_from("pqr"), min_size=1),
        ),
        max_size=6,
    ),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,"]),
    joiner=st.sampled_from(["|", ", ", ";", " or "]),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    title=st.sampled_from(["", "A title\n\n"]),
)
def test_any_table_comes_back(write, rows, marks, joiner, ending, encoding, title):
    ids, numbers, sets = zip(("first", 0.5, set("pqr")), *rows, strict=True)
    table = {
        "id": ids,
        "x": [repr(number).replace(".", marks[1]) for number in numbers],
        "labels": [joiner.join(sorted(names)) for names in sets],
    }
    text = title + as_csv(table, marks[0], lineterminator=ending)
    source = quietly(write(text, encoding=encoding))
    assert source.ids["id"] == list(ids)
    assert source.data.features[:, 0].tolist() == list(numbers)
    assert source.data.candidates.tolist() == [[name in row for name in "pqr"] for row in sets]


@seeded
@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.text(",;\t\n\r\"|[?.0a \0'=", max_size=4))
def test_any_damage_gives_data_or_one_message(write, start, length, inserted):
    path = write(CLEAN[:start] + inserted + CLEAN[start + length :])
    try:
        with warnings.catch_warnings(action="ignore"):
            data = load_data(path)
    except InputError as error:
        assert str(error).startswith(str(path))
        assert "\n" not in str(error)
    else:
        assert np.isfinite(data.features).all()


@settings(seeded, max_examples=300)
@given(
    data=st.data(),
    width=st.integers(1, 5),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_reads_back(write, data, width, delimiter, quoting):
    letters = st.sampled_from(',;\t"\n\r 1a') | st.characters(codec="utf-8")
    # The reader trims cells, and takes off the apostrophe that guards a formula.
    cell = st.text(letters, max_size=6).map(lambda text: text.strip(BLANKS + "'"))
    rows = data.draw(st.lists(st.tuples(*[cell] * width).filter(any), min_size=1, max_size=8))
    names = data.draw(st.permutations(["a", "b c", "mass, kg", "p;q", '"d"', "e\nf", "g"]))
    table = dict(zip(names, map(list, zip(*rows, strict=True)), strict=False))
    path = write(as_csv(table, delimiter, quoting=quoting, lineterminator="\r\n"))
    # A lone column is always named, by a flag or by the model.
    read, _ = content_of(path, ReadOptions(text=names[:1] if width == 1 else None), Report())
    assert {name: cells.to_pylist() for name, cells in read.columns.items()} == table


def test_a_row_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROW_BYTES", 1000)
    for length in (1100, 5000):
        refused(write(as_csv(columns(id=["x" * length, *"bcdef"], label=PIPES))), "limit")


def test_a_short_line_may_have_a_long_cell(write):
    text = f"x,label,id,truth\n1,ash,{'p' * 200_000}\n2,elm,q\n3,ash|elm,r,elm\n"
    assert [*map(len, quietly(write(text)).ids["id"])] == [200_000, 1, 1]


def test_lines_may_lack_their_last_empty_fields(write):
    source = quietly(write("x,label,truth\n1,ash\n2,elm,elm\n3\n4,ash|elm\n"))
    assert source.data.candidates.tolist() == [[1, 0], [0, 1], [1, 1], [1, 1]]
    assert (source.data.labels.tolist(), source.lines.tolist()) == ([-1, 1, -1, -1], [2, 3, 4, 5])
