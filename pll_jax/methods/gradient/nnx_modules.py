"""A `flax.nnx` module behind linen's interface, whose plain dicts can be mapped and saved."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import flax.linen as nn
from flax import nnx

from pll_jax import networks
from pll_jax.methods.settings import plain_value


class NNX(nn.Module):
    """`title` and `weights` tell it from others in a table."""

    title: str
    weights: str
    build: Callable[..., nnx.Module]

    @nn.compact
    def __call__(self, features: Any, train: bool) -> Any:
        def call(module: Any) -> Any:
            options = networks.mode_arguments(module, train)
            if not train:
                module.eval()
                return module(features, **options)
            module.train()
            nodes = (node for _, node in nnx.iter_graph(module))
            streams = sorted({node.tag for node in nodes if isinstance(node, nnx.RngStream)})
            keys: dict[str, Any] = {stream: self.make_rng("dropout") for stream in streams}
            nnx.reseed(module, **keys)
            if "rngs" in inspect.signature(module.__call__).parameters:
                options["rngs"] = nnx.Rngs(self.make_rng("dropout"))
            return module(features, **options)

        # Later calls build it too, but then overwrite what was drawn.
        rngs = nnx.Rngs(self.make_rng("params") if self.is_initializing() else 0)
        build = functools.partial(self.build, rngs=rngs)
        bridge = nnx.bridge.ToLinen(build, skip_rng=True, metadata_fn=None)
        nn.share_scope(self, bridge)
        return bridge(nnx_method=call)


def as_linen(given: Any) -> NNX | None:
    """For a module, which keeps its weights, or a function of `rngs` that makes one."""
    if isinstance(given, nnx.Module):
        weights = plain_value(nnx.to_pure_dict(nnx.state(given, nnx.Param)))
        return NNX(type(given).__name__, weights, functools.partial(_copy, nnx.clone(given)))
    function = given.__init__ if isinstance(given, type) else given  # type: ignore[misc]
    if not callable(function) or "rngs" not in inspect.signature(function).parameters:
        return None
    made = nnx.eval_shape(lambda: given(rngs=nnx.Rngs(0)))
    return NNX(type(made).__name__, "drawn", given) if isinstance(made, nnx.Module) else None


def _copy(module: nnx.Module, rngs: nnx.Rngs) -> nnx.Module:
    return nnx.clone(module)
