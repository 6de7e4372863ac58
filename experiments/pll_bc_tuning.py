"""The paper's grid for the MLP on one problem. Its winners are the settings of --fixed."""

from experiments._recipes import MLP, PLL_BC_SELECTION, trained_by
from experiments._running import Study, run

LOSSES = ("pll-bc", "rc", "cc", "proden", "lws", "pll-bc-max", "pll-bc-avg", "naive")
STUDY = Study(
    datasets=("fashion",),
    flips=("binomial:0.5",),
    methods=trained_by(MLP | {"epochs": 100, "halve_every": 20}, LOSSES),
    protocol="test",
    **PLL_BC_SELECTION,
)

if __name__ == "__main__":
    run("pll_bc_tuning", __doc__, STUDY)
