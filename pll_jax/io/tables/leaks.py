"""Tables on which any model looks good: features that repeat the labels, and repeated items."""

import functools
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from pll_jax.io.layout import Column
from pll_jax.io.messages import Report, listed, refusal

_MOST_ROWS = 10_000  # A pattern without one exception among so many is no accident.
_ODDS = 1e4  # Against any of a table's columns showing such a pattern by chance.
_FEW_VALUES = 10
_ITEMS_PER_ROW = 0.75  # Real tables have some identical rows.

Columns = Mapping[str, np.ndarray]  # Of numbers with NaN for a gap, or of categories' places.


def check_giveaways(
    values: Mapping[Column, np.ndarray], forced: Collection[str], mask: np.ndarray, report: Report
) -> None:
    """Refuse columns that restate the candidate sets, and warn of those that may.

    Only a pattern without exception counts, so a feature that predicts well passes. A perfect
    one cannot be told from a code for the true label, and gets a warning.
    """
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~mask.all(axis=1)))[:_MOST_ROWS]
    own = {x: each[rows] for x, each in values.items() if x.kind != "date" and x.name not in forced}
    if not len(rows) or not own:
        return
    categories = {column.name for column in own if column.parts}
    gaps = {x: each == 0 if x.parts[:1] == ("",) else np.isnan(each) for x, each in own.items()}
    columns = {column.name: np.where(gaps[column], -np.inf, own[column]) for column in own}
    mask, enough = mask[rows], np.log(_ODDS * len(columns))
    names, is_certain = _restating(columns, mask, enough)
    names = names or _naming(columns, categories, mask, enough)
    cause = f"The labels can be read off {listed(names)}"
    if is_certain and len(names) < len(columns):
        cure = "Pass {ignore}, or {categorical} if that is known before a row is labelled."
        raise refusal(f"{cause}, so a model would be given the answer.", cure, names)
    if names:
        cure = "Unless it is known before a row is labelled, pass {ignore}"
        cure += "." if names[1:] else ", or {truth} if it holds true labels."
        value = names if names[1:] else names[0]
        report.warn(f"{cause}, in whole or in part, which flatters every figure.", cure, value)


def _restating(columns: Columns, mask: np.ndarray, enough: float) -> tuple[list[str], bool]:
    """The columns that a row's set determines, and whether no measurement could be like them."""
    sets, found, surprising = set_codes(mask), {}, set()
    marks = {(each != each[0]).tobytes() for each in mask.T if each.any() and not each.all()}
    flags = {name: values > values.min() for name, values in columns.items()}
    mirrors = {name for name, each in flags.items() if (each != each[0]).tobytes() in marks}
    for name in (name for name in columns if name in mirrors or determines(sets, columns[name])):
        found[name] = codes = _codes(flags[name] if name in mirrors else columns[name])
        by = codes if name in mirrors else sets
        # Minus the log of the chance that `by` would determine the shuffled codes.
        if np.log(len(by) / np.bincount(codes)[codes]) @ (1 - 1 / np.bincount(by)[by]) > enough:
            surprising.add(name)
    # The column of a rare class proves nothing by itself, but belongs with the others.
    names = [name for name in found if surprising and name in surprising | mirrors]
    is_whole = bool(names) and determines(_joint(found[name] for name in names), sets)
    if (mask.sum(axis=1) == 1).all():
        return names, is_whole and len(names) > 1
    # A measurement may know a row's class, but not what else its annotator thought possible.
    return names, is_whole or len(surprising & mirrors) > 1


def _naming(
    columns: Columns, categories: Collection[str], mask: np.ndarray, enough: float
) -> list[str]:
    """The columns in which each value stands for a class that is always among the candidates."""
    shares, most = mask.mean(axis=0), mask.shape[1] + 1

    def names_classes(values: np.ndarray) -> bool:
        groups = [mask[values == value] for value in np.unique(values[values > -np.inf])]
        chances = [np.clip((shares ** len(each)).sum(), 1e-300, 1) for each in groups]
        is_sound = len(groups) > 1 and all(each.all(axis=0).any() for each in groups)
        return is_sound and -np.log(chances).sum() > enough

    counts = {name: len(np.unique(values)) for name, values in columns.items()}
    codes = [name for name in columns if name in categories or counts[name] <= most]
    flags = {name: columns[name] > columns[name].min() for name in codes if counts[name] == 2}
    flags = {name: each for name, each in flags.items() if mask[each].all(axis=0).any()}
    # Columns of 0 and 1 may be one code between them.
    is_one_hot = len(flags) > 1 and np.sum([*flags.values()], axis=0).max() == 1
    together = [*flags] if is_one_hot and names_classes(_joint(flags.values())) else []
    return [name for name in codes if names_classes(columns[name])] or together


def check_repeats(features: Columns, ids: Columns, mask: np.ndarray) -> None:
    """Refuse a table with one row for each time that an item was labelled.

    Rows may also be alike by chance. They are one item if they share an id and the features, or
    so many finely measured values that chance is ruled out.
    """

    def are_items(codes: np.ndarray) -> bool:
        if not _FEW_VALUES < (count := codes.max() + 1) <= _ITEMS_PER_ROW * len(mask):
            return False
        # A few columns may be about the vote, such as who gave it.
        fixed = np.mean([determines(codes, values) for values in features.values()] or 0)
        return bool(fixed > 2 / 3) and _joint([codes, set_codes(mask)]).max() + 1 > 1.1 * count

    name = next((name for name, codes in ids.items() if are_items(codes)), None)
    items = ids[name] if name else _fingerprints(features, len(mask))
    if name or are_items(items):
        raise refusal(
            f"The {len(mask):,} rows repeat the features of {items.max() + 1:,} items with "
            "different labels, as if each row were one vote.",
            "To weigh the votes, give this table to {votes} too. To keep the rows as they are, "
            "name a column that tells the items apart: {group}.",
            group=name,
        )


def _fingerprints(features: Columns, rows: int) -> np.ndarray:
    """A code for each row's finely measured values, unless rows would share them by chance."""
    items, twins, loose = np.zeros(rows, int), float(rows), 0
    for values in features.values():
        counts = np.unique(values, return_counts=True)[1]
        if len(counts) > _ITEMS_PER_ROW * rows:
            loose += 1
        elif len(counts) > _FEW_VALUES:
            items, twins = _joint([items, _codes(values)]), twins * ((counts / rows) ** 2).sum()
        if loose > len(features) / 3 or items.max() >= _ITEMS_PER_ROW * rows:
            return np.arange(rows)
    return items if twins < 0.1 else np.arange(rows)


def set_codes(mask: np.ndarray) -> np.ndarray:
    """A number for each row, which is the same where the sets are."""
    packed = np.ascontiguousarray(np.packbits(mask, axis=1))
    return _codes(packed.view(f"V{packed.shape[1]}").ravel())


def _codes(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _joint(columns: Iterable[np.ndarray]) -> np.ndarray:
    """One code for each combination of codes."""
    return functools.reduce(lambda a, b: _codes(a * (b.max() + 1) + b), columns)


def determines(codes: np.ndarray, values: np.ndarray) -> bool:
    """Whether rows with one code have one value."""
    seen = np.zeros(codes.max() + 1, values.dtype)
    seen[codes] = values
    return np.array_equal(seen[codes], values, equal_nan=True)
