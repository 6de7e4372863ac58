"""`auto` with `noise=auto`, on sets of which a known share lacks the truth.

python -m benchmarks.wrong_sets [--store]

It needs PLL_JAX_DATA. First the estimated share on three draws of every real table, then a whole
fit to digits.
"""

import warnings

import numpy as np

import pll_jax
from benchmarks import _figures
from benchmarks.table_problems import SETS, TABLES, problem
from pll_jax.methods.wrong_sets import wrong_share

SEEDS = (8, 9, 10)
SHARES = (0.0, 0.1, 0.3)
DIGITS, FLIP = 10_000, "binomial:0.3+noise:0.3"


def swapped(data: pll_jax.Dataset, share: float) -> pll_jax.Dataset:
    random, sets = np.random.default_rng(0), data.candidates.copy()
    for row in np.flatnonzero((random.random(len(sets)) < share) & ~sets.all(axis=1)):
        sets[row, [random.choice(np.flatnonzero(~sets[row])), data.labels[row]]] = True, False
    return data.replace(candidates=sets).without_labels()


def main() -> None:
    store = _figures.parser(__doc__).parse_args().store
    figures = _figures.Figures("wrong_shares", store)
    for sets in SETS:
        problems = [problem(name, sets, seed)[0] for name in TABLES for seed in SEEDS]
        for share in SHARES:
            found = [*filter(None, (wrong_share(swapped(x, share)) for x in problems))]
            figures.add(
                f"{sets}, {share:.0%} wrong",
                {
                    "found on": f"{len(found)} of {len(problems)}",
                    "mean estimate where found, %": 100 * np.mean(found) if found else None,
                },
            )

    figures, digits = _figures.Figures("wrong_digits", store), pll_jax.load_data("mnist")
    data = pll_jax.corrupt(digits.subset(np.arange(DIGITS)), FLIP)
    for noise in ("auto", 0):
        with warnings.catch_warnings(action="ignore"):
            model = pll_jax.PartialLabelClassifier(params={"noise": noise})
            model.fit(data.features, data.candidates)
        right = {
            "sets that hold the truth": data.candidates[np.arange(DIGITS), data.labels],
            "training labels": model.transduction_ == data.labels,
            "test digits": model.predict(digits.test.features) == digits.test.labels,
        }
        figures.add(f"noise={noise}", {name: 100 * each.mean() for name, each in right.items()})


if __name__ == "__main__":
    main()
