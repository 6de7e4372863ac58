"""PP-PLL's speed beside the SciPy version, and its time and memory on large data.

[taskset -c CORES] python -m benchmarks.pp_pll [--store] speed [DATA]
python -m benchmarks.pp_pll [--store] scale ROWS
"""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import jax
import joblib
import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import pll_jax
from benchmarks import _figures, scipy_pp_pll
from benchmarks.growth import peak_gigabytes
from pll_jax.data.scalers import fit_scaler
from pll_jax.graph.approximate import training_neighbours
from pll_jax.study.protocols import protocol_splits

METHOD = pll_jax.method("pp-pll", scaling="minmax", k=10, mu=1.0, ridge=0.005, rounds=60)
ACCURACIES = ("accuracy", "accuracy_with_candidates", "disambiguation_accuracy")
SIDES = ("SciPy", "ours, cold", "ours, warm")
MOST_ACCURACY_GAP = 0.5  # Points.
SAMPLE_ROWS = 500  # For recall and test accuracy on large data.


def with_library(data: pll_jax.Dataset) -> np.ndarray:
    (row,) = pll_jax.compare(data, [METHOD], protocol="half10").rows
    return np.array([row[name] for name in ACCURACIES])


def with_scipy(data: pll_jax.Dataset) -> np.ndarray:
    """A process for each core."""
    splits = protocol_splits(data, "half10", seed=0)
    tasks = (joblib.delayed(scipy_scores)(data, split.train, split.test) for split in splits)
    return np.mean(joblib.Parallel(joblib.cpu_count())(tasks), axis=0)


def scipy_scores(data: pll_jax.Dataset, train: np.ndarray, test: np.ndarray) -> list[float]:
    scale = fit_scaler("minmax", data.features[train])
    model = scipy_pp_pll.fit(scale(data.features[train]), data.candidates[train])
    alone, within = scipy_pp_pll.predict(model, scale(data.features[test]), data.candidates[test])
    answers = [(alone, test), (within, test), (model.labels, train)]
    return [(p.argmax(axis=1) == data.labels[rows]).mean() for p, rows in answers]


def timed(work: Callable[[pll_jax.Dataset], np.ndarray], data: pll_jax.Dataset) -> list[float]:
    """The seconds, and then the accuracies."""
    began = _figures.clock()
    scores = work(data)
    return [_figures.clock() - began, *(100 * scores)]


def one_turn(source: str) -> list[list[float]]:
    """Each of `SIDES`, in a process that has compiled nothing."""
    jax.config.update("jax_enable_compilation_cache", False)
    data = pll_jax.load_data(source)
    cold = timed(with_library, data)
    # Small matrices gain nothing from more BLAS threads, and SciPy often loses by them.
    with threadpool_limits(1, user_api="blas"):
        theirs = timed(with_scipy, data)
    return [theirs, cold, timed(with_library, data)]


def speed(source: str, repeats: int, store: bool) -> None:
    """Ten 50/50 splits with the paper's settings, and the same cores, on both sides."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        turns = np.array([*fresh.map(one_turn, [source] * repeats)])
    print(f"Seconds of {' / '.join(SIDES)}:\n{turns[..., 0].round(2)}", file=sys.stderr)
    best = turns.min(axis=0)
    if np.ptp(best[:, 1:], axis=0).max() > MOST_ACCURACY_GAP:
        sys.exit("The accuracies differ by more than half a point, so the times do not compare.")
    figures = _figures.Figures("pp_pll_speed", store)
    for side, (seconds, *scores) in zip(SIDES, best, strict=True):
        times = {"seconds": seconds, "speed-up": best[0, 0] / seconds}
        figures.add(side, times | dict(zip(ACCURACIES, scores, strict=True)))


def blobs(rows: int, features: int, classes: int, apart: float = 0.7) -> pll_jax.Dataset:
    """A Gaussian cloud per class, and about two wrong candidates per row."""
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=rows)
    points = rng.standard_normal((rows, features), np.float32)
    points += apart * rng.standard_normal((classes, features), np.float32)[labels]
    candidates = rng.random((rows, classes), np.float32) < min(0.5, 2 / classes)
    candidates[np.arange(rows), labels] = True
    return pll_jax.Dataset(points, candidates, labels)


def recall(features: np.ndarray, k: int) -> float:
    """The share of the first rows' true neighbours that the search finds."""
    found = np.asarray(training_neighbours(features, np.ones(len(features), bool), k).indices)
    hits = 0
    for row in range(SAMPLE_ROWS):
        distances = cdist(features[row : row + 1], features)[0]
        distances[row] = np.inf
        hits += np.isin(distances.argpartition(k)[:k], found[row]).sum()
    return hits / (k * SAMPLE_ROWS)


def scale(rows: int, features: int, classes: int, store: bool) -> None:
    """One fit, cold and warm. Run each size in a process of its own, for the peak memory."""
    data = blobs(rows + SAMPLE_ROWS, features, classes)
    train, test = data.subset(slice(rows)), data.subset(slice(rows, None))
    line = {}
    for name in ("cold, s", "warm, s"):
        began = _figures.clock()
        runs = pll_jax.train(METHOD, train)
        line[name] = _figures.clock() - began
        line.setdefault("peak, GB", peak_gigabytes())
    predicted = runs.predict_proba(test.features)[0, 0].argmax(axis=1)
    scaled = fit_scaler(METHOD.scaling, train.features)(train.features)
    line |= {
        "rounds": np.isfinite(runs.history["change"]).sum(),
        "accuracy": 100 * (predicted == test.labels).mean(),
        "recall": recall(scaled, METHOD.settings["k"]),
    }
    _figures.Figures("pp_pll_scale", store).add(f"{rows:,} x {features}, {classes} classes", line)


def main() -> None:
    parser = _figures.parser(__doc__)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("speed", help=speed.__doc__)
    command.add_argument("source", nargs="?", default="birdsong")
    command.add_argument("--repeats", type=int, default=3)
    command.set_defaults(run=speed)
    command = commands.add_parser("scale", help=scale.__doc__)
    command.add_argument("rows", type=int)
    command.add_argument("--features", type=int, default=32)
    command.add_argument("--classes", type=int, default=20)
    command.set_defaults(run=scale)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
