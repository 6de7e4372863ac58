"""PLL-BC sweeps through `pll_jax.train`, beside PyTorch doing the same work on the same cores.

[taskset -c CORES] python -m benchmarks.sweeps [CASE...] [--repeats N] [--store]

The baseline is the fastest of several ways to run PyTorch, and each must reach our test accuracy.
Without a case, all that suit this machine's device run.
"""

import functools
import itertools
import math
import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import joblib
import numpy as np
import torch

import pll_jax
from benchmarks import _figures, torch_batched, torch_loop
from benchmarks.pp_pll import blobs
from pll_jax.data.scalers import fit_scaler

MOST_ACCURACY_GAP = 0.025  # The two sides draw different weights and batches.
BASELINE_RUNS = 3
STARTS_ON_SMALL_DATA = 7  # On a hundred test rows, the accuracy from one start says little.
CORES = joblib.cpu_count()  # Those of the affinity mask, as in the library.
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
PAPER_GRID = {
    "learning_rate": [0.001, 0.005, 0.01, 0.05, 0.1],
    "weight_decay": [1e-5, 1e-4, 1e-3],
    "temperature": [0.5, 0.6, 0.7, 0.8, 0.9, 1.0],
}
RATES = {"learning_rate": [0.02, 0.03, 0.05, 0.07, 0.1]}
MLP = {"model": "mlp", "batch_size": 256, "epochs": 10}

Setting = dict[str, Any]
Rows = tuple[np.ndarray, np.ndarray]  # Scaled features, and candidates.


class Case(NamedTuple):
    data: Callable[[], pll_jax.Dataset]
    settings: dict[str, Any]
    grid: dict[str, list[float]]
    seeds: int = 1
    on_gpu: bool = False


class Way(NamedTuple):
    """A way to run a sweep in PyTorch."""

    name: str
    fit: Callable[..., Any]
    at_once: int  # Settings in one call of `fit`.
    processes: int = 1
    seeds: int = 1  # In one call of `fit`.


def lost() -> pll_jax.Dataset:
    data = pll_jax.load_data("lost")
    return data.subset(np.random.default_rng(0).permutation(len(data)))


def mnist() -> pll_jax.Dataset:
    return pll_jax.corrupt(pll_jax.load_data("mnist").subset(slice(11_377)), "binomial:0.2")


def like_yahoo() -> pll_jax.Dataset:
    """The classes overlap, or any model would be right throughout and the check would be idle."""
    return blobs(22_991, 163, 219, apart=0.3)


CASES = {
    "lost-90": Case(lost, {}, PAPER_GRID),
    "lost-1": Case(lost, {}, {}),
    "yahoo-10": Case(like_yahoo, {"epochs": 10}, RATES | {"temperature": [0.5, 1.0]}),
    "mlp-5": Case(mnist, MLP, RATES),
    "gpu-lost-900": Case(lost, {}, PAPER_GRID, seeds=10, on_gpu=True),
    "gpu-mlp-90": Case(mnist, MLP | {"epochs": 50}, PAPER_GRID, on_gpu=True),
}


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = torch_loop.finished(DEVICE)
    result = work()
    return torch_loop.finished(DEVICE) - began, result


def matmul_peak(device: str) -> float:
    """The best floating-point operations per second of JAX or PyTorch on big matrices."""
    torch.set_num_threads(CORES)
    size = 1536 if device == "cpu" else 8192
    theirs = torch.rand(size, size, device=device)
    ours = jax.device_put(theirs.cpu().numpy())
    products = [
        lambda: (ours @ ours).block_until_ready(),
        lambda: (theirs @ theirs, torch_loop.finished(device)),
        lambda: (torch_batched.matmul(theirs, theirs), torch_loop.finished(device)),
    ]
    return 2 * size**3 / min(timed(product)[0] for product in products * 3)


def matmul_work(widths: list[int], rows: int) -> float:
    """Operations in the forward and backward passes; the input needs no gradient."""
    weights = [a * b for a, b in itertools.pairwise(widths)]
    return rows * (6 * sum(weights) - 2 * weights[0])


def fit_and_time(
    fit: Callable[..., Any], groups: list[list[Setting]], threads: int, rows: Rows, test: np.ndarray
) -> tuple[list[float], np.ndarray]:
    """The seconds that each group of settings takes once compiled, and each run's predictions."""
    torch.set_num_threads(threads)
    torch.manual_seed(0)
    fit(*rows, [setting | {"epochs": 1} for setting in groups[0]])
    fits = [fit(*rows, group) for group in groups]
    return [seconds for seconds, _ in fits], np.vstack([predict(test) for _, predict in fits])


def plain_loop(
    features: np.ndarray, candidates: np.ndarray, group: list[Setting], **options: Any
) -> torch_loop.Trained:
    return torch_loop.fit(features, candidates, *group, **options)


def ways(case: Case, settings: int) -> list[Way]:
    """Threads, or a process for each core; all of a process's settings at once, or one by one."""
    if case.on_gpu:
        batched = functools.partial(torch_batched.fit, device="cuda", seeds=case.seeds)
        loop = functools.partial(plain_loop, device="cuda", as_graph=True)
        return [
            Way("batched and compiled, as a CUDA graph", batched, settings, seeds=case.seeds),
            Way("plain loop, as a CUDA graph", loop, 1),
        ]
    found = []
    for processes in sorted({1, min(CORES, settings)}):
        shape = f"processes x threads = {processes} x {CORES // processes}"
        share = math.ceil(settings / processes)
        found.append(Way(f"batched and compiled, {shape}", torch_batched.fit, share, processes))
        if case.settings.get("model") == "mlp" and share > 1:  # One network stays in the cache.
            found.append(Way(f"compiled loop, {shape}", torch_batched.fit, 1, processes))
        found.append(Way(f"plain loop, {shape}", plain_loop, 1, processes))
    return found


def run_way(
    way: Way, settings: list[Setting], picked: np.ndarray, rows: Rows, test: np.ndarray
) -> tuple[float, np.ndarray]:
    """The seconds for all `settings`, and the predictions of the runs that were trained.

    A loop trains only the `picked`, since each run costs the same; its best time stands for all.
    """
    if way.at_once == 1:
        shares = [[[settings[index]] for index in picked]] * way.processes
    else:
        firsts = range(0, len(settings), way.at_once)
        shares = [[settings[first : first + way.at_once]] for first in firsts]
    task = joblib.delayed(fit_and_time)
    results = joblib.Parallel(way.processes)(
        task(way.fit, groups, CORES // way.processes, rows, test) for groups in shares
    )
    turns = math.ceil(len(settings) / (way.at_once * way.processes))
    seconds = turns * max(min(seconds) for seconds, _ in results)
    return seconds, np.vstack([predictions for _, predictions in results])


def measure(case: Case, repeats: int) -> dict[str, Any]:
    """The figures of one case. Unless all sides agree in accuracy, there are none."""
    data = case.data()
    cut = round(0.9 * len(data))
    train, test = data.subset(slice(cut)), data.subset(slice(cut, None))
    method = pll_jax.method("pll-bc", scaling="global", **case.settings)

    def sweep(seeds: int = case.seeds) -> Any:
        return pll_jax.train(method, train, grid=case.grid, seeds=seeds, progress=False)

    jax.clear_caches()  # An earlier case may have compiled the same programs.
    cold, runs = timed(sweep)
    settings = [method.settings | setting for setting in runs.settings]
    scale = fit_scaler("global", train.features)
    rows, test_rows = (scale(train.features), train.candidates), scale(test.features)
    picked = np.linspace(0, len(settings) - 1, BASELINE_RUNS + 2).round().astype(int)[1:-1]
    starts = STARTS_ON_SMALL_DATA if len(test) < 1000 else 1
    checked = sweep(starts) if starts > case.seeds else runs
    ours = checked.predict_proba(test.features).argmax(axis=-1)

    # A machine's speed drifts, so the sides take turns.
    warm, peak, theirs = math.inf, 0.0, dict[str, float]()
    for repeat in range(repeats):
        warm = min(warm, timed(sweep)[0])
        peak = max(peak, matmul_peak("cuda" if case.on_gpu else "cpu"))
        for way in ways(case, len(settings)):
            trained = picked[:1] if repeat else picked.repeat(starts)
            seconds, predicted = run_way(way, settings, trained, rows, test_rows)
            seconds *= case.seeds / way.seeds
            theirs[way.name] = min(seconds, theirs.get(way.name, math.inf))
            if repeat == 0:
                sides = (predicted, ours[picked] if way.at_once == 1 else ours)
                check_agreement(way, seconds, [(side == test.labels).mean() for side in sides])

    hidden = method.settings["hidden"] if method.settings["model"] == "mlp" else ()
    widths = [data.num_features, *hidden, data.num_classes]
    work = matmul_work(widths, cut * method.settings["epochs"] * runs.finite.size)
    best = min(theirs.values())
    plain = min(seconds for name, seconds in theirs.items() if name.startswith("plain"))
    return {
        "cold, s": cold,
        "warm, s": warm,
        "peak, GFLOP/s": peak / 1e9,
        "% of peak": 100 * work / warm / peak,
        "best PyTorch, s": best,
        "lead": best / warm,
        "plain loop, s": plain,
        "lead over it": plain / warm,
    }


def check_agreement(way: Way, seconds: float, accuracies: list[float]) -> None:
    theirs, ours = accuracies
    report = f"PyTorch, {way.name}: {seconds:.2f} s; accuracy {theirs:.3f} against our {ours:.3f}."
    if abs(theirs - ours) > MOST_ACCURACY_GAP:
        sys.exit(f"{report} They differ, so the times do not compare.")
    print(report, file=sys.stderr, flush=True)


def main() -> None:
    parser = _figures.parser(__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--repeats", type=int, default=3, help="each side's best counts")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch needs room too.
    on_gpu = jax.default_backend() == "gpu"
    torch.backends.cuda.matmul.allow_tf32 = True  # As JAX does by default.
    suited = [name for name, case in CASES.items() if case.on_gpu == on_gpu]
    args = parser.parse_args()
    if not set(args.cases) <= set(suited):
        parser.error(f"the cases for this device are {', '.join(suited)}")
    figures = _figures.Figures("sweeps", args.store)
    for name in args.cases or suited:
        figures.add(name, measure(CASES[name], args.repeats))


if __name__ == "__main__":
    main()
