"""Time and peak memory of one fit as rows and classes grow, each in a process of its own.

python -m benchmarks.growth [--methods A,B] [--rows N,...] [--classes N,...] [--plot FILE] [--store]

Times include compilation. The data is a Gaussian cloud per class. Without --rows or --classes, the
rows grow at 20 classes, and then the classes at 10,000 rows.
"""

import collections
import itertools
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

TEST_ROWS = 1000
ROWS, CLASSES = [10_000, 100_000, 1_000_000], [10, 100, 1000]
USUAL_CLASSES = 20
AXES = [("rows", "classes"), ("classes", "rows")]


class Point(NamedTuple):
    method: str
    rows: int
    features: int
    classes: int


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    accuracy: float


def peak_gigabytes() -> float:
    """Of this process, so far."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def fit(point: Point) -> Cost:
    import pll_jax
    from benchmarks.pp_pll import blobs

    data = blobs(point.rows + TEST_ROWS, point.features, point.classes)
    train, test = data.subset(slice(point.rows)), data.subset(slice(point.rows, None))
    classifier = pll_jax.PartialLabelClassifier(method=point.method, random_state=0)
    began = time.perf_counter()
    classifier.fit(train.features, train.candidates)
    seconds = time.perf_counter() - began
    peak = peak_gigabytes()
    accuracy = (classifier.predict(test.features) == test.labels).mean()
    return Cost(seconds, peak, 100 * accuracy)


def plot(costs: dict[Point, Cost], path: str) -> None:
    """A row of panels for time and one for memory; a line joins points alike but for its axis."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 5.5), layout="constrained")
    methods = list(dict.fromkeys(point.method for point in costs))
    panels = figure.subplots(2, 2, sharex="col", sharey="row")
    for column, (axis, other) in zip(panels.T, AXES, strict=True):
        lines = collections.defaultdict(list)
        for point in sorted(costs):
            lines[point._replace(**{axis: 0})].append(point)
        for line, points in lines.items():
            if len(points) > 1:
                label = f"{line.method}, {getattr(line, other):,} {other}"
                sizes = [getattr(point, axis) for point in points]
                style = f"C{methods.index(line.method) % 10}o-"
                column[0].loglog(sizes, [costs[p].seconds for p in points], style, label=label)
                column[1].loglog(sizes, [costs[p].gigabytes for p in points], style)
        column[1].set(xlabel=axis)
        if column[0].lines:
            column[0].legend(fontsize="small")
    panels[0, 0].set(ylabel="seconds")
    panels[1, 0].set(ylabel="peak memory, GB")
    figure.savefig(path, dpi=90)


def numbers(text: str) -> list[int]:
    return [int(part) for part in text.split(",")]


def main() -> None:
    from benchmarks import _figures  # Not in the processes that are measured.

    parser = _figures.parser(__doc__)
    parser.add_argument("--methods", default="pll-bc,pp-pll")
    parser.add_argument("--rows", type=numbers)
    parser.add_argument("--features", type=numbers, default=[32])
    parser.add_argument("--classes", type=numbers)
    parser.add_argument("--plot", metavar="FILE", help="draw time and memory against size")
    args = parser.parse_args()
    sizes = list(itertools.product(args.rows or ROWS, args.classes or [USUAL_CLASSES]))
    if not args.rows and not args.classes:
        sizes += [(ROWS[0], classes) for classes in CLASSES]
    figures, costs = _figures.Figures("growth", args.store), {}
    cases = itertools.product(args.methods.split(","), args.features, sizes)
    for point in (Point(method, rows, width, classes) for method, width, (rows, classes) in cases):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            cost = costs[point] = process.submit(fit, point).result()
        figures.add("{}, {:,} x {}, {:,} classes".format(*point), cost._asdict())
    if args.plot:
        plot(costs, args.plot)


if __name__ == "__main__":
    main()
