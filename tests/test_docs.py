"""The Python in the manual runs, and its links lead somewhere."""

import re
from pathlib import Path

import jax
import numpy as np
import pytest

import pll_jax
from tests.problems import blobs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("experiments/*.md"), *sorted(ROOT.glob("docs/**/*.md"))]


def run(page):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
        exec(code, names)
    return names


def test_the_readme(capsys):
    names = run("README.md")
    assert (names["predicted"] == names["data"].labels[1500:]).mean(axis=1).min() > 0.85
    assert len(np.unique(names["predicted"], axis=0)) > 1
    assert names["runs"].predict_proba(names["data"].features).shape == (2, 5, 1797, 10)
    assert re.search(r"pll-bc +linear +4 +9\d\.\d ±", capsys.readouterr().out)


def test_adding_a_method(capsys):
    names = run("docs/adding-a-method.md")
    rows, data = names["result"].rows, names["data"]
    predicted = names["runs"].predict_proba(names["images"].features).argmax(axis=-1)
    assert (predicted == data.labels).mean(axis=-1).min() > 0.5
    assert (np.diff(names["runs"].history["sureness"][..., ::3]) > 0).all()
    assert [row["label"] for row in rows] == ["focal (gamma=0.5)", "focal (gamma=2)", "cc"]
    assert min(row["accuracy"] for row in rows) > 0.9
    assert "slow-proden" in capsys.readouterr().out

    before, after = names["weights"]["params"], names["tuned"].params["params"]
    assert (before["body"]["kernel"] == after["body"]["kernel"]).all()
    assert (before["head"]["kernel"] != after["head"]["kernel"]).all()
    assert (names["sam_runs"].predict_proba(data.features).argmax(-1) == data.labels).mean() > 0.9
    assert_takes_a_step_of_sam(names["SAM"], blobs())


def assert_takes_a_step_of_sam(kind, data):
    def slope(theta):
        return jax.grad(lambda t: pll_jax.losses.pll_bc(inputs @ t.T, data.candidates).mean())(
            theta
        )

    method, key = kind(radius=0.5, learning_rate=1.0, weight_decay=0), jax.random.key(0)
    first = method.init(key, data.features, data.candidates)
    last, _ = method.batch_step(key, first, data.features, data.candidates)
    start, end = (np.hstack(jax.tree.leaves(method.export(state))) for state in (first, last))
    inputs = np.column_stack([np.ones(len(data)), data.features])  # The bias comes first.
    worst = start + 0.5 * slope(start) / np.linalg.norm(slope(start))
    np.testing.assert_allclose(end, start - slope(worst), atol=5e-3)
    assert abs(slope(worst) - slope(start)).max() > 0.05


def test_the_methods_in_a_users_own_program():
    names = run("docs/jax.md")
    assert names["accuracies"].min() > 0.85
    assert names["curve"][-1] < 0.9 * names["curve"][0]
    beliefs = names["proden"].disambiguate(names["state"], names["x"], names["candidates"])
    assert (beliefs.argmax(axis=1) == names["data"].labels[:400]).mean() > 0.9


def test_the_curves_reach_tensorboard(tmp_path, monkeypatch):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    monkeypatch.chdir(tmp_path)
    runs = run("docs/studies.md")["runs"]
    events = EventAccumulator("logs/pll-bc, learning_rate=0.1, seed 0").Reload().Tensors("loss")
    logged = [event.tensor_proto.float_val[0] for event in events[-1:]]
    assert (events[-1].step, logged) == (20, [runs.history["loss"][1, 0, -1]])


def test_the_dataset_example(capsys):
    run("docs/data.md")
    assert capsys.readouterr().out == "('cat', 'lynx') [[1, 0], [0, 1], [1, 1]] [ 0 -1 -1]\n"


def test_pp_pll_from_its_pure_steps():
    data = blobs()
    beliefs = run("docs/methods/neighbours.md")["pp_pll"](data.features, data.candidates)
    assert (np.argmax(beliefs, axis=1) == data.labels).mean() > 0.95


def test_every_method_is_listed_and_described_on_its_familys_page():
    index = (ROOT / "docs/methods.md").read_text("utf-8")
    families = re.findall(r"^\| \[.+\]\((.+)\) \| (.+) \|$", index, re.MULTILINE)
    pages = {name: page for page, names in families for name in re.findall("`(.+?)`", names)}
    assert set(pages) == set(pll_jax.method_names())
    for name, page in pages.items():
        text = (ROOT / "docs" / page).read_text("utf-8")
        assert f"`{name}`" in text or name in re.findall(r"[\w-]+", " ".join(headings(text)))


def headings(text):
    return re.findall(r"^#+ (.+)", re.sub(r"(?s)```.*?```", "", text), re.MULTILINE)


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not anchor or not target.exists():
        return target.exists()
    titles = headings(target.read_text("utf-8"))
    return anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", page.read_text("utf-8"))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_pages_that_the_source_names_exist():
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("pll_jax/**/*.py"))
    pages = set(re.findall(r"docs/[\w/-]+\.md", source))
    assert pages
    assert [page for page in pages if not (ROOT / page).exists()] == []
