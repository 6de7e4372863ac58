"""Reading data from a path or by name."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from pll_jax.data import Dataset
from pll_jax.errors import InputError, unknown_name
from pll_jax.io import idx, limits, named


def load_data(source: str | os.PathLike[str], **options: Any) -> Dataset:
    """Read a file, or else the data set of that name."""
    path, name = Path(source), Path(source).stem
    if not path.is_file() and not idx.find_files(path):
        name = str(source).lower()
        if name not in named.NAMES:
            raise unknown_name("file or data set", str(source), named.NAMES)
        if name == "digits":
            return named.load_digits()
        path = named.locate(name)
    if files := idx.find_files(path):
        return idx.read_images(files, name)
    if path.suffix == ".mat":
        import scipy.io

        with limits.parsing("a MATLAB file"):
            held = scipy.io.loadmat(path)
            features = held["data"]
            mask, truth = (
                np.asarray(each.toarray() if hasattr(each, "toarray") else each).T > 0
                for each in (held["partial_target"], held["target"])
            )
        return Dataset(features, mask, truth.argmax(axis=1), name=name)
    if path.suffix == ".csv":
        cells = np.loadtxt(path, str, delimiter=",", skiprows=1)
        return Dataset(cells[:, :-1].astype(float), cells[:, -1], cells[:, -1], name=name)
    raise InputError(f"{path}: its format is not known.")
