"""Finding each cell's category in a graph, which has tables of texts and little else for them."""

from __future__ import annotations

import contextlib
import functools
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation

import numpy as np

from pll_jax.fitting.export.graph import Graph, Operand, Spec
from pll_jax.io.layout import Column
from pll_jax.io.tables.categories import category_finder
from pll_jax.io.tables.numbers import MISSING

_BLANKS = "\t\n\r\u00a0 "  # The space comes last, since the others become one.
_CASES = (str, str.lower, str.upper, str.title, str.capitalize)
_MOST_DECIMALS, _MOST_DIGITS = 6, 20


def places(graph: Graph, columns: Sequence[Column], cells: Operand) -> Operand:
    """For (n, c) texts in these columns, each one's place among its categories, or -1.

    A cell is looked up as it is, then with single spaces, then in lower case too. The tables list
    likely spellings, each with the place that `predict` itself gives it.
    """
    exact, spaced, lowered = dict[str, int](), dict[str, int](), dict[str, int]()
    for number, column in enumerate(columns):  # The number lets all columns share one table.
        place = category_finder(column)
        exact |= {f"{number} {part}": at for at, part in enumerate(column.parts)}
        for text in sorted({*_spellings(column)}):
            key = f" {number} {text}".rstrip(" ")
            spaced[key] = place(text)
            if place(text.lower()) == place(text.upper()) == spaced[key]:
                lowered[key.encode().lower().decode()] = spaced.pop(key)
    numbers = np.array([f"{number} " for number in range(len(columns))], object)
    given = graph.reshape(graph("StringConcat", numbers, cells), [-1])
    tidy = functools.reduce(functools.partial(_respaced, graph), _BLANKS, given)
    # Any other locale would have to be installed where the graph runs.
    lower = graph("StringNormalizer", tidy, case_change_action="LOWER", locale="C")
    found: Operand = np.array(-1)
    for table, texts in ((lowered, lower), (spaced, tidy), (exact, given)):
        if known := {key: at for key, at in table.items() if at >= 0}:
            own = graph(
                "LabelEncoder",
                texts,
                domain="ai.onnx.ml",
                keys_strings=[*known],
                values_int64s=[*known.values()],
            )
            found = graph("Where", graph("Less", own, np.array(0)), found, own)
    return graph.reshape(found, [-1, len(columns)])


def _respaced(graph: Graph, texts: str, blank: str) -> str:
    """With a space before each word. ONNX has no operator that joins words, so a loop does."""
    nothing, space = np.array("", object), np.array(" ", object)

    def add(graph: Graph, joined: str, word: str) -> list[str]:
        longer = graph("StringConcat", graph("StringConcat", joined, space), word)
        return [graph("Where", graph("Equal", word, nothing), joined, longer)]

    words, _ = graph.several("StringSplit", [texts], 2, delimiter=blank)
    vector, start = Spec((None,), object), graph("Expand", nothing, graph("Shape", texts))
    body = graph.inner(add, [vector, vector], [vector])
    return graph("Scan", start, words, body=body, num_scan_inputs=1, scan_input_axes=[1])


def _spellings(column: Column) -> Iterator[str]:
    """Texts with single spaces that may mean one of the categories."""
    for part in (*column.parts, *MISSING, "true", "false", "0", "1"):
        words, bare = part.split(), part.rstrip("?. ")
        forms = {" ".join(words), "".join(words)}
        forms |= {" ".join(bare.split()) + stop for stop in ("", ".", "?")}
        for form in {*forms, unicodedata.normalize("NFD", " ".join(words))}:
            yield from (case(form) for case in _CASES)
        yield from _numerals(part)


def _numerals(text: str) -> Iterator[str]:
    """If it is a number, the ways in which programs write that."""
    with contextlib.suppress(InvalidOperation):
        if (value := Decimal(text.replace(",", "."))).adjusted() < _MOST_DIGITS:
            for decimals in range(_MOST_DECIMALS + 1):
                yield from (f"{value:.{decimals}f}".replace(".", mark) for mark in ".,")
