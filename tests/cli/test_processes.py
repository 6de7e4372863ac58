"""Studies in real processes: killed, side by side, on several devices and on several hosts."""

import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest

from pll_jax.io.output.saving import save_data
from tests.problems import blobs, without_timing

pytestmark = pytest.mark.slow

STUDY = "--methods proden --protocol cv5 --json --set scaling=standard --set weight_decay=1e-3"
STUDY += " --set learning_rate=0.01,0.1 --set batch_size=32 --set epochs=600"
# A background job inherits an ignored Ctrl-C, so the command starts as on a terminal.
LAUNCH = "import runpy, signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
COMMAND = [sys.executable, "-c", f"{LAUNCH}; runpy.run_module('pll_jax')", "compare"]
# A GPU would train these runs as one pack, which cannot be stopped part way.
ENVIRONMENT = os.environ | {"JAX_PLATFORMS": "cpu"}


@pytest.fixture(scope="module")
def data_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "blobs.npz"
    save_data(path, blobs(spread=2.0))
    return path


@pytest.fixture
def start(data_file):
    started = []

    def start(*arguments, **environment):
        command = [*COMMAND, data_file, *STUDY.split()]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        env = ENVIRONMENT | environment
        started.append(subprocess.Popen([*command, *arguments], env=env, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="module")
def unbroken(data_file):
    command = [*COMMAND, data_file, *STUDY.split()]
    return without_timing(json.loads(subprocess.check_output(command, env=ENVIRONMENT))["results"])


def finish(process):
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    return without_timing(json.loads(out)["results"]) if out else None


def stop_part_way(process, folder, how):
    deadline = time.monotonic() + 300
    while len(list(folder.glob("runs/*.json"))) < 3:
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.002)
    process.send_signal(how)
    process.wait(timeout=300)
    assert not list(folder.glob("rows/*.json"))


def test_a_killed_study_ends_with_an_unbroken_ones_numbers(start, unbroken, tmp_path):
    stop_part_way(start("--out", tmp_path), tmp_path, signal.SIGKILL)
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/*.json")}
    # Two at once, which must not get in each other's way.
    for process in [start("--out", tmp_path) for _ in range(2)]:
        assert finish(process) == unbroken
    assert finished == {path: path.stat().st_mtime_ns for path in finished}


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_a_study_without_a_traceback(start, tmp_path, how, status):
    process = start("--out", tmp_path)
    stop_part_way(process, tmp_path, how)
    assert process.returncode == status
    assert "Traceback" not in process.communicate()[1]


def test_a_second_command_compiles_nothing(start, unbroken):
    log = (
        start(JAX_LOG_COMPILES="1", JAX_EXPLAIN_CACHE_MISSES="1")
        .communicate(timeout=300)[1]
        .lower()
    )
    assert "cache hit" in log
    assert "compilation cache miss" not in log


def test_a_cache_that_was_cut_short_heals(start, tmp_path):
    def messages():
        quick = ("--methods", "cc", "--set", "cc.epochs=1", "--set", "cc.learning_rate=0.1")
        return start(*quick, JAX_COMPILATION_CACHE_DIR=str(tmp_path)).communicate(timeout=300)[1]

    messages()
    entries = list(tmp_path.iterdir())
    for entry, size in zip(entries, itertools.cycle((0, 100))):
        os.truncate(entry, size)
    assert "cache" not in messages()
    assert min(entry.stat().st_size for entry in entries) > 100


def test_four_devices_give_one_devices_results(start, unbroken, tmp_path):
    (row,) = finish(start("--out", tmp_path, JAX_NUM_CPU_DEVICES="4"))
    assert (row["chosen"], row["scores"]) == (unbroken[0]["chosen"], unbroken[0]["scores"])
    assert row["history"]["loss"] == pytest.approx(unbroken[0]["history"]["loss"], rel=1e-4)
    packs = [json.loads(path.read_text())["runs"] for path in tmp_path.glob("runs/*.json")]
    assert max(len({tuple(run["split"]["path"]) for run in runs}) for runs in packs) == 4


def test_two_hosts_share_a_study_and_resume_after_one_dies(start, unbroken, tmp_path):
    def hosts():
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        cluster = {"JAX_COORDINATOR_ADDRESS": address, "JAX_NUM_PROCESSES": "2"}
        return [start("--out", tmp_path, JAX_PROCESS_ID=str(i), **cluster) for i in range(2)]

    first, second = hosts()
    stop_part_way(second, tmp_path, signal.SIGKILL)
    first.kill()  # JAX would end it too, once the heartbeat times out.
    assert [finish(host) for host in hosts()] == [unbroken, None]
    files = [json.loads(path.read_text()) for path in tmp_path.glob("runs/*.json")]
    assert {file["environment"]["process"] for file in files} == {0, 1}
