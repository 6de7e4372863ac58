"""Write the made-up tables of the manual beside this file.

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
SKILLS = {"voter 1": 0.9, "voter 2": 0.7, "voter 3": 0.6, "voter 4": 0.1}
SHAPES = {"beech": "oval", "elm": "oval", "hazel": "round", "lime": "round"}
TRAITS = {
    "beech": ("wavy edge", "glossy", "smooth bark"),
    "elm": ("lopsided base", "rough", "toothed edge"),
    "hazel": ("downy", "pointed tip", "toothed edge"),
    "lime": ("heart-shaped", "sticky", "pointed tip"),
}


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


def sized(count: int, rng: np.random.Generator) -> list[tuple[int, str, list[float]]]:
    names = rng.choice(list(MEANS), count).tolist()
    sizes = [(MEANS[name] * rng.lognormal(0, (0.1, 0.1, 0.25))).round(1).tolist() for name in names]
    return list(zip(range(1, count + 1), names, sizes, strict=True))


def write_votes(rng: np.random.Generator) -> None:
    specimens = sized(80, rng)
    write("specimens.csv", [["id", *HEADER[2:5]], *([i, *sizes] for i, _, sizes in specimens)])
    votes = [
        [number, voter, name if rng.random() < skill else rng.choice(list(MEANS))]
        for number, name, _ in specimens
        for voter, skill in SKILLS.items()
        if rng.random() < 0.8
    ]
    write("votes.csv", [["id", "voter", "label"], *votes])


def write_coarse_names(rng: np.random.Generator) -> None:
    write(
        "shapes.csv",
        [["shape", "species"], *sorted(map(list, zip(SHAPES.values(), SHAPES, strict=True)))],
    )
    rows = [[*sizes, name if i % 3 == 0 else SHAPES[name]] for i, name, sizes in sized(90, rng)]
    write("coarse.csv", [HEADER[2:6], *rows])


def write_notes(rng: np.random.Generator) -> None:
    rows = []
    for _ in range(60):
        name, other = rng.permutation(list(MEANS))[:2]
        note = f"{' and '.join(rng.permutation(TRAITS[name])[:2])}, found in a {rng.choice(SITES)}"
        rows.append([note, name if rng.random() < 0.4 else " or ".join(sorted((name, other)))])
    write("notes.csv", [["note", "species"], *rows])


def write(name: str, rows: list[list]) -> None:
    with (FOLDER / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    rows, truth = leaves(120, 1, rng)
    write("leaves.csv", [HEADER, *rows])
    write("new_leaves.csv", [row[:5] for row in [HEADER, *leaves(5, 121, rng)[0]]])
    write_votes(rng)
    write_coarse_names(rng)
    write_notes(rng)

    sheet = FOLDER / "reviewed.csv"
    flags = ["--missing", "median", "--method", "pp-pll", "--review", "15", "-o", str(sheet)]
    main(["disambiguate", str(FOLDER / "leaves.csv"), *flags])
    header, *entries = csv.reader(sheet.read_text().splitlines())
    write(sheet.name, [header, *([*entry[:-1], truth[entry[0]]] for entry in entries)])
