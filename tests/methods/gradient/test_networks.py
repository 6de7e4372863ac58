"""A user's own network: nnx modules, given and frozen parameters, masks, modes and copies."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx, traverse_util
from numpy.testing import assert_allclose, assert_array_equal

import pll_jax
from pll_jax import InputError, losses
from pll_jax.fitting.model_file import read_model
from tests.problems import blobs

DATA = blobs(32)
X, SETS, KEY = DATA.features, DATA.candidates, jax.random.key(0)


class TwoLayers(nn.Module):
    detached: bool = False

    @nn.compact
    def __call__(self, x):
        hidden = nn.tanh(nn.Dense(6, name="body")(x))
        return nn.Dense(4, name="head")(jax.lax.stop_gradient(hidden) if self.detached else hidden)


class Regularised(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        return nn.Dense(4)(nn.Dropout(0.5, deterministic=not train)(nn.BatchNorm(not train)(x)))


class Stateful(nnx.Module):
    def __init__(self, rngs):
        self.body = nnx.Sequential(nnx.Linear(5, 16, rngs=rngs), nnx.BatchNorm(16, rngs=rngs))
        self.dropout, self.head = nnx.Dropout(0.2, rngs=rngs), nnx.Linear(16, 4, rngs=rngs)

    def __call__(self, x):
        return self.head(self.dropout(nnx.relu(self.body(x))))


def before_and_after(method):
    first = method.init(KEY, X, SETS)
    return method.export(first), method.export(method.step(KEY, first, X, SETS)[0])


def logged(objective, **settings):
    """The scalars that `objective(network, features)` gives in a first step, and the states."""

    class Logging(pll_jax.GradientMethod):
        def objective(self, network, key, batch, state, progress):
            scalars = objective(network, batch.features)
            return losses.cc(network(batch.features), batch.candidates), state, scalars

    method = Logging(**settings)
    first = method.init(KEY, X, SETS)
    return method.batch_step(KEY, first, X, SETS)[1], method.predict(first, X)


def test_an_nnx_module_trains_from_its_own_weights_as_linens_does():
    module = nnx.Linear(5, 4, rngs=nnx.Rngs(3))
    given = {"kernel": np.array(module.kernel[...]), "bias": np.array(module.bias[...])}
    first, last = before_and_after(pll_jax.method("pll-bc", model=module))
    _, linens = before_and_after(pll_jax.method("pll-bc", model=nn.Dense(4), initial_params=given))
    jax.tree.map(assert_array_equal, first["params"], given)
    jax.tree.map(assert_allclose, last, linens)
    assert_array_equal(module.kernel[...], given["kernel"])


def test_an_nnx_class_gets_weights_from_each_seed_and_predicts_in_evaluation_mode():
    method = pll_jax.method("cc", model=Stateful, epochs=60, scaling="none")
    runs = pll_jax.train(method, DATA, seeds=2)
    assert not np.allclose(*runs.params["params"]["head"]["kernel"][0], atol=0.1)
    assert runs.params["batch_stats"]["body"]["layers"][1]["mean"].any()

    module, trained = Stateful(nnx.Rngs(0)), jax.tree.map(lambda x: x[0, 1], runs.params)
    nnx.update(module, nnx.merge_state(*trained.values()))
    module.eval()
    assert_allclose(runs.predict_proba(X)[0, 1], jax.nn.softmax(module(X)), atol=2e-3)
    assert (module(X).argmax(axis=1) == DATA.labels).mean() > 0.9
    assert method.model_name == "Stateful"


@pytest.mark.parametrize("model", [Regularised(), Stateful(nnx.Rngs(0))], ids=["linen", "nnx"])
def test_each_call_has_its_own_dropout_and_evaluation_has_none(model):
    def objective(network, x):
        first = jax.nn.log_softmax(network.eval()(x))
        teacher, again, student = (
            each(x) for each in (*map(network.with_params, [network.params] * 2), network)
        )
        return {"first": first, "gaps": jnp.minimum(*(abs(teacher - z) for z in (again, student)))}

    scalars, predicted = logged(objective, model=model)
    assert scalars["gaps"] > 0.01
    assert_allclose(scalars["first"], predicted.mean(), rtol=1e-3)


def test_a_copy_passes_gradients_only_if_asked():
    def objective(network, x):
        def size(params, **options):
            return (network.with_params(params, **options)(x) ** 2).sum()

        slopes = (jax.grad(size)(network.params, **o) for o in ({}, {"differentiable": True}))
        return dict(zip(("teacher", "asked"), map(optax.tree.norm, slopes), strict=True))

    scalars, _ = logged(objective)
    assert scalars["teacher"] == 0 < scalars["asked"]


def partitioned(rate):
    parts = {"still": optax.set_to_zero(), "moving": optax.adam(rate)}
    return optax.multi_transform(parts, {"body": "still", "head": "moving"})


@pytest.mark.parametrize(
    "settings",
    [
        {"model": TwoLayers(), "frozen_params": "body"},
        {"model": TwoLayers(), "frozen_params": ["body/bias", "body/kernel"], "optimizer": "adam"},
        {"model": TwoLayers(detached=True)},
        {"model": TwoLayers(detached=True), "optimizer": optax.adamw},
        {"model": TwoLayers(), "optimizer": partitioned},
    ],
)
def test_frozen_parameters_stay_and_the_others_move(settings):
    first, last = (x["params"] for x in before_and_after(pll_jax.method("cc", **settings)))
    jax.tree.map(assert_array_equal, first["body"], last["body"])
    assert (first["head"]["kernel"] != last["head"]["kernel"]).all()


def test_an_optimisers_mask_sees_the_modules_own_paths():
    def only_head(params):
        return traverse_util.path_aware_map(lambda path, _: path[0] == "head", params)

    class Idle(pll_jax.GradientMethod):  # Its gradient is 0, so that decay alone acts.
        has_twin = True

        def objective(self, network, key, batch, state, progress):
            return 0 * (network(batch.features) + network.twin(batch.features))[:, 0], state

    optimizer = functools.partial(optax.adamw, mask=only_head)
    method = Idle(model=TwoLayers(), optimizer=optimizer, learning_rate=0.5, weight_decay=0.2)
    first, last = (x["params"] for x in before_and_after(method))
    assert_array_equal(last["body"]["kernel"], first["body"]["kernel"])
    assert_allclose(last["head"]["kernel"], 0.9 * first["head"]["kernel"], rtol=1e-6)


def test_training_goes_on_from_exported_parameters_and_can_be_saved(tmp_path):
    mlp = pll_jax.method("cc", model="mlp", hidden="7", epochs=2, scaling="none")
    _, trained = before_and_after(mlp)
    resumed = mlp.with_settings(initial_params=trained, frozen_params="Dense_0")
    jax.tree.map(assert_array_equal, resumed.export(resumed.init(KEY, X, SETS)), trained)

    pll_jax.PartialLabelClassifier(resumed).fit(X, SETS).save(tmp_path / "model")
    kernel = read_model(tmp_path / "model")[0].members[0].params["params"]["Dense_0"]["kernel"]
    assert_array_equal(kernel, trained["params"]["Dense_0"]["kernel"])


def test_other_weights_are_another_setting():
    starts = ({"bias": np.full((4, 1), value)} for value in (0.0, 1.0, 0.0))
    first, other, same = (pll_jax.method("cc", initial_params=x).plain_settings for x in starts)
    assert first == same != other


def warm_cosine(rate):
    return optax.sgd(optax.warmup_cosine_decay_schedule(0, rate, 2, 5))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"initial_params": {"wieght": np.ones((4, 5))}}, "Did you mean 'params/weight'"),
        ({"initial_params": {"weight": np.ones((3, 5))}}, r"network has \(4, 5\)"),
        ({"initial_params": "weights.npz"}, "a nested dict of arrays"),
        ({"frozen_params": "bia"}, "Did you mean 'bias'"),
        ({"model": TwoLayers}, "an instance of a flax module"),
        ({"optimizer": warm_cosine}, "learning_rate cannot be traced"),
    ],
)
def test_mistakes_name_their_cure(settings, message):
    def run(rate):
        return before_and_after(pll_jax.method("cc", learning_rate=rate, **settings))

    with pytest.raises(InputError, match=message):
        jax.eval_shape(run, 0.1)
