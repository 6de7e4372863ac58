"""The gradient-trained methods, against training loops in plain NumPy."""

import re
from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

import pll_jax
from pll_jax import InputError, LossMethod, losses
from pll_jax.data.dataset import TrainingSet
from pll_jax.data.masks import uniform_on
from pll_jax.networks import Linear
from tests.losses import reference
from tests.problems import blobs

DATA = blobs(12, rate=0.25)
X = DATA.features.astype(float)
ROWS = TrainingSet(jnp.asarray(DATA.features), jnp.asarray(DATA.candidates))
KEY = jax.random.key(0)
# One batch holds every row, so the order does not matter.
RECIPE = {"batch_size": 16, "learning_rate": 0.1, "weight_decay": 0.01, "halve_every": 2}


def by_row(function, *tables):
    return np.array([function(*row) for row in zip(*tables, strict=True)])


class PlainLinear:
    """PyTorch's SGD with momentum on a linear model, with gradients by differences."""

    def __init__(self, params):
        self.theta = np.hstack([params["weight"], params["bias"]]).astype(float)
        self.velocity = np.zeros_like(self.theta)
        self.inputs = np.hstack([X, np.ones((len(X), 1))])

    @property
    def logits(self):
        return self.inputs @ self.theta.T

    def step(self, epoch, loss, *tables):
        def row_gradient(z, *row):
            return reference.gradient(lambda x: loss(x, *row), z)

        slopes = by_row(row_gradient, self.logits, DATA.candidates, *tables)
        self.velocity = 0.9 * self.velocity + slopes.T @ self.inputs / len(X) + 0.01 * self.theta
        self.theta = self.theta - 0.1 * 0.5 ** (epoch // 2) * self.velocity

    def assert_equals(self, params):
        assert_allclose(self.theta, PlainLinear(params).theta, atol=1e-4)


@jax.default_matmul_precision("highest")  # A GPU would round to TF32.
def states(method, epochs=4):
    first = last = method.init(KEY, *ROWS[:2])
    for _ in range(epochs):
        last, _ = method.step(KEY, last, *ROWS[:2])
    return first, last


def first_and_last(method, epochs=4):
    return [state.learnt for state in states(method, epochs)]


@pytest.mark.parametrize(
    ("name", "update", "after_step", "equal_start"),
    [
        ("proden", "proden_weights", False, False),
        ("rc", "rc_weights", True, False),
        ("cavl", "cavl_weights", True, False),
        ("lws", "lws_weights", True, True),
        ("lwc", "lws_weights", True, True),
    ],
)
def test_weighted_methods_follow_their_numpy_loop(name, update, after_step, equal_start):
    beta = {"beta": 1.0} if name == "lws" else {}
    first, last = first_and_last(pll_jax.method(name, **RECIPE, **beta))
    plain, mask = PlainLinear(first.params["classifier"]), DATA.candidates
    weights = np.full(mask.shape, 1 / 4) if equal_start else mask / mask.sum(1, keepdims=True)
    for epoch in range(4):
        before = plain.logits
        plain.step(epoch, reference.WEIGHTED[name], weights)
        weights = by_row(reference.UPDATES[update], plain.logits if after_step else before, mask)
    plain.assert_equals(last.params["classifier"])
    assert_allclose(last.own.per_row, weights, atol=1e-4)


def test_pll_bc_follows_its_numpy_loop():
    first, last = first_and_last(pll_jax.method("pll-bc", temperature=0.5, **RECIPE))
    plain = PlainLinear(first.params["classifier"])
    for epoch in range(4):
        plain.step(epoch, lambda z, s, fixed: reference.pll_bc(z, s, fixed, 0.5), plain.logits)
    plain.assert_equals(last.params["classifier"])


def test_idgp_follows_its_numpy_loop():
    first, last = first_and_last(pll_jax.method("idgp", warm_up=2, epochs=25, **RECIPE))
    f, g = (PlainLinear(first.params[name]) for name in ("classifier", "twin"))
    mask = DATA.candidates
    c, b = mask / mask.sum(axis=1, keepdims=True), 1.0 * mask
    for epoch in range(4):
        z, aux, ramp, warm = f.logits, g.logits, [epoch / 5] * 12, [epoch < 2] * 12
        if epoch < 2:
            f.step(epoch, reference.weighted_cross_entropy, c)
        else:
            f.step(epoch, reference.idgp, c, aux, ramp)
        g.step(epoch, reference.idgp_auxiliary, b, z, ramp, warm)
        c, b = by_row(reference.within, z, mask), expit(aux) * mask
    f.assert_equals(last.params["classifier"])
    g.assert_equals(last.params["twin"])


def test_pop_follows_its_numpy_loop_and_shrinks_the_sets():
    method = pll_jax.method("pop", warm_up=5, threshold=0.3, **RECIPE)
    first, last = first_and_last(method, epochs=7)
    plain, sets, window = PlainLinear(first.params["classifier"]), DATA.candidates, []
    weights = sets / sets.sum(axis=1, keepdims=True)
    for epoch in range(7):
        before = plain.logits
        plain.step(epoch, reference.weighted_cross_entropy, weights)
        weights = by_row(reference.within, before, sets)
        window.append(weights)
        if epoch == 4:
            mean = np.mean(window, axis=0)
            sets = sets & (mean / mean.max(axis=1, keepdims=True) >= 0.3)
            weights = mean * sets / (mean * sets).sum(axis=1, keepdims=True)
    assert sets.sum() < DATA.candidates.sum()
    assert_array_equal(last.own.per_row.remaining, sets)
    plain.assert_equals(last.params["classifier"])


def test_pop_raises_its_threshold_when_nothing_is_removed():
    method = pll_jax.method("pop", threshold=0.1, growth=0.5)
    state = method.initial_state(None, ROWS.candidates)
    rows = state.per_row._replace(window_sum=uniform_on(ROWS.candidates))
    assert method.purify(state._replace(per_row=rows)).overall == pytest.approx(0.15)


@pytest.mark.parametrize("name", ["proden", "dnpl"])
def test_padded_rows_change_nothing(name):
    method = pll_jax.method(name, model="mlp", hidden="8x8", batch_size=5)
    padded = jax.tree.map(lambda x: jnp.pad(x, [(0, 11), (0, 0)]), ROWS)

    @jax.jit
    def two_epochs(rows):
        state = method.init(KEY, *rows[:2])
        state, history = jax.lax.scan(
            lambda state, _: method.step(KEY, state, *rows[:2]), state, length=2
        )
        state = state.learnt
        return state._replace(own=jax.tree.map(lambda x: x[:12], state.own)), history

    jax.tree.map(
        lambda a, b: assert_allclose(a, b, atol=1e-6), two_epochs(ROWS), two_epochs(padded)
    )


def test_an_mlps_parameters_have_flaxs_layout():
    method = pll_jax.method("cc", model="mlp", hidden="7x7", scaling="none", epochs=3)
    runs = pll_jax.train(method, DATA)
    variables = jax.tree.map(lambda x: x[0, 0], runs.params)
    params, x = variables["params"], X
    for i in range(2):
        norm = params[f"BatchNorm_{i}"] | variables["batch_stats"][f"BatchNorm_{i}"]
        x = (x @ params[f"Dense_{i}"]["kernel"] - norm["mean"]) / np.sqrt(norm["var"] + 1e-5)
        x = np.maximum(x * norm["scale"] + norm["bias"], 0)
    logits = x @ params["output"]["weight"].T + params["output"]["bias"].T
    assert_allclose(runs.predict_proba(X)[0, 0], softmax(logits, axis=1), atol=2e-3)


class FlaxMLP(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        for _ in range(2):
            x = nn.Dense(7, use_bias=False, kernel_init=nn.initializers.xavier_uniform())(x)
            x = nn.relu(nn.BatchNorm(not train, momentum=0.9, epsilon=1e-5)(x))
        return Linear(4, name="output")(x)


def test_the_mlp_trains_as_one_of_flaxs_own_layers_does():
    def trained(model):
        method = pll_jax.method("cc", model=model, hidden="7x7", **RECIPE)
        return method.export(states(method)[1])

    jax.tree.map(lambda a, b: assert_allclose(a, b, atol=1e-5), trained("mlp"), trained(FlaxMLP()))


class Regularised(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        x = nn.BatchNorm(use_running_average=not train, momentum=0.5)(nn.Dense(16)(x))
        return nn.Dense(4)(nn.Dropout(0.2, deterministic=not train)(nn.relu(x)))


def test_a_users_module_optimiser_and_stateful_loss():
    def smoothed(logits, candidates, belief, *, keep=0.5):
        return losses.proden(logits, candidates, belief["weights"])

    def update(logits, candidates, belief, *, keep):
        new = losses.proden_weights(logits, candidates)
        return {"weights": keep * belief["weights"] + (1 - keep) * new}

    method = LossMethod(
        smoothed,
        init_state=lambda candidates: {"weights": losses.uniform_weights(candidates)},
        update_state=update,
        model=Regularised(),
        optimizer=optax.adamw,
        epochs=20,
    )
    data = blobs()
    runs = pll_jax.train(method, data, grid={"keep": [0.5, 1.0]})
    probabilities = runs.predict_proba(data.features)
    assert (probabilities[0, 0].argmax(axis=1) == data.labels).mean() > 0.9
    assert runs.history["loss"][0, 0, -1] < runs.history["loss"][1, 0, -1]
    assert runs.params["batch_stats"]["BatchNorm_0"]["mean"].any()
    assert_allclose(runs.predict_proba(data.features[:1]), probabilities[:, :, :1], atol=1e-5)


def stepped_by_optax(optimizer, steps=4):
    """What plain optax makes of the same start, on whole-batch gradients of CC."""
    params = pll_jax.method("cc").init(KEY, *ROWS[:2]).learnt.params["classifier"]
    state = optimizer.init(params)

    def loss(params):
        return losses.cc(X @ params["weight"].T + params["bias"].T, DATA.candidates).mean()

    for _ in range(steps):
        updates, state = optimizer.update(jax.grad(loss)(params), state, params)
        params = optax.apply_updates(params, updates)
    return params


def warm_cosine(rate):
    return optax.sgd(optax.warmup_cosine_decay_schedule(0, rate, 2, 5))


def with_decay(optimizer):
    return optax.chain(optax.add_decayed_weights(0.01), optimizer)


HALVING = optax.piecewise_constant_schedule(0.1, {2: 0.5})
COSINE = [0.1 * (0.001 + 0.999 * np.cos(np.pi * t / 16) ** 2) for t in (1, 3, 5, 7)]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"optimizer": optax.adamw}, optax.adamw(HALVING, weight_decay=0.01)),
        (
            {"optimizer": partial(optax.adamw, weight_decay=0.3)},
            optax.adamw(HALVING, weight_decay=0.3),
        ),
        (
            {"optimizer": lambda r: optax.adamw(r, weight_decay=0.3)},
            optax.adamw(HALVING, weight_decay=0.3),
        ),
        ({"optimizer": optax.adam}, with_decay(optax.adam(HALVING))),
        ({"optimizer": warm_cosine}, with_decay(warm_cosine(0.1))),
        (
            {"schedule": "cosine", "rate_warm_up": 0.25, "epochs": 4, "momentum": 0},
            with_decay(optax.sgd(lambda step: jnp.array([COSINE[0] / 2, *COSINE[1:]])[step])),
        ),
    ],
)
def test_decay_and_schedule_are_applied_once(settings, expected):
    _, last = first_and_last(pll_jax.method("cc", **RECIPE | settings))
    jax.tree.map(
        partial(assert_allclose, atol=1e-5), last.params["classifier"], stepped_by_optax(expected)
    )


def test_bfloat16_learns_and_keeps_float32_parameters():
    method = pll_jax.method("pll-bc", model="mlp", hidden="16", precision="bfloat16", epochs=40)
    data = blobs()
    runs = pll_jax.train(method, data)
    assert (runs.predict_proba(data.features).argmax(axis=-1) == data.labels).mean() > 0.9
    assert {leaf.dtype.name for leaf in jax.tree.leaves(runs.params)} == {"float32"}


class AlwaysTraining(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.Dropout(0.5, deterministic=False)(nn.Dense(4)(x))


def scaled_cc(logits, candidates, gamma):
    return gamma * losses.cc(logits, candidates)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LossMethod(lambda z, s: losses.cc(z, s).mean(), epochs=1), "one loss per row"),
        (lambda: LossMethod(lambda z, s, schedule=2.0: 0), "'schedule', as training has. Rename"),
        (lambda: LossMethod(scaled_cc), "missing a required argument: 'gamma'"),
        (lambda: LossMethod(scaled_cc, {"gama": 1.0}), "Did you mean 'gamma'"),
        (lambda: LossMethod(losses.cc, model=nn.Dense(3), epochs=1), "one logit per class"),
        (lambda: LossMethod(losses.cc, model=AlwaysTraining(), epochs=1), "`train` argument"),
        (lambda: pll_jax.method("pll-cb"), "Did you mean 'pll-bc'"),
        (lambda: pll_jax.method("cc", learningrate=1), "Did you mean 'learning_rate'"),
        (lambda: pll_jax.method("cc", scaling="standart"), "Did you mean 'standard'"),
        (lambda: pll_jax.method("cc", epochs=2.5), "epochs must be a whole number"),
        (lambda: pll_jax.method("pll-bc", temperature=0), "temperature must be a number above 0"),
        (lambda: pll_jax.method("cc", hidden="big"), "as in 300x300"),
    ],
)
def test_mistakes_name_their_cure(make, message):
    with pytest.raises(InputError, match=message):
        pll_jax.train(make(), DATA).predict_proba(X)


@pytest.mark.parametrize("name", ["proden", "rc", "lws", "pop", "idgp"])
def test_a_batch_does_not_copy_whole_tables(name):
    """If it did, an epoch would take time quadratic in the rows."""
    method = pll_jax.method(name)
    data = TrainingSet(jnp.ones((1000, 2)), jnp.ones((1000, 3), bool))

    def epoch(state, data):
        return method.step(KEY, state, *data[:2])

    state = jax.eval_shape(method.init, KEY, *data[:2])
    loops, _, entry = jax.jit(epoch).lower(state, data).compile().as_text().partition("\nENTRY")
    copy = re.compile(r"= f32\[1000,3\]\S* copy\(")
    assert copy.search(entry), "the argument is copied once, which shows that the pattern works"
    assert not copy.search(loops)


def test_lws_does_not_stall_on_birdsong(data_folder):
    """With `beta=1` it scores 60."""
    data = pll_jax.load_data(data_folder / "birdsong.mat")
    fresh = np.arange(len(data)) % 4 == 0
    runs = pll_jax.train(pll_jax.method("lws"), data.subset(~fresh))
    predicted = runs.predict_proba(data.features[fresh]).argmax(axis=-1)
    assert (predicted == data.labels[fresh]).mean() > 0.62
