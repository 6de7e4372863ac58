"""Changes that move or hide pixels, and work on any number of channels."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from pll_jax.augment._draws import uniforms
from pll_jax.augment._pixels import from_planes, sides, to_planes

_WIDEST_ASPECT = 4 / 3
_WINDOW_TRIES = 10


@jax.jit
def crop(key: jax.Array, image: jax.Array, *, padding: ArrayLike | None = None) -> jax.Array:
    """Pad an (h, w, c) image by reflection, then cut a window of its size at a uniform place.

    `padding` is in pixels. By default it is an eighth of each side, rounded: 4 for 28 or 32.

    >>> crop(jax.random.key(0), jnp.ones((8, 8, 3)), padding=2).shape
    (8, 8, 3)
    """
    height, width = sides(image)
    reach = (jnp.array([height, width]) + 4) // 8 if padding is None else jnp.asarray(padding)
    shifts = jnp.floor(uniforms(key, 2) * (2 * reach + 1)) - reach
    down, right = shifts.astype(jnp.int32)
    return image[_reflected(height, down)][:, _reflected(width, right)]


def _reflected(length: int, shift: jax.Array) -> jax.Array:
    period = max(2 * (length - 1), 1)
    places = (jnp.arange(length) + shift) % period
    return jnp.minimum(places, period - places)


@jax.jit
def mirror(key: jax.Array, image: jax.Array, *, chance: ArrayLike = 0.5) -> jax.Array:
    """Swap left and right in an (h, w) or (h, w, c) image, with probability `chance`.

    >>> mirror(jax.random.key(0), jnp.array([[0.0, 1.0]]), chance=1.0)
    Array([[1., 0.]], dtype=float32)
    """
    columns = jnp.arange(sides(image)[1])
    # Choosing between two images would make XLA compute the change before this one twice.
    return image[:, jnp.where(uniforms(key, 1)[0] < chance, columns[::-1], columns)]


@jax.jit
def resized_crop(key: jax.Array, image: jax.Array, *, min_area: ArrayLike = 0.2) -> jax.Array:
    """Enlarge a random window of an (h, w, c) image to the full size, bilinearly.

    The window has between `min_area` and all of the area. Its aspect, relative to the image's, is
    log-uniform in 3/4 to 4/3.

    >>> resized_crop(jax.random.key(0), jnp.ones((8, 8, 3)), min_area=0.5).shape
    (8, 8, 3)
    """
    return enlarge(image, *random_window(key, sides(image), min_area))


def random_window(
    key: jax.Array, shape: tuple[int, int], min_area: ArrayLike
) -> tuple[jax.Array, jax.Array]:
    """A window's top left corner and its size: the first of a few tries that fits, or all."""
    full = jnp.array(shape)
    draws = uniforms(key, 2 * _WINDOW_TRIES + 2).reshape(-1, 2)
    area = min_area + (1 - jnp.asarray(min_area)) * draws[1:, :1]
    aspects = _WIDEST_ASPECT ** ((2 * draws[1:, 1:] - 1) * jnp.array([-1, 1]))
    sizes = jnp.maximum(jnp.round(full * jnp.sqrt(area * aspects)), 1)
    fits = (sizes <= full).all(axis=1)
    size = jnp.where(fits.any(), sizes[fits.argmax()], full)
    return jnp.floor(draws[0] * (full - size + 1)), size


def enlarge(image: jax.Array, corner: jax.Array, size: jax.Array) -> jax.Array:
    """The window of that top left corner and size, scaled to the size of the image."""
    planes = to_planes(image)
    # Whole rows are gathered far faster than single pixels, so each axis takes its turn in front.
    wide = _stretch(planes.transpose(2, 0, 1), corner[1], size[1])
    return from_planes(_stretch(wide.transpose(2, 1, 0), corner[0], size[0]).swapaxes(0, 1), image)


def _stretch(rows: jax.Array, start: jax.Array, size: jax.Array) -> jax.Array:
    places = start + jnp.clip((jnp.arange(len(rows)) + 0.5) * size / len(rows) - 0.5, 0, size - 1)
    before = places.astype(jnp.int32)
    first, second = (jnp.take(rows, at, axis=0, mode="clip") for at in (before, before + 1))
    return first + (places - before)[:, None, None] * (second - first)


@jax.jit
def cutout(
    key: jax.Array, image: jax.Array, *, size: ArrayLike = 0.5, fill: ArrayLike = 0.0
) -> jax.Array:
    """Fill a square of an (h, w, c) image, centred on a uniform pixel and cut off at the edges.

    `size` is the square's side, as a share of the image's shorter side. `fill` is in 0..1 whatever
    the dtype: one number, or one for each channel.

    >>> cutout(jax.random.key(0), jnp.ones((8, 8, 3)), fill=0.5).min()
    Array(0.5, dtype=float32)
    """
    height, width = sides(image)
    side = jnp.round(jnp.asarray(size) * min(height, width))
    top, left = jnp.floor(uniforms(key, 2) * jnp.array([height, width])) - side // 2
    rows, columns = jnp.arange(height)[:, None, None], jnp.arange(width)[:, None]
    inside = (rows >= top) & (rows < top + side) & (columns >= left) & (columns < left + side)
    colour = jnp.round(jnp.asarray(fill) * 255.0) if image.dtype == jnp.uint8 else jnp.asarray(fill)
    filled = jnp.where(inside, colour.astype(image.dtype), image.reshape(height, width, -1))
    return filled.reshape(image.shape)
