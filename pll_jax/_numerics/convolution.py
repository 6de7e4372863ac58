"""Convolution and pooling of (rows, height, width, channels) images.

On a CPU, the gradients that JAX derives for both are slow, and many times slower inside a loop.
There they are written out, which rules out forward-mode differentiation.
"""

import functools
import itertools
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from pll_jax._numerics.blocks import BATCH_AXIS
from pll_jax._numerics.compiler import on_cpu

# So many numbers of a patch matrix stay in a core's cache between being written and being read.
_PATCH_NUMBERS = 160_000
# With fewer positions in a block, adding up the blocks costs more than multiplying them.
_LEAST_POSITIONS = 256
# Up to so many channels fill too little of a vector, so their patches have the positions last.
_FEW_CHANNELS = 4


def convolve(images: Array, kernel: Array, stride: int = 1) -> Array:
    """Correlate with a (k, k, inputs, outputs) kernel of odd k, padding k // 2 on every side.

    A gradient that nobody reads, such as that of a first layer's images, is compiled away.
    """
    if kernel.shape[0] != kernel.shape[1] or len(kernel) % 2 == 0:
        raise ValueError(f"kernel has shape {kernel.shape}; it must be square, of an odd size.")
    if on_cpu():
        return _on_own_rows(functools.partial(_convolve, stride=stride), images, kernel)
    return _library_convolution(images, kernel, stride, (len(kernel) // 2,) * 2)


def max_pool(images: Array) -> Array:
    """The maxima of 2 x 2 windows; an odd last row or column is left out.

    Among equal values, the first gets the gradient.
    """
    if on_cpu():
        return _max_pool(images)
    return lax.reduce_window(images, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")


def scale_and_pool(images: Array, factor: Array, shift: Array) -> Array:
    """`max_pool(images * factor + shift)`, for one factor and one shift per channel."""
    if not on_cpu():
        return max_pool(images * factor + shift)
    # Only a factor's sign decides which value wins. Pooling first leaves a quarter of the numbers
    # to scale, and to sum for the gradients of the factor and the shift.
    sign = jnp.where(factor < 0, -1, 1).astype(images.dtype)
    return max_pool(images * sign) * (sign * factor) + shift


def _on_own_rows(function: Callable[..., Array], images: Array, kernel: Array) -> Array:
    """Where devices share a batch. XLA cannot divide a loop over images, and would repeat it."""
    mesh, by_rows = jax.typeof(images).sharding.mesh, jax.P(BATCH_AXIS)
    if (devices := mesh.shape.get(BATCH_AXIS, 1)) == 1:
        return function(images, kernel)
    divided = jax.shard_map(
        function, mesh=mesh, in_specs=(by_rows, jax.P()), out_specs=by_rows, check_vma=False
    )
    return divided(lax.collapse(_in_blocks(images, devices), 0, 2), kernel)[: len(images)]


def _library_convolution(
    images: Array, kernel: Array, stride: int, padding: tuple[int, int]
) -> Array:
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(
        images, kernel, (stride, stride), (padding, padding), dimension_numbers=layout
    )


def _correlate(images: Array, kernel: Array, stride: int, padding: tuple[int, int]) -> Array:
    """`_library_convolution`, by whichever route is quick on a CPU for these shapes."""

    def one(images: Array, kernel: Array) -> Array:
        size, _, channels, outputs = kernel.shape
        # XLA turns a kernel larger than the image into scalar code.
        if channels > _FEW_CHANNELS and size <= min(images.shape[1:3]):
            # Inside a loop it does so too, once it has folded a transpose into the convolution.
            images, kernel = lax.optimization_barrier((images, kernel))
            return _library_convolution(images, kernel, stride, padding)

        def block(images: Array) -> Array:
            return _patches(images, size, stride, padding) @ kernel.reshape(-1, outputs)

        rows = _block_rows(images, size, stride)
        blocks = lax.map(block, _in_blocks(images, rows))
        return blocks.reshape(-1, *blocks.shape[2:])[: len(images)]

    return _one_by_one(one)(images, kernel)


def _one_by_one(function: Callable[..., Array]) -> Callable[..., Array]:
    """Under `vmap`, a loop: a mapped convolution becomes a grouped one, which is far slower."""
    return jax.custom_batching.sequential_vmap(function)


def _patches(images: Array, size: int, stride: int, padding: tuple[int, int]) -> Array:
    """For each output position, its window's numbers in the order of a flattened kernel."""
    padded = jnp.pad(images, ((0, 0), padding, padding, (0, 0)))
    height, width = (length - size + 1 for length in padded.shape[1:3])
    windows = [
        (..., slice(i, i + height, stride), slice(j, j + width, stride))
        for i, j in itertools.product(range(size), repeat=2)
    ]
    if images.shape[-1] > _FEW_CHANNELS:
        return jnp.concatenate([padded[*window, :] for window in windows], axis=-1)
    planes = jnp.moveaxis(padded, -1, 0)
    return jnp.moveaxis(jnp.concatenate([planes[window] for window in windows]), 0, -1)


def _block_rows(images: Array, size: int, stride: int) -> int:
    """How many images to make patches of at once; if it can, a number that divides the batch."""
    rows, height, width, channels = images.shape
    positions = math.ceil(height / stride) * math.ceil(width / stride)
    wanted = max(_PATCH_NUMBERS // (size * size * channels), _LEAST_POSITIONS)
    most = max(min(wanted // positions, rows), 1)
    return next((n for n in range(most, most // 2, -1) if rows % n == 0), most)


def _in_blocks(images: Array, rows: int) -> Array:
    """(blocks, rows, height, width, channels), with images of zeros to fill the last block."""
    filled = jnp.pad(images, ((0, -len(images) % rows), (0, 0), (0, 0), (0, 0)))
    return filled.reshape(-1, rows, *images.shape[1:])


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def _convolve(images: Array, kernel: Array, stride: int) -> Array:
    return _correlate(images, kernel, stride, (len(kernel) // 2,) * 2)


def _convolve_forward(
    images: Array, kernel: Array, stride: int
) -> tuple[Array, tuple[Array, Array]]:
    return _convolve(images, kernel, stride), (images, kernel)


def _convolve_backward(
    stride: int, saved: tuple[Array, Array], gradient: Array
) -> tuple[Array, Array]:
    images, kernel = saved
    of_kernel = functools.partial(_kernel_gradient, size=len(kernel), stride=stride)
    return (
        _image_gradient(kernel, gradient, stride)[:, : images.shape[1], : images.shape[2]],
        _one_by_one(of_kernel)(images, gradient),
    )


_convolve.defvjp(_convolve_forward, _convolve_backward)


def _image_gradient(kernel: Array, gradient: Array, stride: int) -> Array:
    """The gradient of images whose sides are rounded up to multiples of the stride.

    Each pixel of a stride x stride cell meets its own share of the flipped kernel. The shares
    become output channels of one convolution, which spares multiplying by a dilation's zeros.
    """
    size, _, channels, outputs = kernel.shape
    before, after = size // 2 // stride, math.ceil(size // 2 / stride)
    taps = before + 1 + after
    zeros = (after * stride - size // 2, (before + 1) * stride - size // 2 - 1)
    shares = jnp.pad(kernel, (zeros, zeros, (0, 0), (0, 0)))
    shares = shares.reshape(taps, stride, taps, stride, channels, outputs)[::-1, :, ::-1]
    shares = shares.transpose(0, 2, 5, 1, 3, 4).reshape(taps, taps, outputs, -1)
    cells = _correlate(gradient, shares, 1, (before, after))
    rows, height, width, _ = cells.shape
    cells = cells.reshape(rows, height, width, stride, stride, channels).swapaxes(2, 3)
    return cells.reshape(rows, height * stride, width * stride, channels)


def _kernel_gradient(images: Array, gradient: Array, size: int, stride: int) -> Array:
    """Patches times the gradient, a few images at a time."""
    channels, outputs = images.shape[-1], gradient.shape[-1]
    few = channels <= _FEW_CHANNELS
    wide = jnp.promote_types(images.dtype, jnp.float32)

    def add(total: Array, block: tuple[Array, Array]) -> tuple[Array, None]:
        patches = _patches(block[0], size, stride, (size // 2,) * 2)
        # Patches with the positions last are the quicker left operand, the others the right one.
        left, right = (patches, block[1]) if few else (block[1], patches)
        left, right = (side.reshape(-1, side.shape[-1]) for side in (left, right))
        return total + jnp.matmul(left.T, right, preferred_element_type=wide), None

    rows, shape = _block_rows(images, size, stride), (size * size * channels, outputs)
    start = jnp.zeros(shape if few else shape[::-1], wide)
    total, _ = lax.scan(add, start, (_in_blocks(images, rows), _in_blocks(gradient, rows)))
    return (total if few else total.T).reshape(size, size, channels, outputs).astype(images.dtype)


def _corners(images: Array) -> list[Array]:
    """The four values of every window, in reading order."""
    rows, height, width, channels = images.shape
    even = images[:, : height // 2 * 2, : width // 2 * 2]
    windows = even.reshape(rows, height // 2, 2, width // 2, 2, channels)
    return [windows[:, :, i, :, j] for i, j in itertools.product(range(2), repeat=2)]


@jax.custom_vjp
def _max_pool(images: Array) -> Array:
    return functools.reduce(jnp.maximum, _corners(images))


def _max_pool_forward(images: Array) -> tuple[Array, tuple[Array, Array]]:
    maxima = _max_pool(images)
    return maxima, (images, maxima)


def _max_pool_backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array]:
    images, maxima = saved
    rows, height, width, channels = images.shape
    first, second, third, _ = (corner == maxima for corner in _corners(images))
    winner = jnp.where(first, 0, jnp.where(second, 1, jnp.where(third, 2, 3))).astype(jnp.int8)
    places = jnp.arange(4, dtype=jnp.int8).reshape(2, 1, 2, 1)
    windows = jnp.where(winner[:, :, None, :, None] == places, gradient[:, :, None, :, None], 0)
    even = windows.reshape(rows, height // 2 * 2, width // 2 * 2, channels)
    return (jnp.pad(even, ((0, 0), (0, height % 2), (0, width % 2), (0, 0))),)


_max_pool.defvjp(_max_pool_forward, _max_pool_backward)
