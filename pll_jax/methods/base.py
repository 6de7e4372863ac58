"""The protocol that every method follows: a frozen pytree of settings with pure functions.

The driver calls, for each split,

    shared = prepare(key, data)                          once for all settings with equal statics
    state = init(key, data, shared)
    state, metrics = step(key, index, state, data, shared)      for index in range(steps)
    disambiguate(state, data, shared)
    predict(export(state, data, shared), features)

All but `prepare` are traced, with the `traced` settings as JAX scalars. `data` is scaled and
padded, and has no true labels.
"""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from pll_jax._checks import convert
from pll_jax._numerics.arrays import namespace
from pll_jax._numerics.blocks import PREDICTION_ROWS
from pll_jax.data.dataset import Dataset, TrainingSet
from pll_jax.data.features import columns_with_gaps
from pll_jax.data.scalers import Intake, Scaler, fit_scaler
from pll_jax.errors import unknown_name
from pll_jax.methods.settings import Pytree, scaling_setting, static

Grid = Mapping[str, Sequence[Any]]
Metrics = dict[str, jax.Array]
Params = dict[str, Any]  # Nested dicts of arrays with text keys, so that a model file holds them.

# No class gets less than this from `log_probabilities`, so likelihoods stay finite.
_FLOOR = 1e-6


class Footprint(NamedTuple):
    """Peak bytes needed beyond the data: once per split, and for each setting trained at once."""

    shared: int
    per_run: int


class Learner(Pytree):
    """A name with checked settings: a `Method`, which is compiled, or a `HostLearner`."""

    name: str = static(default="method")
    pinned: frozenset[str] = static(default=frozenset())  # Set by the user, so never tuned.

    # Up to so many rows, `predict` is given NumPy arrays and is not compiled.
    numpy_rows: ClassVar[float] = 0
    # If not, rows are repeated in proportion to their weights.
    takes_weights: ClassVar[bool] = False
    # If not, the scaler fills them in.
    takes_gaps: ClassVar[bool] = False

    def __init__(self, **given: Any) -> None:
        defaults = {field.name: field.default for field in dataclasses.fields(self)}  # type: ignore[arg-type]
        inner = defaults.keys() - self._field_converters()
        vars(self).update(defaults, **{key: given.pop(key) for key in inner & given.keys()})
        self._configure(given)

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting's key and value."""
        return {key: getattr(self, key) for key in self._field_converters()}

    @property
    def plain_settings(self) -> dict[str, Any]:
        """The settings as JSON holds them. Code, such as a user's module, is given by its name."""
        return {key: plain_value(value) for key, value in self.settings.items()}

    def with_settings(self, **settings: Any) -> Self:
        """A copy with these settings, checked. `compare` does not tune a setting given here."""
        other = self._replace()
        other._configure(settings)
        return other

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{k}={v!r}' for k, v in self.settings.items())})"

    def _configure(self, settings: Mapping[str, Any]) -> None:
        """Check and take `settings`. Only for an object that is still being made."""
        converters = self._converters()
        for key in settings:
            if key not in converters:
                raise unknown_name(f"{self.name} setting", key, converters)
        checked = {key: convert(key, value, converters[key]) for key, value in settings.items()}
        vars(self).update(self._as_fields(checked), pinned=self.pinned | set(settings))

    def _field_converters(self) -> dict[str, Callable[[Any], Any]]:
        checks = {field.name: field.metadata.get("check") for field in dataclasses.fields(self)}  # type: ignore[arg-type]
        return {key: check for key, check in checks.items() if check}

    def _converters(self) -> dict[str, Callable[[Any], Any]]:
        return self._field_converters()

    def _as_fields(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return dict(settings)

    def _replace(self, **fields: Any) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self), **fields)
        return other

    @property
    def has_user_code(self) -> bool:
        """Whether a setting holds code from outside this package, such as a loss or a network."""
        return False

    @property
    def idle_settings(self) -> dict[str, str]:
        """The keys that have no effect, each with the setting that would give it one."""
        return {}

    def intake(self, data: Dataset) -> Intake:
        """How it takes the rows of `data`."""
        return Intake()

    def scaler_for(self, data: Dataset, features: Any) -> Scaler:
        """A scaler fitted to `features`, the training rows of `data`."""
        # Those of all rows, so that every split has the same width.
        flagged = columns_with_gaps(data.features) if data.allow_missing else np.zeros(0, int)
        kind = getattr(self, "scaling", "none")
        intake = self.intake(data)
        return fit_scaler(kind, features, intake, flagged, data.image_shape, data.word_spans)

    def count_runs(self, data: Dataset) -> int:
        """The most models that one fit to `data` trains."""
        return 1

    def portable(self) -> Learner:
        """A registered method that predicts as this one does, for a model file to name."""
        return self

    def default_grid(self) -> Grid:
        """The small grid that `compare` and `fit` tune unless told otherwise."""
        return {}

    @property
    def model_name(self) -> str:
        """What a table calls the model: linear, mlp, kernel, neighbours, trees."""
        return "linear"


class Method(Learner, abc.ABC):
    """A learning method with its settings. Get one from `pll_jax.method` or `LossMethod`."""

    scaling: str = scaling_setting(default="standard")  # The driver applies it.

    # Whether vmap over settings merges matmuls. If not, a CPU trains them one after another.
    merges_settings: ClassVar[bool] = False
    # Whether a run that is not `settled` after its last step deserves a warning.
    expects_to_settle: ClassVar[bool] = False
    # Whether, on few rows, a CPU should trade some speed for a quicker compilation.
    compiles_lightly: ClassVar[bool] = False

    @property
    def prediction_rows(self) -> int:
        """The most that are predicted at once."""
        return PREDICTION_ROWS

    @property
    def steps(self) -> int:
        """The most calls of `step`: epochs, or alternations."""
        return 0

    @property
    def is_slow_in_loops(self) -> bool:
        """Whether a CPU should have each part of a step called from the host.

        Such a method has `parts`, `take_part` and `end_step`, which together make its `step`.
        """
        return False

    def for_tracing(self) -> Self:
        """A copy without the fields that only the host reads, so that they cause no compilation."""
        return self._replace(scaling="none", pinned=frozenset())

    def memory_for(self, data: Dataset, rows: int) -> Footprint:
        """The memory needed. The driver splits a study by it, and refuses what cannot fit."""
        return self.footprint(rows, data.num_features, data.num_classes)

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        """`memory_for`, where these sizes tell all."""
        return Footprint(shared=0, per_run=32 * (rows + features) * classes)

    def prepare(self, key: jax.Array, data: TrainingSet) -> Any:
        """What all settings share on a split, such as a graph or a kernel.

        It may read static settings only. It is not traced: it may use NumPy, call jitted
        functions and raise `UnsuitableDataError`. The shapes it returns must depend only on the
        shapes of `data`.
        """
        return None

    def prepare_held_out(self, data: TrainingSet, features: Any) -> Any:
        """What `predict` gets in place of a split's held-out rows. It is not traced either."""
        return features

    @abc.abstractmethod
    def init(self, key: jax.Array, data: TrainingSet, shared: Any) -> Any:
        """The state before the first step: a pytree of numeric arrays."""

    def step(
        self, key: jax.Array, index: jax.Array, state: Any, data: TrainingSet, shared: Any
    ) -> tuple[Any, Metrics]:
        """One epoch or alternation, and its scalars for the history."""
        return state, {}

    def settled(self, state: Any) -> jax.Array | bool:
        """Whether further steps can be skipped. Write `~(change > tol)`, so that NaN stops."""
        return False

    @abc.abstractmethod
    def disambiguate(self, state: Any, data: TrainingSet, shared: Any) -> jax.Array:
        """(n, q) beliefs about the training rows, zero where a class has no evidence."""

    @abc.abstractmethod
    def export(self, state: Any, data: TrainingSet, shared: Any) -> Params:
        """Just what prediction needs. A run counts as diverged unless all of it is finite."""

    @abc.abstractmethod
    def predict(self, params: Params, features: jax.Array) -> jax.Array:
        """(m, q) log-probabilities of scaled rows, each independent of the other rows."""

    def predict_within(
        self, params: Params, features: jax.Array, candidates: jax.Array
    ) -> jax.Array:
        """As `predict`, for rows whose non-empty candidate sets are known; -inf outside them."""
        return self.predict_both(params, features, candidates)[1]

    def predict_both(
        self, params: Params, features: jax.Array, candidates: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """`predict` and `predict_within`, which share most of their work."""
        log_p = self.predict(params, features)
        scores = jnp.maximum(log_p, jnp.finfo(jnp.float32).min / 2)
        return log_p, jax.nn.log_softmax(scores, where=candidates)


def log_probabilities(scores: jax.Array) -> jax.Array:
    """Log-probabilities from votes or a regressor's outputs: clip at 0 and normalise.

    The floor is highest for the best class, so a row with no positive score keeps its ranking.
    """
    xp = namespace(scores)
    ranks = xp.exp(scores - scores.max(axis=-1, keepdims=True))
    weights = xp.maximum(scores, 0) + _FLOOR * (1 + ranks / ranks.sum(axis=-1, keepdims=True))
    return xp.log(weights / weights.sum(axis=-1, keepdims=True))


def plain_value(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, tuple | list):
        return [plain_value(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    if dataclasses.is_dataclass(value):  # A flax module.
        names = (f.name for f in dataclasses.fields(value) if f.name not in ("parent", "name"))
        fields = ", ".join(f"{name}={plain_value(getattr(value, name))}" for name in names)
        return f"{type(value).__name__}({fields})"
    return getattr(value, "__name__", type(value).__name__)
