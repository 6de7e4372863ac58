"""Replacing files and writing to streams."""

import io
import os
import stat

import numpy as np
import pytest

from pll_jax import InputError
from pll_jax._files import atomic_writer, cache_folder, write_text
from pll_jax.io.output.paths import check_output


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("kept", [0o600, 0o640, 0o666, 0o444])
def test_a_replaced_file_keeps_its_mode_and_its_draft_is_private(tmp_path, kept):
    path, link = tmp_path / "model", tmp_path / "link"
    path.write_text("old")
    path.chmod(kept)
    link.symlink_to(path)
    with atomic_writer(link) as file:
        file.write(b"new")
        assert [mode(draft) for draft in tmp_path.glob(".*.part")] == [0o700]
    assert (path.read_text(), mode(path), link.is_symlink()) == ("new", kept, True)


def test_a_new_file_gets_the_usual_mode(tmp_path):
    write_text(tmp_path / "1", "text")
    (tmp_path / "usual").write_text("text")
    assert mode(tmp_path / "1") == mode(tmp_path / "usual")


@pytest.mark.parametrize("opened", ["ab", "r+b"])
@pytest.mark.parametrize("name", ["/dev/fd/{}", "/proc/self/fd/{}"])
def test_a_descriptor_is_written_where_it_stands(tmp_path, opened, name):
    log = tmp_path / "log"
    log.write_text("1")
    with log.open(opened, buffering=0) as handed:
        handed.seek(1)
        path = name.format(handed.fileno())
        check_output(path)
        write_text(path, "2")
        handed.write(b"3")
    assert log.read_text() == "123"


def test_an_archive_that_is_appended_is_whole(tmp_path):
    log = tmp_path / "log"
    log.write_bytes(b"start")
    with log.open("ab") as handed, atomic_writer(f"/dev/fd/{handed.fileno()}") as file:
        np.savez(file, a=np.arange(5000), b=np.arange(3))
    assert np.load(io.BytesIO(log.read_bytes().removeprefix(b"start")))["b"].tolist() == [0, 1, 2]


def test_a_pipe_is_streamed_to_until_its_reader_leaves():
    reader, writer = os.pipe()
    with pytest.raises(BrokenPipeError), atomic_writer(f"/dev/fd/{writer}") as file:
        file.write(b"first")
        file.flush()
        assert os.read(reader, 9) == b"first"
        os.close(reader)
        file.write(b"second")
    os.close(writer)


def test_what_cannot_be_written_is_refused_at_once(tmp_path):
    (tmp_path / "input").touch()
    with (tmp_path / "input").open() as read_only:
        for path in (f"/dev/fd/{read_only.fileno()}", "/dev/fd/999", tmp_path / "no" / "folder"):
            with pytest.raises(InputError, match="Cannot write"):
                check_output(path)
    with pytest.raises(InputError, match="No space left"):
        write_text("/dev/full", "text")


def test_caches_follow_xdg_cache_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache_folder("data") == tmp_path / "pll-jax" / "data"
