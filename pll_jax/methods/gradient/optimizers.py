"""Optimisers by name or from optax, and the schedule of their rate.

optax is imported where it is used: that is slow, and prediction does without it.
"""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp

from pll_jax import _checks

_COSINE_FLOOR = 1e-3


def optimizer_setting(value: Any) -> str | Callable[..., Any]:
    if callable(value):
        return value
    if not isinstance(value, str):
        raise ValueError("a name, or a function of the learning rate such as optax.adamw")
    return _checks.one_of("optimizer", ("sgd", "adam", "yogi"))(value)


def transformation(optimizer: Any, rate: Any, weight_decay: Any, momentum: Any, params: Any) -> Any:
    """The optimiser for these `params`, with weight decay applied once."""
    import optax

    if isinstance(optimizer, str):
        options = {"momentum": momentum} if optimizer == "sgd" else {}
        inner = getattr(optax, optimizer)(rate, **options)
    elif _takes_decay(optimizer):
        return optimizer(rate, weight_decay=weight_decay)
    elif _decays_itself(optimizer(rate), params):
        return optimizer(rate)
    else:
        inner = optimizer(rate)
    # As in PyTorch, where the reference results come from, decay joins the gradient.
    return optax.chain(optax.add_decayed_weights(weight_decay), inner)


def joined(by_module: dict[str, Any]) -> dict[str, Any]:
    """What an optimiser's masks see: the classifier's own tree, with any other modules added."""
    others = {f"network.{name}": each for name, each in by_module.items() if name != "classifier"}
    return {**by_module["classifier"], **others}


def parted(tree: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Undo `joined`, for the modules of these `names`."""
    rest = dict(tree)
    others = {name: rest.pop(f"network.{name}") for name in names if name != "classifier"}
    return {"classifier": rest, **others}


@functools.cache
def needs_plain_rate(optimizer: Any) -> bool:
    """Some of optax's schedules cannot be built from a traced number."""
    try:
        if callable(optimizer):
            jax.eval_shape(lambda rate: optimizer(rate) and None, 0.1)
    except jax.errors.JAXTypeError:
        return True
    return False


def has_own_schedule(state: Any) -> bool:
    def is_schedule(node: Any) -> bool:
        return type(node).__name__.endswith("ScheduleState")  # Not all of these are public.

    return any(map(is_schedule, jax.tree.leaves(state, is_schedule)))


def cosine(done: jax.Array, warm_up: Any) -> jax.Array:
    """The share of the rate once a share of the steps is `done`: a ramp up, then half a cosine."""
    falling = _COSINE_FLOOR + (1 - _COSINE_FLOOR) * (1 + jnp.cos(jnp.pi * done)) / 2
    return falling * jnp.where(done < warm_up, done / warm_up, 1)


def _takes_decay(optimizer: Any) -> bool:
    is_given = "weight_decay" in getattr(optimizer, "keywords", ())
    return "weight_decay" in inspect.signature(optimizer).parameters and not is_given


def _decays_itself(optimizer: Any, params: Any) -> bool:
    """Then it cannot take a step without seeing the parameters."""
    init, update = optimizer
    try:
        jax.eval_shape(lambda x: update(x, init(x), None), params)
    except ValueError:
        return True
    return False
