"""The rows of a comparison as a table for a terminal or a notebook."""

from __future__ import annotations

import io
import itertools
from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pll_jax.io.messages import counted, spelt_out
from pll_jax.reporting import markup, wording
from pll_jax.reporting.wording import Row

_HEADINGS = {
    "accuracy": "accuracy",
    "accuracy_with_candidates": "with\ncandidates",
    "disambiguation_accuracy": "disambig-\nuation",
    "covering_rate": "covering\nrate",
}


def as_text(rows: list[Row]) -> str:
    # Wide enough never to cut a cell: a table takes only the room that it needs.
    console = Console(file=io.StringIO(), width=1000, color_system=None, force_jupyter=False)
    for block in _tables(rows):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        for index, name in enumerate(block.header):
            table.add_column(name, justify="left" if index < block.text_columns else "right")
        for cells in block.body:
            table.add_row(*(_shown(cell.text) for cell in cells))
        console.print(_shown(block.caption), table, *map(_shown, block.notes), "", sep="\n")
    lines = console.file.getvalue().splitlines()  # type: ignore[attr-defined]
    return "\n".join(line.rstrip() for line in lines).rstrip()


def as_html(rows: list[Row]) -> str:
    from pll_jax.reporting.pages import templates

    shown = templates.get_template("parts.html").module.report_table  # type: ignore[attr-defined]
    unbroken = (x._replace(header=[h.replace("-\n", "") for h in x.header]) for x in _tables(rows))
    return "".join(map(shown, unbroken))


def _shown(text: str) -> Text:
    return Text(spelt_out(text))


def _tables(rows: list[Row]) -> Iterator[markup.ReportTable]:
    for _, group in itertools.groupby(
        rows, lambda row: (row["dataset"], row["flip"], row["select"])
    ):
        block = list(group)
        first, trained = block[0], "seconds" in block[0]
        metrics = [m for m in _HEADINGS if any(row.get(m) is not None for row in block)]
        metrics += wording.metrics_of(block)
        name, seeds = wording.problem_name(first), counted(len(first["seeds"]), "seed")
        headings = [_HEADINGS.get(metric, spelt_out(metric)) for metric in metrics]
        header = ["method", "model", "settings", *headings, "runs"]
        yield markup.ReportTable(
            f"{name}, {first['protocol']}, {seeds}, selected by {first['select']}",
            [*header, "seconds"] if trained else header,
            [[markup.Cell(text) for text in _texts(row, metrics)] for row in block],
            _notes(block, metrics) if trained else [f"{sum(r['runs'] for r in block)} runs."],
            text_columns=2,
        )


def _texts(row: Row, metrics: list[str]) -> list[str]:
    scores = [wording.score(row, metric, spread=metric == metrics[0]) for metric in metrics]
    if metrics and "against" in row:
        scores[0] += f" {wording.MARKS.get(row['verdict'], ' ')}"
    seconds = [f"{row['seconds']:.1f}"] if "seconds" in row else []
    return [row["label"], row["model"], str(row["settings"]), *scores, str(row["runs"]), *seconds]


def _notes(rows: list[Row], metrics: list[str]) -> list[str]:
    first = rows[0]
    notes = [f"In percent; ± is the standard deviation over {wording.repeats(first)}."]
    if plain := [metric for metric in metrics if not wording.kind_of(metric).is_share]:
        notes.append(f"Not in percent: {', '.join(plain)}.")
    if "covering_rate" in metrics and wording.trusts_sets(rows):
        notes[0] += f" {wording.UPPER_BOUND}"
    if 0 < first["labelled_rows"] < first["test_rows"]:
        notes.append(f"Accuracies rest on the {first['labelled_rows']} rows with a true label.")
    if any(row["method"] == "auto" for row in rows):
        notes.append("auto ranks its members by its own rule, whatever selects for the others.")
    if "against" in first:
        notes.append(wording.marks_note(first["against"], first["test"]))
    return notes + [f"{row['label']}: {text}" for row in rows if (text := wording.failure(row))]
