"""Which columns hold the votes: one, with a line for each vote; or one per voter or per class."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from pll_jax.errors import InputError
from pll_jax.io.labels.cells import class_name
from pll_jax.io.messages import listed, quoted
from pll_jax.io.tables.candidates import amounts, own_classes
from pll_jax.io.tables.table import Table, column_key

_WHO = "voter|worker|annotator|rater|label+er|judge|coder|user|expert|reviewer|reader|participant"
_WHAT = "label|vote|answer|choice|response|annotation|rating|judge?ment"
_VOTER = re.compile(rf"({_WHO})(_?(id|name))?|(completed|label+ed|annotated)_by")
_LABEL = re.compile(rf"({_WHAT})s?|class|species|target|candidates|candidate_labels")
_COUNT = re.compile(r"counts?|n|votes|n_votes|num_votes|times")
_OF_A_VOTER = re.compile(rf"({_WHO})_?\w+|({_WHAT})_?[1-9]\d*")
_LEAST_ROWS = 20
_AGREEING, _UNRELATED = 0.15, 0.02  # In Cohen's kappa, between two columns.


class Shape(NamedTuple):
    kind: str  # `long`; or what each column stands for, a `voter` or a `class`.
    labels: list[str]  # The columns that hold the answers.
    voter: str | None = None
    times: str | None = None  # How many cast the vote on a line.

    @property
    def columns(self) -> list[str]:
        return [*self.labels, *filter(None, (self.voter, self.times))]

    def __str__(self) -> str:
        if self.kind != "long":
            return f"{listed(self.labels, 6)}, one column for each {self.kind}"
        by = f"by {quoted(self.voter)}" if self.voter else "without voters"
        return f"{quoted(self.labels[0])}, {by}"


def is_voter(name: str) -> bool:
    return bool(_VOTER.fullmatch(column_key(name)))


def find_shape(
    table: Table,
    free: Sequence[str],
    given: Sequence[str],
    classes: Collection[str],
    has_features: bool,
) -> Shape:
    """The shape of the votes among the columns that are `free`.

    Args:
        given: The columns that the user says hold the answers.
        classes: The class names, where the user gave them.
        has_features: Whether the table is the data too, so that only a name can show a vote.
    """
    voter = _one([name for name in free if is_voter(name)], "voter")
    others = [name for name in free if name != voter]
    labels = [*given] or [name for name in others if _LABEL.fullmatch(column_key(name))]
    counts = [] if has_features else [n for n in others if _COUNT.fullmatch(column_key(n))]
    labels = [name for name in labels if name not in counts] or labels
    if len(labels) == 1:
        count = _one([name for name in counts if name not in labels], "count")
        return Shape("long", labels, voter, count)
    if labels and not given:
        _one(labels, "vote")
    if not labels and has_features:
        labels = [name for name in others if _OF_A_VOTER.fullmatch(column_key(name))]
        labels = labels or [name for name in others if own_classes([name]) != [name]]
    elif not labels:
        labels = others
    if not labels:
        raise InputError(
            f"No column is recognised as the votes among {listed(table.columns, 30)}. Name the "
            "column or columns with --candidates."
        )
    if len(labels) == 1:
        return Shape("long", labels, voter)
    if _are_counts(table, labels, classes):
        return Shape("class", labels, voter)
    if stray := _stray_column(table, labels):
        if len(labels) == 2 and not voter and not given:
            return Shape("long", labels[1:], labels[0])
        raise InputError(
            f"The columns {listed(labels)} are read as one for each voter, but {quoted(stray)} "
            "shares no label with the others. Name the columns of votes with --candidates. With a "
            "line for each vote, call the columns `id`, `voter` and `label`."
        )
    return Shape("voter", labels)


def _one(names: list[str], role: str) -> str | None:
    if len(names) > 1:
        raise InputError(
            f"Each of {listed(names)} could be the {role}. Keep one, or --ignore some."
        )
    return names[0] if names else None


def _stray_column(table: Table, names: Sequence[str]) -> str | None:
    """One whose words occur in no other, such as the voters' names, or a time."""
    words = [{*re.findall(r"\w+", " ".join(table.distinct(name)).casefold())} for name in names]
    alone = (
        name
        for at, name in enumerate(names)
        if words[at] and all(words[at].isdisjoint(each) for each in words[:at] + words[at + 1 :])
    )
    return next(alone, None)


def _are_counts(table: Table, names: Sequence[str], classes: Collection[str]) -> bool:
    """Whole numbers may be each class's count, or each voter's class."""
    numbers = amounts(table, names)
    if numbers is None:
        return False
    if classes:
        return {*map(class_name, own_classes(names))} <= {*classes}
    if (numbers % 1 > 0).any():
        return True
    totals = np.nansum(numbers, axis=1)
    are_voters = all(_OF_A_VOTER.fullmatch(column_key(name)) for name in names)
    totals = totals[totals > 0]
    if (len(totals) > 3 and not np.ptp(totals)) or np.allclose(totals, 100, atol=1):
        return True
    if are_voters:
        return False
    agreement = _agreement(numbers) if len(table) >= _LEAST_ROWS else np.nan
    if agreement > _AGREEING or agreement < _UNRELATED:
        return bool(agreement < _UNRELATED)
    values = ",".join(f"{value:g}" for value in np.unique(numbers[~np.isnan(numbers)])[:12])
    raise InputError(
        f"The columns {listed(names)} may count the votes for each class, or hold each voter's "
        f"class. For counts, pass --classes {','.join(own_classes(names)[:12])} and for "
        f"voters --classes {values}"
    )


def _agreement(numbers: np.ndarray) -> float:
    """Voters agree more often than by chance. Counts do not: one grows as the others fall."""
    rows, columns = np.nonzero(~np.isnan(numbers))
    _, codes, uses = np.unique(numbers[rows, columns], return_inverse=True, return_counts=True)
    alike, filled = np.unique_counts(rows * len(uses) + codes).counts, np.bincount(rows)
    chance = ((uses / uses.sum()) ** 2).sum()
    with np.errstate(invalid="ignore", divide="ignore"):
        return (alike @ (alike - 1) / (filled @ (filled - 1)) - chance) / (1 - chance)
