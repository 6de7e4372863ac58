"""PLL-BC, Table 2: ten methods on five real sets, with the paper's grid and ten folds."""

from experiments._recipes import DNPL_IS_CC, LINEAR, PLL_BC_CLASSICAL, PLL_BC_SELECTION, trained_by
from experiments._running import Study, run

STUDY = Study(
    datasets=("lost", "birdsong", "msrcv2", "soccer", "yahoo"),
    methods=trained_by(LINEAR, ("pll-bc", "proden", "rc", "cc", "lws")) | PLL_BC_CLASSICAL,
    shared=DNPL_IS_CC,
    protocol="cv10",
    quick=("soccer", "yahoo"),
    **PLL_BC_SELECTION,
)

if __name__ == "__main__":
    run("pll_bc_table2", __doc__, STUDY)
