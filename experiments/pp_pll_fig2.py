"""PP-PLL, Fig. 2: its convergence, and its accuracy as k, mu and the ridge vary one at a time."""

from experiments._recipes import PP_PLL
from experiments._running import Study, run

AXES = {
    "k": (5, 8, 10, 12, 15),
    "mu": (0.1, 0.5, 1.0, 2.0, 10.0),
    "ridge": (0.0005, 0.005, 0.05, 0.5, 5.0),
}
SETS = ("lost", "birdsong")
CONVERGENCE = Study(datasets=SETS, methods={"pp-pll": PP_PLL}, protocol="half10", curve="change")
SENSITIVITY = [
    Study(
        datasets=SETS,
        methods={"pp-pll": {held: value for held, value in PP_PLL.items() if held != key}},
        vary={key: values},
        protocol="half10",
    )
    for key, values in AXES.items()
]

if __name__ == "__main__":
    run("pp_pll_fig2", __doc__, CONVERGENCE, *SENSITIVITY)
