"""The estimators. Each trains the one setting that it is given; only `auto` searches."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from pll_jax._defaults import DEFAULT_METHOD
from pll_jax.errors import InputError
from pll_jax.estimators._base import BaseClassifier
from pll_jax.fitting.entries import learner
from pll_jax.fitting.model_file import read_model
from pll_jax.io.options import ReadOptions
from pll_jax.methods import registry
from pll_jax.methods.base import Learner


@dataclass(eq=False, repr=False)
class PartialLabelClassifier(BaseClassifier):
    """Any method of the library, as a scikit-learn classifier.

    Args:
        method: One of `pll_jax.method_names()`, a method such as a `LossMethod`, or a
            scikit-learn classifier with `predict_proba` and `sample_weight`.
        params: Settings of the method, in place of its defaults.
        text: The name of a frame's column of free text, or several.
        images: The same for columns of image paths, which start from the working directory.
        encoder: A Hugging Face model's name or folder that embeds them, or one for each kind.
            Without one, text gets TF-IDF, and images are read as pixels.
        taxonomy: A frame or a file as `--taxonomy` takes, or a list of each class's names from
            coarse to fine. `y` may then name any level.
        classes: The class names: of a mask's columns, or all that the labels may hold.
        random_state: A seed, a `RandomState`, or None for a new seed at each fit.

    >>> X = np.tile(np.eye(3), (10, 1))  # (n, d)
    >>> y = [["cat"], ["cat", "lynx"], ["fox"]] * 9 + [["cat"], ["lynx"], ["fox"]]
    >>> clf = pll_jax.PartialLabelClassifier("loo-linear", {"ridge": 0.5})
    """

    method: Any = DEFAULT_METHOD
    params: Mapping[str, Any] | None = None
    _: KW_ONLY
    text: Any = None
    images: Any = None
    encoder: Any = None
    taxonomy: Any = None
    classes: Sequence[Any] | None = None
    random_state: Any = 0

    def _learner(self) -> Learner:
        if not isinstance(self.params, Mapping | None):
            raise InputError(f"params must be a dict of settings, but is {self.params!r}.")
        return learner(self.method).with_settings(**(self.params or {}))

    def _reading(self) -> ReadOptions:
        return ReadOptions(text=self.text, images=self.images, encoder=self.encoder)


@dataclass(eq=False, repr=False)
class PLLBCClassifier(BaseClassifier):
    """PLL-BC: a linear model or an MLP, trained with the BC-WN loss.

    `classes` and `random_state` are as in `PartialLabelClassifier`. The other parameters are the
    settings of `pll_jax.method("pll-bc")`.

    >>> clf = pll_jax.PLLBCClassifier(epochs=20).fit(np.eye(3), [["cat"], ["cat", "fox"], ["fox"]])
    >>> clf.label_distributions_.shape  # (n, q)
    (3, 2)
    """

    _: KW_ONLY
    learning_rate: float = 0.05
    temperature: float = 0.7
    weight_decay: float = 1e-3
    momentum: float = 0.9
    epochs: int = 250
    batch_size: int = 128
    halve_every: int = 50
    optimizer: Any = "sgd"
    model: Any = "linear"
    hidden: Sequence[int] = (300, 300, 300, 300)
    lora_rank: int = 16
    activation: str = "relu"
    precision: str = "float32"
    scaling: str = "standard"
    schedule: str = "halve"
    rate_warm_up: float = 0.02
    augment: Any = "none"
    stop_after: int = 0
    initial_params: Any = None
    frozen_params: str | Sequence[str] = ()
    noise: float = 0.0
    classes: Sequence[Any] | None = None
    random_state: Any = 0

    def _learner(self) -> Learner:
        return registry.method("pll-bc", **_settings(self))


@dataclass(eq=False, repr=False)
class PPPLLClassifier(BaseClassifier):
    """PP-PLL: probability propagation over a graph of neighbours.

    `classes` and `random_state` are as in `PartialLabelClassifier`. The other parameters are the
    settings of `pll_jax.method("pp-pll")`.

    >>> pll_jax.PPPLLClassifier(k=5, mu=0.5).get_params()["k"]
    5
    """

    _: KW_ONLY
    k: int = 10
    mu: float = 1.0
    ridge: float = 0.005
    rounds: int = 60
    scaling: str = "minmax"
    balance: float = 0.0
    noise: float = 0.0
    classes: Sequence[Any] | None = None
    random_state: Any = 0

    def _learner(self) -> Learner:
        return registry.method("pp-pll", **_settings(self))


def load_model(path: str | os.PathLike[str]) -> PartialLabelClassifier:
    """The fitted classifier in a file from `save` or `pll-jax fit`.

    A file holds no results for the training rows, so the classifier has neither
    `label_distributions_` nor `transduction_`.

    Raises:
        InputError: The file is damaged, is no model file, or has a newer format.

    >>> pll_jax.fit("leaves.csv", "loo-linear").save("leaves.model")
    >>> pll_jax.load_model("leaves.model").classes_.tolist()
    ['beech', 'elm', 'hazel', 'lime']
    """
    model, layout = read_model(path)
    encoders = dict.fromkeys(column.encoder.name for column in layout.columns if column.encoder)
    classifier = PartialLabelClassifier(
        "auto",
        text=layout.names_of("text") or None,
        images=layout.names_of("image") or None,
        encoder=[*encoders] or None,
        taxonomy=layout.taxonomy or None,
    )
    if len(model.members) == 1:
        method = model.members[0].method
        classifier.set_params(method=method.name, params=method.settings)
    classifier._adopt(model, layout)
    return classifier


def _settings(estimator: BaseClassifier) -> dict[str, Any]:
    params = estimator.get_params(deep=False)
    return {key: value for key, value in params.items() if key not in ("classes", "random_state")}
