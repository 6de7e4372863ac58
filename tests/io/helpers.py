"""One small made-up data set, and the readers' shared checks, in the command's spelling."""

import csv
import io
import json
import warnings

import numpy as np
import pytest

from pll_jax import InputError, PLLWarning
from pll_jax.io.layout import Layout
from pll_jax.io.loading import read, read_for_prediction
from pll_jax.io.options import ReadOptions

CLASSES = ("ash", "elm", "oak")
FEATURES = [[1.5, 20], [2.5, 31], [-3.25, 42], [4, 53], [5.5, 64], [0.125, 75]]
MASK = [[1, 0, 0], [1, 1, 0], [0, 1, 1], [1, 1, 1], [0, 0, 1], [0, 1, 0]]
LABELS = [0, 1, 2, 0, 2, 1]
SETS = [[name for name, bit in zip(CLASSES, row, strict=True) if bit] for row in MASK]
PIPES = ["|".join(names) for names in SETS]
TRUTH = [CLASSES[label] for label in LABELS]


def columns(**others):
    """The features by name, then `others`."""
    return {"height": [row[0] for row in FEATURES], "girth": [row[1] for row in FEATURES], **others}


def as_csv(table, delimiter=",", **dialect):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, **{"lineterminator": "\n", **dialect})
    writer.writerows([table, *zip(*table.values(), strict=True)])
    return text.getvalue()


def quietly(source, **options):
    """Read, with no warning."""
    with warnings.catch_warnings(action="error", category=PLLWarning):
        return read(source, ReadOptions(**options))


def warned(source, *words, **options):
    """Read, with warnings that hold all of `words`."""
    with pytest.warns(PLLWarning) as caught:
        result = read(source, ReadOptions(**options))
    text = " ".join(each.message.with_flags for each in caught)
    assert all(word in text for word in words), text
    return result


def refused(source, *words, **options):
    """Reading fails with one message, which names the file and all of `words`."""
    with pytest.raises(InputError) as caught:
        quietly(source, **options)
    assert all(word in caught.value.with_flags for word in (str(source), *words)), (
        caught.value.with_flags
    )


def new_features(path, source):
    """The features of new rows, with no warning, by `source`'s layout as a model file keeps it."""
    layout = Layout.from_json(json.loads(json.dumps(source.layout.to_json())))
    with warnings.catch_warnings(action="error", category=PLLWarning):
        return read_for_prediction(path, layout, ()).features


def assert_is_the_data(source, classes=CLASSES, labels=None):
    np.testing.assert_array_equal(source.data.features, FEATURES)
    np.testing.assert_array_equal(source.data.candidates, MASK)
    assert source.data.classes == classes
    assert source.data.labels.tolist() == (labels or [-1] * len(MASK))


def assert_same(data, other):
    for name in ("features", "candidates", "labels"):
        np.testing.assert_array_equal(getattr(data, name), getattr(other, name))
    assert [*map(str, data.classes)] == [*map(str, other.classes)]
    assert (data.test is None) == (other.test is None)
    if data.test is not None:
        assert_same(data.test, other.test)
