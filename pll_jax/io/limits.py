"""Limits on size, far above real use, so that a wrong or hostile file is refused quickly."""

import contextlib
import os
import zipfile
from collections.abc import Iterator
from typing import IO

from pll_jax.errors import InputError, PLLWarning
from pll_jax.io.messages import refusal

MAX_CLASSES = 25_000
MAX_CATEGORIES = 10_000  # in one column
MAX_CELLS = 2_000_000_000  # rows x classes, and rows x features
MAX_SHEET_CELLS = 50_000_000  # rows x columns, where empty cells take no room in the file
MAX_ROW_BYTES = 2**24
MAX_PIXELS = 250_000_000
MAX_EXPANDED_BYTES = 16 * 2**30
# Masks of zeros compress a thousandfold, so the ratio counts only for large contents.
MAX_EXPANSION = 200
FREE_EXPANDED_BYTES = 2**30


def check(amount: int, limit: int, unit: str, cure: str) -> None:
    if amount > limit:
        raise refusal(f"There are {amount:,} {unit}, past the limit of {limit:,}.", cure)


def check_classes(rows: int, classes: int) -> None:
    cure = "If these are not the labels, name the right ones with {candidates}."
    check(classes, MAX_CLASSES, "classes", cure)
    check(rows * classes, MAX_CELLS, "rows x classes", cure)


def check_cells(rows: int, columns: int) -> None:
    check(rows * columns, MAX_CELLS, "rows x columns", "Use fewer rows, or {ignore} some columns.")


def check_sheet(cells: int) -> None:
    cure = "Remove stray cells or keys, or save the table as CSV or Parquet."
    check(cells, MAX_SHEET_CELLS, "cells or more", cure)


def check_expansion(stored: int, expanded: int) -> None:
    """Refuse a compressed file that unpacks to far more than it stores."""
    limit = min(MAX_EXPANDED_BYTES, max(FREE_EXPANDED_BYTES, MAX_EXPANSION * stored))
    check(expanded, limit, "bytes to unpack", "If the file is sound, save it without compression.")


def check_archive(file: IO[bytes]) -> list[str]:
    """The names in a zip archive, whose members are never read past their stated size."""
    with zipfile.ZipFile(file) as archive:
        check_expansion(file.seek(0, os.SEEK_END), sum(x.file_size for x in archive.infolist()))
    file.seek(0)
    return archive.namelist()


@contextlib.contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Word a parser's failure as an `InputError`: damaged files raise errors of any type."""
    try:
        yield
    except (InputError, PLLWarning, ImportError):
        raise
    except MemoryError:
        raise InputError("It does not fit in memory. Use fewer rows or columns.") from None
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"It cannot be read as {kind} ({cause}). It may be damaged or cut short: "
            "save or copy it again."
        ) from None
