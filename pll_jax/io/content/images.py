"""Finding image files, and opening each as a viewer would show it."""

import hashlib
import os
import re
import sys
import unicodedata
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pll_jax.io.limits import MAX_PIXELS

PIXEL_SHAPE = (32, 32, 3)  # For a network that a CPU trains in a minute.

# Not all that Pillow knows: it would hand PostScript to another program.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF", "JPEG2000")
SUFFIXES = ".jpg .jpeg .jfif .png .webp .tif .tiff .bmp .gif .ppm .pgm .avif .jp2 .heic .heif"
_WHITES = (255, 1023, 4095, 16383, 65535)
_LONGEST_SIDE = 4096  # A larger image is thinned out first, as every later step makes a copy.
_MOST_IN_FRACTIONS = 16  # Of 255 levels, so few would be black.


class BrokenImageError(Exception):
    """It holds the file, and what is wrong with it."""


def are_image_paths(cells: Sequence[str]) -> bool:
    filled = [*filter(None, cells[:1000])]
    endings = tuple(SUFFIXES.split())
    return sum(cell.lower().endswith(endings) for cell in filled) > 0.8 * len(filled)


def find_image(cell: str, folder: Path) -> Path:
    """The file that a cell names, whichever system wrote it; if none, where it should be."""
    portable = cell.replace("\\", "/")
    spellings = (cell, *(unicodedata.normalize(form, portable) for form in ("NFC", "NFD")))
    paths = (folder / os.path.expanduser(each) for each in spellings)  # noqa: PTH111 - Never fails.
    return next(filter(os.path.isfile, paths), folder / portable)


def image_digest(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise BrokenImageError(path, error.strerror) from None


def open_image(path: Path, least_side: int) -> Any:
    """An upright RGB image. A large JPEG is decoded at a fraction, of at least `least_side`."""
    from PIL import Image, ImageOps

    usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2  # It refuses at twice.
    try:
        # Pillow warns of odd metadata, and of sizes that phones now reach.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            image.draft(None, (least_side, least_side))
            return _as_rgb(ImageOps.exif_transpose(_with_low_bytes(image, path)))
    except Image.DecompressionBombError:
        raise BrokenImageError(path, f"it is past the limit of {MAX_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise BrokenImageError(path, "its format is not known") from None
    except Exception as error:  # Damaged files raise errors of any type.
        raise BrokenImageError(path, getattr(error, "strerror", None) or error) from None
    finally:
        Image.MAX_IMAGE_PIXELS = usual


def pixels(path: Path, height: int, width: int) -> np.ndarray:
    """The whole image as (height, width, 3) bytes."""
    return np.asarray(open_image(path, 4 * width).resize((width, height)))


def _with_low_bytes(image: Any, path: Path) -> Any:
    """Of 16-bit colours Pillow keeps the high bytes, which are dark if fewer bits are used."""
    from PIL import Image

    # A decoder's first or only argument says how the samples are stored.
    stored = "".join({str(np.ravel(np.array(tile.args, object))[0]) for tile in image.tile})
    if not re.fullmatch(r"RGBA?;16[BLN]", stored):
        return _thinned(image)
    is_big_endian = stored[-1] == "B" or (stored[-1] == "N" and sys.byteorder == "big")
    swapped = stored[:-1] + ("L" if is_big_endian else "B")
    with Image.open(path, formats=_FORMATS) as low:
        low.tile = [
            tile._replace(args=(swapped, *tile.args[1:]) if type(tile.args) is tuple else swapped)
            for tile in low.tile
        ]
        levels = np.array(image := _thinned(image))
        both = levels * np.float32(256) + np.asarray(_thinned(low))
        levels[..., :3] = _as_bytes(both[..., :3])
    image.frombytes(levels.tobytes())
    return image


def _thinned(image: Any) -> Any:
    step = -(-max(image.size) // _LONGEST_SIDE)
    return image.resize([-(-side // step) for side in image.size], 0) if step > 1 else image


def _as_bytes(values: np.ndarray) -> np.ndarray:
    """White is the top of the least usual depth that holds the values: a file does not say it."""
    top = float(values.max())
    if top < _MOST_IN_FRACTIONS and (top <= 1 or (values % 1).any()):
        white = max(top, 1)
    else:  # Resampling may overshoot a depth a little.
        slack = 1.1 if (values % 1).any() else 1
        white = next((each for each in _WHITES if top <= each * slack), top)
    return (values * (255 / white)).clip(0, 255).round().astype(np.uint8)


def _as_rgb(image: Any) -> Any:
    from PIL import Image

    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255.
        values = np.nan_to_num(np.asarray(image, np.float32))
        image = Image.fromarray(_as_bytes(values))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
