"""The scikit-learn face of the library; docs/estimators.md describes it."""

from pll_jax.estimators._classifiers import (
    PartialLabelClassifier,
    PLLBCClassifier,
    PPPLLClassifier,
    load_model,
)
from pll_jax.estimators._scorers import covering_scorer, likelihood_scorer

__all__ = [
    "PLLBCClassifier",
    "PPPLLClassifier",
    "PartialLabelClassifier",
    "covering_scorer",
    "likelihood_scorer",
    "load_model",
]
