"""Writing tables and data sets."""

import codecs
import contextlib
import csv
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from pll_jax._files import PathLike, atomic_writer
from pll_jax.data import Dataset
from pll_jax.data.features import dense, is_sparse
from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.arrays.files import variables_of
from pll_jax.io.messages import listed, spelt_out
from pll_jax.io.named import locating
from pll_jax.io.output.answers import refuse_to_erase
from pll_jax.io.output.formulas import guarded
from pll_jax.io.source import Dialect, Source

_ROWS_PER_BLOCK = 5000
_HIDDEN_BREAK = re.compile(r"\r|[,;\t]\s*[=+@-]")
_MATLAB_MOST_BYTES = 2**31


def write_table(
    path: PathLike | None,
    columns: Mapping[str, Sequence[Any] | np.ndarray],
    dialect: Dialect | None = None,
) -> None:
    """Write columns as delimited UTF-8 text: atomically, or to standard output for None.

    Floats get the dialect's decimal mark and as many digits as they need, so round them first.
    None and NaN are empty. Text that a spreadsheet would calculate is put behind an apostrophe,
    which the reader takes off. A `.tsv` file always has tabs.
    """
    dialect = dialect or Dialect()
    is_tsv = path is not None and Path(path).suffix.lower() == ".tsv"
    if len({len(column) for column in columns.values()}) > 1:
        raise ValueError("The columns differ in length.")
    refuse_to_erase(path)  # Again, for a sheet that was filled in while the command trained.
    with _text_output(path) as output:
        delimiter = "\t" if is_tsv else dialect.delimiter
        _write_rows(output, [[guarded(name) for name in columns]], delimiter)
        for start in range(0, max(map(len, columns.values()), default=0), _ROWS_PER_BLOCK):
            block = (column[start : start + _ROWS_PER_BLOCK] for column in columns.values())
            cells = [_cells(part, dialect.decimal) for part in block]
            _write_rows(output, list(zip(*cells, strict=True)), delimiter)


def refuse_overwrite(output: PathLike | None, *inputs: PathLike | None) -> None:
    """Refuse an output that holds answers, or is an input by whatever path, link or set's name."""
    if output is None or not os.path.isfile(output):  # noqa: PTH113 - Path's own may raise.
        return
    for source in filter(None, inputs):
        if any(path.samefile(output) for path in locating.input_files(source)):
            raise InputError(
                f"The output {output} would overwrite the input {source}. Choose another name."
            )
    refuse_to_erase(output)


def save_data(path: PathLike, data: Dataset, source: Source | None = None) -> None:
    """Write `data` as .csv, .tsv, .npz or .mat, so that `load_data` reads it back.

    Args:
        source: What the rows were read from; its ids, column names and dialect are kept.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".tsv", ".npz", ".mat"):
        raise InputError(f"Cannot tell a format from {path}. End it in .csv, .tsv, .npz or .mat.")
    ids, content = {}, {}
    if source is not None:
        rows = np.flatnonzero(source.kept)
        ids = {name: [texts[row] for row in rows] for name, texts in source.ids.items()}
        content = {name: [texts[row] for row in rows] for name, texts in source.texts.items()}
        for name, files in source.images.items():  # The table may be written to another folder.
            content[name] = [str(file.absolute()) if (file := files[row]) else "" for row in rows]
    if suffix in (".csv", ".tsv"):
        from pll_jax.io.tables.saving import table_columns

        try:
            columns = table_columns(data, ids, source.layout if source else None, content)
        except InputError as error:
            raise InputError(f"Cannot write {path}: {error} Use .npz or .mat.") from None
        # Only what the reader detects without a flag is kept of the dialect.
        detectable = source is not None and source.dialect.delimiter in ";\t"
        write_table(path, columns, source.dialect if source and detectable else None)
        return
    if data.word_spans:
        raise InputError(f"Cannot write {path}: only a table can hold texts. Use .csv or .tsv.")
    variables = variables_of(data)
    if source is not None and source.layout.columns:
        variables["feature_names"] = np.array(source.layout.feature_names)
    if ids:
        variables |= {"ids": np.array(list(ids.values())).T, "id_names": np.array(list(ids))}
    _save_arrays(path, variables, suffix)


def _save_arrays(path: PathLike, variables: dict[str, np.ndarray], suffix: str) -> None:
    if variables["classes"].dtype == object:
        raise InputError(
            f"Cannot write {path}: the classes {listed(variables['classes'])} are neither "
            "numbers nor text. Rename them."
        )
    for name in [name for name, value in variables.items() if is_sparse(value)]:
        limits.check_cells(*variables[name].shape)
        variables[name] = dense(variables[name])
    if suffix == ".npz":
        with atomic_writer(path) as file:
            np.savez_compressed(file, **variables)  # type: ignore[arg-type]
        return
    import scipy.io

    if max(array.nbytes for array in variables.values()) >= _MATLAB_MOST_BYTES:
        raise InputError(f"Cannot write {path}: a .mat variable holds at most 2 GiB. Use .npz.")
    # Text goes in cells, as a character matrix would pad it.
    held = {
        k: v.astype(object) if v.dtype.kind == "U" and v.ndim else v for k, v in variables.items()
    }
    with atomic_writer(path) as file:
        scipy.io.savemat(file, held, do_compression=True)


@contextlib.contextmanager
def _text_output(path: PathLike | None) -> Iterator[IO[str]]:
    if path is None and not hasattr(sys.stdout, "buffer"):
        yield sys.stdout
        return
    sys.stdout.flush()
    with contextlib.nullcontext(sys.stdout.buffer) if path is None else atomic_writer(path) as file:
        yield codecs.getwriter("utf-8")(file)  # type: ignore[misc]
        file.flush()


def _write_rows(output: IO[str], rows: Sequence[Sequence[str]], delimiter: str) -> None:
    """Quotes also go where a spreadsheet set to another delimiter would find a formula."""
    if output.isatty():  # Only there: a file or a pipe must read back the same.
        rows = [list(map(spelt_out, row)) for row in rows]
    plain = csv.writer(output, delimiter=delimiter, lineterminator="\n")
    careful = csv.writer(output, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        (careful if _HIDDEN_BREAK.search("\0".join(row)) else plain).writerow(row)


def _cells(values: Sequence[Any] | np.ndarray, decimal: str) -> list[str]:
    def text(value: Any) -> str:
        if isinstance(value, str):
            return guarded(value)
        if isinstance(value, float | np.floating):
            return "" if value != value else str(value).replace(".", decimal)
        return "" if value is None else guarded(str(value))

    return [text(value) for value in values]
