"""PP-PLL, Table 3: five real sets, each method scored without and with the test candidates."""

from experiments._recipes import PP_PLL_AND_RIVALS, PP_PLL_SELECTION
from experiments._running import Study, run

STUDY = Study(
    datasets=("lost", "msrcv2", "yahoo", "birdsong", "fgnet"),
    methods=PP_PLL_AND_RIVALS,
    protocol="half10",
    quick=("yahoo",),
    **PP_PLL_SELECTION,
)

if __name__ == "__main__":
    run("pp_pll_table3", __doc__, STUDY)
