"""What the settings of a lane share: scaled and padded rows, random keys and `prepare`."""

from __future__ import annotations

import threading
from collections.abc import Hashable, Sequence
from typing import Any

import jax
import numpy as np

from pll_jax._numerics.blocks import pad_rows
from pll_jax.data.dataset import TrainingSet
from pll_jax.data.device_rows import FirstRows, padded
from pll_jax.data.features import rows_of
from pll_jax.data.scalers import Scaler
from pll_jax.engine.keys import key_bits, typed_key
from pll_jax.engine.placement import Placement
from pll_jax.engine.planning import Pack, lane_key
from pll_jax.engine.programs import LaneInputs
from pll_jax.engine.runs import Run
from pll_jax.engine.weighings import Weighings
from pll_jax.errors import UnsuitableDataError

Prepared = list[tuple[Scaler, LaneInputs]]


class RefusedLanesError(Exception):
    """The method cannot use the rows of some lanes. It holds the reason for each of their runs."""

    def __init__(self, reasons: dict[int, str]) -> None:
        self.reasons = reasons


class Preparer(threading.local):
    """Each thread keeps its latest lane, since a wide one is trained as several packs."""

    def __init__(self, runs: Sequence[Run], devices: Sequence[Any], weighings: Weighings) -> None:
        self._runs, self._devices, self._weighings = runs, devices, weighings
        self._latest: dict[Hashable, Prepared] = {}

    def __call__(self, pack: Pack) -> Prepared:
        """The scaler and the inputs of each lane."""
        firsts = [self._runs[lane[0]] for lane in pack.lanes]
        layout = (pack.train_rows, pack.test_rows, self._weighings, bool(pack.team))
        key = (*map(lane_key, firsts), *layout)
        if key in self._latest:
            return self._latest[key]
        self._latest.clear()  # The budget has no room for both.
        prepared: Prepared = []
        reasons: dict[int, str] = {}
        placement = Placement(len(firsts), self._devices)
        for lane, run in enumerate(firsts):
            try:
                scaler, inputs = lane_inputs(run, *layout)
            except UnsuitableDataError as error:
                reasons |= dict.fromkeys(pack.lanes[lane], str(error))
            else:
                inputs = placement.moved(lane, inputs)  # The first device has no room for all.
                prepared.append((scaler, inputs))
        if reasons:
            raise RefusedLanesError(reasons)
        if len(prepared) == 1:  # Several are stacked into a copy.
            self._latest[key] = prepared
        return prepared


def lane_inputs(
    run: Run, train_rows: int, test_rows: int, weighings: Weighings, is_fed: bool = False
) -> tuple[Scaler, LaneInputs]:
    """Scale and pad a lane's rows, and prepare what its settings share. Fed rows are left out."""
    data, split = run.data, run.split
    features = split_rows(data.features, split.train)
    scaler = run.method.scaler_for(data, features)
    evidence, candidates = jax.tree.map(
        lambda each: pad_rows(each, train_rows), weighings.evidence(data, split.train)
    )
    weights = None
    if data.weights is not None:
        weights = pad_rows(data.weights[split.train] / data.weights[split.train].mean(), train_rows)
    if is_fed:
        scaled = FirstRows(padded(scaler(features[:2]), 2), train_rows)
    else:
        scaled = padded(scaler(features), train_rows)
    training = jax.device_put(TrainingSet(scaled, candidates, weights, evidence))
    held_out = None
    if test_rows and not is_fed:
        # Padded with copies of a real row, since a user's network may give NaN for zeros.
        rows = pad_rows(split.test, test_rows, split.train[0])
        scaled = padded(scaler(data.features[rows]), test_rows)
        held_out = TrainingSet(scaled, data.candidates[rows])
    for_init, for_steps = key_bits(run.seed, split.path)
    shared = run.method.prepare(typed_key(for_init), training)
    return scaler, LaneInputs(for_init, for_steps, training, shared, held_out)  # type: ignore[arg-type]


def split_rows(features: Any, rows: np.ndarray) -> Any:
    """Not a copy, if they are the first rows in order, as under the `test` protocol."""
    return rows_of(features, slice(len(rows)) if (rows == np.arange(len(rows))).all() else rows)
