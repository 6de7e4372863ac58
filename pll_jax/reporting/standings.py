"""How the methods stand over all data sets: their ranks, and the tests of Demšar (2006)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from pll_jax.io.messages import counted
from pll_jax.metrics import statistics
from pll_jax.reporting import wording
from pll_jax.reporting.markup import Cell, ReportTable
from pll_jax.reporting.sections import Section, grouped
from pll_jax.reporting.wording import Row


class RankDiagram(NamedTuple):
    """A critical-difference diagram."""

    name: str
    caption: str
    ranks: dict[str, float]  # By label, best first.
    critical_difference: float

    @property
    def cliques(self) -> list[tuple[float, float]]:
        """The first and last rank of each largest group in which no two methods differ."""
        ranks, reach = list(self.ranks.values()), self.critical_difference
        firsts: dict[int, int] = {}
        for first, rank in enumerate(ranks):
            firsts.setdefault(sum(other - rank < reach for other in ranks) - 1, first)
        return [(ranks[first], ranks[last]) for last, first in firsts.items() if first < last]


def standings(section: Section, metric: str) -> ReportTable | None:
    """A line for each method, if there is anything to compare."""
    problems = section.judged_by(metric)
    by_label = grouped((row for rows in problems for row in rows), lambda row: row["label"])
    if len(by_label) < 2:
        return None
    models = (dict.fromkeys(row["model"] for row in rows) for rows in by_label.values())
    columns = {"model": ["/".join(names) for names in models]}
    sentences = [f"Standings by {wording.METRICS[metric]}. {section.title}."]

    if means := _comparable_means(problems, metric):
        ranks = statistics.mean_ranks(list(means.values()))
        columns["mean rank"] = [f"{rank:.2f}" for rank in ranks]
        over = _extent(means, problems)
        sentences.append(f"Rank 1 is best, and a failure is last; the mean is over {over}.")
        if friedman := statistics.friedman(list(means.values())):
            sentences.append(_friedman_sentence(friedman))

    outcomes = [[section.verdict(row, metric) for row in rows] for rows in by_label.values()]
    if any(map(any, outcomes)):
        columns["win/tie/loss"] = [wording.tally(its) if any(its) else "-" for its in outcomes]
        sentences.append(
            f"The counts are those of {section.against} against each method "
            f"({statistics.TESTS[section.test]} at {statistics.LEVEL:.0%})."
        )
    if any((verdicts := _verdicts_over_problems(means, section.against)).values()):
        columns["p"] = [wording.p_value(verdicts.get(label)) for label in by_label]
        sentences.append(
            f"p is that of {section.against} against each method over the ranked problems "
            f"({statistics.TESTS['wilcoxon']})."
        )
    if len(columns) == 1:
        return None
    lines = [list(map(Cell, line)) for line in zip(by_label, *columns.values(), strict=True)]
    return ReportTable(" ".join(sentences), ["method", *columns], lines, text_columns=2)


def rank_diagrams(section: Section) -> Iterator[RankDiagram]:
    for metric in wording.MAIN_METRICS:
        means = _comparable_means(problems := section.judged_by(metric), metric)
        if means and (friedman := statistics.friedman(list(means.values()))):
            ranks = zip(means, statistics.mean_ranks(list(means.values())), strict=True)
            caption = (
                f"Mean ranks by {wording.METRICS[metric]} over {_extent(means, problems)}. "
                f"{_friedman_sentence(friedman)} A bar joins methods that are closer than that."
            )
            in_order = dict(sorted(ranks, key=lambda each: each[1]))
            yield RankDiagram(f"ranks-{metric}", caption, in_order, friedman.critical_difference)


def _comparable_means(problems: list[list[Row]], metric: str) -> dict[str, statistics.Scores]:
    """Each label's scores. A method that is absent from a problem would flatter the others."""
    labels = dict.fromkeys(row["label"] for rows in problems for row in rows)
    alike = [
        {row["label"]: row[metric] for row in rows}
        for rows in problems
        if len(rows) == len(labels) and len({row["pairing"] for row in rows}) == 1
    ]
    return {label: [scores[label] for scores in alike] for label in labels if alike}


def _verdicts_over_problems(
    means: dict[str, statistics.Scores], against: str
) -> dict[str, statistics.Verdict | None]:
    if against not in means:
        return {}
    others = {label: scores for label, scores in means.items() if label != against}
    verdicts = statistics.verdicts(means[against], list(others.values()), test="wilcoxon")
    return dict(zip(others, verdicts, strict=True))


def _extent(means: dict[str, statistics.Scores], problems: list[list[Row]]) -> str:
    ranked, whole = len(next(iter(means.values()))), counted(len(problems), "problem")
    if ranked == len(problems):
        return whole
    return f"the {ranked} of {whole} on which every method saw the same splits"


def _friedman_sentence(friedman: statistics.Friedman) -> str:
    finding = "a" if friedman.p_value < statistics.LEVEL else "no"
    return (
        f"Friedman's test finds {finding} difference in rank (p = {wording.p_value(friedman)}), "
        f"and Nemenyi's critical difference at {statistics.LEVEL:.0%} is "
        f"{friedman.critical_difference:.2f}."
    )
