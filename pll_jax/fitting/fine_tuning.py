"""Changing the encoder itself. What comes of it is a usual model, of the changed vectors."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pll_jax._files import cache_folder
from pll_jax.data import splits
from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.data.duplicates import independent_units
from pll_jax.data.features import dense
from pll_jax.encoders import running
from pll_jax.engine import digests
from pll_jax.engine.driver import Driver
from pll_jax.engine.progress import Progress
from pll_jax.fitting.out_of_fold import OutOfFold, behind_in_credit, unflattering_weights
from pll_jax.fitting.search import Found, search
from pll_jax.fitting.selection import INNER_FOLDS, Selection
from pll_jax.io.content.encoder_inputs import cells_in, embedded_by, inputs_of
from pll_jax.io.layout import Column
from pll_jax.io.messages import refusal
from pll_jax.io.source import source_of
from pll_jax.methods.auto import Auto
from pll_jax.methods.kernel.rounds import Rounds

_LEAST_ROWS = 20
_CLEAR = 1.0  # In standard errors of the held-out rows' credit.
_EXACT_WEIGHT = 3.0  # Of a row with one candidate, whose belief is no guess.
_PLAUSIBLE = 0.5  # A class's belief, over the likeliest's.


class Trial(NamedTuple):
    """How often each model's answer for a held-out row was among the row's candidates."""

    column: str
    is_kept: bool
    rows: int
    frozen: float
    tuned: float


def column_to_tune(data: Dataset, settings: Sequence[Any]) -> Column:
    """Of the columns with an encoder, that of images, or else that with the most text."""
    columns = [column for column in source_of(data).layout.columns if column.encoder]
    if not columns or any(getattr(each, "pretrained", None) for each in settings):
        cause = "Fine-tuning starts from a frozen encoder, and there is none."
        raise refusal(cause, "Name one with {encoder} alone, or leave out {fine_tune:True}.")

    def size(column: Column) -> float:
        return np.inf if column.kind == "image" else sum(map(len, cells_in(data, column.name)))

    column = max(columns, key=size)
    assert column.encoder
    running.trainable(column.encoder)
    is_filled = np.array([*map(bool, cells_in(data, column.name))])
    if splits.count_units(np.flatnonzero(is_filled), independent_units(data)) < _LEAST_ROWS:
        cause = f"Fine-tuning needs {_LEAST_ROWS} different rows or groups, to hold some out."
        raise refusal(cause, "Add rows, or leave out {fine_tune:True}.")
    return column


def fine_tuned(
    found: Found,
    method: Any,
    data: Dataset,
    column: Column,
    rule: Selection,
    driver: Driver,
    folds: Sequence[splits.Split],
) -> tuple[Dataset, Found, Trial]:
    """The data and the model after fine-tuning, or as they were unless held-out rows prefer it.

    The trial's encoder, and the beliefs that it learns, owe nothing to the first fold.
    """
    members = tuple((each.method, each.weight) for each in found.model.members)
    same = method._replace(members=members, noise=0) if isinstance(method, Auto) else members[0][0]
    refitted = functools.partial(search, [same], rule=rule, driver=driver, held_out_rows=0)
    units, tuner = independent_units(data), _Tuner(data, column, refitted, rule.seed, driver)
    folds = folds or splits.at_most_folds(splits.whole(len(data)), INNER_FOLDS, rule.seed, units)
    seen, unseen = folds[0].train, folds[0].test
    frozen = refitted(data.subset(seen))
    changed, tuned = tuner.tuned(seen, frozen.beliefs, "fine-tuning: trial")
    pairs = ((frozen, data), (tuned, changed))
    answers = [each.model.uncalibrated(rows.subset(unseen).features) for each, rows in pairs]
    held_out = OutOfFold(np.arange(2), unseen, np.array(answers))
    # Not the weighed evidence, which holds the frozen encoder's opinion.
    said = data.votes.shares if data.votes else data.candidates
    said = said / said.max(axis=1, keepdims=True)

    def judge(answers: OutOfFold) -> np.ndarray:
        gains = behind_in_credit(said, data.weights, units, answers)[0] > _CLEAR
        return np.array([gains, not gains], float)

    is_kept, told = bool(judge(held_out)[0]), ~data.candidates[unseen].all(axis=1)
    hits = data.candidates[unseen, held_out.probabilities.argmax(axis=2)][:, told]
    rates = hits.sum(axis=1) / max(told.sum(), 1)
    trial = Trial(column.name, is_kept, int(told.sum()), *rates.tolist())
    if is_kept:
        data, final = tuner.tuned(np.arange(len(data)), found.beliefs, "fine-tuning: all rows")
        out_of_fold = np.full(data.candidates.shape, np.nan, np.float32)
        out_of_fold[unseen], predicted = answers[1], np.full(len(data), UNKNOWN)
        weights = unflattering_weights(held_out, judge, 1, units)
        predicted[unseen] = (weights[..., None] * held_out.probabilities).sum(axis=0).argmax(axis=1)
        found = Found(final.model, final.beliefs, out_of_fold, predicted, *found[-2:])
    for path in tuner.checkpoints:
        path.unlink(missing_ok=True)
    return data, found, trial


def with_plain_head(found: Found, data: Dataset) -> tuple[Dataset, Found]:
    """A network that starts with an encoder, as a changed encoder and a linear model."""
    (member, *_), columns = found.model.members, source_of(data).layout.columns
    if not (columns and (encoder := getattr(member.method, "pretrained", None))):
        return data, found
    changes, head = (member.params["params"][part] for part in ("changes", "output"))
    data = embedded_by(data, columns[0].name, running.changed(encoder, changes))
    method = member.method.portable().with_settings(model="linear", augment="none")
    params = {"params": head | {"weight": head["weight"] * running.HEAD_SCALE}}
    member = member._replace(
        method=method, scaler=method.scaler_for(data, data.features), params=params
    )
    return data, found._replace(model=dataclasses.replace(found.model, members=(member,)))


class _Tuner:
    """What the trial and the final training share."""

    def __init__(
        self,
        data: Dataset,
        column: Column,
        refitted: Callable[[Dataset], Found],
        seed: int,
        driver: Driver,
    ) -> None:
        assert column.encoder
        self._data, self._refitted, self._seed, self._driver = data, refitted, seed, driver
        self._name, self._encoder = column.name, column.encoder
        self._inputs = inputs_of(data, column, column.encoder)
        self._vectors = _vectors(data, column.name)
        self.checkpoints: list[Path] = []

    def tuned(self, rows: np.ndarray, beliefs: np.ndarray, title: str) -> tuple[Dataset, Found]:
        """All the data through an encoder that has learnt these rows, and a model of them."""
        from pll_jax.fitting.encoder_training import Lesson, trained_changes

        data, seed = self._data, self._seed
        is_exact = (data.candidates[rows].sum(axis=1) == 1) & (not data.votes)
        weights = np.where(is_exact, _EXACT_WEIGHT, 1).astype(np.float32)
        lesson = Lesson(self._inputs[rows], self._vectors[rows], beliefs, weights)
        lesson = Lesson(*(each[lesson.vectors.any(axis=1)] for each in lesson))
        key = digests.digest(digests.package_digest(), self._encoder, seed, *lesson)
        self.checkpoints.append(path := cache_folder("fine-tuning") / f"{key}.npz")
        with Progress([], 1, title, self._driver.shows_progress) as bar:
            changes = trained_changes(self._encoder, lesson, seed, path, bar.advance)
        data = embedded_by(data, self._name, running.changed(self._encoder, changes))
        # Rows that the frozen encoder mistook now lie among their own class.
        sets = _plausible(beliefs) if data.votes else _plausible(beliefs) | data.candidates[rows]
        rounds = Rounds(_vectors(data, self._name)[rows], sets)
        beliefs = rounds.everywhere(beliefs[rounds.probed])
        settled = data.subset(rows).replace(candidates=_plausible(beliefs), votes=None)
        return data, self._refitted(settled)._replace(beliefs=beliefs)


def _plausible(beliefs: np.ndarray) -> np.ndarray:
    return beliefs >= _PLAUSIBLE * beliefs.max(axis=1, keepdims=True)


def _vectors(data: Dataset, name: str) -> np.ndarray:
    return dense(data.features[:, source_of(data).layout.span_of(name)]).astype(np.float32)
