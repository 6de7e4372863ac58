"""An ONNX graph under construction."""

from __future__ import annotations

import collections
import hashlib
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSETS = {"": 20, "ai.onnx.ml": 3}

Operand = Any  # The name of a value in the graph, or a constant that NumPy takes as an array.


class Spec(NamedTuple):
    """The type of a value. An axis may have a name in place of a length."""

    shape: tuple[Any, ...]
    dtype: Any

    def named(self, name: str, description: str = "") -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, element(self.dtype), self.shape, description)


def element(dtype: Any) -> int:
    """ONNX's number for a NumPy type."""
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    """Nodes in the order in which they run. An inner graph may use its `outer` one's values."""

    def __init__(self, outer: Graph | None = None) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._numbers: itertools.count[int] = outer._numbers if outer else itertools.count()
        self._known: Any = outer._known.new_child() if outer else collections.ChainMap()

    def __call__(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        """Add a node with one output."""
        return self.several(operator, operands, 1, **attributes)[0]

    def several(
        self, operator: str, operands: Sequence[Operand], count: int, **attributes: Any
    ) -> list[str]:
        """Add a node with so many outputs."""
        inputs, outputs = [*map(self._name, operands)], [self._new_name() for _ in range(count)]
        self._nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs

    # A constant is rearranged here and now, so that the file holds it as it is used.

    def reshape(self, x: Operand, shape: Sequence[int]) -> Operand:
        if isinstance(x, str):
            return self("Reshape", x, np.array(shape, np.int64))
        return np.reshape(x, shape)

    def transpose(self, x: Operand, order: Sequence[int]) -> Operand:
        if not isinstance(x, str):
            return np.transpose(x, order)
        return x if [*order] == sorted(order) else self("Transpose", x, perm=[*map(int, order)])

    def cast(self, x: Operand, dtype: Any) -> Operand:
        return self("Cast", x, to=element(dtype)) if isinstance(x, str) else np.asarray(x, dtype)

    def inner(
        self, build: Callable[..., Sequence[Operand]], inputs: Sequence[Any], outputs: Sequence[Any]
    ) -> onnx.GraphProto:
        """A branch or a loop's body, from `build(graph, *names)` and the types at both ends."""
        graph = Graph(self)
        given = [Spec(x.shape, x.dtype).named(self._new_name()) for x in inputs]
        results = build(graph, *(each.name for each in given))
        made = [Spec(x.shape, x.dtype).named(self._new_name()) for x in outputs]
        return graph.finished(self._new_name(), given, made, results)

    def finished(
        self,
        name: str,
        inputs: Sequence[onnx.ValueInfoProto],
        outputs: Sequence[onnx.ValueInfoProto],
        results: Sequence[Operand],
    ) -> onnx.GraphProto:
        """The graph whose `outputs` are these `results`."""
        for output, result in zip(outputs, results, strict=True):
            self._nodes.append(helper.make_node("Identity", [self._name(result)], [output.name]))
        return helper.make_graph(self._nodes, name, inputs, outputs, self._constants)

    def _new_name(self) -> str:
        return f"pll-jax/{next(self._numbers)}"

    def _name(self, operand: Operand) -> str:
        """Equal constants are stored once."""
        if isinstance(operand, str):
            return operand
        tensor = numpy_helper.from_array(np.asarray(operand))
        if (key := hashlib.sha256(tensor.SerializeToString()).digest()) not in self._known:
            tensor.name = self._known[key] = self._new_name()
            self._constants.append(tensor)
        return self._known[key]
