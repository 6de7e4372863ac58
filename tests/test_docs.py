"""The Python in the manual runs, and its links lead somewhere."""

import re
from pathlib import Path

import numpy as np
import pytest

import pll_jax
from tests.problems import blobs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run(page):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
        exec(code, names)
    return names


def test_the_readme(capsys):
    names = run("README.md")
    assert names["runs"].predict_proba(names["data"].features).shape == (2, 5, 1797, 10)
    assert re.search(r"pll-bc +linear +4 +9\d\.\d ±", capsys.readouterr().out)


def test_adding_a_method(capsys):
    rows = run("docs/adding-a-method.md")["result"].rows
    assert [row["label"] for row in rows] == ["focal (gamma=0.5)", "focal (gamma=2)", "cc"]
    assert min(row["accuracy"] for row in rows) > 0.9
    assert "slow-proden" in capsys.readouterr().out


def test_the_dataset_example(capsys):
    run("docs/data.md")
    assert capsys.readouterr().out == "('cat', 'lynx') [[1, 0], [0, 1], [1, 1]] [ 0 -1 -1]\n"


def test_pp_pll_from_its_pure_steps():
    data = blobs()
    beliefs = run("docs/methods.md")["pp_pll"](data.features, data.candidates)
    assert (np.argmax(beliefs, axis=1) == data.labels).mean() > 0.95


def test_every_method_is_described():
    page = (ROOT / "docs/methods.md").read_text("utf-8")
    assert [name for name in pll_jax.method_names() if f"`{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
