"""CIFAR's binary archives, and the human labels of CIFAR-10N."""

import io
import pickle
import tarfile
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from pll_jax.data import Dataset
from pll_jax.io import limits

_IMAGE = (3, 32, 32)
_NAME_FILES = ("batches.meta.txt", "fine_label_names.txt")
_VOTES = ("random_label1", "random_label2", "random_label3")


def read(files: list[Path], name: str) -> Dataset:
    """An archive; with a second file, each training image's set is that of its three votes."""
    with limits.parsing("one of CIFAR's binary archives"):
        data = _read_archive(files[0], name)
    if len(files) == 1:
        return data
    with limits.parsing("CIFAR-10N's labels"):
        held = _pickled_vectors(files[1])
        if not np.array_equal(held["clean_label"], data.labels):
            raise ValueError("its true labels are not those of the images")
        votes = np.stack([held[key] for key in _VOTES])
        return data.replace(candidates=np.eye(data.num_classes, dtype=bool)[votes].any(axis=0))


def _read_archive(path: Path, name: str) -> Dataset:
    contents, expanded = {}, 0
    with tarfile.open(path, "r|gz") as archive:
        for member in archive:
            expanded += member.size
            limits.check_expansion(path.stat().st_size, expanded)
            if member.isfile() and (file := archive.extractfile(member)):
                contents[PurePosixPath(member.name).name] = file.read()
    # A record is a label and an image. CIFAR-100 puts a coarse label first.
    ((labels, names),) = (pair for pair in enumerate(_NAME_FILES, 1) if pair[1] in contents)
    classes = contents[names].decode().split()
    coarse = contents.get("coarse_label_names.txt", b"").decode().split()

    def split(is_test: bool, test: Dataset | None) -> Dataset:
        own = [f for f in sorted(contents) if f.endswith(".bin") and ("test" in f) == is_test]
        records = np.frombuffer(b"".join(map(contents.pop, own)), np.uint8)
        records = records.reshape(-1, labels + np.prod(_IMAGE))
        images = records[:, labels:].reshape(-1, *_IMAGE).transpose(0, 2, 3, 1).copy()
        truth = records[:, labels - 1]
        mask = np.eye(len(classes), dtype=bool)[truth]
        data = Dataset(images, mask, truth, classes=classes, name=name, test=test)
        if not coarse:
            return data
        parents = {fine: (coarse[parent],) for parent, fine in records[:, :2].tolist()}
        return data.replace(taxonomy=tuple(parents.get(fine, ()) for fine in range(len(classes))))

    return split(False, split(True, None))


class _Inert:
    """Stands for whatever a pickle names. It keeps what it is given, and does nothing."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return type(name, (_Inert,), {})  # A new class, since a pickle may alter it.


def _pickled_vectors(path: Path) -> dict[str, np.ndarray]:
    """The integer vectors in a dict that `torch.save` wrote. Nothing that it names is imported."""
    with path.open("rb") as file:
        limits.check_archive(file)
        with zipfile.ZipFile(file) as archive:
            (member,) = (name for name in archive.namelist() if name.endswith("data.pkl"))
            held = _InertUnpickler(io.BytesIO(archive.read(member))).load()

    def vector(array: _Inert) -> np.ndarray:
        *_, dtype, _, content = array.state
        if isinstance(content, _Inert):  # Protocol 2 writes bytes as encoded text.
            content = content.arguments[0].encode("latin-1")
        return np.frombuffer(content, dtype.state[1] + dtype.arguments[0]).astype(int)

    return {key: vector(held[key]) for key in ("clean_label", *_VOTES)}
