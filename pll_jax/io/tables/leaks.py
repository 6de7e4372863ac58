"""Tables on which any model looks good: features that repeat the labels, and repeated items."""

import functools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from pll_jax.errors import InputError
from pll_jax.io.messages import Report, listed, quoted
from pll_jax.io.options import joined_names

_MOST_ROWS = 10_000  # A pattern without one exception among so many is no accident.
_ODDS = 1e4  # Against any of a table's columns showing such a pattern by chance.
_FEW_VALUES = 10
_ITEMS_PER_ROW = 0.75  # Real tables have some identical rows.
_GAP = -np.inf


def check_giveaways(
    numbers: Mapping[str, np.ndarray],
    categories: Mapping[str, np.ndarray],
    mask: np.ndarray,
    classes: Sequence[str],
    report: Report,
) -> None:
    """Refuse columns that restate the candidate sets, and warn of those that may.

    Only a pattern without exception counts, so a feature that predicts well passes. A perfect
    one cannot be told from a code for the true label, and gets a warning.

    Args:
        numbers: By column, the value in each row; NaN for a gap.
        categories: The same, with a number for each category.
    """
    labelled = np.flatnonzero(~mask.all(axis=1))
    rows = np.random.default_rng(0).permutation(labelled)[:_MOST_ROWS]
    columns = {name: _with_gaps(values[rows]) for name, values in {**numbers, **categories}.items()}
    if not len(rows) or not columns:
        return
    mask, enough = mask[rows], np.log(_ODDS * len(columns))
    names, is_certain = _restating(columns, mask, enough)
    if not names:
        names = _naming(columns, categories, mask, enough)
    if not names:
        return
    shown = quoted(names[0]) if len(names) == 1 else repr(joined_names(names))
    cause = f"The labels can be read off the column{'s' * (len(names) > 1)} {listed(names)}"
    if is_certain and len(names) < len(columns):
        raise InputError(
            f"{cause}, so a model would be given the answer. Pass --ignore {shown}, or "
            f"--categorical {shown} if that is known before a row is labelled."
        )
    texts = {f"{value:g}" for value in np.unique(columns[names[0]]) if value != _GAP}
    may_be_truth = len(names) == 1 and names[0] in numbers and texts <= {*classes}
    truth = f", or --truth {shown} if it holds true labels" * may_be_truth
    report.warnings.append(
        f"{cause}, in whole or in part. That flatters every figure, unless it is known before a "
        f"row is labelled. Otherwise pass --ignore {shown}{truth}."
    )


def _restating(
    columns: Mapping[str, np.ndarray], mask: np.ndarray, enough: float
) -> tuple[list[str], bool]:
    """The columns that a row's set determines, and whether no measurement could be like them."""
    sets = _set_codes(mask)
    marks = {(each != each[0]).tobytes() for each in mask.T if each.any() and not each.all()}
    found, mirrors, surprising = {}, {}, set()
    for name, values in columns.items():
        flags = values > values.min()
        if (flags != flags[0]).tobytes() in marks:
            found[name] = mirrors[name] = by = _codes(flags)
        elif _determines(sets, values):
            found[name], by = _codes(values), sets
        else:
            continue
        if _surprise(found[name], by) > enough:
            surprising.add(name)
    # The column of a rare class proves nothing by itself, but belongs with the others.
    names = [name for name in found if name in surprising or (surprising and name in mirrors)]
    if not names:
        return [], False
    is_whole = _determines(_joint(found[name] for name in names), sets)
    if (mask.sum(axis=1) == 1).all():
        return names, is_whole and len(names) > 1
    # A measurement may know a row's class, but not what else its annotator thought possible.
    return names, is_whole or len(surprising & mirrors.keys()) > 1


def _naming(
    columns: Mapping[str, np.ndarray], categories: Iterable[str], mask: np.ndarray, enough: float
) -> list[str]:
    """The columns in which each value stands for a class that is always among the candidates."""
    shares, most = mask.mean(axis=0), mask.shape[1] + 1

    def surprise(values: np.ndarray) -> float:
        total = 0.0
        for value in np.unique(values[values != _GAP]):
            own = mask[values == value]
            if not own.all(axis=0).any():
                return 0
            total -= np.log(np.clip((shares ** len(own)).sum(), 1e-300, 1))
        return total

    names, flags = [], {}
    for name, values in columns.items():
        if name not in categories and len(np.unique(values[: 4 * most])) > most:
            continue
        count = len(np.unique(values))
        if count == 2 and surprise(np.where(values > values.min(), 1, _GAP)) > enough:
            flags[name] = values > values.min()
        is_code = len(np.unique(values[values != _GAP])) > 1 and (
            name in categories or count <= most
        )
        if is_code and surprise(values) > enough:
            names.append(name)
    is_one_hot = len(flags) > 1 and sum(flags.values()).max() == 1  # type: ignore[union-attr]
    return names or ([*flags] if is_one_hot and surprise(_joint(flags.values())) else [])


def check_repeats(
    numbers: Mapping[str, np.ndarray],
    categories: Mapping[str, np.ndarray],
    ids: Mapping[str, np.ndarray],
    mask: np.ndarray,
) -> None:
    """Refuse a table with one row for each time that an item was labelled.

    Rows may also be alike by chance. They are one item if they share an id and the features, or
    so many finely measured values that chance is ruled out.
    """
    rows, features = len(mask), {**categories, **numbers}

    def are_items(codes: np.ndarray) -> bool:
        count = codes.max() + 1
        if not _FEW_VALUES < count <= _ITEMS_PER_ROW * rows:
            return False
        return _joint([codes, _set_codes(mask)]).max() + 1 > 1.1 * count

    def fixes_features(codes: np.ndarray) -> bool:
        # A few columns may be about the vote, such as who gave it.
        fixed = sum(_determines(codes, _with_gaps(values)) for values in features.values())
        return fixed > 2 / 3 * len(features)

    name = next((n for n, codes in ids.items() if are_items(codes) and fixes_features(codes)), None)
    items = ids[name] if name else _fingerprints([*numbers.values()], rows)
    if items is None or not are_items(items) or not fixes_features(items):
        return
    keys = (n for n, values in features.items() if _is_key(values, items))
    cure = "Add a column that tells the items apart, and name it with --group"
    if name := name or next(keys, None):
        cure = f"If {quoted(name)} names the item, pass --group {quoted(name)}"
    raise InputError(
        f"The {rows:,} rows repeat the features of {items.max() + 1:,} items with different "
        "labels, as if each row were one vote. To weigh the votes, give this table to --votes "
        f"too. {cure}, to keep the rows as they are."
    )


def _fingerprints(numbers: Sequence[np.ndarray], rows: int) -> np.ndarray | None:
    """A code for each row's finely measured values, if rows would not share them by chance."""
    items, twins, loose = np.zeros(rows, int), float(rows), 0
    for values in numbers:
        counts = np.unique_counts(_with_gaps(values)).counts
        if len(counts) > _ITEMS_PER_ROW * rows:
            loose += 1
        elif len(counts) > _FEW_VALUES:
            items = _joint([items, _codes(values)])
            twins *= ((counts / rows) ** 2).sum()
        if loose > len(numbers) / 3 or items.max() >= _ITEMS_PER_ROW * rows:
            return None
    return items if twins < 0.1 else None


def _is_key(values: np.ndarray, items: np.ndarray) -> bool:
    is_whole = (values == np.round(values)).all()
    return is_whole and _determines(items, values) and _determines(_codes(values), items)


def _with_gaps(values: np.ndarray) -> np.ndarray:
    """With a value for gaps that equals itself."""
    return np.where(np.isnan(values), _GAP, values)


def _codes(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _set_codes(mask: np.ndarray) -> np.ndarray:
    packed = np.ascontiguousarray(np.packbits(mask, axis=1))
    return _codes(packed.view(f"V{packed.shape[1]}").ravel())


def _joint(columns: Iterable[np.ndarray]) -> np.ndarray:
    """One code for each combination of codes."""
    return functools.reduce(lambda a, b: _codes(a * (b.max() + 1) + b), columns)


def _determines(codes: np.ndarray, values: np.ndarray) -> bool:
    """Whether rows with one code have one value."""
    seen = np.zeros(codes.max() + 1, values.dtype)
    seen[codes] = values
    return bool((seen[codes] == values).all())


def _surprise(codes: np.ndarray, by: np.ndarray) -> float:
    """Minus the log of the chance that `by` would determine shuffled `codes`."""
    shares = np.bincount(codes)[codes] / len(codes)
    return float(-np.log(shares) @ (1 - 1 / np.bincount(by)[by]))
