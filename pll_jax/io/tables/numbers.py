"""Numbers in text, with a decimal point or comma."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pll_jax.io.messages import Report, refusal
from pll_jax.io.tables.cells import as_floats, as_text, is_numeric, matches
from pll_jax.io.tables.table import Table

_SPREADSHEET_ERRORS = ("#n/a", "#nv", "#n/d", "#div/0!", "#value!", "#num!", "#ref!", "#name?")
MISSING = ("", "?", "na", "n/a", "nan", "null", "<na>", *_SPREADSHEET_ERRORS)
OTHER_MARK = {".": ",", ",": "."}

_SPACES = " '\u00a0\u2009\u202f\u2019"


class Notation(NamedTuple):
    """A decimal mark, and whether the user gave it, so that the other mark groups thousands."""

    mark: str = "."
    is_given: bool = False


def parse_numbers(cells: pa.ChunkedArray, notation: Notation) -> tuple[np.ndarray, np.ndarray]:
    """A stored column's values, with NaN for a gap or a text, and which cells are text."""
    mark, other = notation.mark, OTHER_MARK[notation.mark]
    cells = cells if is_numeric(cells.type) else as_text(cells)
    with contextlib.suppress(pa.ArrowInvalid):  # Arrow's own spelling is by far the quickest.
        if is_numeric(cells.type) or mark == ".":
            return as_floats(cells), np.zeros(len(cells), bool)
        if not has_mark(cells, "."):
            return as_floats(pc.replace_substring(cells, ",", ".")), np.zeros(len(cells), bool)
    cells, group = pc.replace_substring(cells, "\u2212", "-"), rf"[{other}]\d{{3}}"
    is_grouped = notation.is_given or matches(cells, rf"{group}({group}|[{mark}]\d+)$").any()
    groupers = _SPACES + other * bool(is_grouped)
    numeric = matches(cells, _number(mark, groupers) + r"|(?i)^[+-]?inf(inity)?$")
    texts = pc.replace_substring_regex(pc.if_else(numeric, cells, "nan"), f"[{groupers}]", "")
    return as_floats(pc.replace_substring(texts, ",", ".")), ~numeric & ~are_missing(cells)


def are_missing(cells: pa.ChunkedArray, *others: str) -> np.ndarray:
    return np.asarray(pc.is_in(pc.ascii_lower(cells), pa.array(MISSING + others)))


def are_numbers(cells: pa.ChunkedArray, marks: str = ".,") -> np.ndarray:
    """Which cells are numbers with one of these decimal marks."""
    return matches(cells, "|".join(_number(mark, _SPACES + OTHER_MARK[mark]) for mark in marks))


def has_mark(cells: pa.ChunkedArray, mark: str) -> bool:
    if cells.type != pa.string():
        return False
    may_have = any(mark.encode() in bytes(x.buffers()[2] or b"") for x in cells.chunks)  # Quick.
    return may_have and bool(pc.any(pc.match_substring(cells, mark)).as_py())


def find_notation(
    table: Table, names: Sequence[str], given: str | None, usual: str | None, report: Report
) -> Notation:
    """The table's decimal mark. `usual`, that of a model's training table, settles a doubt."""
    if given:
        # A sheet's or JSON's numbers are text with a point, which must not pass for a group mark.
        return Notation(given, is_given=given == "." or table.delimiter is not None)
    columns = {n: table.stored(n) for n in names if table.stored(n).type == pa.string()}
    may_be_comma = table.delimiter != "," or usual == ","
    if table.delimiter != ";" and not any(
        has_mark(x, ",") for x in columns.values() if may_be_comma
    ):
        return Notation()
    uses = {mark: sum((_uses(x, mark) for x in columns.values()), np.zeros(2)) for mark in ".,"}
    mark = max(uses, key=lambda each: tuple(uses[each]))
    if uses[mark][1] and not uses[mark][0] and mark != usual:
        _report_doubt(table, columns, mark, usual is not None, report)
    if mark == ",":
        report.notes.append("Numbers have a decimal comma.")
    return Notation(mark)


def _uses(cells: pa.ChunkedArray, mark: str) -> np.ndarray:
    """How many cells use `mark` as a decimal mark, and how many might group thousands with it."""
    marked = cells.filter(pc.match_substring(cells, mark))[:5000]  # These tell as much as all.
    either = _are_doubtful(marked, mark)
    return np.array([(are_numbers(marked, mark) & ~either).sum(), either.sum()])


def _report_doubt(
    table: Table, columns: dict[str, pa.ChunkedArray], mark: str, refuse: bool, report: Report
) -> None:
    """Refuse `1,234` beside `987`; if every number has three decimals, only warn."""
    cure = f"Pass {{decimal:{mark}}} for decimals, or {{decimal:{OTHER_MARK[mark]}}} for thousands."
    for name, cells in columns.items():
        if (either := _are_doubtful(cells, mark)).any():
            cause = f"{table.where(name, either.argmax())} may have decimals or thousands."
            if refuse or matches(cells, r"^[+-]?\d+$").any():
                raise refusal(cause, cure)
    report.warn(f"{cause} It is read as decimals.", cure)


def _are_doubtful(cells: pa.ChunkedArray, mark: str) -> np.ndarray:
    return matches(cells, rf"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$")


def _number(mark: str, groupers: str) -> str:
    plain = rf"(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)?"
    return rf"^[+-]?({plain}|[1-9]\d{{0,2}}([{groupers}]\d{{3}})+([{mark}]\d*)?)$"
