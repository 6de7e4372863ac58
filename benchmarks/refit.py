"""`fit --like` against a new `auto` fit, on a table that has grown by a quarter: time and accuracy.

python -m benchmarks.refit [TABLE ...] [--store]
"""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import pll_jax
from benchmarks import _figures
from benchmarks.table_problems import problem


def fitted(name: str, share: float, like: Path | None, output: Path) -> tuple[float, float]:
    """CPU seconds, and the accuracy on fresh rows."""
    fit, (data, fresh) = pll_jax.fit, problem(name, "random", 0)
    data = data.subset(slice(int(share * len(data)))).without_labels()
    began = time.process_time()
    (result := fit(data, like=like, progress=False)).save(output)
    seconds = time.process_time() - began
    return seconds, 100 * np.mean(result.predict_proba(fresh).argmax(axis=1) == fresh.labels)


def main() -> None:
    parser = _figures.parser(__doc__)
    parser.add_argument("tables", nargs="*", default=["letter", "thyroid-diagnosis", "segment"])
    args = parser.parse_args()
    figures, context = _figures.Figures("refit", args.store), multiprocessing.get_context("spawn")
    # A process for each fit, so that all start cold.
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool,
    ):
        old, new = Path(scratch, "old.model"), Path(scratch, "new.model")
        for name in args.tables:
            jobs = ((0.8, None, old), (1, None, new), (1, old, new))
            _, anew, like = (pool.submit(fitted, name, *job).result() for job in jobs)
            times = {"auto, s": anew[0], "like, s": like[0], "times as quick": anew[0] / like[0]}
            figures.add(name, times | {"auto, accuracy": anew[1], "like, accuracy": like[1]})


if __name__ == "__main__":
    main()
