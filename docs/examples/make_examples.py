"""Write the made-up tables of docs/guide.md beside this file.

The true species are known here, so they stand in for the expert who fills in a review sheet.
"""

import csv
from pathlib import Path

import numpy as np

from pll_jax.cli import main

FOLDER = Path(__file__).parent
HEADER = ["leaf_id", "site", "length_mm", "width_mm", "stalk_mm", "species", "verified"]
MEANS = {"beech": (72, 45, 11), "elm": (98, 54, 5), "hazel": (90, 72, 12), "lime": (70, 64, 30)}
SITES = ("hedge", "park", "wood")


def leaves(count: int, first_id: int, rng: np.random.Generator) -> tuple[list[list], dict]:
    rows, truth = [], {}
    for number in range(first_id, first_id + count):
        name, other = rng.permutation(list(MEANS))[:2]
        sizes = (MEANS[name] * rng.lognormal(0, (0.1, 0.1, 0.25))).round(1).tolist()
        cells = (name, " or ".join(sorted((name, other))), f"not {other}", "?")
        cell = rng.choice(cells, p=(0.25, 0.5, 0.15, 0.1))
        if number % 40 == 7:
            sizes[2] = ""
        leaf = f"{number:03}"
        rows.append([leaf, rng.choice(SITES), *sizes, cell, name if number % 10 == 0 else ""])
        truth[leaf] = name
    return rows, truth


def write(name: str, rows: list[list]) -> None:
    with (FOLDER / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    rows, truth = leaves(120, 1, rng)
    write("leaves.csv", [HEADER, *rows])
    write("new_leaves.csv", [row[:5] for row in [HEADER, *leaves(5, 121, rng)[0]]])

    sheet = FOLDER / "reviewed.csv"
    flags = ["--missing", "median", "--method", "pp-pll", "--review", "15", "-o", str(sheet)]
    main(["disambiguate", str(FOLDER / "leaves.csv"), *flags])
    header, *entries = csv.reader(sheet.read_text().splitlines())
    write(sheet.name, [header, *([*entry[:-1], truth[entry[0]]] for entry in entries)])
