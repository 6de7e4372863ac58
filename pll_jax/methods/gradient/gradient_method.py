"""Mini-batch training, open at the step: a method gives its objective, and keeps its own state."""

from __future__ import annotations

import abc
import dataclasses
import math
from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from pll_jax import losses, networks
from pll_jax._numerics.arrays import with_dtypes_of
from pll_jax._numerics.blocks import map_blocks
from pll_jax.data.dataset import Dataset, TrainingSet
from pll_jax.data.device_rows import CELLS_AT_ONCE
from pll_jax.data.masks import boolean
from pll_jax.errors import InputError
from pll_jax.methods.base import Footprint, Metrics, Params, jit_inline
from pll_jax.methods.gradient import memory, parameters
from pll_jax.methods.gradient.batches import (
    Batch,
    Draw,
    gathered,
    picked_rows,
    shuffled_draws,
    whole_draw,
    written_back,
)
from pll_jax.methods.gradient.network import Network, dropout_keys
from pll_jax.methods.gradient.recipe import Recipe, either
from pll_jax.methods.gradient.views import drawn_view, scaled
from pll_jax.methods.state import MethodState, shapes_of

_BATCHES_IN_A_LOOP, _BATCHES_UNROLLED = 16, 3


class State(NamedTuple):
    """What a method keeps between steps, as pytrees of arrays. No gradient flows through it.

    `per_row` is (n, ...), and within a step (B, ...) for the batch's rows. `overall` is the rest.

    >>> pll_jax.State(per_row=jnp.zeros((100, 3))).overall is None
    True
    """

    per_row: Any = None  # An entry for each training row; within a step, for the batch's rows.
    overall: Any = None  # Anything else: a teacher, prototypes, a queue.


class Training(NamedTuple):
    params: dict[str, Any]  # By module.
    statistics: dict[str, Any]  # Their other variables, such as batch statistics.
    optimizer: Any
    own: State


class GradientMethod(Recipe):
    """The base of methods that train a network by mini-batches.

    A subclass writes `objective`, and the other three hooks if it keeps a `State`. Its annotated
    attributes, such as `decay: float = 0.99`, are settings, and floats are swept in one program.
    `progress` is the share of the epochs that have ended, from 0 to below 1.

    >>> class Mine(pll_jax.GradientMethod):
    ...     def objective(self, network, key, batch, state, progress):
    ...         return pll_jax.losses.cc(network(batch.features), batch.candidates), state  # (B,)
    """

    projection: ClassVar[int] = 0  # The width of `network.project`'s vectors.
    has_twin: ClassVar[bool] = False  # Whether there is a `network.twin`.

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()
        super().__init_subclass__()

    def initial_state(self, network: Network, candidates: jax.Array) -> State:
        """The state before the first step, given all (n, q) sets. Padded rows have empty ones.

        >>> def initial_state(self, network, candidates):
        ...     return pll_jax.State(per_row=pll_jax.losses.uniform_weights(candidates))
        """
        return State()

    @abc.abstractmethod
    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[Any, ...]:
        """(B,) losses, the new state, and if wanted a dict whose means go in the history.

        >>> def objective(self, network, key, batch, state, progress):
        ...     return pll_jax.losses.cross_entropy(network(batch.features), state.per_row), state
        """

    def after_step(self, network: Network, batch: Batch, state: State) -> State:
        """The state, with its (B, ...) entries, once the optimiser has moved the `network`.

        >>> def after_step(self, network, batch, state):
        ...     logits = network(batch.features)
        ...     return pll_jax.State(pll_jax.losses.rc_weights(logits, batch.candidates))
        """
        return state

    def after_epoch(self, state: State, candidates: jax.Array, progress: jax.Array) -> State:
        """The state for the next epoch, given all (n, q) sets. `progress` counts the last one.

        >>> def after_epoch(self, state, candidates, progress):
        ...     return pll_jax.State(jax.nn.softmax(10 * state.per_row, where=candidates))
        """
        return state

    @jit_inline
    def batch_step(
        self,
        key: jax.Array,
        state: MethodState,
        features: Any,
        candidates: Any,
        rows: Any = None,
        *,
        weights: Any = None,
        evidence: Any = None,
    ) -> tuple[MethodState, Metrics]:
        """One optimiser step on the mean loss of a mini-batch of any size, and its scalars.

        `rows` are the (B,) different places of its rows among those that `init` was given. Only a
        method that keeps a state for each row needs them. Schedules move on with `finish_epoch`.

        >>> state, metrics = bc.batch_step(key, state, x[:2], candidates[:2])
        """
        data, shapes = self._rows(features, candidates, weights, evidence), shapes_of(state)
        shapes.check_columns("features", features)
        shapes.check_columns("candidates", candidates)
        size = len(candidates)
        if rows is None and not jax.tree.leaves(state.learnt.own.per_row):
            rows = jnp.arange(size)
        if getattr(rows, "shape", None) != (size,):
            raise InputError(
                f"Give {self.name} `rows`, an array of shape {(size,)}: the places of the batch's "
                "rows among those that `init` was given."
            )
        draw = whole_draw(data)
        picked, draw = picked_rows(data, draw), draw._replace(rows=rows[draw.rows])
        rate, count = self._rate(state.steps, 0.5), data.valid.sum().clip(min=1)
        learnt, sums = self._take_batch(key, state.steps, state.learnt, picked, draw, rate, count)
        return dataclasses.replace(state, learnt=learnt), jax.tree.map(lambda x: x / count, sums)

    @jit_inline
    def finish_epoch(self, state: MethodState, candidates: Any) -> MethodState:
        """What `step` does after its last mini-batch, given the (n, q) mask of all rows.

        >>> state = bc.finish_epoch(state, candidates)
        """
        if (made_for := shapes_of(state).candidates) != jnp.shape(candidates):
            raise InputError(
                f"The candidates have shape {jnp.shape(candidates)}. Give those of all rows, "
                f"{made_for}, as to `init`."
            )
        learnt = self.end_step(state.steps, state.learnt, TrainingSet(None, boolean(candidates)))
        return dataclasses.replace(state, steps=state.steps + 1, learnt=learnt)

    def _init(self, key: jax.Array, data: TrainingSet, shared: None) -> Training:
        classes, example = data.candidates.shape[1], scaled(data.features[jnp.arange(2)])
        modules, variables = self._modules(classes), dict[str, Any]()
        for number, (name, module) in enumerate(modules.items()):
            inputs = example
            if name == "projection":
                outputs = networks.apply_trained(
                    modules["classifier"], variables["classifier"], inputs
                )
                inputs = networks.required(networks.logits_and_embeddings(outputs)[1])
            variables[name] = networks.initialise(module, jax.random.fold_in(key, number), inputs)
            if name != "projection" and self.initial_params is not None:
                given = parameters.overlaid(self._as_in_files(variables[name]), self.initial_params)
                variables[name] = self._as_in_files(given)
        params = {name: each.pop("params") for name, each in variables.items()}
        own = self.initial_state(
            Network(modules, params, variables, dropout_keys(key), classes), data.candidates
        )
        own = jax.tree.map(jnp.asarray, own)
        if any(leaf.shape[:1] != (len(data.candidates),) for leaf in jax.tree.leaves(own.per_row)):
            raise InputError(
                "The per-row state must be arrays with one entry per row of candidates."
            )
        return Training(params, variables, self._first_optimizer_state(params), own)

    def _step(
        self, key: jax.Array, index: jax.Array, state: Training, data: TrainingSet, shared: None
    ) -> tuple[Training, Metrics]:
        draws = shuffled_draws(jax.random.fold_in(key, 0), data, self.batch_size)
        state, shares = self.take_part(key, index, state, data, draws, unrolled=False)
        return self.end_step(index, state, data), shares

    @property
    def is_slow_in_loops(self) -> bool:
        return self.model not in ("linear", "mlp")  # A convolution's gradient is, on a CPU.

    def parts(self, key: jax.Array, data: TrainingSet) -> Draw:
        """An epoch's batches in equal groups. Each call maps its scratch memory anew, at a cost."""
        batches = math.ceil(len(data.candidates) / self.batch_size)
        most = _BATCHES_IN_A_LOOP if isinstance(self.model, str) else _BATCHES_UNROLLED
        cells = self.batch_size * math.prod(data.features.shape[1:])
        most = min(most, max(1, CELLS_AT_ONCE // cells))
        size = min(range(most, most // 2, -1), key=lambda size: -batches % size)
        size = min(size, batches)
        draws = shuffled_draws(jax.random.fold_in(key, 0), data, self.batch_size, size)
        return jax.tree.map(lambda each: each.reshape(-1, size, *each.shape[1:]), draws)

    def take_part(
        self,
        key: jax.Array,
        index: jax.Array,
        state: Training,
        data: TrainingSet,
        draws: Draw,
        unrolled: bool | None = None,
    ) -> tuple[Training, Metrics]:
        """Some batches. Only the networks with a name have gradients that are quick in a loop."""
        num_rows = data.valid.sum()
        # Divided by its own size, a short last batch would give its few rows a huge say.
        size, batches = jnp.minimum(self.batch_size, num_rows), -(-num_rows // self.batch_size)

        def take(state: Training, draw: Draw) -> tuple[Training, Metrics]:
            batch_key, picked = jax.random.fold_in(key, 1 + draw.number), picked_rows(data, draw)
            rate = self._rate(index, (draw.number + 0.5) / batches)
            return self._take_batch(batch_key, index, state, picked, draw, rate, size)

        unroll = not isinstance(self.model, str) if unrolled is None else unrolled
        state, sums = jax.lax.scan(take, state, draws, unroll=unroll)
        return state, jax.tree.map(lambda x: x.sum() / num_rows, sums)

    def _take_batch(
        self,
        key: jax.Array,
        index: jax.Array,
        state: Training,
        picked: TrainingSet,
        draw: Draw,
        rate: Any,
        size: jax.Array,
    ) -> tuple[Training, Metrics]:
        """One optimiser step on the `picked` rows' total loss over `size`, and their totals."""
        classes = picked.candidates.shape[1]
        view_key, dropout_key, own_key = jax.random.split(key, 3)
        batch, modules = self._batch(view_key, index, picked, draw), self._modules(classes)
        keys = dropout_keys(dropout_key)
        before = state.own._replace(per_row=gathered(state.own.per_row, draw.rows))

        def mean_loss(params: Any) -> tuple[jax.Array, Any]:
            network = Network(modules, self._partly_frozen(params), state.statistics, keys, classes)
            result = self.objective(network, own_key, batch, before, index / self.epochs)
            row_losses, own, logged = self._checked(result, len(draw.rows))
            if picked.weights is not None:
                row_losses *= picked.weights
            total = jnp.where(draw.counted, row_losses, 0).sum()
            sums = {name: jnp.mean(x) * draw.counted.sum() for name, x in logged.items()}
            return total / size, (own, network._statistics, sums | {"loss": total})

        gradients, reached, (own, statistics, sums) = parameters.gradients_of(
            mean_loss, state.params
        )
        moves = draw.counted[0]  # A batch of padding alone changes nothing.
        params, optimizer = self._descend(
            state.params, state.optimizer, gradients, reached, rate, moves
        )
        own = self.after_step(Network(modules, params, state.statistics, keys, classes), batch, own)
        self._check_state(before, own, "objective or after_step")
        per_row = written_back(state.own.per_row, draw, before.per_row, own.per_row)
        statistics, overall = either(
            moves, (statistics, own.overall), (state.statistics, before.overall)
        )
        after = Training(params, statistics, optimizer, State(per_row, overall))
        return with_dtypes_of(state, after), sums

    def _partly_frozen(self, params: dict[str, Any]) -> dict[str, Any]:
        return {
            name: each if name == "projection" else parameters.with_frozen(each, self.frozen_params)
            for name, each in params.items()
        }

    def _batch(self, key: jax.Array, index: jax.Array, picked: TrainingSet, draw: Draw) -> Batch:
        features = drawn_view(key, picked.features, self.augment)
        return Batch(features, picked.candidates, draw.rows, draw.counted, picked.features)

    def end_step(self, index: jax.Array, state: Training, data: TrainingSet) -> Training:
        own = self.after_epoch(state.own, data.candidates, (index + 1) / self.epochs)
        self._check_state(state.own, own, "after_epoch")
        return state._replace(own=own)

    def _disambiguate(self, state: Training, data: TrainingSet, shared: None) -> jax.Array:
        return self.beliefs(self._export(state, data, shared), data)

    def _export(self, state: Training, data: TrainingSet, shared: None) -> Params:
        return self._as_in_files(
            {"params": state.params["classifier"], **state.statistics["classifier"]}
        )

    def beliefs(self, params: Params, data: TrainingSet) -> jax.Array:
        """The network's probabilities within each row's set."""

        def within(features: Any, candidates: jax.Array) -> jax.Array:
            return losses.proden_weights(self.network_log_p(params, features), candidates)

        return map_blocks(within, data.features, data.candidates, size=self.prediction_rows)

    def memory_for(self, data: Dataset, rows: int) -> Footprint:
        return memory.footprint(self, data, rows)

    def _modules(self, classes: int) -> dict[str, nn.Module]:
        modules = {"classifier": self.classifier(classes)}
        if self.has_twin:
            modules["twin"] = self.classifier(classes)
        if self.projection:
            modules["projection"] = networks.Projection(self.projection)
        return modules

    def _check_state(self, before: State, after: Any, hook: str) -> None:
        old, new = (jax.tree.map(jax.typeof, each) for each in (before, after))
        is_alike = jax.tree.structure(old) == jax.tree.structure(new)  # type: ignore[operator]
        if not (is_alike and jax.tree.all(jax.tree.map(_holds, old, new))):
            raise InputError(
                f"The {hook} of {self.name} must return a state of the form that it was given, "
                f"{old}, and not {new}. Give the first state the form that you need."
            )

    def _checked(self, result: Any, rows: int) -> tuple[jax.Array, State, Metrics]:
        if not isinstance(result, tuple) or not isinstance((*result, None)[1], State):
            raise InputError(f"The objective of {self.name} must return `losses, state`.")
        row_losses, state, *logged = result
        if jnp.shape(row_losses) != (rows,):
            raise InputError(
                f"{self.name} returned shape {jnp.shape(row_losses)} for {rows} rows. Return "
                "one loss per row, without a mean or a sum: the driver leaves out padding."
            )
        return row_losses, state, dict(*logged)


def _holds(old: Any, new: Any) -> bool:
    """Whether a value of type `new` fits in the place of `old`, with no fraction cut off."""
    is_whole = [not jnp.issubdtype(each.dtype, jnp.floating) for each in (old, new)]
    return old.shape == new.shape and is_whole != [True, False]
