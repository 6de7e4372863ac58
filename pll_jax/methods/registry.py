"""Methods by name. A method's module is imported only when it is asked for."""

import importlib
from typing import Any

from pll_jax.errors import unknown_name
from pll_jax.methods.base import Learner

# name -> "module:attribute" under pll_jax.methods; the attribute is a Learner or its class.
_METHODS = {
    "pll-bc": "deep:PLL_BC",
    "pll-bc-avg": "deep:PLL_BC_AVG",
    "pll-bc-max": "deep:PLL_BC_MAX",
    "naive": "deep:NAIVE",
    "proden": "deep:PRODEN",
    "rc": "deep:RC",
    "cc": "deep:CC",
    "lws": "deep:LWS",
    "dnpl": "deep:DNPL",
    "pp-pll": "pp_pll:PPPLL",
    "pl-knn": "pl_knn:PLKNN",
    "pl-svm": "pl_svm:PLSVM",
    "pl-ecoc": "pl_ecoc:PLECOC",
    "ipal": "ipal:IPAL",
    "pl-leaf": "pl_leaf:PLLEAF",
    "gm-pll": "gm_pll:GMPLL",
    "loo-kernel": "loo_kernel:LooKernel",
    "sure": "sure:SURE",
    "pl-aggd": "pl_aggd:PLAGGD",
    "pl-cl": "pl_cl:PLCL",
    "cavl": "deep:CAVL",
    "pop": "pop:POP",
    "idgp": "idgp:IDGP",
    "lwc": "deep:LWC",
    "abs-gce": "deep:ABS_GCE",
    "abs-mae": "deep:ABS_MAE",
    "mcl-exp": "deep:MCL_EXP",
    "mcl-log": "deep:MCL_LOG",
    "clpl": "deep:CLPL",
    "libra": "deep:LIBRA",
    "pll-bc-knn": "neighbour_mixing:NeighbourMixing",
    "auto": "auto:Auto",
}


def method_names() -> tuple[str, ...]:
    """The names that `method` accepts."""
    return tuple(_METHODS)


def method(name: str, /, **settings: Any) -> Any:
    """The method called `name`, with the given settings in place of its defaults.

    >>> method("pll-bc", epochs=50).settings["epochs"]
    50
    """
    if name not in _METHODS:
        raise unknown_name("method", name, _METHODS)
    module, attribute = _METHODS[name].split(":")
    entry = getattr(importlib.import_module(f"pll_jax.methods.{module}"), attribute)
    return (entry if isinstance(entry, Learner) else entry()).with_settings(**settings)
