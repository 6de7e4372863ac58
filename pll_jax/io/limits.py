"""Limits on size, far above real use, so that a wrong or hostile file is refused quickly."""

import contextlib
import os
import zipfile
from collections.abc import Iterator
from typing import IO

from pll_jax.errors import InputError, PLLWarning

MAX_CLASSES = 25_000
MAX_CATEGORIES = 10_000  # in one column
MAX_MASK_CELLS = 2_000_000_000  # rows x classes
MAX_FEATURE_CELLS = 2_000_000_000  # rows x features
MAX_SHEET_CELLS = 50_000_000  # rows x columns, where empty cells take no room in the file
MAX_EXPANDED_BYTES = 16 * 2**30
# Masks of zeros compress a thousandfold, so the ratio counts only for large contents.
MAX_EXPANSION = 200
FREE_EXPANDED_BYTES = 2**30


def check_classes(rows: int, classes: int) -> None:
    """Refuse a candidate mask that is too large to be meant."""
    if classes > MAX_CLASSES or rows * classes > MAX_MASK_CELLS:
        raise InputError(
            f"There are {classes:,} classes for {rows:,} rows; the limits are {MAX_CLASSES:,} "
            f"classes and {MAX_MASK_CELLS:,} rows x classes. If these are not the labels, name "
            "the right ones with --candidates."
        )


def check_categories(column: str, categories: int) -> None:
    """Refuse a column that would give too many features."""
    if categories > MAX_CATEGORIES:
        raise InputError(
            f"The column {column!r} has {categories:,} categories; the limit is "
            f"{MAX_CATEGORIES:,}. Pass it to --ignore, --id or --group."
        )


def check_cells(rows: int, columns: int) -> None:
    """Refuse an array that is too large to hold."""
    if rows * columns > MAX_FEATURE_CELLS:
        raise InputError(
            f"{rows:,} rows x {columns:,} columns is past the limit of {MAX_FEATURE_CELLS:,} "
            "values. Use fewer rows, or fewer columns (--ignore)."
        )


def check_sheet(rows: int, columns: int) -> None:
    """Refuse a sheet or a set of records that spans too many cells."""
    if rows * columns > MAX_SHEET_CELLS:
        raise InputError(
            f"It spans more than the limit of {MAX_SHEET_CELLS:,} cells. Remove stray cells or "
            "keys, or save the table as CSV or Parquet."
        )


def allowed_expansion(stored: int) -> int:
    """The most bytes that a compressed file of `stored` bytes may hold."""
    return min(MAX_EXPANDED_BYTES, max(FREE_EXPANDED_BYTES, MAX_EXPANSION * stored))


def check_expansion(stored: int, expanded: int) -> None:
    """Refuse a compressed file that unpacks to far more than it stores."""
    if expanded > allowed_expansion(stored):
        raise InputError(
            f"Its {stored:,} bytes unpack to more than the limit of "
            f"{allowed_expansion(stored):,}. If it is sound, save it without compression."
        )


def check_archive(file: IO[bytes]) -> None:
    """`check_expansion` for a zip archive, whose members are never read past their stated size."""
    with zipfile.ZipFile(file) as archive:
        expanded = sum(member.file_size for member in archive.infolist())
    check_expansion(file.seek(0, os.SEEK_END), expanded)
    file.seek(0)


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
