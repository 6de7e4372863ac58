"""JSON Lines, and a JSON list of records, which an object may wrap."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa

from pll_jax.errors import InputError
from pll_jax.io import limits
from pll_jax.io.messages import Report, listed, quoted
from pll_jax.io.tables.cells import text_column
from pll_jax.io.tables.table import BLANKS, Table, make_table

_ROWS_PER_CHUNK = 1000
_VALUE_START = re.compile(f"[^{BLANKS}]")
_CURE = 'Write one record per line, as in {"mass": 4.6, "candidates": ["cat", "lynx"]}.'


def read_json(text: str, report: Report, unwrap: Callable[[Any], Any] | None) -> Table:
    """One row per record. If the text is one document, `unwrap` may give its records."""
    values = _values(text)
    start = [*itertools.islice(values, 2)]
    if len(start) != 1:
        return records_table(itertools.chain(start, values), "line", report)
    records = (unwrap and unwrap(start[0][1])) or _unwrapped(start[0][1])
    return records_table(enumerate(records, 1), "record", report)


def records_table(records: Iterable[tuple[int, Any]], unit: str, report: Report) -> Table:
    """Of numbered records, with one column per key in order of appearance."""
    lines = []

    def checked() -> Iterator[dict[str, Any]]:
        for line, record in records:
            if not isinstance(record, dict):
                raise InputError(f"There is no JSON object on {unit} {line}. {_CURE}")
            lines.append(line)
            yield record

    pairs = [*_columns(checked(), "")]
    return make_table([n for n, _ in pairs], [c for _, c in pairs], lines, report, unit=unit)


def _columns(records: Iterator[dict[str, Any]], prefix: str) -> Iterator[tuple[str, Any]]:
    """A key that holds nothing but objects gives the columns `outer.inner`."""
    chunks: dict[str, list[pa.Array]] = {}
    kinds: dict[str, set[type]] = {}
    count = 0
    while batch := [*itertools.islice(records, _ROWS_PER_CHUNK)]:
        keys = dict.fromkeys(itertools.chain(chunks, *batch))
        limits.check_sheet((count + len(batch)) * len(keys))
        for key in keys:
            values = [record.get(key) for record in batch]
            chunks[key] = (chunks.get(key) or [pa.repeat("", count)]) + text_column(values).chunks
            kinds.setdefault(key, {type(None)}).update(map(type, values))
        count += len(batch)
    for key, own in chunks.items():
        if kinds[key] == {dict, type(None)}:
            objects = (json.loads(cell or "{}") for chunk in own for cell in chunk.to_pylist())
            yield from _columns(objects, f"{prefix}{key}.")
        else:
            yield prefix + key, pa.chunked_array(own)


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Each value in the text, with its line. Numbers stay text, so a long id keeps its digits."""
    decoder = json.JSONDecoder(object_pairs_hook=_object, parse_int=str, parse_float=str)
    line, start, end = 1, 0, 0
    while found := _VALUE_START.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            line, cause = getattr(error, "lineno", line), getattr(error, "msg", error)
            raise InputError(f"The JSON on line {line} is not valid ({cause}). {_CURE}") from None
        yield line, value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {quoted(twice)} occurs twice")
    return record


def _unwrapped(document: Any) -> list[Any]:
    """The one list of objects in a document, or else the document as one record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = dict(_lists(document))
    found = [key for key, value in lists.items() if isinstance(value[0], dict)]
    if "data" in found or len(found) == 1:
        return lists["data" if "data" in found else found[0]]
    by_columns = len(lists) == len(document) > 1 and len({*map(len, lists.values())}) == 1
    if found or by_columns or {"columns", "data"} <= lists.keys():
        raise InputError(f"It holds the lists {listed(lists)}, not one list of records. {_CURE}")
    return [document]


def _lists(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from _lists(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value:
            yield prefix + key, value
