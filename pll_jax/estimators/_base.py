"""All that the estimators share but their parameters."""

from __future__ import annotations

import abc
import dataclasses
import numbers
import os
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from pll_jax import _checks
from pll_jax.data.candidates import checked_candidates
from pll_jax.data.dataset import Dataset
from pll_jax.data.id_groups import id_groups
from pll_jax.engine.driver import Driver
from pll_jax.errors import InputError
from pll_jax.estimators import _frames
from pll_jax.estimators._said import as_typed, given_taxonomies, ids_of, leaf_sets, training_votes
from pll_jax.estimators._scorers import covering_scorer
from pll_jax.estimators._targets import class_array, mask_over, training_mask
from pll_jax.estimators._weights import checked_weights, weighted
from pll_jax.fitting.model import Model
from pll_jax.fitting.model_file import write_model
from pll_jax.fitting.pipeline import fit_settings
from pll_jax.fitting.selection import Selection
from pll_jax.io.labels.sets import Said
from pll_jax.io.labels.taxonomy import Taxonomy, finest_sure, with_first_fitting
from pll_jax.io.layout import Layout
from pll_jax.io.opening import is_frame
from pll_jax.io.options import ReadOptions
from pll_jax.io.source import source_of
from pll_jax.io.tables.dicts import records_of
from pll_jax.methods.base import Learner

_ARRAYS: dict[str, Any] = {
    "accept_sparse": "csr",
    "ensure_all_finite": "allow-nan",
    "allow_nd": True,
}


class BaseClassifier(ClassifierMixin, BaseEstimator, abc.ABC):
    """A classifier that learns from candidate sets.

    Attributes:
        classes_: (q,) class names, in the order of the columns of `predict_proba`.
        label_distributions_: (n, q) for each training row, a distribution over its candidates.
        transduction_: (n,) the most likely label of each training row.
        voters_: For each voter, the share of their votes that those labels call right.
        fit_: The `Fit`. A pickle leaves it out.
    """

    classes: Any
    random_state: Any
    _lineages: tuple[tuple[str, ...], ...] = ()

    @abc.abstractmethod
    def _learner(self) -> Learner:
        """The method, with this estimator's parameters as its settings."""

    def _reading(self) -> ReadOptions:
        """Which columns hold texts or images, and their encoders."""
        return ReadOptions()

    def fit(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
        votes: Any = None,
    ) -> Self:
        """Train on (n, d) features.

        Args:
            X: An array or a sparse matrix, with NaN for gaps; (n, height, width[, channels])
                images; a pandas or polars frame, which may also hold text, categories and dates; or
                a list of texts or of image paths.
            y: An (n, q) mask of 0/1 or booleans, dense, sparse or a frame; or one collection of
                labels per row; or plain labels. None, NaN or a stray -1 marks an unlabelled row.
            groups: One value per row. When rows are held out, a group stays together. By default
                rows are grouped by a frame's ids that repeat.
            sample_weight: How much each row counts. Only the proportions matter.
            votes: In place of `y`: (n, q) counts or shares; (n, voters) labels, with -1 for no
                vote; or a frame or a file as `--votes` takes, whose ids are an id column or the
                index of `X`, or else row numbers from 0.

        >>> clf.fit(X, y).classes_.tolist()
        ['cat', 'fox', 'lynx']
        """
        learner, rule = self._learner(), Selection(seed=self._seed())
        options, cells = self._reading(), _frames.cells_of(X)
        needs_encoding = bool(cells) or _frames.needs_encoding(X) or options != ReadOptions()
        if needs_encoding and not (cells or is_frame(X)):
            raise InputError(
                "With `text`, `images` or `encoder`, X must be a frame, or a list of texts or of "
                "image paths. Give one of those, or leave these parameters out."
            )
        features = validate_data(self, X, skip_check_array=needs_encoding, **_ARRAYS)
        taxonomy, (candidates, classes, voted) = with_first_fitting(
            given_taxonomies(getattr(self, "taxonomy", None), self.classes),
            lambda taxonomy: (taxonomy, self._said(X, y, votes, taxonomy)),
        )
        ids, layout = ids_of(X), None
        if groups is None and all(len(each) == len(candidates) for each in ids.values()):
            groups = id_groups(ids, candidates).groups
        if voted and is_frame(X) and voted.key in X.columns:  # It only says whose votes they are.
            X, needs_encoding = X[[name for name in X.columns if name != voted.key]], True
        if cells:
            features, layout = _frames.learn_cells(cells, getattr(X, "name", None), options)
        elif needs_encoding:
            features, layout = _frames.learn_frame(X, candidates, options)
        data = Dataset(features, candidates, classes=classes, groups=groups, allow_missing=True)
        data = data.replace(
            word_spans=layout.word_spans if layout else (), votes=voted and voted.votes
        )
        if taxonomy and self.classes is None:
            data = data.with_named_classes()
        self._lineages = taxonomy.lineages(data.classes) if taxonomy else ()
        if is_frame(X) and isinstance(features, np.ndarray) and not needs_encoding:
            columns = dict(zip(map(str, X.columns), features.T, strict=True))
            _frames.check_leaks(columns, data.candidates)

        self._layout = layout
        source = dataclasses.replace(source_of(data), layout=self._whole_layout)
        part = _frames.with_content(source, X).dataset
        rows = np.arange(len(data))
        if sample_weight is not None:
            weights = checked_weights(sample_weight, len(data))
            part, rows = weighted(part, weights, learner.takes_weights)
        # `auto` holds rows out anyway. Any other method trains once.
        held_out_rows = None if learner.name == "auto" else 0
        self.fit_ = fit = fit_settings([learner], part, rule, Driver(progress=False), held_out_rows)
        self._model, self.classes_ = fit.model, class_array(fit.model.classes)
        self._layout = layout and source_of(fit.data).layout  # Training may change its encoder.
        self.label_distributions_ = fit.model.widened(fit.label_distributions, data, rows)
        self.transduction_ = self.classes_[self.label_distributions_.argmax(axis=1)]
        self.voters_ = {each.name: each.reliability for each in fit.voters}
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Without `fit_`, which holds the training rows."""
        return {key: value for key, value in super().__getstate__().items() if key != "fit_"}

    def _said(
        self, X: Any, y: Any, votes: Any, taxonomy: Taxonomy | None
    ) -> tuple[np.ndarray, tuple[Any, ...], Said | None]:
        """The candidates, their classes, and the votes that they are the union of."""
        if votes is not None and y is not None:
            raise InputError("Both y and votes are given. Give one; y could be one more voter's.")
        if votes is not None:
            count = X.shape[0] if hasattr(X, "shape") else len(X)
            voted = training_votes(votes, X, count, self.classes, taxonomy)
            return voted.mask, voted.classes, voted
        classes = self.classes
        if taxonomy and y is not None:
            classes = as_typed(taxonomy.classes) if classes is None else classes
            y = leaf_sets(y, taxonomy, classes)
        return *training_mask(y, classes), None

    @property
    def _taxonomy(self) -> Taxonomy | None:
        return Taxonomy(self._lineages) if self._lineages else None

    def predict_proba(self, X: Any, candidates: Any = None) -> np.ndarray:
        """(m, q) probabilities; with `candidates`, in any form of `y`, within each row's set.

        `X` is as in `fit`. For a model of a table it may also be a dict or a list of dicts.

        >>> clf.predict_proba(X[:2]).shape
        (2, 3)
        """
        check_is_fitted(self, "classes_")
        return self._model.predict_proba(self._features(X), self._mask(candidates))

    def calibrate(self, X: Any, y: Any) -> Self:
        """Calibrate on the (m,) exact labels `y` of random rows that it was not trained on.

        This replaces any earlier checked rows.

        >>> clf.calibrate(X + 0.01, ["cat", "lynx", "fox"] * 10).calibration_
        'checked'
        """
        check_is_fitted(self, "classes_")
        unseen, truth = self._model.uncalibrated(self._features(X)), self._mask(y)
        if truth is None or len(truth) != len(unseen):
            raise InputError(f"X has {len(unseen)} rows. Give one label for each.")
        if (vague := np.flatnonzero(truth.sum(axis=1) > 1)).size:
            raise InputError(f"Row {vague[0]} has several labels. Give each row its true one.")
        calibration = self._model.calibration.with_sample(unseen, truth)
        self._model = dataclasses.replace(self._model, calibration=calibration)
        return self

    def predict_set(self, X: Any, coverage: float = 0.9, candidates: Any = None) -> np.ndarray:
        """(m, q) booleans: for each row, classes that hold its label with the chance `coverage`.

        With `candidates`, in any form of `y`, only those are kept. A set may be empty.

        >>> clf.predict_set(X[:2], coverage=0.9).shape
        (2, 3)
        """
        check_is_fitted(self, "classes_")
        coverage = _checks.convert("coverage", coverage, _checks.proper_fraction)
        return self._model.predict_set(self._features(X), coverage, self._mask(candidates))

    @property
    def calibration_(self) -> str:
        """What the probabilities are calibrated on: none, sets, singles, votes or checked."""
        check_is_fitted(self, "classes_")
        return self._model.calibration.kind

    def _mask(self, y: Any) -> np.ndarray | None:
        if y is None:
            return None
        y = leaf_sets(y, self._taxonomy, self._model.classes)
        return checked_candidates(mask_over(y, self._model.classes, refuse_others=True))[0]

    def predict(self, X: Any, candidates: Any = None, *, sure: float | None = None) -> np.ndarray:
        """(m,) the most likely class of each row; with `candidates`, of those in its set.

        With `sure`, it is the finest name of the taxonomy that has this probability, or "?".

        >>> clf.predict(X[:3]).tolist()
        ['cat', 'lynx', 'fox']
        """
        probabilities = self.predict_proba(X, candidates)
        if sure is None:
            return self.classes_[probabilities.argmax(axis=1)]
        lineages = Layout(taxonomy=self._lineages).lineages(self.classes_)
        names, _ = finest_sure(
            probabilities, lineages, _checks.convert("sure", sure, _checks.fraction)
        )
        typed = {str(name): name for name in self._model.classes}
        return np.fromiter((typed.get(name, name) for name in names), object, len(names))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of predictions for (m, d) rows that lie in their sets; see `covering_scorer`.

        >>> clf.score(X, y)
        1.0
        """
        check_is_fitted(self, "classes_")
        return covering_scorer(self, X, y, sample_weight)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, for `load_model` and `pll-jax predict`.

        >>> clf.save("animals.model")
        """
        check_is_fitted(self, "classes_")
        history = self.fit_.history() if hasattr(self, "fit_") else None
        write_model(path, self._model, self._whole_layout, history)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the model as ONNX, as `pll-jax export` does. It needs the extra `onnx`.

        >>> clf.export("animals.onnx")
        """
        check_is_fitted(self, "classes_")
        from pll_jax.fitting.export.onnx_file import export_model

        export_model(path, self._model, self._whole_layout)

    @property
    def _whole_layout(self) -> Layout:
        """Also of a frame of numbers, which needed none, and with the taxonomy."""
        layout = self._layout or Layout.from_names(getattr(self, "feature_names_in_", ()))
        return dataclasses.replace(layout, taxonomy=self._lineages)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        return tags

    def _seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return _checks.convert("random_state", self.random_state, _checks.whole(0)) % 2**31
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _adopt(self, model: Model, layout: Layout) -> None:
        """Take on the model in a file."""
        self._model, self._layout, self.classes_ = model, layout, class_array(model.classes)
        self._lineages = layout.taxonomy
        self.n_features_in_ = len(layout.columns) or model.num_features
        if layout.columns:
            self.feature_names_in_ = np.array([column.name for column in layout.columns], object)

    def _features(self, X: Any) -> Any:
        """Frames and dicts are matched to the layout by name; an array holds the features."""
        if records := records_of(X, self._whole_layout):
            return _frames.frame_features(records, self._whole_layout)
        if self._layout and _frames.has_content(self._layout):
            if cells := _frames.cells_of(X):
                return _frames.cell_features(cells, self._layout)
            if is_frame(X):
                return _frames.frame_features(X, self._layout)
            if isinstance(X, str | os.PathLike):
                raise InputError("X is a single text or path. Put it in a list.")
        if self._model.members[0].scaler.image_shape:  # scikit-learn would count their height.
            return check_array(X, **_ARRAYS)
        if self._layout is None:
            return validate_data(self, X, reset=False, **_ARRAYS)
        if is_frame(X) and self._layout.columns:
            names = list(X.columns)
            own = [*map(str, names)] == [column.name for column in self._layout.columns]
            is_encoded = names == self._layout.feature_names and not _frames.needs_encoding(X)
            if not is_encoded and (own or any(isinstance(name, str) for name in names)):
                return _frames.frame_features(X, self._layout)
        features = check_array(X, **_ARRAYS)
        if features.shape[1] == len(self._layout.columns) != self._model.num_features:
            return _frames.array_features(features, self._layout)
        return features
