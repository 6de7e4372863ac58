"""The tables and figures of each experiment."""

import itertools
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from experiments import (
    _published,
    _summaries,
    balance,
    cifar10,
    generated,
    leaderboard,
    pll_bc_fig2,
    pll_bc_fig3,
    pll_bc_table1,
    pll_bc_table2,
    pll_bc_tuning,
    pp_pll_fig2,
    pp_pll_table3,
    pp_pll_uci,
)
from experiments._page import (
    ALONE,
    GAP,
    WITH_CANDIDATES,
    Block,
    mean,
    problem_name,
    score,
    verdict,
)
from experiments._running import Study
from pll_jax.metrics.statistics import mean_ranks
from pll_jax.reporting import charts, markup, wording
from pll_jax.reporting.wording import show


def _scores(
    block: Block,
    caption: str,
    paper: Mapping | None = None,
    *,
    metric: str = ALONE,
    against: str | None = None,
    digits: int = 1,
) -> None:
    """A table of methods and problems, with the more numerous going down."""
    lines = [["", *map(problem_name, block.problems)]]
    for label in block.labels:
        cells = (
            score(
                block.find(problem, label),
                metric,
                reference=block.find(problem, against) if against else None,
                paper=(paper or {}).get((*problem, label)),
                digits=digits,
            )
            for problem in block.problems
        )
        lines.append([label, *cells])
    header, *body = zip(*lines, strict=True) if len(lines[0]) > len(lines) else lines
    block.table(caption, header, body)


def _pll_bc_table(block: Block, paper: Mapping) -> None:
    _scores(block, "Accuracy.", paper, against="pll-bc", digits=2)
    ours, theirs = ["ours: win/tie/loss"], ["paper: wins on the same cells"]
    for rival in block.labels:
        pairs = {p: (block.find(p, "pll-bc"), block.find(p, rival)) for p in block.problems}
        verdicts = {p: tested for p, pair in pairs.items() if (tested := verdict(*pair))}
        wins = sum(paper[*problem, rival].mark == "●" for problem in verdicts)
        ours.append(wording.tally(verdicts.values()) if verdicts else GAP)
        theirs.append(f"{wins} of {len(verdicts)}" if verdicts else GAP)
    caption = "PLL-BC against each rival. The paper marks its wins only."
    block.table(caption, ["", *block.labels], [ours, theirs])


def _pll_bc_table1(block: Block) -> None:
    _pll_bc_table(block, _published.PLL_BC_TABLE_1)


def _pll_bc_table2(block: Block) -> None:
    _pll_bc_table(block, _published.PLL_BC_TABLE_2)


def _pll_bc_tuning(block: Block) -> None:
    rates = {cell["label"]: cell["most_chosen"]["learning_rate"] for cell in block.cells.values()}
    line = ["learning rate", *(str(rates[label]) for label in block.labels)]
    block.table("The best by accuracy on the validation rows.", ["", *block.labels], [line])


def _pll_bc_fig2(block: Block) -> None:
    _scores(block, "Accuracy after the last epoch.", against="pll-bc")
    block.figure("Test accuracy after each epoch.", charts.curves(block.rows()))


def _pll_bc_fig3(block: Block) -> None:
    _scores(block, "Accuracy.")
    block.figure("Accuracy against the temperature.", charts.sensitivity(block.rows()))


def _pp_pll_uci(block: Block) -> None:
    study, flips = pp_pll_uci.FIGURE, pp_pll_uci.FIGURE_FLIPS

    def overall(dataset: str, method: str) -> str:
        cells = [block.find((dataset, flip), method) for flip in flips]
        means = [mean(cell) for cell in cells if cell and not cell["error"]]
        if not means:
            return GAP
        part = f", {len(means)} of {len(flips)} values" if len(means) < len(flips) else ""
        return wording.percent(statistics.fmean(means)) + part

    def sets_for(rival: str) -> list[str]:
        whole, part = pp_pll_uci.LETTER
        ran_whole = any(block.find((whole, flip), rival) for flip in pp_pll_uci.TABLE.flips)
        return [*pp_pll_uci.SMALL_SETS, whole if ran_whole else part]

    lines = ([m, *(overall(dataset, m) for dataset in study.datasets)] for m in study.methods)
    block.table("Fig. 1: accuracy, as a mean over the values of p.", ["", *study.datasets], lines)
    drawn = charts.against_flip_rate([row for row in block.rows() if row["flip"] in flips])
    block.figure("Fig. 1: accuracy from features alone against p.", drawn)

    def counts(flips: Iterable[str], rival: str, own_metric: str, printed: str) -> str:
        problems = itertools.product(sets_for(rival), flips)
        pairs = [(block.find(p, "pp-pll"), block.find(p, rival)) for p in problems]
        verdicts = [verdict(*pair, own_metric=own_metric) for pair in pairs]
        if not any(verdicts):
            return GAP
        part = "" if all(verdicts) else f", {sum(map(bool, verdicts))} of {len(pairs)} run"
        return f"{wording.tally(verdicts)} ({printed}){part}"

    groups = {f"r = {r}": its for r, its in pp_pll_uci.TABLE_FLIPS.items()}
    groups["in all"] = pp_pll_uci.TABLE.flips
    paper = _published.PP_PLL_TABLE_2
    for own_metric, how in (
        (ALONE, "every method from features alone"),
        (WITH_CANDIDATES, "PP-PLL alone given the test rows' candidates"),
    ):
        lines = (
            [name, *(counts(its, rival, own_metric, paper[rival][i]) for rival in paper)]
            for i, (name, its) in enumerate(groups.items())
        )
        block.table(f"Table 2: PP-PLL's wins, ties and losses, with {how}.", ["", *paper], lines)


def _pp_pll_table3(block: Block) -> None:
    paper = _published.PP_PLL_TABLE_3

    def as_printed(method: str) -> str:
        return WITH_CANDIDATES if method == "pp-pll" else ALONE

    for metric, caption in (
        (ALONE, "Accuracy from features alone."),
        (WITH_CANDIDATES, "Accuracy with the test rows' candidates."),
    ):
        figures = {
            place: figure for place, figure in paper.items() if as_printed(place[2]) == metric
        }
        _scores(block, caption, figures, metric=metric, against="pp-pll")

    ranked = [method for method in pp_pll_table3.STUDY.methods if ("lost", None, method) in paper]
    run = [p for p in block.problems if all(block.find(p, method) for method in ranked)]
    if not run:
        return
    scorings: dict[str, Callable[[str], str]] = {
        "ours, scored as in the paper": as_printed,
        "ours, all from features alone": lambda _: ALONE,
        "ours, all with candidates": lambda _: WITH_CANDIDATES,
    }
    marks = [[paper[*p, method].mark for p in run] for method in ranked]
    counts = [f"{its.count('●')}/{its.count('')}/{its.count('○')}" for its in marks]
    columns = {"paper": ([[paper[*p, method].value for p in run] for method in ranked], counts)}
    for name, scoring in scorings.items():
        scores, counts, own = [], [], scoring("pp-pll")
        for method in ranked:
            pairs = [(block.find(p, "pp-pll"), block.find(p, method)) for p in run]
            scores.append([mean(cell, scoring(method)) for _, cell in pairs])
            counts.append(wording.tally(verdict(*pair, scoring(method), own) for pair in pairs))
        columns[name] = scores, counts
    lines = [[method] for method in ranked]
    for scores, counts in columns.values():
        for line, rank, count in zip(lines, mean_ranks(scores), counts, strict=True):
            line.append(f"{rank:.2f}" if line[0] == "pp-pll" else f"{rank:.2f}; {count}")
    sets = ", ".join(map(problem_name, run))
    caption = f"Mean rank, and PP-PLL's wins, ties and losses against each rival, on {sets}."
    block.table(caption, ["", *columns], lines)


def _pp_pll_fig2(block: Block) -> None:
    _scores(block, "Accuracy from features alone.")
    change = "The squared change of C in each round: the mean over the runs that had not stopped."
    block.figure(change, charts.curves(block.rows()))
    block.figure("Accuracy against k, mu and the ridge.", charts.sensitivity(block.rows()))


def _cifar10(block: Block) -> None:
    _scores(block, "Accuracy after the last epoch. Without a flip, cc has the true labels.")


def _leaderboard(block: Block) -> None:
    cells = {m: [block.find(p, m) for p in block.problems] for m in block.labels}
    complete = {method: its for method, its in cells.items() if all(its)}
    scores = [[mean(cell) for cell in its] for its in complete.values()]
    ranks = dict(zip(complete, mean_ranks(scores) if scores else [], strict=True))
    best = (_published.BEST[dataset] for dataset, _ in block.problems)
    lines = [["best published", *(f"{value} ({source})" for value, source in best), "", ""]]
    for method in sorted(cells, key=lambda method: ranks.get(method, float("inf"))):
        seconds = (f"{cell['seconds_per_fit']:.1f}" if cell else GAP for cell in cells[method])
        rank = f"{ranks[method]:.1f}" if method in ranks else GAP
        lines.append([method, *map(score, cells[method]), rank, "/".join(seconds)])
    header = ["", *map(problem_name, block.problems), "mean rank", "seconds per fit"]
    block.table("Accuracy. Ranks are among the methods that were run on every set.", header, lines)


def _balance(block: Block) -> None:
    given, exact = ("msrcv2", None), ("msrcv2-true", None)
    points = [f"balance={show(value)}" for value in balance.RIVALS.vary["balance"]]
    lines = (
        [
            method,
            *(score(block.find(given, f"{method} ({point})")) for point in points),
            *(score(block.find(problem, method)) for problem in (given, exact)),
        ]
        for method in balance.TRUE_LABELS.methods
    )
    header = ["", *points, "its own choice", "trained on true labels"]
    block.table("Accuracy on MSRCv2.", header, lines)


def _generated(block: Block) -> None:
    methods = own, *rivals = list(generated.LARGE.methods)
    cells = {p: {method: block.find(p, method) for method in methods} for p in block.problems}
    scores = {
        problem: {method: 100 * (mean(cell) or 0) for method, cell in its.items()}
        for problem, its in cells.items()
        if all(its.values())
    }
    if not scores:
        return
    for its in scores.values():
        its["best rival"] = max(its[rival] for rival in rivals)

    def line(name: str, group: list[dict[str, float]]) -> list[str]:
        means = {key: statistics.fmean(its[key] for its in group) for key in group[0]}
        lead = means[own] - means["best rival"]
        return [name, *(f"{value:.1f}" for value in means.values()), f"{lead:+z.1f}"]

    parts = dict.fromkeys(problem[axis] for axis in (0, 1) for problem in scores)
    lines = [line(part, [its for p, its in scores.items() if part in p]) for part in parts]
    lines.append(line(f"all {len(scores)} problems", list(scores.values())))
    leads = {problem: its[own] - its["best rival"] for problem, its in scores.items()}
    worst = min(leads, key=leads.__getitem__)
    caption = (
        "Mean accuracy by set and by generator. The best rival is picked for each "
        f"problem by its test accuracy. The lead of {own} is least on {problem_name(worst)}: "
        f"{leads[worst]:+.1f}."
    )
    block.table(caption, ["", *methods, "best rival", f"lead of {own}"], lines)


# Each experiment's writer, and the studies that make up its full protocol.
_EXPERIMENTS: dict[str, tuple[Callable[[Block], None], Sequence[Study]]] = {
    "leaderboard": (_leaderboard, [leaderboard.STUDY]),
    "balance": (_balance, [balance.AUTO, balance.RIVALS, balance.TRUE_LABELS]),
    "generated": (_generated, [generated.LARGE, generated.SMALL]),
    "cifar10": (_cifar10, [cifar10.FULL, cifar10.FULL_TRUE_LABELS, *cifar10.SMALL_STUDIES]),
    "pll_bc_tuning": (_pll_bc_tuning, [pll_bc_tuning.STUDY]),
    "pll_bc_table1": (_pll_bc_table1, [pll_bc_table1.STUDY]),
    "pll_bc_table2": (_pll_bc_table2, [pll_bc_table2.STUDY]),
    "pll_bc_fig2": (_pll_bc_fig2, [pll_bc_fig2.LOST, pll_bc_fig2.IMAGES]),
    "pll_bc_fig3": (_pll_bc_fig3, [pll_bc_fig3.LOST, pll_bc_fig3.IMAGES]),
    "pp_pll_uci": (_pp_pll_uci, [pp_pll_uci.FIGURE, pp_pll_uci.TABLE]),
    "pp_pll_table3": (_pp_pll_table3, [pp_pll_table3.STUDY]),
    "pp_pll_fig2": (_pp_pll_fig2, [pp_pll_fig2.CONVERGENCE, *pp_pll_fig2.SENSITIVITY]),
}


def block_of(name: str, summaries: Path) -> Block:
    write, studies = _EXPERIMENTS[name]
    block = Block(name, studies, _summaries.read(summaries / f"{name}.json"))
    if block.cells:
        write(block)
    return block


def beside_ten_folds(summaries: Path) -> str:
    """The two rivals whose printed figures seem to come from ten folds, under both protocols."""
    paper = _published.PP_PLL_TABLE_3
    blocks = {"halves": "pp_pll_table3", "ten folds": "leaderboard"}
    blocks = {protocol: block_of(name, summaries) for protocol, name in blocks.items()}
    sets = leaderboard.STUDY.datasets
    lines = []
    for method in ("pl-ecoc", "gm-pll"):
        lines.append([f"{method}, as printed", *(paper[name, None, method].text for name in sets)])
        for protocol, block in blocks.items():
            cells = (score(block.find((name, None), method)) for name in sets)
            lines.append([f"{method}, ours on {protocol}", *cells])
    body = [list(map(markup.Cell, line)) for line in lines]
    return markup.as_markdown(markup.ReportTable("", ["", *sets], body))
