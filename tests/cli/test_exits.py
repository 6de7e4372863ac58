"""How a command ends, and what it leaves behind in a program that calls it."""

import contextlib
import gc
import os
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from pll_jax._files import atomic_writer
from pll_jax.cli import info, main, runtime
from tests.cli.tables import table, write

SIGNALS = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


@pytest.fixture(autouse=True)
def default_handlers():
    """A background job inherits an ignored Ctrl-C."""
    before = {number: signal.signal(number, handler) for number, handler in SIGNALS.items()}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.fixture
def as_command(monkeypatch):
    """Runs a function as the body of a command, and gives the exit status."""

    def run(body):
        monkeypatch.setattr(info, "run", lambda args: body())
        return main(["info", "unread"])

    return run


def in_a_collection():
    def callback(phase, _):
        if phase == "stop":
            gc.callbacks.remove(callback)
            signal.raise_signal(signal.SIGINT)

    gc.callbacks.append(callback)
    gc.collect()


def swallowed():
    with contextlib.suppress(BaseException):
        signal.raise_signal(signal.SIGINT)


def turned_into_another_error():
    try:
        signal.raise_signal(signal.SIGINT)
    except BaseException:
        raise ImportError("initialization failed") from None


@pytest.mark.parametrize("interrupt", [in_a_collection, swallowed, turned_into_another_error])
def test_ctrl_c_is_never_lost(as_command, capsys, interrupt):
    finished = []
    assert as_command(lambda: (interrupt(), time.sleep(60), finished.append(True))) == 130
    assert (finished, capsys.readouterr().err) == ([], "pll-jax: interrupted.\n")
    assert as_command(interrupt) == 130


def test_ctrl_c_is_not_lost_on_windows(as_command, monkeypatch, capsys):
    monkeypatch.delattr(signal, "pthread_kill")
    steps = []

    def body():
        swallowed()
        steps.extend(time.sleep(0.1) for _ in range(99))

    assert as_command(body) == 130
    assert len(steps) < 99
    assert capsys.readouterr().err == "pll-jax: interrupted.\n"


def test_a_slow_tidying_up_is_not_interrupted_again(as_command):
    tidied = []

    def body():
        try:
            signal.raise_signal(signal.SIGINT)
        finally:
            time.sleep(0.3)
            tidied.append(True)

    assert (as_command(body), tidied) == (130, [True])


def test_sigterm_while_writing_leaves_the_old_file_alone(as_command, tmp_path):
    (tmp_path / "out").write_text("old")

    def body():
        assert callable(signal.getsignal(signal.SIGTERM))  # Or it would end the tests.
        with atomic_writer(tmp_path / "out") as file:
            file.write(b"new")
            signal.raise_signal(signal.SIGTERM)

    assert as_command(body) == 143
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_a_callers_handlers_stay_as_they_were(as_command):
    def handlers():
        hooks = (sys.unraisablehook, warnings.showwarning, list(warnings.filters))
        return [*map(signal.getsignal, SIGNALS), *hooks]

    heard = []
    signal.signal(signal.SIGTERM, lambda number, _: heard.append(number))
    before = handlers()
    assert as_command(lambda: signal.raise_signal(signal.SIGTERM)) == 0
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(as_command, [lambda: time.sleep(0.02)] * 3)) == [0] * 3
    assert (heard, handlers()) == ([signal.SIGTERM], before)


def test_a_lack_of_memory_is_one_message(as_command, capsys):
    assert as_command(lambda: bytearray(2**60)) == 2
    assert "not enough memory" in capsys.readouterr().err


@pytest.mark.parametrize("printed", ["short", "long" * 10_000])
def test_a_full_disk_is_one_message_and_the_stream_stays(as_command, capsys, printed):
    with open("/dev/full", "w") as full, contextlib.redirect_stdout(full):  # noqa: PTH123
        assert as_command(lambda: print(printed)) == 2
        assert os.path.samestat(os.fstat(full.fileno()), os.stat("/dev/full"))  # noqa: PTH116
    (line,) = capsys.readouterr().err.splitlines()
    assert "Cannot write the output: No space left" in line


@pytest.mark.parametrize(
    ("redirection", "status"), [("> /dev/full", 2), ("> /dev/full 2>&1", 2), (">&-", 0)]
)
def test_a_process_ends_cleanly_whatever_its_output(tmp_path, redirection, status):
    path = write(tmp_path / "t.csv", table())
    command = ["sh", "-c", f'"$0" -m pll_jax info "$1" {redirection}', sys.executable, path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "Error" in result.stderr) == (status, False), result.stderr


@pytest.mark.parametrize(("own", "left"), [(True, ["b", "c"]), (False, ["a", "b", "c", "d"])])
def test_the_commands_own_cache_keeps_what_was_used_last(
    as_command, tmp_path, monkeypatch, own, left
):
    cache = tmp_path / "pll-jax" / "compiled"
    cache.mkdir(parents=True)
    for name, used in {"a": 1, "b": 4, "c": 3, "d": 2}.items():
        (cache / name).write_bytes(bytes(10))
        os.utime(cache / name, (used, 0))
    monkeypatch.setattr(runtime, "_MOST_CACHE_BYTES", 25)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path if own else tmp_path / "elsewhere"))
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(cache))
    as_command(lambda: None)
    assert sorted(path.name for path in cache.iterdir()) == left
