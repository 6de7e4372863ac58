"""Label Studio's JSON export: a list of tasks, each with its `data` and its `annotations`."""

import dataclasses
import json
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pyarrow.compute as pc

from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.messages import listed
from pll_jax.io.tables.columns import cell_text, text_column
from pll_jax.io.tables.table import Columns, Table

_DATA = "data."


def is_export(table: Table) -> bool:
    """The columns' names are not enough: a table of candidate sets may have them too."""
    if "annotations" not in table.columns or not any(x.startswith(_DATA) for x in table.columns):
        return False
    cells = table.columns["annotations"]
    has_records = pc.any(pc.match_substring_regex(cells, r"^\[?\s*\{")).as_py()
    return has_records or pc.all(pc.match_substring_regex(cells, r"^(\[\s*\])?$")).as_py()


def tasks(table: Table, wanted: Collection[str]) -> Table:
    """An export's ids, and its data as `text`, or as `data.text` if that is `wanted`.

    Tasks yet to be annotated count too. Any other table stays as it is.
    """
    hides_wanted = any(_DATA + name in table.columns for name in {*wanted} - {*table.columns})
    if not is_export(table) and not hides_wanted:
        return table
    columns = Columns(
        {
            name if name in wanted else name.removeprefix(_DATA): table.stored(name)
            for name in table.columns
            if name.startswith(_DATA)
        }
    )
    if "id" in table.columns:
        own = "task_id" if "id" in columns else "id"
        columns = Columns({own: table.stored("id"), **columns.data})
    return dataclasses.replace(table, columns=columns)


def own_columns(table: Table) -> list[str]:
    """The columns of `tasks` that were imported, and not made by Label Studio."""
    return [name.removeprefix(_DATA) for name in table.columns if name.startswith(_DATA)]


def answers(table: Table, questions: Collection[str]) -> tuple[np.ndarray, Table]:
    """The row of each answer's task, and a table of their `voter` and `label`.

    Args:
        questions: The name of the tag to read, if the project has several.
    """
    with limits.parsing("a Label Studio export"):
        found = [
            (row, *answer)
            for row, cell in enumerate(table.columns["annotations"].to_pylist())
            for answer in _answers(json.loads(cell or "[]"))
        ]
    asked = sorted({question for _, question, _, _ in found})
    if not asked:
        raise InputError(
            "No task has an answer to a Choices or Taxonomy tag about the whole task. Export a "
            "classification project, as JSON."
        )
    chosen = [each for each in asked if each in questions] if questions else asked
    if len(chosen) != 1:
        raise InputError(f"It has answers to {listed(asked)}. Name one of them with --candidates.")
    rows, _, voters, labels = zip(*(each for each in found if each[1] == chosen[0]), strict=True)
    columns = Columns({"voter": text_column(voters), "label": text_column(labels)})
    return np.array(rows), Table(columns, table.lines[[*rows]], table.unit)


def _answers(annotations: list[dict[str, Any]]) -> Iterator[tuple[str, str, str]]:
    """Each as its question, its voter and a list of labels. A skipped task has no answer."""
    for annotation in (each for each in annotations if not each.get("was_cancelled")):
        voter = annotation.get("completed_by")
        voter = (voter.get("email") or voter.get("id")) if isinstance(voter, dict) else voter
        for result in annotation.get("result") or ():
            value = result.get("value") or {}
            if value.keys() <= {"choices", "taxonomy"}:  # A region's has its place too.
                picked = [*value.get("choices", ()), *value.get("taxonomy", ())]
                labels = [each[-1] if isinstance(each, list) else each for each in picked]
                if labels:
                    yield result.get("from_name", ""), cell_text(voter), cell_text(labels)
