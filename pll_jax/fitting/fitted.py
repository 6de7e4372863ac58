"""`Fit`: a model with all that fitting it showed, and the ways to look at both."""

from __future__ import annotations

import dataclasses
import html
import os
from pathlib import Path
from typing import Any

import numpy as np

from pll_jax import _checks
from pll_jax._files import PathLike, atomic_writer
from pll_jax.data.dataset import Dataset
from pll_jax.errors import InputError
from pll_jax.fitting import summary
from pll_jax.fitting.assessment import Assessment
from pll_jax.fitting.changes import Changes
from pll_jax.fitting.figures import Share
from pll_jax.fitting.history import History
from pll_jax.fitting.model_file import write_model
from pll_jax.fitting.sheet import sheet_columns
from pll_jax.io.content.encoder_inputs import features_like
from pll_jax.io.loading import read_for_prediction
from pll_jax.io.opening import is_frame
from pll_jax.io.options import ReadOptions
from pll_jax.io.output.label_tables import Columns, resolved_columns, with_ids
from pll_jax.io.output.paths import is_page, refuse_overwrite
from pll_jax.io.output.writing import write_table
from pll_jax.io.source import source_of
from pll_jax.io.tables.dicts import Records, records_of


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Fit(Assessment):
    """What `pll_jax.fit` returns. It prints, and shows in a notebook, as its summary.

    Attributes:
        data: The `Dataset`. Its `classes` name the columns of every array here.
        label_distributions: (n, q) for each training row. The largest is its label's confidence.
        out_of_fold: (n, q) calibrated probabilities from models that never saw the row, or NaN.
        chosen: A line for each member of the model.
        like: What has changed since the earlier model, if one was given.

    >>> fit = pll_jax.fit("leaves.csv", "pl-forest")
    >>> fit.out_of_fold.shape
    (120, 4)
    """

    marks_accepted: bool = False
    budget: float | None = None
    like: Changes | None = None

    def __repr__(self) -> str:
        return summary.as_text(self, self.like)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def to_dict(self) -> dict[str, Any]:
        """What `pll-jax fit --json` prints; docs/guide.md describes it.

        >>> fit.to_dict()["checked_accuracy"]["rows"]
        12
        """
        kinds = ("single", "checked", "sample", "test")
        majorities = (self.figures[f"{kind}_accuracy"].majority for kind in kinds)
        accept = self.acceptance
        return {
            **{key: figure.model.to_dict() for key, figure in self.figures.items()},
            "majority": next((each for each in majorities if each.rows), Share(0, 0)).to_dict(),
            "majorities": {key: figure.majority.to_dict() for key, figure in self.figures.items()},
            "model": list(self.chosen),
            "voters": [voter._asdict() for voter in self.voters],
            "calibration": self.model.calibration.kind,
            "accept": accept and accept._asdict() | {"right": accept.right.to_dict()},
            "like": self.like and self.like.to_dict(),
            "names": self.names and {"verdict": self.names, "alone": [*self.named_only]},
            "fine_tuning": self.fine_tuning and self.fine_tuning._asdict(),
            "notes": [*summary.notes(self)],
        }

    def predict_proba(self, rows: Any) -> np.ndarray:
        """(m, q) probabilities of an array, or a file, a frame or dicts with the same columns.

        >>> fit.predict_proba("new_leaves.csv").shape
        (5, 4)
        """
        layout, every_row = source_of(self.data).layout, ReadOptions(missing="median")
        rows = records_of(rows, layout) or rows
        if isinstance(rows, str | os.PathLike | Records) or is_frame(rows):
            rows = read_for_prediction(rows, layout, self.data.classes, options=every_row).features
        elif isinstance(rows, Dataset):
            rows = features_like(rows, source_of(self.data).layout)
        return self.model.predict_proba(rows)

    def predict(self, rows: Any) -> np.ndarray:
        """(m,) the most likely class of each of the `rows` that `predict_proba` takes.

        >>> fit.predict("new_leaves.csv")[:3].tolist()
        ['beech', 'hazel', 'elm']
        """
        return np.fromiter(self.data.classes, object)[self.predict_proba(rows).argmax(axis=1)]

    def save(self, path: PathLike) -> None:
        """Write a model file, for `load_model` and `pll-jax predict`.

        >>> fit.save("leaves.model")
        """
        write_model(path, self.model, source_of(self.data).layout, self.history())

    def history(self) -> History:
        return History.of(self.data, self.model, self.budget)

    def export(self, path: PathLike) -> None:
        """Write the model as ONNX, as `pll-jax export` does. It needs the extra `onnx`.

        >>> fit.export("leaves.onnx")
        """
        from pll_jax.fitting.export.onnx_file import export_model

        export_model(path, self.model, source_of(self.data).layout)

    def report(self, path: PathLike) -> None:
        """Write one HTML page on how far the model can be trusted, which needs no other file.

        >>> fit.report("leaves.html")
        """
        from pll_jax.fitting.page import page_of  # It loads matplotlib.

        _write_page(path, page_of(self, self.like))

    def resolved_labels(self) -> Any:
        """A pandas frame with a line for each input row, as `pll-jax disambiguate` writes it.

        >>> fit.resolved_labels()["label"][:3].tolist()
        ['hazel', 'beech', 'beech']
        """
        import pandas

        return pandas.DataFrame(with_ids(source_of(self.data), self.label_columns()))

    def review(self, path: PathLike | None, rows: int) -> np.ndarray:
        """Ask an expert about so many doubtful rows and as many random ones, mixed together.

        A `path` that ends in .html gets a page that works offline, and any other a CSV sheet.

        Returns:
            (n,) each row's mark: "doubtful", "random" or "".

        >>> marks = fit.review("review.html", 15)
        """
        count = _checks.convert("review", rows, _checks.count)
        marks = self.checks.to_review(self.label_distributions, self.is_open, count, self.seed)
        # Not by the random numbers that drew the sample, which would tell it from the rest.
        asked = np.random.default_rng([self.seed, 1]).permutation(np.flatnonzero(marks != ""))
        if not asked.size:
            raise InputError("Every row has one candidate or an answer, so none is left to review.")
        if path is not None and is_page(path):
            from pll_jax.fitting.review_page import review_page

            _write_page(path, review_page(self.data, asked, marks, Path(path).stem))
        else:
            sheet = sheet_columns(self.data, asked, marks, self.label_columns())
            write_table(path, sheet, source_of(self.data).dialect)
        return marks

    def label_columns(self) -> Columns:
        beliefs, sets, classes = self.label_distributions, self.data.candidates, self.data.classes
        columns = resolved_columns(beliefs, self.predicted, sets, classes, self.doubts_sets)
        if self.marks_accepted and self.acceptance:
            is_accepted = self.acceptance.accepts(beliefs, self.checks)
            columns["accepted"] = np.where(is_accepted, "yes", "no")
        return columns


def _write_page(path: PathLike, page: str) -> None:
    refuse_overwrite(path)
    with atomic_writer(path) as file:
        file.write(page.encode(errors="replace"))
