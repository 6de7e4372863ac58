"""Knowing a file that holds an expert's answers, which no command could make again."""

import os
from pathlib import Path

from pll_jax._files import PathLike, is_stream
from pll_jax.errors import InputError
from pll_jax.io import formats
from pll_jax.io.messages import Report, counted
from pll_jax.io.options import ReadOptions

ANSWERS = "verified"

_HEAD_BYTES = 2**16


def refuse_to_erase(output: PathLike | None) -> None:
    """Refuse an output that is a table with a filled-in column of `ANSWERS`."""
    if output is None or not os.path.isfile(output) or is_stream(output):  # noqa: PTH113
        return
    if answers := _answers_in(Path(output)):
        raise InputError(
            f"The output {output} would overwrite {answers} in its column '{ANSWERS}'. Choose "
            "another name, or delete the file if they are no longer needed."
        )


def _answers_in(path: Path) -> str | None:
    header = b""
    try:
        with formats.opened(path) as (file, kind):
            if kind in formats.ARRAY_FORMATS:
                return None
            if kind == "text":  # An earlier output may be huge, so it is not parsed without cause.
                head = file.read(_HEAD_BYTES).replace(b"\0", b"").lower()
                if ANSWERS.encode() not in head:
                    return None
                header = head.splitlines()[0]
                file.seek(0)
            from pll_jax.io.tables.files import read_table

            table = read_table(file, kind, ReadOptions(), Report())
        name = table.find(ANSWERS)
    except InputError:  # A sheet that an editor has damaged can still be mended.
        return "any answers" if ANSWERS.encode() in header else None
    count = sum(map(bool, table.columns[name].to_pylist())) if name else 0
    return counted(count, "answer") if count else None
