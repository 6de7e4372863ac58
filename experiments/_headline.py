"""The README's figures, from the summaries that the docs show in full."""

import statistics
from pathlib import Path

from experiments import _published
from experiments._benchmark_blocks import crowds, lines_of, mean_of, time_ratios
from experiments._page import mean
from pll_jax.reporting import wording

_REAL_SETS = {"lost": "Lost", "msrcv2": "MSRCv2", "birdsong": "BirdSong"}


def markdown(summaries: Path) -> str:
    (sweep,) = (line for line in lines_of("sweeps", summaries) if line["case"] == "lost-90")
    tables, crowd = lines_of("tables", summaries), lines_of("crowd", summaries)
    auto = {
        cell["dataset"]: wording.percent(mean(cell))
        for cell in lines_of("leaderboard", summaries)
        if cell["label"] == "auto"
    }
    real = (
        f"{auto[key]} on {name} ({_published.BEST[key][0]})" for key, name in _REAL_SETS.items()
    )
    bullets = [
        "On one CPU core, the PLL-BC paper's 90 settings on Lost train in "
        f"{sweep['warm, s']:.1f} s once compiled: {sweep['lead']:.1f} times as fast as a batched "
        f"and compiled PyTorch sweep, and {sweep['lead over it']:.0f} times as fast as a plain "
        "loop. [Larger models gain less](docs/performance.md).",
        f"On {len(tables)} problems from real tables, `auto`, the default, [leads the better of "
        "two scikit-learn baselines](docs/results.md#real-tables) by "
        f"{mean_of(tables, 'lead'):.1f} points on average, and trails it by "
        f"{-min(line['lead'] for line in tables):.1f} at worst. It takes "
        f"{statistics.median(time_ratios(tables)):.1f} times as long as both together. These "
        "tables were in view when it was designed.",
        "From real crowds' votes, it [predicts new items](docs/results.md#votes) "
        f"{mean_of(crowds(crowd), 'lead'):.1f} points better than the better of majority vote "
        "and Dawid-Skene with a tuned logistic regression. From [labelling rules]"
        f"(docs/results.md#rules) it is {mean_of(lines_of('rules', summaries), 'lead'):.1f} points "
        "ahead of the better of majority vote and Snorkel.",
        f"With no true label, it [scores](experiments/methods.md#leaderboard) {', '.join(real)}. "
        "In brackets is the best published accuracy. These sets were in view when it was designed.",
    ]
    return "\n".join(f"- {bullet}" for bullet in bullets)
