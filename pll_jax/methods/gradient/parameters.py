"""Parameters that the user gives or freezes. Each has a path, such as "Dense_0/kernel"."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
from flax.core import unfreeze
from jax.custom_derivatives import SymbolicZero

from pll_jax.errors import InputError, unknown_name
from pll_jax.methods.base import Params


def initial_setting(value: Any) -> Params | None:
    """A converter to flax's variables, from those or from their "params" alone."""
    if value is None:
        return None
    leaves = jax.tree.leaves(value)
    if not (isinstance(value, Mapping) and leaves and all(hasattr(x, "shape") for x in leaves)):
        raise ValueError("a nested dict of arrays, as flax's `init` gives")
    return unfreeze(value if "params" in value else {"params": value})  # type: ignore[arg-type]


def paths_setting(value: Any) -> tuple[str, ...]:
    paths = tuple(value) if isinstance(value, tuple | list) else (value,)
    if not all(isinstance(path, str) for path in paths):
        raise ValueError("the names of layers, such as ['Dense_0', 'Dense_1/kernel']")
    return paths


def overlaid(variables: Params, given: Params) -> Params:
    """`variables`, with those that are `given` in their places."""
    own, new = _by_path(variables), _by_path(given)
    for path, array in new.items():
        if path not in own:
            raise unknown_name("variable in initial_params", path, own)
        if array.shape != own[path].shape:
            raise InputError(
                f"In initial_params, {path} has shape {array.shape}, where the network has "
                f"{own[path].shape}. Leave it out, and it is drawn afresh."
            )
    arrays = (jnp.asarray(new.get(path, old), old.dtype) for path, old in own.items())
    return jax.tree.unflatten(jax.tree.structure(variables), arrays)


def with_frozen(params: Params, frozen: Iterable[str]) -> Params:
    """`params`, with no gradient to those at or under the `frozen` paths."""
    own = _by_path(params)
    for name in frozen:
        if not (under := [path for path in own if f"{path}/".startswith(f"{name}/")]):
            raise unknown_name("layer in frozen_params", name, own)
        own |= {path: jax.lax.stop_gradient(own[path]) for path in under}
    return jax.tree.unflatten(jax.tree.structure(params), own.values())


def gradients_of(loss: Callable[[Any], Any], params: Any) -> tuple[Any, Any, Any]:
    """`jax.grad` with `has_aux`, and between its results a pytree of plain bools.

    They say which parameters the gradient can reach at all, as PyTorch's `grad is not None` does.
    """
    reached = [jax.tree.map(lambda _: False, params)]

    def note(_: None, slopes: Any) -> tuple[Any]:
        reached[0] = jax.tree.map(lambda slope: not isinstance(slope, SymbolicZero), slopes)
        return (slopes,)

    watched = jax.custom_vjp(lambda params: params)
    watched.defvjp(lambda x: (jax.tree.map(lambda p: p.value, x), None), note, symbolic_zeros=True)
    gradients, others = jax.grad(lambda params: loss(watched(params)), has_aux=True)(params)
    return gradients, reached[0], others


def _by_path(tree: Params) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="/"): x for path, x in leaves}
