"""Finding a data set by its name: in `PLL_JAX_DATA`, else in the cache, else by download."""

import os
import sys
from pathlib import Path

import numpy as np

from pll_jax.data import Dataset
from pll_jax.errors import InputError
from pll_jax.io import download, idx
from pll_jax.io.catalogue import SETS

NAMES = ("digits", *SETS)


def load_digits() -> Dataset:
    """The 8 x 8 handwritten digits that scikit-learn ships, with pixels from 0 to 16."""
    # Importing scikit-learn takes seconds and pulls in pandas; its file needs neither.
    import importlib.util

    package = importlib.util.find_spec("sklearn")
    path = Path(package.origin if package and package.origin else "").parent
    path = path / "datasets" / "data" / "digits.csv.gz"
    if path.is_file():
        table = np.loadtxt(path, delimiter=",")
        features, labels = table[:, :-1], table[:, -1].astype(int)
    else:
        import sklearn.datasets

        features, labels = sklearn.datasets.load_digits(return_X_y=True)
    return Dataset(features, labels[:, None] == np.arange(10), labels, name="digits")


def cache_folder() -> Path:
    """Where downloaded sets are kept."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pll-jax" / "data"


def locate(name: str) -> Path:
    """The file, or the folder of IDX files, that holds a set; downloaded if need be."""
    entry = SETS[name]
    usual = Path(next(iter(entry.files))).parts[0]
    own = os.environ.get("PLL_JAX_DATA")
    folders = [Path(own).expanduser(), cache_folder()] if own else [cache_folder()]
    for spelling in (usual, *entry.aliases):
        for path in (folder / spelling for folder in folders):
            if path.is_file() or idx.find_files(path):
                return path
    try:
        _download(name)
    except download.DownloadError as error:
        raise InputError(_how_to_supply(name, folders[0], str(error))) from None
    return cache_folder() / usual


def _download(name: str) -> None:
    if download.is_offline():
        raise download.DownloadError("PLL_JAX_OFFLINE is set")
    print(f"Downloading {name} to {cache_folder()}. {SETS[name].terms}", file=sys.stderr)
    for file, remote in SETS[name].files.items():
        if not (cache_folder() / file).is_file():
            download.fetch(download.address(remote, name), remote, cache_folder() / file)


def _how_to_supply(name: str, folder: Path, cause: str) -> str:
    steps = "".join(
        f"\n  {remote.url} as {folder / file}"
        + (", with a header row, no row ids and the label last, named `class`" * (".csv" in file))
        for file, remote in SETS[name].files.items()
    )
    return (
        f"The set {name!r} is not on this machine and was not downloaded ({cause}). "
        f"Point PLL_JAX_DATA at a folder that holds it, or save{steps}\n{SETS[name].terms}"
    )
