"""Training one run of a learner on the host."""

from __future__ import annotations

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from pll_jax.engine.runs import Outcome, Run, Wanted
from pll_jax.engine.scoring import scored
from pll_jax.engine.weighings import Weighings
from pll_jax.methods.host import Context, trained_on_host

_BLAS_LOCK = threading.Lock()
_blas_limits: list[threadpool_limits] = []


@contextlib.contextmanager
def one_thread_each() -> Iterator[None]:
    """Runs have a thread each. BLAS's own threads would spin while they wait for a core.

    The limit holds for the whole process, so it is lifted only when its last user leaves.
    """
    import scipy.linalg  # noqa: F401 - It has a BLAS of its own, which must be loaded by now.

    with _BLAS_LOCK:
        _blas_limits.append(_blas_limits[0] if _blas_limits else threadpool_limits(1, "blas"))
    try:
        yield
    finally:
        with _BLAS_LOCK:
            limits = _blas_limits.pop()
            if not _blas_limits:
                limits.restore_original_limits()


def hosted_outcome(
    run: Run, wanted: Wanted, weighings: Weighings, stop: Callable[[], None]
) -> Outcome:
    """Train the run's method on the host, and score it on its test rows."""
    method, data, (train, _, path), seed = run
    evidence, candidates = weighings.evidence(data, train)
    rows = data if len(train) == len(data) else data.subset(train)
    rows = rows.replace(candidates=candidates).without_labels()
    seed = int(np.random.SeedSequence([seed, len(path), *path]).generate_state(1)[0] >> 1)
    with one_thread_each():
        member, beliefs = trained_on_host(method, rows, Context(seed, rows.groups, stop), evidence)
        outcome = scored(run, wanted, member.probabilities, beliefs)
    return dataclasses.replace(outcome, member=member, beliefs=beliefs) if wanted.model else outcome
