"""PLL-BC, Fig. 2: Naive against BC-Avg, BC-Max and BC-WN, with their learning curves."""

from experiments._recipes import LINEAR, MLP, PLL_BC_SELECTION, trained_by, tuned
from experiments._running import Study, run

LOSSES = ("pll-bc", "pll-bc-max", "pll-bc-avg", "naive")
LOST = Study(
    datasets=("lost",),
    methods=trained_by(LINEAR, LOSSES),
    protocol="cv10",
    curve="accuracy",
    fixed=tuned,
    **PLL_BC_SELECTION,
)
IMAGES = Study(
    datasets=("kuzushiji", "fashion"),  # Fashion stands in where Kuzushiji is not at hand.
    flips=("binomial:0.5",),
    methods=trained_by(MLP, LOSSES),
    protocol="test",
    seeds=5,
    curve="accuracy",
    fixed=tuned,
    **PLL_BC_SELECTION,
)

if __name__ == "__main__":
    run("pll_bc_fig2", __doc__, LOST, IMAGES)
