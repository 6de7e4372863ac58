"""The tables of a section: methods against data sets for each metric, and their p-values."""

from __future__ import annotations

import collections
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pll_jax.io.messages import counted
from pll_jax.metrics import registry, statistics
from pll_jax.reporting import wording
from pll_jax.reporting.markup import Cell, ReportTable
from pll_jax.reporting.sections import Section, grouped, problem
from pll_jax.reporting.standings import standings
from pll_jax.reporting.wording import Row, show

# What fits on a printed page. A larger table is cut into parts.
_MOST_COLUMNS = 6
_MOST_LINES = 32
_MOST_NAMED = 4  # Rows that one note names.


def tables(section: Section) -> list[ReportTable]:
    """Accuracy, its standings and p-values; the same by covering rate if need be; the rest."""
    result: list[ReportTable] = []
    for metric in wording.MAIN_METRICS:
        judged = section.judged_by(metric)
        result += _scores(section, judged, metric)
        if whole := standings(section, metric):
            result += (whole._replace(body=part) for part in _parts(whole.body, _MOST_LINES))
        result += _p_values(section, judged, metric)
    problems = grouped(section.rows, problem).values()
    further = wording.metrics_of(section.rows)
    for metric in (*further, "accuracy_with_candidates", "disambiguation_accuracy"):
        scored = [rows for rows in problems if any(row.get(metric) is not None for row in rows)]
        result += _scores(section, scored, metric)
    return [*result, *_chosen(section)]


def _chosen(section: Section) -> Iterator[ReportTable]:
    lines = []
    for row in section.rows:
        if fits := [_setting_text(setting) for setting in row["chosen"] if setting]:
            setting, times = collections.Counter(fits).most_common(1)[0]
            texts = (wording.problem_name(row), row["label"], setting, f"{times} of {len(fits)}")
            lines.append([Cell(text) for text in texts])
    caption = f"The setting that was chosen most often. {section.title}."
    for part in _parts(lines, _MOST_LINES):
        yield ReportTable(caption, ["data", "method", "setting", "fits"], part, text_columns=3)


def _setting_text(setting: dict[str, Any]) -> str:
    """For an ensemble, its heaviest member."""
    if "members" in setting:
        return setting["members"][0].partition(" x ")[2]
    return ", ".join(f"{key}={show(value)}" for key, value in setting.items())


def _scores(section: Section, problems: list[list[Row]], metric: str) -> Iterator[ReportTable]:
    for header, body, shown in _pages(problems, functools.partial(_cells, section, metric)):
        yield ReportTable(_caption(section, shown, metric), header, body, _notes(section, shown))


def _p_values(section: Section, problems: list[list[Row]], metric: str) -> Iterator[ReportTable]:
    def cells(rows: list[Row], labels: list[str]) -> list[Cell]:
        verdicts = {row["label"]: section.verdict(row, metric) for row in rows}
        return [Cell(wording.p_value(each), mark=_mark(each)) for each in map(verdicts.get, labels)]

    tested = ([row for row in rows if section.verdict(row, metric)] for rows in problems)
    caption = (
        f"The p-values of {section.against} against each method, by {wording.METRICS[metric]}. "
        f"{section.title}. {wording.marks_note(section.against, section.test)}"
    )
    for header, body, _ in _pages(list(filter(None, tested)), cells):
        yield ReportTable(caption, header, body)


def _pages(
    problems: list[list[Row]], cells_of: Callable[[list[Row], list[str]], list[Cell]]
) -> Iterator[tuple[list[str], list[list[Cell]], list[Row]]]:
    """The header, the body and the rows of each part of a table.

    Methods go down and data sets across, unless the data sets are many and the methods fewer.
    """
    labels = list(dict.fromkeys(row["label"] for rows in problems for row in rows))
    turned = len(problems) > max(_MOST_COLUMNS, len(labels))
    for some_labels in _parts(labels, _MOST_COLUMNS if turned else _MOST_LINES):
        for some in _parts(problems, _MOST_LINES if turned else _MOST_COLUMNS):
            names = [wording.problem_name(rows[0]) for rows in some]
            cells = [cells_of(rows, some_labels) for rows in some]
            if not turned:
                cells = [list(line) for line in zip(*cells, strict=True)]
            down, across = (names, some_labels) if turned else (some_labels, names)
            yield (
                ["data" if turned else "method", *across],
                [[Cell(name), *line] for name, line in zip(down, cells, strict=True)],
                [row for rows in some for row in rows if row["label"] in some_labels],
            )


def _parts(items: Sequence, most: int) -> list[Any]:
    """`items` in as few nearly equal parts as hold at most `most` each."""
    count = math.ceil(len(items) / most)
    return [items[i * len(items) // count : (i + 1) * len(items) // count] for i in range(count)]


def _cells(section: Section, metric: str, rows: list[Row], labels: list[str]) -> list[Cell]:
    """The cell of each label on one data set."""
    mean = functools.partial(wording.score, metric=metric, digits=2, spread=False)
    scored, best = [row for row in rows if row.get(metric) is not None], None
    if len(scored) > 1 and (metric in registry.METRICS or metric in wording.METRICS):
        choose = max if wording.kind_of(metric).higher_is_better else min
        best = mean(choose(scored, key=lambda row: row[metric]))
    cells = {}
    for row in rows:
        text = wording.score(row, metric, digits=2)
        cells[row["label"]] = Cell(
            "failed" if row["error"] else text,
            bold=mean(row) == best,
            mark=_mark(section.verdict(row, metric)),
        )
    return [cells.get(label, Cell("not run", mark="")) for label in labels]


def _mark(verdict: statistics.Verdict | None) -> str:
    return wording.MARKS.get(verdict.outcome, "") if verdict else ""


def _caption(section: Section, rows: list[Row], metric: str) -> str:
    name, over = wording.METRICS.get(metric, "").capitalize() or metric, wording.repeats(rows[0])
    spread = any(row.get(f"{metric}_std") is not None for row in rows)
    fewest, most = (bound(len(row["seeds"]) for row in rows) for bound in (min, max))
    seeds = f"{fewest} to {most} seeds" if fewest < most else counted(most, "seed")
    unit = " in percent" if wording.kind_of(metric).is_share else ""
    unit += f", mean ± standard deviation over {over}" if spread else ""
    sentences = [f"{name}{unit}.", f"{section.title}, {seeds}."]
    if metric == "covering_rate":
        bound = f" {wording.UPPER_BOUND}" if wording.trusts_sets(rows) else ""
        sentences.append(f"No true labels are known.{bound}")
    if any(section.verdict(row, metric) for row in rows):
        sentences.append(wording.marks_note(section.against, section.test))
    elif not spread and not all(row["error"] for row in rows):
        sentences.append(f"A deviation or a test needs at least two {over}.")
    return " ".join(sentences)


def _notes(section: Section, rows: list[Row]) -> list[str]:
    """What a reader must know of these rows, each thing said once with the rows it concerns."""
    concerned: dict[str, list[str]] = collections.defaultdict(list)
    for row in rows:
        data, reference = wording.problem_name(row), section.reference(row)
        if failure := wording.failure(row):
            concerned[failure].append(f"{row['label']} on {data}")
        if reference is None:
            concerned[f"not tested, as {section.against} was not run here."].append(data)
        elif reference["pairing"] != row["pairing"]:
            note = f"not tested, as {section.against} saw other data, splits or seeds."
            concerned[note].append(f"{row['label']} on {data}")
        if 0 < row["labelled_rows"] < row["test_rows"]:
            note = f"accuracies rest on {counted(row['labelled_rows'], 'labelled row')}."
            concerned[note].append(row["dataset"])
    return [f"For {_listed(names)}: {note}" for note, names in concerned.items()]


def _listed(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    named, more = "; ".join(names[:_MOST_NAMED]), len(names) - _MOST_NAMED
    return f"{named} and {more} more" if more > 0 else named
