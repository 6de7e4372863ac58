"""Which columns hold the votes: one, with a line for each vote; or one per voter or per class."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pll_jax.data.gaps import is_minus_one, spells_gap
from pll_jax.data.spellings import spelling_key, spelt_as
from pll_jax.errors import InputError
from pll_jax.io.labels.cells import class_name
from pll_jax.io.messages import listed, quoted
from pll_jax.io.tables.candidates import amounts, amounts_among, own_classes
from pll_jax.io.tables.roles import is_remark, is_truth
from pll_jax.io.tables.table import Table, column_key
from pll_jax.io.votes.counts import add_up, are_counts, uncounted_columns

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
_OF_A_VOTER = re.compile(rf"({_WHO})_?\w+|({_WHAT})_?[1-9]\d*|(rule|lf)_?\d+")
_MOST_ODD_CELLS = 0.1  # As a share: more are no slips in a table of counts.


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
    rules = {} if has_features else _rules(table, given or free)
    if not has_features:
        shared = Counter(rules.values())
        alike = [name for name, answer in rules.items() if answer and shared[answer] > 1]
        free = _without_asides(table, free, {*given, *classes, *filter(is_remark, alike)})
    # A rule may be called anything, such as `who` or `answer`.
    open_ = [name for name in free if name not in given and name not in rules]
    voter = _one(
        [*filter(is_voter, open_)] if has_features else _voters(table, open_, classes), "voter"
    )
    others = [name for name in free if name != voter]
    counts = [] if has_features else [n for n in open_ if is_count(n) and n != voter]
    counts = [name for name in counts if name != "votes" or amounts(table, [name]) is not None]
    if not (counts or voter or has_features):
        counts = [name for name in open_ if _SHARE.fullmatch(column_key(name))][:1]
    rest = [name for name in others if name not in counts] or others
    labels = [*given] or [name for name in rest if is_label(name) and name not in rules]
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
        labels = [name for name in others if not _is_total(table, name, others, rules)]
    if not labels:
        raise InputError(
            f"No column is recognised as the votes among {listed(table.columns, 30)}. Name the "
            "column or columns with --candidates."
        )
    if len(labels) == 1:
        return Shape("long", labels, voter)
    if _are_counts(table, labels, classes, rules, are_given=bool(given)):
        return Shape("class", labels, voter)
    if not given and (stray := _stray_column(table, labels, classes, rules)):
        if len(labels) == 2 and not voter:
            return Shape("long", labels[1:], labels[0])
        raise InputError(
            f"The columns {listed(labels)} are read as one for each voter, but {quoted(stray)} "
            "shares few labels or none with the others. Pass it to --ignore, or name the columns "
            "of votes with --candidates. With a line for each vote, call the columns `id`, `voter` "
            "and `label`."
        )
    return Shape("voter", labels)


def _answers(table: Table, name: str) -> list[str]:
    return [each for each in table.distinct(name) if not _is_silence(each)]


def _is_silence(cell: str) -> bool:
    return spells_gap(cell) or is_minus_one(cell)


def _rules(table: Table, names: Sequence[str]) -> dict[str, str]:
    """If this is a table of labelling rules, the one answer of each that has no other, or "".

    It is one if at least half of the columns that say anything give one answer or are silent.
    """
    answers = {name: _answers(table, name) for name in names}
    rules = {
        name: "".join(own)
        for name, own in answers.items()
        if len(own) < min(2, len(table.distinct(name)))
    }
    firing = sum(map(bool, rules.values()))
    return rules if firing >= max(2, sum(map(bool, answers.values())) / 2) else {}


def _without_asides(table: Table, names: Sequence[str], kept: Collection[str]) -> Sequence[str]:
    """Remarks, true labels and outcomes are no votes. But `gold` or `comment` may be counted."""

    def is_aside(name: str) -> bool:
        if is_remark(name) or column_key(name) == "gold":
            return table.distinct(name) == [""] or amounts(table, [name]) is None
        return is_truth(name) or bool(_SUMMARY.fullmatch(column_key(name)))

    left = [name for name in names if name in kept or not is_aside(name)]
    return names if all(map(is_voter, left)) else left


def _is_total(table: Table, name: str, columns: Sequence[str], rules: Collection[str]) -> bool:
    if name in rules:
        return False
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
    values = map(spelt_as(classes), table.distinct(name))
    return any(value in classes for value in values if not value.isdigit())


def _are_alike(table: Table, name: str, other: str) -> bool:
    """Whether most of one column's values occur in the other."""
    values = {*map(spelling_key, table.distinct(name))} - {""}
    return len(values.intersection(map(spelling_key, table.distinct(other)))) > len(values) / 2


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


def _stray_column(
    table: Table, names: Sequence[str], classes: Collection[str], rules: Collection[str]
) -> str | None:
    """One whose words occur in no other, such as the voters' names, or a time."""
    cells = [table.cells(name) for name in names]
    words = [[_words(value) for value in each.values] for each in cells]
    columns_with = Counter(word for own in words for word in set().union(*own))
    for column, own in zip(cells, words, strict=True):
        is_filled = np.array([*map(bool, own)])[column.codes]
        is_shared = np.array([any(columns_with[word] > 1 for word in each) for each in own])
        shared = is_shared[column.codes].sum()
        if is_filled.all():
            is_stray = shared < len(table) / 4
        else:  # A rule may be the only one for its classes, but it does not write free text.
            is_rule = rules and sum(map(bool, own)) <= max(1, is_filled.sum() / 2)
            is_stray = is_filled.any() and not shared and not is_rule
        if is_stray and not _holds_classes(table, column.name, classes):
            return column.name
    return None


def _words(cell: str) -> set[str]:
    """In any case and spacing."""
    words = [*re.findall(r"\w+", cell.casefold()), spelling_key(cell)]
    return set() if spells_gap(cell) else {*words}


def _are_counts(
    table: Table,
    names: Sequence[str],
    classes: Collection[str],
    rules: Mapping[str, str],
    *,
    are_given: bool,
) -> bool:
    """Whole numbers may be each class's count, or each voter's class."""
    numbers = amounts_among(table, names)
    is_odd = np.isinf(numbers)
    if is_odd.sum() > max(1, _MOST_ODD_CELLS * (~np.isnan(numbers)).sum()):
        return False
    numbers[is_odd] = np.nan
    # A count that is the same wherever it is filled in is a tick: 1.
    answers = [answer for answer in rules.values() if answer]
    are_voters = "0" in answers or (len({*answers}) > 1 and answers.count("1") <= len(answers) / 2)
    are_voters &= len(table) > 2 * len(names)
    are_voters |= all(_OF_A_VOTER.fullmatch(column_key(name)) for name in names)
    verdict: bool | None
    if classes:
        respelt = spelt_as(classes)
        verdict = all(respelt(class_name(name)) in classes for name in own_classes(names))
    elif np.isnan(numbers).all():
        verdict = False
    elif are_voters:
        verdict = add_up(numbers) and not rules
    elif not are_given and (uncounted := [names[at] for at in uncounted_columns(numbers)]):
        raise InputError(
            f"The columns {listed(names)} seem to count the votes for each class, but for "
            f"{listed(uncounted)}. Pass that to --ignore, or if it is a class, name every class "
            "with --classes."
        )
    else:
        verdict = are_counts(numbers)
    if is_odd.any() and verdict:
        row, column = np.argwhere(is_odd)[0]
        raise InputError(
            f"{table.where(names[column], row)} is no count or share, as the other cells are. "
            "Correct it, or leave it empty."
        )
    if verdict is not None or is_odd.any():
        return bool(verdict)
    values = ",".join(f"{value:g}" for value in np.unique(numbers[~np.isnan(numbers)])[:12])
    raise InputError(
        f"The columns {listed(names)} may count the votes for each class, or hold each voter's "
        f"class. For counts, pass --classes {','.join(own_classes(names)[:12])} and for "
        f"voters --classes {values}"
    )
