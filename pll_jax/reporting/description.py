"""What `pll-jax info` says of a data set, and the warnings that the training commands repeat."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pll_jax.data.ambiguity import ambiguity_degree
from pll_jax.data.dataset import UNKNOWN, Dataset
from pll_jax.data.diagnostics import Diagnosis, diagnose
from pll_jax.errors import warn
from pll_jax.io.messages import counted, listed, quoted, spelt_out
from pll_jax.io.source import Source

_MOST_WARNINGS = 3  # Of each kind.
_MOST_SIZES = 12
_MOST_CLASSES = 30


def describe(source: Source) -> dict[str, Any]:
    """The facts, as plain JSON values."""
    data, names = source.data, source.data.classes
    sizes, diagnosis = data.candidates.sum(axis=1), diagnose(data.candidates)
    are_sets_sound = data.has_labels and not (data.votes or data.has_wrong_sets)
    degree = ambiguity_degree(data) if are_sets_sound else None
    return {
        "name": data.name,
        "examples": len(data),
        "features": data.num_features,
        "classes": data.num_classes,
        "mean_candidates": data.mean_candidates,
        "has_labels": data.has_labels,
        "labelled_rows": int((data.labels != UNKNOWN).sum()),
        "dropped_rows": int((~source.kept).sum()),
        "test_examples": None if data.test is None else len(data.test),
        "groups": None if data.groups is None else len(np.unique(data.groups)),
        "votes": data.votes and round(data.votes.tally.sum()),
        "voters": data.votes and len([*filter(None, data.votes.names)]),
        "class_names": list(names),
        "candidate_counts": data.candidates.sum(axis=0).tolist(),
        "alone_counts": data.candidates[sizes == 1].sum(axis=0).tolist(),
        "set_sizes": {str(size): int(n) for size, n in enumerate(np.bincount(sizes)) if n},
        "confusions": [
            {"classes": [names[first], names[second]], "rows": rows}
            for first, second, rows in diagnosis.confusions
        ],
        "never_alone": [names[each] for each in diagnosis.never_alone],
        "always_together": [[names[each] for each in g] for g in diagnosis.always_together],
        "ambiguity_degree": degree,
        "error_factor": None if degree is None or degree == 1 else 1 / (1 - degree),
        "detected": source.notes,
    }


def as_text(facts: dict[str, Any]) -> str:
    """The result of `describe`, for a terminal."""
    checked = facts["labelled_rows"]
    lines = [
        f"{spelt_out(facts['name'])}: {counted(facts['examples'], 'example')}, "
        f"{counted(facts['features'], 'feature')}, {facts['classes']:,} classes, "
        f"{facts['mean_candidates']:.2f} candidates per example.",
        f"True labels: {counted(checked, 'row') if checked else 'none'}.",
    ]
    if facts["test_examples"]:
        lines.append(f"Its own test split has {counted(facts['test_examples'], 'more example')}.")
    if facts["votes"]:
        by = f", from {counted(facts['voters'], 'voter')}" * bool(facts["voters"])
        lines.append(
            f"The candidates are the classes that got a vote: {facts['votes']:,} in all{by}."
        )
    if facts["groups"]:
        lines.append(f"The rows form {counted(facts['groups'], 'group')}.")
    if facts["ambiguity_degree"] is not None and facts["mean_candidates"] > 1:
        factor = facts["error_factor"]
        lines.append(
            f"Ambiguity degree, estimated from them: {facts['ambiguity_degree']:.2f}. "
            + (
                f"If so, the error is at most {factor:.2f} x (1 - covering rate)."
                if factor
                else "If so, the covering rate sets no limit on the error."
            )
        )
    sizes = [
        (f"{size} (every class)" if int(size) == facts["classes"] else size, rows)
        for size, rows in facts["set_sizes"].items()
    ]
    classes = zip(
        facts["class_names"], facts["candidate_counts"], facts["alone_counts"], strict=True
    )
    pairs = [(" / ".join(map(str, each["classes"])), each["rows"]) for each in facts["confusions"]]
    lines += _table(("set size", "rows"), sizes, _MOST_SIZES)
    lines += _table(("class", "candidate", "alone"), list(classes), _MOST_CLASSES)
    lines += _table(("most often confused", "rows"), pairs, len(pairs))
    return "\n".join(lines)


def warn_of_separation(data: Dataset, **left_out: Any) -> None:
    """Warn of the classes that the sets cannot tell apart."""
    diagnosis = diagnose(data.candidates)._replace(**left_out)
    for message in separation_warnings(diagnosis, data.classes):
        warn(f"{data.name}: {message}")


def separation_warnings(diagnosis: Diagnosis, classes: Sequence[Any]) -> list[str]:
    """A sentence or two for each way in which the sets fail to tell classes apart."""

    def named(numbers: Iterable[int]) -> str:
        return listed(classes[number] for number in numbers)

    if len(diagnosis.absent) == len(classes):
        return ["Every row allows every class, so there is nothing to learn. Label some rows."]
    groups = diagnosis.always_together[:_MOST_WARNINGS]
    told = {each for group in groups for each in group}
    beside = [pair for pair in diagnosis.only_beside.items() if pair[0] not in told]
    beside = beside[:_MOST_WARNINGS]
    messages = [
        f"The classes {named(group)} are always together, so the labels cannot separate them, "
        "whatever the covering rate says. Check some rows of each, or merge them."
        for group in groups
    ] + [
        f"The class {quoted(classes[each])} is never seen alone, and only ever beside "
        f"{quoted(classes[other])}. The labels cannot separate the two, whatever the covering rate "
        f"says. Check some rows of {quoted(classes[each])}."
        for each, other in beside
    ]
    told |= {each for each, _ in beside}
    if rest := [each for each in diagnosis.never_alone if each not in told]:
        messages.append(
            f"Never seen alone: {named(rest)}. Such a class is learnt only from how its sets "
            "differ, so check some of its rows."
        )
    if diagnosis.absent:
        messages.append(
            f"In no set that rules out anything: {named(diagnosis.absent)}. Such a class cannot "
            "be learnt without rows of its own."
        )
    return messages


def text_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[str]:
    """Lines with a name on the left, and then counts or other figures."""
    cells = [
        header,
        *(
            [spelt_out(name), *(f"{x:,}" if type(x) is int else x for x in rest)]
            for name, *rest in rows
        ),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
        for name, *rest in cells
    ]


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]], most: int) -> list[str]:
    more = [f"and {len(rows) - most:,} more (see --json)"] * (len(rows) > most)
    return ["", *text_table(header, rows[:most]), *more] if rows else []
