"""`auto`'s labels on made-up crowds, beside majority vote.

python -m benchmarks.made_up_crowds [--seeds N] [--mixes N] [--shuffled | --store]
"""

import numpy as np

import pll_jax
from benchmarks import _figures, crowd_problems
from benchmarks.crowd_problems import KINDS, Kind

FIRST_SEED = 10  # The weighing was designed on lower ones.
FIRST_MIX = 10_000
SEPARATIONS = {"useless features": 0.0, "weak features": 0.3, "telling features": 1.0}


def measure(kind: Kind, seed: int, shuffled: bool, items: int = 600) -> tuple[float, float]:
    crowd = crowd_problems.crowd(kind, seed, items)
    if shuffled:
        crowd = crowd._replace(truth=np.random.default_rng(seed).permutation(crowd.truth))
    model = pll_jax.PartialLabelClassifier().fit(crowd.features, votes=crowd.votes)
    ours = crowd_problems.accuracy(crowd, model.transduction_)
    return ours, crowd_problems.majority_accuracy(crowd)


def of_mixes(separation: float, count: int, shuffled: bool) -> dict[str, float]:
    """A third of the crowds have only 200 items."""
    scores = [
        measure(
            crowd_problems.mixed_kind(separation, seed), seed, shuffled, 600 if seed % 3 else 200
        )
        for seed in range(FIRST_MIX, FIRST_MIX + count)
    ]
    leads = np.subtract(*np.transpose(scores))
    behind = {f"over {points} behind": (leads < -points).sum() for points in (1.5, 5)}
    return {"crowds": count, "lead": leads.mean(), **behind, "least lead": leads.min()}


def main() -> None:
    parser = _figures.parser(__doc__, shuffles="the true labels")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--mixes", type=int, default=100)
    args = parser.parse_args()
    figures = _figures.Figures("made_up_crowds", args.store)
    for name, kind in KINDS.items():
        seeds = range(FIRST_SEED, FIRST_SEED + args.seeds)
        ours, majority = np.transpose([measure(kind, seed, args.shuffled) for seed in seeds])
        means = {"auto": ours.mean(), "majority vote": majority.mean()}
        figures.add(
            name, means | {"lead": (ours - majority).mean(), "least lead": min(ours - majority)}
        )
    figures = _figures.Figures("mixed_crowds", args.store)
    for name, separation in SEPARATIONS.items():
        figures.add(name, of_mixes(separation, args.mixes, args.shuffled))


if __name__ == "__main__":
    main()
