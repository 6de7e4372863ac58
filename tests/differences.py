"""Checking reverse gradients against central differences."""

import jax
import numpy as np


def assert_gradients_match_differences(function, reference, arguments, *, rtol, step=1e-4):
    """For each argument, along one random direction that is in proportion to its entries."""
    rng = np.random.default_rng(0)
    gradients = jax.jit(jax.grad(lambda each: function(*each)))(tuple(arguments))
    for place, (value, gradient) in enumerate(zip(arguments, gradients, strict=True)):
        direction = (
            value * rng.uniform(0.5, 1, np.shape(value)) * rng.choice([-1, 1], np.shape(value))
        )
        ahead, behind = (
            reference(*arguments[:place], value + by * direction, *arguments[place + 1 :])
            for by in (step, -step)
        )
        slope = (ahead - behind) / (2 * step)
        np.testing.assert_allclose(np.sum(gradient * direction), slope, rtol=rtol, err_msg=place)
        assert slope != 0
