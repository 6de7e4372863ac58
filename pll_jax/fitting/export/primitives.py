"""For each of JAX's primitives that prediction uses, its ONNX nodes. All shapes are known."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from jax.extend.core import JaxprEqn

from pll_jax.fitting.export.graph import Graph, Operand

_SAME = {
    "abs": "Abs",
    "add": "Add",
    "and": "And",
    "div": "Div",
    "eq": "Equal",
    "erf": "Erf",
    "exp": "Exp",
    "ge": "GreaterOrEqual",
    "gt": "Greater",
    "le": "LessOrEqual",
    "log": "Log",
    "logistic": "Sigmoid",
    "lt": "Less",
    "max": "Max",
    "min": "Min",
    "mul": "Mul",
    "neg": "Neg",
    "not": "Not",
    "or": "Or",
    "pow": "Pow",
    "sign": "Sign",
    "sqrt": "Sqrt",
    "sub": "Sub",
    "tanh": "Tanh",
    "xor": "Xor",
}
_REDUCTIONS = {
    "reduce_and": "ReduceMin",
    "reduce_max": "ReduceMax",
    "reduce_min": "ReduceMin",
    "reduce_or": "ReduceMax",
    "reduce_sum": "ReduceSum",
}


class Step:
    """A primitive in a jaxpr: the types of its inputs and outputs, and by key its parameters."""

    def __init__(self, graph: Graph, equation: JaxprEqn) -> None:
        self.graph, self._equation = graph, equation
        self.inputs: list[Any] = [variable.aval for variable in equation.invars]
        self.outputs: list[Any] = [variable.aval for variable in equation.outvars]
        self.shape, self.dtype = self.outputs[0].shape, self.outputs[0].dtype

    def __getitem__(self, key: str) -> Any:
        return self._equation.params[key]

    def number(self, value: float) -> np.ndarray:
        return np.array(value, self.inputs[0].dtype)

    def places(self, *others: np.ndarray) -> np.ndarray:
        """For a primitive that only moves cells: where in its flat input each output comes from."""
        shape = self.inputs[0].shape
        numbered = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
        params = {key: 0 if key == "fill_value" else x for key, x in self._equation.params.items()}
        return np.asarray(self._equation.primitive.bind(numbered, *others, **params))


def _same(operator: str, step: Step, *operands: Operand) -> str:
    return step.graph(operator, *operands)


def _reduce(operator: str, step: Step, x: Operand) -> Operand:
    graph, axes = step.graph, np.array(step["axes"], np.int64)
    if step.dtype != bool:
        return graph(operator, x, axes, keepdims=0)
    return graph.cast(graph(operator, graph.cast(x, np.int32), axes, keepdims=0), bool)


def _select(step: Step, flag: Operand, *cases: Operand) -> str:
    graph = step.graph
    if step.inputs[0].dtype != bool:
        raise NotImplementedError("select_n")
    if step.dtype != bool:
        return graph("Where", flag, cases[1], cases[0])
    return graph("Or", graph("And", flag, cases[1]), graph("And", graph("Not", flag), cases[0]))


def _power(step: Step, x: Operand) -> str:
    if step["y"] == 2:
        return step.graph("Mul", x, x)
    return step.graph("Pow", x, step.number(step["y"]))


def _reshape(step: Step, x: Operand) -> Operand:
    return step.graph.reshape(x, step.shape)


def _broadcast(step: Step, x: Operand) -> Operand:
    shape = np.ones(len(step.shape), np.int64)
    shape[[*step["broadcast_dimensions"]]] = step.inputs[0].shape
    x = step.graph.reshape(x, shape.tolist())
    if not isinstance(x, str):
        return np.broadcast_to(x, step.shape)
    return x if (*shape,) == step.shape else step.graph("Expand", x, np.array(step.shape))


def _slice(step: Step, x: Operand) -> str:
    rank = len(step.shape)
    bounds = (step["start_indices"], step["limit_indices"], range(rank))
    return step.graph("Slice", x, *map(np.array, (*bounds, step["strides"] or [1] * rank)))


def _stack(step: Step, *parts: Operand) -> str:
    axis = np.array([step["axis"]])
    return step.graph("Concat", *(step.graph("Unsqueeze", x, axis) for x in parts), axis=axis[0])


def _unstack(step: Step, x: Operand) -> list[str]:
    places = np.arange(len(step.outputs))
    return [step.graph("Gather", x, place, axis=step["axis"]) for place in places]


def _pad(step: Step, x: Operand, value: Operand) -> str:
    graph, beyond = step.graph, np.array(step.inputs[0].size, np.int32)
    flat = graph("Concat", graph.reshape(x, [-1]), graph.reshape(value, [1]), axis=0)
    return graph("Gather", flat, step.places(beyond))


def _dynamic_slice(step: Step, x: Operand, *starts: Operand) -> str:
    if any(isinstance(start, str) for start in starts):
        raise NotImplementedError("dynamic_slice")
    return step.graph("Gather", step.graph.reshape(x, [-1]), step.places(*starts))


def _gather(step: Step, x: Operand, starts: Operand) -> str:
    """The places that starts of 0 would give, moved by the true ones. Those are within bounds."""
    graph, (source, given), numbers = step.graph, step.inputs, step["dimension_numbers"]
    flat = graph.reshape(x, [-1])
    if not isinstance(starts, str):
        return graph("Gather", flat, step.places(starts))
    strides = [math.prod(source.shape[axis + 1 :]) for axis in numbers.start_index_map]
    if strides != [1]:
        moves = graph("Mul", starts, np.array(strides, given.dtype))
        starts = graph("ReduceSum", moves, np.array([-1]))
    shape = [1 if axis in numbers.offset_dims else size for axis, size in enumerate(step.shape)]
    unmoved = step.places(np.zeros(given.shape, given.dtype)).astype(given.dtype)
    return graph("Gather", flat, graph("Add", unmoved, graph.reshape(starts, shape)))


def _dot(step: Step, left: Operand, right: Operand) -> Operand:
    graph, (summed, shared) = step.graph, step["dimension_numbers"]

    def matrices(x: Operand, side: int) -> Operand:
        shape = step.inputs[side].shape
        own = [axis for axis in range(len(shape)) if axis not in (*summed[side], *shared[side])]
        groups: list[Sequence[int]] = [summed[side], own] if side else [own, summed[side]]
        groups = [shared[side], *groups] if shared[side] else groups
        ordered = graph.transpose(x, [axis for group in groups for axis in group])
        sizes = [math.prod(shape[axis] for axis in group) for group in groups]
        return graph.cast(graph.reshape(ordered, sizes), step.dtype)

    return graph.reshape(graph("MatMul", matrices(left, 0), matrices(right, 1)), step.shape)


def _window(padding: Any, strides: Sequence[int]) -> dict[str, list[int]]:
    return {"pads": np.transpose(padding).ravel().tolist(), "strides": [*strides]}


def _convolve(step: Step, images: Operand, kernel: Operand) -> Operand:
    graph, (of_images, of_kernel, of_output) = step.graph, step["dimension_numbers"]
    if max(step["lhs_dilation"]) > 1:
        raise NotImplementedError("transposed convolution")
    output = graph(
        "Conv",
        graph.transpose(images, of_images),
        graph.transpose(kernel, of_kernel),
        dilations=[*step["rhs_dilation"]],
        group=step["feature_group_count"],
        **_window(step["padding"], step["window_strides"]),
    )
    return graph.transpose(output, np.argsort(of_output).tolist())


def _max_pool(step: Step, images: Operand) -> Operand:
    """Of images with their channels last."""
    graph, last = step.graph, len(step.shape) - 1
    order = [0, last, *range(1, last)]
    pooled = graph(
        "MaxPool",
        graph.transpose(images, order),
        kernel_shape=step["window_dimensions"][1:-1],
        **_window(step["padding"][1:-1], step["window_strides"][1:-1]),
    )
    return graph.transpose(pooled, np.argsort(order).tolist())


def _top_k(step: Step, x: Operand) -> list[Operand]:
    values, places = step.graph.several("TopK", [x, np.array([step["k"]])], 2, axis=step["axis"])
    return [values, step.graph.cast(places, step.outputs[1].dtype)]


def _is_finite(step: Step, x: Operand) -> str:
    return step.graph("Less", step.graph("Abs", x), step.number(np.inf))


RULES: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(_same, operator) for name, operator in _SAME.items()},
    **{name: functools.partial(_reduce, operator) for name, operator in _REDUCTIONS.items()},
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda step, *parts: step.graph("Concat", *parts, axis=step["dimension"]),
    "conv_general_dilated": _convolve,
    "convert_element_type": lambda step, x: step.graph.cast(x, step.dtype),
    "dot_general": _dot,
    "dynamic_slice": _dynamic_slice,
    "expm1": lambda step, x: step.graph("Sub", step.graph("Exp", x), step.number(1)),
    "gather": _gather,
    "integer_pow": _power,
    "is_finite": _is_finite,
    "log1p": lambda step, x: step.graph("Log", step.graph("Add", x, step.number(1))),
    "ne": lambda step, x, y: step.graph("Not", step.graph("Equal", x, y)),
    "optimization_barrier": lambda step, *operands: operands,
    "pad": _pad,
    "reduce_window_max": _max_pool,
    "reshape": _reshape,
    "rsqrt": lambda step, x: step.graph("Div", step.number(1), step.graph("Sqrt", x)),
    "select_n": _select,
    "slice": _slice,
    "square": lambda step, x: step.graph("Mul", x, x),
    "squeeze": _reshape,
    "stack": _stack,
    "stop_gradient": lambda step, x: x,
    "top_k": _top_k,
    "transpose": lambda step, x: step.graph.transpose(x, step["permutation"]),
    "unstack": _unstack,
}
