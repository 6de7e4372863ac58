"""CSV and TSV. The header line gives the delimiter, and Arrow parses what follows."""

import contextlib
import csv
import itertools
import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.messages import Report, counted, quoted, refusal
from pll_jax.io.options import ReadOptions
from pll_jax.io.spreadsheets import GUARDED
from pll_jax.io.tables.cells import text_column
from pll_jax.io.tables.column_names import column_key
from pll_jax.io.tables.header import SAMPLE_LINES, Record, checked_header, find_header
from pll_jax.io.tables.table import BLANKS, Table, make_table

_DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas"}
_QUOTED = r'"(?:[^"]++|"")*+'  # Up to the closing quote.
_LONG_ROW = "A row is longer than the limit of 16 MiB. Shorten it, or save the table as Parquet."


def read_delimited(
    content: bytearray, options: ReadOptions, named: Collection[str], report: Report
) -> Table:
    """The table in UTF-8 text, which is used up. `named` are columns that it should have."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_ROW_BYTES))
    sample = content[: limits.MAX_ROW_BYTES].splitlines(True)
    lines = [x.decode(errors="ignore") for x in sample[: SAMPLE_LINES + (options.header_line or 0)]]
    delimiter, header, records = _dialect(lines, options, {*map(column_key, named)})
    header = checked_header(header, records, options.header_line, report)
    if delimiter:
        report.notes.append(f"Fields are separated by {_DELIMITERS.get(delimiter, delimiter)}.")
    del content[: sum(map(len, sample[: header.line - 1]))]
    content, mark = _for_arrow(content, delimiter, header.line)
    columns, numbers = _columns(content, mark, len(header.cells) if delimiter else 1, header.line)
    names = [column[0].as_py() for column in columns]
    columns = [column[1:] for column in columns]
    table = make_table(names, columns, numbers[1:], report, unit="line", delimiter=delimiter or ",")
    if delimiter and not table.filled_rows().all():  # A blank line is no row, as `,,` is.
        is_row = np.array([bool(line.strip(b" ")) for line in content.splitlines()])
        table = table.only(is_row[table.lines - header.line])
    content.clear()
    return table


def _dialect(
    lines: list[str], options: ReadOptions, named: set[str]
) -> tuple[str, Record | None, list[Record]]:
    """The delimiter, or "" for a single column; the header; and the first records."""
    found: list[Any] = []
    for delimiter in options.delimiter or _DELIMITERS:
        records = _records(lines, delimiter)
        header = find_header(records, options.header_line)
        below = [len(each.cells) for each in records if header and each.line >= header.line]
        if header and below[0] > 1 and (header is records[0] or np.median(below[1:] or 1) > 1):
            quotes = "".join(header.cells).count('"')  # A wrong delimiter leaves them in.
            rank = (header.line, quotes, -below.count(below[0]) / len(below), len(found))
            found.append((rank, delimiter, header, records))
    whole = _records(lines, "\0")
    first = find_header(whole, options.header_line) if options.header_line else (*whole, None)[0]
    for _, delimiter, header, records in sorted(found):
        # A title's commas are no delimiters, if they leave the real header in one piece.
        starts = {other.line for _, _, other, _ in found if other.line > header.line}
        if any(each.line in starts and not each.cells[1:] for each in records):
            continue
        is_one_column = first and column_key(first.cells[0]) in named
        if not is_one_column or not named.isdisjoint(map(column_key, header.cells)):
            return delimiter, header, records
    return "", first, whole


def _records(lines: list[str], delimiter: str) -> list[Record]:
    """Those that are not empty, and no sentence with more commas than the next line has."""
    reader, records = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), list[Record]()
    with contextlib.suppress(csv.Error):  # A very long cell ends the sample.
        while (line := reader.line_num) < len(lines):
            records.append(Record(line + 1, next(reader)))
    records = [record for record in records if "".join(record.cells).strip(BLANKS)]
    for first, second in itertools.pairwise(records[:20]):
        text, below = lines[first.line - 1], lines[second.line - 1]
        if ", " in text and ", " not in below and len(first.cells) > len(second.cells):
            first.cells[:] = [text] if '"' not in text else first.cells
    return records


def _for_arrow(content: bytearray, delimiter: str, first: int) -> tuple[bytearray, str]:
    """Arrow takes only an ASCII delimiter and no space before a quote, and checks no quote."""
    mark = delimiter
    if delimiter in " " or not delimiter.isascii():
        mark = next((chr(code) for code in range(31, 13, -1) if code not in content), "\x01")
    if delimiter and delimiter != mark:
        between = rf'(?m)({_QUOTED}")|^ +|({re.escape(delimiter)} *)'.encode()
        content = bytearray(re.sub(between, lambda m: m[1] or (m[2] and mark.encode()), content))
    content += b"" if content.endswith((b"\n", b"\r")) else b"\n"
    other = rf"[^{re.escape(mark)}\r\n]"
    if re.fullmatch(rf'(?:[^"]++|(?<!{other}){_QUOTED}"(?!{other}))*+'.encode(), content):
        return content, mark

    def tightened(field: re.Match[bytes]) -> bytes:
        if not field[2] or (field[3] and re.search(rb"[\r\n]", field[1])):
            line = first + content[: field.start()].count(b"\n")
            cause = "runs into the next rows" if field[2] else "never ends"
            cure = "Close the quote, or double a quote that is part of the text."
            raise InputError(f"On line {line}, a quote {cause}. {cure}")
        return field[1] + field[2]

    fields = rf'(?<!{other}) *+({_QUOTED})("?)(?= *+({other}?))'.encode()
    return bytearray(re.sub(fields, tightened, content)), mark


def _columns(content: bytearray, mark: str, width: int, first: int) -> tuple[list[Any], np.ndarray]:
    """The cells, and the line on which each row starts."""
    odd: dict[int, str] = {}  # By their place, the rows of another width.
    names, limit = [*map(str, range(width))], limits.MAX_ROW_BYTES

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    parsing = {"newlines_in_values": True, "ignore_empty_lines": False}
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=limit, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=mark, invalid_row_handler=set_aside, **parsing),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        rows = {place: next(csv.reader([text], delimiter=mark)) for place, text in odd.items()}
    except (pa.ArrowInvalid, csv.Error):
        raise InputError(_LONG_ROW) from None
    if rows:
        padded = zip(*([*cells, *[""] * width][:width] for cells in rows.values()), strict=True)
        order = np.r_[np.delete(np.arange(len(table) + len(rows)), [*rows]), [*rows]].argsort()
        table = pa.concat_tables([table, pa.table([*map(text_column, padded)], names)]).take(order)
    if sum(np.asarray(pc.binary_length(each)) for each in table).max() > limit:  # type: ignore[union-attr]
        raise InputError(_LONG_ROW)
    heights = np.ones(len(table), np.int64)
    for column in table if content.count(b"\n") != len(table) else ():
        heights += np.asarray(pc.count_substring_regex(column, r"\r\n|\r|\n"))
    lines = first + np.cumsum(heights) - heights
    _check_widths([Record(lines[place], cells) for place, cells in rows.items()], width, mark)
    return [*map(_unguarded, table)], lines


def _check_widths(records: list[Record], width: int, mark: str) -> None:
    """Some programs leave out empty fields at the end. A lone short line is damage, or a footer."""
    filled = [each for each in records if each.filled]
    short = [each for each in filled if len(each.cells) < width]
    is_habit = len(short) > 1 and any(each.cells[1:] or width == 2 for each in short)
    lone_cell = r"\S*\w\S*" if width < 4 else r"[\d.,+-]+"
    for record in filled:
        is_footer = not record.cells[1:] and not re.fullmatch(lone_cell, record.cells[0].strip())
        is_cut = len(record.cells) < width and (is_footer or not is_habit)
        if is_cut or max(record.filled) >= width:
            raise refusal(
                f"The table has {counted(width, 'column')}, but line {record.line} has "
                f"{counted(len(record.cells), 'field')}. Put quotes around a cell that holds "
                f"{quoted(mark)}, or fill up or remove the line.",
                "If the header is misread, pass {delimiter} or {header_line}.",
            )


def _unguarded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, GUARDED, r"\1", max_replacements=1)
