"""CPU time and peak memory of reading a large table, in a new process.

python -m benchmarks.reading [ROWS] [--against CHECKOUT] [--store]

The table has 20 columns: an id, 18 numbers of 17 digits, and the candidates. A checkout of
the last release is measured in turns with this one. The quicker of two runs counts.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks import _figures

READ = """
import sys, time
import pll_jax
pll_jax.load_data(sys.argv[1])
peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
print(time.process_time(), int(peak) * 1024 / 1e9)
"""


def _costs(path: Path, checkout: Path) -> list[float]:
    printed = subprocess.check_output([sys.executable, "-Wignore", "-c", READ, path], cwd=checkout)
    return [*map(float, printed.split())]


def main() -> None:
    parser = _figures.parser(__doc__)
    parser.add_argument("rows", nargs="?", type=int, default=1_000_000)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    args = parser.parse_args()
    rows, rng, figures = (
        args.rows,
        np.random.default_rng(0),
        _figures.Figures("reading", args.store),
    )
    sets = rng.choice(["cat", "fox", "cat or lynx", "not fox", "badger|lynx", "?"], rows)
    numbers = {f"x{i}": rng.normal(size=rows) for i in range(18)}
    table = pa.table({"id": np.arange(rows), **numbers, "candidates": sets})
    with tempfile.TemporaryDirectory() as scratch:
        for name, write in (("table.csv", csv.write_csv), ("table.parquet", parquet.write_table)):
            path = Path(scratch, name)
            write(table, path)
            checkouts = [Path(__file__).parents[1], *filter(None, [args.against])]
            runs = [[_costs(path, checkout) for checkout in checkouts] for _ in range(2)]
            (seconds, peak), *others = np.min(runs, axis=0)
            line = {"file, MB": path.stat().st_size / 1e6, "seconds": seconds, "peak, GB": peak}
            if others:
                line["time against the last release"] = seconds / others[0][0]
            figures.add(f"{name}, {rows:,} rows", line)


if __name__ == "__main__":
    main()
