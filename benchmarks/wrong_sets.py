"""`auto` with `noise=auto`, on sets of which a known share lacks the truth.

python -m benchmarks.wrong_sets

It needs PLL_JAX_DATA. First the estimated share on every real table, then a whole fit to digits.
"""

import warnings

import numpy as np

import pll_jax
from benchmarks.table_problems import SETS, TABLES, problem
from pll_jax.engine.driver import Driver
from pll_jax.host.wrong_sets import wrong_share

SEED = 4
SHARES = (0.0, 0.1, 0.3)
DIGITS, FLIP = 10_000, "binomial:0.3+noise:0.3"


def swapped(data: pll_jax.Dataset, share: float) -> pll_jax.Dataset:
    random, sets = np.random.default_rng(0), data.candidates.copy()
    for row in np.flatnonzero((random.random(len(sets)) < share) & ~sets.all(axis=1)):
        sets[row, [random.choice(np.flatnonzero(~sets[row])), data.labels[row]]] = True, False
    return data._with(candidates=sets)._without_labels()


def main() -> None:
    print("| sets | true share | found on | mean estimate where found |\n|---|--:|--:|--:|")
    for sets in SETS:
        problems = [problem(name, sets, SEED)[0] for name in TABLES]
        for share in SHARES:
            found = [*filter(None, (wrong_share(swapped(x, share), Driver()) for x in problems))]
            mean = f"{np.mean(found):.2f}" if found else ""
            print(f"| {sets} | {share} | {len(found)} of {len(problems)} | {mean} |", flush=True)

    digits = pll_jax.load_data("mnist")
    data = pll_jax.corrupt(digits.subset(np.arange(DIGITS)), FLIP)
    held = data.candidates[np.arange(DIGITS), data.labels].mean()
    print(f"\n{FLIP} on {DIGITS:,} digits: {held:.1%} of the sets hold the truth.")
    for noise in ("auto", 0):
        with warnings.catch_warnings(action="ignore"):
            model = pll_jax.PartialLabelClassifier(params={"noise": noise})
            model.fit(data.features, data.candidates)
        labels = np.mean(model.transduction_ == data.labels)
        new = np.mean(model.predict(digits.test.features) == digits.test.labels)
        print(f"noise={noise}: training labels {labels:.1%}, test digits {new:.1%}.", flush=True)


if __name__ == "__main__":
    main()
