"""The two iterative solvers. Only this module knows jaxopt, which is no longer maintained.

A solution has a reverse gradient with respect to its `problem`, a pytree. It is found by implicit
differentiation: one linear solve at the solution, however many steps led there.
"""

import functools
import threading
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

Objective = Callable[[jax.Array, Any], tuple[jax.Array, jax.Array]]  # The value and the gradient.

_MEMORY = 6
_ADJOINT_CHANGE = 1e-6  # Of one sweep, relative to the solution.
_ADJOINT_RESIDUAL, _MOST_CG_STEPS = 1e-4, 500
_IMPORT_LOCK = threading.Lock()


class Descent(NamedTuple):
    """Where L-BFGS stands, and the curvature that it has seen on the way."""

    point: jax.Array
    memory: dict[str, jax.Array]


def fixed_point(
    function: Callable[[jax.Array, Any], jax.Array],
    problem: Any,
    start: jax.Array,
    tolerance: ArrayLike,
    steps: int,
) -> jax.Array:
    """Apply a contraction until the norm of the change is within `tolerance`, or `steps` times."""

    def solve(start: jax.Array, problem: Any, tolerance: ArrayLike) -> jax.Array:
        return _iterate(lambda x: function(x, problem), start, lambda _: tolerance, steps)

    def solve_adjoint(matvec: Callable[[jax.Array], jax.Array], side: jax.Array) -> jax.Array:
        # `matvec` is the transposed Jacobian less the identity, so this contracts too.
        def enough(u: jax.Array) -> jax.Array:
            return _ADJOINT_CHANGE * jnp.linalg.norm(u)

        return _iterate(lambda u: u + matvec(u) - side, -side, enough, steps)

    differentiable = _jaxopt().implicit_diff.custom_fixed_point(
        lambda x, problem, _: function(x, problem), solve=solve_adjoint
    )
    return differentiable(solve)(start, problem, tolerance)


def _iterate(
    function: Callable[[jax.Array], jax.Array],
    start: jax.Array,
    tolerance: Callable[[jax.Array], ArrayLike],
    steps: int,
) -> jax.Array:
    solver = _jaxopt().FixedPointIteration(function, jit=True, implicit_diff=False, unroll=False)
    # Not `solver.run`, which compiles a second copy of `function` for the first step.
    return jax.lax.while_loop(
        lambda step: (step.state.error > tolerance(step.params)) & (step.state.iter_num < steps),
        lambda step: solver.update(*step),
        _jaxopt().OptStep(start, solver.init_state(start)),
    ).params


def start_descent(point: jax.Array) -> Descent:
    """A descent from `point` that has seen nothing yet."""
    history = jnp.zeros((_MEMORY, *point.shape), point.dtype)
    memory = {
        "s_history": history,
        "y_history": history,
        "rho_history": jnp.zeros(_MEMORY, point.dtype),
        "gamma": jnp.ones((), point.dtype),
        "iter_num": jnp.zeros((), jnp.int32),
    }
    return Descent(point, memory)


def descend(
    objective: Objective, problem: Any, descent: Descent, tolerance: float, steps: int
) -> Descent:
    """At most `steps` of L-BFGS on a convex objective, until its relative decrease is small.

    The objective may differ from the last call's by a linear term: the curvature stays valid.
    The gradient takes the point that is reached for the minimum.
    """

    def solve(start: Descent, problem: Any) -> Descent:
        return _lbfgs(lambda point: objective(point, problem), start, tolerance, steps)

    def slope(point: jax.Array, problem: Any) -> jax.Array:
        return objective(point, problem)[1]

    differentiable = _jaxopt().implicit_diff.custom_root(slope, has_aux=True, solve=_solve_cg)
    point, memory = differentiable(solve)(descent, problem)
    return Descent(point, jax.lax.stop_gradient(memory))


def _solve_cg(matvec: Callable[[jax.Array], jax.Array], side: jax.Array) -> jax.Array:
    # Back through many rounds a gradient fades, until its squares would underflow.
    size = abs(side).max().clip(min=jnp.finfo(side.dtype).tiny)
    solve = _jaxopt().linear_solve.solve_cg
    return size * solve(matvec, side / size, tol=_ADJOINT_RESIDUAL, maxiter=_MOST_CG_STEPS)


def _lbfgs(
    objective: Callable[..., Any], descent: Descent, tolerance: float, steps: int
) -> Descent:
    """A step that goes uphill is taken back, and the next is half as long. Its curvature is kept.

    On a convex objective that does as well as jaxopt's line search, in half the program.
    """

    def solver(length: ArrayLike) -> Any:
        options = {"history_size": _MEMORY, "implicit_diff": False, "unroll": False}
        return _jaxopt().LBFGS(objective, value_and_grad=True, stepsize=lambda _: length, **options)

    def advance(loop: tuple[Any, ...]) -> tuple[Any, ...]:
        count, _, point, state = loop
        moved, after = solver(state.stepsize).update(point, state)
        moved, value, slope, length = jax.tree.map(
            functools.partial(jnp.where, after.value > state.value),
            (point, state.value, state.grad, state.stepsize / 2),
            (moved, after.value, after.grad, 1),
        )
        # A step of no length, or of rounding noise, has a curvature that is negative or infinite.
        rho = after.rho_history
        rho = jnp.where((rho > 0) & (rho < jnp.inf), rho, 0)
        gamma = jnp.where(after.gamma > 0, after.gamma, state.gamma)
        has_changed = abs(state.value - after.value) > tolerance * abs(after.value)
        goes_on = (has_changed | (count == 0)) & (count < steps)  # One step passes a NaN on.
        kept = state._replace(**{name: getattr(after, name) for name in descent.memory})
        kept = kept._replace(value=value, grad=slope, stepsize=length, rho_history=rho, gamma=gamma)
        return count + 1, goes_on, moved, kept

    # With no slope the first turn stays where it is, so the objective is compiled once.
    state = solver(1).init_state(descent.point)
    unknown = {"value": jnp.full_like(state.value, jnp.inf), "grad": jnp.zeros_like(state.grad)}
    first = (0, True, descent.point, state._replace(**descent.memory, **unknown))
    _, _, point, state = jax.lax.while_loop(lambda loop: loop[1], advance, first)
    return Descent(point, {name: getattr(state, name) for name in descent.memory})


@functools.cache
def _jaxopt() -> Any:
    """Imported on first use, so that prediction does not wait for it."""
    with _IMPORT_LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="JAXopt is no longer maintained")
        import jaxopt
    return jaxopt
