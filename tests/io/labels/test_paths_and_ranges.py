"""A path is a taxonomy wherever it comes from, a range is a set, and one refusal lists all."""

import json

import numpy as np
import pandas as pd
import pytest

from pll_jax import InputError
from pll_jax.io.loading import read_for_prediction
from tests.io.helpers import quietly

PATHS = [["Billing", "Refund"], ["Billing", "Other"], ["Delivery", "Other"], ["Billing"]]
CLASSES = ("Billing > Other", "Delivery > Other", "Refund")
MASK = [[0, 0, 1], [1, 0, 0], [0, 1, 0], [1, 0, 1]]


def frame(**others):
    return pd.DataFrame(others).assign(x=lambda table: np.arange(len(table)) / 7)


def sets(source):
    return [np.array(source.data.classes)[row].tolist() for row in source.data.candidates]


def export(*results):
    annotations = [[{"completed_by": 1, "result": each}] for each in results]
    return pd.DataFrame({"data.x": np.arange(len(results)) / 7, "annotations": annotations})


def asked(path):
    names = ["topic", f"{path[0]}_kind"]
    return [{"from_name": x, "value": {"choices": [y]}} for x, y in zip(names, path, strict=False)]


RANKS = frame(topic=[path[0] for path in PATHS], kind=[[*path, None][1] for path in PATHS])


@pytest.mark.parametrize(
    ("table", "candidates"),
    [
        (export(*([{"value": {"taxonomy": [path]}}] for path in PATHS)), None),
        (export(*map(asked, PATHS)), "topic,Billing_kind,Delivery_kind"),
        (frame(label=[json.dumps([{"taxonomy": [path]}]) for path in PATHS]), None),
        (frame(label=[*map(" > ".join, PATHS)]), None),
        (RANKS, "topic,kind"),
    ],
)
@pytest.mark.parametrize("tree", [None, {"Billing": ["Refund", "Other"], "Delivery": ["Other"]}])
def test_a_class_is_known_by_its_path(table, candidates, tree):
    source = quietly(table, candidates=candidates, taxonomy=tree)
    assert (source.data.classes, source.data.candidates.tolist()) == (CLASSES, MASK)
    assert source.data.taxonomy == (("Billing",), ("Delivery",), ("Billing",))
    new = frame(label=["Billing > Refund", "billing > other", "Delivery", "Billing"])
    rows = read_for_prediction(new, source.layout, CLASSES, use_candidates=True)
    assert rows.candidates.tolist() == MASK


def test_a_comparison_is_no_path():
    names = ["age > 30", "age > 50", "young"]
    assert list(quietly(frame(label=names)).data.classes) == names


def test_ranks_may_be_skipped_and_voters_are_no_ranks():
    table = frame(family=[*"fffg"], genus=["a", "", "a", "b"], kind=["x", "x", "y or z", ""])
    assert sets(quietly(table, candidates="family,genus,kind")) == [["x"], ["x"], ["y", "z"], ["b"]]
    table = frame(ann=[*"abcc"], bob=[*"bbac"])
    assert sets(quietly(table, candidates="ann,bob")) == [["a", "b"], ["b"], ["a", "c"], ["c"]]


@pytest.mark.parametrize(
    "text",
    [
        "parent,child\nanimal,felid\nanimal,canid\nfelid,cat\nfelid,lynx\ncanid,fox\n",
        "name,parent\ncat,felid\nlynx,felid\nfox,canid\nfelid,\n",
        "term,above\ncat,felid\nlynx,felid\nfox,canid\nfelid,animal\ncanid,animal\n",
        "id,name,parent_id\n1,felid,\n2,canid,\n3,cat,1\n4,lynx,1\n5,fox,2\n",
        "path\nfelid > cat\nfelid > lynx\ncanid > fox\n",
        "path\nfelid/cat\nfelid/lynx\ncanid/fox\n",
        "family,genus,species\nfelid,major,cat\nfelid,minor,lynx\ncanid,major,fox\n",
        '{"felid": ["cat", "lynx"], "canid": ["fox"]}',
        '{"animal": ["felid", "canid"], "felid": ["cat", "lynx"], "canid": ["fox"]}',
        '{"animal": {"felid": {"cat": {}, "lynx": null}, "canid": ["fox"]}}',
        '{"cat": "felid", "lynx": "felid", "fox": "canid"}',
        '[{"name": "felid", "children": [{"name": "cat"}, {"name": "lynx"}]}, {"name": "fox"}]',
        '[{"family": "felid", "kind": "cat"}, {"family": "felid", "kind": "lynx"},'
        ' {"family": "canid", "kind": "fox"}]',
    ],
)
def test_every_form_of_a_tree(write, text):
    source = quietly(frame(label=["felid", "fox", "cat"]), taxonomy=write(text))
    assert sets(source) == [["cat", "lynx"], ["fox"], ["cat"]]


def test_paths_without_a_header_lose_no_class(write):
    with pytest.raises(InputError, match="looks like a class"):
        quietly(frame(label=["a", "z"]), taxonomy=write("a > x\na > y\nb > z\n"))


def test_a_rank_that_is_left_empty_is_the_finer_one():
    table = frame(topic=[*"abcaa"], kind=["Other", "Other", "Other", "x;", ""])
    assert sets(quietly(table, candidates="topic,kind"))[-1] == ["a > Other", "x"]


def test_a_loop_of_parents_is_refused(write):
    with pytest.raises(InputError, match="'a' lies under itself"):
        quietly(frame(label=["c", "d"]), taxonomy=write("parent,child\na,b\nb,a\nr,c\nr,d\n"))


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["21", "20-23", "24"], {}, ["20", "21", "22", "23"]),
        (["21", "20 to 22|24", "24"], {}, ["20", "21", "22", "24"]),
        (["10", "10\u201330", "40"], {}, ["10", "20", "30"]),
        (["21", "22+", "20-22", "24"], {}, ["22", "24"]),
        (["21", "<22", "20-22", "24"], {}, ["20", "21"]),
        (["21", "20-29"], {"classes": "21,25,30"}, ["21", "25"]),
        (["21", "20-49", "22"], {}, [*map(str, range(20, 50))]),
        (["0", "3-5", "6-9"], {}, ["3-5"]),
        (["5", "5+", "6"], {}, ["5+"]),
    ],
)
def test_a_range_is_a_set_among_numbers_and_else_a_class(cells, options, expected):
    assert sets(quietly(frame(label=cells), **options))[1] == expected


def test_one_refusal_lists_all_odd_labels_and_its_advice_works():
    table = frame(label=["ash", "elm", "oak", "ash/elm", "Unknown", "not sure", "elm/oak"])
    with pytest.raises(InputError, match="'ash/elm'.*'elm/oak'.*'Unknown'.*'not sure'") as caught:
        quietly(table)
    given = [option for option in caught.value.options if option.value not in (None, "none")]
    assert given == [("separator", "/"), ("unknown", "Unknown"), ("unknown", "not sure")]
    source = quietly(table, separator="/", unknown=["Unknown", "not sure"])
    assert source.data.candidates.sum(axis=1).tolist() == [1, 1, 1, 2, 3, 3, 2]


def test_one_refusal_lists_all_odd_columns():
    table = frame(label=[*"abab"], code=[*"pqrs"], mass=[1, 2, "big", 4], treeID=[*"wxyz"])
    with pytest.raises(InputError, match="'code'.*'big'"):
        quietly(table)
    assert quietly(table, ignore="code,mass").layout.feature_names == ["x"]
