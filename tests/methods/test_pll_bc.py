import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import pll_jax
from pll_jax import losses
from pll_jax.methods.pll_bc import binary_loss
from tests.differences import assert_gradients_match_differences
from tests.problems import blobs


@pytest.mark.parametrize(("temperature", "spread"), [(0.7, 1), (0.05, 30), (20.0, 3)])
def test_the_tuned_loss_has_the_value_and_gradient_of_the_papers(temperature, spread):
    rng = np.random.default_rng(0)
    logits = spread * rng.normal(size=(40, 6))
    sets = rng.permuted(np.arange(6) < rng.integers(1, 6, (40, 1)), axis=1)

    def tuned(logits, candidates, temperature):
        return losses.pll_bc(logits, candidates, temperature=temperature)

    found, expected = (
        jax.jit(jax.vmap(jax.value_and_grad(loss), (0, 0, None)))(logits, sets, temperature)
        for loss in (tuned, binary_loss)
    )
    jax.tree.map(lambda a, b: assert_allclose(a, b, rtol=1e-3, atol=1e-5), found, expected)


@jax.default_matmul_precision("highest")
def test_gradients_through_training_match_differences():
    data, key = blobs(24), jax.random.key(0)
    rows = np.pad(data.features, ((0, 4), (0, 0))), np.pad(data.candidates, ((0, 4), (0, 0)))

    @jax.jit
    def score(rate, decay, temperature):
        settings = {"learning_rate": rate, "weight_decay": decay, "temperature": temperature}
        bc = pll_jax.method("pll-bc", batch_size=10, **settings)
        first = bc.init(key, *rows)
        state, _ = jax.lax.scan(lambda state, _: bc.step(key, state, *rows), first, length=3)
        fit = losses.cc(bc.predict(state, data.features), data.candidates).sum()
        return fit - (bc.disambiguate(state, *rows) ** 2).sum()

    arguments = np.array([0.05, 0.1, 0.7])
    assert_gradients_match_differences(score, score, arguments, step=0.02, rtol=0.01)
