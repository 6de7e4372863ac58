"""What `balance` does for the rivals on MSRCv2, beside `auto`, with true labels as the ceiling."""

import dataclasses

from experiments._running import Study, run

RIVALS = Study(
    datasets=("msrcv2",),
    methods={name: {} for name in ("loo-kernel", "pp-pll", "ipal", "sure", "pl-aggd", "proden")},
    vary={"balance": (0.0, 0.5, 1.0)},
    protocol="cv10",
    validation=0.2,
)
AUTO = dataclasses.replace(RIVALS, methods={"auto": {}}, vary={})
TRUE_LABELS = dataclasses.replace(
    AUTO, datasets=("msrcv2-true",), methods={**AUTO.methods, **RIVALS.methods}
)

if __name__ == "__main__":
    run("balance", __doc__, AUTO, RIVALS, TRUE_LABELS)
