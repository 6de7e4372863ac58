"""Putting a model's graph together, checking it and writing it."""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import onnx
from onnx import helper

from pll_jax._files import PathLike, atomic_writer
from pll_jax._version import __version__
from pll_jax.data.masks import plain
from pll_jax.errors import InputError, warn
from pll_jax.fitting.export.checking import check
from pll_jax.fitting.export.ensemble import probabilities
from pll_jax.fitting.export.graph import OPSETS, Graph, Operand, Spec
from pll_jax.fitting.export.inputs import ROWS, Input, features, inputs_of, joined
from pll_jax.fitting.export.tracing import Value, traced
from pll_jax.fitting.model import Model
from pll_jax.io.layout import Layout
from pll_jax.io.messages import listed, quoted

_OUTPUTS = ("label", "probabilities")
_MOST_BYTES = 2**30  # Of the parameters. An ONNX file holds twice that, and some are stored twice.


def export_model(path: PathLike, model: Model, layout: Layout) -> None:
    """Write `model` as ONNX, atomically, once onnxruntime has given the same probabilities."""
    inputs = inputs_of(model, layout)
    if taken := [each.column.name for each in inputs if each.column.name in _OUTPUTS]:
        raise InputError(
            f"The column {listed(taken)} has the name of an output of the graph. Rename it, and "
            "fit the model again."
        )
    arrays = jax.tree.leaves([member.params for member in model.members])
    if sum(getattr(each, "nbytes", 0) for each in arrays) > _MOST_BYTES:
        raise InputError("The model is too large for an ONNX file. Serve it with `predict`.")
    model = _in_float32(model)
    content = _onnx_model(model, inputs).SerializeToString()
    check(content, model, inputs)
    with atomic_writer(path) as file:
        file.write(content)
    for each in (each for each in inputs if each.takes_features):
        warn(
            f"The graph cannot read the column {quoted(each.column.name)}. That input takes "
            f"{each.description}, in the shape ({', '.join(map(str, each.spec.shape))}). "
            "See docs/serving.md."
        )


def _in_float32(model: Model) -> Model:
    """onnxruntime has next to no arithmetic in bfloat16."""
    members = [*model.members]
    for place, member in enumerate(members):
        if member.method.settings.get("precision") == "bfloat16":
            wider = member.method.with_settings(precision="float32")
            members[place] = member._replace(method=wider)
            warn("The graph computes in float32, so it rounds less than the model's bfloat16.")
    return dataclasses.replace(model, members=tuple(members))


def _onnx_model(model: Model, inputs: Sequence[Input]) -> onnx.ModelProto:
    """A loop takes one row at a time, so all shapes within are known and memory is bounded."""
    graph, labels = Graph(), _labels(model.classes)
    rows, row_type = joined(graph, inputs)

    def one_row(graph: Graph, name: str) -> list[Operand]:
        row = _accepted(graph, Value(name, *row_type), model.takes_gaps)
        given = traced(graph, functools.partial(features, inputs), row)
        return [probabilities(graph, model, given).name]

    def every_row(graph: Graph) -> list[Operand]:
        body = graph.inner(one_row, [row_type], [Spec(labels.shape, np.float32)])
        return [graph("Scan", rows, body=body, num_scan_inputs=1)]

    types = Spec((ROWS,), labels.dtype), Spec((ROWS, len(labels)), np.float32)
    p = graph(  # onnxruntime cannot scan no rows.
        "If",
        graph.cast(graph("Size", rows), bool),
        then_branch=graph.inner(every_row, [], types[1:]),
        else_branch=graph.inner(lambda _: [np.zeros((0, len(labels)), np.float32)], [], types[1:]),
    )
    label = graph("Gather", labels, graph("ArgMax", p, axis=1, keepdims=0))
    finished = graph.finished(
        "pll-jax model",
        [each.spec.named(each.column.name, each.description) for each in inputs],
        [*map(Spec.named, types, _OUTPUTS)],
        [label, p],
    )
    made = helper.make_model_gen_version(
        finished,
        opset_imports=[helper.make_opsetid(*each) for each in OPSETS.items()],
        producer_name="pll-jax",
        producer_version=__version__,
    )
    parts = {each.column.name: each.column.parts for each in inputs if each.column.parts}
    about = {"classes": labels.tolist(), "parts": parts}
    helper.set_model_props(made, {key: json.dumps(value) for key, value in about.items()})
    return made


def _accepted(graph: Graph, row: Value, takes_gaps: bool) -> Value:
    """A row that `predict` would refuse stops the run, at a node whose name says why."""

    def is_refused(row: jax.Array) -> jax.Array:
        largest = np.finfo(np.float32).max
        return (abs(row) > largest if takes_gaps else ~(abs(row) <= largest)).any().astype(int)

    cause = "A number is infinite" + ", or missing and the model has no medians" * (not takes_gaps)
    place = traced(graph, is_refused, row).name
    only_row = graph.reshape(row.name, [1, -1])
    return dataclasses.replace(row, name=graph("Gather", only_row, place, name=cause))


def _labels(classes: Sequence[Any]) -> np.ndarray:
    """As numbers or booleans if all are of one such type, and else as text."""
    names = [*map(plain, classes)]
    is_typed = {*map(type, names)} in ({bool}, {int}, {float})
    if is_typed and (typed := np.array(names)).dtype != object:
        return typed
    return np.array([*map(str, names)], object)
