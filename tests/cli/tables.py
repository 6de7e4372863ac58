"""A small made-up table, and running commands on it. Every test uses its shape: little compiles."""

import csv
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pll_jax.cli import main

CLASSES = ("cat", "fox", "lynx")
ROWS = 45
TRUTH = np.arange(ROWS) % 3
KNN = ("--method", "pl-knn", "--set", "scaling=standard", "--set", "k=5")


def features(spread=0.15):
    return (np.eye(3)[TRUTH] + np.random.default_rng(0).normal(0, spread, (ROWS, 3))).round(3)


def table(spread=0.15):
    """The first 15 rows have one candidate; the others also have one of the two wrong classes."""
    rows = []
    for row, (label, (a, b, c)) in enumerate(zip(TRUTH, features(spread).tolist(), strict=True)):
        names = sorted({label, label if row < 15 else (label + 1 + row // 3 % 2) % 3})
        cell = " or ".join(CLASSES[each] for each in names)
        rows.append({"id": f"{row + 1:03}", "a": a, "b": b, "c": c, "species": cell})
    return rows


def write(path, rows, **options):
    with Path(path).open("w", newline="", encoding=options.pop("encoding", "utf-8")) as file:
        writer = csv.DictWriter(file, list(rows[0]), **options)
        writer.writeheader()
        writer.writerows(rows)
    return path


def parse(text, **options):
    return list(csv.DictReader(io.StringIO(text), **options))


def column(rows, name):
    return [row[name] for row in rows]


def without(rows, *names):
    return [{key: value for key, value in row.items() if key not in names} for row in rows]


class Result(NamedTuple):
    status: int
    out: str
    err: str


def run(capsys, *arguments, status=0):
    result = Result(main(list(map(str, arguments))), *capsys.readouterr())
    assert result.status == status, result.err
    return result


def figure(text, name):
    """The hits and rows on the line of a report that begins with `name`."""
    (line,) = (line for line in text.splitlines() if line.startswith(f"{name}  "))
    hits, _, rows = line.partition("%")[2].split()[:3]
    return int(hits), int(rows)
