"""Candidates and true labels from arrays: matrices either way round, vectors and cells."""

from typing import Any, NamedTuple

import numpy as np

from pll_jax.data.class_names import is_whole, sorted_classes
from pll_jax.data.dataset import UNKNOWN
from pll_jax.data.votes import Votes
from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.arrays.variables import Variables, text_of
from pll_jax.io.labels.grammar import Grammar
from pll_jax.io.labels.sets import from_column, true_labels
from pll_jax.io.messages import Report, listed, quoted, refusal
from pll_jax.io.options import ReadOptions
from pll_jax.io.tables.cells import Cells


class Targets(NamedTuple):
    mask: np.ndarray
    truth: np.ndarray
    classes: tuple[Any, ...]
    votes: Votes | None


def row_place(row: int) -> str:
    return f"row {row + 1}"


def is_vector(array: np.ndarray) -> bool:
    return array.ndim <= 1 or (array.ndim == 2 and 1 in array.shape)


def read_targets(
    found: Variables, rows: dict[str, int], options: ReadOptions, report: Report
) -> dict[str, Targets]:
    """For each split whose size `rows` gives, by its prefix: `""` and perhaps `"test_"`."""
    named: tuple[Any, ...] = options.classes
    if not named and found.texts("classes")[1:]:
        stored = found.array("classes").ravel()
        named = tuple(stored.tolist() if stored.dtype.kind in "iu" else found.texts("classes"))
    held, votes = _label_arrays(found, rows, options, len(named))
    main = "candidates" if "candidates" in held else "truth"
    grammar = Grammar(options.separator, options.unknown)
    classes = named or _classes(found, held, main, grammar, report)
    for role in (x for x in held if held[x].ndim == 2 and held[x].shape[1] != len(classes)):
        cause = f"{quoted(found.names[role])} does not have the {len(classes)} classes."
        raise found.refusal(cause, "Give it a column for each, or name them all with {classes}.")
    grammar, targets = grammar.knowing(classes, None), {}
    by_name = held[main].ndim == 1 or classes != tuple(range(len(classes)))
    numbered = grammar.knowing(_numbering(found, held, grammar, by_name), None)
    for split, count in rows.items():
        limits.check_classes(count, len(classes))
        truth = _truth(found, f"{split}truth", held, numbered, count)
        mask = held.get(f"{split}candidates")
        if mask is None:
            mask = (truth[:, None] == np.arange(len(classes))) | (truth[:, None] < 0)
            mask |= main == "candidates"
        elif mask.ndim == 1:
            mask = from_column(
                _cells(found.names[f"{split}candidates"], mask), grammar, report
            ).mask
        if not (split or "truth" in held or options.truth) and (mask.sum(axis=1) == 1).all():
            truth = mask.argmax(axis=1)
        targets[split] = Targets(mask, truth, classes, votes.get(f"{split}candidates"))
    return targets


def _label_arrays(
    found: Variables, rows: dict[str, int], options: ReadOptions, classes: int
) -> tuple[dict[str, Any], dict[str, Votes | None]]:
    """Each label variable as a (rows, classes) mask or as a vector, and the votes behind it."""
    held, votes, way = {}, {}, options.examples_in or "".join(found.texts("examples_in"))
    counts = {x + kind: n for x, n in rows.items() for kind in ("candidates", "truth")}
    for role, count in ((role, count) for role, count in counts.items() if role in found):
        array, name = found.array(role), quoted(found.names[role])
        if is_vector(array) and array.size == count:
            held[role] = array.ravel()
            continue
        if array.ndim != 2 or count not in array.shape or array.dtype.kind not in "biuf":
            cause = f"{name} is no matrix of numbers with {count} rows or columns."
            raise found.refusal(cause, "Give it one for each example.")
        if array.size == count**2 and not way:
            cause = f"{name} is square, so its examples cannot be told from its classes."
            raise found.refusal(cause, "Pass {examples_in:rows} or {examples_in:columns}.")
        own = way if array.size == count**2 else "rows" if len(array) == count else "columns"
        array, way = array.T if own == "columns" else array, way or own
        limits.check_classes(*array.shape)
        votes[role] = _votes(found, role, array, options, classes)
        held[role] = cast.union if (cast := votes[role]) else _mask(array, name)
    return held, votes


def _votes(
    found: Variables, role: str, matrix: np.ndarray, options: ReadOptions, classes: int
) -> Votes | None:
    """If the variable is named as votes or as their counts."""
    if matrix.dtype == bool or not role.endswith("candidates"):
        return None
    if found.is_called(role, "counts"):
        return Votes.of_counts(np.nan_to_num(matrix).clip(min=0))
    name, picks = found.names[role], np.nan_to_num(matrix, nan=UNKNOWN)
    abstain = (picks == UNKNOWN).any() and (picks == 0).any()  # No mask holds both.
    may_be_mask = picks.max() <= 1 and not abstain and classes in (0, picks.shape[1])
    if not found.is_called(role, "votes") or (may_be_mask and options.candidates):
        return None
    if may_be_mask:
        cause = f"{quoted(name)} may be a 0/1 mask, or votes for the classes 0 and 1."
        raise refusal(cause, "For a mask, pass {candidates}; for votes, {classes:0,1}.", name)
    classes = classes or int(min(picks.max(), limits.MAX_CLASSES)) + 1
    limits.check_classes(picks.size, classes)
    if (odd := ~np.isin(picks, np.arange(UNKNOWN, classes))).any():
        raise InputError(
            f"{quoted(name)} holds {picks[odd][0]}. A vote is a class's position, from 0 to "
            f"{classes - 1}, or -1 for none. If these are counts, call the variable `counts`."
        )
    (rows, voters), names = np.nonzero(picks >= 0), tuple(map(str, range(picks.shape[1])))
    return Votes.of(
        len(picks), rows, voters, picks[rows, voters, None] == np.arange(classes), names
    )


def _mask(matrix: np.ndarray, name: str) -> np.ndarray:
    for row, column in np.argwhere((matrix != 1) & (matrix != (0 if (matrix == 0).any() else -1))):
        raise InputError(
            f"{name} holds {matrix[row, column]} for example {row + 1}. A label matrix holds only "
            "0 and 1, or -1 and +1, with one entry per class: convert it."
        )
    return np.ascontiguousarray(matrix == 1)


def _cells(name: str, vector: np.ndarray) -> Cells:
    vector = np.array([*map(text_of, vector)]) if vector.dtype == object else vector
    distinct, codes = np.unique(vector, return_inverse=True)
    return Cells(name, [*map(text_of, distinct)], codes, row_place).renamed(str)


def _classes(
    found: Variables, held: dict[str, Any], main: str, grammar: Grammar, report: Report
) -> tuple[Any, ...]:
    """Those of a mask are its columns' numbers, and those of a vector its values."""
    if held[main].ndim == 2:
        return tuple(range(held[main].shape[1]))
    vectors = [held[role] for role in (main, f"test_{main}") if np.ndim(held.get(role, 0)) == 1]
    numeric = all(vector.dtype.kind in "iuf" for vector in vectors)
    cells = _cells(found.names[main], np.concatenate(vectors, dtype=None if numeric else object))
    if numeric and (odd := [value for value in cells.values if value and not is_whole(value)]):
        cause = f"{quoted(cells.name)} holds {odd[0]}, which is no class number."
        raise refusal(cause, "Name the variable with the labels by {candidates}.")
    classes = from_column(cells, grammar, report).classes
    return tuple(map(int, classes)) if numeric else classes


def _truth(
    found: Variables, role: str, held: dict[str, Any], grammar: Grammar, count: int
) -> np.ndarray:
    if (array := held.get(role)) is None:
        return np.full(count, UNKNOWN, np.int32)
    if array.ndim == 1:
        return true_labels(_cells(found.names[role], array), grammar)
    for row in np.flatnonzero(array.sum(axis=1) > 1):
        cause = f"{quoted(found.names[role])} gives example {row + 1} several true labels."
        cure = "Partial multi-label learning is another problem. For sets, pass {candidates}."
        raise refusal(cause, cure, found.names[role])
    return np.where(array.any(axis=1), array.argmax(axis=1), UNKNOWN)


def _numbering(
    found: Variables, held: dict[str, Any], grammar: Grammar, by_name: bool
) -> tuple[str, ...]:
    """What vectors of true labels call the classes: by name, from 0, from 1, or -1 and +1."""
    splits = [split for split in ("", "test_") if np.ndim(held.get(f"{split}truth", 0)) == 1]
    cells = {x: _cells(found.names[f"{x}truth"], held[f"{x}truth"]) for x in splits}
    values = {x for each in cells.values() for x in each.values if not grammar.is_unknown(x)}
    if not all(map(is_whole, values)) or values <= {"-1", *(grammar.classes if by_name else ())}:
        return grammar.classes
    ways = [tuple(map(str, range(start, start + len(grammar.classes)))) for start in (0, 1)]
    ways += [("-1", "1")] if len(grammar.classes) == 2 and values == {"-1", "1"} else []
    scores = {names: 0 for names in ways if values <= {*names, "-1"}}
    for names, split in ((names, split) for names in scores for split in splits):
        if np.ndim(mask := held.get(f"{split}candidates", 0)) == 2:
            truth = true_labels(cells[split], grammar.knowing(names, None))
            scores[names] += np.where(mask[np.arange(len(truth)), truth], 1, -1)[truth >= 0].sum()
    if len(best := [names for names in scores if scores[names] == max(scores.values())]) != 1:
        cause = f"The true labels {listed(sorted_classes(values))} do not show whether the "
        cause += f"{len(grammar.classes)} classes count from 0 or from 1."
        raise refusal(cause, "Name them in order with {classes}, and any gap with {unknown}.")
    return best[0]
