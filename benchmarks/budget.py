"""Whether `auto` keeps to its budget of 120 s on large problems, and what that costs in accuracy.

python -m benchmarks.budget [CASE ...] [--store]

The data is made up. Times are the CPU seconds of `pll_jax.fit` in a fresh process, with imports.
"""

import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

TEST_ROWS = 2000
CLOUDS = {  # Rows, features, classes, and how far the classes are apart.
    "wide": (3000, 384, 150, 0.25),
    "classes": (10_000, 32, 1000, 0.7),
    "large": (17_000, 519, 90, 0.15),
}
VOTED_ITEMS = 50_000


def on_clouds(case: str, method: str) -> tuple[float, float]:
    import pll_jax
    from benchmarks.pp_pll import blobs

    warnings.simplefilter("ignore", pll_jax.PLLWarning)  # Of classes that are never alone.
    rows, *shape = CLOUDS[case]
    data = blobs(rows + TEST_ROWS, *shape)
    train, test = data.subset(slice(rows)).without_labels(), data.subset(slice(rows, None))
    if method == "auto":
        model: Any = pll_jax.fit(train, progress=False)
    else:
        model = pll_jax.PartialLabelClassifier(method).fit(train.features, train.candidates)
    return time.process_time(), 100 * np.mean(model.predict(test.features) == test.labels)


def on_votes(case: str, method: str) -> tuple[float, float]:
    import pll_jax
    from benchmarks import crowd_problems

    crowd = crowd_problems.crowd(crowd_problems.Kind(voters=300), 0, VOTED_ITEMS)
    if method != "auto":
        return 0.0, crowd_problems.majority_accuracy(crowd)
    model = pll_jax.PartialLabelClassifier().fit(crowd.features, votes=crowd.votes)
    return time.process_time(), crowd_problems.accuracy(crowd, model.transduction_)


def main() -> None:
    from benchmarks import _figures  # Not in the processes that are measured.

    parser = _figures.parser(__doc__)
    parser.add_argument("cases", nargs="*", default=[*CLOUDS, "votes"], metavar="CASE")
    args = parser.parse_args()
    figures = _figures.Figures("budget", args.store)
    for case in args.cases:
        if case in CLOUDS:
            title = "{:,} rows x {} features, {:,} classes".format(*CLOUDS[case])
            measure, rival = on_clouds, "pll-bc"
        else:
            title, measure, rival = f"{VOTED_ITEMS:,} items with votes", on_votes, "majority vote"
        spawn = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as processes:
            (seconds, ours), (_, theirs) = processes.map(measure, [case] * 2, ["auto", rival])
        figures.add(title, {"seconds": seconds, "auto": ours, "rival": rival, "its score": theirs})


if __name__ == "__main__":
    main()
