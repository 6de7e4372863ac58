"""Every method with its default grid on four real sets: ten folds, and no true label to tune by."""

import pll_jax
from experiments._running import Study, run

STUDY = Study(
    datasets=("lost", "msrcv2", "birdsong", "fgnet"),
    methods={name: {} for name in (*pll_jax.method_names(), "auto")},
    protocol="cv10",
    validation=0.2,
)

if __name__ == "__main__":
    run("leaderboard", __doc__, STUDY)
