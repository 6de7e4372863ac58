"""Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.messages import Report, listed, quoted, refusal
from pll_jax.io.options import ReadOptions
from pll_jax.io.tables.cells import cell_text, text_column
from pll_jax.io.tables.header import SAMPLE_LINES, Record, checked_header, find_header
from pll_jax.io.tables.table import BLANKS, Table, make_table

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)(\d+)"([^>]*)><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v>([^<]*)</v>)?</c>'
)
_CONTROL_CHARACTER = re.compile(r"_x00([01][0-9A-Fa-f])_")  # A carriage return is `_x000D_`.


def read_workbook(file: IO[bytes], options: ReadOptions, report: Report) -> Table:
    """The table on one sheet."""
    import openpyxl

    # openpyxl warns of styles and extensions, which do not concern values.
    with limits.parsing("an xlsx workbook"), warnings.catch_warnings(action="ignore"):
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if re.match(r"xl/workbook\w*\.x", name)]
            settings = b"".join(map(archive.read, names))
        if not names or b"purl.oclc.org/ooxml/spreadsheetml" in settings:
            raise InputError("It is a binary or Strict Open XML workbook. Save it as .xlsx or CSV.")
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheet = _sheet(book.worksheets, options.sheet)
        # openpyxl's streaming reader gives merged cells and formulas without results as empty,
        # which would mean "every class". Its other reader holds an object for every cell.
        with sheet._get_source() as source:
            xml = source.read()
        _check_formulas(xml, bool(re.search(rb'fullCalcOnLoad="(1|true)"', settings)))
        merged = [openpyxl.utils.range_boundaries(each.decode()) for each in _MERGED.findall(xml)]
        rows = dict(_rows(sheet))
    if not rows:
        cause = f"Of the sheets {listed(book.sheetnames)}, {quoted(sheet.title)} has no rows."
        raise refusal(cause, "Choose another with {sheet}.")
    report.notes.append(f"Sheet: {quoted(sheet.title)}.")
    width, last, given = max(map(len, rows.values())), max(rows), options.header_line
    limits.check_sheet(last * width)
    for cells in rows.values():
        cells += [""] * (width - len(cells))
    records = [Record(*each) for each in rows.items()][: SAMPLE_LINES + (given or 0)]
    header = checked_header(find_header(records, given), records, given, report)
    for left, top, _, bottom in merged:
        for line in range(top + 1, min(bottom, last) + 1) if top > header.line else ():
            if top in rows and line in rows and left <= width:
                rows[line][left - 1] = rows[top][left - 1]
    lines = range(header.line + 1, last + 1)
    columns = zip(*(rows.get(line, [""] * width) for line in lines), strict=True)
    others = tuple(each.title for each in book.worksheets if each is not sheet)
    return make_table(
        header.cells, [*map(text_column, columns)], lines, report, other_sheets=others
    )


def _sheet(sheets: list[Any], wanted: str | None) -> Any:
    if wanted is None:
        return next((sheet for sheet in sheets if sheet.sheet_state == "visible"), sheets[0])
    by_name = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
    by_name |= {sheet.title.strip().casefold(): sheet for sheet in sheets}
    if wanted.strip().casefold() not in by_name:
        cause = f"{quoted(wanted)} is none of the sheets {listed(x.title for x in sheets)}."
        raise refusal(cause, "Give one of them to {sheet}.")
    return by_name[wanted.strip().casefold()]


def _check_formulas(xml: bytes, awaits_calculation: bool) -> None:
    """Programs that write formulas cannot calculate them: they leave no result, or 0 throughout."""
    formulas = _FORMULA.findall(xml)
    calculated = {column for column, _, _, result in formulas if result not in (b"", b"0")}
    for column, row, about, result in formulas:
        is_placeholder = awaits_calculation and column not in calculated
        if is_placeholder or not (result or b't="str"' in about):
            raise InputError(
                f"Cell {(column + row).decode()} holds a formula that was never calculated. Open "
                "the workbook in a spreadsheet program, recalculate all and save it again."
            )


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each row that is not empty."""
    sheet.reset_dimensions()  # Some programs state them wrongly, which would cut rows off.
    seen = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        # A row goes on to its last formatted cell, which may be the sheet's 16,384th.
        filled = {at: cell_text(value) for at, value in enumerate(values) if value is not None}
        end = max((at + 1 for at, text in filled.items() if text.strip(BLANKS)), default=0)
        limits.check_sheet(seen := seen + max(end, 20, len(values) // 10))  # Blanks take time too.
        if end:
            yield line, [_unescaped(filled.get(at, "")) for at in range(end)]


def _unescaped(text: str) -> str:
    return _CONTROL_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text)
