import sys

import numpy as np
import pytest

from benchmarks import _figures
from experiments import _benchmark_blocks, _summaries


@pytest.fixture
def folder(monkeypatch, tmp_path):
    monkeypatch.setattr(_summaries, "FOLDER", tmp_path)
    monkeypatch.setattr(sys, "argv", ["x", "trec", "--keep", "/my/file", "--store", "--seed", "2"])
    return tmp_path


def test_a_case_measured_again_keeps_its_place_and_the_command_names_no_file(folder):
    for case, seconds in (("a", 1.0), ("b", np.nan), ("a", np.float32(2.5))):
        _figures.Figures("waiting", store=True).add(case, {"seconds": seconds, "programs": 3})
    table, origin = _benchmark_blocks.markdown("waiting", folder).split("\n\n")
    assert table.splitlines()[2:] == ["| a | 2.50 | 3 |", "| b |  | 3 |"]
    assert origin.count("\n") == 0
    assert " trec --seed 2` on " in origin


def test_nothing_is_stored_unasked(folder, capsys):
    _figures.Figures("waiting", store=False).add("a", {"seconds": 1.5})
    assert "| a | 1.5 |" in capsys.readouterr().out
    assert _benchmark_blocks.markdown("waiting", folder) == "Not measured."


def test_the_sentences_under_the_real_tables_are_worked_out_from_their_lines(folder):
    keys = ("auto", "printed", "error", "holds", "lead", "auto, s", "baselines, s", "designed on")
    for case, values in {
        "a": (70.0, 74.0, 4.0, 0.0, 6.0, 2.0, 2.0, True),
        "b": (80.0, 79.0, 1.0, 1.0, -1.0, 3.0, 2.0, False),
        "c": (60.0, 60.0, 0.0, 1.0, 4.0, 8.0, 2.0, False),
    }.items():
        _figures.Figures("tables", store=True).add(case, dict(zip(keys, values, strict=True)))
    text = _benchmark_blocks.markdown("tables", folder)
    assert "mean lead is 3.0 points, and 1.5 on the 2 problems" in text
    assert (
        "worst is -1.0 (b). `auto` takes 1.5 times the baselines' time at the median, and 4.0"
        in text
    )
    assert "is +1.0 points on average, and 1.7 without the sign" in text
    assert "on 2 of the 3 problems" in text


def test_a_kept_result_is_not_measured_again(tmp_path):
    assert _figures.Kept(tmp_path / "kept", lambda x: {"y": x + 1})(1) == {"y": 2}
    again = _figures.Kept(tmp_path / "kept", lambda x: {"y": -x})
    assert (again(1), again(2)) == ({"y": 2}, {"y": -2})
