import jax.numpy as jnp
import pytest

import pll_jax
from pll_jax import InputError, losses
from pll_jax.methods.gradient.gradient_method import State
from tests.problems import blobs


class Counting(pll_jax.GradientMethod):
    epochs = 1
    projection: int = 0

    def initial_state(self, network, candidates):
        return State(jnp.zeros(len(candidates), int), 0.0)

    def objective(self, network, key, batch, state, progress):
        return losses.cc(network(batch.features), batch.candidates), state


@pytest.mark.parametrize(
    "changed",
    [
        lambda state: state._replace(per_row=state.per_row + 0.5),
        lambda state: state._replace(overall=jnp.zeros(2)),
        lambda state: None,
    ],
)
def test_a_state_that_would_not_fit_is_refused_and_not_cut_down(changed):
    class Changing(Counting):
        def after_step(self, network, batch, state):
            return changed(state)

    with pytest.raises(InputError, match="form that it was given"):
        pll_jax.train(Changing(), blobs())


def test_a_class_attribute_may_be_annotated_and_is_still_no_setting():
    assert "projection" not in Counting().settings
    assert pll_jax.train(Counting(), blobs()).finite.all()
