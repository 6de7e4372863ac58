"""A folder's rows, sorted into sections within which they may stand side by side."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from pll_jax import _checks
from pll_jax.errors import InputError, Option, unknown_name
from pll_jax.metrics import statistics
from pll_jax.reporting import wording
from pll_jax.reporting.wording import Row

Key = TypeVar("Key", bound=Hashable)

_PROTOCOLS = {
    "cv10": "Ten-fold cross-validation",
    "cv5": "Five-fold cross-validation",
    "half10": "Ten random 50/50 splits",
    "test": "The data's own test split",
}


@dataclasses.dataclass(frozen=True)
class Section:
    """The rows of one protocol, selection rule and seed."""

    title: str
    rows: list[Row]
    against: str  # The label that the others are tested against.
    test: str

    def reference(self, row: Row) -> Row | None:
        """The row of `against` on the same data set and flip."""
        wanted = (*problem(row), self.against)
        return next((r for r in self.rows if (*problem(r), r["label"]) == wanted), None)

    def judged_by(self, metric: str) -> list[list[Row]]:
        """The rows of each problem whose main metric this is."""
        problems = grouped(self.rows, problem).values()
        return [rows for rows in problems if metric in map(wording.main_metric, rows)]

    def verdict(self, row: Row, metric: str) -> statistics.Verdict | None:
        """How `against` fares against `row`, if both saw the same data, splits and seeds."""
        return self._verdicts.get((problem(row), metric), {}).get(row["label"])

    @functools.cached_property
    def _verdicts(self) -> dict[Hashable, dict[str, statistics.Verdict | None]]:
        return {
            (key, metric): verdicts_against(reference, rows, metric, self.test)
            for key, rows in grouped(self.rows, problem).items()
            if (reference := self.reference(rows[0]))
            for metric in wording.METRICS  # Only the usual scores are tested.
        }


def verdicts_against(
    reference: Row, rows: list[Row], metric: str, test: str
) -> dict[str, statistics.Verdict | None]:
    """By label, for the other `rows` that saw the same data, splits and seeds as `reference`."""
    paired = {
        row["label"]: row["scores"][metric]
        for row in rows
        if row is not reference and row["pairing"] == reference["pairing"]
    }
    scores, overlap = reference["scores"][metric], reference["test_to_train"]
    found = statistics.verdicts(scores, list(paired.values()), test=test, test_to_train=overlap)
    return dict(zip(paired, found, strict=True))


def problem(row: Row) -> tuple[str, str | None]:
    return row["dataset"], row["flip"]


def grouped(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    """The rows with each key, in order of first appearance."""
    groups: dict[Key, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def sections(rows: list[Row], against: str | None, test: str | None) -> list[Section]:
    """Where `against` or `test` is None, a section takes what `compare` was last given."""
    if test is not None:
        test = _checks.convert("test", test, _checks.one_of("test", statistics.TESTS))
    if against is not None and all(against not in (r["label"], r["method"]) for r in rows):
        labels = dict.fromkeys(row["label"] for row in rows)
        raise unknown_name("method in this folder", against, labels)
    groups = grouped(rows, lambda row: (row["protocol"], row["select"], row["seed"]))
    several_seeds = len({seed for *_, seed in groups}) > 1
    result = []
    for (protocol, select, seed), group in groups.items():
        title = f"{_PROTOCOLS.get(protocol, protocol)}, selected by {select}"
        if several_seeds:
            title += f", seed {seed}"
        tested = next((row for row in reversed(group) if "against" in row), {})
        first = next((row for row in group if not row["error"]), group[0])
        name = against or tested.get("against") or first["label"]
        label = label_of(name, group) or name
        result.append(Section(title, group, label, test or tested.get("test", "paired")))
    return result


def label_of(name: str, rows: list[Row]) -> str | None:
    """`name` if it is a row's label, or else the one label of that method, if it has any."""
    if any(row["label"] == name for row in rows):
        return name
    labels = list(dict.fromkeys(row["label"] for row in rows if row["method"] == name))
    if len(labels) > 1:
        raise InputError(
            f"{name} has several rows: {', '.join(map(repr, labels))}. Name one, as in ",
            Option("against", labels[0]),
            ".",
        )
    return labels[0] if labels else None
