"""The commands of docs/guide.md and the Python of docs/estimators.md."""

import re
import shlex
import shutil
from pathlib import Path

from tests.cli.tables import column, figure, parse, run

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.S | re.M)


def test_the_guides_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(DOCS / "examples", tmp_path / "examples"))
    results = {}
    for line in "".join(blocks("guide.md", "sh")).splitlines():
        _, command, *arguments = shlex.split(line)
        results[command, arguments[0]] = result = run(capsys, command, *arguments)
        assert "warning" not in result.err
    assert Path("leaves.csv").read_text().startswith(blocks("guide.md", "")[0])
    assert "120 examples" in results["info", "leaves.csv"].out
    assert column(parse(Path("sets.csv").read_text()), "set")[:3] == ["beech", "hazel", "elm"]
    assert {*column(parse(Path("sure.csv").read_text()), "label")} & {"oval", "round"}
    assert re.search(
        r"reliability\nvoter 4 .* [23]\d%\n", results["disambiguate", "specimens.csv"].err
    )
    assert (
        figure(results["disambiguate", "notes.csv"].err, "accuracy on rows with one candidate")[0]
        > 15
    )
    assert len(parse(Path("resolved.csv").read_text())) == 120
    assert len(parse(Path("review.csv").read_text())) == 30
    hits, rows = figure(results["fit", "leaves.csv"].out, "accuracy on the random sample")
    assert rows == 15
    assert hits >= 12
    exec("".join(blocks("guide.md", "python")), names := {})
    assert repr(names["fit"]) + "\n" == results["fit", "leaves.csv"].out


def test_the_estimator_pages_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(blocks("estimators.md", "python")), names)
    assert names["search"].score(names["X"], names["y"]) > -0.2
    assert (names["clf"].transduction_ == names["data"].labels).mean() > 0.9
