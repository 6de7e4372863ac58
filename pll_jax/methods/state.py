"""The state that a method's public functions pass on, and the checks of their arguments."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

from pll_jax._jax import jnp, pytree
from pll_jax.data.dataset import TrainingSet
from pll_jax.data.masks import boolean
from pll_jax.errors import InputError


class Shapes(NamedTuple):
    """Those of the training rows."""

    features: tuple[int, ...]
    candidates: tuple[int, ...]

    def check_same(self, data: TrainingSet) -> None:
        if (given := Shapes(data.features.shape, data.candidates.shape)) != self:
            raise InputError(
                f"The features have shape {given.features} and the candidates {given.candidates}, "
                f"but the state was made for {self.features} and {self.candidates}. Give the "
                "rows that `init` was given."
            )

    def check_columns(self, name: str, array: Any) -> None:
        """For any number of other rows."""
        shape, trained = _shape(name, array), getattr(self, name)
        if shape[1:] != trained[1:]:
            raise InputError(
                f"The {name} have shape {shape}, but the state was made for {trained}. Only the "
                "number of rows may differ."
            )


@pytree
@dataclasses.dataclass(frozen=True)
class MethodState:
    """A pytree that keeps its shapes and dtypes from step to step."""

    steps: Any  # How many have been taken.
    learnt: Any  # All that a step changes.
    prepared: Any  # What `init` found once, such as a graph or a kernel.
    rows: TrainingSet | None  # For a method that predicts from its training rows.
    shapes: Shapes = dataclasses.field(metadata={"static": True})


def shapes_of(state: Any) -> Shapes:
    if not isinstance(state, MethodState):
        raise InputError(
            f"The state is a {type(state).__name__}. Give what `init` returned, or the first of "
            "the two results of `step`."
        )
    if jnp.ndim(state.steps):
        raise InputError(f"The state holds {state.steps.shape} runs. Map over them with jax.vmap.")
    return state.shapes


def checked_rows(features: Any, candidates: Any, weights: Any, evidence: Any) -> TrainingSet:
    """Shapes alone are checked, since values are not known while tracing."""
    rows, sets = _shape("features", features), _shape("candidates", candidates)
    if len(rows) < 2 or len(sets) != 2 or rows[0] != sets[0] or 0 in rows or sets[1] < 2:
        raise InputError(
            f"The features have shape {rows} and the candidates {sets}. Give (n, d) features, and "
            "an (n, q) mask with a column for each of two or more classes. For several data sets, "
            "use jax.vmap."
        )
    for name, array, shape in (("weights", weights, sets[:1]), ("evidence", evidence, sets)):
        if array is not None and _shape(name, array) != shape:
            raise InputError(f"The shape of the {name} is {array.shape}, and must be {shape}.")
    return TrainingSet(features, boolean(candidates), weights, evidence)


def _shape(name: str, array: Any) -> tuple[int, ...]:
    if not hasattr(array, "shape"):
        raise InputError(f"The {name} must be an array, and not a {type(array).__name__}.")
    return array.shape
