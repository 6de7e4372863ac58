"""Votes in a matrix without names: a column for each class, or one for each voter."""

import dataclasses
from typing import Any

import numpy as np

from pll_jax.data.votes import Votes
from pll_jax.errors import InputError
from pll_jax.io.labels.cells import Grammar
from pll_jax.io.messages import Report
from pll_jax.io.tables.columns import cell_text, text_column
from pll_jax.io.tables.table import make_table
from pll_jax.io.votes.cast import cast_votes
from pll_jax.io.votes.counts import are_counts
from pll_jax.io.votes.reading import Voted
from pll_jax.io.votes.shapes import Shape


def votes_in_matrix(given: Any, count: int, grammar: Grammar) -> Voted:
    """From counts or shares, or from a label matrix such as Snorkel's, where -1 abstains."""
    is_sparse = hasattr(given, "toarray")
    matrix = _checked(given.toarray() if is_sparse else given, count)
    classes, is_numeric = grammar.classes, matrix.dtype.kind == "f"
    if is_numeric and not (matrix < 0).any() and (is_sparse or _are_counts(matrix, classes)):
        names = classes or tuple(map(str, range(matrix.shape[1])))
        return Voted(Votes.of_counts(np.nan_to_num(matrix)), names)
    values, codes = np.unique(matrix if is_numeric else _texts(matrix), return_inverse=True)
    texts = [*map(cell_text, values.tolist())]
    said = {*texts} - {"", "-1"}
    if classes and not said <= {*grammar.literal} and said <= {*map(str, range(len(classes)))}:
        texts = [classes[int(text)] if text in said else "" for text in texts]
    elif not classes and "0" in said and "-2" not in said:
        grammar = dataclasses.replace(grammar, unknown=("-1",))
    cells = np.array(texts, object)[codes.reshape(matrix.shape)]
    voters, rows = [*map(str, range(matrix.shape[1]))], np.arange(count)
    table = make_table(voters, [*map(text_column, cells.T)], rows, Report(), unit="row")
    return Voted(*cast_votes(table, Shape("voter", voters), rows, count, grammar, Report()))


def _checked(given: Any, count: int) -> np.ndarray:
    """Floats if every cell is a number or missing, and otherwise objects."""
    try:
        matrix = np.asarray(given, float)
    except (TypeError, ValueError):
        matrix = np.asarray(given, object)
    is_numeric = matrix.dtype.kind == "f"
    is_odd = is_numeric and (np.isinf(matrix).any() or (matrix[matrix < 0] % 1).any())
    if matrix.ndim != 2 or len(matrix) != count or not matrix.size or is_odd:
        raise InputError(
            f"votes must be counts or shares, 0 or more, of shape ({count}, classes); or labels "
            f"of shape ({count}, voters), with -1 for no vote. Or give a frame or a file with the "
            "columns id, voter and label."
        )
    return matrix


def _texts(matrix: np.ndarray) -> np.ndarray:
    return np.array([*map(cell_text, matrix.flat)], object)


def _are_counts(numbers: np.ndarray, classes: tuple[str, ...]) -> bool:
    if classes and len(classes) != numbers.shape[1]:
        return bool((numbers % 1 > 0).any())
    verdict = numbers.shape[1] > 1 and are_counts(numbers)
    if verdict is None and not classes:
        raise InputError(
            "The columns of votes may count the votes for each class, or hold each voter's class. "
            "For counts, name a class for each column in `classes`; for voters, give a frame with "
            "the columns voter_1, voter_2 and so on."
        )
    return verdict is not False
