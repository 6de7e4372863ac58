"""What to do next, the most pressing first."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pll_jax.io.messages import counted, listed
from pll_jax.review.page.blocks import element, group, note, percent
from pll_jax.review.page.subject import Subject
from pll_jax.review.verdict import headline

_MOST_STEPS, _MOST_NAMES = 4, 4
_WIDE_INTERVAL = 0.2
_SAMPLE_ROWS = 100  # Their interval is at most about ten points to each side.


class Step(NamedTuple):
    action: str
    reason: str
    commands: str = ""  # One to a line.


def section(subject: Subject) -> Iterator[str]:
    steps = [*_steps(subject)][:_MOST_STEPS]
    yield group("ol", map(_item, steps), "steps")
    if any("DATA" in step.commands for step in steps):
        yield note("DATA stands for your data, with the flags that you gave this time.")


def _item(step: Step) -> str:
    commands = (element("code", line) for line in step.commands.splitlines())
    return group("li", [element("b", step.action), " ", element("span", step.reason), *commands])


def _steps(subject: Subject) -> Iterator[Step]:
    trust, diagnosis, known = subject.trust, subject.diagnosis, subject.checks.known
    lead = headline(trust).figure

    def named(classes: list[int]) -> str:
        return listed((subject.names[each] for each in classes), _MOST_NAMES)

    if not lead.model.rows:
        yield Step(
            "Label some rows of every class.",
            "There is too little to learn from or to measure by. Write each row's class, or its "
            "few candidates, into the table and run the command again.",
        )
        return
    if not lead.shows_skill:
        yield Step(
            "Do not rely on this model yet.",
            "Add columns that tell the classes apart, more rows, or narrower candidates.",
        )
    tied = {*diagnosis.only_beside, *(c for each in diagnosis.always_together for c in each)}
    if tied:
        yield Step(
            f"Check some rows that may be {named(sorted(tied))}.",
            "The labels never show such a class apart from another, so they cannot teach it. "
            "Give those rows their one true class.",
        )
    yield from _measuring(subject)
    ceilings = {c: share.interval()[1] for c, share in enumerate(subject.recalls) if share.rows}
    if missed := [c for c in sorted(ceilings, key=ceilings.__getitem__) if ceilings[c] < 0.5]:
        yield Step(
            "Add clear examples of the weakest classes.",
            f"The model misses most rows of {named(missed)}.",
        )
    if (known & subject.is_open).any() and not trust.used_truth:
        yield Step(
            f"Train on the {counted(int(known.sum()), 'checked row')} too.",
            "Their true labels were kept from training. The figures will still be held out.",
            "pll-jax fit DATA --use-truth -o my.model",
        )
    predicted = subject.held_out.argmax(axis=1)
    outside = subject.scored & ~known & ~subject.data.candidates[np.arange(len(known)), predicted]
    if outside.any() and lead.shows_skill:
        yield Step(
            "Look at the doubtful rows below.",
            f"In {counted(int(outside.sum()), 'unchecked row')}, the features point to a class "
            "that is no candidate. Either the model errs there, or the label does.",
        )
    if lead.shows_skill:
        yield Step(
            "Label new rows.",
            "Save a model with pll-jax fit, if you have not, and give it a table like this one.",
            "pll-jax predict my.model new.csv",
        )


def _measuring(subject: Subject) -> Iterator[Step]:
    """Ask for a review, unless true labels already pin accuracy down."""
    trust = subject.trust
    figures = (trust.test, trust.sampled.from_features, trust.checked.from_features)
    best = max((figure.model for figure in figures), key=lambda share: share.rows)
    low, high = best.interval() if best.rows else (0, 1)
    is_ambiguous = (subject.data.candidates.sum(axis=1) > 1) | subject.trust.doubts_sets
    rows = min(_SAMPLE_ROWS, int((is_ambiguous & ~subject.checks.known).sum()))
    if rows and high - low > _WIDE_INTERVAL:
        state = (
            f"The true labels so far put accuracy anywhere from {percent(low)} to {percent(high)}."
            if best.rows
            else "Without true labels, accuracy on ambiguous rows is not known."
        )
        yield Step(
            f"Have {counted(rows, 'random row')} checked.",
            f"{state} The first command writes a sheet, with doubtful rows too. Fill in its "
            "column 'verified', then run the second.",
            f"pll-jax disambiguate DATA --review {rows} -o review.csv\n"
            "pll-jax fit DATA --verified review.csv -o my.model --report checked.html",
        )
