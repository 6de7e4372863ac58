"""Holding a graph against its model, on made-up rows, since a model file has no real ones."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import onnxruntime

from pll_jax.data.scalers import LIMIT
from pll_jax.errors import InputError
from pll_jax.fitting.export.inputs import Input
from pll_jax.fitting.model import Model
from pll_jax.methods.member import Member

_TOLERANCE = 0.002
_STRAY_SHARE = 0.01  # Of the rows. Rounding may tip a split, or a tie between neighbours.
_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 300, 20, 2**22
_GAP_SHARE = 0.05
_WORDS_IN_A_TEXT = 20


def check(graph: bytes, model: Model, inputs: Sequence[Input]) -> None:
    """Refuse a graph that does not give the model's probabilities."""
    features, feed = _made_up(model, inputs)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Its failures are raised too.
    methods = ", ".join(dict.fromkeys(member.method.name for member in model.members))
    cure = "Nothing was written. Serve it with `predict`, or fit another method."
    try:
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        (served,) = session.run(["probabilities"], feed)
    except Exception as error:  # Its errors share no other class.
        raise InputError(
            f"onnxruntime cannot run the export of {methods} ({error}). {cure}"
        ) from None
    agrees = abs(served - model.predict_proba(features)).max(axis=1) <= _TOLERANCE
    if (~agrees).mean() > _STRAY_SHARE:
        raise InputError(
            f"The export of {methods} differs from the model by more than {_TOLERANCE} on "
            f"{(~agrees).sum()} of {len(agrees)} made-up rows. {cure}"
        )


def _made_up(model: Model, inputs: Sequence[Input]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Rows with gaps and unseen categories: as features, and as the graph's inputs."""
    count = int(np.clip(_MOST_CELLS // model.num_features, _LEAST_ROWS, _MOST_ROWS))
    random, feed = np.random.default_rng(0), {}
    features = np.zeros((count, model.num_features))
    for turn, member in enumerate(model.members):
        own = features[turn :: len(model.members)]
        own[:] = _familiar(member, own.shape, random)
    for each in inputs:
        column, block = each.column, features[:, each.span]
        if each.is_category:
            names = np.array([*column.parts, "", "?" + max(column.parts, key=len) + "!"], object)
            feed[column.name] = cells = random.choice(names, count)
            block[:] = cells[:, None] == names[:-2]
            continue
        if column.counts_words:
            block[:] = random.poisson(min(1, _WORDS_IN_A_TEXT / column.width), block.shape)
        elif model.takes_gaps:
            block[random.random(block.shape) < _GAP_SHARE] = np.nan
        block[:] = values = block.astype(each.dtype)
        feed[column.name] = values.reshape(count, *each.spec.shape[1:])
    return features, feed


def _familiar(member: Member, shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """Features around those that the member was trained on, as far as it tells them."""
    scaler, params = member.scaler, member.params
    if scaler.image_shape:
        return random.uniform(0, scaler.brightest, shape)
    if scaler.kind == "rank":
        places = random.integers(len(scaler.knots), size=(2, *shape))
        return np.mean([np.take_along_axis(scaler.knots, each, 0) for each in places], axis=0)
    values = random.normal(size=shape)
    if "basis" in params:
        basis = params["basis"]
        rows = random.choice(basis["rows"], shape[0]) * basis["extent"] + basis["centre"]
        values = rows[:, : shape[1]] * (1 + 0.1 * values)
    if "thresholds" in params:
        columns, thresholds = params["inputs"]["columns"], params["thresholds"].ravel()
        split = params["columns"].ravel() % (len(columns) + params["inputs"]["directions"].shape[1])
        for place in np.unique(split[split < len(columns)]):
            own = thresholds[(split == place) & (abs(thresholds) < LIMIT)]
            if own.size:
                nudges = random.normal(1, 0.01, shape[0])
                values[:, columns[place]] = random.choice(own, shape[0]) * nudges
    values = values * scaler.scale + scaler.shift
    return values * abs(values) if scaler.kind == "root" else values
