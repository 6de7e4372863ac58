import io

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import pll_jax
from pll_jax import InputError
from pll_jax.io.labels.taxonomy import finest_sure
from tests.cli.tables import column, parse, run

TREE = """family,genus,species
tits,Parus,great tit
tits,Parus,cinereous tit
tits,Poecile,marsh tit
warblers,,blackcap
warblers,,whitethroat
wren,wren,wren
crows,Corvus,raven
"""
CLASSES = ("blackcap", "cinereous tit", "great tit", "marsh tit", "whitethroat", "wren")


def frame(text):
    return pd.read_csv(io.StringIO(text), keep_default_na=False)


def load(labels, tree=TREE):
    table = pd.DataFrame({"size": np.arange(len(labels)) * 1.5, "label": labels})
    return pll_jax.load_data(table, taxonomy=frame(tree))


def test_a_label_is_the_set_of_its_leaves():
    labels = ["tits", "Parus sp.", "some Warblers", "wren or Poecile", "blackcap", "?"]
    data = load(labels)
    assert data.classes == CLASSES  # No label covers the raven.
    assert pll_jax.data.lists_from_mask(data.candidates) == [
        *([1, 2, 3], [1, 2], [0, 4], [3, 5], [0]),
        [*range(6)],
    ]
    assert data.taxonomy == (
        ("warblers",),
        *[("tits", "Parus")] * 2,
        ("tits", "Poecile"),
        ("warblers",),
        (),
    )
    assert load(["not tits", "Parus", "Poecile"]).candidates[0].tolist() == [1, 0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("labels", "tree", "message"),
    [
        (
            ["wren", "Parsu"],
            TREE,
            "row 2.*'Parsu' is not in the taxonomy. The nearest names are 'Parus'",
        ),
        (["Parus"], TREE + "crows,Parus,jay\n", "write one of 'tits > Parus', 'crows > Parus'"),
        (["blackcap"], TREE + "crows,Corvus,blackcap\n", "'blackcap' is in several places"),
        (["Parus"], TREE + "tits,Parus,Parus\n", "'tits > Parus', 'Parus > Parus'"),
        (["wren"], TREE + ",Corvus,rook\n", "Repeat the coarser names"),
        (["wren"], TREE.partition("\n")[2], "looks like a class"),
        (["wren"], "species,family\nrook,crows\njay,crows\n", "from coarse to fine"),
    ],
)
def test_refusals(labels, tree, message):
    with pytest.raises(InputError, match=message):
        load(labels, tree)


def test_falling_back_to_the_finest_sure_level():
    lineages = [("a", "b", "x"), ("a", "b", "y"), ("a", "z"), ("w",)]
    p = np.array(
        [[0.9, 0.1, 0, 0], [0.5, 0.4, 0, 0.1], [0.4, 0, 0.5, 0.1], [0.25] * 4, [0, 0, 1, 0]]
    )
    names, sureness = finest_sure(p, lineages, 0.8)
    assert names.tolist() == ["x", "b", "a", "?", "z"]
    assert np.allclose(sureness, [0.9, 0.9, 0.9, 1, 1])


def birds():
    """The two species of Parus look alike, and half of the rows name only a family or a genus."""
    truth = np.tile(["great tit", "cinereous tit", "marsh tit", "blackcap"], 30)
    sizes = np.tile([0, 0, 5, 10], 30) + np.random.default_rng(0).normal(0, 0.3, 120)
    coarse = np.tile(["Parus", "tits", "tits", "blackcap"], 30)
    return pd.DataFrame({"size": sizes, "label": np.where(np.arange(120) < 60, truth, coarse)})


def test_the_command_remembers_the_taxonomy(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    birds().to_csv("birds.csv", index=False)
    frame(TREE).to_csv("tree.csv", index=False)
    pd.DataFrame({"size": [0, 5, 10], "label": ["tits", "tits", "Poecile"]}).to_csv("new.csv")
    flags = ("--taxonomy", "tree.csv", "--method", "pl-forest", "--set", "leaf_rows=15")
    assert "overwrite" in run(capsys, "fit", "birds.csv", *flags, "-o", "tree.csv", status=2).err
    run(capsys, "fit", "birds.csv", *flags, "-o", "model")
    out = run(capsys, "predict", "model", "new.csv", "--sure", "0.8").out
    assert column(parse(out), "label") == ["Parus", "marsh tit", "blackcap"]
    out = run(capsys, "predict", "model", "new.csv", "--use-candidates").out
    assert column(parse(out), "label")[1:] == ["marsh tit", "marsh tit"]


def test_the_estimator(tmp_path):
    X, y, new = birds()[["size"]], birds().label, pd.DataFrame({"size": [0.0, 5.0]})
    clf = pll_jax.PartialLabelClassifier("pl-forest", {"leaf_rows": 15}, taxonomy=frame(TREE))
    assert clf.fit(X, y).classes_.tolist() == [*CLASSES[:4]]
    assert clf.score(new, ["Parus", "tits"]) == 1
    assert clf.score(new, ["Poecile", "raven"]) == 0
    clf.save(tmp_path / "model")
    assert pll_jax.load_model(tmp_path / "model").predict(new, sure=0.8).tolist() == [
        "Parus",
        "marsh tit",
    ]
    assert clone(pll_jax.load_model(tmp_path / "model")).fit(X, y).classes_.tolist() == [
        *CLASSES[:4]
    ]
    with pytest.raises(InputError, match="row 0.*nearest names are 'tits'"):
        clf.fit(X, ["tist", *y[1:]])


def test_a_taxonomy_as_a_spreadsheet_has_it():
    tree = """id,family,genus,species,Notes
1,tits,Parus,great tit,common
2,Tits,Poecile,marsh tit,
3,warblers,NA,blackcap,common
4,warblers,-,whitethroat,
5,wren,NA,NA,
"""
    data = load(["tits", "warblers", "wren"], tree)
    assert data.classes == ("blackcap", "great tit", "marsh tit", "whitethroat", "wren")
    assert pll_jax.data.lists_from_mask(data.candidates) == [[1, 2], [0, 3], [4]]


def test_corrupt_does_not_overwrite_the_taxonomy(tmp_path, capsys):
    data, tree = tmp_path / "data.csv", tmp_path / "tree.csv"
    data.write_text("size,label\n1.5,great tit\n2.5,marsh tit\n")
    tree.write_text(TREE)
    flags = ["--taxonomy", tree, "--flip", "hierarchy:0.5", "-o", tree]
    run(capsys, "corrupt", data, *flags, status=2)
    assert tree.read_text() == TREE
