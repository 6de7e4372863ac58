"""The manual's code runs and prints what it shows, and its links lead somewhere."""

import difflib
import math
import re
from pathlib import Path

import jax
import numpy as np
import pytest

import pll_jax
from tests.docs.pages import BLOCK, ROOT, run
from tests.problems import blobs
from tests.test_public_api import METHODS, MODULES

MANUAL = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("experiments/*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def likeness(shown, printed):
    """The share of words that agree. Numbers need only be near, as they differ between machines."""
    texts = [re.findall(r"\d+(?:\.\d+)?|\w+|[●○?]", text) for text in (shown, printed)]
    masked = ([re.sub(r"^\d.*", "0", word) for word in words] for words in texts)
    agreeing = 0
    for i, j, size in difflib.SequenceMatcher(None, *masked, autojunk=False).get_matching_blocks():
        for a, b in zip(texts[0][i : i + size], texts[1][j : j + size], strict=True):
            agreeing += a == b or math.isclose(float(a), float(b), rel_tol=0.1, abs_tol=0.05)
    return 2 * agreeing / sum(map(len, texts))


def test_an_output_may_differ_in_its_digits_but_not_in_substance():
    assert likeness("accuracy 93.1 ● on 15 rows", "accuracy  92.4 ● on 15 rows") == 1
    assert likeness("[0.91 0.9 0.92]", "[0.1 0.1 0.1]") == 0
    assert likeness("['beech' 'elm']", "['beech' 'lime']") == 0.5


def readme(names):
    assert (names["predicted"] == names["data"].labels[1500:]).mean(axis=1).min() > 0.85
    assert len(np.unique(names["predicted"], axis=0)) > 1


def researchers_tutorial(names):
    assert re.search(r"pl-knn .*\\bullet", Path("results/tables.tex").read_text("utf-8"))


def adding_a_method(names):
    predicted = names["runs"].predict_proba(names["images"].features).argmax(axis=-1)
    assert (predicted == names["data"].labels).mean(axis=-1).min() > 0.5
    assert (np.diff(names["runs"].history["sureness"][..., ::3]) > 0).all()
    before, after = names["weights"]["params"], names["tuned"].params["params"]
    assert (before["body"]["kernel"] == after["body"]["kernel"]).all()
    assert (before["head"]["kernel"] != after["head"]["kernel"]).all()
    assert_takes_a_step_of_sam(names["SAM"], blobs())


def assert_takes_a_step_of_sam(kind, data):
    slope = jax.grad(lambda theta: pll_jax.losses.pll_bc(inputs @ theta.T, data.candidates).mean())
    method, key = kind(radius=0.5, learning_rate=1.0, weight_decay=0), jax.random.key(0)
    first = method.init(key, data.features, data.candidates)
    last, _ = method.batch_step(key, first, data.features, data.candidates)
    start, end = (np.hstack(jax.tree.leaves(method.export(state))) for state in (first, last))
    inputs = np.column_stack([np.ones(len(data)), data.features])  # The bias comes first.
    worst = start + 0.5 * slope(start) / np.linalg.norm(slope(start))
    np.testing.assert_allclose(end, start - slope(worst), atol=5e-3)
    assert abs(slope(worst) - slope(start)).max() > 0.05


def own_program(names):
    beliefs = names["proden"].disambiguate(names["state"], names["x"], names["candidates"])
    assert (beliefs.argmax(axis=1) == names["data"].labels[:400]).mean() > 0.9


def studies(names):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    last = EventAccumulator("logs/pll-bc, learning_rate=0.1, seed 0").Reload().Tensors("loss")[-1]
    assert last.step == 20
    assert last.tensor_proto.float_val[0] == names["runs"].history["loss"][1, 0, -1]


# What a page claims beyond the output that it shows.
CLAIMS = {
    "README.md": readme,
    "docs/tutorials/researcher.md": researchers_tutorial,
    "docs/adding-a-method.md": adding_a_method,
    "docs/jax.md": own_program,
    "docs/studies.md": studies,
}


WITH_CODE = [page for page in MANUAL if BLOCK.search(page.read_text("utf-8"))]
WITH_CODE = [page for page in WITH_CODE if page.stem != "content"]


@pytest.mark.parametrize("page", WITH_CODE, ids=name_of)
def test_the_code_runs_and_prints_what_the_page_shows(page, tmp_path, monkeypatch):
    ran = run(page, tmp_path)
    for block, printed in ran.outputs:
        renew = f"If this is right, run python -m tests.docs.pages {name_of(page)}:\n{printed}"
        assert likeness(block["code"], printed) >= 0.8, renew
    if claims := CLAIMS.get(name_of(page)):
        monkeypatch.chdir(tmp_path)
        claims(ran.names)


def test_the_manual_stays_short():
    text = "".join(page.read_text("utf-8") for page in MANUAL)
    assert len(re.sub(r"(?s)<!-- begin (\w+) -->.*?<!-- end \1 -->", "", text).split()) < 16_000


def test_the_reference_has_every_public_name():
    text = "".join(text for page in MANUAL if "::: " in (text := page.read_text("utf-8")))
    whole = re.findall(r"::: (\S+)\n.*members: null", text)
    names = {name for module in MODULES if module.__name__ not in whole for name in module.__all__}
    names |= {*" ".join(METHODS.values()).split()}
    assert names - {*re.findall(r"\w+", text)} == {"__version__"}


def leads_somewhere(page, link):
    """`make docs` checks the anchors of the reference, which it writes."""
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not anchor or not target.exists() or target.parent.name == "reference":
        return target.exists()
    titles = re.findall(r"^#+ (.+)", BLOCK.sub("", target.read_text("utf-8")), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", BLOCK.sub("", page.read_text("utf-8")))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_pages_that_the_source_names_exist():
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("pll_jax/**/*.py"))
    pages = set(re.findall(r"docs/[\w/-]+\.md", source))
    assert pages
    assert [page for page in pages if not (ROOT / page).exists()] == []


def test_the_citation_and_the_changelog_name_this_version():
    assert f"\nversion: {pll_jax.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {pll_jax.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
