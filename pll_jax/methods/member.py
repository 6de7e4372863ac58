"""A trained method with its scaler: what a run gives, and what a model is made of."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from pll_jax._jax import jax
from pll_jax._numerics.blocks import pad_rows
from pll_jax._numerics.compiler import QUICK_TO_COMPILE_ROWS, jitted
from pll_jax.data.device_rows import CELLS_AT_ONCE, padded
from pll_jax.data.masks import normalise_on
from pll_jax.data.scalers import Scaler
from pll_jax.methods.base import Method, Params
from pll_jax.methods.temperature import Tempering

_HOST_ROWS = 2**14


class Member(NamedTuple):
    method: Any  # A `Method`, or a `HostMethod`.
    scaler: Scaler
    params: Params
    weight: float = 1.0
    tempering: Tempering = Tempering()  # Or the surest member would drown the others.

    def probabilities(self, features: Any, candidates: np.ndarray | None = None) -> np.ndarray:
        """(m, q) probabilities of checked, unscaled rows."""
        count, predict = features.shape[0], self._uncompiled
        size = _HOST_ROWS
        if count > self.method.numpy_rows:
            # Two block sizes only, so that few shapes compile.
            size = 64 if count <= 64 else self.method.prediction_rows
            if self.scaler.form != "sparse":
                size = min(size, math.ceil(CELLS_AT_ONCE / len(self.scaler.shift)))
            program = jitted(_predict, quick_to_compile=count <= QUICK_TO_COMPILE_ROWS)
            method, params = self.method.for_tracing(), jax.device_put(self.params)

            def predict(features: Any, sets: np.ndarray | None) -> np.ndarray:
                mask = None if sets is None else pad_rows(sets, size, True)
                log_p = program(method, params, padded(self.scaler(features), size), mask)
                return np.exp(np.asarray(log_p)[: features.shape[0]], dtype=np.float64)

        blocks = (slice(start, start + size) for start in range(0, count, size))
        parts = [
            predict(features[rows], None if candidates is None else candidates[rows])
            for rows in blocks
        ]
        return self.tempering(np.concatenate(parts), candidates)

    def _uncompiled(self, features: Any, sets: np.ndarray | None) -> np.ndarray:
        p = np.exp(
            self.method.predict_from(self.params, self.scaler.for_host(features)), dtype=float
        )
        return p if sets is None else normalise_on(p, sets)


def _predict(method: Method, params: Params, features: Any, candidates: Any) -> jax.Array:
    if candidates is None:
        return method.predict_from(params, features)
    return method.predict_both(params, features, candidates)[1]
