"""The table of our targets for speed, each beside the stored figure that answers it."""

from pathlib import Path
from typing import NamedTuple

from experiments._benchmark_blocks import lines_of
from pll_jax.reporting import markup


class Target(NamedTuple):
    work: str
    figure: tuple[str, str, str]  # Its summary, the case of a line there, and a column.
    bound: float
    form: str = "{:.2f} times as fast"
    is_upper: bool = False

    def cells(self, summaries: Path) -> list[str]:
        name, case, column = self.figure
        found = [line[column] for line in lines_of(name, summaries) if line["case"] == case]
        bound = f"at {'most' if self.is_upper else 'least'} {self.bound:g}"
        if not found:
            return [self.work, "not measured", bound, ""]
        is_met = found[0] <= self.bound if self.is_upper else found[0] >= self.bound
        return [self.work, self.form.format(found[0]), bound, "yes" if is_met else "no"]


TARGETS = (
    Target(
        "A tuned PLL-BC study of Lost, beside the last release", ("race", "lost", "speed-up"), 2.5
    ),
    Target("PP-PLL beside SciPy, cold", ("pp_pll_speed", "ours, cold", "speed-up"), 1),
    Target("PP-PLL beside SciPy, warm", ("pp_pll_speed", "ours, warm", "speed-up"), 4),
    Target(
        "90 settings on Lost, warm",
        ("sweeps", "lost-90", "% of peak"),
        70,
        "{:.0f}% of the matmul peak",
    ),
    Target(
        "An MLP on 2 GB of mapped images",
        ("mapped_images", "mlp, 224 x 224", "own peak, GB"),
        0.7,
        "{:.2f} GB of own memory",
        is_upper=True,
    ),
)


def markdown(summaries: Path) -> str:
    body = [[*map(markup.Cell, target.cells(summaries))] for target in TARGETS]
    return markup.as_markdown(markup.ReportTable("", ["", "measured", "target", "met"], body))
