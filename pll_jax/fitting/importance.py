"""Which of the table's columns the model leans on. No label is used."""

import itertools
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pll_jax.data.features import is_sparse
from pll_jax.fitting.model import Model
from pll_jax.io.source import Source

_SECONDS, _MOST_ROWS, _MOST_SPANS = 3.0, 1000, 200
_ROWS_A_CALL, _CELLS_A_CALL = 1024, 2**23


class Span(NamedTuple):
    """The features of one column, or of neighbouring ones."""

    name: str
    start: int
    stop: int


def ranked_columns(model: Model, source: Source, seed: int) -> tuple[list[tuple[str, float]], int]:
    """Each column with the share of answers that it changes, most first; and of how many rows."""
    if len(spans := spans_of(source)) < 2:
        return [], 0
    changes, rows = changed_answers(model, (source.data.test or source.data).features, spans, seed)
    return [(spans[i].name, changes[i] / rows) for i in np.argsort(-changes, kind="stable")], rows


def spans_of(source: Source) -> list[Span]:
    """A span for each column; of very many, for each run of neighbours."""
    data, columns = source.data, source.layout.columns
    if data.image_shape:
        return [Span("the images", 0, data.num_features)]
    names = [column.name for column in columns]
    starts: Sequence[int] = [0, *itertools.accumulate(column.width for column in columns)]
    if not columns:
        names = [f"feature {each}" for each in range(data.num_features)]
        starts = range(len(names) + 1)
    step = -(-len(names) // _MOST_SPANS)
    spans = []
    for first in range(0, len(names), step):
        last = min(first + step, len(names)) - 1
        name = names[first] if first == last else f"{names[first]} to {names[last]}"
        spans.append(Span(name, starts[first], starts[last + 1]))
    return spans


def changed_answers(
    model: Model, features: Any, spans: Sequence[Span], seed: int
) -> tuple[np.ndarray, int]:
    """How many answers each span changes, and of how many random rows: as many as time allows."""
    order = np.random.default_rng(seed).permutation(features.shape[0])
    rows, donors = order[:_MOST_ROWS], np.roll(order, 1)[:_MOST_ROWS]
    cells = 1 + features.size // features.shape[0]  # Of a sparse row, only those stored.
    size = max(1, min(_ROWS_A_CALL, _CELLS_A_CALL // cells) // (1 + len(spans)))
    changes, done, deadline = np.zeros(len(spans), int), 0, time.monotonic() + _SECONDS
    while done < len(rows) and (not done or time.monotonic() < deadline):
        own, other = (features[each[done : done + size]] for each in (rows, donors))
        answers = model.predict_proba(_variants(own, other, spans)).argmax(axis=1)
        answers = answers.reshape(1 + len(spans), -1)
        changes += (answers[1:] != answers[0]).sum(axis=1)
        done += own.shape[0]
    return changes, done


def _variants(own: Any, other: Any, spans: Sequence[Span]) -> Any:
    """The rows as they are, and then with each span in turn taken from the `other` rows."""
    from scipy import sparse

    join: Any = sparse if is_sparse(own) else np
    swapped = (join.hstack([own[:, :a], other[:, a:b], own[:, b:]]) for _, a, b in spans)
    return join.vstack([own, *swapped])
