"""PL-CL (Jia, Si and Zhang, 2023): PL-AGGD with a second regression on which labels are wrong."""

import jax

from pll_jax._checks import non_negative, positive
from pll_jax.data.dataset import TrainingSet
from pll_jax.methods.base import Footprint
from pll_jax.methods.kernel.kernels import kernel_bytes
from pll_jax.methods.kernel.pl_aggd import PLAGGD
from pll_jax.methods.kernel.regression import Shared, State
from pll_jax.methods.kernel.ridge import gaussian_ridge
from pll_jax.methods.settings import traced


class PLCL(PLAGGD):
    """Adds complement |O2 - Q|^2 + agreement |1 - F - Q|^2, where Q says that a label is wrong.

    `complement` and `agreement` are the paper's alpha and beta. Only the first regression predicts,
    and only the solvers depart from the authors' code.
    """

    name: str = "pl-cl"
    ridge: float = 0.03
    rounds: int = 8
    complement: float = traced(default=0.5, check=positive)
    agreement: float = traced(default=0.5, check=non_negative)

    prepare_reads = ("gamma", "ridge", "complement")

    def footprint(self, rows: int, features: int, classes: int) -> Footprint:
        shared, per_run = super().footprint(rows, features, classes)
        return Footprint(shared + kernel_bytes(rows, features, 1), per_run)

    def prepare(self, key: jax.Array, data: TrainingSet) -> Shared:
        second = gaussian_ridge(data.features, data.valid, self.gamma, self.ridge / self.complement)
        return super().prepare(key, data)._replace(complement=second)

    def _init(self, key: jax.Array, data: TrainingSet, shared: Shared) -> State:
        return State(shared.start.confidences, (~data.candidates).astype("float32"))

    def _within_sets(self, state: State, data: TrainingSet, shared: Shared) -> State:
        before, pull = state.targets, 1 + self.agreement
        doubts = self.complement * shared.complement.outputs(state.doubts)
        doubts = (doubts + self.agreement * (1 - before)) / (self.complement + self.agreement)
        doubts = doubts.clip(~data.candidates * (1 - before), 1)
        anchor = (shared.regression.outputs(before) + self.agreement * (1 - doubts)) / pull
        return State(self._smoothed(before, anchor, pull, data, shared), doubts)
