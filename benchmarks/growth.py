"""Time and peak memory of one fit as rows and classes grow, each in a process of its own.

python -m benchmarks.growth [--methods A,B] [--rows N,...] [--classes N,...] [--plot FILE]

Times include compilation. The data is a Gaussian cloud per class.
"""

import argparse
import itertools
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

TEST_ROWS = 1000


class Point(NamedTuple):
    method: str
    rows: int
    features: int
    classes: int


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    accuracy: float


def fit(point: Point) -> Cost:
    import pll_jax
    from benchmarks.pp_pll import blobs

    data = blobs(point.rows + TEST_ROWS, point.features, point.classes)
    train, test = data.subset(slice(point.rows)), data.subset(slice(point.rows, None))
    classifier = pll_jax.PartialLabelClassifier(method=point.method, random_state=0)
    began = time.perf_counter()
    classifier.fit(train.features, train.candidates)
    seconds = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    accuracy = (classifier.predict(test.features) == test.labels).mean()
    return Cost(seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024), accuracy)


def plot(costs: dict[Point, Cost], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.2), layout="constrained")
    labels = {"seconds": "seconds", "gigabytes": "peak memory, GB"}
    lines = dict.fromkeys((point.method, point.classes) for point in costs)
    for axes, (field, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        for line in lines:
            points = [point for point in costs if (point.method, point.classes) == line]
            values = [getattr(costs[point], field) for point in points]
            axes.loglog(
                [p.rows for p in points], values, "o-", label="{}, {} classes".format(*line)
            )
        axes.set(xlabel="rows", ylabel=label)
    axes.legend()
    figure.savefig(path, dpi=110)


def numbers(text: str) -> list[int]:
    return [int(part) for part in text.split(",")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--methods", default="pll-bc,pp-pll,auto")
    parser.add_argument("--rows", type=numbers, default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--features", type=numbers, default=[32])
    parser.add_argument("--classes", type=numbers, default=[20])
    parser.add_argument("--plot", metavar="FILE", help="draw time and memory against rows")
    args = parser.parse_args()
    axes = (args.methods.split(","), args.rows, args.features, args.classes)
    print("| method | rows | features | classes | seconds | GB | accuracy |")
    costs = {}
    for point in itertools.starmap(Point, itertools.product(*axes)):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            cost = costs[point] = process.submit(fit, point).result()
        line = "| {} | {:,} | {} | {} | {:.1f} | {:.2f} | {:.3f} |"
        print(line.format(*point, *cost), flush=True)
    if args.plot:
        plot(costs, args.plot)


if __name__ == "__main__":
    main()
