"""Training a network whose rows stay on the host or on disk, a few mini-batches to a call.

Rows on disk need that. So do devices that share each batch, of which every host reads its own
part; and on a CPU a convolution, whose gradient is slow inside XLA's loops.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pll_jax._numerics.blocks import pad_rows
from pll_jax.data.dataset import TrainingSet
from pll_jax.data.device_rows import CELLS_AT_ONCE, values_of
from pll_jax.data.disk_rows import is_on_disk
from pll_jax.engine import programs
from pll_jax.engine.keys import step_key
from pll_jax.engine.lane_inputs import split_rows
from pll_jax.engine.programs import Arrangement, LaneInputs, over_runs, program
from pll_jax.engine.trainer import PackTrainer

Reader = Callable[[np.ndarray], np.ndarray]  # From row numbers to their scaled values.


class FedTrainer(PackTrainer):
    """Trains a pack of one lane, whose `features` are only an example."""

    def _advance(self, state: Any, first: np.int32) -> tuple[Any, dict[str, Any], np.ndarray]:
        draws = jax.device_get(_parts(*self._arguments, first))
        shares: list[Any] = []
        for number, values in enumerate(self._fed(self._training_reader, draws.rows)):
            part = jax.tree.map(operator.itemgetter(number), draws)
            jax.block_until_ready(shares[-1:])  # Or all parts would be read, and wait in a queue.
            state, share = _take_part(*self._arguments, state, first, part, values)
            shares.append(share)
        scalars = jax.tree.map(
            lambda *each: np.sum(each, axis=0)[..., None], *jax.device_get(shares)
        )
        state, history, settled = programs.advance(*self._arguments, state, first, False)
        history, settled = self._to_host((history | scalars, settled))
        if self._curves:
            p = self._held_out_results(state)["held_out"][:, :, None]
            history |= programs.curve_parts(p, self._run.data.candidates[self._run.split.test])
        return state, history, settled

    def _finish(self, state: Any) -> dict[str, Any]:
        split, data = self._run.split, self._arguments[2].data
        without_rows = self._wanted._replace(disambiguation=False)
        results = self._to_host(programs.finish(*self._arguments, state, without_rows))
        by_row = self._held_out_results(state) if len(split.test) else {}
        if self._wanted.disambiguation:
            said = TrainingSet(None, *jax.device_get(data[1:]))
            by_row |= self._in_blocks(
                _resolved, state, self._training_reader, said, len(split.train)
            )
        else:
            by_row.pop("within", None)
        for values in by_row.values():
            is_finite = np.isfinite(values).reshape(*values.shape[:2], -1).all(axis=2)
            results["finite"] = results["finite"] & is_finite
        return results | by_row

    def _held_out_results(self, state: Any) -> dict[str, np.ndarray]:
        said = TrainingSet(None, self._run.data.candidates[self._run.split.test])
        return self._in_blocks(_predicted, state, self._test_reader, said, len(said.candidates))

    def _in_blocks(
        self, function: Any, state: Any, read: Reader, said: TrainingSet, count: int
    ) -> dict[str, np.ndarray]:
        """What a program gives for each of `count` rows, as (1, settings, count, ...)."""
        most = math.ceil(CELLS_AT_ONCE / self._run.data.num_features)
        size = min(self._run.method.prediction_rows, most, 2 ** count.bit_length())
        blocks = pad_rows(np.arange(count), count + -count % size).reshape(-1, size)
        results = []
        for rows, values in zip(blocks, self._fed(read, blocks), strict=True):
            block = jax.tree.map(operator.itemgetter(rows), said)
            results.append(self._to_host(function(*self._arguments, state, block, values)))
        return jax.tree.map(lambda *each: np.concatenate(each, axis=2)[:, :, :count], *results)

    def _fed(self, read: Reader, blocks: Iterable[np.ndarray]) -> Iterator[jax.Array]:
        """The values for each array of row numbers."""
        mapped: Any = _map_ahead if is_on_disk(self._run.data.features) else map
        for values in mapped(functools.partial(self._on_devices, read), blocks):
            self._raise_if_stopped()
            yield values

    def _on_devices(self, read: Reader, numbers: np.ndarray) -> jax.Array:
        """The last axis of `numbers` is filled up with repeats, and divided among the devices."""
        mesh, example = self._placement.mesh, self._arguments[2].data.features
        rows = numbers.shape[-1]
        numbers = numbers.take(np.arange(rows + -rows % mesh.size), axis=-1, mode="clip")

        def share(index: Any) -> np.ndarray:
            own = numbers[index[: numbers.ndim]]
            return read(own.ravel()).reshape(*own.shape, *example.shape[1:])

        shape = (*numbers.shape, *example.shape[1:])
        return jax.make_array_from_callback(shape, _by_rows(mesh, numbers.ndim - 1), share)

    @functools.cached_property
    def _training_reader(self) -> Reader:
        return self._reader(self._run.split.train)

    @functools.cached_property
    def _test_reader(self) -> Reader:
        return self._reader(self._run.split.test)

    def _reader(self, rows: np.ndarray) -> Reader:
        features, (scaler,) = split_rows(self._run.data.features, rows), self._scalers
        if is_on_disk(features):
            return lambda numbers: values_of(scaler(features[numbers]))
        return values_of(scaler(features)).__getitem__


def _map_ahead(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """`map`, with a thread that works on the next item while a result is in use."""
    with futures.ThreadPoolExecutor(1) as thread:
        tasks = (thread.submit(function, item) for item in items)
        current = next(tasks)
        for following in tasks:
            yield current.result()
            current = following
        yield current.result()


@program(static_argnames="arrangement")
def _parts(arrangement: Arrangement, method: Any, lane: LaneInputs, index: jax.Array) -> Any:
    return _whole(arrangement, method.parts(step_key(lane.step_key, index), lane.data))


@program(repeats=True, static_argnames="arrangement", donate_argnames="state")
def _take_part(
    arrangement: Arrangement,
    method: Any,
    lane: LaneInputs,
    state: Any,
    index: jax.Array,
    draws: Any,
    values: jax.Array,
) -> Any:
    values = _divided(arrangement, values[:, : draws.rows.shape[1]], axis=1)
    draws = draws._replace(features=jax.vmap(lane.data.features.holding)(values))

    def one(method: Any, lane: LaneInputs, learnt: Any) -> Any:
        return method.take_part(step_key(lane.step_key, index), index, learnt, lane.data, draws)

    return _whole(arrangement, over_runs(one, arrangement)(method, lane, state))


def _on_block(function: Callable[..., Any]) -> Any:
    """The program that calls `function(method, params, rows)` for each run."""

    def on_block(
        arrangement: Arrangement,
        method: Any,
        lane: LaneInputs,
        state: Any,
        said: TrainingSet,
        values: jax.Array,
    ) -> Any:
        values = _divided(arrangement, values[: len(said.candidates)], axis=0)
        rows = said._replace(features=lane.data.features.holding(values))

        def one(method: Any, lane: LaneInputs, learnt: Any) -> Any:
            params = method.export(lane.state_of(method, learnt, method.steps))
            return function(method, params, rows)

        return _whole(arrangement, over_runs(one, arrangement)(method, lane, state))

    return program(static_argnames="arrangement")(on_block)


@_on_block
def _predicted(method: Any, params: Any, rows: TrainingSet) -> dict[str, jax.Array]:
    log_p, within = method.predict_both(params, rows.features, rows.candidates)
    return {"held_out": jnp.exp(log_p), "within": within.argmax(axis=-1)}


@_on_block
def _resolved(method: Any, params: Any, rows: TrainingSet) -> dict[str, jax.Array]:
    beliefs = method.beliefs(params, rows)
    return {"distributions": beliefs, "disambiguated": beliefs.argmax(axis=-1)}


@functools.cache
def _by_rows(mesh: Any, axis: int) -> jax.NamedSharding:
    return jax.NamedSharding(mesh, jax.P(*[None] * axis, *mesh.axis_names))


def _divided(arrangement: Arrangement, values: jax.Array, axis: int) -> jax.Array:
    """XLA divides all work on these rows likewise, and adds up gradients and batch statistics."""
    return jax.lax.with_sharding_constraint(values, _by_rows(arrangement.mesh, axis))


def _whole(arrangement: Arrangement, tree: Any) -> Any:
    """On every device, so that every host can read it."""
    return jax.lax.with_sharding_constraint(tree, jax.NamedSharding(arrangement.mesh, jax.P()))
