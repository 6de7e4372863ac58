"""Partial-label learning in JAX. docs/api.md lists what is public."""

import importlib
from typing import TYPE_CHECKING, Any

from pll_jax._version import __version__

if TYPE_CHECKING:
    from pll_jax import augment, data, graph, losses
    from pll_jax.data import Dataset, mask_from_lists
    from pll_jax.engine.keys import train_keys
    from pll_jax.errors import InputError, PLLWarning
    from pll_jax.estimators._classifiers import (
        PartialLabelClassifier,
        PLLBCClassifier,
        PPPLLClassifier,
        load_model,
    )
    from pll_jax.estimators._scorers import covering_scorer, likelihood_scorer
    from pll_jax.fitting.fitted import Fit
    from pll_jax.fitting.pipeline import fit
    from pll_jax.io.loading import load_data
    from pll_jax.methods.gradient.gradient_method import GradientMethod, State
    from pll_jax.methods.gradient.loss_method import LossMethod
    from pll_jax.methods.registry import method, method_names
    from pll_jax.study.comparison import compare
    from pll_jax.study.corruption import corrupt
    from pll_jax.study.report_files import report
    from pll_jax.study.sweep import train

# Imported on first use: JAX and scikit-learn take seconds, and `--help` needs neither.
_HOMES = {
    "Dataset": "data",
    "Fit": "fitting.fitted",
    "GradientMethod": "methods.gradient.gradient_method",
    "InputError": "errors",
    "LossMethod": "methods.gradient.loss_method",
    "PLLBCClassifier": "estimators._classifiers",
    "PLLWarning": "errors",
    "PPPLLClassifier": "estimators._classifiers",
    "PartialLabelClassifier": "estimators._classifiers",
    "State": "methods.gradient.gradient_method",
    "compare": "study.comparison",
    "corrupt": "study.corruption",
    "covering_scorer": "estimators._scorers",
    "fit": "fitting.pipeline",
    "likelihood_scorer": "estimators._scorers",
    "load_data": "io.loading",
    "load_model": "estimators._classifiers",
    "mask_from_lists": "data",
    "method": "methods.registry",
    "method_names": "methods.registry",
    "report": "study.report_files",
    "train": "study.sweep",
    "train_keys": "engine.keys",
}
_SUBMODULES = ("augment", "data", "graph", "losses")
__all__ = [*_HOMES, *_SUBMODULES, "__version__"]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"pll_jax.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"pll_jax.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'pll_jax' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
