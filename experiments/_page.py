"""What one summary gives a page: tables, figures, and a note of how they were measured."""

import itertools
import re
import statistics
from collections.abc import Collection, Iterable, Iterator, Sequence

from experiments._published import Figure
from experiments._running import Study
from experiments._summaries import Cell, measured_on
from pll_jax.metrics.statistics import Verdict, verdicts
from pll_jax.reporting import charts, markup, wording
from pll_jax.reporting.wording import show

Problem = tuple[str, str | None]  # A data set and a flip.
Place = tuple[str, str | None, str]  # A problem, and the label of a method.

ALONE, WITH_CANDIDATES = "accuracy", "accuracy_with_candidates"
GAP = "-"
_SHORTFALL = 3  # Points under the paper, beyond which a cell is flagged.
_FLAGS_OF_A_PART = re.compile(r" --(datasets|methods|flips)( (?!--)\S+)+")


def known_scores(cell: Cell, metric: str) -> list[float]:
    return [score for score in cell["scores"][metric] if score is not None]


def mean(cell: Cell, metric: str = ALONE) -> float | None:
    return statistics.fmean(scores) if (scores := known_scores(cell, metric)) else None


def deviation(cell: Cell, metric: str = ALONE) -> float | None:
    return statistics.stdev(scores) if len(scores := known_scores(cell, metric)) > 1 else None


def verdict(
    reference: Cell | None, other: Cell | None, metric: str = ALONE, own_metric: str | None = None
) -> Verdict | None:
    """The papers' paired t-test, if both cells come from the same data, splits and seeds."""
    if not reference or not other or reference is other or reference["pairing"] != other["pairing"]:
        return None
    return verdicts(reference["scores"][own_metric or metric], [other["scores"][metric]])[0]


def score(
    cell: Cell | None,
    metric: str = ALONE,
    *,
    reference: Cell | None = None,
    paper: Figure | None = None,
    digits: int = 1,
) -> str:
    """Ours with its mark, the paper's in brackets, and a flag if we fall short."""
    if cell is None:
        return GAP
    value, outcome = mean(cell, metric), verdict(reference, cell, metric)
    ours = wording.percent(value, deviation(cell, metric), digits=digits)
    mark = wording.MARKS.get(outcome.outcome, "") if outcome else ""
    printed = paper and f"({paper.text}{paper.mark})"
    short = paper and value is not None and round(paper.value - 100 * value, 6) > _SHORTFALL
    parts = ("failed" if cell["error"] else ours + mark, printed, short and "▼")
    return " ".join(filter(None, parts))


def problem_name(problem: Problem) -> str:
    return ", ".join(filter(None, problem))


class Block:
    """The Markdown and the figures of one experiment. `problems` and `labels` are those run."""

    def __init__(self, name: str, studies: Sequence[Study], cells: list[Cell]) -> None:
        self.name = name
        shared = {label: its for study in studies for label, its in study.shared.items()}
        cells = cells + [
            cell | {"label": label}
            for label, its in shared.items()
            for cell in cells
            if cell["label"] == its
        ]
        self.cells = {(cell["dataset"], cell["flip"], cell["label"]): cell for cell in cells}
        self.figures: dict[str, charts.Chart] = {}
        self._parts: list[str] = []
        # In the order of the protocol. --set can add points that it does not have.
        self._places = list(dict.fromkeys([*_planned(studies), *self.cells]))
        points = {cell["label"]: list(cell["vary"].items()) for cell in cells}
        labels = dict.fromkeys(place[2] for place in self._places if place[2] in points)
        self.labels = sorted(labels, key=points.__getitem__)
        self.problems = list(dict.fromkeys(p[:2] for p in self._places if p in self.cells))

    def find(self, problem: Problem, label: str) -> Cell | None:
        return self.cells.get((*problem, label))

    def table(self, caption: str, header: Sequence[str], lines: Iterable[Sequence[str]]) -> None:
        """A table, without the rows and columns that hold only gaps."""
        if not (filled := [line for line in lines if set(line[1:]) - {GAP}]):
            return
        kept = [set(column) != {GAP} for column in zip(*filled, strict=True)]
        body = [[markup.Cell(text) for text in itertools.compress(line, kept)] for line in filled]
        table = markup.ReportTable(caption, list(itertools.compress(header, kept)), body)
        self._parts.append(markup.as_markdown(table))

    def rows(self) -> list[wording.Row]:
        """The cells in the form that charts read."""
        return [
            cell | {"accuracy": mean(cell), "accuracy_std": deviation(cell), "labelled_rows": True}
            for cell in self.cells.values()
            if not cell["error"]
        ]

    def figure(self, caption: str, found: Iterable[charts.Chart]) -> None:
        """The panels of `found` as one figure, if there are any."""
        if panels := [panel for chart in found for panel in chart.panels]:
            panels.sort(key=lambda panel: panel.title)
            suffix = f"_{len(self.figures) + 1}" if self.figures else ""
            name = f"{self.name}{suffix}.png"
            self.figures[name] = charts.Chart(name, caption, panels)
            self._parts += [f"![{caption}](figures/{name})", caption]

    def markdown(self) -> str:
        if not self.cells:
            return f"Not run. The command is `python -m experiments.{self.name}`."
        notes = list(self._provenance())
        if missing := set(self._places) - set(self.cells):
            notes.append(f"Not run: {self._named(missing)}.")
        return "\n\n".join([*self._parts, "\n".join(f"- {note}" for note in notes)])

    def _provenance(self) -> Iterator[str]:
        """A line for the way in which most cells were measured, then one for each exception."""
        ways: dict[tuple[str, str], list[Place]] = {}
        for place in filter(self.cells.__contains__, self._places):
            cell = self.cells[place]
            command = _FLAGS_OF_A_PART.sub("", cell["command"])
            ways.setdefault(("; ".join(cell["reduced"]), command), []).append(place)
        commonest_first = sorted(ways.items(), key=lambda item: -len(item[1]))
        for index, ((reduced, command), places) in enumerate(commonest_first):
            scope = f"Except for {self._named(places)}. " if index else ""
            protocol = f"Reduced ({reduced})" if reduced else "Full protocol"
            where = markup.markdown_text(measured_on([self.cells[place] for place in places]))
            yield f"{scope}{markup.markdown_text(protocol)}: `{command}` on {where}."

    def _named(self, chosen: Collection[Place]) -> str:
        """Such as "rc, cc on lost, mnist (pair:0.2)". Flips are named only where they differ."""
        by_set: dict[str, dict[str | None, list[Place]]] = {}
        for place in self._places:
            by_set.setdefault(place[0], {}).setdefault(place[1], []).append(place)
        by_methods: dict[str, list[str]] = {}
        for dataset, by_flip in by_set.items():
            methods = {
                f"{dataset} ({flip or 'no flip'})": _methods(its, chosen)
                for flip, its in by_flip.items()
            }
            if len(distinct := set(methods.values())) == 1:
                methods = {dataset: distinct.pop()}
            for where, names in methods.items():
                by_methods.setdefault(names, []).append(where)
        parts = (f"{names} on {', '.join(sets)}" for names, sets in by_methods.items() if names)
        return markup.markdown_text("; ".join(parts))


def _methods(places: Sequence[Place], chosen: Collection[Place]) -> str:
    labels = [place[2] for place in places if place in chosen]
    return "all methods" if len(labels) == len(places) else ", ".join(labels)


def _planned(studies: Sequence[Study]) -> Iterator[Place]:
    for study in studies:
        points = [
            f" ({key}={show(value)})" for key, values in study.vary.items() for value in values
        ]
        methods = [*study.methods, *study.shared]
        labels = [method + point for method in methods for point in points or [""]]
        yield from itertools.product(study.datasets, study.flips or [None], labels)
