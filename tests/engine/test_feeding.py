"""Batches fed from the host: rows on disk, and devices and hosts that share each batch."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import pll_jax
from pll_jax import Dataset
from pll_jax.data.splits import Split
from pll_jax.engine import feeding, hardware, planning
from pll_jax.engine.driver import Driver
from pll_jax.engine.runs import Run, Wanted
from pll_jax.methods.gradient import gradient_method
from tests.engine import shared_batches
from tests.problems import Indexed, blobs

DATA = blobs()
PIXELS = np.random.default_rng(0).integers(256, size=(90, 4, 4, 3), dtype=np.uint8)


@pytest.mark.parametrize("features", [DATA.features, PIXELS], ids=["vectors", "images"])
def test_rows_on_disk_give_the_numbers_of_rows_in_memory(features):
    method = pll_jax.method("proden", epochs=3, batch_size=3, noise=0.1)
    settings = [method.with_settings(learning_rate=rate) for rate in (0.001, 0.003, 0.005, 0.007)]
    split = Split(np.arange(89, 20, -1), np.arange(21))

    def outcomes(features):
        data = Dataset(features, DATA.candidates, DATA.labels)
        runs = [Run(setting, data, split, 0) for setting in settings]
        return Driver().execute(runs, Wanted(disambiguation=True, curves=True, predictions=True))

    for fed, plain in zip(outcomes(Indexed(features)), outcomes(features), strict=True):
        assert_allclose(fed.held_out, plain.held_out, atol=1e-5)
        assert fed.metrics == pytest.approx(plain.metrics, abs=1e-5)
        jax.tree.map(lambda a, b: assert_allclose(a, b, atol=1e-5), fed.history, plain.history)


def test_a_study_reads_only_a_few_batches_at_once_and_ahead(monkeypatch, one_device):
    source, take_part, reads_at_call = Indexed(PIXELS), feeding._take_part, []
    for module in (gradient_method, feeding):
        monkeypatch.setattr(module, "CELLS_AT_ONCE", 6 * PIXELS[0].size)
    monkeypatch.setattr(
        feeding, "_take_part", lambda *a: reads_at_call.append(source.reads) or take_part(*a)
    )
    data = Dataset(source, DATA.candidates, test=Dataset(PIXELS[:9], DATA.candidates[:9]))
    method = pll_jax.method("cc", epochs=1, batch_size=3)
    grid = {"scaling": "standard", "learning_rate": 0.01, "weight_decay": 0}
    pll_jax.compare(data, method, grid=grid)
    # An epoch has 16 calls of 6 rows. At each, at most the next one's rows have been read.
    ahead = np.array(reads_at_call) - 6 * np.arange(16)
    assert np.ptp(ahead) <= 6


def test_a_run_too_large_for_one_device_fits_on_several():
    wide = pll_jax.method("cc", model="mlp", hidden="500", batch_size=8192)
    runs, one = [Run(wide, DATA, Split(np.arange(90), np.arange(0)), 0)], hardware.detect("50MB")
    (alone,), (shared,) = (
        planning.plan(runs, Wanted(), one._replace(devices=one.devices[:1] * count), [0])
        for count in (1, 4)
    )
    assert "budget is 50MB" in alone.refusal
    assert (shared.refusal, len(shared.team)) == (None, 4)


@pytest.mark.parametrize("name", ["pl-knn", "auto"])
def test_a_method_that_needs_all_rows_reads_them(name):
    method = pll_jax.method(name, **{"budget": 3} if name == "auto" else {"k": 5})
    on_disk = Dataset(Indexed(DATA.features), DATA.candidates).subset(slice(60))
    first, second = (pll_jax.fit(each, method) for each in (on_disk, DATA.subset(slice(60))))
    assert_allclose(first.predict_proba(on_disk), second.predict_proba(DATA.features[:60]))


def printed_by(*command, **environment):
    environment, root = (
        os.environ | {"JAX_PLATFORMS": "cpu"} | environment,
        Path(__file__).parents[2],
    )
    printed = subprocess.check_output(command, env=environment, cwd=root, timeout=600)
    return [json.loads(line) for line in printed.splitlines() if line.startswith(b"{")]


def assert_same_numbers(result, alone):
    for name in ("loss", "probabilities"):
        assert_allclose(result[name], alone[name], atol=2e-5)


SCRIPT = (sys.executable, "-m", shared_batches.__name__)
# gloo chooses the address that it listens on, so it gets a network with loopback alone.
ISOLATED = ("unshare", "--map-root-user", "--net", "--uts")


@pytest.mark.usefixtures("one_device")
@pytest.mark.slow
def test_four_devices_share_the_batches_of_one_run_or_of_two():
    convnet, two_mlps = printed_by(*SCRIPT, JAX_NUM_CPU_DEVICES="4")
    assert_same_numbers(convnet, shared_batches.convnet())
    assert_same_numbers(two_mlps, shared_batches.mlp(seeds=2))
    assert convnet["shares"] == [[device, 3] for device in range(4)]  # Of 10 rows.
    assert two_mlps["shares"] == [[device, 5] for device in range(4)]


@pytest.mark.usefixtures("one_device")
@pytest.mark.slow
def test_two_hosts_share_a_runs_batches_and_each_reads_its_own_half():
    if not shutil.which("unshare") or subprocess.call([*ISOLATED, "true"]):
        pytest.skip("needs Linux's network namespaces")
    first, second = printed_by(*ISOLATED, *SCRIPT, "hosts")
    alone = shared_batches.mlp(seeds=1)
    for result in (first, second):
        assert_same_numbers(result, alone)
        assert alone["reads"] - result["reads"] == 70  # Half of two epochs of 7 padded batches.
