"""Mini-batch training, open at the step: a method gives its objective, and keeps its own state."""

from __future__ import annotations

import abc
import math
from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from pll_jax import losses, networks
from pll_jax._numerics.blocks import map_blocks
from pll_jax.data.dataset import Dataset, TrainingSet
from pll_jax.errors import InputError
from pll_jax.methods.base import Footprint, Metrics, Params
from pll_jax.methods.gradient import memory, optimizers
from pll_jax.methods.gradient.batches import Batch, Draw, gathered, shuffled_draws, written_back
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.gradient.recipe import Recipe, either
from pll_jax.methods.gradient.views import scaled

_BATCHES_IN_A_LOOP, _BATCHES_UNROLLED = 16, 3


class State(NamedTuple):
    """What a method keeps between steps, as pytrees of arrays. No gradient flows through it."""

    per_row: Any = None  # An entry for each training row; within a step, for the batch's rows.
    overall: Any = None  # Anything else: a teacher, prototypes, a queue.


class Training(NamedTuple):
    params: dict[str, Any]  # By module.
    statistics: dict[str, Any]  # Their other variables, such as batch statistics.
    optimizer: Any
    own: State


class GradientMethod(Recipe):
    """The base of methods that train a network by mini-batches; docs/adding-a-method.md shows how.

    A subclass writes `objective`, and the other three hooks if it keeps a `State`. Its annotated
    attributes, such as `decay: float = 0.99`, are settings, and floats are swept in one program.
    `progress` is the share of the epochs that have ended, from 0 to below 1.
    """

    projection: ClassVar[int] = 0  # The width of `network.project`'s vectors.
    has_twin: ClassVar[bool] = False  # Whether there is a `network.twin`.

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()
        super().__init_subclass__()

    def initial_state(self, network: Network, candidates: jax.Array) -> State:
        """The state before the first step, given all (n, q) sets. Padded rows have empty ones."""
        return State()

    @abc.abstractmethod
    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[Any, ...]:
        """One loss for each row, the new state, and if wanted a dict of scalars for the history."""

    def after_step(self, network: Network, batch: Batch, state: State) -> State:
        """The state once the optimiser has moved the `network`."""
        return state

    def after_epoch(self, state: State, candidates: jax.Array, progress: jax.Array) -> State:
        """The state of all rows for the next epoch. `progress` counts the one that has ended."""
        return state

    def init(self, key: jax.Array, data: TrainingSet, shared: None) -> Training:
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
        params = {name: each.pop("params") for name, each in variables.items()}
        own = self.initial_state(Network(modules, params, variables, key, classes), data.candidates)
        own = jax.tree.map(jnp.asarray, own)
        if any(leaf.shape[:1] != (len(data.candidates),) for leaf in jax.tree.leaves(own.per_row)):
            raise InputError(
                "The per-row state must be arrays with one entry per row of candidates."
            )
        settings = (self.compiled_rate or self.learning_rate, self.weight_decay, self.momentum)
        optimizer = optimizers.transformation(self.optimizer, *settings).init(params)
        return Training(params, variables, optimizer, own)

    def step(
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
        state, shares = jax.lax.scan(
            lambda state, draw: self._take_batch(key, index, state, data, draw, num_rows),
            state,
            draws,
            unroll=not isinstance(self.model, str) if unrolled is None else unrolled,
        )
        return state, jax.tree.map(jnp.sum, shares)

    def _take_batch(
        self,
        key: jax.Array,
        index: jax.Array,
        state: Training,
        data: TrainingSet,
        draw: Draw,
        num_rows: jax.Array,
    ) -> tuple[Training, Metrics]:
        """One optimiser step, and its share of the epoch's means."""
        classes = data.candidates.shape[1]
        view_key, dropout_key, own_key = jax.random.split(
            jax.random.fold_in(key, 1 + draw.number), 3
        )
        batch, modules = self._batch(view_key, index, data, draw), self._modules(classes)
        before = state.own._replace(per_row=gathered(state.own.per_row, draw.rows))

        def mean_loss(params: Any) -> tuple[jax.Array, Any]:
            network = Network(modules, params, state.statistics, dropout_key, classes)
            result = self.objective(network, own_key, batch, before, index / self.epochs)
            row_losses, own, logged = self._checked(result, len(draw.rows))
            if data.weights is not None:
                row_losses *= gathered(data.weights, draw.rows)
            total = jnp.where(draw.counted, row_losses, 0).sum()
            shares = {name: jnp.mean(x) * draw.counted.sum() for name, x in logged.items()}
            shares = {name: x / num_rows for name, x in (shares | {"loss": total}).items()}
            # Divided by its own size, a short last batch would give its few rows a huge say.
            return total / jnp.minimum(self.batch_size, num_rows), (
                own,
                network._statistics,
                shares,
            )

        gradients, (own, statistics, shares) = jax.grad(mean_loss, has_aux=True)(state.params)
        moves = draw.counted[0]  # A batch of padding alone changes nothing.
        rate = self._rate(index, (draw.number + 0.5) / -(-num_rows // self.batch_size))
        params, optimizer = self._descend(state.params, state.optimizer, gradients, rate, moves)
        own = self.after_step(
            Network(modules, params, state.statistics, dropout_key, classes), batch, own
        )
        self._check_state(before, own, "objective or after_step")
        per_row = written_back(state.own.per_row, draw, before.per_row, own.per_row)
        statistics, overall = either(
            moves, (statistics, own.overall), (state.statistics, before.overall)
        )
        return Training(params, statistics, optimizer, State(per_row, overall)), shares

    def _batch(self, key: jax.Array, index: jax.Array, data: TrainingSet, draw: Draw) -> Batch:
        return Batch.of(key, data, draw, self.augment)

    def end_step(self, index: jax.Array, state: Training, data: TrainingSet) -> Training:
        own = self.after_epoch(state.own, data.candidates, (index + 1) / self.epochs)
        self._check_state(state.own, own, "after_epoch")
        return state._replace(own=own)

    def disambiguate(self, state: Training, data: TrainingSet, shared: None) -> jax.Array:
        return self.beliefs(self.export(state, data, shared), data)

    def export(self, state: Training, data: TrainingSet, shared: None) -> Params:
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
