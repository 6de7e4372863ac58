"""Finding a data set by its name: in `PLL_JAX_DATA`, else in the cache, else by download."""

import contextlib
import os
import sys
from pathlib import Path

import numpy as np
from platformdirs.unix import Unix

from pll_jax._files import cache_folder, is_offline
from pll_jax.data import Dataset
from pll_jax.errors import InputError, warn
from pll_jax.io.named import cifar, download, idx
from pll_jax.io.named.catalogue import SETS, UNTRIED

NAMES = ("digits", *SETS)
_BUILT_IN = Path("<digits>")
_EXPERIMENTAL = "is experimental: the authors of pll-jax have never loaded its files."


def read_set(name: str, path: Path) -> Dataset | None:
    """The set that was located, unless it is an ordinary table or file of arrays."""
    if archives := _cifar_files(name, path):
        return cifar.read(archives, name)
    if files := idx.find_files(path):
        return idx.read_images(files, name)
    if path != _BUILT_IN:
        return None
    from sklearn.datasets import load_digits

    features, labels = load_digits(return_X_y=True)
    data = Dataset(features, labels[:, None] == np.arange(10), labels, name="digits")
    return data.replace(image_shape=(8, 8, 1))


def set_name(source: str | os.PathLike[str]) -> str | None:
    """The set that `source` names, in any case and with or without hyphens."""
    name = os.fspath(source).lower().replace("-", "")
    return name if name in NAMES else None


def locate(name: str) -> Path:
    """The file, or the folder of IDX files, that holds a set; downloaded if need be."""
    path = _BUILT_IN if name == "digits" else _on_this_machine(name) or _download(name)
    if name in UNTRIED:
        warn(f"{name} {_EXPERIMENTAL} Check `pll-jax info {name}` against its description.")
    return path


def input_files(source: str | os.PathLike[str]) -> list[Path]:
    """The files that reading a path or a name would open. Nothing is downloaded."""
    path, name = Path(os.path.expanduser(source)), set_name(source)  # noqa: PTH111
    with contextlib.suppress(OSError):
        if not path.is_file() and name in SETS:
            path = _on_this_machine(name) or path
        return [path] if path.is_file() else idx.find_files(path) or []
    return []


def _folders() -> list[Path]:
    """Where to look. The last is the cache by Linux's rule, which may hold sets on any system."""
    own = os.environ.get("PLL_JAX_DATA")
    caches = [cache_folder("data"), Unix("pll-jax").user_cache_path / "data"]
    return [Path(own).expanduser(), *caches] if own else caches


def _usual_path(name: str) -> str:
    return next(iter(SETS[name].files)).split("/")[0]


def _on_this_machine(name: str) -> Path | None:
    spellings = (_usual_path(name), *SETS[name].aliases)
    paths = (folder / spelling for folder in _folders() for spelling in spellings)
    found = (path for path in paths if path.is_file() or idx.find_files(path))
    return next((path for path in found if all(map(Path.is_file, _cifar_files(name, path)))), None)


def _cifar_files(name: str, archive: Path) -> list[Path]:
    """The files of one of CIFAR's sets, which lie side by side; none for any other set."""
    is_cifar = name.startswith("cifar") and name in SETS and archive.name in SETS[name].files
    return [archive.with_name(file) for file in SETS[name].files] if is_cifar else []


def _download(name: str) -> Path:
    if is_offline():
        raise InputError(_how_to_supply(name, "PLL_JAX_OFFLINE is set"))
    cache = cache_folder("data")
    print(f"Downloading {name} to {cache}. {SETS[name].terms}", file=sys.stderr)
    try:
        for file, remote in SETS[name].files.items():
            download.fetch(download.address(remote, name), remote, cache / file)
    except download.DownloadError as error:
        raise InputError(_how_to_supply(name, str(error))) from None
    return cache / _usual_path(name)


def _how_to_supply(name: str, cause: str) -> str:
    steps = ""
    for file, remote in SETS[name].files.items():
        steps += f"\n  {remote.url} as {_folders()[0] / file}"
        if file.endswith(".csv"):
            steps += ", with a header row, no row ids and the label last, named `class`"
    if name in UNTRIED:
        steps += f"\n{name} {_EXPERIMENTAL}"
    return (
        f"This set is not on this machine and was not downloaded ({cause}). "
        f"Point PLL_JAX_DATA at a folder that holds it, or save{steps}\n{SETS[name].terms}"
    )
