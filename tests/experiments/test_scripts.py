import runpy
import shutil
import sys
import tempfile

import jax
import pytest

import pll_jax
from experiments import _page, _recipes, _running, _sets, _summaries, results_page

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*did not converge"),
    pytest.mark.filterwarnings("ignore:.*found in sys.modules"),
]

TRACKED = _summaries.FOLDER
# Flags that spare compilations, the sets that --quick imitates, and the number of cells.
QUICK = {
    "pll_bc_tuning": ("", {"fashion"}, 1),
    "pll_bc_table1": (" --fixed", {"kuzushiji"}, 2),
    "pll_bc_table2": ("", {"soccer", "yahoo"}, 2),
    "pll_bc_fig2": (" --datasets lost", {"lost"}, 1),
    "pll_bc_fig3": (" --datasets kuzushiji", {"kuzushiji"}, 2),
    "pp_pll_uci": (" --methods pl-knn", {"glass"}, 4),
    "pp_pll_table3": (" --methods pl-knn", {"yahoo"}, 1),
    "pp_pll_fig2": (" --set k=10", {"lost"}, 6),
    "leaderboard": (" --methods pl-knn", {"lost"}, 1),
    "balance": (" --methods ipal", {"msrcv2", "msrcv2-true"}, 3),
    "cifar10": (" --methods cc --small", {"cifar10-small"}, 1),
    "generated": (" --datasets segment --methods pl-knn", {"segment"}, 2),
}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def script(monkeypatch, tmp_path):
    """Runs a script as `python -m` does, with no data at hand and summaries of its own."""
    monkeypatch.setattr(_summaries, "FOLDER", tmp_path / "summaries")
    monkeypatch.setattr(_running, "_RESULTS", tmp_path / "results")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("PLL_JAX_OFFLINE", "1")
    monkeypatch.setenv("PLL_JAX_DATA", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def run(name, flags=""):
        monkeypatch.setattr(sys, "argv", [name, *flags.split()])
        runpy.run_module(f"experiments.{name}", run_name="__main__")

    # Compiling is nearly all of the time here.
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield run
    jax.config.update("jax_disable_most_optimizations", before)


@pytest.mark.parametrize("name", QUICK)
@pytest.mark.slow
def test_quick_fills_a_scratch_summary_that_the_page_can_show(script, tmp_path, name):
    flags, datasets, count = QUICK[name]
    script(name, f"--quick{flags}")
    assert not (tmp_path / "summaries").exists()
    (summary,) = tmp_path.glob(f"{name}-*/{name}.json")
    cells = _summaries.read(summary)
    assert ({cell["dataset"] for cell in cells}, len(cells)) == (datasets, count)
    assert all(None not in cell["scores"]["accuracy"] for cell in cells)
    page = results_page.block_of(name, summary.parent).markdown()
    assert "- Reduced (made-up data" in page
    assert f"`python -m experiments.{name} --quick" in page
    assert {cell["command"] for cell in cells} == {f"python -m experiments.{name} --quick{flags}"}


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        # Each split trains every setting once, and then the winner.
        ("pll_bc_table1", "--datasets mnist", {"pll-bc": 4 * 5 * (90 + 1), "cc": 4 * 5 * 16}),
        ("pll_bc_table1", "--datasets mnist --fixed --seeds 1 --flips pair*", {"pll-bc": 2}),
        ("pll_bc_table2", "--datasets lost", {"pll-bc": 10 * (180 + 1), "lws": 10 * (30 + 1)}),
        ("pll_bc_table2", "--datasets lost --methods cc", {"cc": 10 * (30 + 1)}),
        ("pll_bc_fig2", "--datasets lost --fixed", {"pll-bc": 10, "naive": 10}),
        ("pp_pll_table3", "--datasets lost", {"pl-leaf": 10, "pl-ecoc": 10, "pl-svm": 80}),
        ("pp_pll_uci", "--datasets glass --flips *r=2", {"pp-pll": 70, "gm-pll": 70 * 7}),
    ],
)
def test_the_protocols_have_the_papers_sizes(script, monkeypatch, capsys, name, flags, expected):
    monkeypatch.setattr(_sets, "published", _sets.made_up)
    script(name, f"--dry-run {flags}")
    printed = capsys.readouterr().out
    for method, runs in expected.items():
        assert f", {method}: {runs} runs\n" in printed


def test_the_leaderboard_has_every_method(script, monkeypatch, capsys):
    monkeypatch.setattr(_sets, "published", _sets.made_up)
    script("leaderboard", "--dry-run --datasets lost")
    listed = {line.split()[1].rstrip(":") for line in capsys.readouterr().out.splitlines()}
    assert listed == {*pll_jax.method_names(), "auto"}


def test_the_summary_says_how_a_run_was_reduced_and_keeps_full_cells(script, monkeypatch, tmp_path):
    monkeypatch.setattr(_sets, "published", _sets.made_up)
    part = "--datasets glass --methods pl-knn --flips *p=0.1"

    def run(flags):
        script("pp_pll_uci", f"{part} {flags}")
        (cell,) = _summaries.read(tmp_path / "summaries/pp_pll_uci.json")
        return cell

    reduced = run("--rows 118 --seeds 2 --set pl-knn.scaling=unit")
    assert reduced["reduced"] == ["scaling=unit", "seeds: 2 in place of 1", "118 of 120 rows"]
    full = run("--rows 500 --seeds 1")
    assert (full["reduced"], len(full["scores"]["accuracy"])) == ([], 10)
    assert full["command"] == (
        "python -m experiments.pp_pll_uci --datasets glass --methods pl-knn --flips '*p=0.1' "
        "--seeds 1 --rows 500"
    )
    assert run("--seeds 2") == full


def test_out_leaves_the_tracked_summaries_alone(script, monkeypatch, tmp_path):
    monkeypatch.setattr(_sets, "published", _sets.made_up)
    tracked = shutil.copytree(TRACKED, tmp_path / "summaries")
    script("pp_pll_uci", f"--datasets glass --methods pl-knn --flips *p=0.1 --out {tmp_path}/out")
    assert contents(tracked) == contents(TRACKED)
    assert not (tmp_path / "results").exists()
    (cell,) = _summaries.read(tmp_path / "out/pp_pll_uci.json")
    assert (cell["dataset"], cell["method"], cell["reduced"]) == ("glass", "pl-knn", [])


def test_shuffled_labels_score_at_chance_and_are_not_stored(script, monkeypatch, tmp_path):
    monkeypatch.setattr(_sets, "published", _sets.made_up)
    part = "--datasets segment --methods pl-knn --flips *p=0.1"
    script("pp_pll_uci", part)
    script("pp_pll_uci", f"{part} --shuffled")
    (real,) = _summaries.read(tmp_path / "summaries/pp_pll_uci.json")
    (shuffled,) = _summaries.read(next(tmp_path.glob("pp_pll_uci-*/pp_pll_uci.json")))
    assert (real["reduced"], shuffled["reduced"]) == ([], ["shuffled labels"])
    assert _page.mean(real) > 0.8
    assert _page.mean(shuffled) < 0.25  # There are seven classes.


def test_an_absent_set_is_skipped_with_a_line(script, capsys, tmp_path):
    script("pll_bc_table2", "--datasets soccer")
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("Skipping soccer")
    assert "PLL_JAX_DATA" in line
    assert not (tmp_path / "summaries").exists()


@pytest.mark.parametrize(
    "flags", ["--datasets lots", "--methods rc,pl", "--flips pair*", "--set epoch=3", "--rows 0"]
)
def test_a_flag_that_matches_nothing_is_refused(script, capsys, flags):
    with pytest.raises(SystemExit, match="2"):
        script("pll_bc_table2", flags)
    assert flags.split()[0] in capsys.readouterr().err


def test_a_method_from_a_file_joins_under_the_rivals_recipe(script, tmp_path):
    (tmp_path / "own.py").write_text(
        "from pll_jax import losses\n"
        "def mine(logits, candidates): return losses.cc(logits, candidates)"
    )
    script("pll_bc_table2", f"--quick --datasets soccer --methods cc,{tmp_path}/own.py:mine")
    (summary,) = tmp_path.glob("*/pll_bc_table2.json")
    rival, own = _summaries.read(summary)
    assert (own["label"], own["settings"]) == ("mine", rival["settings"])
    assert (own["most_chosen"], own["scores"]) == (rival["most_chosen"], rival["scores"])


def test_the_fixed_rates_are_those_that_the_tuning_chose():
    cells = _summaries.read(TRACKED / "pll_bc_tuning.json")
    assert {cell["label"]: cell["most_chosen"]["learning_rate"] for cell in cells} == _recipes.RATES
