"""Model files: an npz archive with a JSON header. docs/model-files.md gives the format."""

from __future__ import annotations

import contextlib
import json
import math
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pll_jax._files import atomic_writer
from pll_jax._jax import jax
from pll_jax._version import __version__
from pll_jax.data.device_rows import padded
from pll_jax.data.masks import plain
from pll_jax.data.scalers import FORMS, SCALINGS, Scaler
from pll_jax.errors import InputError
from pll_jax.fitting.calibration import KINDS, Calibration
from pll_jax.fitting.model import Model
from pll_jax.io import limits
from pll_jax.io.layout import Layout
from pll_jax.methods import registry
from pll_jax.methods.member import Member
from pll_jax.methods.temperature import Tempering

if TYPE_CHECKING:
    from pll_jax.fitting.history import History

FORMAT = "pll-jax model"
FORMAT_VERSION = 3

_SCALER_ARRAYS = ("shift", "scale", "knots", "fill", "flagged", "marks", "idf")
_FOREIGN = "It is no pll-jax model file. Give one written by `pll-jax fit` or `save`."


class ModelFile(NamedTuple):
    model: Model
    layout: Layout


def write_model(
    path: str | os.PathLike[str],
    model: Model,
    layout: Layout,
    history: History | None = None,
    *,
    any_module: bool = False,
) -> None:
    """Write `model`, and the layout of the table that it was trained on, atomically.

    With `any_module`, a user's own network is not refused: the file then has its weights alone.
    """
    classes = [plain(name) for name in model.classes]
    for name in classes:
        if not isinstance(name, str | int | float):
            raise InputError(
                f"A model file holds class names that are text, numbers or booleans, and {name!r} "
                "is none of these. Rename the classes, or pickle the estimator."
            )
    arrays = {"calibration/scores": model.calibration.scores}
    layout = layout.with_changes(lambda changes, key: _named(changes, f"encoder/{key}", arrays))
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "classes": classes,
        "layout": layout.to_json(),
        "calibration": model.calibration._asdict() | {"scores": "calibration/scores"},
        "members": [
            _described(each, str(i), arrays, any_module) for i, each in enumerate(model.members)
        ],
    }
    if history:
        header["history"] = history._asdict() | {
            "keys": _named(history.keys, "history/keys", arrays),
            "profile": _named(history.profile._asdict(), "history/profile", arrays),
        }
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with atomic_writer(path) as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def read_model(path: str | os.PathLike[str], method: Any = None) -> ModelFile:
    """Read and check a model file. Nothing in it is unpickled or run.

    A `method` takes the place of the one that the file names.
    """
    with _opened(path) as (archive, header):
        members = tuple(
            _member(each, archive, method or _method(each)) for each in header["members"]
        )
        calibration = _calibration(header.get("calibration"), archive)
        content = ModelFile(
            Model(members, tuple(header["classes"]), calibration),
            Layout.from_json(header["layout"]).with_changes(lambda x, _: _loaded(x, archive)),
        )
        _check(*content)
    return content


def read_history(path: str | os.PathLike[str]) -> History | None:
    """What the file remembers of the training, which prediction does not need."""
    from pll_jax.fitting.drift import Profile
    from pll_jax.fitting.history import History

    with _opened(path) as (archive, header):
        if not (described := header.get("history")):
            return None
        keys, profile = (_loaded(described[key], archive) for key in ("keys", "profile"))
        history = History(**described | {"keys": keys, "profile": Profile(**profile)})
        width = len(_array(archive, header["members"][0]["scaler"]["shift"]))
        _require(history.is_sound(width), "its history does not fit its features")
    return history


@contextlib.contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """The archive and its header. What goes wrong in the block is worded as a fault of the file."""
    try:
        with Path(path).open("rb") as file:
            if file.read(2) != b"PK":
                is_empty = not file.tell()
                raise InputError(
                    "It is empty. Save or copy the model again." if is_empty else _FOREIGN
                )
            with limits.parsing("a model file"):
                limits.check_archive(file)
                with zipfile.ZipFile(file) as archive:
                    yield archive, _header(archive)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(
            f"{path}: It cannot be opened: {error.strerror or error}. Check the model's path."
        ) from None


def _described(
    member: Member, prefix: str, arrays: dict[str, np.ndarray], any_module: bool
) -> dict[str, Any]:
    """A member as JSON that names its arrays, which are added to `arrays`."""
    try:
        method, params = member.method.portable(), member.params
    except InputError:
        if not any_module:
            raise
        from flax import serialization

        method, params = None, serialization.to_state_dict(member.params)
    scaler = member.scaler._asdict()
    scaler |= _named({key: scaler[key] for key in _SCALER_ARRAYS}, f"{prefix}/scaler", arrays)
    return {
        "method": method and method.name,
        "settings": (method or member.method).plain_settings,
        "weight": float(member.weight),
        "tempering": member.tempering,
        "scaler": scaler,
        "params": _named(params, f"{prefix}/params", arrays),
    }


def _named(tree: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(tree, dict):
        return {key: _named(value, f"{name}/{key}", arrays) for key, value in tree.items()}
    arrays[name] = np.asarray(tree)
    return name


def _loaded(tree: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(tree, dict):
        return {key: _loaded(value, archive) for key, value in tree.items()}
    return _array(archive, tree)


def _header(archive: zipfile.ZipFile) -> dict[str, Any]:
    if "header.npy" not in archive.namelist():
        raise InputError(_FOREIGN)
    header = json.loads(_array(archive, "header").tobytes())
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise InputError(_FOREIGN)
    version = header["format_version"]
    _require(type(version) is int and version > 0, "its format version is no whole number")
    if version > FORMAT_VERSION:
        raise InputError(
            f"It has the newer format version {version}, and pll-jax {__version__} reads up to "
            f"{FORMAT_VERSION}. Upgrade pll-jax."
        )
    return header


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(f"{name}.npy") as entry:
        array = np.lib.format.read_array(entry, allow_pickle=False)
        # The checksum is tested only once an entry has been read to its end.
        _require(not entry.read(1), f"{name} is longer than its shape says")
    _require(array.dtype.kind in "biuf" and np.isfinite(array).all(), f"{name} is not finite")
    return array


def _method(described: dict[str, Any]) -> Any:
    if described["method"] is None:
        raise InputError(
            "It holds the weights of your own flax module, but not its code. Read them with "
            "`numpy.load`: their names start with '0/params/'."
        )
    try:
        return registry.method(described["method"], **described["settings"])
    except InputError as error:
        raise InputError(
            f"It needs a method or setting that pll-jax {__version__} lacks; if a newer version "
            f"wrote it, upgrade. {error}"
        ) from None


def _member(described: dict[str, Any], archive: zipfile.ZipFile, method: Any) -> Member:
    # Format 1 has no more than a scaler's first five fields.
    fields: dict[str, Any] = {
        k: _array(archive, v) if k in _SCALER_ARRAYS else v for k, v in described["scaler"].items()
    }
    fields["image_shape"] = tuple(fields.get("image_shape", ()))
    fields["word_spans"] = tuple(map(tuple, fields.get("word_spans", ())))
    scaler = Scaler(**fields)
    weight, tempering = float(described["weight"]), _tempering(described.get("tempering", ()))
    return Member(method, scaler, _loaded(described["params"], archive), weight, tempering)


def _calibration(described: dict[str, Any] | None, archive: zipfile.ZipFile) -> Calibration:
    if not described:
        return Calibration()
    scores = _array(archive, described["scores"])
    _require(described["kind"] in KINDS and scores.ndim == 1, "its calibration is of no known kind")
    temperings = (_tempering(described[key]) for key in ("tempering", "scoring"))
    twins = tuple(tuple(map(int, each)) for each in described.get("twins", ()))
    _require(0 <= (kept := described.get("kept", 0.0)) <= 1, "its calibration is out of range")
    return Calibration(described["kind"], *temperings, scores, twins, kept)  # type: ignore[call-arg,arg-type]


def _tempering(numbers: Any) -> Tempering:
    power, floor = tempering = Tempering(*map(float, numbers))
    _require(0 < power < math.inf and 0 <= floor < math.inf, "a tempering is out of range")
    return tempering


def _check(model: Model, layout: Layout) -> None:
    """Parts that disagree must fail here, in words, and not in the middle of a prediction."""
    classes, weights = model.classes, [member.weight for member in model.members]
    _require(all(isinstance(name, str | int | float) for name in classes), "a class has no name")
    _require(len(set(classes)) == len(classes), "it names a class twice")
    _require(0 < sum(weights) < math.inf and min(weights) >= 0, "its members have no weight")
    leaves = [lineage[-1] for lineage in layout.taxonomy]
    _require(leaves in ([], [*map(str, classes)]), "its taxonomy does not fit its classes")
    twins = {number for each in model.calibration.twins for number in each}
    _require(twins <= {*range(len(classes))}, "its calibration does not fit its classes")
    width = model.num_features
    described = sum(column.width for column in layout.columns)
    _require(described in (0, width), "its layout does not fit its features")
    row = np.zeros((1, width), np.float32)
    for method, scaler, params, *_ in model.members:
        _require(_is_sound(scaler, width), "a scaler does not fit its features")
        _require(scaler.word_spans == layout.word_spans, "a scaler does not fit its words")
        if method.numpy_rows:
            output = method.predict_from(params, scaler.for_host(row))
        else:
            output = jax.eval_shape(method.predict_from, params, padded(scaler(row), 1))
        _require(output.shape == (1, len(classes)), "its parameters do not fit its classes")


def _is_sound(scaler: Scaler, width: int) -> bool:
    return (
        scaler.kind in SCALINGS
        and scaler.shift.shape == scaler.scale.shape == scaler.knots.shape[1:] == (width,)
        and scaler.form in FORMS
        and (not scaler.image_shape or math.prod(scaler.image_shape) == width)
        and scaler.fill.shape in ((0,), (width,))
        and scaler.idf.shape == (width if scaler.word_spans else 0,)
        and (scaler.kind != "rank" or len(scaler.knots) > 0)
        and bool((scaler.scale > 0).all())
    )


def _require(condition: Any, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)
