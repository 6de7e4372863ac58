"""The page on which an expert answers a review. It holds no word of the model's."""

import base64
import hashlib
import json
from importlib import resources
from typing import Any

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.data.features import dense, pixel_range
from pll_jax.fitting.sheet import content_columns, key_columns
from pll_jax.io.labels.grammar import needs_quotes
from pll_jax.io.labels.taxonomy import Taxonomy
from pll_jax.io.source import Source, source_of
from pll_jax.io.spreadsheets import guarded
from pll_jax.reporting.pages import templates
from pll_jax.reporting.thumbnails import thumbnail, thumbnail_of_pixels

_PHOTO_PIXELS = 800


def review_page(data: Dataset, rows: np.ndarray, marks: np.ndarray, name: str) -> str:
    """The page for these `rows` of the data, in their order."""
    source, own = source_of(data), source_of(data.subset(rows))
    keys, content = key_columns(data, rows, marks), content_columns(own)
    classes = [*map(str, data.classes)]
    groups = Taxonomy(source.layout.lineages(classes)).leaves
    places = {name: place for place, name in enumerate(classes)}
    review: dict[str, Any] = {
        "classes": classes,
        "awkward": [needs_quotes(each) or guarded(each) != each for each in classes],
        "names": [[name, [*map(places.get, leaves)]] for name, leaves in groups.items()],
        "header": [*map(guarded, keys)],
        "keys": [[guarded(str(x)) for x in row] for row in zip(*keys.values(), strict=True)],
    }
    # The browser keeps the answers under this name, so no other review can take them for its own.
    review["digest"] = hashlib.sha256(json.dumps([classes, review["keys"]]).encode()).hexdigest()
    limits = pixel_range(data.features) if data.image_shape else None
    review["rows"] = [_row(own, content, limits, *each) for each in enumerate(keys["line"])]
    script = (resources.files("pll_jax.reporting") / "templates/review.js").read_text("utf-8")
    return templates.get_template("review.html").render(
        title=f"Review of {data.name}",
        review=review | {"file": f"{name}-answers.csv"},
        script=script,
        script_hash=hashlib.sha256(script.encode()).digest(),
    )


def _row(
    own: Source, content: dict[str, Any], pixel_limits: Any, row: int, line: int
) -> dict[str, Any]:
    data = own.data
    paths = [(name, files[row]) for name, files in own.images.items()]
    jpegs = [(name, path and thumbnail(path, _PHOTO_PIXELS)) for name, path in paths]
    if pixel_limits and not paths:
        pixels = dense(data.features[[row]]).reshape(data.image_shape)
        jpegs = [("image", thumbnail_of_pixels(pixels, *pixel_limits))]
    ids = ", ".join(f"{name} {cells[row]}" for name, cells in own.ids.items())
    measured = [name for name in content if name not in own.texts | own.images]
    return {
        "title": ids or f"line {line}",
        "images": [[name, jpeg and base64.b64encode(jpeg).decode()] for name, jpeg in jpegs],
        "texts": [[name, cells[row]] for name, cells in own.texts.items()],
        "values": [[name, content[name][row]] for name in measured],
        "candidates": np.flatnonzero(data.candidates[row]).tolist(),
    }
