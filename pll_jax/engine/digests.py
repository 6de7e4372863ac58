"""Keys for runs: equal only if everything that could change the result is equal."""

from __future__ import annotations

import ast
import functools
import hashlib
import importlib.metadata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pll_jax.data.dataset import Dataset
from pll_jax.data.disk_rows import DiskRows, is_on_disk
from pll_jax.data.features import is_sparse, row_blocks
from pll_jax.engine.runs import Run, Wanted
from pll_jax.io.source import source_of
from pll_jax.methods.base import Method
from pll_jax.methods.settings import plain_value

# Folders that cannot change a run: what they read reaches its key as data and settings. All other
# code counts, so a file that is added or moved is never forgotten.
_WITHOUT_INFLUENCE = ("cli", "estimators", "io", "reporting")
_NUMERICAL_LIBRARIES = (
    "jax",
    "jaxlib",
    "flax",
    "optax",
    "jaxopt",
    "numpy",
    "scipy",
    "lightgbm",
    "scikit-learn",
)


def digest(*parts: Any) -> str:
    """A hash of arrays, by content, and of other values, by `repr`."""
    hasher = hashlib.sha256()
    for part in parts:
        if is_sparse(part):
            hasher.update(digest(part.shape, part.indptr, part.indices, part.data).encode())
        elif isinstance(part, np.ndarray | DiskRows):
            hasher.update(repr((part.shape, part.dtype.str)).encode())
            blocks = (part[rows] for rows in row_blocks(part)) if is_on_disk(part) else [part]
            for block in blocks:
                hasher.update(np.ascontiguousarray(block).data)
        else:
            hasher.update(repr(part).encode())
        hasher.update(b"\0")
    return hasher.hexdigest()[:32]


def data_digest(data: Dataset) -> str:
    return digest(data.features, data.candidates, data.labels)


def _votes_digest(data: Dataset) -> str | None:
    votes = data.votes
    return votes and digest(votes.tally, votes.voters, votes.answers, votes.ruled_out)  # type: ignore[return-value]


def _has_encoder(data: Dataset) -> bool:
    return any(column.encoder for column in source_of(data).layout.columns)


def run_keys(runs: Sequence[Run], codes: Sequence[str], wanted: Wanted) -> list[str]:
    """A key for each run, from its data, split, seed, setting and code, and the scores wanted."""
    datasets = {id(run.data): run.data for run in runs}
    splits = {id(run.split): run.split for run in runs}
    data_keys = {
        address: digest(
            data_digest(data),
            data.groups,
            _votes_digest(data),
            data.image_shape,
            data.word_spans,
            # A model file holds the names of the classes and columns, and an encoder reads them.
            (wanted.model_file or _has_encoder(data)) and (data.classes, source_of(data).layout),
        )
        for address, data in datasets.items()
    }
    split_keys = {address: digest(*split) for address, split in splits.items()}
    return [
        digest(
            package_digest(),
            data_keys[id(run.data)],
            split_keys[id(run.split)],
            (run.seed, wanted.disambiguation, wanted.curves, code),
            sorted(run.method.plain_settings.items()),
            sorted(_internals(run.method).items()),
        )
        for run, code in zip(runs, codes, strict=True)
    ]


def library_versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in _NUMERICAL_LIBRARIES}


@functools.cache
def package_digest() -> str:
    """Changes with any edit of the numerical code, which a version number may not."""
    return digest(library_versions(), source_digest(Path(__file__).parents[1]))


def source_digest(package: Path) -> str:
    """A hash of a package's syntax trees, so that comments, docstrings and layout have no say."""
    files = {file.relative_to(package).parts: file for file in package.rglob("*.py")}
    counted = sorted(parts for parts in files if parts[0] not in _WITHOUT_INFLUENCE)
    if not counted:
        raise RuntimeError(f"{package} holds no source, so stored runs cannot be matched to it.")
    return digest(*((parts, _syntax(files[parts])) for parts in counted))


def _syntax(file: Path) -> str:
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        documented = ast.Module | ast.ClassDef | ast.FunctionDef
        if isinstance(node, documented) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
    return ast.dump(tree)


def _internals(method: Method) -> dict[str, Any]:
    """What tells apart two methods that are built from this package's code under one name."""
    fields = (name for name in vars(method) if name not in ("pinned", "traced_params"))
    return {name: plain_value(getattr(method, name)) for name in fields}
