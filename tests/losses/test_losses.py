import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from pll_jax import InputError, losses
from tests.losses import reference

rng = np.random.default_rng(0)
LOGITS = 2 * rng.normal(size=(6, 5))
MASK = np.array([rng.permutation(5) < size for size in (1, 2, 2, 3, 3, 4)])
WEIGHTS = rng.random((6, 5))
OPTIONS = {
    "pll_bc": {"temperature": 0.6},
    "abs_gce": {"power": 0.4},
    "lws": {"beta": 2.0},
    "lwc": {"beta": 2.0},
}
NAMES = [*reference.STATELESS, *reference.WEIGHTED]


@functools.cache
def value_and_gradient(name):
    """The loss as a function of logits, mask and weights, giving its values and gradients."""
    loss = functools.partial(getattr(losses, name), **OPTIONS.get(name, {}))
    tables = {"idgp": 2, "idgp_auxiliary": 2}.get(name, int(name in reference.WEIGHTED))

    def both(logits, mask, weights):
        values, pull_back = jax.vjp(lambda z: loss(z, mask, *[weights] * tables), logits)
        return values, pull_back(jnp.ones_like(values))[0]

    return jax.jit(both)


@pytest.mark.parametrize("name", NAMES)
def test_values_and_gradients_match_numpy(name):
    plain = (reference.STATELESS | reference.WEIGHTED)[name]
    values, gradients = value_and_gradient(name)(LOGITS, MASK, WEIGHTS)
    for z, s, w, value, gradient in zip(LOGITS, MASK, WEIGHTS, values, gradients, strict=True):
        third = w if name in reference.WEIGHTED else z

        def row_loss(x, s=s, third=third):
            return plain(x, s, third, **OPTIONS.get(name, {}))

        assert_allclose(value, row_loss(z), rtol=1e-4, atol=1e-6)
        assert_allclose(gradient, reference.gradient(row_loss, z), rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("name", reference.UPDATES)
def test_weight_updates_match_numpy(name):
    expected = [reference.UPDATES[name](z, s) for z, s in zip(LOGITS, MASK, strict=True)]
    assert_allclose(getattr(losses, name)(LOGITS, MASK), expected, atol=1e-6)
    assert not getattr(losses, name)(LOGITS, np.zeros_like(MASK)).any()


@pytest.mark.parametrize("warm_up", [False, True])
def test_idgp_matches_numpy(warm_up):
    other, table = LOGITS[::-1], WEIGHTS * MASK / (WEIGHTS * MASK).sum(axis=1, keepdims=True)
    rows = list(zip(LOGITS, MASK, table, other, strict=True))
    assert_allclose(
        losses.idgp(LOGITS, MASK, table, other, ramp=0.3),
        [reference.idgp(*row, 0.3) for row in rows],
        rtol=1e-4,
    )
    assert_allclose(
        losses.idgp_auxiliary(LOGITS, MASK, table, other, ramp=0.3, warm_up=warm_up),
        [reference.idgp_auxiliary(*row, 0.3, warm_up) for row in rows],
        rtol=1e-4,
    )


def test_worked_values():
    z, s = np.array([-1.0, -2, -5, -6]), [1, 1, 0, 0]
    # Every pooling leaves a gap of 4 here: log(1 + e^-4) = 0.01815.
    for loss in (losses.pll_bc, losses.pll_bc_avg, losses.pll_bc_max):
        assert_allclose(loss(z, s), 0.01815, atol=1e-5)
    log_p, s = np.log([0.5, 0.3, 0.2]), [1, 0, 1]
    assert_allclose(losses.cc(log_p, s), -np.log(0.7), rtol=1e-5)
    assert_allclose(losses.naive(log_p, s), -np.log(0.5), rtol=1e-5)
    assert_allclose(losses.proden(log_p, s, [0.5, 0, 0.5]), -np.log(0.1) / 2, rtol=1e-5)
    assert_allclose(losses.proden_weights(log_p, s), [5 / 7, 0, 2 / 7], rtol=1e-5)
    assert_allclose(losses.uniform_weights(s), [0.5, 0, 0.5])
    assert_allclose(losses.lws(np.zeros(3), s, [0.5, 1, 0.5], beta=2.0), 1.5, rtol=1e-5)
    assert_allclose(losses.binary_probability(log_p, s, pooling="max"), 5 / 8, rtol=1e-5)
    assert_allclose(losses.binary_probability(np.zeros((2, 3)), [[1, 1, 1], [0, 0, 0]]), [1, 0])


def test_temperature_is_traced_and_leads_from_max_to_avg():
    sweep = jax.vmap(lambda t: losses.pll_bc(LOGITS, MASK, temperature=t))
    cold, hot = sweep(jnp.array([1e-3, 1e6]))
    assert_allclose(cold, losses.pll_bc_max(LOGITS, MASK), atol=1e-4)
    assert_allclose(hot, losses.pll_bc_avg(LOGITS, MASK), atol=1e-4)


def test_pll_bc_has_the_forward_and_second_derivatives_of_its_formula():
    z, inside = LOGITS[3], MASK[3]
    odds = np.exp(z / 0.6)
    signed = odds / np.where(inside, -odds[inside].sum(), odds[~inside].sum())
    slope = 1 / (1 + np.exp(-signed @ z))
    loss = functools.partial(losses.pll_bc, candidates=inside, temperature=0.6)
    assert_allclose(jax.jit(jax.jacfwd(loss))(z), slope * signed, atol=1e-6)
    curvature = slope * (1 - slope) * np.outer(signed, signed)
    assert_allclose(jax.jit(jax.hessian(loss))(z), curvature, atol=1e-6)


EDGE_SETS = np.array([[1, 0, 0, 0, 0], [0, 1, 0, 0, 0], [1] * 5, [0] * 5, [0, 1, 1, 0, 0], [1] * 5])
EXTREME = np.array([[1e4, -1e4, -1e4, 0, 60]] * 5 + [[-1e4] * 5])


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16])
@pytest.mark.parametrize("name", [*NAMES, "idgp", "idgp_auxiliary"])
def test_edge_sets_and_huge_logits_stay_finite(name, dtype):
    arguments = (jnp.asarray(EXTREME, dtype), EDGE_SETS.astype(bool), WEIGHTS)
    values, gradients = value_and_gradient(name)(*arguments)
    assert np.isfinite(values).all()
    assert jnp.isfinite(gradients).all()
    assert values[3] == 0
    assert not gradients[3].any()
    if name.startswith("pll_bc") or name in ("cc", "libra"):
        assert values[2] == 0
        assert not gradients[2].any()


@pytest.mark.parametrize("name", NAMES)
def test_no_nan_arises_even_without_jit(name):
    with jax.disable_jit(), jax.debug_nans():
        values, _ = value_and_gradient(name)(jnp.asarray(EXTREME), EDGE_SETS, WEIGHTS)
    assert np.isfinite(values).all()


@pytest.mark.parametrize("name", NAMES)
def test_padded_classes_change_nothing(name):
    mask = MASK.copy()
    mask[:, -1], mask[0] = False, [1, 1, 1, 1, 0]
    padded = np.where(np.arange(5) < 4, LOGITS, -np.inf)
    values, gradients = value_and_gradient(name)(padded, mask, WEIGHTS)
    expected = value_and_gradient(name)(LOGITS[:, :4], mask[:, :4], WEIGHTS[:, :4])
    assert_allclose(values, expected[0], atol=1e-5)
    assert_allclose(gradients, np.pad(expected[1], [(0, 0), (0, 1)]), atol=1e-5)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
def test_any_leading_axes_and_any_mask_dtype(dtype):
    flat = losses.pll_bc(LOGITS, MASK)
    nested = losses.pll_bc(LOGITS.reshape(2, 3, 5), MASK.reshape(2, 3, 5).astype(dtype))
    assert_allclose(nested, flat.reshape(2, 3), rtol=1e-6)
    assert_allclose(losses.pll_bc(np.stack([LOGITS] * 2), MASK.astype(dtype))[1], flat, rtol=1e-6)


def test_shapes_that_disagree_are_refused():
    with pytest.raises(InputError, match=r"\(6, 4\) and logits \(6, 5\)"):
        losses.cc(LOGITS, MASK[:, :4])
    with pytest.raises(InputError, match="weights has shape"):
        losses.proden(LOGITS, MASK, WEIGHTS[:3])


@pytest.mark.parametrize("name", sorted({*losses.__all__} - {"contrastive", "cross_entropy"}))
def test_minus_one_is_no_candidate(name):
    mask = np.vstack([MASK[:-1], np.zeros(5, bool)])
    tables = {"idgp": 2, "idgp_auxiliary": 2, "rc": 1, "cavl": 1, "crdpll": 1}
    after = [WEIGHTS] * tables.get(name, int(name in reference.WEIGHTED))
    before = {"uniform_weights": [], "crdpll": [np.stack([LOGITS, -LOGITS])]}.get(name, [LOGITS])
    function = getattr(losses, name)
    assert_allclose(
        function(*before, np.where(mask, 1, -1), *after),
        function(*before, mask, *after),
        rtol=1e-5,
    )
