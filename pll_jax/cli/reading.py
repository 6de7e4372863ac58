"""The flags that say how to read a file, shared by every command that reads one."""

from __future__ import annotations

import argparse
import dataclasses
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pll_jax.errors import Option, PLLWarning
from pll_jax.io.options import ReadOptions

if TYPE_CHECKING:
    from pll_jax.io.source import Source


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """Add one flag per field of `ReadOptions`."""
    group = parser.add_argument_group("reading data (whatever is not given is detected)")
    for field in dataclasses.fields(ReadOptions):
        about = {key: field.metadata[key] for key in ("metavar", "help")}
        if field.default == ():
            about |= {"action": "extend", "type": field.metadata["converter"]}
        group.add_argument(Option(field.name).flag, **about)


def read_options(args: argparse.Namespace) -> ReadOptions:
    """The options that the flags of `add_reading_arguments` give."""
    return ReadOptions(*(getattr(args, field.name) for field in dataclasses.fields(ReadOptions)))


def side_files(args: argparse.Namespace) -> list[str]:
    """The files that these flags read beside the data."""
    return [*filter(None, (args.votes, args.taxonomy))]


def read_source(source: str, args: argparse.Namespace, reader: Any = None) -> Source:
    """Read a path or a named set, and say on standard error what was detected."""
    from pll_jax.io.loading import read

    result = (reader or read)(source, read_options(args))
    print_notes(source, result.notes)
    return dataclasses.replace(result, notes=[*map(_with_flags, result.notes)])


def print_notes(source: str, notes: Iterable[str]) -> None:
    """Say on standard error what was detected in `source`."""
    if lines := [f"  {_with_flags(note)}" for note in notes]:
        print(f"Read {source}", *lines, sep="\n", file=sys.stderr)


def _with_flags(note: str) -> str:
    return PLLWarning(*getattr(note, "parts", [note])).with_flags
