"""Answers that a cell holds as records, scores or parallel lists, turned into a line for each."""

import ast
import contextlib
import functools
import itertools
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pll_jax.errors import InputError
from pll_jax.io.labels.grammar import QUOTED
from pll_jax.io.labels.taxonomy import STEP
from pll_jax.io.messages import listed, refusal
from pll_jax.io.tables.cells import cell_text, matches, text_column
from pll_jax.io.tables.column_names import ends_as, is_named, unprefixed, words
from pll_jax.io.tables.table import Columns, Table
from pll_jax.io.votes.counts import amount

VOID = ("discarded", "draft", "rejected", "skipped", "unclassified", "unknown")  # As a status.

_SCORE = r"([^\s:=,;|{\[][^:=,;|]*?) ?[:=] ?([01]\.\d+|\d+(?:\.\d+)?%)"
_SCORES = rf"{_SCORE}(?:[,;|]\s*{_SCORE})+$"  # As in `old: 0.8, young: 0.2`.
_NESTED = rf"""^(```\w*\s*)?(\[\s*\{{|\{{\s*("[^"]*"|'[^']*'|\d+)\s*:)|^{_SCORES}"""
_ANSWER = re.compile(
    "result|(value|choice|label|answer|response|vote|annotation|candidate|tag|score)s?"
    "|taxonomy|class(es)?|category|probabilities"
)
_TOKEN = re.compile(rf"""({QUOTED}|[]}}]|[\w.+-]++)(\s++(?![],:}})]))?""")
_QUESTION = ("from_name", "question", "task")
_TICKS = {"true": "1", "false": "0"}
_REGION = {"x", "start", "points"}  # A part of the item has its place beside its labels.


class _Answer(NamedTuple):
    row: int
    voter: str
    question: str = ""
    share: str = ""
    labels: Any = ()  # A list of names, or a cell's own text.


def is_nested(table: Table, name: str) -> bool:
    cells = table.stored(name)
    pattern = _NESTED + r"|^\[\s*\[" * words(name).endswith("taxonomy")
    return cells.type == pa.string() and bool(matches(cells, pattern).any())


def parallel_lists(table: Table, name: str) -> dict[str, str]:
    """The columns that list the voter, score or status of each label in `name`, by that role."""
    roles = ((_listed_role(other), other) for other in table.columns if other != name)
    found = {role: other for role, other in roles if role and _are_lists(table, other, name)}
    return found if found.keys() - {"status"} else {}


@functools.lru_cache(2**12)
def _listed_role(name: str) -> str | None:
    key = re.sub("ies$", "y", words(unprefixed(name)))
    if key == "status":
        return key
    return next((x for x in ("voter", "share") if is_named(key.removesuffix("s"), x)), None)


def unnested(
    table: Table, name: str, voter: str | None, questions: Sequence[str]
) -> tuple[Table, np.ndarray]:
    """A table of `voter`, `share` and labels, and the row that each of its lines is from.

    Args:
        voter: The column that names the voter of a record that does not.
        questions: Those to read. One voter's answers to several make a path.
    """
    beside = {role: table.columns[x].to_pylist() for role, x in parallel_lists(table, name).items()}
    voters = table.columns[voter].to_pylist() if voter else [""] * len(table)
    found: list[_Answer] = []
    for row, cell in enumerate(table.columns[name].to_pylist()):
        value, about = _value(cell), _Answer(row, voters[row])
        if beside:
            value = {"value": value or []} | {x: _value(y[row]) or [] for x, y in beside.items()}
        try:
            is_plain = isinstance(value, str)
            found += [about._replace(labels=cell)] if is_plain else _answers(value, about, "")
        except (ValueError, TypeError, RecursionError) as error:
            cure = "Give each record a `label` and a `voter`, and parallel lists one length."
            raise InputError(f"{table.where(name, row)} cannot be read ({error}). {cure}") from None
    asked = sorted({each.question for each in found} - {""})
    if not found or not {*questions} <= {*asked} or (asked[1:] and not questions):
        cause = f"It has answers to {listed(asked) or 'no choice about the whole item'}."
        raise refusal(cause, "Name one question, or one and its follow-ups, with {candidates}.")
    found = [each for each in found if each.question in questions or not questions]
    if questions[1:]:
        found = [_followed([*own]) for _, own in itertools.groupby(found, key=lambda x: x[:2])]
    rows, voters, _, shares, labels = zip(*found, strict=True)
    columns = Columns({"voter": text_column(voters), "share": text_column(shares)})
    columns[f"{name} "] = text_column(labels)
    return Table(columns, table.lines[[*rows]], table.unit), np.array(rows)


def _are_lists(table: Table, *names: str) -> bool:
    heads = [[*filter(None, table.distinct(name, 100))] for name in names]
    return all(cells and all(cell[0] == "[" for cell in cells) for cells in heads)


def _value(cell: str) -> Any:
    """What JSON or Python prints as this cell; or else the cell."""
    if re.match(_SCORES, cell):
        return dict(re.findall(_SCORE, cell))
    cell = re.sub(r"(?s)^```\w*\s*(.*)```$", r"\1", cell)  # As a language model writes it.
    errors = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
    for parse in (json.loads, _printed) if cell[:1] in ("[", "{") else ():
        with contextlib.suppress(*errors), warnings.catch_warnings(action="ignore"):
            return parse(cell)
    return cell or None


def _printed(text: str) -> Any:
    """NumPy prints no commas, and without them Python would join two texts."""
    return ast.literal_eval(_TOKEN.sub(lambda token: token[1] + "," * bool(token[2]), text))


def _answers(value: Any, about: _Answer, key: str) -> Iterator[_Answer]:
    """Those in a value, which stands under this `key` of a record."""
    items = value if isinstance(value, list | tuple | set) else [value]
    if not any(isinstance(each, dict) for each in items):
        paths = (each if isinstance(each, list) else [each] for each in items)
        if labels := [*filter(None, (STEP.join(map(cell_text, path)) for path in paths))]:
            yield about._replace(labels=labels)
        return
    for record in itertools.chain.from_iterable(map(_unzipped, items)):
        fields = {words(str(name)): each for name, each in record.items()}
        yield from _in_record(record, fields, about, key)


def _unzipped(record: Any) -> list[dict[Any, Any]]:
    """A record for each place in a list of labels and the lists of their voters or scores."""
    if not isinstance(record, dict):
        raise ValueError("it mixes records with other values")
    lists = {_listed_role(str(x)) or x: y for x, y in record.items() if isinstance(y, list)}
    if len(lists) < 2 or lists.keys().isdisjoint(("voter", "share")):
        return [record]
    return [dict(zip(lists, each, strict=True)) for each in zip(*lists.values(), strict=True)]


def _in_record(
    record: dict[Any, Any], fields: dict[str, Any], about: _Answer, key: str
) -> Iterator[_Answer]:
    voters = [each for name, each in fields.items() if ends_as(name, "voter") or name == "model"]
    shares = [name for name in fields if is_named(name, "share", "count") or name == "confidence"]
    shares = [name for name in shares if not isinstance(fields[name], dict | list)]
    inner = [name for name in fields if _ANSWER.fullmatch(name) and name not in shares]
    inner.sort(key=lambda name: name not in ("result", "choice", "label"))
    texts = {name: _TICKS.get(cell_text(x), cell_text(x)) for name, x in record.items()}
    are_amounts = all(amount(text.lstrip("-")) != np.inf for text in texts.values())
    if are_amounts and key != "value" and not (inner and (voters or shares or len(record) == 1)):
        yield from (about._replace(labels=[x], share=n or "0") for x, n in texts.items())
        return
    is_void = cell_text(fields.get("status")).lower() in VOID or _REGION & fields.keys()
    if is_void or cell_text(fields.get("was_cancelled")) == "true":
        return
    for voter in [each for each in voters if cell_text(each)][:1]:
        own = voter.get("email") or voter.get("id") if isinstance(voter, dict) else voter
        about = about._replace(voter=cell_text(own))
    question = next((fields[name] for name in _QUESTION if name in fields), None)
    if question and "result" not in fields:  # Beside that, a task is an item.
        about = about._replace(question=cell_text(question))
    about = (
        about._replace(share=cell_text(fields[shares[0]]))
        if shares and inner != ["result"]
        else about
    )
    asked = {name: each for name, each in record.items() if isinstance(each, dict)}
    if inner:
        yield from _answers(fields[inner[0]], about, inner[0])
    elif not (key or asked):
        raise ValueError("a record has no answer")
    for name, each in asked.items() if not inner else ():
        yield from _answers(each, about._replace(question=name), name)


def _followed(answers: list[_Answer]) -> _Answer:
    paths = itertools.product(*(each.labels for each in answers))
    return answers[0]._replace(labels=[*map(STEP.join, paths)])
