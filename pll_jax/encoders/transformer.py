"""The transformer encoder of BERT, ViT and DINOv2, as a pure function of its weights."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from pll_jax._jax import jax, jnp

# Nested dicts of arrays. Those under "layers" are stacked, and a kernel is (outputs, inputs).
Weights = dict[str, Any]

_KEPT_TOKENS = 2200  # For a larger batch, the gradient computes each layer's activations again.


class Architecture(NamedTuple):
    """What the weights do not say."""

    heads: int
    epsilon: float
    pooling: str = "cls"  # Or "mean".
    # For images: their (height, width), and each channel's shift and scale for values up to 255.
    size: tuple[int, ...] = ()
    shift: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()


class Packed(NamedTuple):
    """Texts that share rows, so that little is padding. Each array is (rows, length)."""

    tokens: Any  # Ids plus 1, with 0 for padding.
    places: Any  # Within the text.
    owners: Any  # The text's number, below `room`; -1 for padding.

    @property
    def room(self) -> int:
        return max(len(self.tokens), self.tokens.size // 4)


def encode(
    weights: Weights,
    inputs: Any,
    changes: Weights | None,
    shape: Architecture,
    dtype: Any = "float32",
) -> jax.Array:
    """(B, width) pooled vectors; for `Packed` texts, as many as there is `room` for.

    Args:
        inputs: (B, height, width, 3) pixels, or (B, length) token ids plus 1, with 0 for padding.
        changes: What training has added to the layers; see `first_changes`.
        dtype: Of the factors in matmuls. Sums, and all else, are float32.
    """
    norm = functools.partial(_normed, epsilon=shape.epsilon)
    if shape.size:
        x, sees = _patches(weights, inputs, shape, dtype), None
    else:
        tokens, places, owners = inputs if isinstance(inputs, Packed) else _one_in_a_row(inputs)
        x = norm(weights["norm"], weights["words"][tokens - 1] + weights["places"][places])
        sees = owners[:, None, :, None] == owners[:, None, None]

    def layer(x: jax.Array, own: Weights, added: Weights, asked: slice = slice(None)) -> jax.Array:
        """The next vectors of the tokens that are `asked` for."""
        parts = {name: _changed(part, added.get(name, {})) for name, part in own.items()}

        def dense(name: str, x: jax.Array) -> jax.Array:
            return _dense(parts[name], x, dtype)

        def attend(x: jax.Array) -> jax.Array:
            query, key, value = dense("query", x[:, asked]), dense("key", x), dense("value", x)
            return dense("output", _attention(query, key, value, sees, shape.heads, dtype))

        def think(x: jax.Array) -> jax.Array:
            x = dense("widen", x)
            # `jax.nn.gelu` goes through erfc, which is four times as slow on a CPU.
            return dense("narrow", 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5)))

        for block, its in ((attend, parts["first_norm"]), (think, parts["second_norm"])):
            x = x[:, asked] + block(norm(its, x)) if shape.size else norm(its, x + block(x))
        return x

    step = jax.checkpoint(layer) if x[..., 0].size > _KEPT_TOKENS else layer
    layers = weights["layers"], changes or {}
    if not shape.size:
        x = jax.lax.scan(lambda x, own: (step(x, *own), None), x, layers)[0]
        texts = jnp.arange(inputs.room if isinstance(inputs, Packed) else len(x))[:, None]
        pooled = (texts == owners.ravel()) & ((places.ravel() == 0) | (shape.pooling == "mean"))
        return (pooled / pooled.sum(axis=1, keepdims=True).clip(min=1)) @ x.reshape(tokens.size, -1)

    def at(number: Any) -> Any:
        return jax.tree.map(lambda each: each[number], layers)

    # The last layer is run apart, as only its first token is read.
    last = len(weights["layers"]["query"]["bias"]) - 1
    x = jax.lax.fori_loop(0, last, lambda number, x: step(x, *at(number)), x)
    own, added = at(last)
    first = norm(weights["norm"], layer(x, own, added, slice(1))[:, 0])
    return jnp.tanh(_dense(weights["pooler"], first, dtype)) if "pooler" in weights else first


def first_changes(key: jax.Array, weights: Weights, rank: int) -> Weights:
    """Changes that change nothing yet: LoRA's two factors for each kernel, or with rank 0 all."""
    layers = weights["layers"]
    if not rank:
        return jax.tree.map(lambda x: jnp.zeros(x.shape), layers)
    sizes = {name: part["kernel"].shape for name, part in layers.items() if "kernel" in part}
    keys = jax.random.split(key, len(sizes))
    return {
        name: {
            "down": jax.random.normal(own, (depth, rank, inputs)) / inputs**0.5,
            "up": jnp.zeros((depth, outputs, rank)),
        }
        for own, (name, (depth, outputs, inputs)) in zip(keys, sorted(sizes.items()), strict=True)
    }


def unit(vectors: jax.Array) -> jax.Array:
    """Each row at length 1; zeros stay zeros."""
    return vectors * jax.lax.rsqrt((vectors**2).sum(axis=-1, keepdims=True) + 1e-12)


def _one_in_a_row(tokens: Any) -> Packed:
    rows, places = jnp.indices(tokens.shape)
    return Packed(tokens.astype(jnp.int32), places, jnp.where(tokens > 0, rows, -1))


def _changed(part: Weights, changes: Weights) -> Weights:
    return part | {name: part.get(name, 0) + change for name, change in changes.items()}


def _product(spec: str, first: Any, second: Any, dtype: Any) -> jax.Array:
    factors = first.astype(dtype), second.astype(dtype)
    return jnp.einsum(spec, *factors, preferred_element_type=jnp.float32)


def _dense(part: Weights, x: jax.Array, dtype: Any) -> jax.Array:
    rows = x.reshape(-1, x.shape[-1])
    outputs = _product("ni,oi->no", rows, part["kernel"], dtype) + part["bias"]
    if "down" in part:
        outputs += rows @ part["down"].T @ part["up"].T
    return outputs.reshape(*x.shape[:-1], -1)


def _normed(part: Weights, x: jax.Array, epsilon: float) -> jax.Array:
    x -= x.mean(axis=-1, keepdims=True)
    factor = jax.lax.rsqrt((x * x).mean(axis=-1, keepdims=True) + epsilon)
    return x * factor * part["scale"] + part["bias"]


def _attention(query: Any, key: Any, value: Any, sees: Any, heads: int, dtype: Any) -> jax.Array:
    """Twice as fast on a CPU as `jax.nn.dot_product_attention`."""
    q, k, v = (x.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2) for x in (query, key, value))
    scores = _product("bhqd,bhkd->bhqk", q / q.shape[-1] ** 0.5, k, dtype)
    scores = scores if sees is None else jnp.where(sees, scores, -1e30)
    odds = jnp.exp(scores - jax.lax.stop_gradient(scores.max(axis=-1, keepdims=True)))
    mixed = _product("bhqk,bhkd->bhqd", odds, v, dtype) / odds.sum(axis=-1, keepdims=True)
    return mixed.swapaxes(1, 2).reshape(query.shape)


def _patches(weights: Weights, pixels: Any, shape: Architecture, dtype: Any) -> jax.Array:
    """The class token and then a token for each patch. Images of another size are resized."""
    x = (pixels - jnp.float32(shape.shift)) / jnp.float32(shape.scale)
    x = jax.image.resize(x, (len(x), *shape.size, 3), "cubic")
    kernel = weights["patches"]["kernel"]
    side = kernel.shape[-1]
    rows, columns = (size // side for size in shape.size)
    x = x[:, : rows * side, : columns * side].reshape(-1, rows, side, columns, side, 3)
    x = x.transpose(0, 1, 3, 5, 2, 4).reshape(len(x), rows * columns, -1)
    x = _dense(weights["patches"] | {"kernel": kernel.reshape(len(kernel), -1)}, x, dtype)
    return jnp.concatenate([jnp.tile(weights["first"], (len(x), 1, 1)), x], 1) + weights["places"]
