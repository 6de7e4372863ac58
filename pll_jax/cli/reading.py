"""The flags that say how to read a file, shared by every command that reads one."""

from __future__ import annotations

import argparse
import dataclasses
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pll_jax.io.options import MISSING_POLICIES, ORIENTATIONS, ReadOptions, flag, split_names

if TYPE_CHECKING:
    from pll_jax.io.source import Source

_FLAGS = {
    "candidates": ("COL[,COL...]", "where the candidate labels are"),
    "truth": ("COL", "where the true labels are, or `none`"),
    "id": ("COL[,COL...]", "columns that identify rows; they are copied to the output"),
    "ignore": ("COL[,COL...]", "columns to leave out"),
    "categorical": ("COL[,COL...]", "columns to read as categories"),
    "group": ("COL", "keep rows that share this column's value in one fold"),
    "classes": ("A,B,...", "the class names, in order; any other is refused"),
    "separator": ("S", "split labels at S alone; `none` never splits"),
    "unknown": ("WORD", "a word that means any class, as `?` does; may be repeated"),
    "missing": ("|".join(MISSING_POLICIES), "fill in missing feature values, or drop their rows"),
    "delimiter": ("C", "the character between fields, or `tab`"),
    "decimal": ("MARK", "the decimal mark, `.` or `,`"),
    "encoding": ("NAME", "the encoding of a text file"),
    "header_line": ("N", "the line that names the columns"),
    "sheet": ("NAME", "a workbook's sheet, by name or number"),
    "features": ("VAR", "the variable that holds the features, in a .mat or .npz file"),
    "examples_in": ("|".join(ORIENTATIONS), "where a square label matrix has its examples"),
}
_LISTS = tuple(field.name for field in dataclasses.fields(ReadOptions) if field.default == ())


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """Add one flag per field of `ReadOptions`."""
    group = parser.add_argument_group("reading data (whatever is not given is detected)")
    for name, (metavar, description) in _FLAGS.items():
        action = "append" if name in _LISTS else "store"
        group.add_argument(flag(name), action=action, metavar=metavar, help=description)


def read_options(args: argparse.Namespace) -> ReadOptions:
    """The options that the flags of `add_reading_arguments` give."""
    values = {name: getattr(args, name, None) for name in _FLAGS}
    for name in _LISTS:
        if name != "unknown":  # An unknown word may hold a comma.
            values[name] = [each for text in values[name] or () for each in split_names(text)]
    return ReadOptions(**values)  # type: ignore[arg-type]


def read_source(source: str, args: argparse.Namespace) -> Source:
    """Read a path or a named set, and say on standard error what was detected."""
    from pll_jax.io.loading import read

    result = read(source, read_options(args))
    print_notes(source, result.notes)
    return result


def print_notes(source: str, notes: Iterable[str]) -> None:
    """Say on standard error what was detected in `source`."""
    if lines := [f"  {note}" for note in notes]:
        print(f"Read {source}", *lines, sep="\n", file=sys.stderr)
