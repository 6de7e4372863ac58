"""`auto` beside a method of each family, on seven labelled sets under each candidate generator."""

import dataclasses

from experiments._running import Study, run

_BRIEF_MLP = {"model": "mlp", "hidden": "256", "epochs": 50, "halve_every": 10}

LARGE = Study(
    datasets=("segment", "letter", "digits", "mnist", "fashion"),
    flips=("binomial:0.3", "pair:0.5", "uniform", "controlled:p=0.7,r=2", "instance:0.4"),
    methods={
        "auto": {},
        "loo-kernel": {},
        "pll-bc": {},
        "proden": _BRIEF_MLP,
        "pll-bc-knn": {},
        "pp-pll": {},
        "pl-knn": {},
        "ipal": {},
        "sure": {},
        "pl-aggd": {},
    },
    protocol="test",
    train_rows=1000,
    validation=0.2,
)
SMALL = dataclasses.replace(LARGE, datasets=("glass", "ecoli"), protocol="cv5", train_rows=None)

if __name__ == "__main__":
    run("generated", __doc__, LARGE, SMALL)
