"""Votes in a matrix without names: a column for each class, or one for each voter."""

import dataclasses
from typing import Any

import numpy as np

from pll_jax.data.votes import Votes
from pll_jax.errors import InputError
from pll_jax.io.labels.grammar import Grammar
from pll_jax.io.labels.sets import Said
from pll_jax.io.messages import Report, refusal
from pll_jax.io.tables.cells import cell_text, text_column
from pll_jax.io.tables.table import make_table
from pll_jax.io.votes.ballots import cast
from pll_jax.io.votes.counts import are_counts
from pll_jax.io.votes.shapes import Shape


def votes_in_matrix(given: Any, count: int, grammar: Grammar) -> Said:
    """From counts or shares, or from a label matrix such as Snorkel's, where -1 abstains."""
    is_sparse, classes = hasattr(given, "toarray"), grammar.classes
    try:
        matrix = np.asarray(given.toarray() if is_sparse else given, float)
        is_odd = np.isinf(matrix).any() or (matrix[matrix < 0] % 1).any()
    except (TypeError, ValueError):
        matrix, is_odd = np.asarray(given, object), False
    if matrix.ndim != 2 or len(matrix) != count or not matrix.size or is_odd:
        raise InputError(
            f"votes must be counts or shares, 0 or more, of shape ({count}, classes); or labels "
            f"of shape ({count}, voters), with -1 for no vote; or a frame or a file."
        )
    columns = tuple(map(str, range(matrix.shape[1])))
    if matrix.dtype == float and not (matrix < 0).any() and (is_sparse or _counts(matrix, classes)):
        votes = Votes.of_counts(np.nan_to_num(matrix))
        return Said(votes.union, classes or columns, votes=votes)
    texts = np.array([*map(cell_text, matrix.flat)], object).reshape(matrix.shape)
    said, by_place = {*texts.flat} - {"", "-1"}, {str(at): x for at, x in enumerate(classes)}
    if not said <= grammar.literal and said <= by_place.keys():
        texts = np.vectorize(by_place.get, [object])(texts)
    elif not classes and "0" in said and "-2" not in said:
        grammar = dataclasses.replace(grammar, unknown=("-1",))
    table = make_table(columns, [*map(text_column, texts.T)], range(count), Report())
    return cast(table, Shape("voter", [*columns]), table.lines, count, grammar, Report())


def _counts(numbers: np.ndarray, classes: tuple[str, ...]) -> bool:
    if classes and len(classes) != numbers.shape[1]:
        return bool((numbers % 1 > 0).any())
    if (verdict := numbers.shape[1] > 1 and are_counts(numbers)) is None and not classes:
        cause = (
            "The columns of votes may count the votes for each class, or hold each voter's class."
        )
        cure = "For counts, name each column in {classes}; for voters, give a frame of voter_1, ..."
        raise refusal(cause, cure)
    return verdict is not False
