import concurrent.futures

import pytest

from experiments import _summaries, generated, results_page
from pll_jax import InputError
from tests.reporting.made_up import BETTER, GOOD, LEVEL, WORSE, row

PAGE = results_page.PAGE.read_text(encoding="utf-8")


def cell(method, scores, dataset="lost", *, within=None, reduced=(), **overrides):
    result = row(method, scores, dataset, **overrides)
    result["scores"]["accuracy_with_candidates"] = within or scores
    return _summaries.cell(
        result, dataset=dataset, curve="change", reduced=list(reduced), command="the command"
    )


def page_of(tmp_path, name, cells):
    _summaries.merge(tmp_path / f"{name}.json", cells)
    return results_page.regenerated(PAGE, tmp_path)[0]


def test_the_page_is_up_to_date():
    text, figures = results_page.regenerated(PAGE, _summaries.FOLDER)
    assert text == PAGE, "run python -m experiments.results_page"
    assert all((results_page.PAGE.parent / "figures" / name).is_file() for name in figures)


def test_ours_stands_beside_the_papers_with_marks_flags_and_runs(tmp_path):
    cells = [cell("pll-bc", GOOD), cell("proden", WORSE, reduced=["epochs=5"]), cell("rc", LEVEL)]
    page = page_of(tmp_path, "pll_bc_table2", cells)
    assert "| pll-bc | 83.00 ± 2.58 (79.41) F1 | not run (71.97) |" in page
    assert "| proden | 73.00 ± 2.45● (76.11●) ▼ R1 |" in page
    assert "| ours: win/tie/loss | 1/0/0 | not tested | 0/1/0 |" in page
    assert "| paper: wins on the same cells | 1 of 1 | - | 0 of 1 |" in page
    assert "- F1, full protocol: `the command` on " in page
    assert "- R1, reduced (epochs=5): `the command` on " in page


def test_the_pp_pll_ranking_under_each_scoring(tmp_path):
    rivals = [cell(m, GOOD, within=BETTER) for m in ("gm-pll", "pl-knn", "pl-svm", "pl-ecoc")]
    page = page_of(tmp_path, "pp_pll_table3", [cell("pp-pll", WORSE, within=BETTER), *rivals])
    assert "| pp-pll | 1.00 | 1.00 | 5.00 | 3.00 |" in page
    assert "| pl-knn | 5.00; 1/0/0 | 3.50; 1/0/0 | 2.50; 0/0/1 | 3.00; 0/1/0 |" in page
    # The published figure stands beside the accuracy with candidates, and not the other.
    assert "| pp-pll | 73.0 ± 2.4 F1 |" in page
    assert "| pp-pll | 93.0 ± 2.4 (74.8) F1 |" in page


def test_uci_counts_say_how_much_was_run(tmp_path):
    cells = [
        cell(method, scores, "glass", flip=f"controlled:p={p},r=2")
        for p, rival in ((0.1, WORSE), (0.2, BETTER))
        for method, scores in (("pp-pll", GOOD), ("pl-leaf", rival))
    ]
    page = page_of(tmp_path, "pp_pll_uci", cells)
    assert "| r = 2 | 1/0/1 (26/2/1), 2 of 28 run F1 | not run (26/2/0) |" in page


def test_the_leaderboard_is_sorted_by_mean_rank(tmp_path):
    sets = ("lost", "msrcv2", "birdsong", "fgnet")
    cells = [cell(m, scores, s) for s in sets for m, scores in (("cc", WORSE), ("ipal", GOOD))]
    lines = page_of(tmp_path, "leaderboard", cells).split("| best published")[1].splitlines()
    assert lines[1] == f"| ipal |{' 83.0 ± 2.6 F1 |' * 4} 1.0 | 0.50 / 0.50 / 0.50 / 0.50 |"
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
    page.write_text(f"Findings.\n{PAGE}More.\n", encoding="utf-8")
    cells = [cell("pp-pll", GOOD, history={"change": [2.0, 0.001]})]
    _summaries.merge(tmp_path / "pp_pll_fig2.json", cells)
    results_page.update(page, tmp_path)
    text = page.read_text(encoding="utf-8")
    assert "(figures/pp_pll_fig2.png)" in text
    assert (tmp_path / "figures/pp_pll_fig2.png").read_bytes().startswith(b"\x89PNG")
    assert results_page.regenerated(text, _summaries.FOLDER)[0] == f"Findings.\n{PAGE}More.\n"
    with pytest.raises(InputError, match="begin leaderboard"):
        results_page.regenerated("Findings.", tmp_path)


def test_parts_that_finish_together_lose_no_cell(tmp_path):
    cells = [cell(f"m{index:02}", GOOD) for index in range(24)]
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda one: _summaries.merge(tmp_path / "s.json", [one]), cells))
    assert _summaries.read(tmp_path / "s.json") == cells
