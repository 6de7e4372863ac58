"""Features that repeat the labels, items that repeat, and rows that sum up the others."""

import re
import shlex

import numpy as np
import pytest

from pll_jax import InputError
from tests.io.helpers import CLASSES, as_csv, quietly, refused, warned

ROWS = 120
RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.integers(3, size=ROWS)
EXACT = np.eye(3, dtype=bool)[TRUTH]
MASK = EXACT | (RANDOM.random((ROWS, 3)) < 0.2)
NOISE = {f"x{index}": RANDOM.normal(size=ROWS).round(3) for index in range(3)}


def cells(mask):
    return ["|".join(np.array(CLASSES)[row]) for row in mask]


@pytest.fixture
def table(write):
    return lambda others, mask=MASK: write(as_csv(NOISE | others | {"label": cells(mask)}))


def split(mask, no, yes):
    return {f"q7, {i}": np.where(each, yes, no) for i, each in enumerate(mask.T)}


@pytest.mark.parametrize(
    ("others", "mask"),
    [
        (split(MASK, 0, 1), MASK),
        (split(MASK, 2, 1), MASK),
        (split(MASK, "", "1"), MASK),
        (split(MASK, "Nein", "Ja"), MASK),
        (split(MASK, "", "ticked"), MASK),
        (split(MASK & ~MASK.all(axis=1, keepdims=True), 0, 1), MASK),
        (split(MASK[:, :2], 0, 1), MASK),
        (split(EXACT, False, True), EXACT),
        (split(EXACT[:, 1:], 0, 1), EXACT),
        (dict(zip("abc", (MASK / MASK.sum(axis=1, keepdims=True)).T, strict=True)), MASK),
        (dict(zip("abc", (MASK * RANDOM.integers(1, 6, MASK.shape)).T, strict=True)), MASK),
        ({"code": MASK @ [1, 2, 4]}, MASK),
        ({"code": [f"set {code}" for code in MASK @ [1, 2, 4]]}, MASK),
    ],
)
def test_columns_that_restate_the_sets_are_refused_with_cures_that_work(table, others, mask):
    path = table(others, mask)
    with pytest.raises(InputError) as caught:
        quietly(path)
    (names,) = shlex.split(re.search("--ignore (.*), or --categorical", caught.value.with_flags)[1])
    assert quietly(path, ignore=names).layout.feature_names == [*NOISE]
    assert quietly(path, categorical=names).data.num_features > len(NOISE)


@pytest.mark.parametrize(
    ("others", "mask"),
    [
        ({"code": TRUTH * 10}, MASK),
        ({"code": TRUTH * 10}, EXACT),
        ({"code": np.where(np.arange(ROWS) % 2, TRUTH.astype(str), "")}, MASK),
        ({"Baum": np.array(["Esche", "Ulme", "Eiche"])[TRUTH]}, MASK),
        ({"variety": [f"v{label}{row % 4}" for row, label in enumerate(TRUTH)]}, MASK),
        (split(EXACT, 0, 1), MASK),
    ],
)
def test_a_perfect_predictor_is_read_with_a_warning(table, others, mask):
    warned(table(others, mask), "--ignore", *map(repr, others))


@pytest.mark.parametrize("mask", [MASK, EXACT])
def test_features_that_predict_well_pass(table, mask):
    nearly = np.where(np.arange(ROWS) % 15, TRUTH, (TRUTH + 1) % 3)
    others = {
        "apart": TRUTH * 100 + NOISE["x0"],
        "code": nearly,
        "soil": np.array(["clay", "sand", "peat"])[nearly],
        "rare": np.arange(ROWS) == 7,
        "constant": [1] * ROWS,
    }
    quietly(table(others | split(np.eye(3, dtype=bool)[nearly], 0, 1), mask))


def test_thousands_of_rare_words_pass(table):
    words = np.random.default_rng(1).random((2000, ROWS)) < 0.02
    quietly(table({f"w{index}": each * 1 for index, each in enumerate(words)}))


def votes(**others):
    """Three rows for each of 40 items, in no order."""
    item = np.arange(ROWS) % 40
    return {name: each[item] for name, each in (NOISE | others).items()} | {"label": cells(EXACT)}


@pytest.mark.parametrize(
    ("columns", "key"),
    [
        (votes(task_id=np.arange(40)) | {"worker_id": np.arange(ROWS) // 40}, "task_id"),
        (votes(task_id=np.arange(40)) | {"seconds": NOISE["x0"]}, "task_id"),
        (votes(item=np.arange(40)) | {"voter": [*"abc"] * 40}, "item"),
        (votes(photo=np.array([f"p{item}" for item in range(40)])), "photo"),
        (
            votes(task_id=np.arange(40), **{name: TRUTH[i:] for i, name in enumerate(NOISE)}),
            "task_id",
        ),
    ],
)
def test_one_row_per_vote_needs_its_group(write, columns, key):
    path = write(as_csv(columns))
    refused(path, "120 rows", "40 items", f"--group {key}" if key.endswith("_id") else "--group")
    assert quietly(path, group=key).data.groups.max() == 39


def test_image_files_are_no_categories(table):
    path = table({"photo": [f"p{row % 40}.jpg" for row in range(ROWS)]})
    refused(path, "--images photo")
    assert quietly(path, categorical="photo").data.num_features == 43


def test_repeated_items_are_found_without_an_id(write):
    refused(write(as_csv(votes())), "40 items", "--group")


def test_rows_that_are_alike_by_nature_pass(write):
    random, label = np.random.default_rng(2), {"label": cells(EXACT) * 10}
    for columns in (
        {f"bit{index}": (random.random(1200) < 0.02) * 1 for index in range(40)} | label,
        {"age": random.integers(20, 60, 1200), "hours": random.integers(30, 45, 1200)} | label,
        {"site_id": np.arange(1200) % 30, "x": random.normal(size=1200)} | label,
        {name: np.tile(each, 10) for name, each in NOISE.items()} | label,
        {name: np.r_[each[:100], each[:20]] for name, each in NOISE.items()}
        | {"label": cells(MASK)},
    ):
        quietly(write(as_csv(columns)))


def with_footer(*rows):
    body = [f"S{row},{row * row},{row % 5}.5,{CLASSES[row % 3]}" for row in range(12)]
    return "\n".join(["id,x,z,label", *body, *rows])


@pytest.mark.parametrize(
    "rows",
    [
        ["Mean,1,2,", "SD,1,2,"],
        ["SD,1,2,", "n,12,12,"],
        ["Écart type,1,2,"],
        ["合計,1,2,"],
        ["Subtotal,1,2,", "S12,3,4,ash", "Subtotal,3,4,", "S13,3,4,oak"],
        [",506,27,"],
        [",42.17,2.25,"],
    ],
)
def test_summary_rows_are_refused(write, rows):
    refused(write(with_footer(*rows)), "line 14", "Remove that row")


def test_unlabelled_rows_are_no_summaries(write):
    assert len(quietly(write(with_footer("new1,42,2.5,", ",506,1.5,?"))).data) == 14
    assert len(quietly(write("id,x,label\nAnn,1,ash\nBo,3,elm\nMax,2,\nSD,2,\n")).data) == 4
    quietly(write("grade,label\n" + "average,ash\ngood,elm\n" * 2 + "average,\n"))
