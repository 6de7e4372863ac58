import dataclasses
import functools
import gzip
import hashlib
import http.server
import io
import os
import pickle
import struct
import subprocess
import sys
import tarfile
import threading
import types
import zipfile

import numpy as np
import pytest
import scipy.io

from pll_jax import InputError, PLLWarning, load_data
from pll_jax.io.named import download, idx
from pll_jax.io.named.catalogue import SETS
from tests.io.helpers import FEATURES, MASK, refused

GLASS = b"1,1.50,2,3,4,5,6,7,8,9,1\n2,1.25,2,3,4,5,6,7,8,9,7\n"
GLASS_KEPT = (
    b"RI,Na,Mg,Al,Si,K,Ca,Ba,Fe,class\n"
    b"1.5,2.0,3.0,4.0,5.0,6.0,7.0,8.0,9.0,1\n1.25,2.0,3.0,4.0,5.0,6.0,7.0,8.0,9.0,7\n"
)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A folder that a server on the loopback address offers in place of every publisher."""
    folder = tmp_path / "mirror"
    (folder / "glass").mkdir(parents=True)

    class Handler(http.server.SimpleHTTPRequestHandler):
        def copyfile(self, source, output):
            """For each file named cut*, one answer ends early."""
            cut = next(folder.glob("cut*"), None)
            if cut:
                cut.unlink()
            output.write(source.read(26 if cut else -1))

        def log_message(self, *arguments):
            pass

    handler = functools.partial(Handler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("PLL_JAX_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr("pooch.core.time", types.SimpleNamespace(sleep=lambda seconds: None))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("PLL_JAX_DATA", raising=False)
        monkeypatch.delenv("PLL_JAX_OFFLINE")
        checksum = f"sha256:{hashlib.sha256(GLASS_KEPT).hexdigest()}"
        remote = dataclasses.replace(SETS["glass"].files["glass.csv"], checksum=checksum)
        monkeypatch.setitem(SETS["glass"].files, "glass.csv", remote)
        yield folder
        server.shutdown()


def test_a_download_shows_its_terms_and_is_cached(mirror, monkeypatch, capsys):
    (mirror / "glass" / "glass.data").write_bytes(GLASS)
    assert load_data("glass").features[:, 0].tolist() == [1.5, 1.25]
    assert "B. German" in capsys.readouterr().err
    monkeypatch.setenv("PLL_JAX_OFFLINE", "1")
    assert load_data("Glass").classes == ("1", "7")


@pytest.mark.parametrize(
    ("content", "words"),
    [(GLASS.replace(b"1.50", b"1.51"), "checksum"), (b"<html> x", "fetched"), (None, "404")],
)
def test_a_wrong_download_is_not_kept(mirror, tmp_path, content, words):
    if content:
        (mirror / "glass" / "glass.data").write_bytes(content)
    refused("glass", words, "glass.csv")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_download_that_is_cut_off_is_tried_again_and_called_so(mirror):
    (mirror / "glass" / "glass.data").write_bytes(GLASS)
    for number in range(5):
        (mirror / f"cut{number}").touch()
    with pytest.raises(InputError, match="was cut off") as caught:
        load_data("glass")
    assert "checksum" not in str(caught.value)
    assert len(load_data("glass")) == 2  # At its third try.


def test_a_download_has_a_size_limit(mirror, monkeypatch):
    monkeypatch.setattr(download, "_MAX_BYTES", 10)
    (mirror / "glass" / "glass.data").write_bytes(bytes(70_000))
    refused("glass", "larger than")


def test_a_mirror_may_be_a_folder(mirror, tmp_path, monkeypatch):
    (mirror / "glass" / "glass.data").write_bytes(GLASS)
    monkeypatch.setenv("PLL_JAX_MIRROR", mirror.as_uri())
    load_data("glass")
    assert (tmp_path / "cache" / "pll-jax" / "data" / "glass.csv").read_bytes() == GLASS_KEPT


def test_offline_the_message_says_which_file_to_put_where(tmp_path, monkeypatch):
    monkeypatch.setenv("PLL_JAX_DATA", str(tmp_path))
    refused("soccer", "Soccer%20Player.mat", str(tmp_path / "soccer.mat"), "academic use")
    refused("yahoo", "never loaded")
    scipy.io.savemat(tmp_path / "Soccer Player.mat", {"data": FEATURES, "partial_target": MASK})
    with pytest.warns(PLLWarning, match="soccer is experimental"):
        assert load_data("soccer").name == "soccer"


def test_a_git_checksum_is_the_id_of_the_blob():
    assert download.checksum_of("git", b"hello\n") == "ce013625030ba8dba906f756967f9e9ca394464a"


def test_a_path_beats_a_name_and_a_near_name_is_suggested(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "digits").mkdir()
    assert len(load_data("digits")) == 1797
    write("x,label\n1,a\n2,b\n", "lost")
    assert len(load_data("lost")) == 2
    refused("birdsnog", "Did you mean 'birdsong'")
    refused("absent.csv", "no such file")


def test_a_folder_of_idx_files_has_a_test_split(tmp_path):
    arrays = [np.full((3, 2, 2), 51), np.array([4, 2, 4]), np.full((1, 2, 2), 255), np.array([2])]
    for name, array in zip(idx.FILES, arrays, strict=True):
        head = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(head + array.astype("u1").tobytes()))
    data = load_data(tmp_path)
    np.testing.assert_allclose(data.features, np.full((3, 4), 0.2))
    assert (data.classes, data.labels.tolist()) == ((2, 4), [1, 0, 1])
    assert (data.test.features.tolist(), data.test.candidates.tolist()) == ([[1] * 4], [[1, 0]])
    (tmp_path / f"{idx.FILES[3]}.gz").write_bytes(head)
    with pytest.raises(InputError, match=f"{idx.FILES[3]}.*cut short"):
        load_data(tmp_path)


def test_digits_are_those_of_scikit_learn():
    from sklearn.datasets import load_digits

    data, (features, labels) = load_data("digits"), load_digits(return_X_y=True)
    np.testing.assert_array_equal(data.features, features)
    np.testing.assert_array_equal(data.labels, labels)


def test_arrays_load_without_the_table_libraries(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"data": FEATURES, "partial_target": MASK})
    program = (
        "import sys, pll_jax; pll_jax.load_data(sys.argv[1]);"
        "print({'pandas', 'pooch', 'openpyxl', 'sklearn'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", program, str(tmp_path / "a.mat")]
    assert subprocess.check_output(command, text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("name", "shape", "classes", "mean"),
    [
        ("lost", (1122, 108), 16, 2.2317),
        ("msrcv2", (1758, 48), 23, 3.1564),
        ("birdsong", (4998, 38), 13, 2.1755),
        ("fgnet", (1002, 262), 78, 7.4770),
        ("glass", (214, 9), 6, 1),
        ("ecoli", (336, 7), 8, 1),
        ("segment", (2310, 19), 7, 1),
        ("letter", (20000, 16), 26, 1),
        ("mnist", (60000, 784), 10, 1),
    ],
)
@pytest.mark.filterwarnings("error::pll_jax.PLLWarning")
def test_real_sets_have_their_published_sizes(data_folder, name, shape, classes, mean):
    data = load_data(name)
    assert (data.name, data.features.shape, data.num_classes) == (name, shape, classes)
    assert data.mean_candidates == pytest.approx(mean, abs=1e-4)
    assert (data.labels >= 0).all()
    assert data.candidates[np.arange(len(data)), data.labels].all()


PICTURES = np.random.default_rng(0).integers(256, size=(5, 32, 32, 3), dtype=np.uint8)
TRUTH = np.array([0, 1, 2, 1, 0])


def publish_cifar(mirror, monkeypatch, name, labels=None):
    """A small archive in the official layout, and perhaps a file as `torch.save` writes it."""
    rows = np.column_stack([TRUTH, PICTURES.transpose(0, 3, 1, 2).reshape(5, -1)]).astype(np.uint8)
    members = {"test_batch.bin": rows[4:], "data_batch_2.bin": rows[2:4]}
    members |= {"data_batch_1.bin": rows[:2], "batches.meta.txt": b"ship\ncat\nfrog\n\n"}
    if name == "cifar100":
        rows = np.insert(rows, 0, TRUTH > 0, axis=1)
        members = {"train.bin": rows[:4], "test.bin": rows[4:], "coarse_label_names.txt": b"a\nb"}
        members["fine_label_names.txt"] = b"ship\ncat\nfrog\n"
    file = next(iter(SETS[name].files))
    (folder := mirror / name).mkdir()
    with tarfile.open(folder / file, "w:gz") as archive:
        for member, content in members.items():
            info = tarfile.TarInfo(f"cifar/{member}")
            info.size = len(bytes(content))
            archive.addfile(info, io.BytesIO(bytes(content)))
    with zipfile.ZipFile(folder / "CIFAR-10_human.pt", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(labels, protocol=2))
    for file, remote in SETS[name].files.items():
        checksum = f"sha256:{hashlib.sha256((folder / file).read_bytes()).hexdigest()}"
        monkeypatch.setitem(SETS[name].files, file, dataclasses.replace(remote, checksum=checksum))


def human_labels(**changes):
    votes = {f"random_label{i}": TRUTH[:4] for i in (1, 2)} | {"random_label3": np.full(4, 2)}
    return {"clean_label": TRUTH[:4], **votes, **changes}


@pytest.mark.filterwarnings("ignore:.*is experimental")
@pytest.mark.parametrize("name", ["cifar10", "cifar100", "cifar10n"])
def test_cifar_is_read_from_its_official_files(mirror, monkeypatch, name):
    publish_cifar(mirror, monkeypatch, name, human_labels())
    data = load_data(name)
    assert (data.classes, data.features.dtype) == (("ship", "cat", "frog"), np.uint8)
    np.testing.assert_array_equal(np.concatenate([data.features, data.test.features]), PICTURES)
    np.testing.assert_array_equal(np.append(data.labels, data.test.labels), TRUTH)
    voted = np.eye(3, dtype=bool)[TRUTH[:4]] | [False, False, name == "cifar10n"]
    np.testing.assert_array_equal(data.candidates, voted)
    assert data.taxonomy == ((("a",), ("b",), ("b",)) if name == "cifar100" else ())


@pytest.mark.filterwarnings("ignore:.*is experimental")
def test_cifar10n_runs_nothing_that_its_pickle_names(mirror, monkeypatch, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    publish_cifar(mirror, monkeypatch, "cifar10n", human_labels(other=MakesAFolder()))
    assert load_data("cifar10n").mean_candidates == 1.75
    assert not (tmp_path / "made").exists()


@pytest.mark.filterwarnings("ignore:.*is experimental")
def test_votes_in_another_order_than_the_images_are_refused(mirror, monkeypatch):
    publish_cifar(mirror, monkeypatch, "cifar10n", human_labels(clean_label=TRUTH[1:]))
    with pytest.raises(InputError, match="not those of the images"):
        load_data("cifar10n")
