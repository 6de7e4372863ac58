"""Image sets in the IDX format of MNIST."""

import gzip
import math
import struct
from pathlib import Path

import numpy as np

from pll_jax.data import Dataset
from pll_jax.errors import InputError
from pll_jax.io import limits

FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def find_files(folder: Path) -> list[Path] | None:
    """The four files in `folder`, compressed or not, or None if one is absent."""
    found = []
    for name in FILES:
        spellings = (f"{name}.gz", name, name.replace("-idx", ".idx"))
        found += [folder / each for each in spellings if (folder / each).is_file()][:1]
    return found if len(found) == len(FILES) else None


def read_images(files: list[Path], name: str) -> Dataset:
    """Training and test images as rows of pixels; bytes are scaled to lie from 0 to 1."""
    images, labels, test_images, test_labels = map(read_array, files)
    if labels.ndim != 1 or test_labels.ndim != 1:
        raise InputError("A label file holds more than one number per image. Copy it again.")
    classes = np.union1d(labels, test_labels)
    limits.check_classes(len(labels), len(classes))

    def split(images: np.ndarray, labels: np.ndarray, test: Dataset | None) -> Dataset:
        pixels = images.reshape(len(images), math.prod(images.shape[1:])).astype(np.float32)
        if images.dtype == np.uint8:
            pixels /= 255
        mask = labels[:, None] == classes
        data = Dataset(pixels, mask, labels, classes=classes.tolist(), name=name, test=test)
        return data.replace(image_shape=(*images.shape[1:], 1)[:3] if images.ndim in (3, 4) else ())

    return split(images, labels, split(test_images, test_labels, None))


def read_array(path: Path) -> np.ndarray:
    """The array in one IDX file."""
    with limits.parsing(f"IDX, in {path.name}"):
        with path.open("rb") as file:
            compressed = file.read(2) == b"\x1f\x8b"
        with gzip.open(path) if compressed else path.open("rb") as file:
            zeros, code, axes = struct.unpack(">HBB", file.read(4))
            if zeros or code not in _TYPES or not axes:
                raise ValueError("it does not start as one")
            shape = struct.unpack(f">{axes}I", file.read(4 * axes))
            size = math.prod(shape) * np.dtype(_TYPES[code]).itemsize
            limits.check_expansion(path.stat().st_size, size)
            return np.frombuffer(file.read(size + 1), _TYPES[code]).reshape(shape)
