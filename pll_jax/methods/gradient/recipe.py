"""The settings that gradient-trained methods share, and the network that they describe."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from pll_jax import _checks, networks
from pll_jax._numerics.arrays import is_traced
from pll_jax.data.dataset import Dataset
from pll_jax.data.features import is_sparse, pixel_range
from pll_jax.data.scalers import Intake
from pll_jax.encoders import running
from pll_jax.encoders.identity import Encoder
from pll_jax.errors import InputError, UnsuitableDataError
from pll_jax.methods.base import Grid, Method, Params
from pll_jax.methods.gradient import optimizers, parameters
from pll_jax.methods.gradient.views import changes_colours, scaled, view_setting
from pll_jax.methods.settings import static, traced

_FOR_VECTORS = ("linear", "mlp")
_IMAGES_AT_ONCE = 128
_LEAST_SIDE = 8
# The defaults where the model is a pretrained encoder.
_FOR_ENCODERS = {
    "optimizer": "adam",
    "weight_decay": 0.0,
    "epochs": 4,
    "batch_size": 16,
    "schedule": "cosine",
    "rate_warm_up": 0.1,
    "scaling": "none",
}
_LORA_RATE, _WHOLE_RATE = 2e-3, 1e-4
_SPARSE_SHARE = 0.02  # Of the cells. With more of them filled, a dense matmul is faster.


def _names_encoder(model: Any) -> bool:
    """On the Hub or by its folder."""
    return isinstance(model, str) and ("/" in model or os.sep in model)


def _model(value: Any) -> str | nn.Module:
    if isinstance(value, nn.Module):
        try:
            hash(value)
        except TypeError:
            raise ValueError("a module with hashable attributes (tuples, not lists)") from None
        return value
    if isinstance(value, Path) or _names_encoder(value):
        encoder = running.pinned(os.fspath(value))
        running.trainable(encoder)
        return f"{encoder.name}@{encoder.revision}"
    if isinstance(value, str):
        return _checks.one_of("model", (*_FOR_VECTORS, *networks.ENCODERS))(value)
    from pll_jax.methods.gradient.nnx_modules import as_linen  # flax.nnx is slow to import.

    if (module := as_linen(value)) is None:
        raise ValueError(
            "a network's name, an instance of a flax module, or a function of `rngs` that makes "
            "a flax.nnx module"
        )
    return module


def _widths(value: Any) -> tuple[int, ...]:
    parts = value if isinstance(value, tuple | list) else str(value).lower().split("x")
    try:
        return tuple(_checks.count(part) for part in parts)
    except ValueError:
        raise ValueError("the layers' widths, as in 300x300") from None


def _choice(kind: str, *names: str) -> Any:
    return static(default=names[0], check=_checks.one_of(kind, names))


class Recipe(Method):
    """The defaults are the PLL-BC paper's, so that a comparison shows the loss alone.

    Attributes:
        model: "linear"; "mlp", whose `hidden` layers are linear without bias, batch norm and
            `activation` ("relu" or "elu"); a flax module; a pretrained encoder; or, for images from
            8 x 8 up, "convnet" (three 3 x 3 layers of 32, 64 and 128 channels), "lenet",
            "resnet18", "resnet32" or "wrn-28-2". Dense layers start Xavier-uniform, and others as
            in PyTorch.
        lora_rank: Of a pretrained encoder's adapters; with 0, all its weights are trained.
        optimizer: "sgd", which takes `momentum`; "adam"; "yogi"; or a function like `optax.adamw`.
        weight_decay: Added to each parameter's gradient, as in PyTorch.
        schedule: "halve", after each `halve_every` epochs (0 for never); or "cosine", which rises
            over the share `rate_warm_up` of the steps and falls to a thousandth.
        stop_after: End after so many of the `epochs`, with the schedules unchanged; 0 runs all.
        augment: A name in `augment.VIEWS`, drawn afresh for each row and step.
        precision: "float32", or "bfloat16" for the hidden layers on an accelerator.
        initial_params: flax's variables to start from, or their "params". The rest is drawn.
        frozen_params: Layers or arrays that neither move nor decay, as in ["body", "head/bias"].
    """

    learning_rate: float = traced(default=0.05, check=_checks.positive)
    weight_decay: float = traced(default=1e-3, check=_checks.non_negative)
    momentum: float = traced(default=0.9, check=_checks.fraction)
    epochs: int = static(default=250, check=_checks.count)
    stop_after: int = static(default=0, check=_checks.whole(0))  # Epochs; 0 is all of them.
    batch_size: int = static(default=128, check=_checks.count)
    halve_every: int = static(default=50, check=_checks.whole(0))
    schedule: str = _choice("schedule", "halve", "cosine")
    rate_warm_up: float = traced(default=0.02, check=_checks.fraction)
    optimizer: Any = static(default="sgd", check=optimizers.optimizer_setting)
    model: Any = static(default="linear", check=_model)
    hidden: tuple[int, ...] = static(default=(300, 300, 300, 300), check=_widths)
    lora_rank: int = static(default=16, check=_checks.whole(0))  # With 0, all weights are trained.
    activation: str = _choice("activation", *networks.ACTIVATIONS)
    precision: str = _choice("precision", "float32", "bfloat16")
    augment: Any = static(default="none", check=view_setting)
    initial_params: Any = traced(default=None, check=parameters.initial_setting)
    frozen_params: tuple[str, ...] = static(default=(), check=parameters.paths_setting)
    compiled_rate: float | None = static(default=None)  # For an optimiser that `needs_plain_rate`.

    keeps_rows: ClassVar[bool] = False
    merges_settings: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True
    # Whether the objective only hands `batch.features` to the network, so that any form will do.
    features_untouched: ClassVar[bool] = False

    def _as_fields(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        new = vars(self) | dict(settings)
        if _names_encoder(new["model"]) and settings.keys() & {"model", "lora_rank"}:
            usual = _FOR_ENCODERS | {
                "learning_rate": _LORA_RATE if new["lora_rank"] else _WHOLE_RATE
            }
            settings = {key: usual[key] for key in usual.keys() - self.pinned} | dict(settings)
            new |= settings
        rate = new["learning_rate"] if optimizers.needs_plain_rate(new["optimizer"]) else None
        if is_traced(rate):
            raise InputError(
                "The optimizer builds its schedule from plain numbers, so learning_rate cannot be "
                "traced. Give it a plain value, or use schedule='cosine'."
            )
        return {**settings, "compiled_rate": rate}

    @property
    def pretrained(self) -> Encoder | None:
        """The encoder that the network starts with."""
        return running.pinned(self.model) if _names_encoder(self.model) else None

    def classifier(self, classes: int) -> nn.Module:
        if encoder := self.pretrained:
            return networks.Pretrained(classes, encoder, self.lora_rank, jnp.dtype(self.precision))
        if not isinstance(self.model, str):
            return self.model
        if self.model == "linear":
            return networks.Linear(classes)
        if self.model == "mlp":
            return networks.MLP(classes, self.hidden, self.activation, jnp.dtype(self.precision))
        return networks.Convolutional(classes, self.model, jnp.dtype(self.precision))

    def intake(self, data: Dataset) -> Intake:
        if self.pretrained:
            if self.scaling != "none":
                raise UnsuitableDataError("An encoder scales its own inputs. Use scaling=none.")
            if not data.image_shape and "mixup" in self.settings:
                raise UnsuitableDataError(f"{self.name} blends rows, which texts cannot be.")
            return Intake("images", by_channel=True) if data.image_shape else Intake()
        is_named, is_plain = isinstance(self.model, str), self.augment == "none"
        is_convolutional = is_named and self.model not in _FOR_VECTORS
        if is_convolutional and not data.image_shape:
            raise UnsuitableDataError(
                f"{self.name} with model={self.model} needs images. Give the features the shape "
                "(rows, height, width, channels), or use model=mlp."
            )
        if data.image_shape:
            self._check_images(data, is_convolutional)
        is_untouched = is_plain and self.features_untouched
        is_shaped = data.features.ndim > 2 or (is_named and not is_untouched)
        if is_convolutional or (data.image_shape and is_shaped):
            by_channel = self.model not in _FOR_VECTORS or not is_untouched
            if self.scaling not in ("rank", "root"):
                return Intake("images", by_channel=by_channel)
            if by_channel:
                raise UnsuitableDataError(
                    f"{self.name} cannot scale images by {self.scaling}. Use scaling=standard."
                )
        if is_sparse(data.features) and is_named and is_untouched and self.scaling != "rank":
            is_thin = data.features.nnz < _SPARSE_SHARE * len(data) * data.num_features
            return Intake("sparse" if is_thin else "dense")
        return Intake()

    def _check_images(self, data: Dataset, is_convolutional: bool) -> None:
        if is_convolutional and min(data.image_shape[:2]) < _LEAST_SIDE:
            raise UnsuitableDataError(
                f"{self.model} needs images of at least {_LEAST_SIDE} x {_LEAST_SIDE}, and these "
                f"have (height, width, channels) = {data.image_shape}. Put the channels last, or "
                "use model=mlp."
            )
        if data.features.dtype != jnp.uint8 and any(map(changes_colours, self.settings.values())):
            low, high = pixel_range(data.features)
            if low < 0 or high > 1:
                raise UnsuitableDataError(
                    f"{self.name} changes colours, which needs images of uint8, or of floats "
                    f"from 0 to 1. These go from {low:g} to {high:g}. Convert them, and leave "
                    "standardising to `scaling`."
                )

    @property
    def steps(self) -> int:
        return min(self.stop_after or self.epochs, self.epochs)

    @property
    def sums_over_classes(self) -> bool:
        return self.model == "linear" and self.features_untouched

    @property
    def prediction_rows(self) -> int:
        return super().prediction_rows if self.model in _FOR_VECTORS else _IMAGES_AT_ONCE

    @property
    def model_name(self) -> str:
        if isinstance(self.model, str):
            return self.model.rpartition("@")[0] or self.model
        return getattr(self.model, "title", type(self.model).__name__)

    @property
    def has_user_code(self) -> bool:
        return any(callable(value) for value in self.settings.values())

    @property
    def idle_settings(self) -> dict[str, str]:
        needs = {
            "hidden": ("model", "mlp"),
            "activation": ("model", "mlp"),
            "momentum": ("optimizer", "sgd"),
            "halve_every": ("schedule", "halve"),
            "rate_warm_up": ("schedule", "cosine"),
        }
        if self.model == "linear" or not isinstance(self.model, str):
            needs["precision"] = ("model", "mlp")
        if not _names_encoder(self.model):
            needs["lora_rank"] = ("model", "ENCODER")
        return {key: f"{on}={to}" for key, (on, to) in needs.items() if getattr(self, on) != to}

    def portable(self) -> Method:
        """A network predicts alike whatever start, loss, optimiser and views trained it."""
        from pll_jax.methods import registry

        if not isinstance(self.model, str):
            raise InputError(
                "A model file cannot hold the code of your own flax module. Save `runs.params` "
                "with flax.serialization, or use a network that has a name, such as model='mlp'."
            )
        is_known = self.name in registry.method_names()
        known = registry.method(self.name if is_known else "cc")
        if type(known) is not type(self) or getattr(known, "loss", 0) is not getattr(
            self, "loss", 0
        ):
            known = registry.method("cc")
        fields = {key: getattr(self, key) for key in known._field_converters() if key in vars(self)}
        settings = self.settings if known.name == self.name else fields
        plain = {key: value for key, value in settings.items() if not callable(value)}
        return known.with_settings(**plain | {"initial_params": None})

    def default_grid(self) -> Grid:
        rates = (0.01, 0.1) if self.optimizer == "sgd" else (0.001, 0.01)
        if self.model in networks.ENCODERS or self.pretrained:
            return {}  # One run takes minutes or hours.
        if self.model != "linear":
            return {"scaling": ("standard", "global"), "learning_rate": rates}
        return {
            "scaling": ("standard", "global", "sphere"),
            "learning_rate": rates,
            "weight_decay": (1e-4, 1e-3),
        }

    def predict_from(self, params: Params, features: Any) -> jax.Array:
        return self.network_log_p(params, features)

    def network_log_p(self, params: Params, features: Any) -> jax.Array:
        module = self.model
        if isinstance(module, str):
            module = self.classifier(networks.count_classes(params["params"]))
        outputs = networks.apply_trained(module, self._as_in_files(params), scaled(features))
        return jax.nn.log_softmax(networks.logits_and_embeddings(outputs)[0].astype(jnp.float32))

    def _as_in_files(self, variables: Params) -> Params:
        """To the layout that users and files get, or back."""
        return networks.transpose_kernels(variables) if self.model == "mlp" else variables

    def _rate(self, epoch: jax.Array, within_epoch: Any) -> Any:
        if self.schedule == "cosine":
            done = (epoch + within_epoch) / self.epochs
            return self.learning_rate * optimizers.cosine(done, self.rate_warm_up)
        return self.learning_rate * 0.5 ** (epoch // self.halve_every if self.halve_every else 0)

    def _first_optimizer_state(self, params: Any) -> Any:
        settings = (self.compiled_rate or self.learning_rate, self.weight_decay, self.momentum)
        params = optimizers.joined(params)
        return optimizers.transformation(self.optimizer, *settings, params).init(params)

    def _descend(
        self, params: Any, state: Any, gradients: Any, reached: Any, rate: Any, moves: jax.Array
    ) -> Any:
        """The next parameters and optimiser state. Unless it `moves`, the gradients are zero.

        A parameter that the gradient has not `reached` is frozen: it does not even decay.
        """
        if optimizers.has_own_schedule(state):
            rate = self.compiled_rate or self.learning_rate
        settings = (rate, self.weight_decay, self.momentum)
        if self.optimizer == "sgd":  # It can stand still by its settings, and so update in place.
            settings = either(moves, settings, (0, 0, 1))
        live = jax.tree.map(lambda x, on: x if on else jnp.zeros_like(x), params, reached)
        live, gradients = optimizers.joined(live), optimizers.joined(gradients)
        optimizer = optimizers.transformation(self.optimizer, *settings, live)
        updates, state_after = optimizer.update(gradients, state, live)
        updates = optimizers.parted(updates, params)
        moved = jax.tree.map(lambda x, on, by: x + by if on else x, params, reached, updates)
        after = moved, state_after
        return after if self.optimizer == "sgd" else either(moves, after, (params, state))


def either(condition: jax.Array, first: Any, second: Any) -> Any:
    return jax.tree.map(functools.partial(jnp.where, condition), first, second)
