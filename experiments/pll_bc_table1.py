"""PLL-BC, Table 1: six losses train one MLP on three image sets, under four flippings."""

from experiments._recipes import DNPL_IS_CC, MLP, PLL_BC_SELECTION, trained_by, tuned
from experiments._running import Study, run

STUDY = Study(
    datasets=("mnist", "fashion", "kuzushiji"),
    flips=("binomial:0.2", "binomial:0.5", "pair:0.2", "pair:0.5"),
    methods=trained_by(MLP, ("pll-bc", "rc", "cc", "proden", "lws")),
    shared=DNPL_IS_CC,
    protocol="test",
    seeds=5,
    fixed=tuned,
    quick=("kuzushiji",),
    **PLL_BC_SELECTION,
)

if __name__ == "__main__":
    run("pll_bc_table1", __doc__, STUDY)
