"""Telling the user about runs that diverged, were refused or did not converge."""

from collections.abc import Sequence

from pll_jax.engine.runs import Outcome
from pll_jax.errors import InputError, UnsuitableDataError, warn

_CURE = "Lower learning_rate, or choose another scaling."


def refusal(outcomes: Sequence[Outcome]) -> str | None:
    """Why the method could not run on the data, if any run says so."""
    return next((outcome.refusal for outcome in outcomes if outcome.refusal), None)


def total_failure(name: str, outcomes: Sequence[Outcome]) -> InputError:
    """The error for a method that ended with no usable model."""
    if reason := refusal(outcomes):
        return UnsuitableDataError(reason)
    return InputError(f"Every setting of {name} diverged. {_CURE}")


def require_some(name: str, outcomes: Sequence[Outcome]) -> None:
    """Raise unless at least one run succeeded."""
    if not any(outcome.finite for outcome in outcomes):
        raise total_failure(name, outcomes)


def warn_of(name: str, outcomes: Sequence[Outcome], final: Sequence[Outcome]) -> None:
    """One warning for each kind of trouble. Convergence matters in the `final` models only."""
    diverged = sum(not outcome.finite and not outcome.refusal for outcome in outcomes)
    unsettled = sum(not outcome.settled for outcome in final)
    if reason := refusal(outcomes):
        warn(reason)
    if diverged:
        warn(f"{diverged} of {len(outcomes)} runs of {name} diverged and are left out. {_CURE}")
    if unsettled:
        warn(f"{unsettled} of {len(final)} fits of {name} did not converge. Raise rounds.")
