"""Time and peak memory of reading a large table, in a new process.

python -m benchmarks.reading [ROWS]

The table has 20 columns: an id, 18 numbers of 17 digits, and the candidates.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

READ = """
import sys, time
began = time.perf_counter()
import pll_jax
rows = len(pll_jax.load_data(sys.argv[1]))
peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
print(f"{rows:,} rows, {time.perf_counter() - began:.1f} s, {int(peak) * 1024 / 1e9:.2f} GB")
"""


def main() -> None:
    rows, rng = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000, np.random.default_rng(0)
    sets = rng.choice(["cat", "fox", "cat or lynx", "not fox", "badger|lynx", "?"], rows)
    numbers = {f"x{i}": rng.normal(size=rows) for i in range(18)}
    table = pa.table({"id": np.arange(rows), **numbers, "candidates": sets})
    with tempfile.TemporaryDirectory() as scratch:
        for name, write in (("table.csv", csv.write_csv), ("table.parquet", parquet.write_table)):
            path = Path(scratch, name)
            write(table, path)
            print(f"{name}, {path.stat().st_size / 1e6:.0f} MB: ", end="", flush=True)
            subprocess.run([sys.executable, "-c", READ, path], check=True)


if __name__ == "__main__":
    main()
