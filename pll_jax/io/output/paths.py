"""Checks on an output's path, made before any long work."""

import os
import tempfile
from pathlib import Path

from pll_jax._files import PathLike, descriptor_of, is_stream, writing_errors
from pll_jax.errors import InputError
from pll_jax.io import formats
from pll_jax.io.messages import Report, counted
from pll_jax.io.named import lookup
from pll_jax.io.opening import side_table
from pll_jax.io.options import ReadOptions

ANSWERS = "verified"  # The column that an expert fills in, which no command could make again.

_OTHER_FORMATS = (".xlsx", ".xls", ".parquet", ".npz", ".mat", ".json", ".jsonl", ".gz")


def is_page(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".html", ".htm")


def check_output(output: PathLike | None, *inputs: PathLike | None) -> None:
    """Refuse an output that is one of the inputs, or that could not be written."""
    if output is None:
        return
    refuse_overwrite(output, *inputs)
    with writing_errors(output):
        if Path(output).is_dir() or os.fspath(output).endswith(("/", os.sep)):
            raise InputError(f"Cannot write {output}: it is a folder. Name a file inside it.")
        if (number := descriptor_of(output)) is not None:
            os.write(number, b"")
        elif not is_stream(output):
            tempfile.TemporaryFile(dir=Path(os.path.realpath(output)).parent).close()


def check_table_output(output: PathLike | None, *inputs: PathLike | None) -> None:
    """As `check_output`, for delimited text, which must not get the name of another format."""
    check_output(output, *inputs)
    if output is not None and Path(output).suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"Cannot write {output}: it would be plain text. End it in .csv or .tsv.")


def refuse_overwrite(output: PathLike | None, *inputs: PathLike | None) -> None:
    """Refuse an output that holds answers, or is an input by whatever path, link or set's name."""
    if output is None or not os.path.isfile(output):  # noqa: PTH113 - Path's own may raise.
        return
    cause = f"The output {output} would overwrite"
    for source in filter(None, inputs):
        if any(path.samefile(output) for path in lookup.input_files(source)):
            raise InputError(f"{cause} the input {source}. Choose another name.")
    if not is_stream(output) and (answers := _answers_in(Path(output))):
        raise InputError(f"{cause} {answers} in its column '{ANSWERS}'. Choose another name.")


def _answers_in(path: Path) -> str | None:
    head = b""
    try:
        with formats.opened(path) as (file, kind):
            head = file.read(2**16).replace(b"\0", b"").lower()
        if head.startswith(b"<!doctype html"):  # A review page's answers are in the browser.
            return None
        # An earlier output may be huge, so it is not parsed without cause.
        if kind in formats.ARRAY_FORMATS or (kind == "text" and ANSWERS.encode() not in head):
            return None
        name = (table := side_table(path, ReadOptions(), Report())).find(ANSWERS)
    except InputError:  # A sheet that an editor has damaged can still be mended.
        return "any answers" if ANSWERS.encode() in head.partition(b"\n")[0] else None
    count = name and table.cells(name).each(bool).sum()
    return counted(int(count), "answer") if count else None
