"""How long the commands keep a user waiting, and how many programs they compile.

python -m benchmarks.waiting [DATA] [--store]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import _figures


def run(arguments: list[str], cache: Path, repeats: int = 1) -> dict[str, float]:
    environment = os.environ | {
        "JAX_COMPILATION_CACHE_DIR": str(cache),
        "JAX_EXPLAIN_CACHE_MISSES": "1",
    }
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        command = [sys.executable, "-m", "pll_jax", *arguments]
        log = subprocess.run(command, env=environment, capture_output=True, check=True).stderr
        times.append(time.perf_counter() - began)
    compiled = log.lower().count(b"compilation cache miss")
    return {"seconds": min(times), "programs compiled": compiled}


def main() -> None:
    parser = _figures.parser(__doc__)
    parser.add_argument("data", nargs="?", default="lost")
    args = parser.parse_args()
    data, figures = args.data, _figures.Figures("waiting", args.store)
    with tempfile.TemporaryDirectory() as scratch:
        cache, model = Path(scratch, "cache"), str(Path(scratch, "model.npz"))
        figures.add("--help", run(["--help"], cache, repeats=5))
        for label in ("compare, first", "compare, again"):
            figures.add(label, run(["compare", data, "--methods", "pll-bc"], cache))
        figures.add("fit", run(["fit", data, "--method", "pll-bc", "-o", model], cache))
        for label in ("predict, first", "predict, again"):
            figures.add(label, run(["predict", model, data], cache))


if __name__ == "__main__":
    main()
