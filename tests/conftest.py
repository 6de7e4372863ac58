import gc
import os
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

os.environ["PLL_JAX_OFFLINE"] = "1"
# Compiling is most of the suite's time. The cache is keyed by the program, so it is never stale,
# and it lets workers and subprocesses share what they compile.
os.environ.setdefault(
    "JAX_COMPILATION_CACHE_DIR", str(Path(__file__).parents[1] / ".pytest_cache" / "compiled")
)
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
# Images for CI often forbid bytecode, and each subprocess would then compile every import again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# The workers fill the cores, so BLAS's and LightGBM's own threads would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Tracing makes many objects, and each full collection walks all that was ever compiled.
gc.set_threshold(100_000, 20, 100)
# Workers and subprocesses share one GPU, if there is one.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# The test problems are tiny, so unoptimised code is ready and done several times sooner.
_QUICK_FLAGS = "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1"
if version("jaxlib").startswith("0.10."):
    _QUICK_FLAGS += " --xla_cpu_use_fusion_emitters=false"


def pytest_addoption(parser):
    parser.addoption("--optimised", action="store_true", help="keep XLA's optimiser on throughout")


def pytest_configure(config):
    if config.getoption("optimised"):
        from pll_jax._numerics import compiler

        # Or the tiny problems would never meet the code that large ones get.
        compiler._QUICK_TO_COMPILE = compiler._OPTIMISED
    else:
        os.environ.setdefault("XLA_FLAGS", _QUICK_FLAGS)


@pytest.fixture(autouse=True, scope="module")
def _room_for_programs():
    """A compiled program holds memory maps, and XLA crashes at Linux's limit of 65,530."""
    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_bytes().count(b"\n") > 30_000:
        import jax

        jax.clear_caches()
        gc.collect()


@pytest.fixture
def one_device(monkeypatch):
    import jax  # Only once the variables above are set.

    first = jax.local_devices()[:1]
    monkeypatch.setattr(jax, "local_devices", lambda: first)


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real data sets; a test that asks for it is skipped without one."""
    folder = os.environ.get("PLL_JAX_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the real data sets: point PLL_JAX_DATA at their folder")
    return Path(folder)
