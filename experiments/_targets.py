"""The table of our targets for speed, each beside the stored figure that answers it."""

import statistics
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from experiments._benchmark_blocks import lines_of, time_ratios
from experiments._summaries import Cell
from pll_jax.reporting import markup


class Target(NamedTuple):
    work: str
    summary: str
    figure: Callable[[list[Cell]], float]  # From that summary's lines.
    bound: float
    form: str = "{:.2f} times as fast"
    is_upper: bool = False

    def cells(self, summaries: Path) -> list[str]:
        bound = f"at {'most' if self.is_upper else 'least'} {self.bound:g}"
        if not (lines := lines_of(self.summary, summaries)):
            return [self.work, "not measured", bound, ""]
        found = self.figure(lines)
        is_met = found <= self.bound if self.is_upper else found >= self.bound
        return [self.work, self.form.format(found), bound, "yes" if is_met else "no"]


def _cell(case: str, column: str) -> Callable[[list[Cell]], float]:
    return lambda lines: next(line[column] for line in lines if case in line["case"])


def _within_budget(case: str) -> Target:
    """A quarter more than the default budget is allowed."""
    return Target(f"auto on {case}", "budget", _cell(case, "seconds"), 150, "{:.0f} s", True)


TARGETS = (
    Target(
        "A tuned PLL-BC study of Lost, beside the last release",
        "race",
        _cell("lost", "speed-up"),
        2.5,
    ),
    Target("PP-PLL beside SciPy, cold", "pp_pll_speed", _cell("ours, cold", "speed-up"), 1),
    Target("PP-PLL beside SciPy, warm", "pp_pll_speed", _cell("ours, warm", "speed-up"), 4),
    Target(
        "fit on 1,500 rows, beside both baselines",
        "tables",
        lambda lines: statistics.median(time_ratios(lines)),
        1,
        form="{:.2f} times as long",
        is_upper=True,
    ),
    Target(
        "Its lead over the better one",
        "tables",
        lambda lines: statistics.fmean(line["lead"] for line in lines),
        1.5,
        form="{:.2f} points",
    ),
    *map(
        _within_budget, ("150 classes", "1,000 classes", "17,000 rows", "50,000 items with votes")
    ),
    Target(
        "predict of a small table", "waiting", _cell("predict", "seconds"), 0.8, "{:.2f} s", True
    ),
    Target(
        "90 settings on Lost, warm",
        "sweeps",
        _cell("lost-90", "% of peak"),
        70,
        form="{:.0f}% of the matmul peak",
    ),
    Target(
        "An MLP on 2 GB of mapped images",
        "mapped_images",
        _cell("mlp", "own peak, GB"),
        0.7,
        form="{:.2f} GB of own memory",
        is_upper=True,
    ),
)


def markdown(summaries: Path) -> str:
    body = [[*map(markup.Cell, target.cells(summaries))] for target in TARGETS]
    return markup.as_markdown(markup.ReportTable("", ["", "measured", "target", "met"], body))
