import types

import jax
import pytest
from numpy.testing import assert_array_equal

import pll_jax
from pll_jax.engine import stopwatch
from tests.problems import blobs

DATA = blobs()
BC = pll_jax.method("pll-bc", epochs=20, batch_size=32)


def test_a_function_gets_every_epoch_of_every_run_in_order():
    seen = []
    runs = pll_jax.train(BC, DATA, seeds=2, grid={"temperature": [0.5, 1]}, progress=seen.append)
    assert len(seen) == 80
    own = [epoch for epoch in seen if epoch.run == "pll-bc, temperature=1.0, seed 0"]
    assert [epoch.number for epoch in own] == list(range(1, 21))
    assert_array_equal([epoch.metrics["loss"] for epoch in own], runs.history["loss"][1, 0])
    assert (own[0].settings["temperature"], own[0].seed) == (1, 0)


def test_a_studys_runs_have_names_of_their_own_and_test_scores():
    seen, one = [], BC.with_settings(scaling="standard", learning_rate=0.1, weight_decay=0)
    exact = pll_jax.Dataset(DATA.features, DATA.labels)
    options = {"protocol": "cv5", "flip": ["pair:0.1", "pair:0.2"], "curves": True}
    rows = pll_jax.compare(exact, one, progress=seen.append, **options).rows
    last = {epoch.run: epoch.metrics["accuracy"] for epoch in seen}
    assert len(last) == 10
    assert sum(last.values()) / 5 == pytest.approx(sum(row["accuracy"] for row in rows))


def test_its_exception_stops_training_and_what_is_no_function_is_refused():
    with pytest.raises(ZeroDivisionError):
        pll_jax.train(BC, DATA, progress=lambda epoch: 1 / 0)
    with pytest.raises(pll_jax.InputError, match="or a function"):
        pll_jax.train(BC, DATA, progress="tensorboard")


def test_a_stopwatch_leaves_out_overlapping_pauses_once(monkeypatch):
    monkeypatch.setattr(stopwatch, "time", types.SimpleNamespace(time=iter([0, 10]).__next__))
    with stopwatch.Stopwatch() as clock:
        clock.pauses += [(2, 3), (-1, 4), (6, 7)]
    assert clock.seconds == 5


def test_a_stopwatch_hears_of_compilation():
    program, pauses = jax.jit(lambda x: x + 1), []
    for _ in range(2):
        with stopwatch.Stopwatch() as clock:
            program(1)
        pauses.append(len(clock.pauses))
    assert pauses[0] > pauses[1] == 0
