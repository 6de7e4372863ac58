"""Finding each cell's category in a graph, which has tables of texts and little else for them."""

from __future__ import annotations

import contextlib
import functools
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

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

    A cell is looked up as it is, then with single spaces, then in lower case too.
    """
    exact, spaced, lowered = _tables(columns)
    numbers = np.array([f"{number} " for number in range(len(columns))], object)
    given = graph.reshape(graph("StringConcat", numbers, cells), [-1])
    found = _looked_up(graph, exact, given)

    def search_on(graph: Graph) -> list[Operand]:
        tidy = functools.reduce(functools.partial(_respaced, graph), _BLANKS, given)
        # Any other locale would have to be installed where the graph runs.
        lower = graph("StringNormalizer", tidy, case_change_action="LOWER", locale="C")
        best = found
        for table, texts in ((spaced, tidy), (lowered, lower)):
            is_open = graph("Less", best, np.array(0))
            best = graph("Where", is_open, _looked_up(graph, table, texts), best)
        return [best]

    result = [Spec((None,), np.int64)]
    found = graph(
        "If",
        graph("Less", graph("ReduceMin", found), np.array(0)),
        then_branch=graph.inner(search_on, [], result),
        else_branch=graph.inner(lambda _: [found], [], result),
    )
    return graph.reshape(found, [-1, len(columns)])


def _tables(columns: Sequence[Column]) -> tuple[dict[str, int], ...]:
    """Likely spellings, each with the place that `predict` itself gives it.

    A key starts with its column's number, so that all columns share a table.
    """
    exact, spaced, lowered = dict[str, int](), dict[str, int](), dict[str, int]()
    for number, column in enumerate(columns):
        place = category_finder(column)
        exact |= {f"{number} {part}": at for at, part in enumerate(column.parts)}
        for text in sorted({*_spellings(column)}):
            key, at = f" {number} {text}".rstrip(" "), place(text)
            if at >= 0 and place(text.lower()) == place(text.upper()) == at:
                lowered[key.encode().lower().decode()] = at
            elif at >= 0:
                spaced[key] = at
    return exact, spaced, lowered


def _looked_up(graph: Graph, table: dict[str, int], texts: Operand) -> Operand:
    """The texts' values in the table, or -1."""
    if not table:
        return np.array(-1)
    entries: dict[str, Any] = {"keys_strings": [*table], "values_int64s": [*table.values()]}
    return graph("LabelEncoder", texts, domain="ai.onnx.ml", **entries)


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
