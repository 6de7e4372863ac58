"""How every table and figure names a metric, writes a score and explains its marks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pll_jax.metrics import registry
from pll_jax.metrics.statistics import LEVEL, TESTS, Friedman, Verdict

Row = dict[str, Any]

MARKS = {"win": "●", "loss": "○"}
METRICS = {
    "accuracy": "accuracy",
    "accuracy_with_candidates": "accuracy with candidates",
    "disambiguation_accuracy": "disambiguation accuracy",
    "covering_rate": "covering rate",
}
MAIN_METRICS = ("accuracy", "covering_rate")
UPPER_BOUND = "The covering rate is an upper bound on accuracy."


def trusts_sets(rows: Iterable[Row]) -> bool:
    return not any(row.get("wrong_sets") for row in rows)


def percent(mean: float | None, deviation: float | None = None, *, digits: int = 1) -> str:
    if mean is None:
        return "-"
    spread = "" if deviation is None else f" ± {100 * deviation:.{digits}f}"
    return f"{100 * mean:.{digits}f}{spread}"


def metrics_of(rows: Iterable[Row]) -> list[str]:
    """The further metrics that were asked for."""
    return list(dict.fromkeys(name for row in rows for name in row.get("metrics", ())))


def kind_of(name: str) -> registry.Metric:
    """Of a user's function, nothing is known."""
    return registry.METRICS.get(name, registry.Metric(name, is_share=name in METRICS))


def score(row: Row, metric: str, *, digits: int = 1, spread: bool = True) -> str:
    """A row's mean and deviation: a share in percent, and anything else as it is."""
    mean, deviation = row.get(metric), row.get(f"{metric}_std") if spread else None
    if mean is None or kind_of(metric).is_share:
        return percent(mean, deviation, digits=digits)
    return f"{mean:.4g}" + ("" if deviation is None else f" ± {deviation:.2g}")


def show(value: Any) -> str:
    """A setting's value as the command line takes it."""
    if isinstance(value, list | tuple):
        return "x".join(map(show, value))
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def one_line(text: str) -> str:
    """`text` with a space for each line break or control character."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def problem_name(row: Row) -> str:
    return f"{row['dataset']}, {row['flip']}" if row["flip"] else row["dataset"]


def main_metric(row: Row) -> str:
    """What a row is judged by: the covering rate only where no true label is known."""
    return "accuracy" if row["labelled_rows"] else "covering_rate"


def repeats(row: Row) -> str:
    """What a deviation or a test is over."""
    return "seeds" if row["protocol"] == "test" else "splits"


def marks_note(against: str, test: str) -> str:
    return (
        f"{MARKS['win']} {against} is better, {MARKS['loss']} worse ({TESTS[test]} at {LEVEL:.0%})."
    )


def p_value(result: Verdict | Friedman | None) -> str:
    """To two significant digits, or to more where those would round it to the level."""
    if result is None:
        return "-"
    text = f"{result.p_value:#.2g}"
    return f"{result.p_value:.4g}" if float(text) == LEVEL else text


def tally(verdicts: Iterable[Verdict | None]) -> str:
    """Win/tie/loss counts."""
    outcomes = [verdict.outcome for verdict in verdicts if verdict]
    return "/".join(str(outcomes.count(outcome)) for outcome in ("win", "tie", "loss"))


def failure(row: Row) -> str | None:
    if row["error"]:
        return f"no result. {row['error']}"
    return f"{row['failed_runs']} of {row['runs']} runs failed." if row["failed_runs"] else None
