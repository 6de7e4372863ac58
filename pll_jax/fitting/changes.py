"""What has changed between an earlier model and a new fit: classes, accuracy and columns."""

from __future__ import annotations

import dataclasses
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.data.features import dense
from pll_jax.errors import InputError
from pll_jax.fitting.assessment import TELLING_ROWS, Assessment
from pll_jax.fitting.drift import MOST_ROWS, Drift, Profile, drifted
from pll_jax.fitting.figures import Figure, Share
from pll_jax.fitting.refit import Earlier
from pll_jax.io.labels.grammar import Grammar
from pll_jax.io.layout import Layout
from pll_jax.io.messages import Report
from pll_jax.io.options import ReadOptions
from pll_jax.io.output.cell_texts import table_of
from pll_jax.io.source import source_of
from pll_jax.io.tables.column_names import column_key
from pll_jax.io.tables.examples import read_new_rows
from pll_jax.metrics.statistics import LEVEL

_ANSWERED_ROWS = 2000
_VANISHED = 0.1  # A class is lost if it is answered this much less often, beyond chance.
_DISTINCT = 0.9  # Among more copies than that leaves, the unseen rows would be the odd ones.


class ClassChange(NamedTuple):
    name: str
    rows: int  # Of the compared ones, those of this class.
    old: int  # Of these, how many each model found.
    new: int
    verdict: str  # "better", "worse", or "" within chance.
    old_answers: float  # The share of the table's rows that each model gives this class.
    new_answers: float


@dataclasses.dataclass(frozen=True)
class Changes:
    model: str  # The earlier one's path.
    new_rows: int | None  # That it had not seen; None if that is not known.
    gained: list[str]
    lost: list[str]
    added_columns: list[str]
    removed_columns: list[str]
    obstacle: str | None = None  # Why the earlier model cannot predict the rows.
    figure: str | None = None  # The key of the one that is compared.
    is_fair: bool = False  # Whether neither model trained on the compared rows.
    old: Share = Share(0, 0)  # noqa: RUF009 - It is immutable.
    new: Share = Share(0, 0)  # noqa: RUF009
    verdict: str = ""
    classes: list[ClassChange] = dataclasses.field(default_factory=list)  # Lost and worse first.
    drifted: list[Drift] | None = None  # None if the earlier distribution is not known.

    def to_dict(self) -> dict[str, Any]:
        drifts = None if self.drifted is None else [each._asdict() for each in self.drifted]
        return vars(self) | {
            "old": self.old.to_dict(),
            "new": self.new.to_dict(),
            "classes": [each._asdict() for each in self.classes],
            "drifted": drifts,
        }


def changes_since(earlier: Earlier, fit: Assessment, unseen: np.ndarray | None) -> Changes:
    """Compare `fit` with the `earlier` model, to which the rows that are `unseen` are new."""
    classes = [[*map(str, each.classes)] for each in (earlier.model, fit.model)]
    layouts = (earlier.layout, source_of(fit.data).layout)
    columns = [[column.name for column in each.columns] for each in layouts]
    changes = Changes(
        earlier.name,
        None if unseen is None else int(unseen.sum()),
        *_added_and_removed(str, *classes),
        *_added_and_removed(column_key, *columns),
    )
    try:
        changes = _scored(changes, earlier, fit, unseen)
        return dataclasses.replace(changes, drifted=_drift(earlier, fit.data, unseen))
    except InputError as error:  # The new model is worth having even so.
        return dataclasses.replace(changes, obstacle=str(error.args[0]).strip())


def _added_and_removed(key: Any, old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    shared = {*map(key, old)} & {*map(key, new)}
    return [x for x in new if key(x) not in shared], [x for x in old if key(x) not in shared]


def _scored(
    changes: Changes, earlier: Earlier, fit: Assessment, unseen: np.ndarray | None
) -> Changes:
    figure, data, is_fair = _compared_figure(earlier, fit, unseen)
    names = np.array([*map(str, fit.data.classes)], object)
    # For each row and class, whether the model answered it, rightly.
    old = figure.right & (_old_answers(earlier, data, figure.rows)[:, None] == names)
    new = figure.right & (figure.predicted[:, None] == np.arange(len(names)))
    is_judged = is_fair and figure.key != "covering_rate"

    # No label is needed to see that a class is no longer answered.
    rows = _sample(np.ones(len(fit.data), bool), _ANSWERED_ROWS, fit.seed)
    before = Counter(_old_answers(earlier, fit.data, rows))
    after = Counter(names[fit.model.predict_proba(fit.data.features[rows]).argmax(axis=1)])
    gained, lost, classes = [*changes.gained], [*changes.lost], []
    for name in dict.fromkeys([*names, *lost]):
        own, counts = names == name, (before[name], after[name])
        was, now = old[:, own].any(axis=1), new[:, own].any(axis=1)
        found = (int(each.sum()) for each in (figure.right[:, own], was, now))
        verdict = _verdict(was, now) * is_judged
        classes.append(ClassChange(name, *found, verdict, *(x / len(rows) for x in counts)))  # type: ignore[call-arg,arg-type]
        if min(counts) <= _VANISHED * max(counts) and _is_beyond_chance(*counts):
            (gained if after[name] > before[name] else lost).append(name)

    def importance(each: ClassChange) -> tuple[Any, ...]:
        is_news = (each.name in lost, each.verdict == "worse", each.name in gained)
        return (*(not x for x in is_news), each.new - each.old, -each.rows)

    groups = None if data.groups is None else data.groups[figure.rows]
    return dataclasses.replace(
        changes,
        gained=[*dict.fromkeys(gained)],
        lost=[*dict.fromkeys(lost)],
        figure=figure.key if figure.model.rows else None,
        is_fair=is_fair,
        old=Share.of(old.any(axis=1), groups, 1.0),
        new=figure.model,
        verdict=_verdict(old.any(axis=1), new.any(axis=1)) * is_fair,
        classes=sorted(classes, key=importance),
    )


def _compared_figure(
    earlier: Earlier, fit: Assessment, unseen: np.ndarray | None
) -> tuple[Figure, Dataset, bool]:
    """The new model's on the rows to compare, whose rows those are, and whether that is fair."""
    tested = fit.figures["test_accuracy"]
    if fit.data.test and tested.model.rows:
        untested = earlier.unseen(fit.data.test)
        if untested is None or untested.mean() > _DISTINCT:
            return tested, fit.data.test, True
    for is_fair in (True, False):
        rows = np.zeros(len(fit.data), bool) if unseen is None else unseen
        held_out = np.where(rows | (not is_fair), fit.predicted, UNKNOWN)
        part = dataclasses.replace(fit, data=fit.data.replace(test=None), predicted=held_out)
        covering, *accuracies = [*part.figures.values()][:-2]
        exact = max(reversed(accuracies), key=lambda figure: figure.model.rows)
        figure = max(exact, covering, key=lambda figure: min(figure.model.rows, TELLING_ROWS))
        if figure.model.rows:
            break
    return figure, fit.data, is_fair


def _verdict(old_hits: np.ndarray, new_hits: np.ndarray) -> str:
    """By McNemar's exact test."""
    losses, gains = int((old_hits > new_hits).sum()), int((new_hits > old_hits).sum())
    return ("better" if gains > losses else "worse") * _is_beyond_chance(losses, gains)


def _is_beyond_chance(first: int, second: int) -> bool:
    from scipy import stats

    return bool(2 * stats.binom.cdf(min(first, second), first + second, 0.5) < LEVEL)


def _drift(earlier: Earlier, data: Dataset, unseen: np.ndarray | None) -> list[Drift] | None:
    """In the new rows, if any: the old ones beside them would hide it."""
    rows, history = np.ones(len(data), bool), earlier.history
    if history and unseen is not None and unseen.any():
        rows = unseen if len(history.keys) > _DISTINCT * history.rows else rows
    features = _old_features(earlier.layout, data, _sample(rows, MOST_ROWS, 0))
    if history:
        return drifted(history.profile, features, earlier.layout)
    for scaler in (member.scaler for member in earlier.model.members):
        if len(scaler.knots) and not scaler.word_spans:  # They are quantiles, with gaps filled.
            features = dense(features)
            features = (
                np.where(np.isnan(features), scaler.fill, features)
                if scaler.flagged.size
                else features
            )
            profile = Profile.of(scaler.knots, earlier.layout)
            return drifted(profile, features, earlier.layout)
    return None


def _sample(rows: np.ndarray, most: int, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(np.flatnonzero(rows))[:most])


def _old_answers(earlier: Earlier, data: Dataset, rows: np.ndarray) -> np.ndarray:
    names = np.array([*map(str, earlier.model.classes)], object)
    if not rows.size:
        return names[:0]
    return names[earlier.model.predict_proba(_old_features(earlier.layout, data, rows)).argmax(1)]


def _old_features(layout: Layout, data: Dataset, rows: np.ndarray) -> Any:
    """The rows with the earlier model's columns, categories and words."""
    columns = source_of(data).layout.columns
    if not (layout.columns and columns) or layout.columns == columns:
        return data.features[rows]
    table, every_row = table_of(source_of(data.subset(rows))), ReadOptions(missing="median")
    return read_new_rows(table, layout, Grammar(), every_row, Report()).features
