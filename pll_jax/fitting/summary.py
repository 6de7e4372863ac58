"""What a fit says of itself in words."""

from collections.abc import Iterator

import numpy as np

from pll_jax.data.duplicates import count_repeats
from pll_jax.fitting.assessment import Assessment
from pll_jax.fitting.calibration import KINDS, LEAST_ROWS
from pll_jax.fitting.voters import voter_lines
from pll_jax.io.messages import counted, listed

_MANY_REPEATS = 0.1  # As a share of the rows.


def as_text(fit: Assessment) -> str:
    """What was chosen, each figure that some rows support, and how to read them."""
    shown = [figure for figure in fit.figures.values() if figure.model.rows]
    width = max((len(figure.name) for figure in shown), default=0)
    digits = max((len(f"{figure.model.rows:,}") for figure in shown), default=0)
    table = [
        f"{name:{width}}  {model.value:6.1%}  {model.hits:{digits},} of {model.rows:{digits},}  "
        + "(95% interval {:.0%} to {:.0%})".format(*model.interval())
        + f"  majority class {majority.value:.1%}"
        for _, name, model, majority, *_ in shown
    ]
    model = ["Model: " + "\n       ".join(fit.chosen)]
    parts = (model, table, voter_lines(fit.voters), [*calibration_notes(fit)], [*notes(fit)])
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def calibration_notes(fit: Assessment) -> Iterator[str]:
    """Which kind of calibration the model has, and which labels may be accepted unseen."""
    kind, why = fit.model.calibration.kind, ""
    if kind == "none" and fit.figures["covering_rate"].model.rows >= LEAST_ROWS:
        why = " Wrong candidates look like the true label here, so the sets would flatter it."
    yield f"Confidence is {KINDS[kind]}.{why}"
    if kind != "checked":
        yield "A checked random sample would calibrate it with no assumption."
    if not fit.acceptance:
        return
    rate, confidence, right, settled = fit.acceptance
    if confidence is None:
        yield f"At no confidence does the sample show labels to be {100 * rate:g}% right."
        return
    which = f"those with a confidence of {confidence:.2f} or more" if confidence else "all"
    low, high = right.interval()
    yield (
        f"For labels that are {100 * rate:g}% right, accept {which}: that settles {settled:.0%} of "
        f"the table. In the sample, {right.hits:,} of {right.rows:,} such labels were right "
        f"(95% interval {low:.0%} to {high:.0%})."
    )


def notes(fit: Assessment) -> Iterator[str]:
    data, checks, covered = fit.data, fit.checks, fit.figures["covering_rate"].model.rows
    if covered:
        yield "But for disambiguation, figures are of held-out rows, from their features alone."
    else:
        yield "There is no covering rate: it needs held-out rows whose sets exclude a class."
    if fit.doubts_sets:
        yield "Sets may lack the truth, so accuracy may lie above or below these rates."
    if fit.headline.model.rows and not fit.headline.shows_skill:
        yield "The model is not clearly better than always answering the majority class."
    if (repeats := count_repeats(data)) > _MANY_REPEATS * len(data):
        yield (
            f"{counted(repeats, 'row')} repeat another's features, and were held out with it. "
            "New rows that repeat training rows may be easier."
        )
    if 0 < fit.figures["single_accuracy"].model.rows < covered:
        yield "Rows with one candidate may be easier than the rest."
    if fit.used_truth:
        yield "Checked labels were trained on, but never by the model that scored their row."
    if doubtful := int((checks.doubtful & ~checks.sampled).sum()):
        yield (
            f"The accuracies leave out {counted(doubtful, 'row')} picked as doubtful, which would "
            "bias them."
        )
    if unanswered := int((checks.sampled & ~checks.known).sum()):
        yield (
            f"The random sample has no answer in {counted(unanswered, 'row')}. Skipped rows tend "
            "to be the hard ones, so they count as wrong until they are answered."
        )
    if not fit.best_measured.model.rows:
        yield "To measure accuracy, check a random sample: `pll-jax disambiguate --review N`."
    named = np.flatnonzero(data.candidates[~data.candidates.all(axis=1)].any(axis=0))
    if never := np.setdiff1d(named, fit.label_distributions.argmax(axis=1)).tolist():
        yield f"No training row was given the label {listed(data.classes[each] for each in never)}."
