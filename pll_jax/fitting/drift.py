"""How a model's training rows were distributed, and which columns of later rows differ."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np

from pll_jax.data.features import dense, is_sparse, sampled_rows
from pll_jax.io.layout import Column, Layout
from pll_jax.io.messages import quoted

MOST_ROWS = 5000
_MOST_FEATURES, _FEATURES_OF_A_COLUMN = 2000, 64
_MOST_UNNAMED = 256  # More features than this are pixels, words or an embedding: one column.
_DECILES, _SIDES, _DIGITS = np.arange(1, 10) / 10, (np.greater, np.less), 4
_LEAST_CHANGE, _FALSE_ALARMS = 0.1, 0.01  # In a share of the rows; and the chance of any alarm.


class Profile(NamedTuple):
    """Of k features, the deciles and no extreme value."""

    features: np.ndarray  # (k,) their places.
    cuts: np.ndarray  # (9, k)
    shares: np.ndarray  # (2, 9, k) of the rows: those above each cut, and those below it.
    gaps: np.ndarray  # (k,) the share that is empty.
    rows: int

    @classmethod
    def of(cls, features: Any, layout: Layout) -> Profile:
        sample = sampled_rows(features, MOST_ROWS)
        sample = sample if is_sparse(sample) else dense(sample)[:]
        uses, watched = np.ravel((sample != 0).sum(axis=0)), list[int]()
        random = np.random.default_rng(0)
        for column, start in _columns(layout, sample.shape[1]):
            # The commonest words, and pixels from all over.
            order = random.permutation(column.width) + start
            commonest = order[np.argsort(-uses[order], kind="stable")]
            if column.kind != "date":  # Time always moves on.
                watched += [*commonest[:_FEATURES_OF_A_COLUMN]]
        places = np.array(watched[:: 1 + len(watched) // _MOST_FEATURES], int)
        values = _values(sample, places)
        filled = np.where(np.isnan(values).all(axis=0), 0, values)
        cuts = np.zeros((len(_DECILES), len(places)), np.float32)
        cuts[:] = np.nanquantile(filled, _DECILES, axis=0) if places.size else 0
        for column, start in _columns(layout, sample.shape[1]):
            if column.parts:  # A category or a word is there, or not.
                cuts[:, (start <= places) & (places < start + column.width)] = 0
        return cls(places, cuts, *_shares(values, cuts), len(values))


class Drift(NamedTuple):
    """The greatest change in a column: in what share of the rows `what` held, and holds."""

    column: str
    what: str
    old: float
    new: float


def drifted(old: Profile, features: Any, layout: Layout) -> list[Drift]:
    """The columns whose Kolmogorov-Smirnov distance is large and beyond chance, largest first."""
    features, found = features if is_sparse(features) else dense(features)[:], []
    values = _values(features, old.features)
    changes = abs(_shares(values, old.cuts)[0] - old.shares)
    # The Dvoretzky-Kiefer-Wolfowitz bound, for all the features together.
    tail = np.log(2 * max(1, len(old.features)) / _FALSE_ALARMS) / 2
    least = max(_LEAST_CHANGE, np.sqrt(tail * (1 / old.rows + 1 / len(values))))
    for column, start in _columns(layout, features.shape[1]):
        tests = []  # What is tested, in which share of the old rows it held, and in which new ones.
        if column.kind == "category":
            is_known = features[:, start : start + column.width].sum(axis=1)
            tests.append(("a new category", 0, is_known == 0))
        for at in np.flatnonzero((start <= old.features) & (old.features < start + column.width)):
            side, place = divmod(int(changes[..., at].argmax()), len(old.cuts))
            own, cut = values[:, at], old.cuts[place, at]
            what = _words(column, old.features[at] - start, side, cut)
            tests.append(("empty", old.gaps[at], np.isnan(own)))
            tests.append((what, old.shares[side, place, at], _SIDES[side](own, cut)))
        if tests:
            what, before, holds = max(tests, key=lambda test: abs(test[2].mean() - test[1]))
            if abs(holds.mean() - before) > least:
                found.append(Drift(column.name, what, float(before), float(holds.mean())))
    return sorted(found, key=lambda drift: -abs(drift.new - drift.old))


def _words(column: Column, part: int, side: int, cut: Any) -> str:
    if column.parts:
        return "with " * column.counts_words + quoted(column.parts[part] or "(empty)")
    number = np.format_float_positional(cut, _DIGITS, fractional=False, trim="-")
    return f"feature {part} " * bool(column.shape) + f"{('above', 'below')[side]} {number}"


def _columns(layout: Layout, width: int) -> list[tuple[Column, int]]:
    """Each with the place of its first feature."""
    if not layout.columns and width > _MOST_UNNAMED:
        return [(Column("features", shape=(width,)), 0)]
    columns = layout.columns or [Column(f"feature {each}") for each in range(width)]
    starts = itertools.accumulate((column.width for column in columns), initial=0)
    return [*zip(columns, starts, strict=False)]


def _values(features: Any, places: np.ndarray) -> np.ndarray:
    return dense(features[:, places]).astype(np.float32)


def _shares(values: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sides = [[side(values, cut).mean(axis=0) for cut in cuts] for side in _SIDES]
    return np.array(sides, np.float32), np.isnan(values).mean(axis=0, dtype=np.float32)
