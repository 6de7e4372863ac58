"""The networks of the gradient-trained methods, and one way to call any flax module."""

import inspect
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import errors

from pll_jax.convolutional import ENCODERS, BatchNorm, uniform
from pll_jax.data.device_rows import SparseRows
from pll_jax.encoders import running, transformer
from pll_jax.encoders.identity import Encoder
from pll_jax.errors import InputError

ACTIVATIONS = {"relu": nn.relu, "elu": nn.elu}
_WIDEST_HEAD = 512

# The usual names of a module's mode argument, and the value of each while training.
_MODE_ARGUMENTS = {
    "train": True,
    "training": True,
    "is_training": True,
    "deterministic": False,
    "use_running_average": False,
}


class Linear(nn.Module):
    """logits = x @ weight.T + bias. Its input is the embedding."""

    classes: int
    draw: nn.initializers.Initializer = nn.initializers.xavier_uniform()

    @nn.compact
    def __call__(self, x: Any) -> tuple[jax.Array, Any]:
        x = _as_vectors(x)
        weight = self.param("weight", self.draw, (self.classes, x.shape[-1]))
        bias = self.param("bias", nn.initializers.zeros, (self.classes, 1))
        # Classes first, as the losses want them; a sweep's settings then stack into one matmul.
        return (_weighted_sums(weight, x) + bias).T, x


class Dense(nn.Module):
    """kernel @ x.T, with the rows last. flax names a layer's parameters after its class."""

    width: int
    dtype: Any

    @nn.compact
    def __call__(self, x: Any) -> jax.Array:
        draw = nn.initializers.xavier_uniform()
        kernel = self.param("kernel", lambda key: draw(key, (x.shape[1], self.width)).T)
        return _weighted_sums(kernel.astype(self.dtype), x).astype(self.dtype)


class MLP(nn.Module):
    """Hidden layers of linear (no bias), batch norm and activation; then a linear layer.

    `dtype` is that of the hidden layers' arithmetic. Parameters and logits stay float32.
    """

    classes: int
    hidden: tuple[int, ...]
    activation: str = "relu"
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, x: Any, train: bool) -> tuple[jax.Array, jax.Array]:
        x = _as_vectors(x)
        for width in self.hidden:
            # With rows last, a batch fills whole vectors and a sweep's first layers stack.
            x = BatchNorm(rows_last=True)(Dense(width, self.dtype)(x), train)
            x = ACTIVATIONS[self.activation](x).T
        return Linear(self.classes, name="output")(x.astype(jnp.float32))


class Convolutional(nn.Module):
    """One of the `ENCODERS`, then a linear layer."""

    classes: int
    kind: str
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> tuple[jax.Array, jax.Array]:
        embeddings = ENCODERS[self.kind](self.dtype)(images, train)
        return Linear(self.classes, uniform(embeddings.shape[1]), name="output")(embeddings)


class Pretrained(nn.Module):
    """A pretrained encoder, then a linear layer. It takes tokens or pixels.

    Its parameters are the "output" layer, and the "changes" to the encoder's layers: LoRA's factors
    of this `rank`, or with rank 0 a change to each weight.
    """

    classes: int
    encoder: Encoder
    rank: int
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, inputs: jax.Array) -> tuple[jax.Array, jax.Array]:
        shape, weights, _ = running.trainable(self.encoder)
        changes = self.param("changes", transformer.first_changes, weights, self.rank)
        vectors = transformer.encode(weights, inputs, changes, shape, self.dtype)
        if not shape.size:  # A blend of two tokens' numbers is no token.
            vectors = jnp.where((inputs % 1).any(), jnp.nan, vectors)
        head = Linear(self.classes, nn.initializers.normal(0.01), name="output")
        return head(running.HEAD_SCALE * transformer.unit(vectors))


class Projection(nn.Module):
    """The head of contrastive methods: from embeddings to unit vectors."""

    width: int

    @nn.compact
    def __call__(self, embeddings: jax.Array) -> jax.Array:
        hidden = nn.relu(nn.Dense(min(embeddings.shape[1], _WIDEST_HEAD))(embeddings))
        return transformer.unit(nn.Dense(self.width)(hidden))


def logits_and_embeddings(outputs: Any) -> tuple[jax.Array, Any]:
    """A module may give both, or logits alone."""
    return (outputs[0], outputs[1]) if isinstance(outputs, tuple | list) else (outputs, None)


def required(embeddings: Any) -> jax.Array:
    if embeddings is None:
        raise InputError(
            "This method needs embeddings. Let the module return `logits, embeddings`."
        )
    return embeddings


def _as_vectors(rows: Any) -> Any:
    return rows.reshape(len(rows), -1) if len(rows.shape) > 2 else rows


def _weighted_sums(weights: jax.Array, rows: Any) -> jax.Array:
    if isinstance(rows, SparseRows):
        return rows.weighted_sums(weights)
    return weights @ rows.T.astype(weights.dtype)


def transpose_kernels(variables: dict[str, Any]) -> dict[str, Any]:
    """An `MLP` trains (outputs, inputs) kernels. Users and files get flax's (inputs, outputs)."""
    return jax.tree.map_with_path(
        lambda path, array: array.T if path[-1].key == "kernel" else array, variables
    )


def mode_arguments(module: nn.Module, training: bool) -> dict[str, Any]:
    """The keyword arguments that put `module` in training or evaluation mode."""
    accepted = inspect.signature(module.__call__).parameters
    return {name: on == training for name, on in _MODE_ARGUMENTS.items() if name in accepted}


def initialise(module: nn.Module, key: jax.Array, features: jax.Array) -> dict[str, Any]:
    """The module's variables: its parameters and any others, such as batch statistics."""
    keys = {"params": key, "dropout": jax.random.fold_in(key, 1)}
    return dict(module.init(keys, features, **mode_arguments(module, True)))


def apply_training(
    module: nn.Module, variables: dict[str, Any], features: jax.Array, key: jax.Array
) -> tuple[jax.Array, dict[str, Any]]:
    """The outputs in training mode, and the updated variables other than the parameters."""
    mutable = [name for name in variables if name != "params"]
    outputs, updated = module.apply(
        variables, features, rngs={"dropout": key}, mutable=mutable, **mode_arguments(module, True)
    )
    return outputs, dict(updated)


def apply_trained(module: nn.Module, variables: dict[str, Any], features: jax.Array) -> jax.Array:
    """The outputs in evaluation mode."""
    try:
        return module.apply(variables, features, **mode_arguments(module, False))  # type: ignore[return-value]
    except (errors.ModifyScopeVariableError, errors.InvalidRngError):
        raise InputError(
            f"{type(module).__name__} uses batch norm or dropout while predicting. Give its "
            "__call__ a `train` argument, and switch them off when that is False."
        ) from None


def count_classes(params: dict[str, Any]) -> int:
    """The number of outputs of the `Linear` or `MLP` that `params` belong to."""
    return len(params.get("output", params)["bias"])
