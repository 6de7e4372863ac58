import concurrent.futures
import re

import jax
import pytest

import pll_jax
from experiments import _summaries, generated, results_page
from tests.reporting.made_up import BETTER, GOOD, LEVEL, WORSE, row


def cell(method, scores, dataset="lost", *, within=None, reduced=(), flags="", **overrides):
    result = row(method, scores, dataset, **overrides)
    result["scores"]["accuracy_with_candidates"] = within or scores
    return _summaries.cell(
        result, dataset=dataset, curve="change", reduced=list(reduced), command=f"run{flags}"
    )


def page_of(tmp_path, name, cells):
    _summaries.merge(tmp_path / f"{name}.json", cells)
    return results_page.block_of(name, tmp_path).markdown()


def notes(page):
    return [line for line in page.splitlines() if line.startswith("- ")]


@pytest.mark.parametrize(
    "page", results_page.PAGES, ids=lambda page: str(page.relative_to(page.parents[1]))
)
def test_the_page_is_up_to_date(page):
    text, figures = results_page.regenerated(page.read_text("utf-8"), _summaries.FOLDER)
    assert text == page.read_text("utf-8"), "run python -m experiments.results_page"
    assert all((page.parent / "figures" / name).is_file() for name in figures)


def test_every_summary_is_shown_once():
    text = "".join(page.read_text("utf-8") for page in results_page.PAGES)
    names = sorted([*results_page.DIGESTS, *(path.stem for path in _summaries.FOLDER.iterdir())])
    for marker in ("begin", "end"):
        assert sorted(re.findall(rf"<!-- {marker} (\w+) -->", text)) == names


def test_ours_stands_beside_the_papers_with_marks_and_flags(tmp_path):
    cells = [cell("pll-bc", GOOD), cell("proden", WORSE), cell("rc", LEVEL)]
    page = page_of(tmp_path, "pll_bc_table2", cells)
    assert "| pll-bc | 83.00 ± 2.58 (79.41) |\n" in page
    assert "| proden | 73.00 ± 2.45● (76.11●) ▼ |\n" in page
    assert "|  | proden | rc |\n" in page
    assert "| ours: win/tie/loss | 1/0/0 | 0/1/0 |\n" in page
    assert "| paper: wins on the same cells | 1 of 1 | 0 of 1 |\n" in page


def test_parts_share_one_line_of_provenance_and_exceptions_are_named(tmp_path):
    cells = [
        cell("pll-bc", GOOD, flags=" --methods pll-bc --flips 'a*' b"),
        cell("naive", GOOD, flags=" --datasets lost --methods naive") | {"hardware": "a GPU"},
        cell("pll-bc-max", GOOD, reduced=["epochs=5"], flags=" --datasets lost --set epochs=5"),
        cell("pll-bc-avg", GOOD) | {"versions": "pll-jax 0.0.1 at commit 12ab, jax 0.0.2"},
    ]
    machine, ours, its = cells[0]["hardware"], pll_jax.__version__, jax.__version__
    assert notes(page_of(tmp_path, "pll_bc_fig2", cells)) == [
        f"- Full protocol: `run` on {machine} or a GPU; "
        f"pll-jax 0.0.1 or {ours}, jax 0.0.2 or {its}.",
        f"- Except for pll-bc-max on lost. Reduced (epochs=5): `run --set epochs=5` on "
        f"{machine}; pll-jax {ours}, jax {its}.",
        "- Not run: all methods on kuzushiji, fashion.",
    ]


def test_what_was_not_run_takes_one_line(tmp_path):
    flips = ("binomial:0.2", "binomial:0.5", "pair:0.2", "pair:0.5")
    cells = [cell("pll-bc", GOOD, "mnist", flip=flip) for flip in flips]
    cells += [cell("pll-bc", GOOD, "fashion", flip=flip) for flip in flips[:3]]
    *table, missing = page_of(tmp_path, "pll_bc_table1", cells).splitlines()
    assert missing == (
        "- Not run: rc, cc, proden, lws, dnpl on mnist, fashion (binomial:0.2), fashion "
        "(binomial:0.5), fashion (pair:0.2); all methods on fashion (pair:0.5), kuzushiji."
    )
    assert sum(line.startswith("|") for line in table) == 2 + 7
    assert "|  | pll-bc |" in table


def test_dnpl_is_shown_with_the_runs_of_cc(tmp_path):
    page = page_of(tmp_path, "pll_bc_table2", [cell("cc", GOOD)])
    assert "| cc | 83.00 ± 2.58 (77.72●) |\n| dnpl | 83.00 ± 2.58 (75.67●) |\n" in page


def test_a_rival_meets_pp_pll_on_the_largest_letter_that_it_ran_on(tmp_path):
    flip = "controlled:p=0.1,r=1"
    whole = {"pp-pll": GOOD, "pl-knn": BETTER}
    part = {"pp-pll": GOOD, "pl-leaf": WORSE, "pl-knn": WORSE}
    cells = [cell(m, scores, "letter", flip=flip) for m, scores in whole.items()]
    cells += [cell(m, scores, "letter-part", flip=flip) for m, scores in part.items()]
    page = page_of(tmp_path, "pp_pll_uci", cells)
    assert "| r = 1 | 1/0/0 (26/1/1), 1 of 28 run | 0/0/1 (28/0/0), 1 of 28 run |\n" in page


def test_the_pp_pll_ranking_under_each_scoring(tmp_path):
    rivals = [cell(m, GOOD, within=BETTER) for m in ("gm-pll", "pl-knn", "pl-svm", "pl-ecoc")]
    page = page_of(tmp_path, "pp_pll_table3", [cell("pp-pll", WORSE, within=BETTER), *rivals])
    assert "| pp-pll | 1.00 | 1.00 | 5.00 | 3.00 |" in page
    assert "| pl-knn | 5.00; 1/0/0 | 3.50; 1/0/0 | 2.50; 0/0/1 | 3.00; 0/1/0 |" in page
    # The published figure stands beside the accuracy with candidates, and not the other.
    assert "| pp-pll | 73.0 ± 2.4 |" in page
    assert "| pp-pll | 93.0 ± 2.4 (74.8) |" in page


def test_uci_counts_say_how_much_was_run(tmp_path):
    cells = [
        cell(method, scores, "glass", flip=f"controlled:p={p},r=2")
        for p, rival in ((0.1, WORSE), (0.2, BETTER))
        for method, scores in (("pp-pll", GOOD), ("pl-leaf", rival))
    ]
    page = page_of(tmp_path, "pp_pll_uci", cells)
    assert "| r = 2 | 1/0/1 (26/2/1), 2 of 28 run |\n" in page
    assert "r = 1 |" not in page


def test_the_leaderboard_is_sorted_by_mean_rank(tmp_path):
    sets = ("lost", "msrcv2", "birdsong", "fgnet")
    cells = [cell(m, scores, s) for s in sets for m, scores in (("cc", WORSE), ("ipal", GOOD))]
    lines = page_of(tmp_path, "leaderboard", cells).split("| best published")[1].splitlines()
    assert lines[1] == f"| ipal |{' 83.0 ± 2.6 |' * 4} 1.0 | 0.5/0.5/0.5/0.5 |"
    assert lines[2].startswith("| cc |")


def test_auto_is_held_against_the_best_rival_of_each_problem(tmp_path):
    winners = {"uniform": "ipal", "pair:0.5": "sure"}
    cells = [
        cell(m, GOOD if m == "auto" else BETTER if m == winner else WORSE, "glass", flip=flip)
        for flip, winner in winners.items()
        for m in generated.LARGE.methods
    ]
    page = page_of(tmp_path, "generated", [*cells, cell("auto", GOOD, "ecoli", flip="uniform")])
    assert f"| all 2 problems | 83.0 |{' 73.0 |' * 6} 83.0 | 83.0 | 73.0 | 93.0 | -10.0 |" in page


def test_an_update_draws_the_figures_and_keeps_the_prose(tmp_path):
    page = tmp_path / "results.md"
    page.write_text("Findings.\n<!-- begin pp_pll_fig2 -->Stale.<!-- end pp_pll_fig2 -->\nMore.\n")
    cells = [cell("pp-pll", GOOD, history={"change": [2.0, 0.001]})]
    _summaries.merge(tmp_path / "pp_pll_fig2.json", cells)
    results_page.update(page, tmp_path)
    text = page.read_text(encoding="utf-8")
    assert "(figures/pp_pll_fig2.png)" in text
    assert (tmp_path / "figures/pp_pll_fig2.png").read_bytes().startswith(b"\x89PNG")
    assert text.startswith("Findings.\n<!-- begin pp_pll_fig2 -->\nAccuracy")
    assert text.endswith("<!-- end pp_pll_fig2 -->\nMore.\n")
    assert "Stale" not in text


def test_parts_that_finish_together_lose_no_cell(tmp_path):
    cells = [cell(f"m{index:02}", GOOD) for index in range(24)]
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda one: _summaries.merge(tmp_path / "s.json", [one]), cells))
    assert _summaries.read(tmp_path / "s.json") == cells
