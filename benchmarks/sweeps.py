"""PLL-BC sweeps through `pll_jax.train`, beside a PyTorch loop that does the same work.

python -m benchmarks.sweeps [CASE...]

The loop trains a few of the sweep's settings, since each costs the same, and both sides must
reach the same test accuracy on those. Without a case, all that suit this machine's device run.
"""

import argparse
import itertools
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
import torch

import pll_jax
from benchmarks import torch_loop
from benchmarks.pp_pll import blobs
from pll_jax.data.scalers import fit_scaler

MOST_ACCURACY_GAP = 0.025  # The two sides draw different weights and batches.
BASELINE_RUNS = 3
STARTS_ON_SMALL_DATA = 7  # On a hundred test rows, the accuracy from one start says little.
CORES = torch.get_num_threads()
PAPER_GRID = {
    "learning_rate": [0.001, 0.005, 0.01, 0.05, 0.1],
    "weight_decay": [1e-5, 1e-4, 1e-3],
    "temperature": [0.5, 0.6, 0.7, 0.8, 0.9, 1.0],
}
RATES = {"learning_rate": [0.02, 0.03, 0.05, 0.07, 0.1]}
MLP = {"model": "mlp", "batch_size": 256, "epochs": 10}


class Case(NamedTuple):
    data: Callable[[], pll_jax.Dataset]
    settings: dict[str, Any]
    grid: dict[str, list[float]]
    seeds: int = 1
    on_gpu: bool = False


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
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def matmul_peaks() -> np.ndarray:
    """The best floating-point operations per second of JAX and of PyTorch on big matrices."""
    ours, theirs = jax.numpy.ones((2048, 2048)), torch.ones(2048, 2048)
    products = [lambda: (ours @ ours).block_until_ready(), lambda: theirs @ theirs]
    seconds = [min(timed(product)[0] for _ in range(4)) for product in products]
    return 2 * 2048**3 / np.array(seconds)


def matmul_work(widths: list[int], rows: int) -> float:
    """Operations in the forward and backward passes; the input needs no gradient."""
    weights = [a * b for a, b in itertools.pairwise(widths)]
    return rows * (6 * sum(weights) - 2 * weights[0])


def measure(name: str, case: Case) -> bool:
    """Print one case, and return whether the two sides agree in accuracy."""
    data = case.data()
    cut = round(0.9 * len(data))
    train, test = data.subset(slice(cut)), data.subset(slice(cut, None))
    method = pll_jax.method("pll-bc", scaling="global", **case.settings)

    def sweep() -> Any:
        return pll_jax.train(method, train, grid=case.grid, seeds=case.seeds, progress=False)

    jax.clear_caches()  # An earlier case may have compiled the same programs.
    cold, runs = timed(sweep)
    shows_rate = method.settings["model"] == "mlp" and not case.on_gpu
    # A machine's speed drifts, and a peak taken in one slow moment would flatter us.
    repeats = [(timed(sweep)[0], matmul_peaks() if shows_rate else 0) for _ in range(3)]
    warm = min(seconds for seconds, _ in repeats)
    count = runs.finite.size
    print(f"{name}: {count} runs, cold {cold:.2f} s, warm {warm:.3f} s, {warm / count:.3g} s each")
    if shows_rate:
        widths = [data.num_features, *method.settings["hidden"], data.num_classes]
        rate = matmul_work(widths, cut * method.settings["epochs"] * count) / warm
        peaks = np.max([peaks for _, peaks in repeats], axis=0)
        print(
            f"  {rate / 1e9:.0f} GFLOP/s, {rate / peaks.max():.0%} of the matmul peak; big "
            f"matrices reach {peaks[0] / 1e9:.0f} in JAX and {peaks[1] / 1e9:.0f} in PyTorch"
        )

    picked = np.linspace(0, len(runs.settings) - 1, BASELINE_RUNS + 2).round().astype(int)[1:-1]
    predictions = runs.predict_proba(test.features)[picked]
    starts = 1 if len(test) >= 1000 else STARTS_ON_SMALL_DATA
    if starts > 1:
        each = (method.with_settings(**runs.settings[index]) for index in picked)
        repeated = (pll_jax.train(setting, train, seeds=starts) for setting in each)
        predictions = np.stack([again.predict_proba(test.features) for again in repeated])
    ours = (predictions.argmax(axis=-1) == test.labels).mean()
    scale = fit_scaler("global", train.features)
    rows = (scale(train.features), train.candidates)
    agree = True
    for label, threads, options in baselines(case):
        torch.set_num_threads(threads)
        torch.manual_seed(0)
        torch_loop.fit(*rows, method.settings | {"epochs": 1}, **options)
        settings = (method.settings | runs.settings[i] for i in picked.repeat(starts))
        fits = [timed(lambda s=s, o=options: torch_loop.fit(*rows, s, **o)) for s in settings]
        seconds = min(seconds for seconds, _ in fits)
        theirs = np.mean([predict(scale(test.features)) == test.labels for _, predict in fits])
        print(
            f"  PyTorch, {label}: {seconds:.3f} s a run, {seconds * count / warm:.1f} times ours; "
            f"accuracy {theirs:.3f} against our {ours:.3f}",
            flush=True,
        )
        agree &= abs(ours - theirs) <= MOST_ACCURACY_GAP
    return agree


def baselines(case: Case) -> list[tuple[str, int, dict]]:
    """The ways to run the loop. On a CPU the faster of the two is the baseline."""
    if case.on_gpu:
        graph = {"device": "cuda", "as_graph": True}
        return [("eager", CORES, {"device": "cuda"}), ("CUDA graph", CORES, graph)]
    return [("1 thread", 1, {}), (f"{CORES} threads", CORES, {})]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    on_gpu = jax.default_backend() == "gpu"
    torch.backends.cuda.matmul.allow_tf32 = True  # As JAX does by default.
    suited = [name for name, case in CASES.items() if case.on_gpu == on_gpu]
    names = parser.parse_args().cases or suited
    if not set(names) <= set(suited):
        parser.error(f"the cases for this device are {', '.join(suited)}")
    if differing := [name for name in names if not measure(name, CASES[name])]:
        sys.exit(f"The accuracies differ in {', '.join(differing)}, so those times do not compare.")


if __name__ == "__main__":
    main()
