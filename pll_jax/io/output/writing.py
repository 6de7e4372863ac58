"""Writing tables."""

import codecs
import contextlib
import csv
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from pll_jax._files import PathLike, atomic_writer
from pll_jax.io.messages import spelt_out
from pll_jax.io.output.paths import refuse_overwrite
from pll_jax.io.source import Dialect
from pll_jax.io.spreadsheets import guarded

_ROWS_PER_BLOCK = 5000
_HIDDEN_BREAK = re.compile(r"\r|[,;\t]\s*[=+@-]")


def write_table(
    path: PathLike | None, columns: Mapping[str, Any], dialect: Dialect | None = None
) -> None:
    """Write columns as delimited UTF-8 text: atomically, or to standard output for None.

    Floats get the dialect's decimal mark and as many digits as they need, so round them first.
    None and NaN are empty, and text is `guarded`. A `.tsv` file always has tabs.
    """
    dialect = dialect or Dialect()
    is_tsv = path is not None and Path(path).suffix.lower() == ".tsv"
    refuse_overwrite(path)  # Again, for a sheet that was filled in while the command trained.
    with _text_output(path) as output:
        delimiter = "\t" if is_tsv else dialect.delimiter
        _write_rows(output, [[guarded(name) for name in columns]], delimiter)
        for start in range(0, max(map(len, columns.values()), default=0), _ROWS_PER_BLOCK):
            block = (column[start : start + _ROWS_PER_BLOCK] for column in columns.values())
            cells = [[_text(value, dialect.decimal) for value in part] for part in block]
            _write_rows(output, list(zip(*cells, strict=True)), delimiter)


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


def _text(value: Any, decimal: str) -> str:
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value).replace(".", decimal)
    return "" if value is None else guarded(str(value))
