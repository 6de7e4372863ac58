"""Methods by name. A method's module is imported only when it is asked for."""

import importlib
from typing import Any

from pll_jax.errors import unknown_name, warn
from pll_jax.methods.base import Learner

# name -> "module:attribute" under pll_jax; the attribute is a Learner or its class.
_METHODS = {
    "pll-bc": "methods.pll_bc:PLLBC",
    "pll-bc-avg": "methods.pll_bc:BC_AVG",
    "pll-bc-max": "methods.pll_bc:BC_MAX",
    "naive": "methods.gradient.loss_only:NAIVE",
    "proden": "methods.gradient.loss_only:PRODEN",
    "rc": "methods.gradient.loss_only:RC",
    "cc": "methods.gradient.loss_only:CC",
    "lws": "methods.gradient.loss_only:LWS",
    "dnpl": "methods.gradient.loss_only:DNPL",
    "pp-pll": "methods.pp_pll:PPPLL",
    "pl-knn": "methods.neighbours.pl_knn:PLKNN",
    "pl-svm": "methods.kernel.pl_svm:PLSVM",
    "pl-ecoc": "methods.kernel.pl_ecoc:PLECOC",
    "ipal": "methods.neighbours.ipal:IPAL",
    "pl-leaf": "methods.kernel.pl_leaf:PLLEAF",
    "gm-pll": "methods.neighbours.gm_pll:GMPLL",
    "loo-kernel": "methods.kernel.loo_kernel:LooKernel",
    "loo-linear": "methods.kernel.loo_linear:LooLinear",
    "sure": "methods.kernel.sure:SURE",
    "pl-aggd": "methods.kernel.pl_aggd:PLAGGD",
    "pl-cl": "methods.kernel.pl_cl:PLCL",
    "cavl": "methods.gradient.loss_only:CAVL",
    "pop": "methods.gradient.pop:POP",
    "idgp": "methods.gradient.idgp:IDGP",
    "lwc": "methods.gradient.loss_only:LWC",
    "abs-gce": "methods.gradient.loss_only:ABS_GCE",
    "abs-mae": "methods.gradient.loss_only:ABS_MAE",
    "mcl-exp": "methods.gradient.loss_only:MCL_EXP",
    "mcl-log": "methods.gradient.loss_only:MCL_LOG",
    "clpl": "methods.gradient.loss_only:CLPL",
    "libra": "methods.gradient.loss_only:LIBRA",
    "pll-bc-knn": "methods.gradient.neighbour_mixing:NeighbourMixing",
    "crdpll": "methods.deep.crdpll:CRDPLL",
    "pico": "methods.deep.pico:PiCO",
    "papi": "methods.deep.papi:PaPi",
    "dirk": "methods.deep.dirk:DIRK",
    "able": "methods.deep.able:ABLE",
    "alim": "methods.deep.alim:ALIM",
    "pico-plus": "methods.deep.pico_plus:PiCOPlus",
    "records": "methods.deep.records:RECORDS",
    "solar": "methods.deep.solar:SoLar",
    "crosel": "methods.deep.crosel:CroSel",
    "ill": "methods.deep.ill:ILL",
    "umip": "methods.deep.umip:UMiP",
    "pl-boost": "methods.trees.boost:PLBoost",
    "pl-forest": "methods.trees.forest:PLForest",
    "auto": "methods.auto:Auto",
}
_CAVEATS = {
    "gm-pll": "gm-pll is a reconstruction that was not checked against its authors' code. "
    "Do not quote its results as GM-PLL's.",
}


def method_names() -> tuple[str, ...]:
    """The names that `method` accepts.

    >>> "pp-pll" in pll_jax.method_names()
    True
    """
    return tuple(_METHODS)


def method(name: str, /, **settings: Any) -> Any:
    """The method called `name`, with the given settings in place of its defaults.

    >>> pll_jax.method("pll-bc", epochs=50).settings["epochs"]
    50
    """
    if name not in _METHODS:
        raise unknown_name("method", name, _METHODS)
    if name in _CAVEATS:
        warn(_CAVEATS[name])
    module, attribute = _METHODS[name].split(":")
    entry = getattr(importlib.import_module(f"pll_jax.{module}"), attribute)
    return (entry if isinstance(entry, Learner) else entry()).with_settings(**settings)
