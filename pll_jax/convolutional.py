"""Convolutional encoders: from (rows, height, width, channels) images to float32 embeddings.

They take images from 8 x 8 up, and have no classifier. `dtype` is that of the arithmetic between
the layers; variables and batch statistics stay float32.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from pll_jax._numerics.convolution import convolve, scale_and_pool

_MOMENTUM, _EPSILON = 0.9, 1e-5  # Of batch norm, as in PyTorch.


def uniform(fan_in: int) -> nn.initializers.Initializer:
    """PyTorch's default, for weights and biases alike."""
    bound = fan_in**-0.5
    return lambda key, shape, dtype=jnp.float32: jax.random.uniform(
        key, shape, dtype, -bound, bound
    )


class Conv(nn.Module):
    """A convolution that pads by half its size on every side, whatever the stride."""

    width: int
    size: int = 3
    stride: int = 1
    use_bias: bool = False
    kernel_init: nn.initializers.Initializer | None = None

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        shape = (self.size, self.size, x.shape[-1], self.width)
        draw = uniform(math.prod(shape[:-1]))
        kernel = self.param("kernel", self.kernel_init or draw, shape, jnp.float32)
        x = convolve(x, kernel.astype(x.dtype), self.stride)
        if self.use_bias:
            x += self.param("bias", draw, (self.width,), jnp.float32).astype(x.dtype)
        return x


_residual_conv = functools.partial(
    Conv, kernel_init=nn.initializers.variance_scaling(2, "fan_out", "normal")
)


class BatchNorm(nn.Module):
    """`flax.linen.BatchNorm`, with the same variables; with `pool`, then 2 x 2 max pooling.

    It folds the statistics into one factor and one shift, which spares passes over the batch.
    """

    pool: bool = False
    rows_last: bool = False  # For (features, rows) `x`.

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        shape, wide = x.shape[:1] if self.rows_last else x.shape[-1:], x.astype(jnp.float32)
        kept_mean = self.variable("batch_stats", "mean", jnp.zeros, shape, jnp.float32)
        kept_variance = self.variable("batch_stats", "var", jnp.ones, shape, jnp.float32)
        mean, variance = kept_mean.value, kept_variance.value
        if train:
            flat, axis = (wide, 1) if self.rows_last else (wide.reshape(-1, *shape), 0)
            mean = flat.mean(axis)
            variance = jnp.maximum((flat * flat).mean(axis) - mean**2, 0)
        if train and not self.is_initializing():
            for kept, new in ((kept_mean, mean), (kept_variance, variance)):
                kept.value = _MOMENTUM * kept.value + (1 - _MOMENTUM) * new
        scale = self.param("scale", nn.initializers.ones, shape, jnp.float32)
        factor = scale * jax.lax.rsqrt(variance + _EPSILON)
        shift = self.param("bias", nn.initializers.zeros, shape, jnp.float32) - mean * factor
        if self.rows_last:
            factor, shift = factor[:, None], shift[:, None]
        wide = scale_and_pool(wide, factor, shift) if self.pool else wide * factor + shift
        return wide.astype(x.dtype)


class ConvNet(nn.Module):
    """Three times a 3 x 3 convolution, batch norm, ReLU and pooling; all positions, flattened."""

    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> jax.Array:
        x = images.astype(self.dtype)
        for width in (32, 64, 128):
            # ReLU commutes with max pooling, and has a quarter of the work after it.
            x = nn.relu(BatchNorm(pool=True)(Conv(width)(x), train))
        return jax.lax.collapse(x, 1).astype(jnp.float32)


class LeNet(nn.Module):
    """Twice a 5 x 5 convolution, batch norm, ReLU and pooling; then a layer of 500 units."""

    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> jax.Array:
        x = images.astype(self.dtype)
        for width in (20, 50):
            x = nn.relu(BatchNorm(pool=True)(Conv(width, 5, use_bias=True)(x), train))
        x = jax.lax.collapse(x, 1)
        draw = uniform(x.shape[1])
        x = nn.Dense(500, dtype=self.dtype, kernel_init=draw, bias_init=draw)(x)
        return nn.relu(BatchNorm()(x, train)).astype(jnp.float32)


class Block(nn.Module):
    """A residual block that normalises after each convolution."""

    width: int
    stride: int

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        y = nn.relu(BatchNorm()(_residual_conv(self.width, 3, self.stride)(x), train))
        y = BatchNorm()(_residual_conv(self.width)(y), train)
        if self.stride > 1 or x.shape[-1] != self.width:
            x = BatchNorm()(_residual_conv(self.width, 1, self.stride)(x), train)
        return nn.relu(x + y)


class WideBlock(nn.Module):
    """A residual block that normalises before each convolution, that of its shortcut included."""

    width: int
    stride: int

    @nn.compact
    def __call__(self, x: jax.Array, train: bool) -> jax.Array:
        active = nn.relu(BatchNorm()(x, train))
        y = _residual_conv(self.width, 3, self.stride)(active)
        y = _residual_conv(self.width)(nn.relu(BatchNorm()(y, train)))
        if self.stride > 1 or x.shape[-1] != self.width:
            x = _residual_conv(self.width, 1, self.stride)(active)
        return x + y


class ResNet(nn.Module):
    """The CIFAR form, whose stem keeps the resolution: a stage of `blocks` for each width."""

    widths: tuple[int, ...]
    blocks: int
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> jax.Array:
        x = _residual_conv(self.widths[0])(images.astype(self.dtype))
        x = nn.relu(BatchNorm()(x, train))
        for width, stride in _stages(self.widths, self.blocks):
            x = Block(width, stride)(x, train)
        return x.mean(axis=(1, 2), dtype=jnp.float32)


class WideResNet(nn.Module):
    """WRN-`depth`-`widening`, without dropout."""

    depth: int
    widening: int
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> jax.Array:
        x = _residual_conv(16)(images.astype(self.dtype))
        widths = tuple(width * self.widening for width in (16, 32, 64))
        for width, stride in _stages(widths, (self.depth - 4) // 6):
            x = WideBlock(width, stride)(x, train)
        return nn.relu(BatchNorm()(x, train)).mean(axis=(1, 2), dtype=jnp.float32)


def _stages(widths: tuple[int, ...], blocks: int) -> list[tuple[int, int]]:
    """Each block's width and stride. Every stage but the first starts by halving the images."""
    return [
        (width, 2 if stage > 0 and block == 0 else 1)
        for stage, width in enumerate(widths)
        for block in range(blocks)
    ]


ENCODERS: dict[str, Callable[[Any], nn.Module]] = {
    "convnet": ConvNet,
    "lenet": LeNet,
    "resnet18": functools.partial(ResNet, (64, 128, 256, 512), 2),
    "resnet32": functools.partial(ResNet, (16, 32, 64), 5),
    "wrn-28-2": functools.partial(WideResNet, 28, 2),
}
