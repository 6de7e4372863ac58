"""A method made from a loss function."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from pll_jax import _checks
from pll_jax.errors import InputError, unknown_name
from pll_jax.methods.gradient import pickling
from pll_jax.methods.gradient.batches import Batch
from pll_jax.methods.gradient.gradient_method import GradientMethod, State
from pll_jax.methods.gradient.network import Network
from pll_jax.methods.settings import like, static

# What the options of this package's own losses accept.
_OWN_OPTIONS = {
    "temperature": _checks.positive,
    "beta": _checks.non_negative,
    "power": _checks.positive,
}


class LossMethod(GradientMethod):
    """Train a network with your own loss, in `train` and `compare`.

    Args:
        loss: `loss(logits, candidates, **loss_params)`, which returns one loss per row of a
            batch. With `init_state` it is `loss(logits, candidates, state, **loss_params)`.
        loss_params: Keyword arguments of `loss`; they become settings, as do its other keyword
            arguments whose default is a number, a truth value, text or None. Floats and arrays are
            traced, so that a sweep over them is one program; anything else is compiled in.
        name: What tables call the method. By default the name of `loss`.
        init_state: `init_state(candidates)` gives an array, or a pytree of arrays, with one
            entry per training row. `loss` gets the batch's entries.
        update_state: `update_state(logits, candidates, state)` gives the batch's new entries. It
            may leave out `state`, and may take any of `loss_params` by name.
        update_after_step: Give `update_state` new logits, from after the parameter update, as
            RC does. Otherwise it gets those that the loss saw, as PRODEN does.
        **settings: Any setting of the gradient-trained methods, such as `epochs`. `model` also
            takes a flax.linen module, and `optimizer` a function such as `optax.adamw`.

    >>> def squared(logits, candidates):  # (B, q) twice, to (B,)
    ...     return pll_jax.losses.cc(logits, candidates) ** 2
    >>> pll_jax.LossMethod(squared, epochs=20).name
    'squared'
    """

    loss: Any = static(default=None)
    init_state: Any = static(default=None)
    update_state: Any = static(default=None)
    fixed_params: tuple[tuple[str, Any], ...] = static(default=())
    traced_params: Any = None
    update_after_step: bool = static(default=False)

    features_untouched = True

    def __init__(
        self,
        loss: Callable[..., jax.Array],
        loss_params: Mapping[str, Any] | None = None,
        *,
        name: str | None = None,
        init_state: Callable[..., Any] | None = None,
        update_state: Callable[..., Any] | None = None,
        update_after_step: bool = False,
        **settings: Any,
    ) -> None:
        if not callable(loss):
            raise InputError(f"The loss must be a function of logits and candidates, not {loss!r}.")
        if update_state is not None and init_state is None:
            raise InputError("update_state was given without init_state. Give both.")
        fields: Any = {"loss": loss, "init_state": init_state, "update_state": update_state}
        fields |= {"update_after_step": update_after_step, "traced_params": {}}
        super().__init__(name=name or getattr(loss, "__name__", "loss"), **fields)
        params = self._declared_params(loss_params or {})
        vars(self).update(_param_fields(params))
        self._configure(params | settings)
        vars(self).update(pinned=frozenset(settings))  # A default grid may tune the others.

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.reduce(self)

    def _declared_params(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The given parameters, checked against the loss's signature, and its plain defaults."""
        signature, arity = inspect.signature(self.loss), 2 if self.init_state is None else 3
        named = list(signature.parameters.values())[arity:]
        params = {
            p.name: p.default for p in named if isinstance(p.default, int | float | str | None)
        }
        for key, value in given.items():
            if not any(p.name == key or p.kind is p.VAR_KEYWORD for p in named):
                raise unknown_name(f"parameter of {self.name}", key, (p.name for p in named))
            is_float = isinstance(params.get(key), float) and type(value) is int
            params[key] = float(value) if is_float else value
        for key in params.keys() & self._field_converters().keys():
            raise InputError(f"{self.name} has a parameter {key!r}, as training has. Rename it.")
        try:
            signature.bind(*range(arity), **params)
        except TypeError as error:
            state = ", state" * (arity - 2)
            raise InputError(
                f"{self.name} cannot be called as loss(logits, candidates{state}): {error}. Give "
                "each further argument a default, or a value in loss_params; for a loss with "
                "per-row state, give init_state."
            ) from None
        return params

    @property
    def loss_params(self) -> dict[str, Any]:
        """The keyword arguments that `loss` is called with."""
        return {**dict(self.fixed_params), **self.traced_params}

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | self.loss_params

    def _converters(self) -> dict[str, Callable[[Any], Any]]:
        known = _OWN_OPTIONS if _is_own(self.loss) else {}
        return self._field_converters() | {
            key: known.get(key) or functools.partial(like, value)
            for key, value in self.loss_params.items()
        }

    def _as_fields(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        params = {key: settings.get(key, value) for key, value in self.loss_params.items()}
        training = {key: value for key, value in settings.items() if key not in params}
        return super()._as_fields(training) | _param_fields(params)

    @property
    def has_user_code(self) -> bool:
        functions = filter(None, (self.loss, self.init_state, self.update_state))
        return super().has_user_code or not all(map(_is_own, functions))

    def initial_state(self, network: Network, candidates: jax.Array) -> State:
        return State(self.init_state and self.init_state(candidates))

    def objective(
        self, network: Network, key: jax.Array, batch: Batch, state: State, progress: jax.Array
    ) -> tuple[jax.Array, State]:
        logits = network(batch.features)
        values = self._row_losses(logits, batch, state)
        return values, state if self.update_after_step else self._updated(logits, batch, state)

    def after_step(self, network: Network, batch: Batch, state: State) -> State:
        if not self.update_after_step:
            return state
        return self._updated(network(batch.features), batch, state)

    def _row_losses(self, logits: jax.Array, batch: Batch, state: State) -> jax.Array:
        entries = () if self.init_state is None else state[:1]
        return self.loss(logits, batch.candidates, *entries, **self.loss_params)

    def _updated(self, logits: jax.Array, batch: Batch, state: State) -> State:
        if self.update_state is None:
            return state
        names = list(inspect.signature(self.update_state).parameters)
        params = {key: value for key, value in self.loss_params.items() if key in names}
        entries = state[:1] if len(names) > 2 and names[2] not in params else ()
        logits = jax.lax.stop_gradient(logits)
        return State(self.update_state(logits, batch.candidates, *entries, **params))


def _param_fields(params: Mapping[str, Any]) -> dict[str, Any]:
    leaves = {k: v for k, v in params.items() if isinstance(v, float | np.ndarray | jax.Array)}
    fixed = tuple(sorted((k, v) for k, v in params.items() if k not in leaves))
    return {"traced_params": leaves, "fixed_params": fixed}


def _is_own(function: Any) -> bool:
    module, name = getattr(function, "__module__", None) or "", getattr(function, "__name__", "")
    # The names alone would not do: `functools.wraps` copies them to a user's function.
    return module.startswith("pll_jax.") and getattr(sys.modules[module], name, None) is function
