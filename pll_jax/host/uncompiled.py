"""`loo-kernel` on NumPy's arrays. On a few thousand rows, that is done before XLA has compiled."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.errors import UnsuitableDataError
from pll_jax.fitted.model import Fit, Member, Model
from pll_jax.host.base import HostLearner, Rows
from pll_jax.methods.kernel.loo_kernel import LooKernel
from pll_jax.methods.settings import static

if TYPE_CHECKING:
    from pll_jax.engine.driver import Driver


class UncompiledKernel(HostLearner):
    """Runs `kernel`'s own functions, in their exact form, and gives a member of that method."""

    name: str = static(default="loo-kernel")
    kernel: Any = static(default=LooKernel())

    @property
    def settings(self) -> dict[str, Any]:
        return self.kernel.settings

    @property
    def model_name(self) -> str:
        return self.kernel.model_name

    def fit(self, data: Dataset, seed: int, driver: Driver) -> Fit:
        kernel, shape = self.kernel, (len(data), data.num_features, data.num_classes)
        if refusal := driver.hardware.refusal(sum(kernel.footprint(*shape)), self.name, len(data)):
            raise UnsuitableDataError(refusal)
        scaler = kernel.scaler_for(data, data.features)
        rows = Rows.of(data, scaler).training_set
        state = kernel._init(None, rows, kernel.prepare(None, rows))
        if not np.isfinite(state.confidences).all():
            raise UnsuitableDataError(
                "loo-kernel diverged. Raise ridge, or choose another scaling."
            )
        return Fit(Model((Member(kernel, scaler, state.model),), data.classes), state.confidences)
