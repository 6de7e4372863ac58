"""PLL-BC, Fig. 3: accuracy against the temperature, with the other settings held."""

from experiments._recipes import LINEAR, MLP, tuned
from experiments._running import Study, run

TEMPERATURES = {"temperature": (0.1, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 5.0)}
_HELD = {key: value for key, value in tuned("pll-bc").items() if key not in TEMPERATURES}
LOST = Study(
    datasets=("lost",),
    methods={"pll-bc": LINEAR | _HELD},
    vary=TEMPERATURES,
    protocol="cv10",
)
IMAGES = Study(
    datasets=("kuzushiji", "fashion"),  # Fashion stands in where Kuzushiji is not at hand.
    flips=("binomial:0.5",),
    methods={"pll-bc": MLP | _HELD},
    vary=TEMPERATURES,
    protocol="test",
    seeds=5,
)

if __name__ == "__main__":
    run("pll_bc_fig3", __doc__, LOST, IMAGES)
