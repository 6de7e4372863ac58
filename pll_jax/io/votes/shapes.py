"""Which columns hold the votes: one, with a line for each vote; or one per voter or per class."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pll_jax.data.class_names import spelling_key
from pll_jax.data.gaps import is_minus_one, spells_gap
from pll_jax.errors import InputError, advice
from pll_jax.io.labels.grammar import Grammar
from pll_jax.io.labels.in_columns import own_classes, share_of_marks
from pll_jax.io.messages import listed, quoted, refusal
from pll_jax.io.options import ReadOptions
from pll_jax.io.tables.column_names import (
    class_column,
    ends_as,
    is_answer,
    is_named,
    is_truth,
    words,
)
from pll_jax.io.tables.leaks import determines
from pll_jax.io.tables.roles import at_most_one
from pll_jax.io.tables.table import Table
from pll_jax.io.votes.counts import add_up, amounts, are_counts, hold_amounts, uncounted_columns
from pll_jax.io.votes.nested import is_nested, parallel_lists

_MOST_ODD_CELLS = 0.1  # As a share: more are no slips in a table of counts.


class Shape(NamedTuple):
    kind: str  # `long` or `nested`; or what each column stands for, a `voter` or a `class`.
    labels: list[str]  # The columns that hold the answers.
    voter: str | None = None
    times: str | None = None  # How many cast the vote on a line, or its share.
    questions: Sequence[str] = ()  # Those to read, of nested answers.

    def columns(self, table: Table) -> list[str]:
        """All that are about the votes."""
        own = [*self.labels, *filter(None, (self.voter, self.times))]
        if self.kind != "nested":
            return own
        stem = self.labels[0].partition(".")[0] + "."  # As `label.suggestion` has.
        beside = [name for name in table.columns if name.startswith(stem) and "." in own[0]]
        return [*own, *beside, *parallel_lists(table, own[0]).values()]

    def __str__(self) -> str:
        if self.kind in ("voter", "class"):
            return f"{listed(self.labels, 6)}, one column for each {self.kind}"
        return listed(self.labels) + (f", by {quoted(self.voter)}" if self.voter else "")


def one_column(
    table: Table, name: str, voter: str | None = None, times: str | None = None
) -> Shape:
    is_deep = is_nested(table, name) or parallel_lists(table, name)
    return Shape("nested" if is_deep else "long", [name], voter, times)


def find_shape(
    table: Table, free: list[str], options: ReadOptions, grammar: Grammar, *, is_apart: bool
) -> Shape:
    """The shape of the votes among the `free` columns. Unless apart, others are features."""
    nested = [name for name in free if is_nested(table, name)]
    nested = [*filter(is_answer, nested)] or nested
    are_questions = nested and not any(map(table.meant, options.candidates))
    given = [] if are_questions else table.named("candidates", options.candidates)
    rules = _rules(table, given or free) if is_apart else {}
    if is_apart:
        free = _without_asides(table, free, {*given, *grammar.literal}, rules)
    # A rule may be called anything, such as `who` or `answer`.
    named = [name for name in free if name not in given and name not in rules]
    voter = _voter(table, named, options, grammar, is_apart)
    counts = [x for x in named if is_named(x, "share") or (is_named(x, "count") and not voter)]
    counts = [x for x in counts if is_apart and (hold_amounts(table, x) or words(x) == "count")]
    counts = table.named("count", options.count) or counts
    others = [name for name in free if name != voter]
    rest = [name for name in others if name not in counts] or others
    labels = given or [name for name in rest if is_answer(name) and name not in rules]
    if are_questions and (options.candidates or not labels or {*labels} & {*nested}):
        return Shape("nested", at_most_one(nested, "candidates"), voter, None, options.candidates)
    if voter and labels[1:] and all(share_of_marks(table, name) == 1 for name in labels):
        return Shape("long", labels, voter)  # A form's boxes.
    if not given and (voter or all(is_named(name, "answer") for name in labels)):
        at_most_one(labels, "candidates")
    if is_apart and not labels and len(rest) == 1 and not hold_amounts(table, rest[0]):
        labels = rest
    if voter and not (labels or is_apart or any(map(class_column, rest))):
        labels = _unnamed_answer(table, rest)
    if labels == ["scientificName"] and not (given or grammar.classes):  # Empty for `blank`.
        labels = [x for x in rest if x == "observationType" and table.distinct(x)[1:]] + labels
        given = labels
    if len(labels) == 1:
        if not voter and not given:
            _refuse_outcome(
                table, labels[0], [x for x in rest if is_apart or is_named(x, "one voter")]
            )
        if is_apart and not (voter or options.voter) and rest[1:] == labels:  # The second of three.
            people = table.distinct(rest[0])
            voter = rest[0] if "" not in people and 1 < len(people) < 0.75 * len(table) else None
        counts = [name for name in counts if name not in (voter, *labels)]
        return one_column(table, labels[0], voter, *at_most_one(counts, "count"))
    if not labels and is_apart:
        labels = [name for name in others if name in rules or not _is_total(table, name, others)]
    labels = labels or [name for name in others if is_named(name, "one voter")]
    if not (labels := labels or [*filter(class_column, others)]):
        cause = f"No column is recognised as the votes among {listed(table.columns, 30)}."
        raise refusal(cause, "Name the column or columns with {candidates}.")
    if labels[1:] and _are_counts(table, labels, grammar, rules, bool(given)):
        return Shape("class", labels, voter)
    if not labels[1:] or (voter and given) or labels[0] == "observationType":
        return Shape("long", labels, voter)
    if not given and (stray := _stray_column(table, labels, grammar, rules)):
        if len(labels) == 2 and not voter:
            return Shape("long", labels[1:], labels[0])
        cause = (
            f"The columns {listed(labels)} seem to be voters', but {quoted(stray)} is unlike them."
        )
        cure = "Pass {ignore}, or name the votes with {candidates} and the voter with {voter}."
        raise refusal(cause, cure, ignore=stray)
    return Shape("voter", labels)


def _unnamed_answer(table: Table, names: list[str]) -> list[str]:
    """The only column beside a tool's own, or the only text that differs within a task."""
    names = [name for name in names if not is_named(name, "bookkeeping")]
    if names[1:] and "id" in table.columns:
        tasks = table.codes("id")
        names = [x for x in names if not determines(tasks, table.codes(x))]
    return names if len(names) == 1 and not hold_amounts(table, names[0]) else []


def _rules(table: Table, names: Sequence[str]) -> dict[str, str]:
    """If this is a table of labelling rules, the one answer of each that has no other, or "".

    It is one if at least half of the columns that say anything give one answer or are silent.
    """
    cells = {name: table.distinct(name) for name in names}
    said = {x: [y for y in cells[x] if not (spells_gap(y) or is_minus_one(y))] for x in names}
    rules = {
        name: "".join(own) for name, own in said.items() if len(own) < min(2, len(cells[name]))
    }
    firing = sum(map(bool, rules.values()))
    is_export = any(ends_as(name, "voter") and len(said[name]) > 1 for name in names)
    return rules if firing >= max(2, sum(map(bool, said.values())) / 2) and not is_export else {}


def _without_asides(
    table: Table, names: list[str], kept: Collection[str], rules: Mapping[str, str]
) -> list[str]:
    """Remarks, true labels and outcomes are no votes. But `gold` or `comment` may be counted."""

    def is_aside(name: str) -> bool:
        if not ends_as(name, "remark") and words(name) != "gold":
            return is_truth(name) or is_named(name, "outcome")
        is_rule = rules.get(name) and [*rules.values()].count(rules[name]) > 1
        return not is_rule and (table.distinct(name) == [""] or not hold_amounts(table, name))

    left = [name for name in names if name in kept or not is_aside(name)]
    return names if all(ends_as(name, "voter") for name in left) else left


def _is_total(table: Table, name: str, columns: Sequence[str]) -> bool:
    if is_named(name, "total") or not (is_named(name, "count") or words(name) in ("all", "sum")):
        return is_named(name, "total") and hold_amounts(table, name)
    numbers = amounts(table, [name, *(each for each in columns if each != name)])
    return len(columns) > 2 and np.allclose(numbers[:, 0], np.nansum(numbers[:, 1:], axis=1))


def _voter(
    table: Table, names: list[str], options: ReadOptions, grammar: Grammar, is_apart: bool
) -> str | None:
    if options.voter:
        return None if options.voter.lower() == "none" else table.named("voter", options.voter)[0]
    found = [name for name in names if ends_as(name, "voter")]
    found = found or [name for name in names if is_apart and is_named(name, "person")]
    if is_apart and not (options.candidates or any(map(is_answer, names))):
        # An `expert` that holds labels is one voter's own column.
        own = [x for x in found if _has_classes(table, x, grammar) or _alike(table, x, names)]
        found = [name for name in found if name not in own or hold_amounts(table, name)]
    # Of a user's name and id the fuller serves, and either if they tell the same people apart.
    cells = [table.cells(name) for name in found]
    gaps = [each.each(spells_gap).sum() for each in cells]
    fullest = {
        x.codes.tobytes(): x.name for x, n in zip(cells, gaps, strict=True) if n == min(gaps)
    }
    return next(iter(at_most_one([*fullest.values()], "voter")), None)


def _has_classes(table: Table, name: str, grammar: Grammar) -> bool:
    return any(
        grammar.respelt(x) in grammar.literal for x in table.distinct(name) if not x.isdigit()
    )


def _alike(table: Table, name: str, others: Sequence[str]) -> list[str]:
    """The columns that hold most of this one's values."""
    values = {*map(spelling_key, table.distinct(name))} - {""}
    shared = {x: values.intersection(map(spelling_key, table.distinct(x, 1000))) for x in others}
    return [other for other in others if other != name and len(shared[other]) > len(values) / 2]


def _refuse_outcome(table: Table, label: str, columns: Sequence[str]) -> None:
    """Beside a column for each voter or class, a `label` may be only their outcome."""
    wide = {x for x in columns if _alike(table, x, [label])} | {*table.distinct(label)}
    if len(names := [name for name in columns if name in wide and name != label]) > 1:
        cause = f"The votes may be in {quoted(label)}, or in {listed(names)}."
        raise refusal(cause, "Name the column or columns with {candidates}.")


def _stray_column(
    table: Table, names: Sequence[str], grammar: Grammar, rules: Collection[str]
) -> str | None:
    """One whose words occur in no other, such as the voters' names, or a time."""

    def words_in(cell: str) -> set[str]:
        return (
            set() if spells_gap(cell) else {*re.findall(r"\w+", cell.lower()), spelling_key(cell)}
        )

    columns = [table.cells(name) for name in names]
    uses = Counter(word for each in columns for word in set().union(*map(words_in, each.values)))
    for cells in columns:
        filled = cells.each(lambda cell: not spells_gap(cell)).sum()
        shared = cells.each(lambda cell: any(uses[word] > 1 for word in words_in(cell))).sum()
        # A rule may be the only one for its classes, but it does not write free text.
        is_rule = rules and len(cells.values) - 1 <= max(1, filled / 2)
        is_stray = (
            shared < filled / 4 if filled == len(table) else filled and not (shared or is_rule)
        )
        if is_stray and not _has_classes(table, cells.name, grammar):
            return cells.name
    return None


def _are_counts(
    table: Table, names: list[str], grammar: Grammar, rules: Mapping[str, str], are_given: bool
) -> bool:
    """Whole numbers may be each class's count, or each voter's class."""
    is_odd = np.isinf(numbers := amounts(table, names))
    if is_odd.sum() > max(1, _MOST_ODD_CELLS * (~np.isnan(numbers)).sum()):
        return False
    numbers[is_odd] = np.nan
    if grammar.classes or np.isnan(numbers).all():
        return all(grammar.respelt(name) in grammar.literal for name in own_classes(names))
    # A count that is the same wherever it is filled in is a tick: 1.
    answers = [*filter(None, rules.values())]
    are_rules = "0" in answers or (len({*answers}) > 1 and answers.count("1") <= len(answers) / 2)
    if (are_rules and len(table) > 2 * len(names)) or all(is_named(x, "one voter") for x in names):
        return add_up(numbers) and not rules
    if not are_given and (odd := [names[at] for at in uncounted_columns(numbers)]):
        cause = f"The columns {listed(names)} seem to count votes, but for {listed(odd)}."
        cure = "Pass {ignore}, or if it is a class, name every class in {classes}."
        raise refusal(cause, cure, ignore=odd)
    if (verdict := are_counts(numbers)) is None and not is_odd.any():
        values = [f"{value:g}" for value in np.unique(numbers[~np.isnan(numbers)])]
        cause = (
            f"The columns {listed(names)} may count each class's votes, or be each voter's class."
        )
        raise InputError(
            cause,
            *advice(" For counts, pass {classes}", own_classes(names)),
            *advice(" and for voters {classes}.", values),
        )
    return bool(verdict)
