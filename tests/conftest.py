import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real data sets; a test that asks for it is skipped without one."""
    folder = os.environ.get("PLL_JAX_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the real data sets: point PLL_JAX_DATA at their folder")
    return Path(folder)
