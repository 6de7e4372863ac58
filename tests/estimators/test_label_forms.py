"""The forms of labels, which `Dataset` and the estimators read alike."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, cross_val_predict

from pll_jax import Dataset, InputError, PartialLabelClassifier, mask_from_lists
from pll_jax.estimators._targets import mask_over, training_mask

pytestmark = pytest.mark.filterwarnings("error::pll_jax.PLLWarning")

CLASSES = ("ash", "elm", "oak")
MASK = np.array([[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 0]], bool)
LISTS = [["ash"], ["ash", "elm"], ["oak"], ["elm"]]
DICTS = [dict(zip(CLASSES, row, strict=True)) for row in MASK.tolist()]
SIGNS = np.where(MASK, 1, -1)


def from_dataset(y, classes=None):
    data = Dataset(np.zeros((len(y), 1)), y, classes=classes)
    return data.candidates, data.classes


@pytest.fixture(params=["Dataset", "estimator"])
def read(request):
    return from_dataset if request.param == "Dataset" else lambda y, c=None: training_mask(y, c)


NAMED = [
    DICTS,
    [{name: 2 * bit - 1 for name, bit in row.items()} for row in DICTS],
    pd.Series(DICTS),
    pd.DataFrame(DICTS),
    pd.DataFrame(DICTS).astype("boolean"),
    pd.DataFrame(SIGNS, columns=CLASSES),
    pd.DataFrame(SIGNS, columns=CLASSES).astype(object),
    pl.DataFrame(DICTS),
    pl.Series(DICTS),
    pl.Series(LISTS),
]
BARE = [SIGNS, SIGNS.tolist(), pd.Series(MASK.astype(int).tolist()), pl.Series(MASK.tolist())]


@pytest.mark.parametrize("y", NAMED)
def test_forms_with_names_give_their_classes(read, y):
    mask, classes = read(y)
    assert (mask.tolist(), classes) == (MASK.tolist(), CLASSES)
    assert read(y, CLASSES[::-1])[0].tolist() == MASK[:, ::-1].tolist()
    assert mask_over(y, CLASSES[::-1], refuse_others=True).tolist() == MASK[:, ::-1].tolist()


@pytest.mark.parametrize("y", BARE)
def test_forms_without_names_go_by_position(read, y):
    mask, classes = read(y)
    assert (mask.tolist(), classes) == (MASK.tolist(), (0, 1, 2))
    assert mask_over(y, CLASSES, refuse_others=True).tolist() == MASK.tolist()


def test_classes_rename_a_frames_columns_if_they_share_none(read):
    mask, classes = read(pd.DataFrame(DICTS).add_prefix("is_"), CLASSES)
    assert (mask.tolist(), classes) == (MASK.tolist(), CLASSES)
    with pytest.raises(InputError, match="'oak', which is not among"):
        read(pd.DataFrame(DICTS), ["ash", "elm", "yew"])


def test_lists_of_signs_are_labels_if_minus_one_is_a_class(read):
    assert read([[-1, 1], [1, 1]], [-1, 1])[0].tolist() == [[1, 1], [0, 1]]


def test_a_dict_of_anything_but_truth_values_is_refused(read):
    with pytest.raises(InputError, match="gives 'choices' the value"):
        read([{"choices": names} for names in LISTS])


@pytest.mark.parametrize(
    "y",
    [
        ["ash", "elm", "ash|elm"],
        ["ash", "elm", "ash oder elm"],
        ["ash", "elm", "ash, yew"],
        ["ash", "elm", "['ash', 'elm']"],
        ["['ash']", "['elm']"],
        ["[0]", "[1]", "[0 1]"],
        ["ash|elm", "oak|yew"],
        [["ash"], ["elm", "ash/elm"]],
        ["Acer rubrum", "Acer negundo", "Acer sp."],
        ["ash", "elm", "Unknown"],
    ],
)
def test_labels_that_seem_to_be_no_classes_are_refused_until_confirmed(read, y):
    with pytest.raises(InputError, match="`classes`"):
        read(y)
    names = sorted({name for row in y for name in (row if isinstance(row, list) else [row])})
    assert read(y, names)[0].any(axis=0).all()


@pytest.mark.parametrize(
    "y",
    [
        *(["ash", "elm", gap] for gap in ("?", "NA", "n/a", "", "-", None, np.nan, pd.NA, -1)),
        [3, 5, -1],
        np.array([1.0, 2.0, -1.0]),
        np.array([0, 1, np.nan]),
        pd.Series([0, 1, None], dtype="Int64"),
        pd.Series(["ash", "elm", None], dtype="string"),
        pl.Series(["ash", "elm", None]),
        [["ash", None], ["elm", "NA"], [None, None]],
        [[1, 0], [0, 1], None],
        np.array([[1, 0], [0, 1], [np.nan, np.nan]]),
    ],
)
def test_a_gap_allows_every_class(read, y):
    mask, classes = read(y)
    assert mask.tolist() == [[1, 0], [0, 1], [1, 1]]
    np.testing.assert_array_equal(read(y, classes)[0], mask)


def test_a_gap_that_the_classes_name_is_a_class(read):
    assert read(["EU", "NA", None], ["EU", "NA"])[0].tolist() == [[1, 0], [0, 1], [1, 1]]
    assert read([3, 5, -1], [-1, 3, 5])[0][2].tolist() == [1, 0, 0]


def test_the_word_none_is_a_class_and_the_value_is_not(read):
    assert read(["none", "mild", None])[0].tolist() == [[0, 1], [1, 0], [1, 1]]


def test_a_gap_in_part_of_a_masks_row_is_refused(read):
    with pytest.raises(InputError, match="row 1 hold NaN"):
        read(pd.DataFrame({"ash": [True, None], "elm": [False, True]}, dtype="boolean"))


def test_minus_one_on_most_rows_beside_zero_and_one_needs_the_classes(read):
    y = [0, 1, -1, -1, -1]
    with pytest.raises(InputError, match="classes='0,1'"):
        read(y)
    assert read(y, [0, 1])[0].sum(axis=1).tolist() == [1, 1, 2, 2, 2]


def test_spellings_of_a_name_are_one_class(read):
    y = ["red fox", "Red Fox", "Red Fox", "red  fox ", "cat"]
    for mask, classes in (read(y), mask_from_lists(y)):
        assert (classes, mask.argmax(axis=1).tolist()) == (("Red Fox", "cat"), [0, 0, 0, 0, 1])
    assert read(y, ["CAT", "red fox"])[0].argmax(axis=1).tolist() == [1, 1, 1, 1, 0]
    assert read(["Co", "CO", "Co"], ["CO", "Co"])[0].argmax(axis=1).tolist() == [1, 0, 1]
    assert read([["Aa", "aa"], ["AA"]])[1] == ("AA", "Aa", "aa")
    assert read(["a", "A"])[1] == ("A", "a")


def test_true_labels_and_test_splits_follow_the_training_classes():
    X = np.zeros((3, 1))
    for test in (Dataset(X, labels=["Elm", "ash", "NA"]), Dataset(X, ["Elm", "ash", "ash"])):
        data = Dataset(X, ["ash", "elm", "elm"], ["ASH", "n/a", "Elm"], test=test)
        assert data.labels.tolist() == [0, -1, 1]
        assert data.test.labels.tolist() == ([1, 0, -1] if test.has_labels else [-1] * 3)
    assert data.test.candidates.argmax(axis=1).tolist() == [1, 0, 0]
    names = ["CO", "Co", "NA"]
    data = Dataset(X, names, classes=names, test=Dataset(X, labels=names))
    assert data.test.labels.tolist() == [0, 1, 2]


def test_unlabelled_rows_are_neither_a_class_nor_scored():
    truth = np.arange(60) % 3
    X, y = truth[:, None] + np.arange(60)[:, None] / 600, np.where(np.arange(60) < 30, truth, -1)
    classifier = PartialLabelClassifier("pl-knn", {"k": 3}).fit(X, y)
    assert classifier.classes_.tolist() == [0, 1, 2]
    assert classifier.score(X, y) == 1
    assert classifier.score(X, np.where(y < 0, y, (y + 1) % 3)) == 0


@pytest.mark.parametrize(
    "y",
    [
        ["A", "B", "AB"],
        ["1", "2", "5", "12", "1.5"],
        ["dog", "hot dog"],
        ["spam", "not spam", "none"],
        ["(0, 5]", "(5, 10]", "(10, 15]"],
        [-1, 1],
        [-1, 0, 1],
        [-2, -1, 0, 1, 2],
    ],
)
def test_sound_labels_pass_quietly(read, y):
    assert read(y)[1] == tuple(sorted(y))


def test_scikit_learns_scorers_get_sorted_columns():
    truth = np.arange(30) % 3
    X, names = truth[:, None] + np.arange(30)[:, None] / 300, np.array(CLASSES)[truth]
    y = pd.get_dummies(names)[["oak", "ash", "elm"]]
    classifier = PartialLabelClassifier("pl-knn", {"k": 3})
    assert tuple(classifier.fit(X, y).classes_) == CLASSES
    assert get_scorer("roc_auc_ovr")(classifier, X, names) == 1


def test_cross_val_predict_takes_lists_as_a_mask():
    truth = np.arange(30) % 3
    lists = [[CLASSES[label], *["oak"] * (row == 0)] for row, label in enumerate(truth)]
    X, (mask, _) = truth[:, None] + np.arange(30)[:, None] / 300, mask_from_lists(lists)
    classifier = PartialLabelClassifier("pl-knn", {"k": 3})
    probabilities = cross_val_predict(classifier, X, mask, cv=KFold(2), method="predict_proba")
    assert probabilities.argmax(axis=1).tolist() == truth.tolist()
