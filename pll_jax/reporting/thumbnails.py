"""Small JPEGs, for a page to hold."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from pll_jax.io.content.images import BrokenImageError, open_image

_LEAST_PIXELS = 256


def thumbnail(path: Path, pixels: int) -> bytes | None:
    try:
        image = open_image(path, pixels)
    except BrokenImageError:  # It has changed since it was read.
        return None
    image.thumbnail((pixels, pixels))
    image.info.clear()  # A photograph's comments are not for a page that is passed around.
    return _jpeg(image)


def thumbnail_of_pixels(pixels: np.ndarray, darkest: float, brightest: float) -> bytes:
    """Of a (height, width, channels) array, which is grey unless it has three channels."""
    from PIL import Image

    levels = np.nan_to_num((pixels - darkest) / (brightest - darkest or 1)).clip(0, 1) * 255
    image = Image.fromarray((levels if levels.shape[2] == 3 else levels.mean(2)).astype(np.uint8))
    zoom = -(-_LEAST_PIXELS // max(image.size))
    return _jpeg(image.resize((zoom * image.width, zoom * image.height), Image.Resampling.NEAREST))


def _jpeg(image: Any) -> bytes:
    image.save(buffer := io.BytesIO(), "JPEG", quality=80)
    return buffer.getvalue()
