import shutil
from pathlib import Path

import pytest

import pll_jax
from pll_jax.engine.digests import source_digest

PACKAGE = Path(pll_jax.__file__).parent


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copytree(PACKAGE, tmp_path / "copy", ignore=shutil.ignore_patterns("*.pyc")))


def test_comments_and_docstrings_anywhere_keep_the_runs(copy):
    for file in copy.rglob("*.py"):
        text = file.read_text().replace('"""', '"""Reworded. ', 1)
        file.write_text(f"# A remark.\n\n{text}\n# Another.\n")
    assert source_digest(copy) == source_digest(PACKAGE)


@pytest.mark.parametrize(
    "name", ["planning.py", "pp_pll.py", "_binary.py", "splits.py", "protocols.py", "_checks.py"]
)
def test_a_change_of_code_retrains(copy, name):
    (file,) = copy.rglob(name)
    file.write_text(f"{file.read_text()}\nLIMIT = 1\n")
    assert source_digest(copy) != source_digest(PACKAGE)


def test_a_new_folder_counts_and_a_report_does_not(copy):
    (copy / "reporting" / "extra.py").write_text("WIDTH = 1\n")
    assert source_digest(copy) == source_digest(PACKAGE)
    (copy / "extra" / "deeper").mkdir(parents=True)
    (copy / "extra" / "deeper" / "step.py").write_text("RATE = 1\n")
    assert source_digest(copy) != source_digest(PACKAGE)


def test_a_package_without_source_is_an_error(tmp_path):
    with pytest.raises(RuntimeError, match="no source"):
        source_digest(tmp_path)
