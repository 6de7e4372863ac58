"""The documents of a report: Markdown, LaTeX, CSV, and one HTML page that needs no other file."""

from __future__ import annotations

import csv
import io
from typing import Any, NamedTuple

from pll_jax.io.spreadsheets import guarded
from pll_jax.reporting import markup, wording
from pll_jax.reporting.markup import ReportTable
from pll_jax.reporting.pages import templates
from pll_jax.reporting.sections import Section


class Picture(NamedTuple):
    path: str  # Inside the folder, without a suffix.
    caption: str
    files: dict[str, bytes]  # By suffix.


class Chapter(NamedTuple):
    title: str
    tables: list[ReportTable]
    pictures: list[Picture]


_DESCRIPTION = ("dataset", "flip", "method", "label", "model", "protocol", "select", "validation")
_COST = ("settings", "evaluations", "runs", "failed_runs", "seconds", "error")


def markdown(title: str, chapters: list[Chapter]) -> str:
    parts = [f"# {markup.markdown_text(title)}"]
    for chapter in chapters:
        parts.append(f"## {markup.markdown_text(chapter.title)}")
        parts += map(markup.as_markdown, chapter.tables)
        for path, caption, _ in chapter.pictures:
            text = markup.markdown_text(caption)
            parts += [f"![{text}]({path}.png)", text]
    return "\n\n".join(parts) + "\n"


def latex_tables(chapters: list[Chapter]) -> str:
    """The tables alone, to paste or to \\input."""
    floats = (markup.as_latex(table) for chapter in chapters for table in chapter.tables)
    return "\n\n".join([r"% Needs \usepackage{booktabs}.", *floats]) + "\n"


def latex(title: str, chapters: list[Chapter]) -> str:
    """A whole document."""
    lines = [
        "% For names outside the Latin alphabet, use xelatex and a font that has their letters.",
        r"\documentclass{article}",
        r"\usepackage[a4paper,landscape,margin=15mm,includefoot]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\begin{document}",
        rf"\section*{{{markup.latex_text(title)}}}",
    ]
    for chapter in chapters:
        lines.append(rf"\subsection*{{{markup.latex_text(chapter.title)}}}")
        lines += map(markup.as_latex, chapter.tables)
        lines += (
            rf"\begin{{figure}}[htbp]\centering\includegraphics[scale=0.7]{{{path}.pdf}}"
            rf"\caption{{{markup.latex_text(caption)}}}\end{{figure}}"
            for path, caption, _ in chapter.pictures
        )
        lines.append(r"\clearpage")
    return "\n".join([*lines, r"\end{document}", ""])


def html(title: str, chapters: list[Chapter]) -> str:
    return templates.get_template("study.html").render(title=title, chapters=chapters)


def spreadsheet(sections: list[Section]) -> str:
    """A line for each row, with its scores as unrounded fractions."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    testing = ("against", "test", "verdict", "p_value")
    further = wording.metrics_of(row for section in sections for row in section.rows)
    scores = [name + suffix for name in (*wording.METRICS, *further) for suffix in ("", "_std")]
    writer.writerow([*_DESCRIPTION, "seed", "seeds", *map(guarded, scores), *testing, *_COST])
    for section in sections:
        for row in section.rows:
            verdict = section.verdict(row, wording.main_metric(row))
            values: list[Any] = [
                *(row[key] for key in _DESCRIPTION),
                row["seed"],
                len(row["seeds"]),
                *map(row.get, scores),
                *((section.against, section.test, *verdict) if verdict else [None] * len(testing)),
                *(row[key] for key in _COST),
            ]
            writer.writerow(guarded(value) if isinstance(value, str) else value for value in values)
    return buffer.getvalue()
