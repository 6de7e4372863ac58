"""The three compiled programs of every method: start, advance by a stretch of steps, finish.

Each is written for one run and mapped over two axes. The inner one holds settings that share a
split and a seed, and so one shuffling; the outer one holds such lanes, and is what gets
sharded. An axis of length 1 is left out. Between programs, a run's state is only what it has
learnt: the other parts of a `MethodState` are its lane's.
"""

from __future__ import annotations

import collections
import functools
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from pll_jax._numerics.blocks import map_blocks
from pll_jax._numerics.compiler import jitted
from pll_jax.data.dataset import TrainingSet
from pll_jax.data.device_rows import FirstRows
from pll_jax.engine.keys import step_key, typed_key
from pll_jax.engine.planning import Effort
from pll_jax.engine.runs import Wanted
from pll_jax.methods.base import Method
from pll_jax.methods.state import MethodState

CURVE_PARTS = ("_predicted", "_top", "_on_set")  # Of each held-out row; see `metrics.curves`.


class LaneInputs(NamedTuple):
    """What the settings of one lane share."""

    init_key: jax.Array
    step_key: jax.Array
    data: TrainingSet
    shared: Any
    held_out: TrainingSet | None  # Only ever predicted.

    def state_of(self, method: Method, learnt: Any, steps: Any) -> MethodState:
        return method.state_of(steps, learnt, self.shared, self.data)


class Arrangement(NamedTuple):
    """How runs are laid out in a program. Equal arrangements share one compilation."""

    lanes: int
    runs_per_lane: int
    stretch: int  # Steps in one call of `advance`.
    varying: tuple[bool, ...]  # Which leaves of the method have a settings axis.
    on_cpu: bool
    mesh: Any  # The devices that share out the lanes, or a lone lane's batches; or None.
    effort: Effort
    code_digest: str  # Of the user's code, so that editing a helper or a global compiles anew.


def program(*, repeats: bool = False, **jit_options: Any) -> Callable[..., Callable[..., Any]]:
    """`jax.jit`, except that threads which need the same compilation wait for the first.

    Unless the program `repeats`, a pack with little work has it compiled without optimisation.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        locks: dict[int, threading.Lock] = collections.defaultdict(threading.Lock)
        compiled: set[int] = set()

        @functools.wraps(function)
        def call(arrangement: Arrangement, method: Method, lane: LaneInputs, *args: Any) -> Any:
            unused = {"quick_to_compile" if repeats else "short_sums": False}
            arrangement = arrangement._replace(effort=arrangement.effort._replace(**unused))
            compiled_form = jitted(function, **arrangement.effort._asdict(), **jit_options)
            sizes = [jnp.shape(leaf) for leaf in jax.tree.leaves(lane)]
            signature = hash((arrangement, jax.tree.structure(method), *sizes))
            with locks[signature]:
                if signature not in compiled:
                    compiled.add(signature)
                    return compiled_form(arrangement, method, lane, *args)
            return compiled_form(arrangement, method, lane, *args)

        return call

    return decorate


@program(static_argnames="arrangement")
def start(arrangement: Arrangement, method: Method, lane: LaneInputs) -> Any:
    """The state of every run before its first step."""

    def one(method: Method, lane: LaneInputs, _: None) -> Any:
        key, rows = typed_key(lane.init_key), lane.data._asdict()
        return method.init(key, **rows, prepared=lane.shared).learnt

    return over_runs(one, arrangement)(method, lane, None)


@program(repeats=True, static_argnames=("arrangement", "curves"), donate_argnames="state")
def advance(
    arrangement: Arrangement,
    method: Method,
    lane: LaneInputs,
    state: Any,
    first: jax.Array,
    curves: bool,
) -> tuple[Any, dict[str, Any], jax.Array]:
    """One stretch from step `first`: the new state, its history, and which runs settled."""

    def one(method: Method, lane: LaneInputs, learnt: Any) -> Any:
        def step(learnt: Any, index: jax.Array) -> Any:
            before = lane.state_of(method, learnt, index)
            if isinstance(lane.data.features, FirstRows):  # It has been fed its batches.
                state, metrics = method.finish_epoch(before, lane.data.candidates), dict[str, Any]()  # type: ignore[attr-defined]
            else:
                key = step_key(lane.step_key, index)
                state, metrics = method.step(key, before, **lane.data._asdict())
            record = {**metrics, "taken": jnp.logical_not(method.settled(before))}
            if curves and lane.held_out is not None:
                p = jnp.exp(method.predict(state, lane.held_out.features))
                record |= curve_parts(p, lane.held_out.candidates)
            return state.learnt, record

        learnt, history = jax.lax.scan(step, learnt, first + jnp.arange(arrangement.stretch))
        state = lane.state_of(method, learnt, first + arrangement.stretch)
        return learnt, history, jnp.asarray(method.settled(state))

    return over_runs(one, arrangement)(method, lane, state)


def curve_parts(p: Any, candidates: Any) -> dict[str, Any]:
    """Of the held-out rows' probabilities."""
    parts = (p.argmax(axis=-1), p.max(axis=-1), (p * candidates).sum(axis=-1))
    return dict(zip(CURVE_PARTS, parts, strict=True))


@program(static_argnames=("arrangement", "wanted"))
def finish(
    arrangement: Arrangement, method: Method, lane: LaneInputs, state: Any, wanted: Wanted
) -> dict[str, Any]:
    """Every run's predictions and whatever else is wanted, and whether all of it is finite."""

    def one(method: Method, lane: LaneInputs, learnt: Any) -> dict[str, Any]:
        state = lane.state_of(method, learnt, method.steps)
        params = method.export(state)
        result: dict[str, Any] = {}
        if wanted.disambiguation and lane.held_out is not None:
            both = functools.partial(method.predict_both, params)
            log_p, within = map_blocks(both, *lane.held_out[:2], size=method.prediction_rows)
            result |= {"held_out": jnp.exp(log_p), "within": within.argmax(axis=-1)}
        elif lane.held_out is not None:
            result["held_out"] = jnp.exp(method.predict(state, lane.held_out.features))
        if wanted.disambiguation:
            evidence = lane.data.evidence
            result["distributions"] = method.disambiguate(state, *lane.data[:2], evidence=evidence)
        checks = [jnp.isfinite(leaf).all() for leaf in jax.tree.leaves((params, result))]
        result["finite"] = jnp.stack(checks).all()

        if wanted.disambiguation:
            result["disambiguated"] = result["distributions"].argmax(axis=-1)
        if wanted.model or wanted.model_file:
            return result | {"params": params}
        return {name: value for name, value in result.items() if name != "distributions"}

    return over_runs(one, arrangement)(method, lane, state)


def over_runs(one: Callable[..., Any], arrangement: Arrangement) -> Callable[..., Any]:
    """Map `one(method, lane, state)` over the settings of each lane, and over lanes."""

    def over_settings(method: Method, lane: LaneInputs, state: Any) -> Any:
        leaves, structure = jax.tree.flatten(method._replace(code_digest=arrangement.code_digest))

        def with_setting(values: list[Any], state: Any) -> Any:
            mine = [a if a is not None else b for a, b in zip(values, leaves, strict=True)]
            return one(jax.tree.unflatten(structure, mine), lane, state)

        # Leaves that do not vary stay unbatched, and so does all that is computed from them.
        varying = zip(leaves, arrangement.varying, strict=True)
        stacked = [leaf if varies else None for leaf, varies in varying]
        if arrangement.runs_per_lane == 1:
            return with_setting(stacked, state)
        at_once = method.merges_settings or not arrangement.on_cpu
        return _mapped(with_setting, arrangement.runs_per_lane, at_once)(stacked, state)

    lanes, mesh, at_once = arrangement.lanes, arrangement.mesh, not arrangement.on_cpu
    if lanes == 1:
        return over_settings
    if mesh is None:
        return _mapped(over_settings, lanes, at_once)
    per_device = _mapped(over_settings, lanes // mesh.size, at_once)
    by_lane = jax.sharding.PartitionSpec("lanes")
    return jax.shard_map(
        per_device, mesh=mesh, in_specs=by_lane, out_specs=by_lane, check_vma=False
    )


def _mapped(function: Callable[..., Any], size: int, at_once: bool) -> Callable[..., Any]:
    if at_once:
        return jax.vmap(function, axis_size=size)
    return lambda *args: jax.lax.scan(lambda _, x: (None, function(*x)), None, args, size)[1]
