import json
import subprocess
import sys

import pytest

import pll_jax
from pll_jax.cli import main
from pll_jax.io.output.saving import save_data
from tests.problems import blobs

QUICK = ["--protocol", "cv5", "--set", "epochs=10", "--set", "batch_size=32"]
QUICK += ["--set", "scaling=standard", "--set", "weight_decay=1e-3", "--set", "learning_rate=0.1"]
LOSS = """
from pll_jax import losses

def my_loss(logits, candidates, gamma=1.0):
    return gamma * losses.cc(logits, candidates)

def broken(logits, candidates):
    return undefined_name
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_data("partial.npz", blobs(spread=2.0))
    save_data("exact.npz", blobs(spread=2.0, rate=0))
    (tmp_path / "mine.py").write_text(LOSS)


def results(capsys, *arguments):
    assert main(["compare", *arguments, *QUICK, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["schema_version"] == 1
    return printed["results"]


def test_json_has_the_documented_keys(capsys):
    (row,) = results(capsys, "partial.npz", "--methods", "pll-bc")
    assert (row["dataset"], row["method"], row["select"]) == ("partial", "pll-bc", "likelihood")
    assert (row["evaluations"], row["runs"], row["failed_runs"]) == (5, 5, 0)
    assert 0.5 < row["accuracy"] < min(row["accuracy_with_candidates"], row["covering_rate"])
    assert min(row["accuracy_std"], row["disambiguation_accuracy"], row["seconds"]) > 0


def test_a_loss_in_a_file_is_a_method_and_its_arguments_are_keys(capsys):
    methods = ["--methods", "cc,mine.py:my_loss", "--vary", "gamma=1,0"]
    assert main(["compare", "partial.npz", *methods, "--against", "mine.py:my_loss"]) == 2
    assert "--against 'my_loss (gamma=1)'" in capsys.readouterr().err
    cc, same, idle = results(capsys, "partial.npz", *methods, "--against", "my_loss (gamma=1)")
    assert cc["scores"] == same["scores"]
    assert (idle["vary"], idle["verdict"], cc["verdict"]) == ({"gamma": 0}, "win", "tie")


def test_a_dry_run_counts_runs_and_writes_nothing(capsys, tmp_path):
    flips = ["--flip", "pair:0.2", "--flip", "uniform", "--seeds", "3", "--methods", "cc"]
    assert main(["compare", "exact.npz", *flips, *QUICK, "--dry-run", "--out", "out"]) == 0
    assert "30 runs in all" in capsys.readouterr().out
    assert not (tmp_path / "out").exists()


def test_corrupt_writes_what_the_function_gives():
    assert main(["corrupt", "exact.npz", "--flip", "pair:0.5", "--seed", "3", "-o", "o.csv"]) == 0
    written = pll_jax.load_data("o.csv")
    expected = pll_jax.corrupt(blobs(spread=2.0, rate=0), "pair:0.5", seed=3)
    assert (written.candidates == expected.candidates).all()
    assert (written.labels == expected.labels).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare partial.npz --methods pllbc", "Did you mean 'pll-bc'"),
        ("compare partial.npz --set epochs", "Write it as --set KEY=V1,V2"),
        ("compare partial.npz --set epochs=many", "epochs must be a whole number"),
        ("compare partial.npz --seed -1", "seed must be a whole number"),
        ("compare partial.npz --methods mine.py:myloss", "Did you mean 'my_loss'"),
        ("compare partial.npz --methods absent.py:loss", "no Python file absent.py"),
        ("compare partial.npz --methods mine.py:broken", "mine.py, line 8: NameError"),
        ("corrupt partial.npz --flip uniform -o out.npz", "already has partial labels"),
        ("corrupt exact.npz --flip uniform -o exact.npz", "exact.npz"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(arguments, message, capsys):
    assert main(arguments.split()) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("error:")) == ("", 1)
    assert message in err


def test_flags_cannot_be_abbreviated():
    with pytest.raises(SystemExit, match="2"):
        main(["compare", "partial.npz", "--meth", "cc"])


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


def test_help_imports_nothing_heavy():
    code = "import sys, pll_jax.cli as c; c.build_parser().format_help(); print(*sys.modules)"
    assert not {"jax", "numpy", "sklearn", "pandas", "rich"} & set(python(code).stdout.split())


def test_importing_the_losses_starts_no_backend_and_changes_no_setting():
    code = (
        "import sys, jax; before = dict(jax.config.values); from pll_jax import losses, train;"
        "print(jax._src.xla_bridge.backends_are_initialized(), 'sklearn' in sys.modules,"
        "any(jax.config.values[key] != value for key, value in before.items()))"
    )
    assert python(code).stdout.split() == ["False"] * 3
