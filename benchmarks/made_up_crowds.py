"""`auto`'s labels on made-up crowds, beside majority vote.

python -m benchmarks.made_up_crowds [--seeds N] [--shuffled | --store]
"""

import numpy as np

import pll_jax
from benchmarks import _figures, crowd_problems
from benchmarks.crowd_problems import KINDS, Kind

FIRST_SEED = 10  # The weighing was designed on lower ones.


def measure(kind: Kind, seed: int, shuffled: bool) -> tuple[float, float]:
    crowd = crowd_problems.crowd(kind, seed)
    if shuffled:
        crowd = crowd._replace(truth=np.random.default_rng(seed).permutation(crowd.truth))
    model = pll_jax.PartialLabelClassifier().fit(crowd.features, votes=crowd.votes)
    return crowd_problems.accuracy(crowd, model.transduction_), crowd_problems.majority_accuracy(
        crowd
    )


def main() -> None:
    parser = _figures.parser(__doc__, shuffles="the true labels")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    figures = _figures.Figures("made_up_crowds", args.store)
    for name, kind in KINDS.items():
        seeds = range(FIRST_SEED, FIRST_SEED + args.seeds)
        ours, majority = np.transpose([measure(kind, seed, args.shuffled) for seed in seeds])
        means = {"auto": ours.mean(), "majority vote": majority.mean()}
        figures.add(
            name, means | {"lead": (ours - majority).mean(), "least lead": min(ours - majority)}
        )


if __name__ == "__main__":
    main()
