"""Finding image files, and opening each as a viewer would show it."""

import hashlib
import os
import unicodedata
import warnings
from pathlib import Path
from typing import Any

import numpy as np

PIXEL_SHAPE = (32, 32, 3)  # For a network that a CPU trains in a minute.

# Not all that Pillow knows: it would hand PostScript to another program.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF", "JPEG2000")
_SUFFIXES = ".jpg .jpeg .jfif .png .webp .tif .tiff .bmp .gif .ppm .pgm .avif .jp2 .heic .heif"


class BrokenImageError(Exception):
    """It holds the file, and what is wrong with it."""


def is_image_name(cell: str) -> bool:
    return cell.lower().endswith(tuple(_SUFFIXES.split()))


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

    try:
        # Pillow warns of odd metadata, and of sizes that phones now reach.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            image.draft(None, (least_side, least_side))
            return _as_rgb(ImageOps.exif_transpose(image))
    except Image.UnidentifiedImageError:
        raise BrokenImageError(path, "its format is not known") from None
    except Exception as error:  # Damaged files raise errors of any type.
        raise BrokenImageError(path, getattr(error, "strerror", None) or error) from None


def pixels(path: Path, height: int, width: int) -> np.ndarray:
    """The whole image as (height, width, 3) bytes."""
    return np.asarray(open_image(path, 4 * width).resize((width, height)))


def _as_rgb(image: Any) -> Any:
    from PIL import Image

    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255.
        values = np.nan_to_num(np.asarray(image, np.float32))
        is_fraction = image.mode == "F" and values.max() <= 1
        white = 1 if is_fraction else 255 if image.mode == "F" else 65535
        levels = values.clip(0) * (255 / max(white, values.max()))
        image = Image.fromarray(levels.round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
