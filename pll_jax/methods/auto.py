"""`auto`: a table of settings to race. `fitting.search` averages those that do well."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np

from pll_jax import _checks
from pll_jax.data.dataset import Dataset
from pll_jax.data.features import dense, filled_per_row, is_sparse, sampled_rows
from pll_jax.data.masks import uniform_on
from pll_jax.methods.base import Learner
from pll_jax.methods.names import read_names
from pll_jax.methods.registry import method
from pll_jax.methods.settings import static

LEAST_ROWS = 1500  # No budget cuts a fit to fewer.

_LEAST_SETTINGS = 3
_WIDE = 64  # Filled cells in a row.
_LEAST_SECONDS = 2.0  # A fit that takes less is always afforded: the imports take longer.
_FITS = 8  # The budget is shared among so many fits of full size.
_NETWORK = "proden"  # It keeps beliefs, so a network can be balanced as its rivals are.
_EXAMPLES_SEEN = 3e5  # By a dense network in one fit, whatever the number of rows.
_DECAYS = (0.001, 0.03)  # The least and the greatest weight decay of a linear model.
_FOR_NETWORKS = 0.2  # Of the budget, for one fit of each dense network.
_OPERATIONS_A_SECOND, _OPERATIONS_A_CLASS = 4e10, 1200  # The second is of an example's loss.
_PIXELS_A_SECOND = 3e5  # Of the budget, that a convnet sees in one of its five fits.


def _has_pixels(data: Dataset) -> bool:
    """In images under 16 pixels a side there is little to convolve."""
    return data.features.ndim > 2 and min(data.image_shape[:2]) >= 16


def _stays_sparse(data: Dataset) -> bool:
    """Words, and sparse rows of which a kernel's dense copy would be too large."""
    return bool(data.word_spans) or (is_sparse(data.features) and data.num_features > 2000)


def _is_table(data: Dataset) -> bool:
    return not _has_pixels(data)


def _is_embedded(data: Dataset) -> bool:
    """Our encoders made the rows, or they look so: wide, full, signed and all of one length."""
    if not _is_dense_table(data):
        return False
    columns = data.source.layout.columns if data.source else ()
    if columns and all(column.encoder for column in columns):
        return True
    if filled_per_row(data.features) < max(_WIDE, data.num_features - 1):
        return False
    rows = dense(sampled_rows(data.features, 256))
    lengths = np.linalg.norm(rows, axis=1)
    return (rows < 0).any(axis=1).all() and np.allclose(lengths, lengths[0], rtol=0.01, atol=0)


def _suits_trees(data: Dataset) -> bool:
    """No single feature of an embedding means anything, and trees take minutes to search them."""
    return _is_table(data) and not _is_embedded(data)


def _is_dense_table(data: Dataset) -> bool:
    return _is_table(data) and not _stays_sparse(data)


def _suits_rescaling(data: Dataset) -> bool:
    """An embedding's distances mean something as they are, and rescaled columns would bend them."""
    return not _stays_sparse(data) and not _is_embedded(data)


def _has_dense_columns(data: Dataset) -> bool:
    return _is_table(data) and _suits_rescaling(data)


def _suits_plain_distances(data: Dataset) -> bool:
    """With votes a kernel needs no rounds, so one more is cheap."""
    return _is_embedded(data) or (_is_dense_table(data) and bool(data.votes))


def _is_large(data: Dataset) -> bool:
    """From here on kernels are of low rank, and networks catch up."""
    return _is_table(data) and len(data) >= 6000


def _is_weighed(data: Dataset) -> bool:
    """Votes, or the classes' names, will have said how likely each candidate is."""
    return bool(data.votes) or read_names(data).verdict == "used"


def _repays_compiling(data: Dataset) -> bool:
    """A smooth kernel does all that a linear model can, but for many features or classes.

    There the model relabels the rows better, which weighed rows do not need.
    """
    filled = filled_per_row(data.features)
    is_wide = filled >= _WIDE and len(data) * filled >= 100_000
    is_crowded = data.num_classes > data.num_features and len(data) >= 1000
    is_hard = _is_dense_table(data) and (is_wide or is_crowded)
    return _is_large(data) or (is_hard and not _is_weighed(data))


class _Entrant(NamedTuple):
    name: str
    settings: dict[str, Any]
    suits: Callable[[Dataset], Any]


def _kernel(scaling: str, kernel: str, gamma: float, suits: Any = _has_dense_columns) -> _Entrant:
    return _Entrant("loo-kernel", {"scaling": scaling, "kernel": kernel, "gamma": gamma}, suits)


def _network(model: str, scaling: str, suits: Callable[[Dataset], Any]) -> _Entrant:
    return _Entrant(_NETWORK, {"model": model, "scaling": scaling, "hidden": (256,)}, suits)


# The most promising first, and unlike ones early, since a small budget takes only the first few.
_ENTRANTS = (
    _Entrant(_NETWORK, {"model": "convnet", "batch_size": 64, "learning_rate": 0.02}, _has_pixels),
    _Entrant("pl-boost", {"learning_rate": 0.25}, _suits_trees),
    _Entrant("loo-linear", {"ridge": 0.2}, _stays_sparse),
    _Entrant("loo-linear", {"ridge": 2.0}, _stays_sparse),
    _kernel("rank", "laplace", 2.0),
    _kernel("root", "rbf", 2.0, _suits_rescaling),
    _network("linear", "standard", _repays_compiling),
    _kernel("global", "rbf", 2.0, _suits_plain_distances),
    _kernel("global", "rbf", 0.5, _is_embedded),
    _Entrant("pl-forest", {}, _suits_trees),
    _kernel("rank", "rbf", 0.5),
    _network("linear", "global", lambda data: _repays_compiling(data) and not data.word_spans),
    _kernel("root", "rbf", 0.5),
    _network("linear", "sphere", _repays_compiling),
    _network("mlp", "standard", lambda data: _is_large(data) and _is_dense_table(data)),
    _network("mlp", "global", lambda data: _is_large(data) and _is_dense_table(data)),
)


def _network_seconds(settings: dict[str, Any], data: Dataset) -> float:
    """Of one fit of a dense network, or 0 for any other entrant."""
    if "hidden" not in settings:
        return 0.0
    hidden = settings["hidden"] if settings["model"] == "mlp" else ()
    inputs = filled_per_row(data.features) if _stays_sparse(data) else data.num_features
    weights = sum(map(math.prod, pairwise((inputs, *hidden, data.num_classes))))
    operations = 6 * weights + _OPERATIONS_A_CLASS * data.num_classes
    return _EXAMPLES_SEEN * operations / _OPERATIONS_A_SECOND


def _linear_settings(data: Dataset) -> dict[str, float]:
    """The loss curves as little as its largest class is small.

    So many classes bear long steps, and little decay. Up to that limit the decay grows with the
    features for each row, or the model would learn its first beliefs by heart.
    """
    largest = uniform_on(data.candidates).mean(axis=0).max()
    decay = min(filled_per_row(data.features) / len(data) / 4, 2 * largest)
    found = {
        "learning_rate": 0.05 * max(1, 0.1 / largest),
        "weight_decay": np.clip(decay, *_DECAYS),
    }
    return {name: float(f"{value:.2g}") for name, value in found.items()}


def _share_or_auto(value: Any) -> float | str:
    try:
        return "auto" if value == "auto" else _checks.below_one(value)
    except ValueError as error:
        raise ValueError(f"auto, or {error}") from None


class Auto(Learner):
    """Race trees, kernels and networks on held-out rows, and average the good ones.

    `budget` is roughly the most seconds of one CPU core to spend on a fit. It is turned into
    settings and rows by the data's shape and not by a clock, so a seed gives one model.
    """

    name: str = static(default="auto")
    budget: float = static(default=120.0, check=_checks.positive)
    balance: float = static(default=0.5, check=_checks.fraction)
    noise: Any = static(default="auto", check=_share_or_auto)
    # Those of an earlier model, each with its weight. If there are any, there is no race.
    members: tuple[tuple[Any, float], ...] = static(default=())

    model_name = "ensemble"
    takes_weights = True

    def entrants(self, data: Dataset, noise: float = 0.0) -> list[tuple[Any, float]]:
        """A setting for each second of the budget, with the most rows that it may train on.

        One that cannot afford `LEAST_ROWS` stays out, unless it is the cheapest.

        Args:
            noise: The estimated share of wrong sets, for `noise="auto"`.
        """
        # Weighed votes have been balanced already.
        balance = 0.0 if data.votes and "balance" not in self.pinned else self.balance
        shared = {"balance": balance, "noise": noise if self.noise == "auto" else self.noise}
        suited = [each for each in _ENTRANTS if each.suits(data)]
        # Voters name some classes too seldom, which misleads a discriminant less than a regression.
        kernels = [each for each in suited if each.name == "loo-kernel" and data.votes]
        suited += [x._replace(settings=x.settings | {"readout": "discriminant"}) for x in kernels]
        # A network sees as many examples of any table, so a sample of rows would not cheapen it.
        costs = np.array([_network_seconds(each.settings, data) for each in suited])
        suited = [*compress(suited, (costs == 0) | (costs.cumsum() <= _FOR_NETWORKS * self.budget))]
        settings = [member for member, _ in self.members] or [
            method(name, **(given | shared | self._sized(name, given, data)))
            for name, given, _ in suited[: max(_LEAST_SETTINGS, int(self.budget))]
        ]
        seconds = self.budget / _FITS
        limits = [each.rows_within(max(seconds, _LEAST_SECONDS), data) for each in settings]
        enough = 0 if self.members else min(LEAST_ROWS, len(data), max(limits))
        affordable = compress(settings, (rows >= enough for rows in limits))
        return [(each, max(LEAST_ROWS, each.rows_within(seconds, data))) for each in affordable]

    def _sized(self, name: str, given: dict[str, Any], data: Dataset) -> dict[str, Any]:
        """The settings that depend on the data."""
        if given.get("model") == "convnet":
            pixels = len(data) * math.prod(data.image_shape[:2])
            epochs = int(np.clip(_PIXELS_A_SECOND * self.budget / pixels, 2, 60))
            augment = "shift" if epochs >= 20 else "none"  # Not `crop`: letters have no mirror.
            return {"epochs": epochs, "schedule": "cosine", "augment": augment}
        if name == _NETWORK:  # The rate is halved after each fifth.
            fifth = int(np.clip(_EXAMPLES_SEEN / len(data) / 5, 1, 50))
            linear = _linear_settings(data) if given["model"] == "linear" else {}
            return {"epochs": 5 * fifth, "halve_every": fifth, **linear}
        # Weighed votes have had the features' say, which rounds would count again.
        rounds = {"rounds": 0} if data.votes and name.startswith("loo-") else {}
        # City-block distances are no matmul, and cost too much among many features.
        return rounds | ({"kernel": "rbf"} if "kernel" in given and data.num_features > 400 else {})
