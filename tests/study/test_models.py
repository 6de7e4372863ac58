"""The models that a result folder keeps, and `train`'s checkpoints."""

import json

import flax.linen as nn
import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pll_jax
from pll_jax.engine import driver
from pll_jax.study import protocols
from tests.problems import blobs

DATA = blobs(spread=2.0)
ONE_SETTING = {"scaling": "standard", "learning_rate": 0.1, "weight_decay": 1e-3}
PRODEN = pll_jax.method("proden", epochs=30, batch_size=32, **ONE_SETTING)


class Own(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.Dense(4)(x)


def test_a_kept_network_reads_the_table_and_gives_its_rows_score(tmp_path):
    table = pd.DataFrame(DATA.features, columns=list("abcde")).assign(kind=["p", "q", "r"] * 30)
    data = pll_jax.load_data(table.assign(label=[f"c{y}" for y in DATA.labels]), candidates="label")
    result = pll_jax.compare(
        data, [PRODEN, "pl-knn"], protocol="cv5", out=tmp_path, against="pl-knn"
    )
    networks, neighbours = result.models
    assert neighbours == [None] * 5  # They would be the training rows.
    scores = result.rows[0]["scores"]["covering_rate"]
    for path, split, score in zip(
        networks, protocols.protocol_splits(data, "cv5", 0), scores, strict=True
    ):
        predicted = pll_jax.load_model(path).predict(table.iloc[split.test])
        assert np.mean(predicted == [f"c{y}" for y in DATA.labels[split.test]]) == pytest.approx(
            score
        )
    listed = (json.loads(path.read_text())["models"] for path in tmp_path.glob("rows/*.json"))
    assert [f"models/{path.name}" for path in networks] in listed

    networks[0].unlink()  # To make room, which must not cost the study.
    again = pll_jax.compare(data, PRODEN, protocol="cv5", out=tmp_path)
    assert (again.reused_runs, again.models) == (5, [[None, *networks[1:]]])


@pytest.mark.parametrize("model", ["linear", Own()], ids=["named", "own"])
def test_train_carries_on_from_a_checkpoint_and_then_from_its_models(model, tmp_path, monkeypatch):
    method, epochs = PRODEN.with_settings(model=model), []

    def train(last=None):
        def note(epoch):
            epochs.append(epoch.number)
            if epoch.number == last:
                raise KeyboardInterrupt

        epochs.clear()
        return pll_jax.train(method, DATA, out=tmp_path, progress=note)

    monkeypatch.setattr(driver, "CHECKPOINT_SECONDS", -1)
    unbroken = pll_jax.train(method, DATA)
    with pytest.raises(KeyboardInterrupt):
        train(last=21)
    for trained in (range(21, 31), ()):
        runs = train()
        assert epochs == list(trained)
        jax.tree.map(
            assert_array_equal, (runs.params, runs.history), (unbroken.params, unbroken.history)
        )
        assert_allclose(runs.predict_proba(DATA.features), unbroken.predict_proba(DATA.features))
    (path,) = tmp_path.glob("models/*")
    path.write_bytes(path.read_bytes()[:100])
    assert train().finite.all()
    assert len(epochs) == 30


def test_the_weights_of_a_users_module_are_kept_for_numpy(tmp_path):
    runs = pll_jax.train(PRODEN.with_settings(model=Own()), DATA, out=tmp_path)
    (path,) = tmp_path.glob("models/*")
    with np.load(path) as arrays:
        kernel = arrays["0/params/params/Dense_0/kernel"]
    assert_array_equal(kernel, runs.params["params"]["Dense_0"]["kernel"][0, 0])
    with pytest.raises(pll_jax.InputError, match="numpy.load"):
        pll_jax.load_model(path)
