import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from pll_jax.io import limits
from pll_jax.io.loading import read_for_prediction
from tests.io.helpers import (
    CLASSES,
    FEATURES,
    LABELS,
    MASK,
    PIPES,
    TRUTH,
    assert_is_the_data,
    quietly,
    refused,
)

X, P, Y = np.array(FEATURES), np.array(MASK, float), np.array(LABELS)
T = np.eye(3)[Y]
sparse = scipy.sparse.csc_array
USUAL = {"data": X, "partial_target": P.T, "target": T.T}


def cell(*arrays):
    cells = np.empty((1, len(arrays)), object)
    for index, array in enumerate(arrays):
        cells[0, index] = np.array(array)
    return cells


def save_hdf5(path, variables):
    """As MATLAB's `save -v7.3` lays variables out."""

    def put(group, name, value):
        if isinstance(value, dict):
            inner = group.create_group(name)
            for key, each in value.items():
                put(inner, key, each)
        elif scipy.sparse.issparse(value):
            put(group, name, {"data": value.data, "ir": value.indices, "jc": value.indptr})
            group[name].attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
        elif value.dtype == object:
            store = group.file.require_group("#refs#")
            links = [store.create_dataset(str(len(store)), data=v).ref for v in value.ravel()]
            group.create_dataset(name, data=np.array(links)[:, None], dtype=h5py.ref_dtype)
        else:
            group[name] = value.T

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.fixture(params=["v5", "v7.3"])
def mat(request, tmp_path):
    def save(variables):
        (save_hdf5 if request.param == "v7.3" else scipy.io.savemat)(tmp_path / "a.mat", variables)
        return tmp_path / "a.mat"

    return save


@pytest.fixture
def npz(tmp_path):
    def save(**variables):
        np.savez_compressed(tmp_path / "a.npz", **variables)
        return tmp_path / "a.npz"

    return save


@pytest.mark.parametrize(
    "variables",
    [
        USUAL,
        {"data": sparse(X), "partial_target": sparse(P.T), "target": sparse(T)},
        {"X": X, "Y_P": P.astype(np.uint8), "Y": T},
        {"features": X.T, "p_labels": P, "logitlabels": T},
        {"Data": X, "CandidateLabels": 2 * P.T - 1, "target": 2 * T.T - 1},
        USUAL | {"target": Y[:, None]},
        USUAL | {"target": Y[None] + 1.0},
        USUAL | {"tr_idx": cell([1, 2, 3], [4, 5]), "te_idx": cell([0, 1, 0, 1, 1, 0], [1, 2])},
        {"set": USUAL, "results": {"Y": T[:2], "accuracy": np.ones((1, 3))}, "x": X[:2]},
    ],
)
def test_every_matlab_layout_gives_the_same_data(mat, variables):
    source = quietly(mat(variables))
    assert_is_the_data(source, classes=(0, 1, 2), labels=LABELS)
    assert source.data.name == "a"


def test_cells_may_list_each_examples_candidates(mat):
    lists = cell(*(np.flatnonzero(row) + 1.0 for row in MASK))
    source = quietly(mat({"data": X, "candidates": lists, "target": Y + 1}))
    assert_is_the_data(source, classes=("1", "2", "3"), labels=LABELS)


def test_a_test_split_without_candidates_allows_every_class(mat):
    split = {
        "train_data": X,
        "train_p_target": P.T,
        "test_data": X[:3],
        "test_target": T[[1, 2, 2]].T,
    }
    source = quietly(mat(split))
    assert_is_the_data(source, classes=(0, 1, 2))
    np.testing.assert_array_equal(source.data.test.features, X[:3])
    assert source.data.test.labels.tolist() == [1, 2, 2]
    assert source.data.test.candidates.all()


@pytest.mark.parametrize("target", [T.T, Y, Y + 1])
def test_fully_labelled_data_has_single_candidates(mat, target):
    data = quietly(mat({"data": X, "target": target})).data
    np.testing.assert_array_equal(data.candidates, T)
    assert data.labels.tolist() == LABELS


def test_candidates_under_an_unknown_name_are_not_missed(mat):
    path = mat({"data": X, "target": T, "maybe": P})
    refused(path, "--candidates maybe")
    assert quietly(path, candidates="target").data.labels.tolist() == LABELS
    assert_is_the_data(quietly(path, candidates="maybe"), classes=(0, 1, 2), labels=LABELS)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        (USUAL | {"target": P.T}, ["example 2", "multi-label"]),
        ({"data": X, "target": P}, ["multi-label"]),
        (USUAL | {"X": X}, ["'data'", "'X'", "--features", "partial_target (3 x 6)"]),
        ({"A": X, "B": X, "target": T}, ["--features", "A (6 x 2)"]),
        ({"data": X}, ["--candidates"]),
        (USUAL | {"partial_target": P[:5]}, ["6 rows or columns"]),
        (USUAL | {"target": np.eye(4)[Y]}, ["3 classes"]),
        (USUAL | {"partial_target": P / 2}, ["0.5", "only 0 and 1"]),
        (USUAL | {"partial_target": P * [0, 1, 1]}, ["row 1", "no candidate"]),
        (USUAL | {"target": Y * 2}, ["from 0 or from 1"]),
        (USUAL | {"data": X * [1, np.inf]}, ["row 1", "finite"]),
        ({"data": X, "target": Y + 0.5}, ["0.5", "no class number"]),
    ],
)
def test_ambiguous_files_are_refused(mat, variables, words):
    refused(mat(variables), *words)


def test_a_square_matrix_needs_its_orientation(npz):
    path = npz(data=X[:3], partial_target=P[:3].T)
    refused(path, "square", "--examples-in", "data (3 x 2)")
    np.testing.assert_array_equal(quietly(path, examples_in="columns").data.candidates, P[:3])


def test_the_candidates_tell_whether_labels_count_from_0_or_1(npz):
    mask = np.pad(P, [(0, 0), (1, 1)])
    for labels in (Y + 1, Y + 2):
        data = quietly(npz(data=X, partial_target=mask, target=labels)).data
        assert data.labels.tolist() == (Y + 1).tolist()
    path = npz(data=X, partial_target=np.ones((6, 5)), target=Y + 1)
    refused(path, "from 0 or from 1", "--classes")
    assert quietly(path, classes="1,2,3,4,5").data.labels.tolist() == LABELS


def test_npz_may_hold_text_labels_groups_and_unknown_truth(npz):
    assert_is_the_data(quietly(npz(X=X, candidates=PIPES, y=TRUTH)), labels=LABELS)
    path = npz(X=X, candidates=P, y=[-1, *Y[1:]], classes=CLASSES, plot=[7, 7, 3, 3, 7, 1])
    source = quietly(path, group="plot")
    assert_is_the_data(source, labels=[-1, *LABELS[1:]])
    assert source.data.groups.tolist() == [0, 0, 1, 1, 0, 2]


def test_objects_are_never_unpickled(npz, tmp_path):
    class Trap:
        def __reduce__(self):
            return (open, (str(tmp_path / "sprung"), "w"))

    trap = np.array([Trap()] * 6)
    assert_is_the_data(quietly(npz(X=X, Y_P=P, extra=trap)), classes=(0, 1, 2))
    refused(npz(X=X, Y_P=trap), "'Y_P'", "never unpickled")
    assert not (tmp_path / "sprung").exists()


def test_a_file_cut_short_is_refused(mat):
    path = mat(USUAL)
    path.write_bytes(path.read_bytes()[:-30])
    refused(path, "damaged")


@pytest.mark.parametrize(("offset", "byte"), [(176, 77), (145, 8)], ids=["type", "complex flag"])
def test_damage_that_would_crash_scipy_is_refused(tmp_path, offset, byte):
    path = tmp_path / "a.mat"
    scipy.io.savemat(path, USUAL)
    content = bytearray(path.read_bytes())
    content[offset] = byte
    path.write_bytes(content)
    refused(path, "damaged")


def test_oversized_contents_are_refused_before_they_are_unpacked(tmp_path, monkeypatch, npz):
    path = tmp_path / "a.mat"
    scipy.io.savemat(path, USUAL | {"partial_target": sparse((2 * 10**9, 6))})
    refused(path, "limit")
    monkeypatch.setattr(limits, "FREE_EXPANDED_BYTES", 10_000)
    refused(npz(data=np.zeros(10**6)), "unpack")
    scipy.io.savemat(path, {"inner": {"data": np.zeros(10**6)}}, do_compression=True)
    refused(path, "unpack")
    with h5py.File(path, "w") as file:
        file.create_dataset("data", (10**6, 10**3), float, chunks=(10, 10))
    refused(path, "unpack")


def test_the_only_other_matrix_with_as_many_examples_is_the_features(mat, npz):
    others = {"fold": np.arange(6.0)[:, None], "prior": np.eye(3)}
    assert_is_the_data(
        quietly(mat({"partialData": X.T, "partialTarget": P.T, **others})), (0, 1, 2)
    )
    split = {"train_p_data": X, "train_p_target": P.T, "test_p_data": X[:4], "test_target": T[:4].T}
    np.testing.assert_array_equal(quietly(mat(split)).data.test.features, X[:4])
    refused(npz(colour=X, shape=X, partial_target=P), "--features")
    rows = read_for_prediction(npz(partialData=X), None, CLASSES)
    np.testing.assert_array_equal(rows.features, X)


@pytest.mark.parametrize("kind", [np.float64, np.int32])
def test_large_values_that_are_close_together_stay_apart(npz, kind):
    times = (1_700_000_000 + np.arange(12).reshape(6, 2)).astype(kind)
    assert read_for_prediction(npz(X=times), None, CLASSES).features.tolist() == times.tolist()
