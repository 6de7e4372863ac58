"""RandAugment in FixMatch's form, with Pillow's arithmetic.

The 14 operations fall into three kinds: a lookup table, a blend and a warp. Under `vmap` a switch
runs every branch, which suits an accelerator when there are only three. A CPU does better to take
the images one by one, and run only the kind that was drawn.
"""

import enum
import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import sequential_vmap
from jax.typing import ArrayLike

from pll_jax.augment import _geometry
from pll_jax.augment._draws import uniforms
from pll_jax.augment._pixels import from_planes, luma, to_planes
from pll_jax.errors import InputError

# In order of kind: tables, then blends from BRIGHTNESS, then warps from ROTATE.
Operation = enum.IntEnum(
    "Operation",
    "IDENTITY AUTOCONTRAST EQUALISE POSTERISE SOLARISE BRIGHTNESS CONTRAST COLOUR SHARPNESS "
    "ROTATE SHEAR_X SHEAR_Y SHIFT_X SHIFT_Y",
    start=0,
)
_FILL = np.array([125, 123, 114], np.float32) / 255


@functools.partial(jax.jit, static_argnames="operations")
def rand_augment(
    key: jax.Array, image: jax.Array, *, operations: int = 3, max_cutout: ArrayLike = 0.5
) -> jax.Array:
    """Apply some of 14 operations, drawn with replacement at uniform magnitudes, then a Cutout.

    The image is (h, w) or (h, w, c), with one or three channels; floats are rounded to 256 levels.
    `operations` is how many, and cannot be traced. The Cutout is grey, with a side uniform in 0 to
    `max_cutout` of the image's shorter side. The operations are FixMatch's:

    - Identity, equalise, posterise (4 to 7 bits), solarise, and shifts (up to 0.3 of the side), all
      equal to Pillow's.
    - Autocontrast; and brightness, contrast, colour and sharpness (factors of 0.05 to 0.95), all
      within one level of Pillow's.
    - Rotation (up to 30 degrees) and shears (up to 0.3), where under 0.5% of pixels differ. Warps
      take the nearest pixel, and leave black where there is none.

    >>> rand_augment(jax.random.key(0), jnp.ones((8, 8, 3)), operations=2).shape
    (8, 8, 3)
    """
    if operations < 0:
        raise InputError(f"`operations` is a count, so it cannot be {operations}.")
    draws = uniforms(key, 2 * operations + 3)
    chosen = (draws[:operations] * len(Operation)).astype(jnp.int32)
    changed = apply(image, chosen, draws[operations:-3])
    fill = _FILL if image.shape[2:] == (3,) else _FILL[1]
    return _geometry.cutout(draws[-2:], changed, size=draws[-3] * max_cutout, fill=fill)


def apply(image: jax.Array, operations: jax.Array, magnitudes: jax.Array) -> jax.Array:
    """Apply operations in turn. A magnitude in [0, 1) spans its operation's range."""
    planes = to_planes(image)
    levels = jnp.round(jnp.clip(planes, 0, 255)).astype(jnp.uint8)
    levels = jax.lax.platform_dependent(
        levels, operations, magnitudes, cpu=sequential_vmap(_steps), default=_steps
    )
    return from_planes(levels.astype(planes.dtype), image)


def _steps(levels: jax.Array, operations: jax.Array, magnitudes: jax.Array) -> jax.Array:
    def step(levels: jax.Array, drawn: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        kind = jnp.sum(drawn[0] >= jnp.array([Operation.BRIGHTNESS, Operation.ROTATE]))
        return jax.lax.switch(kind, (_look_up, _blend, _warp), levels, *drawn), None

    return jax.lax.scan(step, levels, (operations, magnitudes))[0]


def _pick(operation: jax.Array, cases: dict[Operation, jax.Array], default: ArrayLike) -> jax.Array:
    picked = jnp.asarray(default)
    for case, value in cases.items():
        picked = jnp.where(operation == int(case), value, picked)
    return picked


def _look_up(levels: jax.Array, operation: jax.Array, magnitude: jax.Array) -> jax.Array:
    def channel(plane: jax.Array) -> jax.Array:
        level, pixels = jnp.arange(256), plane.astype(jnp.int32)
        counts = jnp.zeros(256, jnp.int32).at[pixels].add(1, wrap_negative_indices=False)
        low, high = jnp.where(counts > 0, level, 255).min(), jnp.where(counts > 0, level, 0).max()
        stretched = jax.lax.div((level - low) * 255, jnp.maximum(high - low, 1))
        per_level = (plane.size - counts[high]) // 255
        darker = jnp.cumsum(counts) - counts
        flattened = jax.lax.div(darker + per_level // 2, jnp.maximum(per_level, 1))
        lost_bits = 4 - (4 * magnitude).astype(jnp.int32)
        tables = {
            Operation.AUTOCONTRAST: jnp.where(high > low, stretched, level),
            Operation.EQUALISE: jnp.where(per_level > 0, flattened, level),
            Operation.POSTERISE: level >> lost_bits << lost_bits,
            Operation.SOLARISE: jnp.where(level < 256 * magnitude, level, 255 - level),
        }
        table = jnp.clip(_pick(operation, tables, level), 0, 255).astype(jnp.uint8)
        return table.at[pixels].get(wrap_negative_indices=False)

    return jax.vmap(channel)(levels)


def _blend(levels: jax.Array, operation: jax.Array, magnitude: jax.Array) -> jax.Array:
    planes = levels.astype(jnp.float32)
    shades = jnp.round(luma(planes))
    bases = {
        Operation.BRIGHTNESS: jnp.zeros(()),
        Operation.CONTRAST: jnp.round(shades.mean()),
        Operation.COLOUR: shades,
    }
    base = _pick(operation, bases, _smooth(planes))
    return (base + (0.05 + 0.9 * magnitude) * (planes - base)).astype(jnp.uint8)


def _smooth(planes: jax.Array) -> jax.Array:
    """Weights of 5 at the centre and 1 around it. The border is kept."""
    if min(planes.shape[1:]) < 3:
        return planes
    rows = planes[:, :-2] + planes[:, 1:-1] + planes[:, 2:]
    total = rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:] + 4 * planes[:, 1:-1, 1:-1]
    return planes.at[:, 1:-1, 1:-1].set(jnp.round(total / 13))


def _warp(levels: jax.Array, operation: jax.Array, magnitude: jax.Array) -> jax.Array:
    _, height, width = levels.shape
    signed = 2 * magnitude - 1
    slant, cos, sin = 0.3 * signed, jnp.cos(signed * jnp.pi / 6), jnp.sin(signed * jnp.pi / 6)
    x0, y0 = width / 2, height / 2
    # Each maps the centre of an output pixel to the place that it is read from.
    maps = {
        Operation.ROTATE: [cos, -sin, x0 - cos * x0 + sin * y0, sin, cos, y0 - sin * x0 - cos * y0],
        Operation.SHEAR_X: [1, slant, 0, 0, 1, 0],
        Operation.SHEAR_Y: [1, 0, 0, slant, 1, 0],
        Operation.SHIFT_X: [1, 0, slant * width, 0, 1, 0],
        Operation.SHIFT_Y: [1, 0, 0, 0, 1, slant * height],
    }
    arrays = {case: jnp.array(entries) for case, entries in maps.items()}
    a, b, c, d, e, f = _pick(operation, arrays, jnp.array([1, 0, 0, 0, 1, 0]))
    x, y = jnp.arange(width) + 0.5, jnp.arange(height)[:, None] + 0.5
    column, row = a * x + b * y + c, d * x + e * y + f
    inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
    sources = row.astype(jnp.int32) * width + column.astype(jnp.int32)
    moved = jnp.take(levels.reshape(len(levels), -1), sources, axis=1, mode="clip")
    return jnp.where(inside, moved, 0)
