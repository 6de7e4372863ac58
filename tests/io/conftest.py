import pytest


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch, tmp_path):
    """No test reaches a publisher, or the user's cache."""
    monkeypatch.setenv("PLL_JAX_OFFLINE", "1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("PLL_JAX_MIRROR", raising=False)


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a new file, and gives its path."""

    def write_file(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write_file
