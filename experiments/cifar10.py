"""CIFAR-10 with generated sets: the methods that use views, beside PLL-BC and true labels.

By default each rival has the recipe of its own paper, which needs a GPU. With --small, all share
one that a CPU can finish.
"""

import dataclasses

from experiments._running import Study, run

_COSINE = {"model": "resnet18", "schedule": "cosine", "rate_warm_up": 0.0, "weight_decay": 1e-3}
_PICO = _COSINE | {"batch_size": 256, "epochs": 800, "learning_rate": 0.01}
_DIRK = _COSINE | {"batch_size": 64, "epochs": 500, "learning_rate": 0.01}
_CRDPLL = _COSINE | {"batch_size": 64, "epochs": 200, "learning_rate": 0.1, "weight_decay": 1e-4}
_WEAK = {"augment": "crop"}

FULL = Study(
    datasets=("cifar10",),
    flips=("binomial:0.1", "binomial:0.3", "binomial:0.5"),
    methods={
        "pll-bc": _PICO | _WEAK | {"temperature": 0.7},
        "proden": _PICO | _WEAK,
        "crdpll": _CRDPLL | {"model": "wrn-28-2", "strong": "auto", "strong_views": 2},
        "pico": _PICO,
        "papi": _PICO | {"epochs": 500, "learning_rate": 0.05},
        "dirk": _DIRK,
        "able": _DIRK,
    },
    protocol="test",
)
# On exact labels, the loss of `cc` is the cross-entropy.
FULL_TRUE_LABELS = dataclasses.replace(FULL, flips=(), methods={"cc": _PICO | _WEAK})

_SMALL = {
    "model": "convnet",
    "batch_size": 64,
    "epochs": 90,
    "schedule": "cosine",
    "learning_rate": 0.02,
    "weight_decay": 1e-3,
}
SMALL = Study(
    datasets=("cifar10-small",),
    flips=("binomial:0.5",),
    methods=dict.fromkeys(("proden", "umip"), _SMALL | _WEAK)
    | dict.fromkeys(("crdpll", "pico", "papi", "dirk", "able", "crosel", "ill"), _SMALL),
    protocol="test",
)
# A control: `pico` and `able` classify the view `simclr`, and `dirk` the view `auto`.
SMALL_VIEWS = dataclasses.replace(
    SMALL, methods={"proden": _SMALL}, vary={"augment": ("simclr", "auto")}
)
SMALL_PLL_BC = dataclasses.replace(
    SMALL, methods={"pll-bc": _SMALL | {"temperature": 0.7}}, vary={"augment": ("crop", "none")}
)
SMALL_TRUE_LABELS = dataclasses.replace(SMALL, flips=(), methods={"cc": _SMALL | _WEAK})
SMALL_STUDIES = (SMALL_PLL_BC, SMALL, SMALL_VIEWS, SMALL_TRUE_LABELS)

if __name__ == "__main__":
    run("cifar10", __doc__, FULL, FULL_TRUE_LABELS, small=SMALL_STUDIES)
