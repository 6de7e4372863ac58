"""Candidates and true labels from arrays: matrices either way round, vectors and cells."""

import json
from typing import Any, NamedTuple

import numpy as np

from pll_jax.data.dataset import UNKNOWN
from pll_jax.data.votes import Votes
from pll_jax.errors import InputError
from pll_jax.io import labels, limits
from pll_jax.io.arrays.roles import Roles, text_of
from pll_jax.io.labels.cells import Grammar, is_whole, sorted_classes
from pll_jax.io.messages import Report, counted, listed, quoted
from pll_jax.io.options import ReadOptions


class Targets(NamedTuple):
    """A mask and true labels for each split, keyed by its prefix: `""` and perhaps `"test_"`."""

    masks: dict[str, np.ndarray]
    truths: dict[str, np.ndarray]
    classes: tuple[Any, ...]


def row_place(row: int) -> str:
    return f"row {row + 1}"


def is_vector(array: np.ndarray) -> bool:
    return array.ndim <= 1 or (array.ndim == 2 and 1 in array.shape)


def read_targets(
    roles: Roles, rows: dict[str, int], options: ReadOptions, report: Report
) -> Targets:
    """The labels of the splits whose sizes `rows` gives."""
    held = _label_arrays(roles, rows, options)
    main = "candidates" if "candidates" in held else "truth"
    grammar = Grammar(options.separator, options.unknown, options.classes)
    classes = _classes(roles, held, main, options, report)
    truths = _true_labels(roles, held, classes, grammar, by_name=held[main].ndim == 1)
    masks = {}
    for split, count in rows.items():
        limits.check_classes(count, len(classes))
        truth = truths.setdefault(split, np.full(count, UNKNOWN, np.int32))
        given = held.get(f"{split}candidates")
        if given is not None and given.ndim == 1:
            cells = _cells(roles.names[f"{split}candidates"], given)
            masks[split] = labels.from_sets(cells, grammar, [*map(str, classes)], report).mask
        elif given is not None:
            masks[split] = given
        elif main == "truth":
            masks[split] = (truth[:, None] == np.arange(len(classes))) | (truth[:, None] < 0)
        else:
            masks[split] = np.ones((count, len(classes)), bool)
    sizes = masks[""].sum(axis=1)
    if "truth" not in held and not options.truth and (sizes == 1).all():
        truths[""] = masks[""].argmax(axis=1)
    return Targets(masks, truths, classes)


def read_votes(roles: Roles, mask: np.ndarray) -> Votes | None:
    """If the candidates are the union of `votes` or of `counts`, those."""
    kinds = [kind for kind in ("votes", "counts") if roles.is_called("candidates", kind)]
    if not kinds or (matrix := roles.array("candidates")).dtype.kind not in "iuf":
        return None
    matrix = matrix if len(matrix) == len(mask) else matrix.T
    if len(matrix) != len(mask) or np.array_equal(matrix, mask):
        return None
    if kinds == ["counts"]:
        return Votes.of_counts(np.nan_to_num(matrix).clip(min=0))
    rows, voters = np.nonzero(matrix >= 0)
    answers = matrix[rows, voters, None] == np.arange(mask.shape[1])
    return Votes.of(len(mask), rows, voters, answers, tuple(map(str, range(matrix.shape[1]))))


def _label_arrays(roles: Roles, rows: dict[str, int], options: ReadOptions) -> dict[str, Any]:
    """Each label variable as a (rows, classes) mask or as a vector."""
    said = options.examples_in or ("examples_in" in roles and roles.texts("examples_in")[0])
    held, width = {}, None
    for split, count in rows.items():
        for role in (each for each in (f"{split}candidates", f"{split}truth") if each in roles):
            array, name = roles.array(role), quoted(roles.names[role])
            if is_vector(array) and array.size == count:
                held[role] = array.ravel()
                continue
            if array.ndim != 2 or count not in array.shape:
                raise roles.refusal(
                    f"{name} does not have {count} rows or columns, one per example."
                )
            if array.size != count**2:
                transposed = len(array) != count
                said = said or ("columns" if transposed else "rows")
            elif said:
                transposed = said == "columns"
            else:
                raise roles.refusal(
                    f"{name} is square, so its examples cannot be told from its classes. "
                    "Pass --examples-in rows or --examples-in columns."
                )
            held[role] = _mask(_voted(roles, role, array.T if transposed else array, options), name)
            width = width or held[role].shape[1]
            if held[role].shape[1] != width:
                raise roles.refusal(f"{name} does not have {width} classes, as the others do.")
    return held


def _voted(roles: Roles, role: str, matrix: np.ndarray, options: ReadOptions) -> np.ndarray:
    """The classes that got a vote, if the variable is named as votes or as their counts."""
    name = quoted(roles.names[role])
    if matrix.dtype.kind not in "iuf" or not role.endswith("candidates"):
        return matrix
    if roles.is_called(role, "counts"):
        return matrix > 0
    if not roles.is_called(role, "votes"):
        return matrix
    named = len(options.classes) or ("classes" in roles and roles.array("classes").size)
    votes = np.nan_to_num(matrix, nan=UNKNOWN)
    abstain = (votes == UNKNOWN).any() and (votes == 0).any()  # No mask holds both.
    if votes.max() <= 1 and not abstain and named in (0, votes.shape[1]):
        if options.candidates:
            return matrix
        raise InputError(
            f"{name} may be a 0/1 mask, or votes for classes 0 and 1. For a mask, pass "
            f"--candidates {roles.names[role]}; for votes, --classes 0,1."
        )
    classes = named or int(min(votes.max(), limits.MAX_CLASSES)) + 1
    limits.check_classes(len(votes), classes)
    if (odd := ~np.isin(votes, np.arange(UNKNOWN, classes))).any():
        raise InputError(
            f"{name} holds {votes[odd][0]}. A vote is a class's position, from 0 to {classes - 1}, "
            "or -1 for none. If these are counts for each class, call the variable `counts`."
        )
    mask = np.zeros((len(votes), classes + 1), bool)  # The last column takes the -1s.
    np.put_along_axis(mask, votes.astype(int), True, axis=1)
    return mask[:, :-1] | ~mask[:, :-1].any(axis=1, keepdims=True)


def _mask(matrix: np.ndarray, name: str) -> np.ndarray:
    limits.check_classes(*matrix.shape)
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} is no matrix of numbers. Save it as 0/1, one column per class.")
    ones = matrix == 1
    other = ~ones & (matrix != (0 if (matrix == 0).any() else -1))
    if other.any():
        row, column = divmod(int(other.argmax()), other.shape[1])
        raise InputError(
            f"{name} holds {matrix[row, column]} for example {row + 1}. A label matrix holds only "
            "0 and 1, or -1 and +1, with one entry per class: convert it."
        )
    return np.ascontiguousarray(ones)


def _cells(name: str, vector: np.ndarray) -> labels.Cells:
    def text(value: Any) -> str:
        if isinstance(value, np.ndarray) and value.size > 1:
            return json.dumps([text_of(item) for item in value.ravel()])
        return text_of(value)

    if vector.dtype == object:
        vector = np.array([text(value) for value in vector])
    distinct, codes = np.unique(vector, return_inverse=True)
    return labels.Cells(name, [text(value) for value in distinct], codes, row_place)


def _classes(
    roles: Roles, held: dict[str, Any], main: str, options: ReadOptions, report: Report
) -> tuple[Any, ...]:
    named: tuple[Any, ...] = options.classes
    if not named and "classes" in roles and np.size(roles.variables[roles.names["classes"]]) > 1:
        stored = roles.array("classes").ravel()
        named = tuple(stored.tolist() if stored.dtype.kind in "iu" else roles.texts("classes"))
    widths = [array.shape[1] for array in held.values() if array.ndim == 2]
    if widths and named and len(named) != widths[0]:
        raise roles.refusal(
            f"There are {len(named)} class names for {widths[0]} classes. Name each with --classes."
        )
    if named or held[main].ndim == 2:
        return named or tuple(range(widths[0]))
    vectors = [held[role] for role in (main, f"test_{main}") if np.ndim(held.get(role, 0)) == 1]
    grammar = Grammar(options.separator, options.unknown)
    numeric = all(vector.dtype.kind in "iuf" for vector in vectors)
    vectors = vectors if numeric else [vector.astype(object) for vector in vectors]
    cells = _cells(roles.names[main], np.concatenate(vectors))
    if numeric and (odd := [v for v in cells.values if v and not is_whole(v)]):
        raise InputError(
            f"{quoted(cells.name)} holds {odd[0]}, which is no class number. Name the variable "
            "with the labels by --candidates."
        )
    found = labels.from_sets(cells, grammar, (), report).classes
    if widths and len(found) != widths[0]:
        raise roles.refusal(
            f"{quoted(cells.name)} names {len(found)} classes, but a label matrix has {widths[0]}. "
            "Name them all with --classes."
        )
    return tuple(map(int, found)) if numeric else found


def _true_labels(
    roles: Roles, held: dict[str, Any], classes: tuple[Any, ...], grammar: Grammar, by_name: bool
) -> dict[str, np.ndarray]:
    truths, vectors = {}, {}
    for split in ("", "test_"):
        if (array := held.get(f"{split}truth")) is None:
            continue
        name = roles.names[f"{split}truth"]
        if array.ndim == 1:
            vectors[split] = _cells(name, array)
        elif (several := np.flatnonzero(array.sum(axis=1) > 1)).size:
            raise InputError(
                f"{quoted(name)} gives example {several[0] + 1} several true labels "
                f"({counted(several.size, 'example')} in all). That is multi-label or partial "
                "multi-label learning, another problem: here each example has one true label. "
                f"If these are candidate sets, pass --candidates {name}."
            )
        else:
            truths[split] = np.where(array.any(axis=1), array.argmax(axis=1), UNKNOWN)
    if not vectors:
        return truths
    names = [*map(str, classes)]
    found = {value for cells in vectors.values() for value in cells.values}
    found = {value for value in found if not grammar.is_unknown(value)}
    by_name = by_name or classes != tuple(range(len(classes)))
    if not (by_name and found <= {*names, "-1"}):
        names = _numbering(found, vectors, held, len(classes), grammar) or names
    return truths | {s: labels.true_labels(cells, grammar, names) for s, cells in vectors.items()}


def _numbering(
    found: set[str],
    vectors: dict[str, labels.Cells],
    held: dict[str, Any],
    classes: int,
    grammar: Grammar,
) -> list[str] | None:
    """How a vector numbers a mask's columns: from 0, from 1, or as -1 and +1."""
    if not all(map(is_whole, found)):
        return None
    ways = [[str(start + column) for column in range(classes)] for start in (0, 1)]
    ways += [["-1", "1"]] if classes == 2 and found == {"-1", "1"} else []
    ways = [names for names in ways if found <= {*names, "-1"}]
    name = quoted(next(iter(vectors.values())).name)
    if not ways:
        raise InputError(
            f"{name} holds {listed(sorted_classes(found))}, which do not number {classes} classes "
            "from 0 or from 1. Name the classes in order with --classes; if a number means "
            "unchecked, pass it to --unknown."
        )
    if len(ways) == 1 or found <= {"-1"}:
        return ways[0]

    def agreement(names: list[str]) -> int:
        total = 0
        for split, cells in vectors.items():
            if (mask := held.get(f"{split}candidates")) is not None and mask.ndim == 2:
                truth = labels.true_labels(cells, grammar, names)
                inside = mask[np.arange(len(truth)), truth]
                total += np.where(inside, 1, -1)[truth != UNKNOWN].sum()
        return total

    scores = [agreement(names) for names in ways]
    if scores.count(max(scores)) > 1:
        raise InputError(
            f"{name} may count classes from 0 or from 1. Say which by naming the classes in "
            "order: --classes 0,1,... or --classes 1,2,..."
        )
    return ways[scores.index(max(scores))]
