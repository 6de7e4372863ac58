"""Counting the words and word pairs of texts. The scaler weighs them, inside each split."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pll_jax.data.tf_idf import least_texts

_MOST_TERMS = 200_000
_SMALLEST_SPLIT = 0.1  # Of the rows.

# Where a script has no spaces, each character is a word. So is an emoji, and `?` and `!`.
_STANDS_ALONE = (
    r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{So}?!]\pM*)"
)
_CLAUSE_ENDS = re.compile(r"[,;|\uff0c\uff1b\u3001\u060c]|\sor\s")
_WORDS_IN_A_CLAUSE, _NEW_CLAUSES = 3.5, 0.7
_BETWEEN_WORDS = r"[^\pL\pM\pN\p{So}?!]+"


def learn_vocabulary(texts: Sequence[str]) -> tuple[str, ...]:
    """The sorted terms, without those that are too rare for any split to keep."""
    terms = pc.unique(_terms(texts)[1]).sort()
    uses = np.bincount(count_terms(texts, terms).indices, minlength=len(terms))
    commonest = np.sort(np.argsort(-uses, kind="stable")[:_MOST_TERMS])
    kept = commonest[uses[commonest] >= least_texts(_SMALLEST_SPLIT * len(texts))]
    return tuple(terms.take(kept).to_pylist())


def count_terms(texts: Sequence[str], vocabulary: Sequence[str]) -> Any:
    """(texts, terms) counts, as a CSR array."""
    from scipy import sparse

    rows, terms = _terms(texts)
    places = np.asarray(pc.index_in(terms, pa.array(vocabulary, terms.type)).fill_null(-1))
    known = places >= 0
    cells = (rows[known].astype(np.int32), places[known])
    return sparse.csr_array((np.ones(known.sum()), cells), (len(texts), len(vocabulary)))


def are_prose(cells: Sequence[str]) -> bool:
    """Whether distinct cells are sentences: the parts of sets would be short, and would recur."""
    clauses = [
        x for cell in cells[:1000] for part in _CLAUSE_ENDS.split(cell) if (x := part.strip())
    ]
    are_new = len({*clauses}) > _NEW_CLAUSES * len(clauses)
    return are_new and len(_words(clauses)[0]) > _WORDS_IN_A_CLAUSE * len(clauses)


def _words(texts: Sequence[str]) -> tuple[np.ndarray, pa.Array]:
    """Every word in order, and before that the number of its text."""
    folded = [unicodedata.normalize("NFKC", text).casefold() for text in texts]
    spaced = pc.replace_substring_regex(pa.array(folded, pa.large_string()), _BETWEEN_WORDS, " ")
    lists = pc.ascii_split_whitespace(pc.replace_substring_regex(spaced, _STANDS_ALONE, r" \1 "))
    is_word = pc.not_equal(words := pc.list_flatten(lists), "")
    return np.asarray(pc.list_parent_indices(lists).filter(is_word)), words.filter(is_word)


def _terms(texts: Sequence[str]) -> tuple[np.ndarray, pa.Array]:
    """As `_words`, followed by the pairs of neighbours."""
    rows, words = _words(texts)
    first = np.flatnonzero(rows[:-1] == rows[1:])
    space = pa.scalar(" ", words.type)
    pairs = pc.binary_join_element_wise(words.take(first), words.take(first + 1), space)
    return np.concatenate([rows, rows[first]]), pa.concat_arrays([words, pairs])
