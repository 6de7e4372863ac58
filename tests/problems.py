"""Small made-up problems. Tests share their shapes, so that little has to compile."""

import numpy as np

from pll_jax import Dataset


def blobs(rows=90, features=5, classes=4, *, rate=0.3, spread=1.0, seed=0):
    """Well separated classes, where each wrong label is a candidate with probability `rate`."""
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    centres = 4 * np.eye(classes, features)
    candidates = np.eye(classes, dtype=bool)[labels] | (rng.random((rows, classes)) < rate)
    x = centres[labels] + spread * rng.normal(size=(rows, features))
    return Dataset(x, candidates, labels, name="blobs")


def without_timing(rows):
    """Result rows, less what differs between two runs of one study."""
    return [{key: value for key, value in row.items() if key != "seconds"} for row in rows]


class Indexed:
    """A source with nothing but a length and an index. It counts the rows that it gives."""

    def __init__(self, rows):
        self._rows, self.reads = rows, 0

    def __len__(self):
        return len(self._rows)

    def __getitem__(self, number):
        assert type(number) is int
        self.reads += 1
        return self._rows[number]
