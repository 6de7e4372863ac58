"""PL-CL (Jia, Si and Zhang, 2023): PL-AGGD with a second regression on which labels are wrong."""

import jax

from pll_jax._checks import count, non_negative, positive
from pll_jax.data.dataset import TrainingSet
from pll_jax.methods.base import Footprint, Metrics
from pll_jax.methods.kernel.kernels import kernel_bytes
from pll_jax.methods.kernel.pl_aggd import PLAGGD, Shared
from pll_jax.methods.kernel.ridge import gaussian_ridge
from pll_jax.methods.settings import static, traced


class PLCL(PLAGGD):
    """`complement` weighs the second regression, and `agreement` ties it to the first."""

    name: str = static(default="pl-cl")
    ridge: float = traced(default=0.03, check=positive)
    complement: float = traced(default=0.5, check=positive)
    agreement: float = traced(default=0.5, check=non_negative)
    rounds: int = static(default=8, check=count)

    prepare_reads = ("gamma", "ridge", "complement")

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        shared, per_run = super().footprint(rows, features, classes)
        return Footprint(shared + kernel_bytes(rows, features, 1), per_run)

    def prepare(self, key: jax.Array, data: TrainingSet) -> Shared:
        second = gaussian_ridge(data.features, data.valid, self.gamma, self.ridge / self.complement)
        return super().prepare(key, data)._replace(complement=second)

    def _init(self, key: jax.Array, data: TrainingSet, shared: Shared) -> dict[str, jax.Array]:
        return super()._init(key, data, shared) | {"doubts": (~data.candidates).astype("float32")}

    def _step(
        self,
        key: jax.Array,
        index: jax.Array,
        state: dict[str, jax.Array],
        data: TrainingSet,
        shared: Shared,
    ) -> tuple[dict[str, jax.Array], Metrics]:
        assert shared.complement is not None
        before, pull = state["confidences"], 1 + self.agreement
        doubts = self.complement * shared.complement.outputs(state["doubts"])
        doubts = (doubts + self.agreement * (1 - before)) / (self.complement + self.agreement)
        doubts = doubts.clip(~data.candidates * (1 - before), 1)
        anchor = (shared.regression.outputs(before) + self.agreement * (1 - doubts)) / pull
        after, metrics = self._smoothed(before, anchor, pull, data, shared)
        return after | {"doubts": doubts}, metrics
