"""How long the commands keep a user waiting, and how many programs they compile.

python -m benchmarks.waiting [DATA]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def run(label: str, arguments: list[str], cache: Path, repeats: int = 1) -> None:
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
    print(f"| {label} | {min(times):.2f} | {compiled} |", flush=True)


def main() -> None:
    data = sys.argv[1] if len(sys.argv) > 1 else "lost"
    print("| command | seconds | programs compiled |")
    with tempfile.TemporaryDirectory() as scratch:
        cache, model = Path(scratch, "cache"), str(Path(scratch, "model.npz"))
        run("--help", ["--help"], cache, repeats=5)
        for label in ("compare, first", "compare, again"):
            run(label, ["compare", data, "--methods", "pll-bc"], cache)
        run("fit", ["fit", data, "--method", "pll-bc", "-o", model], cache)
        for label in ("predict, first", "predict, again"):
            run(label, ["predict", model, data], cache)


if __name__ == "__main__":
    main()
