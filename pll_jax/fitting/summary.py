"""What a fit says of itself in words."""

from collections.abc import Iterator

import numpy as np

from pll_jax.data.duplicates import count_repeats
from pll_jax.fitting.assessment import Assessment
from pll_jax.fitting.calibration import KINDS, LEAST_ROWS
from pll_jax.fitting.changes import Changes
from pll_jax.fitting.voters import voter_lines
from pll_jax.io.messages import counted, listed, spelt_out

_MANY_REPEATS = 0.1  # As a share of the rows.
_LINES = 12
_NAMES = {
    "used": "The classes' names were used as evidence.",
    "meaningless": "The classes' names were not used: they say nothing about the labels.",
    "overruled": "The classes' names were not used: rows with one candidate speak against them.",
}
_VERDICTS = {
    "better": "clearly better",
    "worse": "clearly worse",
    "": "neither clearly better nor clearly worse",
}


def as_text(fit: Assessment, changes: Changes | None = None) -> str:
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
    compared = [*change_notes(fit, changes), *_change_lines(changes)] if changes else []
    return "\n\n".join("\n".join(lines) for lines in (*parts, compared) if lines)


def change_notes(fit: Assessment, changes: Changes) -> Iterator[str]:
    """How the model compares with an earlier one."""
    old, new, name = changes.old, changes.new, spelt_out(changes.model)
    if changes.obstacle:
        yield f"{name} cannot be tried on these rows. {changes.obstacle}"
    elif not changes.figure:
        yield f"No held-out row has a label by which to compare the model with {name}."
    else:
        rows = counted(new.rows, "row") + " that neither trained on" * changes.is_fair
        yield (
            f"Compared with {name} on {rows}, the {fit.figures[changes.figure].name} goes from "
            f"{old.value:.1%} to {new.value:.1%}."
        )
        if changes.is_fair:
            yield f"The new model is {_VERDICTS[changes.verdict]}."
        elif changes.new_rows is None:
            yield "The old model may have trained on them, which would flatter it."
        else:
            yield "The old model trained on them or on their groups, which flatters it."
    if changes.new_rows and (fit.predicted < 0).any():
        scored = counted(int((fit.predicted >= 0).sum()), "held-out row")
        yield f"The table has {counted(changes.new_rows, 'new row')}. All figures rest on {scored}."
    yield f"Classes gained: {listed(changes.gained) or 'none'}."
    yield f"Classes lost: {listed(changes.lost) or 'none'}."
    for verdict in ("worse", "better"):
        if names := [each.name for each in changes.classes if each.verdict == verdict]:
            yield f"Classes on which it is clearly {verdict}: {listed(names)}."
    for words, names in (("added", changes.added_columns), ("removed", changes.removed_columns)):
        if names:
            yield f"Columns {words}: {listed(names)}."
    if changes.drifted is not None:
        yield f"Columns that drifted: {listed(x.column for x in changes.drifted) or 'none'}."
    elif not changes.obstacle:
        yield "The old file does not say how its columns were distributed, so drift is not known."


def _change_lines(changes: Changes) -> Iterator[str]:
    for column, what, old, new in (changes.drifted or [])[:_LINES]:
        yield f"  {spelt_out(column)}: {what} in {old:.0%} of the rows before, and {new:.0%} now"
    names = [spelt_out(each.name) for each in changes.classes[:_LINES]]
    width = max(map(len, ["class", *names]))
    if names:
        yield f"\n{'class':{width}}    rows  old found  new found  old answers  new answers"
    for name, each in zip(names, changes.classes, strict=False):
        yield (
            f"{name:{width}}  {each.rows:6,}  {each.old:9,}  {each.new:9,}  "
            f"{each.old_answers:11.1%}  {each.new_answers:11.1%}  {each.verdict}"
        ).rstrip()
    if others := len(changes.classes[_LINES:]):
        yield f"The report and the JSON have {others:,} more."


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
    if trial := fit.fine_tuning:
        verdict = "kept" if trial.is_kept else "not kept"
        yield (
            f"Fine-tuning on {listed([trial.column])} was {verdict}: "
            f"on {counted(trial.rows, 'held-out row')}, it took the covering rate from "
            f"{trial.frozen:.1%} to {trial.tuned:.1%}."
        )
    if fit.names:
        yield _NAMES[fit.names]
    if fit.named_only:
        yield (
            "No label tells these classes from their neighbours, so they rest on their name alone: "
            f"{listed(fit.named_only)}."
        )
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
            f"The random sample has no single answer in {counted(unanswered, 'row')}. Such rows "
            "tend to be the hard ones, so they count as wrong, but an interval's upper end allows "
            "for their being right."
        )
    if vague := checks.vague.values():
        sets = sum(not classes.all() for classes in vague)
        yield (
            f"The answers leave {counted(len(vague), 'row')} open: {sets:,} with a set, and "
            f"{len(vague) - sets:,} that the expert could not tell."
        )
    if not fit.best_measured.model.rows:
        yield "To measure accuracy, check a random sample: `pll-jax disambiguate --review N`."
    named = np.flatnonzero(data.candidates[~data.candidates.all(axis=1)].any(axis=0))
    if never := np.setdiff1d(named, fit.label_distributions.argmax(axis=1)).tolist():
        yield f"No training row was given the label {listed(data.classes[each] for each in never)}."
