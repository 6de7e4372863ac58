"""Each loss's learning rate for --fixed, chosen on validation rows from a part of Fashion."""

from experiments._recipes import MID_GRID, MLP
from experiments._running import Study, run

LOSSES = ("pll-bc", "rc", "cc", "proden", "lws", "pll-bc-max", "pll-bc-avg", "naive")
_BRIEF = MLP | {"epochs": 20, "halve_every": 4, "weight_decay": MID_GRID["weight_decay"]}
STUDY = Study(
    datasets=("fashion",),
    flips=("binomial:0.5",),
    methods=dict.fromkeys(LOSSES, _BRIEF) | {"pll-bc": _BRIEF | MID_GRID},
    protocol="test",
    train_rows=12_000,
    select="accuracy",
    validation=0.5,
)

if __name__ == "__main__":
    run("pll_bc_tuning", __doc__, STUDY)
