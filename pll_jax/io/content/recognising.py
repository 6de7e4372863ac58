"""Telling prose and image paths from labels and categories, where no flag has said."""

import re
from collections.abc import Sequence

from pll_jax.io.content.images import is_image_name
from pll_jax.io.content.words import count_words

_SAMPLE = 1000
_CLAUSE_ENDS = re.compile(r"[,;|\uff0c\uff1b\u3001\u060c]|\sor\s")
_WORDS_IN_A_CLAUSE, _NEW_CLAUSES = 3.5, 0.7


def are_image_paths(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells[:_SAMPLE] if cell]
    return sum(map(is_image_name, filled)) > 0.8 * len(filled)


def are_prose(cells: Sequence[str]) -> bool:
    """Whether distinct cells are sentences: the parts of sets would be short, and would recur."""
    parts = [part.strip() for cell in cells[:_SAMPLE] for part in _CLAUSE_ENDS.split(cell)]
    clauses = [*filter(None, parts)]
    are_new = len({*clauses}) > _NEW_CLAUSES * len(clauses)
    return are_new and count_words(clauses) > _WORDS_IN_A_CLAUSE * len(clauses)
