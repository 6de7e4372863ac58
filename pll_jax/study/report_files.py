"""`report`: the tables and figures of a result folder, written into it."""

from __future__ import annotations

import itertools
import os
import re
from pathlib import Path

from pll_jax._files import atomic_writer
from pll_jax.errors import InputError
from pll_jax.io.output.paths import refuse_overwrite
from pll_jax.reporting import charts, documents, drawing, sections, tables
from pll_jax.reporting.standings import rank_diagrams
from pll_jax.study.results import ResultFolder, make_folder


def report(
    folder: str | os.PathLike[str], *, against: str | None = None, test: str | None = None
) -> list[Path]:
    """Write tables and figures into a folder made by `compare`, and return their paths.

    They are report.html (everything, in one file), report.md, report.tex, tables.tex (the tables
    alone), results.csv, and in figures/ a PDF and a PNG of each figure that the rows support.

    Args:
        folder: The `out` of one or more calls of `compare`.
        against: The method to test the others against. By default the one given to `compare`,
            or else the first. Only rows with the same data, splits and seeds are tested.
        test: "paired", "corrected" or "wilcoxon". By default that of `compare`, or else "paired".

    >>> result = pll_jax.compare("leaves.csv", ["loo-linear"], protocol="cv5", out="results")
    >>> paths = pll_jax.report("results")
    """
    results = ResultFolder(folder)
    rows = results.rows()
    if not rows:
        raise InputError(
            f"{folder} has no finished result. Run its `pll-jax compare ... --out` command "
            "again, which carries on where it stopped."
        )
    parts = sections.sections(rows, against, test)
    chapters = []
    files: dict[str, bytes] = {}
    taken: set[str] = set()
    for section in parts:
        pictures = []
        found: list[drawing.Drawable] = [*rank_diagrams(section), *charts.charts(section.rows)]
        for chart in found:
            path, images = _free_path(chart.name, taken), drawing.draw(chart, "pdf", "png")
            pictures.append(documents.Picture(path, chart.caption, images))
            files |= {f"{path}.{suffix}": content for suffix, content in images.items()}
        chapters.append(documents.Chapter(section.title, tables.tables(section), pictures))

    title = f"Results in {results.path.resolve().name}"
    texts = {
        "results.csv": documents.spreadsheet(parts),
        "tables.tex": documents.latex_tables(chapters),
        "report.tex": documents.latex(title, chapters),
        "report.md": documents.markdown(title, chapters),
        "report.html": documents.html(title, chapters),
    }
    files |= {name: text.encode(errors="replace") for name, text in texts.items()}
    for name in texts:
        refuse_overwrite(results.path / name)
    for name, content in files.items():
        make_folder((results.path / name).parent)
        with atomic_writer(results.path / name) as file:
            file.write(content)
    return [results.path / name for name in files]


def _free_path(name: str, taken: set[str]) -> str:
    """A path that every file system and LaTeX accept, and that no other figure has."""
    stem = "figures/" + re.sub("[^a-z0-9]+", "-", name.lower())[:60].strip("-")
    numbered = (f"{stem}_{number}" for number in itertools.count(2))
    path = next(path for path in itertools.chain([stem], numbered) if path not in taken)
    taken.add(path)
    return path
