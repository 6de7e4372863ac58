"""The rows of a comparison as a table for a terminal or a notebook."""

from __future__ import annotations

import html
import io
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pll_jax.study.statistics import TESTS

Row = dict[str, Any]

MARKS = {"win": "●", "loss": "○"}
_METRICS = {
    "accuracy": "accuracy",
    "accuracy_with_candidates": "with\ncandidates",
    "disambiguation_accuracy": "disambig-\nuation",
    "covering_rate": "covering\nrate",
}
_TEXT_COLUMNS = 2


class _Block(NamedTuple):
    title: str
    header: list[str]
    cells: list[list[str]]
    notes: list[str]


def as_text(rows: list[Row]) -> str:
    # Wide enough never to cut a cell: a table takes only the room that it needs.
    console = Console(file=io.StringIO(), width=1000, color_system=None, force_jupyter=False)
    for block in _blocks(rows):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        for index, name in enumerate(block.header):
            table.add_column(name, justify="left" if index < _TEXT_COLUMNS else "right")
        for cells in block.cells:
            table.add_row(*map(Text, cells))
        console.print(Text(block.title), table, *map(Text, block.notes), "", sep="\n")
    lines = console.file.getvalue().splitlines()  # type: ignore[attr-defined]
    return "\n".join(line.rstrip() for line in lines).rstrip()


def as_html(rows: list[Row]) -> str:
    def line(tag: str, cells: list[str]) -> str:
        texts = (html.escape(cell.replace("-\n", "")) for cell in cells)
        return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</tr>"

    return "".join(
        f"<table><caption>{html.escape(block.title)}</caption>{line('th', block.header)}"
        f"{''.join(line('td', cells) for cells in block.cells)}</table>"
        f"<p>{html.escape(' '.join(block.notes))}</p>"
        for block in _blocks(rows)
    )


def _blocks(rows: list[Row]) -> Iterator[_Block]:
    for _, group in itertools.groupby(rows, lambda row: (row["dataset"], row["flip"])):
        block = list(group)
        first, trained = block[0], "seconds" in block[0]
        metrics = [m for m in _METRICS if any(row.get(m) is not None for row in block)]
        name = ", ".join(filter(None, (first["dataset"], first["flip"], first["protocol"])))
        seeds = f"{len(first['seeds'])} seed{'s' * (len(first['seeds']) > 1)}"
        header = ["method", "model", "settings", *(_METRICS[m] for m in metrics), "runs"]
        yield _Block(
            f"{name}, {seeds}, selected by {first['select']}",
            header + ["seconds"] * trained,
            [_cells(row, metrics) for row in block],
            _notes(block, metrics) if trained else [f"{sum(r['runs'] for r in block)} runs."],
        )


def _cells(row: Row, metrics: list[str]) -> list[str]:
    scores = ["-" if row[metric] is None else f"{100 * row[metric]:.1f}" for metric in metrics]
    if metrics and row[f"{metrics[0]}_std"] is not None:
        scores[0] += f" ± {100 * row[f'{metrics[0]}_std']:.1f}"
    if metrics and "against" in row:
        scores[0] += f" {MARKS.get(row['verdict'], ' ')}"
    seconds = [f"{row['seconds']:.1f}"] if "seconds" in row else []
    return [row["label"], row["model"], str(row["settings"]), *scores, str(row["runs"]), *seconds]


def _notes(rows: list[Row], metrics: list[str]) -> list[str]:
    first = rows[0]
    over = "seeds" if first["protocol"] == "test" else "splits"
    notes = [f"In percent; ± is the standard deviation over {over}."]
    if "covering_rate" in metrics:
        notes[0] += " The covering rate is an upper bound on accuracy."
    if 0 < first["labelled_rows"] < first["test_rows"]:
        notes.append(f"Accuracies rest on the {first['labelled_rows']} rows with a true label.")
    if "against" in first:
        notes.append(
            f"{MARKS['win']} {first['against']} is better, {MARKS['loss']} worse "
            f"({TESTS[first['test']]} at 5%)."
        )
    for row in rows:
        if row["error"]:
            notes.append(f"{row['label']}: no result. {row['error']}")
        elif row["failed_runs"]:
            notes.append(f"{row['label']}: {row['failed_runs']} of {row['runs']} runs failed.")
    return notes
