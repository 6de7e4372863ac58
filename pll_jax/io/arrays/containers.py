"""The variables in a MATLAB or NumPy file. A struct's fields are named `struct.field`."""

import io
import warnings
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from pll_jax.data import Dataset
from pll_jax.io import limits
from pll_jax.io.arrays.elements import check_elements

Held = dict[str, Any]  # What cannot be read is described, which matters only if it is needed.

_DEEPEST_STRUCT = 4
_HDF5_SIGNATURE = b"\x89HDF"
_MATLAB_OBJECT = "a MATLAB object, such as a table or string array"


def read_variables(file: IO[bytes], kind: str) -> Held:
    """The arrays and sparse matrices of a `mat`, `npz` or `npy` file. Nothing is unpickled."""
    if kind == "npy":
        with limits.parsing("a NumPy array"):
            return {"features": np.load(file, allow_pickle=False)}
    if kind == "npz":
        with limits.parsing("npz"), np.load(file, allow_pickle=False) as archive:
            return {name: _member(archive, name) for name in archive.files}
    with limits.parsing("a MATLAB file"):
        head, size = file.read(516), file.seek(0, io.SEEK_END)
        file.seek(0)
        return (_read_hdf5 if _HDF5_SIGNATURE in (head[:4], head[512:]) else _read_classic)(
            file, size
        )


def variables_of(data: Dataset) -> Held:
    """The variables that read back as `data`."""
    variables: Held = {"classes": np.array(data.classes), "examples_in": np.array("rows")}
    for prefix, split in (("", data), ("test_", data.test)):
        if split is not None:
            truth = split.labels[:, None] == np.arange(split.num_classes)
            variables[prefix + ("images" if split.features.ndim > 2 else "data")] = split.features
            variables[f"{prefix}partial_target"] = split.candidates.astype(np.uint8)
            variables[f"{prefix}target"] = truth.astype(np.uint8)
    if data.groups is not None:
        variables["groups"] = data.groups
    return variables


def _member(archive: Any, name: str) -> Any:
    try:
        return archive[name]
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        return "an array of Python objects, which is never unpickled"


def _read_classic(file: IO[bytes], size: int) -> Held:
    import scipy.io

    check_elements(file, size)
    with warnings.catch_warnings(action="ignore"):
        held = scipy.io.loadmat(file, spmatrix=False)
    names = (name for name in held if not name.startswith("__"))
    return dict(pair for name in names for pair in _classic_fields(name, held[name]))


def _classic_fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if type(value).__name__ in ("MatlabOpaque", "MatlabFunction"):
        yield name, _MATLAB_OBJECT
    elif isinstance(value, np.ndarray) and value.dtype.names:
        if value.size != 1 or name.count(".") >= _DEEPEST_STRUCT:
            yield name, "an array of structs"
            return
        for field in value.dtype.names:
            yield from _classic_fields(f"{name}.{field}", value[field].item())
    elif isinstance(value, np.ndarray) and value.dtype == object and value.size == 1:
        yield from _classic_fields(name, value.item())
    else:
        yield name, value


def _read_hdf5(file: IO[bytes], size: int) -> Held:
    """Version 7.3, which stores arrays transposed and sparse matrices as groups."""
    import h5py
    import scipy.sparse

    expanded = 0

    def array(node: Any) -> np.ndarray:
        nonlocal expanded
        if node.external or node.is_virtual:
            raise ValueError(f"{node.name} is stored in another file")
        expanded += node.nbytes
        limits.check_expansion(size, expanded)
        return np.asarray(node[()])

    def members(group: Any) -> dict[str, Any]:
        # Other links may lead to other files.
        own = [name for name in group if isinstance(group.get(name, getlink=True), h5py.HardLink)]
        return {name: group[name] for name in own if not name.startswith("#")}

    def sparse(group: Any) -> Any:
        parts = {name: array(node).ravel() for name, node in members(group).items()}
        starts = parts["jc"].astype(np.int64)
        values, rows = (parts.get(name, np.zeros(0)) for name in ("data", "ir"))
        shape = (int(np.asarray(group.attrs["MATLAB_sparse"]).item()), len(starts) - 1)
        return scipy.sparse.csc_array((values, rows.astype(np.int64), starts), shape)

    def value(node: Any, in_cell: bool = False) -> Any:
        if not isinstance(node, h5py.Dataset) or "MATLAB_object_decode" in node.attrs:
            return _MATLAB_OBJECT
        kind = np.asarray(node.attrs.get("MATLAB_class", "")).astype(str).item()
        if node.attrs.get("MATLAB_empty"):
            return np.zeros((0, 0))
        held = array(node).T
        if kind == "char":
            lines = np.atleast_2d(held).astype("<u2")
            return np.array([line.tobytes().decode("utf-16-le", "replace") for line in lines])
        if h5py.check_ref_dtype(node.dtype):
            if in_cell:
                return "a cell of cells"
            cells = np.empty(held.shape, object)
            for index, reference in np.ndenumerate(held):
                cells[index] = value(node.file[reference], in_cell=True)
            return cells.item() if cells.size == 1 else cells
        return held

    def fields(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
        for name, node in members(group).items():
            if not isinstance(node, h5py.Group):
                yield prefix + name, value(node)
            elif "MATLAB_sparse" in node.attrs:
                yield prefix + name, sparse(node)
            elif prefix.count(".") < _DEEPEST_STRUCT:
                yield from fields(node, f"{prefix}{name}.")

    with h5py.File(file, "r") as root:
        return dict(fields(root, ""))
