"""Rewrite the tables and figures of the README and the docs from the summaries."""

import argparse
import re
from pathlib import Path

from experiments import _benchmark_blocks, _headline, _summaries, _targets
from experiments._experiment_blocks import beside_ten_folds, block_of
from pll_jax._files import atomic_writer, write_text
from pll_jax.reporting import charts, drawing

_ROOT = Path(__file__).parent.parent
_MANUAL = (
    _ROOT / "README.md",
    *sorted(_ROOT.glob("experiments/*.md")),
    *sorted(_ROOT.glob("docs/**/*.md")),
)
PAGES = [page for page in _MANUAL if "<!-- begin " in page.read_text(encoding="utf-8")]
# Blocks that draw on several summaries. Every other one is named after its own.
DIGESTS = {
    "headline": _headline.markdown,
    "ten_folds": beside_ten_folds,
    "targets": _targets.markdown,
}


def regenerated(page: str, summaries: Path) -> tuple[str, dict[str, charts.Chart]]:
    """`page` with what lies between each pair of markers made anew, and the figures it shows."""
    figures: dict[str, charts.Chart] = {}

    def markdown(name: str) -> str:
        if name in DIGESTS:
            return DIGESTS[name](summaries)
        if name in _benchmark_blocks.WRITERS:
            return _benchmark_blocks.markdown(name, summaries)
        block = block_of(name, summaries)
        figures.update(block.figures)
        return block.markdown()

    def renewed(match: re.Match[str]) -> str:
        return f"<!-- begin {match[1]} -->\n{markdown(match[1])}\n<!-- end {match[1]} -->"

    return re.sub(r"(?s)<!-- begin (\w+) -->.*?<!-- end \1 -->", renewed, page), figures


def update(page: Path, summaries: Path = _summaries.FOLDER) -> None:
    text, figures = regenerated(page.read_text(encoding="utf-8"), summaries)
    for name, chart in figures.items():
        (page.parent / "figures").mkdir(exist_ok=True)
        with atomic_writer(page.parent / "figures" / name) as file:
            file.write(drawing.draw(chart, "png", dpi=90)["png"])
    write_text(page, text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m experiments.results_page", description=__doc__)
    parser.parse_args()
    for page in PAGES:
        update(page)
