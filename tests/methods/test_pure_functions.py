"""`init`, `step`, `predict` and `disambiguate` in a user's own JAX program."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pll_jax
from pll_jax import InputError, augment, losses
from tests.problems import blobs

DATA = blobs(32)
X, SETS, KEY = DATA.features, DATA.candidates, jax.random.key(0)
TRACED = [name for name in pll_jax.method_names() if hasattr(pll_jax.method(name), "init")]


def brief(name, **settings):
    method = pll_jax.method(name, scaling="none", **settings)
    short = {"epochs": 3, "batch_size": 12, "rounds": 3}
    return method.with_settings(**{k: v for k, v in short.items() if k in method.settings})


def trained(method, key, step_keys, features=X, candidates=SETS):
    def step(state, key):
        return method.step(key, state, features, candidates)

    return jax.lax.scan(step, method.init(key, features, candidates), step_keys)


def answers(method, features=X, candidates=SETS):
    state, _ = trained(method, *pll_jax.train_keys(0, method.steps), features, candidates)
    return jnp.exp(method.predict(state, X)), method.disambiguate(state, features, candidates)


@pytest.mark.parametrize("name", TRACED)
def test_every_float_setting_and_the_data_can_be_mapped_over(name):
    floats = {k: np.full(2, v) for k, v in brief(name).settings.items() if isinstance(v, float)}

    def run(settings, features, candidates):
        return answers(brief(name, **settings), features, candidates)

    with jax.enable_x64():  # Parts of a state must not widen from step to step.
        features = np.stack([X, X]).astype(float)
        shapes = jax.eval_shape(jax.vmap(run), floats, features, np.stack([SETS, SETS]))
    assert [each.shape for each in shapes] == [(2, 32, 4)] * 2


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("pll-bc", {}),
        ("pp-pll", {}),
        ("pl-ecoc", {"kernel": "linear"}),
        ("loo-kernel", {"landmarks": 8}),
    ],
)
def test_the_keys_of_a_seed_give_the_drivers_numbers(name, settings):
    method = brief(name, **settings)
    runs = pll_jax.train(method, DATA, seeds=[3, 4])

    def run(*keys):
        state, history = trained(method, *keys)
        return jnp.exp(method.predict(state, X)), history

    keys = zip(*(pll_jax.train_keys(seed, method.steps) for seed in runs.seeds), strict=True)
    probabilities, history = jax.jit(jax.vmap(run))(*map(jnp.stack, keys))
    assert_allclose(probabilities, runs.predict_proba(X)[0], atol=1e-3)
    assert history.keys() == runs.history.keys()
    for curve, values in history.items():
        assert_allclose(values, runs.history[curve][0], rtol=1e-2)


def test_the_driver_shares_no_kernel_between_two_widths():
    runs = pll_jax.train(brief("sure"), DATA, grid={"gamma": [0.5, 4.0]})
    mapped = jax.jit(jax.vmap(lambda gamma: answers(brief("sure", gamma=gamma))[0]))
    narrow, wide = mapped(np.array([0.5, 4.0]))
    assert_allclose([narrow, wide], runs.predict_proba(X)[:, 0], atol=1e-3)
    assert abs(narrow - wide).max() > 0.05


@pytest.mark.parametrize("name", ["pll-bc", "pp-pll"])
def test_padding_may_hold_anything(name):
    def padded(filling):
        features = np.vstack([X, np.full((8, 5), filling, np.float32)])
        return run(brief(name), features, np.pad(SETS, ((0, 8), (0, 0))).astype(int))

    run = jax.jit(answers)
    probabilities, beliefs = run(brief(name))
    for found, resolved in map(padded, (7, np.nan)):
        assert_allclose(found, probabilities, atol=2e-3)
        assert_allclose(resolved, np.pad(beliefs, ((0, 8), (0, 0))), atol=2e-3)


def test_a_settled_run_stands_still():
    method = pll_jax.method("ipal", alpha=0.1)
    state, history = trained(method, KEY, jax.random.split(KEY, 12))
    assert method.settled(state)
    assert history["change"][0] > 0 == history["change"][-1]
    assert_array_equal(method.step(KEY, state, X, SETS)[0].learnt.labels, state.learnt.labels)


@pytest.mark.parametrize("name", ["pll-bc", "proden"])
def test_batches_of_ones_own_make_the_same_epochs(name):
    """An epoch is one batch here, so the order does not matter. The rate halves after each."""
    method = pll_jax.method(name, batch_size=32, halve_every=1)
    expected, history = trained(method, KEY, jax.random.split(KEY, 3))
    rows = np.random.default_rng(0).permutation(36)
    batch = np.pad(X, ((0, 4), (0, 0)))[rows], np.pad(SETS, ((0, 4), (0, 0)))[rows]
    state = method.init(KEY, X, SETS)
    for loss in history["loss"]:
        state, metrics = method.batch_step(KEY, state, *batch, rows if name == "proden" else None)
        state = method.finish_epoch(state, SETS)
        assert_allclose(metrics["loss"], loss, rtol=1e-3)
    jax.tree.map(lambda a, b: assert_allclose(a, b, atol=1e-3), state, expected)


def test_a_named_view_takes_plain_images_for_images():
    class Flipped(pll_jax.GradientMethod):
        def objective(self, network, key, batch, state, progress):
            moved = jax.vmap(augment.VIEWS["crop"])(jax.random.split(key, 32), batch.features)
            gap = abs(batch.view(key, "crop") - moved).max()
            return losses.cc(network(moved), batch.candidates), state, {"gap": gap}

    images, method = jax.random.uniform(KEY, (32, 8, 8, 1)), Flipped()
    assert method.batch_step(KEY, method.init(KEY, images, SETS), images, SETS)[1]["gap"] == 0


@pytest.mark.parametrize(
    ("name", "call", "message"),
    [
        ("cc", lambda m, s: m.init(KEY, X[:5], SETS), r"\(5, 5\) and the candidates \(32, 4\)"),
        ("cc", lambda m, s: m.init(KEY, X, DATA.labels), r"an \(n, q\) mask"),
        ("cc", lambda m, s: m.init(KEY, X, [[0, 1]] * 32), "must be an array, and not a list"),
        ("cc", lambda m, s: m.init(KEY, X, SETS, weights=X), r"must be \(32,\)"),
        ("cc", lambda m, s: m.step(KEY, s, X, SETS[:, :3]), r"made for \(32, 5\) and \(32, 4\)"),
        ("cc", lambda m, s: m.step(KEY, (s, {}), X, SETS), "first of the two results"),
        ("cc", lambda m, s: m.predict(s, X[0]), "Only the number of rows may differ"),
        ("cc", lambda m, s: m.predict(jax.tree.map(lambda x: x[None], s), X), "jax.vmap"),
        ("cc", lambda m, s: m.batch_step(KEY, s, X[:4, :2], SETS[:4]), "Only the number of rows"),
        ("cc", lambda m, s: m.finish_epoch(s, SETS[:4]), "those of all rows"),
        ("cc", lambda m, s: m.with_settings(epochs=s.steps), "epochs fixes the program"),
        ("cc", lambda m, s: m.with_settings(momentum=jnp.ones(2) * s.steps), "one number"),
        ("proden", lambda m, s: m.batch_step(KEY, s, X[:4], SETS[:4]), "`rows`"),
        ("pl-svm", lambda m, s: m.disambiguate(s, X[:9], SETS[:9]), "rows that `init` was given"),
        ("pl-svm", lambda m, s: m.init(KEY, X[..., None], SETS), "Flatten each row"),
    ],
)
def test_a_mistake_is_named_while_tracing(name, call, message):
    method = pll_jax.method(name)
    with pytest.raises(InputError, match=message):
        jax.eval_shape(lambda: call(method, method.init(KEY, X, SETS)))
