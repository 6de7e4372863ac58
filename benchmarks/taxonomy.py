"""Coarse names: a tenth of the rows has its class, and the others only the coarsest name above it.

python -m benchmarks.taxonomy [--seeds N] [--shuffled | --store]

It needs PLL_JAX_DATA with the folder `taxonomy`, and the extras `benchmarks` and `encoders`.
"""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pll_jax
from benchmarks import _figures

ROWS, EXACT_SHARE = 3000, 0.1
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def problem(name: str, random: np.random.Generator) -> tuple[np.ndarray, pd.DataFrame, np.ndarray]:
    """The features, each row's names from coarse to fine, and which rows are new."""
    folder = Path(os.environ["PLL_JAX_DATA"], "taxonomy")
    if name == "trec":
        table = pd.read_csv(folder / "trec.csv")
        data = pll_jax.load_data(
            table[["text", "fine"]], candidates="fine", text="text", encoder=ENCODER
        )
        return data.features, table[["coarse", "fine"]], (table.split == "test").to_numpy()
    table, levels = pd.read_csv(folder / "anuran.csv.gz"), ["family", "genus", "species"]
    is_new = table.recording.isin(random.permutation(table.recording.unique())[::3]).to_numpy()
    return table.drop(columns=[*levels, "recording"]).to_numpy(), table[levels], is_new


def measure(name: str, seed: int, shuffled: bool) -> list[float]:
    random = np.random.default_rng(seed)
    features, names, is_new = problem(name, random)
    features = random.permutation(features) if shuffled else features
    coarse, fine = names.iloc[:, 0].to_numpy(), names.iloc[:, -1].to_numpy()
    rows = random.permutation(np.flatnonzero(~is_new))[:ROWS]
    exact = rows[: int(EXACT_SHARE * ROWS)]
    labels = np.where(np.isin(rows, exact), fine[rows], coarse[rows])

    ours = pll_jax.PartialLabelClassifier(taxonomy=names.drop_duplicates(), random_state=seed)
    plain = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))
    models = ours.fit(features[rows], labels), plain.fit(features[exact], fine[exact])
    return [100 * np.mean(model.predict(features[is_new]) == fine[is_new]) for model in models]


def main() -> None:
    parser = _figures.parser(__doc__, shuffles="the rows' features")
    parser.add_argument("sets", nargs="*", default=["trec", "anuran"])
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    figures = _figures.Figures("taxonomy", args.store)
    for name in args.sets:
        with warnings.catch_warnings(action="ignore"):
            scores = [measure(name, seed, args.shuffled) for seed in range(args.seeds)]
        ours, plain = np.mean(scores, axis=0)
        figures.add(name, {"auto": ours, "logistic regression on the exact rows": plain})


if __name__ == "__main__":
    main()
