"""Changes of colour, for images of one or three channels."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from pll_jax.augment._draws import uniforms
from pll_jax.augment._pixels import from_planes, luma, to_planes

BRIGHTNESS, CONTRAST, SATURATION, HUE = range(4)


@jax.jit
def grey(key: jax.Array, image: jax.Array, *, chance: ArrayLike = 0.2) -> jax.Array:
    """Put 0.299 R + 0.587 G + 0.114 B in each channel of (h, w, c), with probability `chance`.

    >>> grey(jax.random.key(0), jnp.array([[[1.0, 0, 0]]]), chance=1.0)
    Array([[[0.299, 0.299, 0.299]]], dtype=float32)
    """
    planes = to_planes(image)
    greyed = from_planes(jnp.broadcast_to(luma(planes), planes.shape), image)
    return jnp.where(uniforms(key, 1)[0] < chance, greyed, image)


@jax.jit
def colour_jitter(
    key: jax.Array,
    image: jax.Array,
    *,
    strength: ArrayLike = 0.4,
    hue: ArrayLike = 0.1,
    chance: ArrayLike = 1.0,
) -> jax.Array:
    """Change brightness, contrast, saturation and hue in random order, with probability `chance`.

    The first three are scaled by factors uniform within `strength` of 1, and never below 0. The
    hue moves by up to `hue` of a turn, either way.

    The image is (h, w) or (h, w, c), with one or three channels.

    >>> colour_jitter(jax.random.key(0), jnp.ones((8, 8, 3)), strength=0.2).shape
    (8, 8, 3)
    """
    draws = uniforms(key, 9)
    lowest = jnp.maximum(1 - jnp.asarray(strength), 0)
    factors = lowest + (1 + strength - lowest) * draws[:3]
    amounts = jnp.append(factors, hue * (2 * draws[3] - 1))
    return jnp.where(draws[8] < chance, adjust(image, jnp.argsort(draws[4:8]), amounts), image)


def adjust(image: jax.Array, order: jax.Array, amounts: jax.Array) -> jax.Array:
    """Make each change in `order`, by its entry of `amounts`."""

    def step(planes: jax.Array, change: jax.Array) -> tuple[jax.Array, None]:
        shades, amount = luma(planes), amounts[change].astype(planes.dtype)
        level = jnp.where(change == CONTRAST, shades.mean(), 0)
        base = jnp.where(change == SATURATION, shades, level)
        blended = jnp.clip(base + amount * (planes - base), 0, 255)
        return jnp.where(change == HUE, _turn_hue(planes, amount), blended), None

    return from_planes(jax.lax.scan(step, to_planes(image), order)[0], image)


def _turn_hue(planes: jax.Array, turns: jax.Array) -> jax.Array:
    if len(planes) == 1:
        return planes
    red, green, blue = planes
    value = jnp.maximum(jnp.maximum(red, green), blue)
    chroma = value - jnp.minimum(jnp.minimum(red, green), blue)
    past_green = jnp.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    sixths = jnp.where(value == red, green - blue, past_green) / jnp.where(chroma > 0, chroma, 1)
    # A channel is full within a sixth of a turn of its own hue, and least beyond two sixths.
    away = sixths + 6 * turns - jnp.array([0, 2, 4])[:, None, None]
    away = jnp.abs(away - 6 * jnp.floor(away / 6 + 0.5))
    return value - chroma * jnp.clip(away - 1, 0, 1)
