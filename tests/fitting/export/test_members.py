"""Each kind of member and scaler gives in onnxruntime what it gives here."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import pll_jax
from pll_jax import Dataset, InputError, PLLWarning
from pll_jax._numerics import convolution
from pll_jax.data.scalers import SCALINGS
from pll_jax.fitting.calibration import Calibration
from pll_jax.fitting.export import primitives
from pll_jax.fitting.export.onnx_file import export_model
from pll_jax.fitting.model import Model
from pll_jax.io.layout import Layout
from pll_jax.methods.host import Context, trained_on_host
from pll_jax.methods.member import Member
from pll_jax.methods.temperature import Tempering
from tests.fitting.export.serving import served
from tests.problems import blobs


def with_gaps(data, seed=0):
    """The last column has ties, and none of its gaps are met in training."""
    x, random = data.features.copy(), np.random.default_rng(seed)
    x[:, -1] = x[:, -1].round()
    x[random.random(x.shape) < [0.1, 0.1, 0, 0, 0.1 * seed]] = np.nan
    return Dataset(x, data.candidates, allow_missing=True)


DATA, FRESH = with_gaps(blobs(spread=2)), with_gaps(blobs(spread=3, seed=1), 1).features


def member(name, data=DATA, **settings):
    """Without any steps, which would only take time to compile."""
    method = pll_jax.method(name, **settings) if isinstance(name, str) else name
    if method.on_host:
        return trained_on_host(method, data, Context())[0]
    scaler = method.scaler_for(data, data.features)
    state = method.init(jax.random.key(0), scaler(data.features), data.candidates)
    return Member(method, scaler, jax.device_get(method.export(state)))


def assert_agrees(tmp_path, members, rows=FRESH, calibration=None):
    model = Model(tuple(members), (10, 11, 12, 13), calibration or Calibration())
    export_model(path := tmp_path / "model.onnx", model, Layout())
    onnx.checker.check_model(path, full_check=True)
    labels, probabilities = served(path, {"features": rows})
    expected = model.predict_proba(rows)
    assert expected.std(axis=0).max() > 0.005
    assert_allclose(probabilities, expected, atol=2e-4)
    assert labels.tolist() == (10 + probabilities.argmax(axis=1)).tolist()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("pl-boost", {"rounds": 20}),
        ("pl-boost", {"rounds": 5, "leaves": 64, "projections": 0}),
        ("pl-forest", {"trees": 5, "rounds": 0, "projections": 2}),
        ("loo-kernel", {"kernel": "laplace", "landmarks": 20, "rounds": 0}),
        ("loo-kernel", {"readout": "discriminant"}),
        ("proden", {"model": "mlp", "hidden": (8,), "activation": "elu"}),
    ],
)
def test_a_method(tmp_path, name, settings):
    assert_agrees(tmp_path, [member(name, **settings)])


def test_every_scaling_in_a_tempered_and_calibrated_ensemble(tmp_path):
    kernels = (pll_jax.method("loo-kernel", scaling=kind).for_one_core(90) for kind in SCALINGS)
    members = [
        member(kernel)._replace(weight=1 + place, tempering=Tempering(1 + place / 4, 0.01))
        for place, kernel in enumerate(kernels)
    ]
    calibration = Calibration("sets", Tempering(0.7, 0.1), twins=((0, 2),))
    assert_agrees(tmp_path, members, calibration=calibration)


def test_members_of_sparse_rows_take_dense_ones(tmp_path):
    rows = sparse.csr_array(np.where(abs(DATA.features) < 1, 0, DATA.features))
    data = Dataset(rows, DATA.candidates, allow_missing=True)
    linear = member("loo-linear", data, scaling="sphere")
    assert_agrees(tmp_path, [linear, member("pl-forest", data, trees=5, rounds=0)])


def test_trees_that_could_not_split(tmp_path):
    constant = Dataset(np.ones((90, 5)), DATA.candidates)
    stumps = [member("pl-boost", constant), member("pl-forest", constant, trees=2)]
    assert_agrees(tmp_path, [*stumps, member("loo-linear")])


@pytest.mark.parametrize("on_cpu", [True, False])
def test_a_convnet(tmp_path, monkeypatch, on_cpu):
    monkeypatch.setattr(convolution, "on_cpu", lambda: on_cpu)
    images = np.random.default_rng(0).integers(256, size=(12, 8, 9, 3), dtype=np.uint8)
    network = member("proden", Dataset(images, DATA.candidates[:12]), model="convnet")
    network.params["params"]["output"]["weight"] = 30 * network.params["params"]["output"]["weight"]
    assert_agrees(tmp_path, [network], images)


def test_a_users_module_exports_or_is_refused_by_its_operation(tmp_path):
    class Own(nn.Module):
        activation: object

        @nn.compact
        def __call__(self, x):
            return nn.Dense(4)(self.activation(nn.LayerNorm()(x)))

    assert_agrees(tmp_path, [member("cc", model=Own(nn.gelu))])
    with pytest.raises(InputError, match="cc cannot be exported: its model uses JAX's `sort`"):
        assert_agrees(tmp_path, [member("cc", model=Own(jnp.sort))])


def test_bfloat16_is_exported_in_float32(tmp_path):
    network = member("cc", model="mlp", hidden=(8,), precision="bfloat16")
    model = Model((network,), (*"abcd",))
    with pytest.warns(PLLWarning, match="computes in float32"):
        export_model(tmp_path / "model.onnx", model, Layout())
    probabilities = served(tmp_path / "model.onnx", {"features": FRESH})[1]
    assert_allclose(probabilities, model.predict_proba(FRESH), atol=0.02)


def test_a_graph_that_differs_from_its_model_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setitem(primitives.RULES, "max", primitives.RULES["add"])
    (path := tmp_path / "model.onnx").write_text("earlier")
    with pytest.raises(InputError, match="export of loo-linear differs .* Nothing was written"):
        export_model(path, Model((member("loo-linear"),), (*"abcd",)), Layout())
    assert path.read_text() == "earlier"
