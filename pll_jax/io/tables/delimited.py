"""CSV and TSV."""

import contextlib
import csv
import itertools
from collections import Counter
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.formulas import GUARDED
from pll_jax.io.options import ReadOptions
from pll_jax.io.report import Report, counted, quoted
from pll_jax.io.tables.header import SAMPLE_LINES, Record, find_header, is_number
from pll_jax.io.tables.table import BLANKS, CELLS_PER_CHUNK, Table, make_table, text_column

_DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas"}
_QUOTE_CURE = "Close the quote, or double a quote that is part of the text."


def read_delimited(text: IO[str], options: ReadOptions, report: Report) -> Table:
    """The table in delimited text."""
    sample = list(itertools.islice(text, SAMPLE_LINES + (options.header_line or 0)))
    tried = [options.delimiter] if options.delimiter else _DELIMITERS
    records = {each: _records(sample, each, options.header_line or 1) for each in tried}
    delimiter = max(tried, key=lambda each: _usual_width(records[each])[1])
    width, agreeing = _usual_width(records[delimiter])
    if not records[delimiter] and not options.header_line:
        raise InputError("There are no rows. Add a header and at least one example.")
    if agreeing:
        shown = _DELIMITERS.get(delimiter, quoted(delimiter))
        report.notes.append(f"Fields are separated by {shown}.")
    else:
        delimiter = options.delimiter or ","
    header = find_header(records[delimiter], width, options.header_line, "line", report)
    if max(header.filled) >= width:
        width = len(header.cells)
    names = [*header.cells, *[""] * width][:width]
    columns, lines = _body(itertools.chain(sample, text), delimiter, header.line, width)
    names = _unguarded(text_column(names)).to_pylist()
    return make_table(names, columns, lines, report, delimiter=delimiter)


def _records(sample: list[str], delimiter: str, first_line: int) -> list[Record]:
    reader = csv.reader(sample[first_line - 1 :], delimiter=delimiter, skipinitialspace=True)
    records, line = [], first_line
    with contextlib.suppress(csv.Error):  # `_body` meets it again, and says where.
        for cells in reader:
            if "".join(cells).strip(BLANKS):
                records.append(Record(line, cells))
            line = first_line + reader.line_num
    return records


def _usual_width(records: list[Record]) -> tuple[int, int]:
    """The most common number of fields, from two up, and how many lines have it."""
    widths = Counter(len(record.cells) for record in records if len(record.cells) > 1)
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def _body(
    text: "itertools.chain[str]", delimiter: str, header_line: int, width: int
) -> tuple[list[pa.ChunkedArray], list[int]]:
    """The columns below the header. Cells move to Arrow in chunks, as Python's are large."""
    skipped = header_line - 1
    text_below = itertools.islice(text, skipped, None)
    reader = csv.reader(text_below, delimiter=delimiter, skipinitialspace=True)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    pending: list[str] = []
    lines: list[int] = []
    chunk_cells = max(CELLS_PER_CHUNK, 200 * width)

    def flush() -> None:
        limits.check_cells(len(lines), width)
        for position, column in enumerate(chunks):
            column.append(_unguarded(text_column(pending[position::width])))
        pending.clear()

    end = skipped
    try:
        next(reader)
        end = skipped + reader.line_num
        for cells in reader:
            line, end = end + 1, skipped + reader.line_num
            if end > line:
                _check_quotes(cells, line, delimiter, width)
            if len(cells) == width:
                pending += cells
                lines.append(line)
                if len(pending) >= chunk_cells:
                    flush()
            elif "".join(cells).strip(BLANKS):
                raise InputError(
                    f"There {'is' if len(cells) == 1 else 'are'} {counted(len(cells), 'field')} on "
                    f"line {line}, but {width} in the header on line {header_line}. Put quotes "
                    f"around a cell that holds {quoted(delimiter)}, fill up or remove the line, "
                    "or pass --delimiter or --header-line."
                )
    except csv.Error as error:
        raise InputError(f"On line {end + 1}, a cell never ends ({error}). {_QUOTE_CURE}") from None
    flush()
    return [pa.chunked_array(column) for column in chunks], lines


def _check_quotes(cells: list[str], line: int, delimiter: str, width: int) -> None:
    """A cell may span lines, but not swallow whole rows."""
    for cell in cells:
        for fields in (later.split(delimiter) for later in cell.splitlines()[1:]):
            if len(fields) >= width and any(map(is_number, fields)):
                raise InputError(f"On line {line}, a quote runs into the next rows. {_QUOTE_CURE}")


def _unguarded(cells: pa.Array) -> pa.Array:
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, GUARDED, r"\1", max_replacements=1)
