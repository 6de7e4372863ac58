"""Training one run of a learner on the host."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from pll_jax.engine.evidence import training_rows
from pll_jax.engine.runs import Outcome, Run, Wanted
from pll_jax.engine.scoring import run_scores

if TYPE_CHECKING:
    from pll_jax.engine.driver import Driver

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


def hosted_outcome(run: Run, wanted: Wanted, driver: Driver) -> Outcome:
    """Fit the run's `HostLearner` to its training rows, and score it on its test rows."""
    learner, data, (train, test, path), seed = run
    rows = training_rows(data, train)
    seed = int(np.random.SeedSequence([seed, len(path), *path]).generate_state(1)[0] >> 1)
    fit = learner.fit(rows._without_labels(), seed, driver)

    held_out = within = None
    if len(test):
        held_out = fit.model.predict_proba(data.features[test]).astype(np.float32)
    if len(test) and wanted.disambiguation and data.has_labels:
        within = fit.model.predict_proba(data.features[test], data.candidates[test]).argmax(axis=1)
    resolved = fit.label_distributions.argmax(axis=1) if wanted.disambiguation else None
    return Outcome(
        finite=True,
        metrics=run_scores(run, held_out, within, resolved),
        refusal=fit.omission,  # With one on record, a result folder does not take this as final.
        search=fit.search,
        held_out=held_out if wanted.predictions else None,
        fit=fit if wanted.model else None,
    )
