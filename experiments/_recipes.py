"""The settings that several experiments of a paper share. A tuple is an axis that is tuned."""

from collections.abc import Iterable

from experiments._running import Grid

_SVM_POOL = (1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3)

# PLL-BC: one recipe for every gradient-trained method.
_SGD = {
    "optimizer": "sgd",
    "momentum": 0.9,
    "epochs": 250,
    "halve_every": 50,
    "learning_rate": (0.001, 0.005, 0.01, 0.05, 0.1),
    "weight_decay": (1e-5, 1e-4, 1e-3),
}
LINEAR = _SGD | {"model": "linear", "batch_size": 128, "scaling": ("standard", "global")}
MLP = _SGD | {
    "model": "mlp",
    "hidden": "300x300x300x300",
    "activation": "relu",
    "batch_size": 256,
    "scaling": "global",
}
MID_GRID = {"weight_decay": 1e-4, "temperature": 0.7}
# The winners of `pll_bc_tuning`.
RATES = {
    "pll-bc": 0.1,
    "rc": 0.1,
    "cc": 0.1,
    "proden": 0.1,
    "lws": 0.1,
    "pll-bc-max": 0.1,
    "pll-bc-avg": 0.1,
    "naive": 0.1,
}
DNPL_IS_CC = {"dnpl": "cc"}  # With the model and the optimiser shared, they are one method.
PLL_BC_SELECTION = {"select": "accuracy", "validation": 0.1}
# These keep their default grids, which choose the scaling.
PLL_BC_CLASSICAL = {"pl-knn": {}, "pl-svm": {"ridge": _SVM_POOL}, "pl-ecoc": {}, "ipal": {}}


def tuned(method: str) -> Grid:
    """The one setting for `method`, as tuned on Fashion. One that was not gets CC's rate."""
    return MID_GRID | {"scaling": "global", "learning_rate": RATES.get(method, RATES["cc"])}


def trained_by(recipe: Grid, names: Iterable[str]) -> dict[str, Grid]:
    """Each method with `recipe`; PLL-BC tunes its temperature as well."""
    temperatures = {"temperature": (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)}
    return {name: {**recipe, **(temperatures if name == "pll-bc" else {})} for name in names}


# PP-PLL: the recommended settings. Only what the paper gives a pool for is tuned.
PP_PLL = {"scaling": "minmax", "rounds": 60, "k": 10, "mu": 1.0, "ridge": 0.005}
PP_PLL_AND_RIVALS = {
    "pp-pll": PP_PLL,
    "pl-leaf": {"scaling": "standard", "k": 10, "c": 10.0, "contrast": 1.0},
    "pl-knn": {"scaling": "minmax", "k": 10},
    "pl-svm": {"scaling": "standard", "ridge": _SVM_POOL},
    "pl-ecoc": {"scaling": "minmax"},
    "gm-pll": {"scaling": "standard", "beta": (0.3, 0.4, 0.5, 0.6, 0.7, 0.8)},
}
PP_PLL_SELECTION = {"select": "accuracy", "validation": 0.2}
