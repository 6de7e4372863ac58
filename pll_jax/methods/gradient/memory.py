"""The memory that training a network needs."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp

from pll_jax._numerics.compiler import jitted
from pll_jax.data.dataset import Dataset, TrainingSet
from pll_jax.data.device_rows import Images
from pll_jax.methods.base import Footprint

if TYPE_CHECKING:
    from pll_jax.methods.gradient.gradient_method import GradientMethod

_SAMPLE_ROWS = 8
_COPIES = 3  # Of the parameters and the optimiser's state: before a step, after it, and gradients.


def footprint(method: GradientMethod, data: Dataset, rows: int) -> Footprint:
    """The state's size is traced. A layer's activations are counted, or else XLA is asked."""
    is_images, classes = method.intake(data).form == "images", data.num_classes
    shape = data.image_shape if is_images else (data.num_features,)
    leaves, program = jax.tree.flatten(method.for_tracing())
    kinds = tuple(jax.ShapeDtypeStruct(jnp.shape(x), jnp.result_type(x)) for x in leaves)
    per_row, fixed = _traced_sizes(program, kinds, shape, classes)
    if not method.is_slow_in_loops:
        widths = sum(method.hidden) * (method.model == "mlp") + classes
        passes = (1 + method.has_twin) * (1 if method.features_untouched else 4)
        fixed += 4 * widths * (6 * passes * method.batch_size + min(rows, method.prediction_rows))
    return Footprint(rows * (24 + 2 * classes), 2 * per_row * rows + fixed)


@functools.lru_cache(maxsize=256)
def _traced_sizes(
    program: Any, leaves: Any, shape: tuple[int, ...], classes: int
) -> tuple[int, int]:
    """Bytes for each row, and all other bytes."""
    method, key = program.unflatten(leaves), jax.eval_shape(jax.random.key, 0)
    features: Any = jax.ShapeDtypeStruct((_SAMPLE_ROWS, *shape), jnp.float32)
    if len(shape) > 1:
        image = jax.ShapeDtypeStruct(shape, jnp.float32)
        features = Images(features, image, image, "none")
    data = TrainingSet(features, jax.ShapeDtypeStruct((_SAMPLE_ROWS, classes), bool))
    state = jax.eval_shape(type(method)._init, method, key, data, None)
    fixed = _COPIES * _bytes(state._replace(own=state.own.overall))
    if method.is_slow_in_loops:
        step = jitted(_first_step, quick_to_compile=True).lower(method, key, state, data)
        fixed += getattr(step.compile().memory_analysis(), "temp_size_in_bytes", 0)
    return _bytes(state.own.per_row) // _SAMPLE_ROWS, fixed


def _first_step(method: GradientMethod, key: jax.Array, state: Any, data: TrainingSet) -> Any:
    part = jax.tree.map(lambda each: each[0, :1], method.parts(key, data))
    return method.take_part(key, jnp.int32(0), state, data, part)


def _bytes(tree: Any) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))
