"""Methods for wrong sets and for long tails, beside their bases, on MNIST.

python -m benchmarks.imperfect_sets [STUDY ...] [--out DIR] [--store]

Runs that are in the folder are not repeated. Nothing is tuned: every setting is fixed here.
"""

from typing import Any, NamedTuple

import pll_jax
from benchmarks import _figures

NOISY, CLEAN, LONG_TAILED = "binomial:0.3+noise:0.3", "binomial:0.3", "longtail:50+binomial:0.3"
PLAIN = {"model": "mlp", "hidden": 300, "epochs": 40, "scaling": "global"}
PLAIN |= {"learning_rate": 0.05, "weight_decay": 1e-3}
# The papers' views mirror their images, which digits do not bear.
WITH_VIEWS = PLAIN | {"epochs": 30, "schedule": "cosine", "augment": "shift"}

COLUMNS = {"test accuracy": "accuracy", "training rows' labels": "disambiguation_accuracy"}


class Study(NamedTuple):
    rows: int  # The first so many training images. All 10,000 test images are scored.
    flips: list[str]
    seeds: int
    methods: list[Any]


def _viewed(name: str, **settings: Any) -> Any:
    strong = {"strong": "shift"} if "strong" in pll_jax.method(name).settings else {}
    return pll_jax.method(name, **WITH_VIEWS, **strong, **settings)


def studies() -> dict[str, Study]:
    plain = [pll_jax.method(n, **PLAIN, noise=x) for n in ("proden", "pll-bc") for x in (0, 0.3)]
    noisy = [_viewed("pico"), _viewed("pico", noise=0.3)]
    noisy += [_viewed("alim", noise=0.3), _viewed("pico-plus", noise=0.3)]
    tailed = [_viewed("proden"), _viewed("solar"), _viewed("records", rebalance=0)]
    tailed += [_viewed("records")]
    return {
        "noise": Study(10_000, [NOISY, CLEAN], 2, plain),
        "wrong-sets": Study(3_000, [NOISY], 2, noisy),
        "long-tail": Study(10_000, [LONG_TAILED], 2, tailed),
    }


def _percent(row: dict[str, Any], metric: str) -> str:
    return f"{100 * row[metric]:.1f} ± {100 * row[f'{metric}_std']:.1f}"


def main() -> None:
    parser, known = _figures.parser(__doc__), studies()
    parser.add_argument("names", nargs="*", metavar="STUDY", help=", ".join(known))
    parser.add_argument("--out", default="results/imperfect_sets")
    args = parser.parse_args()
    mnist = pll_jax.load_data("mnist")
    for name in args.names or known:
        study, figures = known[name], _figures.Figures(name.replace("-", "_"), args.store)
        data = mnist.subset(slice(study.rows)).replace(test=mnist.test)
        result = pll_jax.compare(
            data, study.methods, flip=study.flips, seeds=study.seeds, out=f"{args.out}/{name}"
        )
        for row in result.rows:
            scores = {title: _percent(row, metric) for title, metric in COLUMNS.items()}
            figures.add(f"{row['flip']}, {row['label']}", scores)


if __name__ == "__main__":
    main()
