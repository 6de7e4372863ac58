"""Result folders: what is reused, what is never stale, and what survives an interruption."""

import errno
import functools
import json
import os
import time
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
import pytest

import pll_jax
from pll_jax import Dataset, InputError, LossMethod, PLLWarning, losses
from pll_jax.data import splits
from pll_jax.engine import driver, hardware, ledger, programs
from pll_jax.engine.runs import Run, Wanted
from pll_jax.study.results import ResultFolder
from tests.problems import blobs, without_timing

DATA = blobs(spread=2.0)
GRID = {"epochs": 30, "batch_size": 32, "scaling": "standard", "weight_decay": 1e-3}
SAMPLE = Path(__file__).parents[1] / "samples" / "results-v1"


def compare(out, data=DATA, method="proden", rates=(0.1,), **options):
    grid = GRID | {"learning_rate": rates}
    return pll_jax.compare(data, [method], protocol="cv5", grid=grid, out=out, **options)


@pytest.fixture
def a_file_for_each_fold(monkeypatch, one_device):
    """An accelerator would train all folds as one pack, and several devices some of them."""
    monkeypatch.setattr(hardware.Hardware, "on_cpu", True)


def test_a_rerun_trains_only_what_is_new(tmp_path):
    first = compare(tmp_path, rates=(0.01, 0.1))
    again = compare(tmp_path, rates=(0.01, 0.1))
    assert (first.reused_runs, again.reused_runs) == (0, 55)
    assert again.rows == first.rows == ResultFolder(tmp_path).rows()
    assert compare(tmp_path, rates=(0.01, 0.1), seeds=2).reused_runs == 55
    with pytest.warns(PLLWarning, match="other settings and seeds"):
        assert compare(tmp_path, rates=(0.01, 0.1, 1e-6)).reused_runs == 55


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"rates": (0.01,)}, "other settings,"),
        ({"method": pll_jax.method("proden", momentum=0.5)}, "other settings,"),
        ({"data": Dataset(-DATA.features, DATA.candidates, name=DATA.name)}, "other data,"),
        ({"seeds": [1]}, "other seeds,"),
    ],
)
@pytest.mark.filterwarnings("error::pll_jax.PLLWarning")
def test_a_row_is_not_replaced_in_silence(tmp_path, other, words):
    first = compare(tmp_path)
    with pytest.raises(PLLWarning, match=words):
        compare(tmp_path, **other)
    assert ResultFolder(tmp_path).rows() == first.rows


@pytest.mark.filterwarnings("error::pll_jax.PLLWarning")
def test_a_rerun_more_seeds_and_other_rows_bring_no_warning(tmp_path):
    renamed = Dataset(-DATA.features, DATA.candidates, name="other")
    for options in ({}, {"against": "proden"}, {"seeds": 2}, {"data": renamed}):
        compare(tmp_path, **options)
    assert [row["seeds"] for row in ResultFolder(tmp_path).rows()] == [[0, 1], [0]]


def test_a_row_without_digests_is_replaced_with_a_warning():
    folder = ResultFolder(SAMPLE)
    with pytest.warns(PLLWarning, match="not recorded"):
        folder.warn_of_replacing(folder.rows()[0] | {"digests": {"data": "", "settings": ""}})


def test_a_record_says_what_was_run_and_where(tmp_path, a_file_for_each_fold):
    compare(tmp_path)
    content = json.loads(next(tmp_path.glob("runs/*.json")).read_text())
    (record,) = content["runs"]
    assert (record["setting"]["learning_rate"], record["seed"]) == (0.1, 0)
    assert (record["split"]["train_rows"], len(record["history"]["loss"])) == (72, 30)
    assert 0.5 < record["metrics"]["accuracy"] <= 1
    assert content["environment"]["versions"]["pll-jax"] == pll_jax.__version__


@pytest.mark.filterwarnings("ignore:.*with other data")
def test_other_data_or_splits_are_never_given_an_old_number(tmp_path):
    compare(tmp_path)
    nudged = DATA.features.copy()
    nudged[0, 0] += 1
    wider = DATA.candidates.copy()
    wider[wider.sum(axis=1).argmin()] = True
    for arrays in (
        (nudged, DATA.candidates, DATA.labels),
        (DATA.features, wider, DATA.labels),
        (DATA.features, DATA.candidates, DATA.labels[::-1]),
    ):
        assert compare(tmp_path, Dataset(*arrays, name=DATA.name)).reused_runs == 0
    assert compare(tmp_path, seed=1, seeds=[0]).reused_runs == 0
    assert compare(tmp_path, blobs(spread=2.0)).reused_runs == 5


def test_a_users_loss_is_known_by_what_it_computes(tmp_path):
    def reused(class_weights):
        # The source is the same every time; only a captured array differs.
        def mine(logits, candidates):
            return losses.cc(logits * class_weights, candidates)

        return compare(tmp_path, method=LossMethod(mine)).reused_runs

    assert [reused(np.array([1, 1, 1, last])) for last in (1.0, 2.0, 1.0)] == [0, 0, 5]


def test_an_interrupted_run_carries_on_from_its_checkpoint(
    tmp_path, monkeypatch, a_file_for_each_fold
):
    unbroken, advance, first_steps = compare(None), programs.advance, []

    def interrupted_in_the_last_stretch(arrangement, method, lane, state, first, curves):
        if first == 20:
            raise KeyboardInterrupt
        return advance(arrangement, method, lane, state, first, curves)

    def observed(arrangement, method, lane, state, first, curves):
        first_steps.append(int(first))
        return advance(arrangement, method, lane, state, first, curves)

    monkeypatch.setattr(driver, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(programs, "advance", interrupted_in_the_last_stretch)
    with pytest.raises(KeyboardInterrupt):
        compare(tmp_path)
    monkeypatch.setattr(programs, "advance", observed)
    assert without_timing(compare(tmp_path).rows) == without_timing(unbroken.rows)
    assert first_steps.count(0) < first_steps.count(20) == 5
    assert not list(tmp_path.glob("checkpoints/*"))


def test_threads_take_turns_to_read_checkpoints(tmp_path, monkeypatch):
    folder, read, events = ResultFolder.create(tmp_path), np.lib.format.read_array, []
    folder.checkpoint("a", {"steps": np.array(7)})

    def slow(*args, **options):
        events.append("begin")
        time.sleep(0.05)
        events.append("end")
        return read(*args, **options)

    monkeypatch.setattr(np.lib.format, "read_array", slow)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(folder.restore, "aaa")) == [{"steps": 7}] * 3
    assert events == ["begin", "end"] * 3


def test_a_full_disk_loses_nothing_that_was_written(tmp_path, monkeypatch, a_file_for_each_fold):
    sync = os.fsync

    def full_after_two_runs(descriptor):
        if len(list(tmp_path.glob("runs/*.json"))) >= 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr(os, "fsync", full_after_two_runs)
        compare(tmp_path)
    assert not list(tmp_path.rglob("*.part"))
    written = list(tmp_path.glob("runs/*.json"))
    resumed = compare(tmp_path)
    assert resumed.reused_runs == len(written) >= 2
    assert without_timing(resumed.rows) == without_timing(compare(None).rows)


def test_a_damaged_record_is_trained_again(tmp_path, a_file_for_each_fold):
    whole = compare(tmp_path)
    next(tmp_path.glob("runs/*.json")).write_text('{"runs": [')
    with pytest.warns(PLLWarning, match="is damaged"):
        mended = compare(tmp_path)
    assert (mended.reused_runs, without_timing(mended.rows)) == (4, without_timing(whole.rows))


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    (tmp_path / "pll-jax.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="format 99.*Upgrade"):
        compare(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["pll-jax.json"]


def test_the_sample_of_format_1_opens_whole():
    folder = ResultFolder(SAMPLE)
    rows = folder.rows()
    assert [row["method"] for row in rows] == ["pll-bc", "pl-knn"]
    records = [r for f in SAMPLE.glob("runs/*.json") for r in json.loads(f.read_text())["runs"]]
    found = folder.find([record["key"] for record in records])
    assert len(found) == sum(row["runs"] for row in rows)
    for row in rows:
        mine = [found[record["key"]] for record in records if record["method"] == row["method"]]
        assert np.mean([o.metrics["accuracy"] for o in mine]) == pytest.approx(row["accuracy"])


def test_a_changed_global_is_trained_and_not_only_keyed(tmp_path):
    scale = {"value": 1.0}

    @functools.wraps(losses.cc)  # Which must not pass it off as the library's own.
    def mine(logits, candidates):
        return scale["value"] * losses.cc(logits, candidates)

    assert compare(tmp_path, method=LossMethod(mine)).rows[0]["history"]["loss"][0] > 0
    scale["value"] = 0.0
    assert compare(tmp_path, method=LossMethod(mine)).rows[0]["history"]["loss"][0] == 0


def test_a_refusal_is_retried_and_never_hides_a_finished_run(tmp_path):
    with pytest.raises(InputError, match="budget"):
        compare(tmp_path, memory="1KB")
    assert [compare(tmp_path).reused_runs for _ in range(2)] == [0, 5]


@pytest.mark.parametrize(("memory", "finite"), [("1GB", True), ("2KB", False)])
def test_a_host_waits_for_another_that_retries_a_refused_run(memory, finite, tmp_path, monkeypatch):
    runs = [Run(pll_jax.method("cc", epochs=1), DATA, splits.whole(len(DATA)), s) for s in (0, 1)]

    def as_host(host, memory):
        monkeypatch.setattr(jax, "process_index", lambda: host)
        return driver.Driver(memory=memory, store=ResultFolder.create(tmp_path)).execute(
            runs, Wanted()
        )

    assert all("budget is 1KB" in outcome.refusal for outcome in as_host(0, "1KB"))
    monkeypatch.setattr(jax, "process_count", lambda: 2)
    waits = []

    def second_host_finishes_late(_):
        waits.append(None)
        if len(waits) == 2:
            as_host(1, memory)

    monkeypatch.setattr(ledger, "time", types.SimpleNamespace(sleep=second_host_finishes_late))
    for outcome in as_host(0, memory):
        assert outcome.finite if finite else "budget is 2KB" in outcome.refusal


def test_a_folder_whose_files_a_report_would_overwrite_is_refused(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match="holds results.csv"):
        compare(tmp_path)
