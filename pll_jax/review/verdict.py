"""The figure that a model is judged by, in the terminal and on the page alike."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from pll_jax.review.figures import Figure
from pll_jax.review.trust import Trust

ENOUGH_ROWS = 20  # Fewer rows of a better kind give way to more of a worse one.

_Option = TypeVar("_Option")


class Measure(NamedTuple):
    name: str
    figure: Figure
    claim: str = ""  # What it says of new rows, with a place for its value.
    caveat: str = ""


def measures(trust: Trust) -> list[Measure]:
    """Those about new rows, the most telling first."""
    right = "The model is right on {} of "
    may_err = ", and their one candidate may be wrong" * trust.doubts_sets
    return [
        Measure("Accuracy on the test split", trust.test, right + "the test rows."),
        Measure(
            "Accuracy on the random sample",
            trust.sampled.from_features,
            right + "a checked random sample.",
            "It was drawn from the rows whose label is in doubt."
            + " Those without an answer count as wrong." * bool(trust.unanswered_rows),
        ),
        Measure(
            "Accuracy on checked rows",
            trust.checked.from_features,
            right + "the checked rows.",
            "That speaks for the table if those rows are typical of it.",
        ),
        Measure(
            "Accuracy on rows with one candidate",
            trust.one_candidate,
            right + "the rows with one candidate.",
            f"Such rows may be easier than the rest{may_err}.",
        ),
        Measure(
            "Agreement with unanimous votes",
            trust.agreement,
            "The model agrees with the votes on {} of the rows where they are unanimous.",
            "The voters may be wrong together, so how often it is right is not known.",
        ),
        Measure(
            "Answers among the candidates",
            trust.covering,
            "The model names one of the candidates in {} of rows.",
            "That is the covering rate. Accuracy is not known, and may be "
            + ("higher or far lower." if trust.doubts_sets else "far lower."),
        ),
    ]


def headline(trust: Trust) -> Measure:
    options = measures(trust)
    return best_supported(options, [each.figure.model.rows for each in options])


def best_supported(options: Sequence[_Option], rows: Sequence[int]) -> _Option:
    """The first option with enough rows, or else the one with most."""
    return options[int(np.minimum(rows, ENOUGH_ROWS).argmax())]
