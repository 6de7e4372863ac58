"""What the docs say of each benchmark, made from its stored figures."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from experiments import _summaries
from experiments._summaries import Cell
from pll_jax.reporting import markup

_NOT_FIGURES = ("case", "command", "hardware", "versions")
_FEW_FRESH_ROWS = ("ecoli", "glass", "anuran")


def lines_of(name: str, summaries: Path) -> list[Cell]:
    return _summaries.read(summaries / f"{name}.json")


def mean_of(lines: Iterable[Cell], key: str) -> float | None:
    values = [line[key] for line in lines if line[key] is not None]
    return statistics.fmean(values) if values else None


def time_ratios(lines: Sequence[Cell]) -> list[float]:
    return [line["auto, s"] / line["baselines, s"] for line in lines]


def provenance(lines: Sequence[Cell]) -> str:
    """A line for each machine, with the commands that ran there."""
    notes = []
    for machine in dict.fromkeys(line["hardware"] for line in lines):
        its = [line for line in lines if line["hardware"] == machine]
        commands = ", ".join(dict.fromkeys(f"`{line['command']}`" for line in its))
        notes.append(f"- {commands} on {markup.markdown_text(_summaries.measured_on(its))}.")
    return "\n".join(notes)


def _table(
    lines: Sequence[Cell], formats: Mapping[str, str] | None = None, omit: Sequence[str] = ()
) -> str:
    """A row for each line. Numbers have one decimal, unless `formats` has their column."""

    def shown(key: str, value: Any) -> markup.Cell:
        spec = (formats or {}).get(key, "z.1f") if isinstance(value, float) else ""
        return markup.Cell("" if value is None else format(value, spec))

    keys = ["case", *(key for key in lines[0] if key not in (*_NOT_FIGURES, *omit))]
    header = ["", *(key.replace("_", " ") for key in keys[1:])]
    body = [[shown(key, line[key]) for key in keys] for line in lines]
    return markup.as_markdown(markup.ReportTable("", header, body))


def _plain(formats: Mapping[str, str] | None = None) -> Callable[[list[Cell]], list[str]]:
    return lambda lines: [_table(lines, formats)]


def _tables(lines: list[Cell]) -> list[str]:
    worst, ratios = min(lines, key=lambda line: line["lead"]), time_ratios(lines)
    others = [line for line in lines if not line["designed on"]]
    bias = statistics.fmean(line["printed"] - line["auto"] for line in lines)
    return [
        _table(lines, omit=("holds", "error", "designed on")),
        f"The mean lead is {mean_of(lines, 'lead'):.1f} points, and "
        f"{mean_of(others, 'lead'):.1f} on the {len(others)} problems that `auto` was not designed "
        f"on. The worst is {worst['lead']:.1f} ({worst['case']}). `auto` takes "
        f"{statistics.median(ratios):.1f} times the baselines' time at the median, and "
        f"{max(ratios):.1f} at most.",
        f"The printed accuracy less the fresh one is {bias:+z.1f} points on average, and "
        f"{mean_of(lines, 'error'):.1f} without the sign. Its 95% interval holds the fresh one on "
        f"{sum(line['holds'] for line in lines):.0f} of the {len(lines)} problems.",
    ]


def _confidence(lines: list[Cell]) -> list[str]:
    def means(case: str, group: list[Cell]) -> Cell:
        keys = (key for key in group[0] if key not in _NOT_FIGURES)
        return {"case": case.format(len(group))} | {key: mean_of(group, key) for key in keys}

    real = [line for line in lines if line["case"].endswith("real")]
    tables = [line for line in lines if line not in real]
    few = [line for line in tables if line["case"].startswith(_FEW_FRESH_ROWS)]
    shown = [
        means("all {} problems of the tables", tables),
        means("the {} of ecoli, glass and anuran", few),
        means("the other {}", [line for line in tables if line not in few]),
        *(line for line in tables if (sure := line["right above 0.9"]) is not None and sure < 90),
        *real,
    ]
    return [_table(shown, {"size": ".2f", "plain size": ".2f"}, omit=("accuracy", "review"))]


def crowds(lines: list[Cell]) -> list[Cell]:
    """Without the other forms of a crowd's answers."""
    return [line for line in lines if ":" not in line["case"]]


def _lead(lines: list[Cell], over: str) -> str:
    worst = min(lines, key=lambda line: line["lead"])
    return (
        f"Over the {len(lines)} {over}, the mean lead is {mean_of(lines, 'lead'):.1f} points, and "
        f"the worst {worst['lead']:z.1f} ({worst['case']})."
    )


def _rules(lines: list[Cell]) -> list[str]:
    others = " and ".join(line["case"] for line in lines if not line["designed on"])
    summary = f"{_lead(lines, 'sets')} All but {others} were in view when it was designed."
    return [_table(lines, omit=["designed on"]), summary]


def _sweeps(lines: list[Cell]) -> list[str]:
    formats = dict.fromkeys(("warm, s", "best PyTorch, s", "lead"), ".2f")
    formats |= dict.fromkeys(("peak, GFLOP/s", "% of peak"), ",.0f")
    return [_table(sorted(lines, key=lambda line: line["case"].startswith("gpu")), formats)]


def _growth(lines: list[Cell]) -> list[str]:
    by_size: dict[str, Cell] = {}
    for line in lines:
        method, size = line["case"].split(", ", 1)
        cost = f"{line['seconds']:.0f} s, {line['gigabytes']:.1f} GB"
        by_size.setdefault(size, {"case": size})[method] = cost
    return [_table(list(by_size.values()))]


# Each gives the paragraphs for a summary's lines.
WRITERS: dict[str, Callable[[list[Cell]], list[str]]] = {
    "tables": _tables,
    "confidence": _confidence,
    "crowd": lambda lines: [_table(lines), _lead(crowds(lines), "crowds")],
    "made_up_crowds": lambda lines: [_table(lines), _lead(lines, "kinds")],
    "mixed_crowds": _plain(),
    "rules": _rules,
    "sweeps": _sweeps,
    "growth": _growth,
    "convnet": _plain({"ratio": ".2f"}),
    "views": _plain({"JAX, ms": ".2f"}),
    "race": _plain({"speed-up": ".2f"}),
    "pp_pll_speed": _plain({"speed-up": ".2f"}),
    "pp_pll_scale": _plain({"recall": ".2f"}),
    **dict.fromkeys(("taxonomy", "sparse_text", "wrong_shares", "wrong_digits"), _plain()),
    **dict.fromkeys(("noise", "wrong_sets", "long_tail", "dictionary_sets"), _plain()),
    "serving": _plain({"largest difference": ".0e", "onnxruntime, ms": ".2f", "time ratio": ".2f"}),
    "mapped_images": _plain({"own peak, GB": ".2f"}),
    **dict.fromkeys(("image_memory", "reading", "refit", "budget"), _plain()),
    "waiting": _plain(dict.fromkeys(("seconds", "last release, s", "speed-up"), ".2f")),
    "encoders": _plain({"least cosine": ".5f"}),
}


def markdown(name: str, summaries: Path) -> str:
    lines = lines_of(name, summaries)
    return "\n\n".join([*WRITERS[name](lines), provenance(lines)]) if lines else "Not measured."
