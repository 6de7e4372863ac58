"""Rows that share an id, such as a patient's, are one group."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pll_jax.data.gaps import spells_gap

_LEAST_GROUPS = 5  # Fewer could not fill the folds.


class IdGroups(NamedTuple):
    groups: np.ndarray | None  # A number for each row.
    used: list[str]  # The ids that make them.
    unused: list[str]  # The ids that repeat too, but would leave nothing to learn or to test on.


def id_groups(ids: Mapping[str, Sequence[Any]], candidates: np.ndarray) -> IdGroups:
    """Join the rows by each id that repeats, from the finest id on."""
    repeating = {
        # A row without an id stands alone.
        name: numbered(object() if spells_gap(value) else value for value in values)
        for name, values in ids.items()
        if _repeats(values)
    }
    groups, used, unused = None, [], []
    for name in sorted(repeating, key=lambda name: -repeating[name].max()):
        joined = repeating[name] if groups is None else linked(groups, repeating[name])
        if joined.max() + 1 < _LEAST_GROUPS or _stands_for_class(joined, candidates):
            unused.append(name)
        else:
            groups = joined
            used.append(name)
    return IdGroups(groups, used, unused)


def _repeats(values: Sequence[Any]) -> bool:
    if len({*values}) == len(values):
        return False
    filled = [value for value in values if not spells_gap(value)]
    return len({*filled}) < len(filled)


def numbered(values: Iterable[Any]) -> np.ndarray:
    """A number for each distinct value, in order of first appearance."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])


def linked(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One numbering of the rows from two: groups that share a row become one."""
    from scipy import sparse

    size, ends = first.max() + second.max() + 2, (first, first.max() + 1 + second)
    links = sparse.coo_array((np.ones(len(first), bool), ends), (size, size))
    return sparse.csgraph.connected_components(links, directed=False)[1][first]


def _stands_for_class(groups: np.ndarray, candidates: np.ndarray) -> bool:
    """Whether nearly all rows of a class are in one group, as with a `label_id`."""
    rows = np.flatnonzero(candidates.sum(axis=1) == 1)
    classes = candidates[rows].argmax(axis=1)
    pairs, counts = np.unique_counts(classes * len(groups) + groups[rows])
    largest = np.zeros(candidates.shape[1])
    np.maximum.at(largest, pairs // len(groups), counts)
    # A class's first row is in its largest group whatever the id means.
    firsts = np.count_nonzero(largest)
    return bool(largest.sum() - firsts > 0.9 * (len(rows) - firsts) > firsts)
