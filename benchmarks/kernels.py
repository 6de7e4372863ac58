"""The routines written for a CPU, each beside the library's form: the first call, and a warm one.

python -m benchmarks.kernels [--rows N]

A routine that has stopped winning should go. On an accelerator, where the library's form is used,
the table shows whether that is still right. --rows sets the size of the search through faiss.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.pp_pll import blobs
from pll_jax._numerics import compiler, linalg, pooling, ranking
from pll_jax.graph import approximate
from pll_jax.losses import _masked as masked

Routine = Callable[[jax.Array], jax.Array]

WARM_CALLS = 10


def milliseconds(function: Callable[..., Any], *arguments: Any) -> float:
    """CPU time on a CPU, where other work disturbs it least; otherwise wall time."""
    clock = time.process_time if compiler.on_cpu() else time.perf_counter
    began = clock()
    jax.block_until_ready(function(*arguments))
    return 1000 * (clock() - began)


def both_forms(title: str, routine: Routine, array: jax.Array) -> None:
    def as_for(backend: str) -> Routine:
        def traced(array: jax.Array) -> jax.Array:
            with mock.patch("jax.default_backend", return_value=backend):
                return routine(array)

        return traced

    side_by_side(title, as_for("cpu"), as_for("gpu"), array)


def side_by_side(title: str, ours: Routine, plain: Routine, array: jax.Array) -> None:
    results = []
    for form, routine in (("for a CPU", ours), ("library", plain)):
        program = compiler.jitted(routine, quick_to_compile=False)
        first = milliseconds(program, array)
        warm = np.median([milliseconds(program, array) for _ in range(WARM_CALLS)])
        print(f"| {title} | {form} | {first:,.0f} | {warm:,.2f} |", flush=True)
        results.append(program(array))
    np.testing.assert_allclose(*results, atol=1e-3)


def pooling_gradients(settings: int, classes: int, batches: int = 20) -> None:
    """PLL-BC's gradient in a sweep, against that of two masked softmaxes."""
    rng = np.random.default_rng(0)
    logits = jax.device_put(rng.standard_normal((batches, settings, classes, 128), np.float32))
    inside = rng.random((classes, 128)).argsort(axis=0) < 2

    def by_softmaxes(z: jax.Array) -> jax.Array:
        within, without = (masked.softmax(z / 0.7, side) for side in (inside, ~inside))
        return (jax.lax.stop_gradient(without - within) * z).sum(axis=0)

    def gradients(gap: Routine) -> Routine:
        of_sweep = jax.vmap(jax.grad(lambda z: jax.nn.softplus(gap(z)).sum()))
        return lambda batches: jax.lax.scan(
            lambda total, z: (total + of_sweep(z), None), jnp.zeros_like(batches[0]), batches
        )[0]

    ours = gradients(lambda z: pooling.pooled_gap(z, inside, 0.7)[0])
    title = f"pooling, {batches} batches of {settings} settings x {classes} classes"
    side_by_side(title, ours, gradients(by_softmaxes), logits)


def approximate_search(rows: int, k: int = 10) -> None:
    """Cell by cell, against faiss's own inverted file with as many cells and probes."""
    import faiss

    points = blobs(rows, features=32, classes=20).features

    def inverted_file() -> None:
        index = faiss.index_factory(points.shape[1], f"IVF{rows // approximate._CELL_ROWS},Flat")
        index.nprobe, index.cp.niter = approximate._PROBES, 5
        index.train(points)
        index.add(points)
        index.search(points, k + 1)

    forms = {"for a CPU": lambda: approximate._search(faiss, points, k), "library": inverted_file}
    for form, search in forms.items():
        print(f"| {k} neighbours of {rows:,} rows | {form} | {milliseconds(search):,.0f} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=60_000, help="0 leaves the search out")
    rows = parser.parse_args().rows
    jax.config.update("jax_enable_compilation_cache", False)

    rng = np.random.default_rng(0)
    points = rng.standard_normal((2048, 64), np.float32)
    matrix = jax.device_put(points @ points.T / 64 + np.eye(2048, dtype=np.float32))
    scores = jax.device_put(rng.standard_normal((5120, 128), np.float32))

    print("| routine | form | first call, ms | warm, ms |\n|---|---|--:|--:|")
    both_forms("inverse Cholesky factor, n = 2,048", linalg.inverse_factor, matrix)
    both_forms("13 largest of 5,120, for 128 queries", lambda x: ranking.largest(x, 13), scores)
    keys = jax.device_put(rng.integers(2**31, size=20_000, dtype=np.uint32))
    both_forms("order of 20,000 keys", ranking.ascending_order, keys)
    pooling_gradients(settings=90, classes=16)
    pooling_gradients(settings=10, classes=219)
    if rows:
        approximate_search(rows)


if __name__ == "__main__":
    main()
