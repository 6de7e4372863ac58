"""Which columns hold the votes: one, with a line for each vote; or one per voter or per class."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from pll_jax.errors import InputError
from pll_jax.io.labels.cells import class_name
from pll_jax.io.labels.class_names import spelling_key
from pll_jax.io.messages import listed, quoted
from pll_jax.io.tables.candidates import amounts, own_classes
from pll_jax.io.tables.roles import is_remark, is_truth
from pll_jax.io.tables.table import Table, column_key

_WHO = (
    "voter|worker|annotator|rater|label+er|judge|coder|user|expert|reviewer|reader|participant"
    "|assessor|grader|evaluator|tagger"
)
_WHAT = "label|vote|answer|choice|response|annotation|rating|judge?ment"
_VOTER = re.compile(rf"({_WHO})(_?(id|name))?|(completed|label+ed|annotated)_by")
_LABEL = re.compile(rf"({_WHAT})s?|class|species|target|candidates|candidate_labels")
_COUNT = re.compile(r"counts?|n|(n_|num_)?votes|times|freq(uency)?")
_SHARE = re.compile(r"share|proportion|fraction|percent(age)?")
# In a table of votes alone, where they cannot be features.
_PERSON = re.compile(r"who|person|observer|volunteer|contributor|e_?mail")
_SUMMARY = re.compile(r"(majority|consensus)(_vote|_label|_answer)?|gold_(label|answer)")
_TOTAL = re.compile(r"total(_\w+)?|(n_|num_)?votes")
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


def is_label(name: str) -> bool:
    return bool(_LABEL.fullmatch(column_key(name)))


def is_count(name: str) -> bool:
    return bool(_COUNT.fullmatch(column_key(name)))


def find_shape(
    table: Table,
    free: Sequence[str],
    given: Sequence[str],
    classes: Collection[str],
    items: np.ndarray | None = None,
) -> Shape:
    """The shape of the votes among the columns that are `free`.

    Args:
        given: The columns that the user says hold the answers.
        classes: The class names, where the user gave them.
        items: Each line's. None if the table is the data too, so that only a name can show a vote.
    """
    has_features = items is None
    if not has_features:
        free = _without_asides(table, free, {*given, *classes})
    open_ = [name for name in free if name not in given]
    voter = _one(
        [*filter(is_voter, open_)] if has_features else _voters(table, open_, classes), "voter"
    )
    others = [name for name in free if name != voter]
    counts = [] if has_features else [n for n in others if is_count(n) and n not in given]
    counts = [name for name in counts if name != "votes" or amounts(table, [name]) is not None]
    if not (counts or voter or has_features):
        counts = [name for name in open_ if _SHARE.fullmatch(column_key(name))][:1]
    rest = [name for name in others if name not in counts] or others
    labels = [*given] or [*filter(is_label, rest)]
    if not labels and len(rest) == 1 and not has_features and amounts(table, rest) is None:
        labels = rest
    if len(labels) == 1:
        count = _one([name for name in counts if name not in labels], "count")
        if not voter and not given:
            named = [name for name in rest if _OF_A_VOTER.fullmatch(column_key(name))]
            _refuse_summary(table, labels[0], named if has_features else rest)
        if not voter and items is not None and rest[1:] == labels:
            voter = rest[0] if _names_voters(table, rest[0], items) else None
        return Shape("long", labels, voter, count)
    if labels and not given:
        _one(labels, "vote")
    if not labels and has_features:
        labels = [name for name in others if _OF_A_VOTER.fullmatch(column_key(name))]
        labels = labels or [name for name in others if own_classes([name]) != [name]]
    elif not labels:
        labels = [name for name in others if not _is_total(table, name, others)]
    if not labels:
        raise InputError(
            f"No column is recognised as the votes among {listed(table.columns, 30)}. Name the "
            "column or columns with --candidates."
        )
    if len(labels) == 1:
        return Shape("long", labels, voter)
    if _are_counts(table, labels, classes):
        return Shape("class", labels, voter)
    if stray := _stray_column(table, labels, classes):
        if len(labels) == 2 and not voter and not given:
            return Shape("long", labels[1:], labels[0])
        raise InputError(
            f"The columns {listed(labels)} are read as one for each voter, but {quoted(stray)} "
            "shares no label with the others. Name the columns of votes with --candidates. With a "
            "line for each vote, call the columns `id`, `voter` and `label`."
        )
    return Shape("voter", labels)


def _without_asides(table: Table, names: Sequence[str], kept: Collection[str]) -> Sequence[str]:
    """Remarks, true labels and outcomes are no votes. But `gold` or `comment` may be counted."""

    def is_aside(name: str) -> bool:
        if is_remark(name) or column_key(name) == "gold":
            return table.distinct(name) == [""] or amounts(table, [name]) is None
        return is_truth(name) or bool(_SUMMARY.fullmatch(column_key(name)))

    left = [name for name in names if name in kept or not is_aside(name)]
    return names if all(map(is_voter, left)) else left


def _is_total(table: Table, name: str, columns: Sequence[str]) -> bool:
    if len(columns) < 3 or not (is_count(name) or column_key(name) in ("all", "sum")):
        return bool(_TOTAL.fullmatch(column_key(name)))
    numbers = amounts(table, [name, *(each for each in columns if each != name)])
    if numbers is None or _TOTAL.fullmatch(column_key(name)):
        return amounts(table, [name]) is not None
    return np.allclose(numbers[:, 0], np.nansum(numbers[:, 1:], axis=1))  # N may be a class.


def _voters(table: Table, names: Sequence[str], classes: Collection[str]) -> list[str]:
    """In a table of votes alone. An `expert` that holds labels is one voter's own column."""
    voters = [*filter(is_voter, names)] or [n for n in names if _PERSON.fullmatch(column_key(n))]
    if any(map(is_label, names)):
        return voters
    return [
        name
        for name in voters
        if amounts(table, [name]) is not None
        or not (
            _holds_classes(table, name, classes)
            or any(_are_alike(table, name, each) for each in names if each != name)
        )
    ]


def _holds_classes(table: Table, name: str, classes: Collection[str]) -> bool:
    return any(value in classes for value in table.distinct(name) if not value.isdigit())


def _are_alike(table: Table, name: str, other: str) -> bool:
    """Whether most of one column's values occur in the other."""
    values = {*table.distinct(name)} - {""}
    return len(values.intersection(table.distinct(other))) > len(values) / 2


def _refuse_summary(table: Table, label: str, columns: Sequence[str]) -> None:
    """Beside a column for each voter or class, a `label` may be only their outcome."""
    values = table.distinct(label)
    wide = [n for n in columns if n != label and (n in values or _are_alike(table, n, label))]
    if len(wide) > 1:
        raise InputError(
            f"The votes may be in {quoted(label)}, or in {listed(wide)}. Name the column or "
            "columns with --candidates."
        )


def _names_voters(table: Table, name: str, items: np.ndarray) -> bool:
    """Voters answer for several items, and seldom twice for one."""
    cells = table.cells(name)
    pairs = len({*zip(items, cells.codes, strict=True)})
    return "" not in cells.values and len(cells.values) < pairs > 0.75 * len(table)


def _one(names: list[str], role: str) -> str | None:
    if len(names) > 1:
        raise InputError(
            f"Each of {listed(names)} could be the {role}. Keep one, or --ignore some."
        )
    return names[0] if names else None


def _stray_column(table: Table, names: Sequence[str], classes: Collection[str]) -> str | None:
    """One whose words occur in no other, such as the voters' names, or a time."""
    words = [{*re.findall(r"\w+", " ".join(table.distinct(name)).casefold())} for name in names]
    alone = (
        name
        for at, name in enumerate(names)
        if words[at] and all(words[at].isdisjoint(each) for each in words[:at] + words[at + 1 :])
    )
    return next((name for name in alone if not _holds_classes(table, name, classes)), None)


def _are_counts(table: Table, names: Sequence[str], classes: Collection[str]) -> bool:
    """Whole numbers may be each class's count, or each voter's class."""
    numbers = amounts(table, names)
    if numbers is None:
        return False
    if classes:
        keys = {*map(spelling_key, classes)}
        return all(spelling_key(class_name(name)) in keys for name in own_classes(names))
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
