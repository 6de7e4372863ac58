"""Long-tailed classes, most rows exact, the others' sets fixed by a dictionary: `auto`'s regret.

python -m benchmarks.long_tails [--seeds N] [--shuffled | --store]

Each of `auto`'s entrants is also fitted alone, with and without `balance`. The best of them
is picked by the true labels of the fresh rows, which `auto` cannot do.
"""

from typing import NamedTuple

import numpy as np

import pll_jax
from benchmarks import _figures

FRESH_ROWS = 4000


class Shape(NamedTuple):
    rows: int
    classes: int
    features: int
    exact: float  # The share of rows with one candidate.
    separation: float  # The classes' centres vary by so much, and their rows by 1.
    overlapping: bool  # Whether each class has a set of its own, or shares it with its members.


SHAPES = {
    "groups": Shape(1800, 20, 12, 0.6, 0.8, False),
    "own sets": Shape(1800, 30, 16, 0.7, 0.8, True),
    "many rows": Shape(6500, 40, 32, 0.61, 0.5, True),
}


def problem(shape: Shape, seed: int) -> tuple[pll_jax.Dataset, pll_jax.Dataset]:
    """Training rows and fresh ones. The k-th class has a share in proportion to k^-1.3."""
    random, classes = np.random.default_rng(seed), shape.classes
    sizes, count = np.arange(1, classes + 1) ** -1.3, shape.rows + FRESH_ROWS
    labels = random.choice(classes, count, p=sizes / sizes.sum())
    centres = shape.separation * random.normal(size=(classes, shape.features))
    features = centres[labels] + random.normal(size=(count, shape.features))
    own, group = np.eye(classes, dtype=bool), random.permutation(classes) // 4
    companions = (random.random(own.shape) + own).argsort(axis=1).argsort(axis=1) < 3
    dictionary = own | companions if shape.overlapping else group[:, None] == group
    sets = np.where(random.random((count, 1)) < shape.exact, own[labels], dictionary[labels])
    data = pll_jax.Dataset(features, sets, labels)
    return data.subset(slice(shape.rows)), data.subset(slice(shape.rows, None))


def measure(shape: Shape, seed: int, shuffled: bool) -> list[float]:
    train, fresh = problem(shape, seed)
    sets = np.random.default_rng(0).permutation(train.candidates) if shuffled else train.candidates

    def accuracy(method: object) -> float:
        model = pll_jax.PartialLabelClassifier(method).fit(train.features, sets)
        return 100 * float(np.mean(model.predict(fresh.features) == fresh.labels))

    auto = pll_jax.method("auto")
    members = [each for x in (auto, auto.with_settings(balance=0)) for each, _ in x.entrants(train)]
    largest = 100 * np.mean(fresh.labels == 0)
    return [accuracy(auto), max(map(accuracy, members)), accuracy("pll-bc"), largest]


def main() -> None:
    parser = _figures.parser(__doc__, shuffles="the sets among the rows")
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), metavar="SHAPE")
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    figures = _figures.Figures("dictionary_sets", args.store)
    for name in args.shapes:
        scores = [measure(SHAPES[name], seed, args.shuffled) for seed in range(1, args.seeds + 1)]
        columns = ("auto", "its best member", "pll-bc", "largest class")
        figures.add(name, dict(zip(columns, np.mean(scores, axis=0), strict=True)))


if __name__ == "__main__":
    main()
