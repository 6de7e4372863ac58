"""A JAX function as ONNX nodes, so that a method's `predict_from` is written only once."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import JaxprEqn, Literal

from pll_jax.fitting.export.graph import Graph, Operand, Spec
from pll_jax.fitting.export.primitives import RULES, Step

# Each only calls the function in this parameter.
_CALLS = {
    "jit": "jaxpr",
    "closed_call": "call_jaxpr",
    "custom_jvp_call": "call_jaxpr",
    "custom_vjp_call": "call_jaxpr",
    "custom_vmap_call": "call",
}
# Their rules work a constant out themselves, where JAX would compile a program for it.
_IN_NUMPY = ("broadcast_in_dim", "convert_element_type", "reshape", "squeeze", "transpose")
_COUNT, _FLAG = Spec((), np.int64), Spec((), bool)


@dataclasses.dataclass(frozen=True)
class Value:
    """An array that the graph computes."""

    name: Operand
    shape: tuple[int, ...]
    dtype: Any


def traced(graph: Graph, function: Callable[..., Any], *args: Any, x64: bool = True) -> Value:
    """The array `function(*args)`, for pytrees of `Value`s and NumPy arrays.

    Raises:
        NotImplementedError: The function uses a primitive that has no rule.
    """
    with jax.enable_x64(x64):
        types = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), args)
        program = jax.make_jaxpr(function)(*types)
        given = [x.name if isinstance(x, Value) else np.asarray(x) for x in jax.tree.leaves(args)]
        (result,), (output,) = _run(graph, program, given), program.out_avals
    return Value(result, output.shape, output.dtype)


def _run(graph: Graph, program: Any, operands: Sequence[Operand]) -> list[Operand]:
    """The outputs of a closed jaxpr."""
    jaxpr = program.jaxpr
    known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*program.consts, *operands], strict=True))

    def read(variable: Any) -> Operand:
        value = variable.val if isinstance(variable, Literal) else known[variable]
        return value if isinstance(value, str) else np.asarray(value, variable.aval.dtype)

    for equation in jaxpr.eqns:
        results = _apply(graph, equation, [*map(read, equation.invars)])
        known.update(zip(equation.outvars, results, strict=True))
    return [*map(read, jaxpr.outvars)]


def _apply(graph: Graph, equation: JaxprEqn, operands: list[Operand]) -> Sequence[Operand]:
    primitive, params = equation.primitive, equation.params
    if primitive.name in _CALLS:
        return _run(graph, params[_CALLS[primitive.name]], operands)
    is_constant = not any(isinstance(each, str) for each in operands)
    if is_constant and primitive.name not in _IN_NUMPY:
        results = primitive.bind(*operands, **params)
    elif rule := _LOOPS_AND_BRANCHES.get(primitive.name) or RULES.get(primitive.name):
        results = rule(Step(graph, equation), *operands)
    else:
        raise NotImplementedError(primitive.name)
    return results if primitive.multiple_results else [results]


def _cond(step: Step, index: Operand, *operands: Operand) -> list[str]:
    def branch(program: Any) -> Any:
        return step.graph.inner(lambda graph: _run(graph, program, operands), [], step.outputs)

    if len(step["branches"]) != 2:
        raise NotImplementedError("switch")
    otherwise, then = map(branch, step["branches"])
    flag = step.graph.cast(index, bool)
    return step.graph.several(
        "If", [flag], len(step.outputs), then_branch=then, else_branch=otherwise
    )


def _while(step: Step, *operands: Operand) -> list[str]:
    first, last = step["cond_nconsts"], step["cond_nconsts"] + step["body_nconsts"]

    def goes_on(graph: Graph, state: Sequence[Operand]) -> Operand:
        return _run(graph, step["cond_jaxpr"], [*operands[:first], *state])[0]

    def turn(graph: Graph, count: str, flag: str, *state: str) -> list[Operand]:
        following = _run(graph, step["body_jaxpr"], [*operands[first:last], *state])
        return [goes_on(graph, following), *following]

    body = step.graph.inner(turn, [_COUNT, _FLAG, *step.outputs], [_FLAG, *step.outputs])
    start = ["", goes_on(step.graph, operands[last:]), *operands[last:]]
    return step.graph.several("Loop", start, len(step.outputs), body=body)


def _scan(step: Step, *operands: Operand) -> list[str]:
    program, fixed = step["jaxpr"], step["num_consts"]
    if step["reverse"]:
        raise NotImplementedError("reverse scan")

    def turn(graph: Graph, *changing: str) -> list[Operand]:
        return _run(graph, program, [*operands[:fixed], *changing[:-1]])

    # ONNX needs something to scan over, even where JAX only counts.
    given = [*operands[fixed:], np.arange(step["length"])]
    body = step.graph.inner(turn, [*program.in_avals[fixed:], _COUNT], program.out_avals)
    scanned = len(given) - step["num_carry"]
    return step.graph.several("Scan", given, len(step.outputs), body=body, num_scan_inputs=scanned)


_LOOPS_AND_BRANCHES: dict[str, Callable[..., Any]] = {"cond": _cond, "while": _while, "scan": _scan}
