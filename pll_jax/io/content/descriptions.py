"""The classes' names or descriptions, embedded as the texts are."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pll_jax.data.class_names import spelling_key
from pll_jax.data.dataset import Dataset
from pll_jax.errors import InputError
from pll_jax.io import formats, limits
from pll_jax.io.content.embeddings import embeddings
from pll_jax.io.messages import Report, Reporting, listed, refusal
from pll_jax.io.opening import is_frame, side_table, title_of
from pll_jax.io.options import ReadOptions
from pll_jax.io.source import source_of

_BETWEEN_WORDS = re.compile(r"[_:/.]+|(?<=[a-z])(?=[A-Z])")
_NAME_END = re.compile(r"""[\s,;:=|"]|$""")
_MARKS = " \t\"'*-\N{EN DASH}\N{EM DASH},;:=|"  # Around a name, and before its description.
_LONGEST_NAME = 300


def with_name_vectors(data: Dataset, descriptions: Any = None) -> Dataset:
    """With its `name_vectors`, if a column of texts has an encoder.

    Args:
        descriptions: Words that take the place of some names: a file, a frame or a dict.
    """
    columns = source_of(data).layout.columns
    is_read = [column.kind == "text" and column.encoder for column in columns]
    if not any(is_read) or sum(column.width for column in columns) != data.num_features:
        if descriptions is not None:
            cause = "Descriptions are compared with encoded texts, and there are none."
            raise refusal(cause, "Pass {text} and {encoder}, or leave out {descriptions}.")
        return data
    is_file = not (descriptions is None or isinstance(descriptions, Mapping))
    with Reporting(title_of(descriptions) if is_file else "") as report:
        words = [_BETWEEN_WORDS.sub(" ", str(name)) for name in data.classes]
        if descriptions is not None:
            lines = _lines(descriptions, ReadOptions(encoding=source_of(data).encodings), report)
            described = _described(lines, data.classes, is_file, report)
            words = [described.get(number) or name for number, name in enumerate(words)]
        blocks = [
            embeddings(encoder, "text", words, report)
            if encoder
            else np.zeros((len(words), column.width), np.float32)
            for column, encoder in zip(columns, is_read, strict=True)
        ]
    return data.replace(name_vectors=np.hstack(blocks))


def _lines(source: Any, options: ReadOptions, report: Report) -> list[str]:
    if isinstance(source, Mapping):
        return [f"{name}\t{words}" for name, words in source.items()]
    if not is_frame(source) and os.path.isfile(path := Path(os.path.expanduser(source))):  # noqa: PTH111, PTH113 - Path's own may fail.
        with formats.opened(path) as (file, kind):
            if kind == "text":  # No table: a description may hold any delimiter, unquoted.
                text = formats.as_utf8(file, options.encoding_of(path), f"{source}=")
                return text.decode().splitlines()
            if kind == "json":
                with limits.parsing("JSON"):
                    if isinstance(document := json.load(file), dict):
                        return _lines(document, options, report)
    table = side_table(source, options, report)
    cells = zip(*(column.to_pylist() for column in table.columns.values()), strict=True)
    return ["\t".join(row) for row in (table.columns, *cells)]


def _described(
    lines: Sequence[str], classes: Sequence[Any], may_have_header: bool, report: Report
) -> dict[int, str]:
    """By class, what follows its name. Of several names that start a line, the longest counts."""
    numbers = {spelling_key(str(name)): number for number, name in enumerate(classes)}
    described, strays = dict[int, str](), []
    for place, line in enumerate(filter(None, (line.lstrip(_MARKS) for line in lines))):
        ends = (mark.start() for mark in _NAME_END.finditer(line[:_LONGEST_NAME]))
        if end := max((end for end in ends if spelling_key(line[:end]) in numbers), default=0):
            number = numbers[spelling_key(line[:end])]
            described[number] = f"{described.get(number, '')} {line[end:].strip(_MARKS)}".strip()
        elif place or not may_have_header:
            strays.append(line)
    if not any(described.values()):
        raise InputError(
            f"No line describes a class. Start each with one of {listed(classes, 4)}, and go on "
            "with words that describe it."
        )
    if strays:
        report.warnings.append(f"Lines that start with no class are left out: {listed(strays, 3)}.")
    return described
