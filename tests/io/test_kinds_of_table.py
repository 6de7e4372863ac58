"""One survey of trees, written down in each way that people do, rightly and wrongly."""

import json

import numpy as np
import pandas as pd
import pytest

from pll_jax import PLLWarning
from pll_jax.io.loading import read_for_prediction
from tests.io import helpers
from tests.io.helpers import CLASSES, as_csv, quietly, refused, warned

REPEATS = 4  # So that a category or a slip is rare among the rows, as in a real table.
FEATURES = np.tile(helpers.FEATURES, (REPEATS, 1)) + np.arange(6 * REPEATS)[:, None] // 6
MASK, SETS = helpers.MASK * REPEATS, helpers.SETS * REPEATS
PIPES, TRUTH = helpers.PIPES * REPEATS, helpers.TRUTH * REPEATS
WORDS = [
    "ash",
    "not oak",
    "not ash",
    "?",
    "oak",
    "elm",
    "ash",
    "ash or elm",
    "elm, oak",
    "",
    "oak",
    "elm",
] * 2
IDS = [f"{number:03}" for number in range(1, len(MASK) + 1)]
SOIL = ["clay", "sand", "clay", "clay"] * 6
BITS = dict(zip(CLASSES, np.transpose(MASK), strict=True))


def table(**others):
    return {"height": FEATURES[:, 0].tolist(), "girth": FEATURES[:, 1].tolist(), **others}


def changed(cells, row, cell):
    return [*cells[:row], cell, *cells[row + 1 :]]


def renamed(text, *names):
    for old, new in zip(CLASSES, names, strict=True):
        text = text.replace(old, new)
    return text


def slots():
    padded = [[*names, "", ""] if len(names) < 3 else ["?", "", ""] for names in SETS]
    return {f"label{place + 1}": [row[place] for row in padded] for place in range(3)}


FIELD_SHEET = as_csv(
    table(tree_id=IDS, soil=SOIL, species=WORDS, verified=TRUTH[:5] + [""] * (len(TRUTH) - 5))
)
TEXTS = {
    "pipes": as_csv(table(candidates=PIPES)),
    "id and truth": as_csv(table(id=IDS, candidates=PIPES, true_label=TRUTH)),
    "printed lists": pd.DataFrame(table(partial_labels=SETS, label=TRUTH)).to_csv(),
    "words": as_csv(table(species=WORDS)),
    "prefixed marks": as_csv(table(**{f"candidate_{name}": bits for name, bits in BITS.items()})),
    "bare marks": as_csv(table(**{n: np.where(bits, "TRUE", "FALSE") for n, bits in BITS.items()})),
    "slots": renamed(as_csv(table(**slots())), "2", "5.0", "11"),
    "decimal commas": as_csv(table(Baum=[*map(", ".join, SETS)]), ";").replace(".", ","),
    "titles": "Trees,,,\nUnits:,m,,\n,,,\n" + as_csv(table(Tree_ID=IDS, Species=WORDS)) + ",,,\n",
    "records": "\n".join(
        map(json.dumps, pd.DataFrame(table(id=IDS, labels=SETS, truth=TRUTH)).to_dict("records"))
    ),
    "awkward names": renamed(as_csv(table(candidates=PIPES, truth=TRUTH)), "01", "1", "NA"),
    "field sheet": FIELD_SHEET,
    "not sure": as_csv(table(species=changed(WORDS, 9, "not sure"))),
    "slashes": as_csv(table(species=PIPES)).replace("|", "/"),
    "truth as a feature": as_csv(table(candidates=PIPES, felled_as=TRUTH)),
    "truth outside": as_csv(table(candidates=PIPES, truth=changed(TRUTH, 6, "oak"))),
    "misspelt": as_csv(table(candidates=changed(PIPES, 10, "Oak"))),
    "gap": as_csv(table(candidates=PIPES) | {"girth": changed([*FEATURES[:, 1]], 3, "")}),
    "text": as_csv(table(candidates=PIPES) | {"girth": changed([*FEATURES[:, 1]], 3, "about 5")}),
    "header alone": "height,girth,candidates\n",
    "one class": as_csv(table(candidates=["elm"] * len(MASK))),
    "exact": as_csv(table(species=TRUTH)),
}
TEXTS["empty set"] = TEXTS["prefixed marks"].replace(",0,0,1\n", ",0,0,0\n", 1)


@pytest.mark.parametrize(
    ("kind", "options", "labelled", "warning", "first_id"),
    [
        ("pipes", {}, 0, [], None),
        ("id and truth", {}, 24, [], "001"),
        ("printed lists", {}, 24, [], "0"),
        ("words", {}, 0, [], None),
        ("prefixed marks", {}, 0, [], None),
        ("bare marks", {"candidates": "ash,elm,oak"}, 0, [], None),
        ("slots", {}, 0, [], None),
        ("decimal commas", {}, 0, [], None),
        ("titles", {}, 0, [], "001"),
        ("records", {}, 24, [], "001"),
        ("awkward names", {"classes": "01,1,NA"}, 24, [], None),
        ("field sheet", {"ignore": "soil"}, 5, [], "001"),
        ("not sure", {"unknown": "not sure"}, 0, [], None),
        ("slashes", {"separator": "/"}, 0, [], None),
        ("truth as a feature", {"truth": "felled_as"}, 24, [], None),
        ("truth outside", {}, 24, ["line 8", "'oak'", "1 row"], None),
    ],
)
def test_each_kind_holds_the_same_data(write, kind, options, labelled, warning, first_id):
    source = (warned if warning else quietly)(write(TEXTS[kind]), *warning, **options)
    np.testing.assert_array_equal(source.data.features, FEATURES)
    np.testing.assert_array_equal(source.data.candidates, MASK)
    assert (source.data.labels >= 0).sum() == labelled
    assert next((ids[0] for ids in source.ids.values()), None) == first_id
    assert "4 rows allow every class." in source.notes


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("bare marks", ["ash,elm,oak"]),
        ("text", ["line 5", "girth", "about 5"]),
        ("header alone", ["no rows"]),
        ("one class", ["elm", "two classes"]),
        ("empty set", ["line 6", "no candidate"]),
        ("not sure", ["line 11", "not sure", "no class", "--unknown"]),
        ("slashes", ["line 3", "ash/elm", "--separator"]),
        ("truth as a feature", ["felled_as", "--truth", "--ignore"]),
    ],
)
def test_each_mistake_is_refused_with_its_place_and_cure(write, kind, words):
    refused(write(TEXTS[kind]), *words)


def test_related_tables(write):
    assert quietly(write(TEXTS["exact"])).data.labels.tolist() == helpers.LABELS * REPEATS
    assert len(quietly(write(TEXTS["gap"])).data) == 24
    dropped = quietly(write(TEXTS["gap"]), missing="drop").data
    np.testing.assert_array_equal(dropped.candidates, np.delete(MASK, 3, axis=0))
    assert quietly(write(TEXTS["misspelt"])).data.classes == CLASSES


def test_new_rows_fit_a_model_with_categories_and_one_without(write):
    field, plain = quietly(write(FIELD_SHEET)), quietly(write(TEXTS["pipes"]))
    new = write("girth,soil,height,tree_id\n20,sand,1.5,001\n31,peat,2.5,002\n")
    with pytest.warns(PLLWarning, match="line 3.*peat"):
        rows = read_for_prediction(new, field.layout, CLASSES)
    assert rows.features.tolist() == [[1.5, 20, 0, 1], [2.5, 31, 0, 0]]
    rows = read_for_prediction(new, plain.layout, CLASSES)
    assert (rows.features.tolist(), rows.ids) == ([[1.5, 20], [2.5, 31]], {"tree_id": IDS[:2]})
