"""How likely each resolved label is to be right, and which may be accepted unseen."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.fitting.calibration import Calibration
from pll_jax.fitting.checks import Checks
from pll_jax.fitting.figures import Share
from pll_jax.fitting.support import supported
from pll_jax.methods.beliefs import evidence_of, relabelled
from pll_jax.methods.temperature import likeliest_tempering

_SUREST = 0.998  # Beyond it, a model's own confidence tells nothing more.
_PULL, _TAILS = 1.5, 2  # Of the checked rows' correction towards none.
_BEYOND_LUCK = 20  # A shorter run of right labels shows little.
_BINS, _LEAST_ROWS = 10, 10


class Witnesses(NamedTuple):
    """The rows of a random sample, with a label that was resolved without their check."""

    confidence: np.ndarray
    is_right: np.ndarray


class Acceptance(NamedTuple):
    """Labels with this `confidence` or more are right at the `rate` that was asked for."""

    rate: float
    confidence: float | None  # None if the sample bears out no such limit.
    right: Share  # Of the sample's rows that reach it.
    settled: float = 0.0  # As a share of the table, with the rows that were never in doubt.

    def accepts(self, beliefs: np.ndarray, checks: Checks) -> np.ndarray:
        """Which rows' labels are sure enough, and not against their row's answer, if it has one."""
        limit = 1 if self.confidence is None else self.confidence
        allowed = checks.allowed(beliefs.shape[1])[np.arange(len(beliefs)), beliefs.argmax(axis=1)]
        return (beliefs.max(axis=1) >= limit) & allowed


def confident_beliefs(
    beliefs: np.ndarray,
    out_of_fold: np.ndarray,
    data: Dataset,
    checks: Checks,
    calibration: Calibration,
    *,
    noise: float = 0.0,
    weighing: Any = None,
    used_truth: bool = False,
    rate: float = 0.95,
) -> tuple[np.ndarray, Acceptance | None]:
    """`beliefs` whose largest is the chance that the label is right; and what a sample accepts.

    Args:
        beliefs: Those of a random sample's rows owe nothing to their answers.
        data: With its sets as they were given.
        rate: At which the labels that are accepted unseen should be right.
    """
    given, sets = (
        weighing.for_training(data.votes.shares) if data.votes else (None, data.candidates)
    )
    evidence = evidence_of(sets, noise, given)
    labels, possible, answered = beliefs.argmax(axis=1), evidence > 0, checks.known & used_truth
    # The sample must not shape what it is a witness of, so this is by `scoring`.
    unseen = calibration.scoring(out_of_fold)
    # The evidence of votes has the features in it already.
    second = (
        weighing._replace(expected=unseen).beliefs if weighing else relabelled(unseen, evidence)
    )
    second[np.isnan(unseen[:, 0])] = np.nan
    beliefs = with_confidence(beliefs, labels, second_guessed(beliefs, second), possible)
    told = checks.narrowed(sets) if used_truth else sets
    beliefs = calibration.evened(supported(beliefs, evidence, sets, unseen, told, noise))

    sure, in_doubt = beliefs[np.arange(len(labels)), labels], possible.sum(axis=1) > 1
    witnessed = checks.sampled & in_doubt
    is_right = (labels == checks.labels)[witnessed]  # Not so in a row that was not settled.
    if witnessed.any():
        sure = corrected(sure, Witnesses(sure[witnessed], is_right))
    beliefs = with_confidence(beliefs, labels, sure, possible)
    sure = beliefs.max(axis=1)
    if used_truth:  # Not even a method that doubts the sets overrules an answer.
        allowed = checks.allowed(sets.shape[1])
        rows = ~allowed.all(axis=1)
        beliefs[rows] = relabelled(beliefs[rows], allowed[rows])
    if not witnessed.any():
        return beliefs, None
    found = acceptance(rate, sure, in_doubt & ~answered, Witnesses(sure[witnessed], is_right))
    return beliefs, found._replace(settled=float(found.accepts(beliefs, checks).mean()))


def reconsidered(beliefs: np.ndarray, unseen: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """A model vouches for a wrong set that it trained on, so one that did not gets half the say.

    Wrong sets make that model look less sure than it is, so it is tempered on the resolved labels.
    """
    scored, beliefs = ~np.isnan(unseen[:, 0]), beliefs.copy()
    if scored.any():
        own, unseen, evidence = beliefs[scored], unseen[scored], evidence[scored]
        labels = (own + relabelled(unseen, evidence)).argmax(axis=1)
        tempering = likeliest_tempering(unseen, labels[:, None] == np.arange(own.shape[1]))
        beliefs[scored] = (own + relabelled(tempering(unseen), evidence)) / 2
    return beliefs


def second_guessed(beliefs: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """The mean of each label's own confidence, and that of a model that never saw the row.

    Args:
        unseen: (n, q) that model's beliefs. A row of NaN is judged like others that are as sure.
    """
    rows, labels = np.arange(len(beliefs)), beliefs.argmax(axis=1)
    own, second = beliefs[rows, labels].astype(float), unseen[rows, labels].astype(float)
    scored = np.flatnonzero(~np.isnan(second))
    if not scored.size:
        return own
    bins = np.array_split(scored[np.argsort(own[scored])], min(_BINS, len(scored)))
    owns, seconds = ([each[part].mean() for part in bins] for each in (own, second))
    usual = np.interp(own, owns, seconds)
    return (own + np.where(np.isnan(second), usual, second)) / 2


def corrected(confidence: np.ndarray, witnesses: Witnesses) -> np.ndarray:
    """`confidence` after a logistic regression of the witnesses' being right on theirs."""
    from scipy import optimize, special

    def odds(values: np.ndarray) -> np.ndarray:
        return special.logit(values.clip(1 - _SUREST, _SUREST))

    signs, seen = 2 * witnesses.is_right - 1, odds(witnesses.confidence)

    def misfit(line: np.ndarray) -> float:
        slope, shift = line
        # With heavy tails, so that it lets go of confidences that the witnesses refute.
        pull = _TAILS * np.log1p(_PULL / _TAILS * ((slope - 1) ** 2 + shift**2))
        return pull - special.log_expit(signs * (slope * seen + shift)).sum()

    slope, shift = optimize.minimize(misfit, [1, 0], bounds=[(0.05, None), (None, None)]).x
    # The line would go on rising where no witness is, so what the surest ones reach caps it.
    hits = witnesses.is_right[np.argsort(-witnesses.confidence, kind="stable")].cumsum()
    shares = (hits + 1) / (np.arange(1, len(hits) + 1) + 2)  # Laplace's rule of succession.
    ceiling = np.maximum(confidence, shares[min(_BEYOND_LUCK, len(hits)) - 1 :].max())
    return np.minimum(special.expit(slope * odds(confidence) + shift), ceiling)


def with_confidence(
    beliefs: np.ndarray, labels: np.ndarray, confidence: np.ndarray, possible: np.ndarray
) -> np.ndarray:
    """`beliefs` whose `labels` have this `confidence`, or the least with which they stay ahead."""
    rows = np.arange(len(beliefs))
    others = (beliefs + 1e-9) * (possible | (beliefs > 0))
    others[rows, labels] = 0
    totals = others.sum(axis=1, keepdims=True)
    others /= np.where(totals > 0, totals, 1)
    least = others.max(axis=1) / (1 + others.max(axis=1)) + 1e-5
    confidence = np.where(totals[:, 0] > 0, np.maximum(confidence, least), 1)
    others *= 1 - confidence[:, None]
    others[rows, labels] = confidence
    return others.astype(np.float32)


def acceptance(
    rate: float, confidence: np.ndarray, in_doubt: np.ndarray, witnesses: Witnesses
) -> Acceptance:
    """The lowest limit at which both the rows `in_doubt` and the witnesses reach the `rate`.

    The first go by their calibrated confidence. That keeps a lucky run of witnesses from deciding.
    """
    doubted = np.sort(confidence[in_doubt])[::-1]
    for limit in np.arange(100) / 100:
        above, count = witnesses.confidence >= limit, int((doubted >= limit).sum())
        right = Share(int(witnesses.is_right[above].sum()), int(above.sum()))
        if right.rows < _LEAST_ROWS or not count:
            break
        if min(right.hits / right.rows, doubted[:count].mean()) >= rate:
            return Acceptance(rate, limit, right)
    return Acceptance(rate, None, Share(0, 0))
