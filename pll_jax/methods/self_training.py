"""Any scikit-learn classifier, trained on one row for each candidate and weighted by belief."""

from __future__ import annotations

import pickle
import uuid
from typing import Any

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from pll_jax import _checks
from pll_jax.data import splits
from pll_jax.data.dataset import Dataset, TrainingSet
from pll_jax.data.scalers import Intake
from pll_jax.errors import InputError
from pll_jax.methods.base import Learner, Params
from pll_jax.methods.beliefs import first_beliefs, relabelled_by
from pll_jax.methods.host import Context, HostMethod
from pll_jax.methods.settings import balance_setting, noise_setting, static

_FOLDS = 3
_FLOOR = 1e-6
_LEAST_BELIEF = 0.05  # Outside its set, for which a row is repeated.


class SelfTraining(HostMethod):
    """Each of `rounds` relabels every row by a copy of `classifier` that was trained without it."""

    classifier: Any = static(default=None)
    fingerprint: str = static(default="")  # Of its parameters, for the keys of runs.
    rounds: int = static(default=2, check=_checks.whole(0))
    balance: float = balance_setting()
    noise: float = noise_setting()

    @classmethod
    def of(cls, classifier: Any) -> SelfTraining:
        last = _last_step(classifier)[1]
        name = type(last).__name__
        if not hasattr(classifier, "predict_proba") or not has_fit_parameter(last, "sample_weight"):
            raise InputError(
                f"{name} cannot learn from candidate sets, which needs `predict_proba`, and "
                "`sample_weight` in `fit`. Choose a classifier that has both."
            )
        fresh = clone(classifier)
        if any(isinstance(part, ColumnTransformer) for part in fresh.get_params().values()):
            raise InputError(
                "The classifier gets rows that are already encoded, so a ColumnTransformer would "
                "pick the wrong columns. Put it outside: make_pipeline(transformer, "
                "PartialLabelClassifier(classifier))."
            )
        try:
            fingerprint = joblib.hash(fresh)
        except pickle.PicklingError:  # It holds a lambda. Its runs are then never reused.
            fingerprint = uuid.uuid4().hex
        return cls(name=" ".join(repr(fresh).split()), classifier=fresh, fingerprint=fingerprint)

    @property
    def model_name(self) -> str:
        return type(_last_step(self.classifier)[1]).__name__

    @property
    def has_user_code(self) -> bool:
        return True

    @property
    def wrapped(self) -> tuple[object, ...]:
        parts = (self.classifier, *self.classifier.get_params().values())
        return tuple(part for part in parts if hasattr(part, "fit"))

    def portable(self) -> Learner:
        raise InputError(
            f"A model file cannot hold a {self.model_name} safely: that needs pickle, which runs "
            "code when it is read. Pickle the estimator yourself, or use 'pl-boost' or 'pl-forest'."
        )

    @property
    def takes_gaps(self) -> bool:  # type: ignore[override]
        return get_tags(self.classifier).input_tags.allow_nan

    def intake(self, data: Dataset) -> Intake:
        intake = super().intake(data)
        return (
            intake if get_tags(self.classifier).input_tags.sparse else intake._replace(form="dense")
        )

    def train(self, rows: TrainingSet, context: Context) -> tuple[Params, np.ndarray]:
        everything, beliefs = splits.whole(len(rows.weights)), first_beliefs(rows)
        folds = splits.at_most_folds(everything, _FOLDS, context.seed, context.groups)
        is_ambiguous = self.noise or np.count_nonzero(beliefs) > len(beliefs)
        for _ in range(self.rounds if folds and is_ambiguous else 0):
            support = np.zeros(beliefs.shape)
            for train, test, _ in folds:
                context.stop()
                params = self._fitted(rows.subset(train), beliefs[train], context.seed)
                support[test] = np.exp(self.predict_from(params, rows.features[test]))
            beliefs = relabelled_by(support, rows, self.noise, self.balance)
        return self._fitted(rows, beliefs, context.seed), beliefs

    def _fitted(self, rows: TrainingSet, beliefs: np.ndarray, seed: int) -> Params:
        row, label = np.nonzero(rows.candidates | (beliefs > _LEAST_BELIEF))
        seen, targets = np.unique(label, return_inverse=True)
        params = {"seen": np.isin(np.arange(beliefs.shape[1]), seen), "classifier": None}
        if len(seen) == 1:  # Many classifiers refuse that.
            return params
        classifier = clone(self.classifier)
        unseeded = (k for k, v in classifier.get_params().items() if v is None)
        classifier.set_params(**{key: seed for key in unseeded if key.endswith("random_state")})
        weights = {_last_step(classifier)[0]: beliefs[row, label] * rows.weights[row]}
        classifier.fit(rows.features[row], targets, **weights)
        return params | {"classifier": classifier}

    def predict_from(self, params: Params, features: Any) -> np.ndarray:
        p = np.full((features.shape[0], len(params["seen"])), _FLOOR)
        if params["classifier"] is None:
            p[:, params["seen"]] = 1
        else:
            p[:, params["seen"]] += params["classifier"].predict_proba(features)
        return np.log(p / p.sum(axis=1, keepdims=True))


def _last_step(classifier: Any, path: str = "") -> tuple[str, Any]:
    """The argument of `fit` that takes the weights, and the classifier that gets them."""
    if not isinstance(classifier, Pipeline):
        return f"{path}sample_weight", classifier
    name, step = classifier.steps[-1]
    return _last_step(step, f"{path}{name}__")
