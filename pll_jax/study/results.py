"""Result folders: records of runs, rows of comparisons, models and checkpoints.

Every file is written whole under a name made from its content's keys, and none is edited. So a
killed process leaves nothing broken, and processes that share a folder need no lock.
docs/results-format.md gives the format.
"""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
import functools
import json
import math
import os
import platform
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from pll_jax._files import write_text
from pll_jax._version import __version__
from pll_jax.engine.digests import digest, library_versions
from pll_jax.engine.ledger import read_arrays, write_arrays
from pll_jax.engine.runs import Outcome, Run
from pll_jax.errors import InputError, warn
from pll_jax.fitting.model import Model
from pll_jax.fitting.model_file import read_model, write_model
from pll_jax.io.source import source_of
from pll_jax.methods.member import Member

FORMAT_VERSION = 1
REPORT_FILES = ("results.csv", "tables.tex", "report.tex", "report.md", "report.html")
_MANIFEST = "pll-jax.json"
# A row replaces an earlier one that agrees in these.
_ROW_IDENTITY = ("dataset", "flip", "label", "protocol", "select", "seed")
# What a run's record holds of its `Outcome` as it is.
_RECORDED = ("finite", "settled", "refusal", "seconds", "search", "metrics", "parts")


class ResultFolder:
    """An existing result folder. It is the driver's `Store`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        manifest = self.path / _MANIFEST
        if not manifest.is_file():
            raise InputError(
                f"{path} is no result folder: it has no {_MANIFEST}. "
                "Make one with `pll-jax compare ... --out DIR`."
            )
        try:
            version = int(json.loads(manifest.read_bytes())["format_version"])
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(f"{manifest} is damaged. Restore it, or use a new folder.") from None
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has result format {version}, and this pll-jax reads up to "
                f"{FORMAT_VERSION}. Upgrade pll-jax."
            )
        self._records: dict[str, dict[str, Any]] = {}
        self._files_read: set[Path] = set()

    @classmethod
    def create(cls, path: str | os.PathLike[str]) -> ResultFolder:
        """Open the folder, making it if need be."""
        if Path(path, _MANIFEST).exists():
            cls(path)  # Refuses a newer format before anything is added to it.
        elif taken := [name for name in REPORT_FILES if Path(path, name).exists()]:
            raise InputError(
                f"{path} holds {taken[0]}, which a report would overwrite. Choose a new folder."
            )
        for part in ("runs", "rows", "checkpoints"):
            make_folder(Path(path, part))
        if not Path(path, _MANIFEST).exists():
            _write_json(Path(path, _MANIFEST), {"format_version": FORMAT_VERSION})
        return cls(path)

    def rows(self) -> list[dict[str, Any]]:
        """The latest row of every comparison, in the order of their first writing."""
        files = (_read_json(file, "row") for file in sorted(self.path.glob("rows/*.json")))
        return [file["row"] for file in sorted(filter(None, files), key=lambda f: f["created"])]

    def warn_of_replacing(self, row: dict[str, Any]) -> None:
        """Warn if saving `row` would lose a row of which it is no rerun or extension."""
        earlier = _read_json(self._row_path(row), "row")
        if earlier and (change := _change(earlier["row"], row)):
            warn(
                f"{self.path} has a row for {row['label']} on {row['dataset']} {change}, which "
                "this one replaces. To have both, compare them in one call (varying the "
                "settings), give the data sets different names, or use another folder."
            )

    def save_row(self, row: dict[str, Any], models: Sequence[Path | None] = ()) -> None:
        path = self._row_path(row)
        earlier = _read_json(path, "row")
        created = earlier["created"] if earlier else _now()
        files = [each and each.relative_to(self.path).as_posix() for each in models]
        _write_json(
            path, {"created": created, "environment": _environment(), "row": row, "models": files}
        )

    def find(self, keys: Sequence[str], predictions: bool = False) -> dict[str, Outcome]:
        for file in sorted(set(self.path.glob("runs/*.json")) - self._files_read):
            self._files_read.add(file)
            content = _read_json(file, "runs")
            for record in content["runs"] if content else ():
                self._records[record["key"]] = record
        found = {
            key: Outcome(
                **{name: record[name] for name in _RECORDED if name in record},
                history={name: np.array(v, np.float32) for name, v in record["history"].items()},
                model_file=path if (path := self._arrays_path("models", key)).exists() else None,
            )
            for key in keys
            if (record := self._records.get(key))
        }
        for key in [key for key, outcome in found.items() if predictions and outcome.finite]:
            if kept := read_arrays(self._arrays_path("probabilities", key)):
                found[key] = dataclasses.replace(found[key], held_out=kept["probabilities"])
            else:
                del found[key]
        return found

    def save(self, keys: Sequence[str], runs: Sequence[Run], outcomes: Sequence[Outcome]) -> None:
        """Record a pack's runs in one file, so that it is there whole or not at all."""
        for key, run, outcome in zip(keys, runs, outcomes, strict=True):
            if outcome.held_out is not None:
                kept = {"probabilities": outcome.held_out, "rows": run.split.test}
                write_arrays(self._arrays_path("probabilities", key), kept)
        records = [_record(*run) for run in zip(keys, runs, outcomes, strict=True)]
        path = self.path / "runs" / f"{digest(*keys)}.json"
        _write_json(path, {"created": _now(), "environment": _environment(), "runs": records})

    def save_model(self, key: str, run: Run, member: Member) -> Path:
        path, data = self._arrays_path("models", key), run.data
        make_folder(path.parent)
        classes = tuple(x if isinstance(x, int | float) else str(x) for x in data.classes)
        write_model(path, Model((member,), classes), source_of(data).layout, any_module=True)
        return path

    def read_model(self, path: Path, run: Run) -> Member | None:
        """A file that is damaged only costs time."""
        try:
            return read_model(path, run.method).model.members[0]
        except InputError:
            return None

    def checkpoint(self, name: str, arrays: dict[str, np.ndarray]) -> None:
        write_arrays(self._arrays_path("checkpoints", name), arrays)

    def restore(self, name: str) -> dict[str, np.ndarray] | None:
        return read_arrays(self._arrays_path("checkpoints", name))

    def discard(self, name: str) -> None:
        self._arrays_path("checkpoints", name).unlink(missing_ok=True)

    def _row_path(self, row: dict[str, Any]) -> Path:
        return self.path / "rows" / f"{digest(*(row[key] for key in _ROW_IDENTITY))}.json"

    def _arrays_path(self, kind: str, name: str) -> Path:
        return self.path / kind / f"{name}.npz"


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {path}: {error.strerror}. "
            "Check that its place is free and writable, or choose another."
        ) from None


def _change(earlier: dict[str, Any], row: dict[str, Any]) -> str | None:
    if "digests" not in earlier:
        return "whose data and settings are not recorded"
    changed = [key for key, value in row["digests"].items() if earlier["digests"].get(key) != value]
    if not set(earlier["seeds"]) <= set(row["seeds"]):
        changed.append("seeds")
    return f"with other {' and '.join(changed)}" if changed else None


def _record(key: str, run: Run, outcome: Outcome) -> dict[str, Any]:
    train, test, path = run.split
    return {
        "key": key,
        "dataset": run.data.name,
        "method": run.method.name,
        "setting": run.method.plain_settings,
        "split": {"path": path, "train_rows": len(train), "test_rows": len(test)},
        "seed": run.seed,
        **{name: getattr(outcome, name) for name in _RECORDED},
        # Nine digits give a float32 back exactly.
        "history": {
            name: [float(f"{x:.9g}") if math.isfinite(x) else None for x in values.tolist()]
            for name, values in outcome.history.items()
        },
    }


@functools.cache
def _environment() -> dict[str, Any]:
    versions = {"pll-jax": __version__, "python": platform.python_version()}
    return {
        "versions": versions | library_versions(),
        "device": jax.local_devices()[0].device_kind,
        "devices": jax.device_count(),
        "process": jax.process_index(),
        "command": [Path(sys.argv[0]).name, *sys.argv[1:]],
    }


def _now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="microseconds")


def _write_json(path: Path, content: dict[str, Any]) -> None:
    write_text(path, json.dumps(content, allow_nan=False))


def _read_json(path: Path, key: str) -> dict[str, Any] | None:
    """The file's content, if it exists. One that is not JSON with `key` is None, and warned of."""
    if not path.exists():
        return None
    with contextlib.suppress(OSError, ValueError):
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and {key, "created"} <= content.keys():
            return content
    warn(f"{path} is damaged and was left out. Run its study again to replace it.")
    return None
