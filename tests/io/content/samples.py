"""Made-up texts and pictures of three classes, and tables of them."""

import numpy as np
from PIL import Image

from tests.io.helpers import as_csv

WORDS = {
    "food": ["soup", "bread", "cheese", "dinner", "recipe"],
    "sport": ["goal", "referee", "tennis", "stadium", "coach"],
    "weather": ["rain", "storm", "cloudy", "frost", "sunshine"],
}
COLOURS = {"food": (200, 40, 40), "sport": (40, 200, 40), "weather": (40, 40, 200)}
FILLERS = ["the", "was", "today", "really", "we", "saw", "some", "again", "quite", "late"]


def labelled(rows):
    """True labels, and sets of which every fourth has a second class."""
    labels = [[*WORDS][row % 3] for row in range(rows)]
    sets = [[x] if row % 4 else [x, labels[row - 1 - row % 8 // 4]] for row, x in enumerate(labels)]
    return labels, [sorted({*each}) for each in sets]


def texts(labels, seed=0):
    rng = np.random.default_rng(seed)

    def clause(label):
        return " ".join([*rng.choice(FILLERS, 3), rng.choice(WORDS[label])])

    return [f"{clause(label)}, {clause(label)}." for label in labels]


def pictures(folder, labels, seed=0):
    """Their paths from `folder`."""
    rng, names = np.random.default_rng(seed), [f"pics/{seed}-{i}.png" for i in range(len(labels))]
    (folder / "pics").mkdir(exist_ok=True)
    for name, label in zip(names, labels, strict=True):
        noise = rng.integers(-40, 40, (*rng.integers(20, 60, 2), 3))
        Image.fromarray((noise + COLOURS[label]).astype(np.uint8)).save(folder / name)
    return names


def table(path, sets=None, **columns):
    columns |= {"candidates": ["|".join(each) for each in sets]} if sets else {}
    path.write_text(as_csv(columns), "utf-8")
    return path
