"""Finding the line that names the columns, below any titles."""

import re
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from pll_jax.io.messages import Report, refusal
from pll_jax.io.tables.table import BLANKS

SAMPLE_LINES = 1000

_NUMBER = re.compile(r"[+-]?\d+([.,]\d*)?([eE][+-]?\d+)?")


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> set[int]:
        return {index for index, cell in enumerate(self.cells) if cell.strip(BLANKS)}

    @property
    def numbers(self) -> int:
        return sum(map(is_number, self.cells))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip(BLANKS)))


def find_header(records: Sequence[Record], given: int | None) -> Record | None:
    """The first record that spans the columns in use, and has over half of them filled."""
    if given or not records:
        return next((record for record in records if record.line == given), None)
    width = max(statistics.multimode(len(x.cells) for x in records if x.cells[1:]), default=1)
    used = set().union(*(record.filled for record in records if len(record.cells) == width))
    for record in (each for each in records if len(each.cells) > max(used)):
        if len(record.filled) > len(used) / 2 or record.filled == used - {0}:  # As pandas has it.
            return record
    return None


def checked_header(
    header: Record | None, records: Sequence[Record], given: int | None, report: Report
) -> Record:
    """A header that is too short must not pass for a title, and the first row for the header."""
    if header is None:
        cause = f"Line {given} is empty." if given else "There is no header, or there are no rows."
        raise refusal(cause, "Give the number of the header's line with {header_line}.")
    if given or header is records[0]:
        return header
    above = records[records.index(header) - 1]
    if len(above.filled) > len(header.cells) / 2 and above.numbers < header.numbers:
        raise refusal(
            f"The header seems to be line {above.line}, with {len(above.cells)} fields, but line "
            f"{header.line} has {len(header.cells)}.",
            "Name every column, or pass {header_line} or {delimiter}.",
        )
    report.notes.append(f"The header is line {header.line}; all above is skipped.")
    return header
