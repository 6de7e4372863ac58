import base64
import csv
import html.parser

import pytest

import pll_jax
from pll_jax.cli import main
from pll_jax.reporting import markup
from tests.reporting.made_up import GOOD, WORSE, failed, folder, row

NAME, DATA = "=a_b&<i>|$c$", "../R&D"


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    rows = [row(NAME, GOOD, DATA, history={"../loss": [2, 1]}), row("rival", WORSE, DATA)]
    path = folder(tmp_path_factory.mktemp("results"), rows)
    return path, pll_jax.report(path)


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_files_are_inside_the_folder_and_a_second_report_equals_the_first(reported):
    path, written = reported
    contents = {file.relative_to(path).as_posix(): file.read_bytes() for file in written}
    assert contents.keys() == {
        *("report.html", "report.md", "report.tex", "tables.tex", "results.csv"),
        *("figures/convergence-loss.pdf", "figures/convergence-loss.png"),
    }
    assert contents["figures/convergence-loss.pdf"].startswith(b"%PDF")
    assert [file.read_bytes() for file in pll_jax.report(path)] == list(contents.values())


def test_the_page_holds_its_figures_and_shows_names_as_text(reported):
    path, _ = reported
    page = Page((path / "report.html").read_text(encoding="utf-8"))
    assert {NAME, DATA, "83.00 ± 2.58", "●"} <= set(page.texts)
    assert "i" not in page.tags
    png = base64.b64encode((path / "figures/convergence-loss.png").read_bytes()).decode()
    assert page.links == [f"data:image/png;base64,{png}"]


def test_markdown_and_latex_show_names_as_text(reported):
    path, _ = reported
    markdown, latex = ((path / n).read_text(encoding="utf-8") for n in ("report.md", "tables.tex"))
    assert r"| =a\_b&amp;&lt;i&gt;\|\$c\$ | **83.00 ± 2.58** |" in markdown
    assert r"=a\_b\&\textless{}i\textgreater{}\textbar{}\$c\$ & \textbf{83.00 $\pm$" in latex
    assert r"rival & 73.00 $\pm$ 2.45\,$\bullet$ \\" in latex
    assert r"(paired t-test at 5\%)" in latex
    assert latex.isascii()


def test_line_breaks_and_what_latex_would_read_as_options():
    assert markup.markdown_text("a\n# b") == r"a \# b"
    assert markup.latex_text("[1]\n\n--\\x") == r"{[}1{]}  -{}-\textbackslash{}x"


def test_the_csv_has_fractions_verdicts_and_no_formula(reported):
    with (reported[0] / "results.csv").open(encoding="utf-8", newline="") as file:
        ours, rival = csv.DictReader(file)
    assert (ours["label"], ours["verdict"]) == (f"'{NAME}", "")
    assert (rival["against"], rival["test"], rival["verdict"]) == (f"'{NAME}", "paired", "win")
    assert float(rival["accuracy"]) == pytest.approx(0.73)


def test_p_values_and_the_rank_diagram_reach_markdown_and_latex(tmp_path):
    leads = {"best": 0.1, "middle": 0.05, "worst": 0}
    rows = [
        row(name, [score + lead for score in WORSE], f"set {number}")
        for number in range(7)
        for name, lead in leads.items()
    ]
    assert tmp_path / "figures/ranks-accuracy.pdf" in pll_jax.report(folder(tmp_path, rows))
    markdown, latex = ((tmp_path / name).read_text("utf-8") for name in ("report.md", "report.tex"))
    assert "| worst | linear | 3.00 | 7/0/0 | 0.031 |" in markdown  # Twice 2 / 2**7.
    assert "worst & linear & 3.00 & 7/0/0 & 0.031" in latex
    for text in (markdown, latex):
        assert "finds a difference in rank (p = 0.00091)" in text  # exp(-7)
        assert "figures/ranks-accuracy" in text


def test_a_folder_of_failures_is_reported_as_such(tmp_path):
    pll_jax.report(folder(tmp_path, [failed("a"), failed("b")]))
    assert "| a | failed |" in (tmp_path / "report.md").read_text(encoding="utf-8")


def test_a_file_in_the_place_of_the_figures_is_an_input_error(tmp_path):
    folder(tmp_path, [row("a", GOOD, history={"loss": [2, 1]})])
    (tmp_path / "figures").touch()
    with pytest.raises(pll_jax.InputError, match="Cannot make the folder"):
        pll_jax.report(tmp_path)


def test_the_command(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 2
    assert "no result folder" in capsys.readouterr().err
    assert main(["report", str(folder(tmp_path, []))]) == 2
    assert "no finished result" in capsys.readouterr().err

    folder(tmp_path, [row("a", GOOD), row("b", WORSE)])
    assert main(["report", str(tmp_path), "--against", "b", "--test", "corrected"]) == 0
    assert str(tmp_path / "report.html") in capsys.readouterr().out
    assert "b is better, ○ worse (corrected" in (tmp_path / "report.md").read_text("utf-8")
