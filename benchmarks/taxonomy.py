"""Coarse names: some rows have their class, and the others only the coarsest name above it.

python -m benchmarks.taxonomy [SET...] [--exact SHARE...] [--ways WAY...] [--shuffled | --store]

It needs PLL_JAX_DATA with the folder `taxonomy`, and the extra `benchmarks`.
"""

import itertools
import os
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pll_jax
from benchmarks import _figures

ROWS, NEW_ROWS = 3000, 1500
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SETS = {  # The file, and its names from coarse to fine.
    "clinc150": ("clinc150.csv.gz", ["domain", "intent"]),
    "trec": ("trec.csv", ["coarse", "fine"]),
    "hwu64": ("hwu64.csv", ["scenario", "intent"]),
}
WAYS = ("names", "meaningless names", "fine-tuned")


def problem(name: str, random: np.random.Generator) -> list[pd.DataFrame]:
    """The rows to train on, new ones, and the taxonomy."""
    file, levels = SETS[name]
    table = pd.read_csv(Path(os.environ["PLL_JAX_DATA"], "taxonomy", file))
    table = table.rename(columns=dict(zip(levels, ("coarse", "fine"), strict=True)))
    table["coarse"] = "any " + table.coarse  # Some share their name with a class.
    is_new = table.split == "test" if "split" in table else random.random(len(table)) < 0.15
    rows = table.iloc[random.permutation(np.flatnonzero(~is_new))[:ROWS]]
    return [rows, table[is_new][:NEW_ROWS], table[["coarse", "fine"]].drop_duplicates()]


def measure(name: str, share: float, way: str, seed: int, shuffled: bool) -> dict[str, Any]:
    random = np.random.default_rng(seed)
    rows, new, taxonomy = tables = problem(name, random)
    if way == "meaningless names":
        codes = {fine: f"k{i}" for i, fine in enumerate(random.permutation(taxonomy.fine), 1)}
        rows, new, taxonomy = (each.assign(fine=each.fine.map(codes)) for each in tables)
    is_exact, start = np.arange(ROWS) < share * ROWS, time.process_time()
    given = {
        "text": random.permutation(rows.text) if shuffled else rows.text,
        "candidates": rows.fine.where(is_exact, rows.coarse),
    }
    reading = {"text": "text", "encoder": ENCODER, "taxonomy": taxonomy}
    data = pll_jax.load_data(pd.DataFrame(given), **reading)
    fit = pll_jax.fit(data, seed=seed, fine_tune=way == "fine-tuned")
    seconds, plain = time.process_time() - start, None
    print(fit, file=sys.stderr)
    if is_exact.any():
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))
        model.fit(data.features[is_exact], rows.fine[is_exact])
        unseen = pll_jax.load_data(new[["text"]].assign(candidates=new.coarse), **reading)
        plain = 100 * model.score(unseen.features, new.fine)
    probabilities = fit.predict_proba(new[["text"]])
    return {
        "auto": 100 * np.mean(np.take(data.classes, probabilities.argmax(axis=1)) == new.fine),
        "its mean confidence": 100 * probabilities.max(axis=1).mean(),
        "logistic regression on the exact rows": plain,
        "CPU seconds": seconds,
    }


def main() -> None:
    parser = _figures.parser(__doc__, shuffles="the rows' texts")
    parser.add_argument("sets", nargs="*", default=[*SETS])
    parser.add_argument("--exact", nargs="+", type=float, default=[0, 0.1])
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS[:2])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    figures = _figures.Figures("taxonomy", args.store)
    for name, share, way in itertools.product(args.sets, args.exact, args.ways):
        with warnings.catch_warnings(action="ignore"):
            found = measure(name, share, way, args.seed, args.shuffled)
        figures.add(f"{name}, {share:.0%} exact, {way}", found)


if __name__ == "__main__":
    main()
