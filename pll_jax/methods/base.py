"""The protocol that every method follows: a frozen pytree of settings with pure functions.

    state = method.init(key, features, candidates)
    state, metrics = method.step(key, state, features, candidates)      `method.steps` times
    method.predict(state, new_features)
    method.disambiguate(state, features, candidates)

Users and the driver call the same functions. They check shapes, count steps and skip those of a
run that has settled. A subclass writes the mathematics, in hooks of the same names with a leading
underscore, whose `state` is only what it learns.
"""

from __future__ import annotations

import abc
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from pll_jax._jax import jax, jit, jnp
from pll_jax._numerics.arrays import namespace, with_dtypes_of
from pll_jax._numerics.blocks import PREDICTION_ROWS, map_blocks
from pll_jax._numerics.branches import only_if
from pll_jax.data.dataset import Dataset, TrainingSet
from pll_jax.data.features import columns_with_gaps
from pll_jax.data.scalers import Intake, Scaler, fit_scaler
from pll_jax.errors import InputError
from pll_jax.methods.settings import Configured, scaling_setting, static
from pll_jax.methods.state import MethodState, Shapes, checked_rows, shapes_of

Grid = Mapping[str, Sequence[Any]]
Metrics = dict[str, "jax.Array"]
Params = dict[str, Any]  # Nested dicts of arrays with text keys, so that a model file holds them.

# No class gets less than this from `log_probabilities`, so likelihoods stay finite.
_FLOOR = 1e-6

# Compiled once for a loop in Python; within a larger program, traced as if it were not jitted.
jit_inline = functools.partial(jit, inline=True)


class Footprint(NamedTuple):
    """Peak bytes needed beyond the data: once per split, and for each setting trained at once."""

    shared: int
    per_run: int


class Learner(Configured):
    """What can be fitted: a `Method`, which is compiled; a `HostMethod`; or `auto`."""

    # What a table calls the model. A property may take its place.
    model_name: ClassVar[Any] = "linear"
    # If so, it is not traced, and has `train`.
    on_host: ClassVar[bool] = False
    # Up to so many rows, `predict_from` is given NumPy arrays and is not compiled.
    numpy_rows: ClassVar[float] = 0
    # If not, rows are repeated in proportion to their weights.
    takes_weights: ClassVar[bool] = False
    # If not, the scaler fills them in.
    takes_gaps: ClassVar[bool] = False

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

    def memory_for(self, data: Dataset, rows: int) -> Footprint:
        """The memory needed. The driver splits a study by it, and refuses what cannot fit."""
        return self.footprint(rows, data.num_features, data.num_classes)

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        """`memory_for`, where these sizes tell all."""
        return Footprint(shared=0, per_run=32 * (rows + features) * classes)

    def rows_within(self, seconds: float, data: Dataset) -> float:
        """Its cost: how many rows like those of `data` one core trains it on in this time."""
        return math.inf

    def for_one_core(self, rows: int) -> Self:
        """The form of it that is done soonest with a single fit to so many rows on a CPU."""
        return self

    def portable(self) -> Learner:
        """A registered method that predicts as this one does, for a model file to name."""
        return self

    def default_grid(self) -> Grid:
        """The small grid that `compare` and `fit` tune unless told otherwise."""
        return {}


class Method(Learner, abc.ABC):
    """A learning method with its settings. Get one from `pll_jax.method` or `LossMethod`.

    It has a `name`, a dict of `settings`, and the number of `steps` in a whole run.

    >>> bc, key = pll_jax.method("pll-bc", epochs=5), jax.random.key(0)
    >>> x, candidates = jnp.eye(4), jnp.array([[1, 1, 0], [0, 1, 1], [1, 0, 0], [0, 0, 1]])
    """

    scaling: str = scaling_setting(default="standard")  # The driver applies it.
    code_digest: str = static(default="")  # Of the user's code, so that an edit is traced anew.

    # The traced settings that `prepare` reads. Runs that differ in them do not share its result.
    prepare_reads: ClassVar[tuple[str, ...]] = ()
    # Whether it needs all its (n, d) rows at once, and keeps them in its state to predict.
    keeps_rows: ClassVar[bool] = True
    # Whether vmap over settings merges matmuls. If not, a CPU trains them one after another.
    merges_settings: ClassVar[bool] = False
    # Whether a run that is not `settled` after its last step deserves a warning.
    expects_to_settle: ClassVar[bool] = False
    # Whether, on little work, a CPU should trade some speed for a quicker compilation.
    compiles_lightly: ClassVar[bool] = False

    @jit_inline
    def init(
        self,
        key: jax.Array,
        features: Any,
        candidates: Any,
        *,
        weights: Any = None,
        evidence: Any = None,
        prepared: Any = None,
    ) -> MethodState:
        """The state before the first step.

        Args:
            features: (n, d) rows, or for a network (n, height, width, channels) images. They are
                used as they are: the setting `scaling` is applied by `train` and `compare`.
            candidates: An (n, q) mask of any dtype. A row without a candidate is padding.
            weights: (n,) with a mean of 1, for a network or `loo-kernel`.
            evidence: (n, q) from 0 to 1: how likely each class makes what was said about the row.
                It is for the methods that have the setting `noise`.
            prepared: The `state.prepared` of an earlier run on these rows, so that its graph or
                kernel is not found again.

        >>> state = bc.init(key, x, candidates)
        """
        data = self._rows(features, candidates, weights, evidence)
        prepared = self.prepare(key, data) if prepared is None else prepared
        # A weakly typed leaf would change type in the first step, and compile a second one.
        learnt = jax.tree.map(
            lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), self._init(key, data, prepared)
        )
        return self.state_of(jnp.int32(0), learnt, prepared, data)

    @jit_inline
    def step(
        self,
        key: jax.Array,
        state: MethodState,
        features: Any,
        candidates: Any,
        *,
        weights: Any = None,
        evidence: Any = None,
    ) -> tuple[MethodState, Metrics]:
        """One epoch or round on the (n, d) rows that `init` was given, and a dict of scalars.

        Once a run has `settled`, a step changes nothing, and its scalars are 0.

        >>> state, metrics = bc.step(key, state, x, candidates)
        >>> list(metrics)
        ['loss']
        """
        data = self._rows(features, candidates, weights, evidence)
        shapes_of(state).check_same(data)

        def take() -> tuple[Any, Metrics]:
            learnt, metrics = self._step(key, state.steps, state.learnt, data, state.prepared)
            return with_dtypes_of(state.learnt, learnt), metrics

        if (settled := self.settled(state)) is False:
            learnt, metrics = take()
        else:
            traced_once = jax.jit(take)
            blank = jax.tree.map(jnp.zeros_like, traced_once.eval_shape()[1])
            learnt, metrics = only_if(jnp.logical_not(settled), traced_once, (state.learnt, blank))
        return self.state_of(state.steps + 1, learnt, state.prepared, data), metrics

    @jit_inline
    def predict(self, state: MethodState, features: Any) -> jax.Array:
        """(m, q) log-probabilities of new rows, each independent of the others.

        >>> bc.predict(state, x[:2]).shape
        (2, 3)
        """
        shapes_of(state).check_columns("features", features)
        predict = functools.partial(self.predict_from, self.export(state))
        return map_blocks(predict, features, size=self.prediction_rows)

    @jit_inline
    def disambiguate(
        self, state: MethodState, features: Any, candidates: Any, *, evidence: Any = None
    ) -> jax.Array:
        """(n, q) beliefs about the rows that `init` was given; zeros for padding.

        >>> bc.disambiguate(state, x, candidates)[2]
        Array([1., 0., 0.], dtype=float32)
        """
        data = self._rows(features, candidates, None, evidence)
        shapes_of(state).check_same(data)
        beliefs = self._disambiguate(state.learnt, data, state.prepared)
        return jnp.where(data.valid[:, None], beliefs, 0)

    def export(self, state: MethodState) -> Params:
        """The fitted parameters, as in `train`'s `params`: just what prediction needs.

        >>> jax.tree.map(jnp.shape, bc.export(state))
        {'params': {'bias': (3, 1), 'weight': (3, 4)}}
        """
        return self._export(state.learnt, state.rows, state.prepared)  # type: ignore[arg-type]

    def settled(self, state: MethodState) -> jax.Array | bool:
        """Whether the run has converged, so that further steps are skipped.

        >>> bool(bc.settled(state))
        False
        """
        return self._settled(state.learnt)

    def state_of(self, steps: Any, learnt: Any, prepared: Any, data: TrainingSet) -> MethodState:
        """The driver keeps `learnt` alone for each run, and the other parts once for many."""
        shapes = Shapes(data.features.shape, data.candidates.shape)
        return MethodState(steps, learnt, prepared, data if self.keeps_rows else None, shapes)

    def _rows(self, features: Any, candidates: Any, weights: Any, evidence: Any) -> TrainingSet:
        data = checked_rows(features, candidates, weights, evidence)
        if not self.keeps_rows:
            return data
        if features.ndim != 2:
            raise InputError(
                f"{self.name} takes (n, d) features, and not {features.shape}. Flatten each row."
            )
        features = features.astype(jnp.promote_types(features.dtype, jnp.float32))
        return data._replace(features=jnp.where(data.valid[:, None], features, 0))

    @property
    def prediction_rows(self) -> int:
        """The most that are predicted at once."""
        return PREDICTION_ROWS

    @property
    def steps(self) -> int:
        """How many calls of `step` make a whole run: its epochs, or the most rounds."""
        return 0 if type(self)._step is Method._step else self.rounds  # type: ignore[attr-defined]

    @property
    def is_slow_in_loops(self) -> bool:
        """Whether a CPU should have each part of a step called from the host.

        A network has `parts`, `take_part` and `finish_epoch`, which together make its `step`.
        """
        return False

    @property
    def sums_over_classes(self) -> bool:
        """Whether a step's reductions, apart from its matmuls, are mostly over the classes."""
        return False

    def for_tracing(self) -> Self:
        """A copy without the fields that only the host reads, so that they cause no compilation."""
        return self._replace(scaling="none", pinned=frozenset())

    def prepare(self, key: jax.Array, data: TrainingSet) -> Any:
        """What all settings share on a split, such as a graph or a kernel.

        It reads static settings, and those in `prepare_reads`. `init` traces it. The driver calls
        it beforehand on plain arrays, where it may take a quicker way or raise
        `UnsuitableDataError`. The shapes it returns must depend only on the shapes of `data`.
        """
        return None

    def prepare_held_out(self, data: TrainingSet, features: Any) -> Any:
        """What the driver gives `predict` in place of a split's held-out rows. It is not traced."""
        return features

    @abc.abstractmethod
    def _init(self, key: jax.Array, data: TrainingSet, shared: Any) -> Any:
        """A pytree of numeric arrays. `shared` is what `prepare` returned."""

    def _step(
        self, key: jax.Array, index: jax.Array, state: Any, data: TrainingSet, shared: Any
    ) -> tuple[Any, Metrics]:
        return state, {}

    def _settled(self, state: Any) -> jax.Array | bool:
        """Write `~(change > tol)`, so that NaN stops."""
        return False

    @abc.abstractmethod
    def _disambiguate(self, state: Any, data: TrainingSet, shared: Any) -> jax.Array:
        """Zero where a class has no evidence."""

    @abc.abstractmethod
    def _export(self, state: Any, data: TrainingSet, shared: Any) -> Params:
        """A run counts as diverged unless all of it is finite. `data` needs `keeps_rows`."""

    @abc.abstractmethod
    def predict_from(self, params: Params, features: jax.Array) -> jax.Array:
        """`predict`, from what `export` gave and a model file holds."""

    def predict_both(
        self, params: Params, features: jax.Array, candidates: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """`predict_from`; and the same given the rows' non-empty sets, with -inf outside them."""
        log_p = self.predict_from(params, features)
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
