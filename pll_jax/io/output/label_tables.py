"""The columns that `predict` and `disambiguate` write, with a line for every input row."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pll_jax.io.labels.grammar import needs_quotes
from pll_jax.io.labels.taxonomy import Lineage, finest_sure
from pll_jax.io.source import NewRows, Source
from pll_jax.io.tables.column_names import column_key
from pll_jax.io.tables.leaks import set_codes

Columns = dict[str, np.ndarray]

_DIGITS = 6


def predicted_columns(
    probabilities: np.ndarray, classes: Sequence[Any], *, every_class: bool = False
) -> Columns:
    """`label` and `confidence`; with `every_class`, also `p_CLASS` for each class."""
    rounded = probabilities.astype(np.float64).round(_DIGITS)
    columns = {
        "label": _names(classes, probabilities.argmax(axis=1)),
        "confidence": rounded.max(axis=1),
    }
    if every_class:
        columns |= {f"p_{name}": column for name, column in zip(classes, rounded.T, strict=True)}
    return columns


def sure_columns(probabilities: np.ndarray, lineages: Sequence[Lineage], least: float) -> Columns:
    """`label` and `confidence`, at the finest level where that is `least` or more, if any."""
    names, sureness = finest_sure(probabilities, lineages, least)
    return {"label": names, "confidence": np.where(names == "?", np.nan, sureness.round(_DIGITS))}


def resolved_columns(
    distributions: np.ndarray,
    unseen: np.ndarray,
    candidates: np.ndarray,
    classes: Sequence[Any],
    may_overrule: bool = False,
) -> Columns:
    """Each training row's set, label and runner-up, and the class predicted without it, or -1.

    If the model `may_overrule` a set, a last column marks the labels that lie outside theirs.
    """
    rows = np.arange(len(candidates))
    labels, others = distributions.argmax(axis=1), np.where(candidates, distributions, -1)
    others[rows, labels] = -1
    runner_up = np.where(others.max(axis=1) < 0, -1, others.argmax(axis=1))
    marks = {"overruled": _names(("yes", "no"), candidates[rows, labels].astype(int))}
    return {
        "candidates": set_texts(candidates, classes),
        **predicted_columns(distributions, classes),
        "runner_up": _names(classes, runner_up),
        "held_out_label": _names(classes, unseen),
        "outside_set": _names(("yes", "no"), np.where(unseen < 0, -1, candidates[rows, unseen])),
        **(marks if may_overrule else {}),
    }


def set_texts(candidates: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
    """Each row's set, as in `cat|lynx`; as a JSON list if that would not read back the same."""
    _, first, which = np.unique(set_codes(candidates), return_index=True, return_inverse=True)
    names = np.array(list(map(str, classes)), object)
    awkward = np.array(list(map(needs_quotes, names)))

    def text(row: np.ndarray) -> str:
        own = names[row].tolist()
        is_awkward = awkward[row].any() or not own
        return json.dumps(own, ensure_ascii=False) if is_awkward else "|".join(own)

    return np.array([text(candidates[row]) for row in first], object)[which]


def with_ids(rows: Source | NewRows, columns: Mapping[str, np.ndarray]) -> Columns:
    """The id columns and then `columns`, which are left empty in the rows that were dropped."""
    names = id_names(rows.ids, columns)
    table = {names[name]: np.array(texts, object) for name, texts in rows.ids.items()}
    for name, values in columns.items():
        is_number = values.dtype.kind == "f"
        table[name] = np.full(len(rows.kept), np.nan if is_number else None)
        table[name][rows.kept] = values
    return table


def id_names(ids: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """What each id column is called in an output that also has the columns `others`."""
    taken, names = set(map(column_key, others)), {}
    for name in ids:
        names[name] = name
        while column_key(names[name]) in taken:
            names[name] = f"input_{names[name]}"
        taken.add(column_key(names[name]))
    return names


def _names(classes: Sequence[Any], numbers: np.ndarray) -> np.ndarray:
    """Class numbers as text, and -1 as nothing."""
    return np.array([*map(str, classes), ""], object)[numbers]
