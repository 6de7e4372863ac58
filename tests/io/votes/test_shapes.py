"""Every shape of votes gives the same tally, and a doubtful one gives a message."""

import json

import numpy as np
import pandas as pd
import pytest

from pll_jax import InputError, load_data
from pll_jax.io import loading

ITEMS = "id,size\n001,1.5\n002,2.5\n003,3.5\n004,4.5\n"
CAST = [
    ("001", "ann", "cat"),
    ("001", "bob", "cat"),
    ("002", "ann", "fox"),
    ("002", "bob", "lynx"),
    ("003", "ann", "cat|lynx"),
]
LONG = "id,voter,label\n" + "".join(",".join(vote) + "\n" for vote in CAST)


@pytest.fixture
def read(tmp_path):
    def read(votes, items=ITEMS, **options):
        (tmp_path / "votes.csv").write_text(votes)
        (tmp_path / "items.csv").write_text(items or votes)
        return load_data(
            tmp_path / ("items.csv" if items else "votes.csv"),
            votes=tmp_path / "votes.csv",
            **options,
        )

    return read


def cast(data):
    """Each vote's row, voter and answer, and how often it was cast."""
    votes, tally = data.votes, data.votes.tally.tocoo()
    names = np.array(data.classes)
    return {
        (int(row), votes.names[votes.voters[at]], "|".join(names[votes.answers[at]])): times
        for row, at, times in zip(tally.row, tally.col, tally.data, strict=True)
    }


EXPECTED = {(int(item) - 1, voter, label): 1 for item, voter, label in CAST}


@pytest.mark.parametrize(
    "votes",
    [
        LONG,
        LONG.replace("id,voter,label", "task,worker,answer"),
        LONG.replace("id,voter,label", "photo,who,what"),
        LONG.replace("00", ""),  # As a spreadsheet saves the ids.
        LONG.replace(",", ";"),
        LONG.replace("003,ann,cat|lynx", "003,ann,cat\n003,ann,lynx\n003,ann,lynx\n004,bob,?"),
        "vote_id,Worker ID,Item ID,label,at\n"
        + "".join(f"{n},{v},{i},{x},9:0{n}\n" for n, (i, v, x) in enumerate(CAST)),
        "id,ann,bob\n002,fox,lynx\n001,cat,cat\n003,cat or lynx,\n",
        LONG.replace("voter", "observer"),
        LONG.replace("voter", "initials"),
        "id,category,person\n" + "".join(f"{i},{x},{v}\n" for i, v, x in CAST),
        "voter,photo,label\n" + "".join(f"{v},{i},{x}\n" for i, v, x in CAST),
        "id,photo_id,voter,label\n"
        + "".join(f"{n + 1},{i},{v},{x}\n" for n, (i, v, x) in enumerate(CAST)),
        "id,ann,bob,majority,truth,Notes\n"
        "002,fox,lynx,fox,fox,a fox?\n001,cat,cat,cat,cat,\n003,cat or lynx,#N/A,,cat,blurred\n",
        "ann,bob\ncat,cat\nfox,lynx\ncat|lynx,NA\n?,\n",
    ],
)
def test_votes_with_voters(read, votes):
    data = read(votes)
    assert cast(data) == EXPECTED
    assert data.candidates.tolist() == [[1, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 1]]
    assert data.num_features == 1
    assert not data.has_labels


@pytest.mark.parametrize(
    "votes",
    [
        "id,label\n001,cat\n001,cat\n001,cat\n001,fox\n002,fox\n002,fox\n002,fox\n002,fox\n",
        "id,label,count\n001,cat,3\n001,fox,1\n002,fox,4\n",
        "id,category,frequency\n001,cat,3\n001,fox,1\n002,fox,4\n",
        "id,label,share\n001,cat,0.75\n001,fox,0.25\n002,fox,1\n",
        'id,votes\n001,"cat,cat,fox,cat"\n002,fox|fox|fox|fox\n',
        "id,cat,fox,Total\n001,0.75,0.25,1\n002,0,1,1\n",
        "id,cat,fox,votes\n001,0.75,0.25,4\n002,0,1,4\n",
        "id,cat,fox\n001,0.75,0.25\n002,0,1\n",
        "id;cat;fox\n001;0,75;0,25\n002;;1\n",
        "id,cat,fox\n001,75%,25%\n002,0%,100%\n",
    ],
)
def test_votes_without_voters(read, votes):
    assert cast(read(votes)) == {(0, "", "cat"): 3, (0, "", "fox"): 1, (1, "", "fox"): 4}


def test_classes_may_be_named_like_totals_and_remarks(read):
    data = read("id,gold,comment,share,n\n001,.5,.5,0,0\n002,0,0,.5,.5\n")
    assert data.classes == ("comment", "gold", "n", "share")


def test_as_many_votes_as_items_are_still_matched_by_id(read):
    data = read("photo,voter,label\n4,ann,cat\n1,ann,fox\n1,bob,fox\n2,ann,cat\n")
    assert data.votes.shares[:, 0].tolist() == [0, 1, 0.5, 1]


def test_a_voters_own_column_may_be_called_expert(read):
    assert read("id,expert,pupil\n1,cat,fox\n2,fox,fox\n3,cat,cat\n").votes.names == (
        "expert",
        "pupil",
    )


def test_minus_one_may_be_a_class(read):
    votes = "id,rater_1,rater_2\n1,1,-1\n2,-1,-1\n"
    assert read(votes).votes.shares[:2, 0].tolist() == [0.5, 1]
    with pytest.raises(InputError, match="agree on -1"):
        read(votes + "3,0,0\n")
    assert read(votes + "3,0,0\n", classes="0,1").candidates[1].all()
    assert read(votes + "3,0,0\n", classes="1,0,-1").votes.shares[1].tolist() == [0, 0, 1]


def test_votes_at_levels_of_a_taxonomy(read):
    tree = pd.DataFrame({"family": ["cats", "cats", "dogs"], "kind": ["cat", "lynx", "fox"]})
    data = read("id,ann,bob\n1,cat,cats\n2,fox,dogs\n", taxonomy=tree)
    assert data.votes.shares[:2].tolist() == [[0.75, 0, 0.25], [0, 1, 0]]
    data = read("id,Cats,Fox\n1,3,1\n2,0,1\n", taxonomy=tree)
    assert cast(data)[0, "", "cat|lynx"] == 3


def test_counts_beside_features_that_only_an_items_first_line_has(read):
    data = read("id,size,label,count\n1,1.5,cat,3\n1,,fox,1\n2,2.5,fox,4\n", None)
    assert cast(data) == {(0, "", "cat"): 3, (0, "", "fox"): 1, (1, "", "fox"): 4}
    assert data.features.tolist() == [[1.5], [2.5]]


def test_whole_numbers_are_told_apart_by_agreement(read):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=60)
    picks = np.where(random.random((60, 3)) < 0.7, truth[:, None], random.integers(3, size=(60, 3)))
    counts = random.poisson(0.3 + 5 * np.eye(3)[truth]) + np.eye(3, dtype=int)[truth]
    items = pd.DataFrame(random.random((60, 2)), columns=["size", "mass"]).to_csv()

    by_voter = read(pd.DataFrame(picks, columns=["ann", "bob", "cy"]).to_csv(), items)
    assert by_voter.votes.names == ("ann", "bob", "cy")
    assert np.allclose(by_voter.votes.shares, np.eye(3)[picks].mean(axis=1))
    by_class = read(pd.DataFrame(counts, columns=["cat", "fox", "lynx"]).to_csv(), items)
    assert np.allclose(by_class.votes.shares, counts / counts.sum(axis=1, keepdims=True))


def test_a_few_whole_numbers_need_the_classes(read):
    votes = "id,ann,bob\n001,1,2\n002,2,2\n"
    with pytest.raises(InputError, match="For counts, pass classes=.'ann', 'bob'. and for voters"):
        read(votes)
    assert read(votes, classes="1,2").votes.shares[0].tolist() == [0.5, 0.5]
    assert np.allclose(read(votes, classes="ann,bob").votes.shares[0], [1 / 3, 2 / 3])


@pytest.mark.parametrize("key", ["task_id", None])
def test_a_table_that_repeats_each_item(read, key):
    rows = [(item, voter, int(item) + 0.5, label) for item, voter, label in CAST]
    table = pd.DataFrame(rows, columns=["task_id", "worker_id", "size", "label"])
    table = table.assign(seconds=range(5)) if key else table.drop(columns="task_id")
    data = read(table.to_csv(index=False), None)
    assert cast(data) == EXPECTED
    assert data.features.tolist() == [[1.5], [2.5], [3.5]]


def test_a_column_for_each_voter_beside_the_features(read):
    table = "id,size,rater_a,rater_b,truth\n1,1.5,0,0,0\n2,2.5,1,0,1\n3,3.5,1,,1\n"
    data = read(table, None)
    assert data.votes.shares.tolist() == [[1, 0], [0.5, 0.5], [0, 1]]
    assert (data.num_features, data.labels.tolist()) == (1, [0, 1, 1])


def export(question="animal"):
    tasks = []
    for item in ("001", "002", "003", "004"):
        annotations = [
            {
                "completed_by": {"id": 7, "email": voter},
                "was_cancelled": False,
                "result": [
                    {"from_name": question, "type": "choices", "value": {"choices": x.split("|")}},
                    {"from_name": "remark", "type": "textarea", "value": {"text": ["hm"]}},
                ],
            }
            for own, voter, x in CAST
            if own == item
        ]
        skipped = {"result": [{"value": {"choices": ["fox"]}}], "was_cancelled": True}
        tasks.append(
            {
                "id": 900 - int(item),
                "data": {"id": item, "size": int(item) + 0.5},
                "annotations": [*annotations, skipped | {"completed_by": 3}],
                "predictions": [{"result": [{"value": {"choices": ["dog"]}}]}],
                "total_annotations": len(annotations),
            }
        )
    return tasks


@pytest.mark.parametrize("sets", [["a|b", "b", "c|a"], [["a", "b"], ["b"], ["c", "a"]]])
def test_candidate_sets_under_label_studios_names_are_no_export(sets, tmp_path):
    path = tmp_path / "sets.json"
    rows = [{"data": {"size": at + 0.5}, "annotations": each} for at, each in enumerate(sets)]
    path.write_text(json.dumps(rows))
    data = load_data(path, candidates="annotations")
    assert data.votes is None
    assert data.candidates.tolist() == [[1, 1, 0], [0, 1, 0], [1, 0, 1]]


def test_label_studios_export(read, tmp_path):
    path = tmp_path / "export.json"
    path.write_text(json.dumps(export(), indent=1))
    data = load_data(path)
    assert (cast(data), data.features.ravel().tolist()) == (EXPECTED, [1.5, 2.5, 3.5, 4.5])
    assert cast(read(json.dumps(export()[::-1]))) == EXPECTED

    path.write_text(json.dumps(export()[:2] + export("mood")[2:]))
    with pytest.raises(InputError, match="answers to 'animal', 'mood'. Name one"):
        load_data(path)
    assert len(cast(load_data(path, candidates="animal"))) == 4


def test_tasks_without_ids_are_matched_by_content(read):
    tasks = [task | {"id": 4 - at} for at, task in enumerate(export())]
    for task in tasks:
        del task["data"]["id"]
    data = read(json.dumps(tasks))
    assert (cast(data), data.num_features) == (EXPECTED, 1)


def test_tasks_without_annotations_are_predicted(tmp_path):
    (tmp_path / "export.json").write_text(json.dumps(export()))
    (tmp_path / "new.json").write_text(json.dumps([{"data": {"size": 9.5}}]))
    source = loading.read(tmp_path / "export.json")
    rows = loading.read_for_prediction(tmp_path / "new.json", source.layout, source.data.classes)
    assert rows.features.tolist() == [[9.5]]


@pytest.mark.parametrize(
    ("votes", "items", "message"),
    [
        ("id,ann,bob,label\n1,a,b,a\n2,b,b,b\n", ITEMS, "may be in 'label', or in 'ann', 'bob'"),
        ("id,item_id,voter,label\n1,1,a,x\n2,1,b,y\n", ITEMS, "'id', 'item_id' could name"),
        (LONG + "009,ann,cat\n", ITEMS, r"votes.csv: On line 7, column 'id', '009' is no item"),
        (LONG, ITEMS + "002,9\n", r"id '002' twice, on line 3 and on line 6"),
        ("id,ann,bob\n001,cat,fox\n001,fox,cat\n", ITEMS, "line 3.* repeats the id on line 2"),
        (LONG.partition("\n")[2], ITEMS, "looks like a vote"),
        (LONG, "size\n1\n2\n", "no id column"),
        ("id,voter,label\n001,ann,?\n", ITEMS, "no class"),
        (
            "id,size,voter,label\n1,2,a,x\n1,3,b,y\n2,4,a,x\n2,4,b,x\n",
            None,
            "'3' is not what line 2",
        ),
    ],
)
def test_refusals(read, votes, items, message):
    with pytest.raises(InputError, match=message) as caught:
        read(votes, items)
    assert str(caught.value).count(".csv:") == 1


def test_arrays_take_votes_by_row_number(tmp_path):
    np.savez(tmp_path / "rows.npz", features=np.arange(8.0).reshape(4, 2))
    votes = pd.DataFrame([(int(i) - 1, v, x) for i, v, x in CAST], columns=["id", "voter", "label"])
    assert cast(load_data(tmp_path / "rows.npz", votes=votes)) == EXPECTED
    with pytest.raises(InputError, match="counted from 0"):
        load_data(tmp_path / "rows.npz", votes=votes.assign(id=votes.id + 1))
    votes = pd.concat([votes.assign(id=votes.id + 1), pd.DataFrame({"id": [0]})], ignore_index=True)
    assert load_data(tmp_path / "rows.npz", votes=votes).candidates.sum(1).tolist() == [3, 1, 2, 2]

    np.savez(tmp_path / "rows.npz", features=np.eye(3, 5), counts=[[3, 1], [0, 2], [1, 1]])
    assert load_data(tmp_path / "rows.npz").votes.shares[0].tolist() == [0.75, 0.25]
