"""From one row's features to its probabilities: the members, their mean and its calibration."""

from __future__ import annotations

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pll_jax.errors import InputError
from pll_jax.fitting.export import trees
from pll_jax.fitting.export.graph import Graph
from pll_jax.fitting.export.scaling import scaled
from pll_jax.fitting.export.tracing import Value, traced
from pll_jax.fitting.model import Model
from pll_jax.methods.member import Member

_TREES = {"pl-boost": trees.boosted, "pl-forest": trees.forest}
_CURE = "Serve it with `predict`, or fit another method, such as 'auto'."


def probabilities(graph: Graph, model: Model, features: Value) -> Value:
    """(q,) in float32, as `Model.predict_proba` gives them for these (d,) features."""

    def combined(*outputs: Any) -> jax.Array:
        pairs = zip(model.members, outputs, strict=True)
        total: Any = sum(member.weight * member.tempering(p) for member, p in pairs)
        p: Any = model.calibration.tempering(total / total.sum())
        if model.calibration.twins:  # Evening them out is linear.
            p = p @ model.calibration.evened(np.eye(len(model.classes)))
        return p[0].astype(jnp.float32)

    return traced(graph, combined, *(_outputs(graph, each, features) for each in model.members))


def _outputs(graph: Graph, member: Member, features: Value) -> Value:
    """A member's (1, q) probabilities, before its tempering."""
    method, row = member.method, traced(graph, functools.partial(scaled, member.scaler), features)
    if method.name in _TREES:
        return _TREES[method.name](graph, member.params, row)
    try:
        log_p = traced(graph, method.predict_from, member.params, row, x64=False)
    except NotImplementedError as error:
        raise InputError(
            f"{method.name} cannot be exported: its model uses JAX's `{error}`, for which there is "
            f"no translation to ONNX. {_CURE}"
        ) from None
    except (AttributeError, TypeError):
        if not method.on_host:
            raise
        raise InputError(
            f"{method.name} cannot be exported: it predicts with code outside JAX. {_CURE}"
        ) from None
    return traced(graph, lambda x: jnp.exp(x.astype(float)), log_p)
