"""Hashes of the code that a user adds to a method, so that an edit is never taken for the old run.

Code is known by what it computes. Unlike its source, that covers helper functions, globals and
captured arrays, leaves out comments, and can be had in a notebook.
"""

from __future__ import annotations

import dataclasses
import dis
import inspect
import types
import uuid
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from pll_jax.data.dataset import Dataset, TrainingSet
from pll_jax.data.splits import Split
from pll_jax.engine.digests import digest
from pll_jax.engine.lane_inputs import lane_inputs
from pll_jax.engine.runs import Run
from pll_jax.engine.weighings import Weighings
from pll_jax.errors import UnsuitableDataError
from pll_jax.methods.base import Method
from pll_jax.methods.settings import plain_value

_SAMPLE_ROWS = 1024  # Few enough for any `prepare` to be cheap.


def code_digests(runs: Sequence[Run]) -> list[str]:
    """For each run a hash of the user's code in it, or "" if it has none."""
    known: dict[Any, str] = {}

    def code_of(learner: Any, data: Dataset) -> str:
        if not (learner.has_user_code or _is_outside(type(learner))):
            return ""
        if not isinstance(learner, Method):
            return digest(*map(_added_attributes, (learner, *learner.wrapped)))
        method = learner.for_tracing()
        memo = (jax.tree.structure(method), id(data))
        if memo not in known:
            known[memo] = digest(_added_attributes(method), method.steps, *_behaviour(method, data))
        return known[memo]

    return [code_of(run.method, run.data) for run in runs]


def _added_attributes(learner: object) -> list[tuple[str, Any]]:
    """What classes from outside this package define, for the parts that are never traced."""
    return [
        (name, _definition(value))
        for cls in type(learner).__mro__
        if _is_outside(cls) and cls not in Method.__mro__
        for name, value in sorted(vars(cls).items())
        if not name.startswith("__")
    ]


def _is_outside(code: Any) -> bool:
    return str(code.__module__).partition(".")[0] != "pll_jax"


def _definition(value: Any) -> Any:
    """A constant's value, or a function's instructions, which hold no line numbers or docstring."""
    value = inspect.unwrap(value.fget if isinstance(value, property) else value)  # type: ignore[arg-type]
    if isinstance(value, types.FunctionType | types.CodeType):
        return [(step.opname, _definition(step.argval)) for step in dis.get_instructions(value)]
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    return value.__name__ if isinstance(value, type) else plain_value(value)


def _behaviour(method: Method, data: Dataset) -> list[Any]:
    """The program that `method` traces to on a sample of `data`, and what its `prepare` gives."""
    rows = np.linspace(0, len(data) - 1, min(len(data), _SAMPLE_ROWS), dtype=int)
    try:
        run = Run(method, data, Split(rows, rows[:0]), 0)
        _, lane = lane_inputs(run, _SAMPLE_ROWS, 0, Weighings())
        # Unlike any before it, since JAX would answer for an old one from its cache.
        unseen = method._replace(code_digest=uuid.uuid4().hex)
        program = jax.jit(_every_hook).lower(unseen, jax.random.key(0), 0, lane.data, lane.shared)
    except UnsuitableDataError as refusal:
        return [str(refusal)]
    # This package's own `prepare` is left out, since its last bits may differ between hosts.
    prepared = jax.tree.leaves(lane.shared) if _is_outside(method.prepare) else []
    return [program.as_text(), *map(np.asarray, prepared)]


def _every_hook(
    method: Method, key: jax.Array, index: jax.Array, data: TrainingSet, shared: Any
) -> Any:
    first = method.init(key, **data._asdict(), prepared=shared)
    state, metrics = method.step(key, dataclasses.replace(first, steps=index), **data._asdict())
    beliefs = method.disambiguate(state, *data[:2], evidence=data.evidence)
    log_p = method.predict(state, data.features)
    both = method.predict_both(method.export(state), *data[:2])
    return state, metrics, method.settled(state), beliefs, log_p, both
