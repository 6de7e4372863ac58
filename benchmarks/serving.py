"""Exported models beside `predict_proba`: how well they agree, and the CPU time of one row.

python -m benchmarks.serving [CASE ...] [--store] [--keep FOLDER]

It needs PLL_JAX_DATA. Fresh rows get further gaps and unseen categories. The graph's time includes
making its input from a dict. With --keep, the models are saved in FOLDER and not fitted again.
"""

import os
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pandas

import pll_jax
from benchmarks import _figures
from benchmarks.table_problems import DESIGN, TRAINING_ROWS, Table, ambiguous_sets

FRESH_ROWS, TIMED_ROWS, SPOILT_SHARE, TOLERANCE = 1000, 50, 0.03, 0.002
TABLES = {name: DESIGN[name] for name in ("ames", "diamonds", "loans", "thyroid")} | {
    "birdstrikes": Table(
        "tables/birdstrikes.csv.gz", "phase_of_flt", ("date", "birds_seen", "birds_struck")
    ),
    "chile": Table("tables/chile.csv", "vote"),
    "flavia": Table("tables/flavia.csv.gz", "species"),
    "hpc": Table("tables/hpc.csv", "duration"),
}
CASES = [*(f"{name}:auto" for name in TABLES), "diamonds:pll-bc"]


def prepared(case: str, folder: Path) -> tuple[Any, pandas.DataFrame]:
    """The model, as loaded from its file, and fresh rows."""
    name, method = case.split(":")
    table, random = TABLES[name], np.random.default_rng(0)
    path = Path(os.environ["PLL_JAX_DATA"], table.file)
    rows = pandas.read_csv(path, keep_default_na=False, na_values=[""])
    labels, classes = pandas.factorize(rows.pop(table.label))
    rows, count = rows.drop(columns=[*table.ignore]), min(TRAINING_ROWS, 2 * len(rows) // 3)
    if not (saved := folder / f"{name}-{method}.model").exists():
        sets = ambiguous_sets(labels[:count], len(classes), "random", random)
        classifier = pll_jax.PartialLabelClassifier(method, classes=[*classes], random_state=0)
        classifier.fit(rows[:count], sets).save(saved)
    fresh, random = rows[count:][:FRESH_ROWS].reset_index(drop=True), np.random.default_rng(1)
    for column in fresh.select_dtypes(exclude="number"):
        fresh[column] = fresh[column].mask(random.random(len(fresh)) < SPOILT_SHARE, "unheard of")
    return pll_jax.load_model(saved), fresh.mask(random.random(fresh.shape) < SPOILT_SHARE)


def milliseconds(predict: Callable[[Any], Any], rows: list[Any]) -> float:
    """For one of the `rows`, once it is warm."""
    predict(rows[0])
    start = time.process_time()
    for row in rows:
        predict(row)
    return 1000 * (time.process_time() - start) / len(rows)


def measure(case: str, folder: Path) -> dict[str, Any]:
    model, fresh = prepared(case, folder)
    model.export(path := folder / "exported.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    types = {"tensor(string)": object, "tensor(float)": np.float32, "tensor(double)": np.float64}
    inputs = {each.name: types[each.type] for each in session.get_inputs()}
    texts = [name for name, kind in inputs.items() if kind is object]
    records = fresh.fillna(dict.fromkeys(texts, "")).to_dict("records")

    def served(rows: list[dict[str, Any]]) -> np.ndarray:
        feed = {name: np.array([row[name] for row in rows], kind) for name, kind in inputs.items()}
        return session.run(["probabilities"], feed)[0]

    errors = abs(served(records) - model.predict_proba(fresh)).max(axis=1)
    lone_rows = [[row] for row in records[:TIMED_ROWS]]
    exported = milliseconds(served, lone_rows)
    # Whichever of a frame and a dict it takes more quickly; the frames are made beforehand.
    frames = [fresh[row : row + 1] for row in range(TIMED_ROWS)]
    own = min(milliseconds(model.predict_proba, rows) for rows in (frames, lone_rows))
    return {
        "rows that agree, %": 100 * np.mean(errors <= TOLERANCE),
        "largest difference": errors.max(),
        "onnxruntime, ms": exported,
        "predict_proba, ms": own,
        "time ratio": exported / own,
        "file, MB": path.stat().st_size / 1e6,
    }


def main() -> None:
    parser = _figures.parser(__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="TABLE:METHOD")
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    args = parser.parse_args()
    figures = _figures.Figures("serving", args.store)
    warnings.simplefilter("ignore", pll_jax.PLLWarning)  # Of the unseen categories.
    with tempfile.TemporaryDirectory() as scratch:
        for case in args.cases:
            figures.add(case, measure(case, args.keep or Path(scratch)))


if __name__ == "__main__":
    main()
