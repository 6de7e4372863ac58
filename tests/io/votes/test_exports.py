"""The same votes, as labelling tools export them."""

import json

import numpy as np
import pandas as pd
import pytest

from pll_jax import InputError
from tests.io.helpers import new_features, quietly

NAMES, VOTERS = np.array(["cat", "fox", "lynx"]), ["ann", "bob", "cy"]
PICKS = NAMES[(np.arange(12)[:, None] + (np.arange(36).reshape(12, 3) % 5 == 0)) % 3]
ITEMS = pd.DataFrame({"id": np.arange(12) + 1, "mass": np.arange(12) % 7 / 4, "size": [3, 4] * 6})
LONG = ITEMS.loc[ITEMS.index.repeat(3)].reset_index(drop=True)
WHO, WHAT, LINES = VOTERS * 12, PICKS.ravel(), np.arange(36)
BOXES = {f"Answer.{name}.on": name == WHAT for name in NAMES}


def assert_the_votes(source):
    votes = source.data.votes
    assert (source.data.classes, votes.names) == (tuple(NAMES), tuple(VOTERS))
    for number in range(3):
        own = votes.of_ballots(votes.voters == number)
        assert np.array_equal(own.tally @ own.answers, PICKS[:, [number]] == NAMES)
    np.testing.assert_array_equal(source.data.features, ITEMS[["mass", "size"]])


def per_item(cell):
    return [cell(row) for row in PICKS.tolist()]


def records(row, voter="user_id", label="value"):
    void = {voter: "dee", label: "dog", "status": "discarded"}
    return [*({voter: who, label: what} for who, what in zip(VOTERS, row, strict=True)), void]


def turk(**others):
    own = {"HITId": LONG.id, "Title": "Name it", "MaxAssignments": 3, "AssignmentId": LINES}
    uploaded = {"Input.mass": LONG.mass, "Input.size": LONG["size"]}
    return pd.DataFrame(own | {"WorkerId": WHO} | uploaded | {"Answer.kind": WHAT} | others)


TABLES = {
    "Mechanical Turk": pd.concat(
        [turk(AssignmentStatus="Approved"), turk(AssignmentStatus="Rejected", WorkerId="dee")[:5]],
        ignore_index=True,
    ),
    "Toloka": pd.DataFrame(
        {
            "INPUT:id": LONG.id,
            "INPUT:mass": LONG.mass,
            "INPUT:size": LONG["size"],
            "OUTPUT:result": WHAT,
            "ASSIGNMENT:task_suite_id": LINES // 12 + 1,
            "ASSIGNMENT:assignment_id": [f"page{x // 12}{x % 3}" for x in LINES],
            "ASSIGNMENT:worker_id": WHO,
        }
    ),
    "Label Studio's JSON-MIN": LONG.assign(
        choice=WHAT, annotator=WHO, annotation_id=LINES + 1, created_at="2024-01-31", lead_time=3.5
    ),
    "Label Studio's CSV": LONG.assign(
        agreement=LONG.id * 8.0, annotation_id=LINES + 1, annotator=WHO, lead_time=3.5, animal=WHAT
    ),
    "a batch in capitals": turk().rename(columns=lambda x: x if "Input" in x else x.upper()),
    "a form's boxes": turk(**BOXES).drop(columns="Answer.kind"),
    "a form's JSON": turk(
        **{"Answer.kind": [[{"animal": {x: x == what for x in NAMES.tolist()}}] for what in WHAT]}
    ),
    "Argilla's old records": ITEMS.assign(
        label=per_item(records), **{"label-suggestion": "cat", "label-suggestion-metadata": "{}"}
    ),
    "lists as NumPy prints them": ITEMS.assign(
        **{"kind.responses": [*map(str, PICKS)], "kind.responses.users": str(np.array(VOTERS))},
        status="completed",
        inserted_at="2024-01-31",
    ),
    "a record of lists": ITEMS.assign(label=per_item(lambda x: {"user_id": VOTERS, "value": x})),
    "records": ITEMS.assign(label=per_item(records)),
    "printed records": ITEMS.assign(votes=per_item(lambda x: repr(records(x, "rater", "answer")))),
    "Argilla's records": ITEMS.rename(
        columns={"mass": "fields.mass", "size": "fields.size"}
    ).assign(
        **{"responses.kind": per_item(records), "suggestions.kind.value": "cat", "status": "done"}
    ),
    "Argilla's lists": ITEMS.assign(
        **{"kind.responses": per_item(list), "kind.responses.users": [VOTERS] * 12},
        **{"kind.responses.status": [["submitted"] * 3] * 12, "kind.suggestion.score": 0.5},
    ),
}


@pytest.mark.parametrize("tool", TABLES)
def test_an_export_is_the_data_or_its_votes(tool):
    table = TABLES[tool]
    source = quietly(table, votes=table)
    assert_the_votes(source)
    assert_the_votes(quietly(ITEMS, votes=table[::-1].reset_index(drop=True)))
    np.testing.assert_array_equal(new_features(ITEMS, source), source.data.features)


@pytest.mark.parametrize("tool", TABLES)
def test_an_export_needs_no_flag(tool):
    assert_the_votes(quietly(TABLES[tool]))


def test_the_items_column_is_the_one_that_holds_the_ids():
    answers = [json.dumps([{"task": "T0", "value": [{"choice": what}]}]) for what in WHAT]
    zooniverse = {"classification_id": LINES % 12 + 1, "user_name": WHO, "user_id": [1, "", 3] * 12}
    zooniverse |= {"workflow_id": 1, "expert": "", "annotations": answers, "subject_ids": LONG.id}
    assert_the_votes(quietly(ITEMS, votes=pd.DataFrame(zooniverse)))
    media = ITEMS.rename(columns={"id": "mediaID"}).assign(deploymentID=[1, 2] * 6)
    camtrap = {"observationID": LINES, "deploymentID": 2 - LONG.id % 2, "mediaID": LONG.id}
    camtrap |= {"scientificName": WHAT, "count": LINES % 4, "classifiedBy": WHO}
    assert_the_votes(quietly(media, votes=pd.DataFrame(camtrap)))


def test_a_flag_names_a_column_by_its_words():
    assert_the_votes(quietly(turk(), id="hit_id", voter="worker id", candidates="kind"))


@pytest.mark.parametrize(
    "answer",
    [
        lambda what: {"answers": {"HOWMANY": "1"}, "choice": what},
        lambda what: {"option": True, "value": "0a1b2c3d", "label": what},
    ],
)
def test_a_subject_is_known_by_the_file_in_its_record(answer):
    votes = {
        "user_name": WHO,
        "annotations": [[{"task": "T0", "value": [answer(x)]}] for x in WHAT],
    }
    votes["subject_data"] = [json.dumps({700 + n: {"Filename": f"{n}a.JPG"}}) for n in LONG.id]
    photos = ITEMS.assign(photo=[f"pics/{n}a.JPG" for n in ITEMS.id])
    assert_the_votes(quietly(photos, votes=pd.DataFrame(votes).assign(subject_ids=LONG.id + 700)))


def test_a_camera_trap_may_have_seen_nothing():
    seen = {"mediaID": ["a", "b", "c", "c", ""], "classifiedBy": "ann", "observationLevel": "media"}
    seen |= {"observationType": ["animal", "blank", "animal", "unclassified", "animal"]}
    seen |= {"scientificName": ["Sus scrofa", "", "Meles meles", "", "Sus scrofa"]}
    media = pd.DataFrame({"mediaID": [*"abc"], "x": [1.5, 2, 3]})
    data = quietly(media, votes=pd.DataFrame(seen)).data
    assert data.classes == ("Meles meles", "Sus scrofa", "blank")
    assert data.candidates.tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]


def test_a_measurement_that_serves_for_the_join_stays_a_feature():
    items = ITEMS.assign(mass=ITEMS.id + 0.5)
    votes = pd.DataFrame({"mass": LONG.id + 0.5, "voter": WHO, "label": WHAT})
    assert quietly(items, votes=votes).layout.feature_names == ["mass", "size"]


def test_two_columns_of_ids_that_differ_only_in_the_middle_are_not_taken_for_one():
    items, ids = pd.DataFrame({"id": range(60), "x": np.arange(60) / 7}), [*range(60)]
    other = [*ids[:29], 30, 29, *ids[31:]]
    votes = pd.DataFrame({"a_id": other, "b_id": ids, "voter": "p", "label": ["cat", "fox"] * 30})
    with pytest.raises(InputError, match="'a_id', 'b_id' could name the item"):
        quietly(items, votes=votes)


def test_each_role_has_a_flag():
    votes = pd.DataFrame({"a_id": 13 - LONG.id, "b_id": LONG.id, "wer": WHO, "was": WHAT, "x": 2})
    with pytest.raises(InputError, match="'a_id', 'b_id' could name the item. Choose with item="):
        quietly(ITEMS, votes=votes)
    assert_the_votes(quietly(ITEMS, votes=votes, item="b_id", voter="wer", candidates="was"))
    data = quietly(ITEMS, votes=votes, item="b_id", voter="none", candidates="was", count="x").data
    assert (data.votes.names, data.votes.tally.sum()) == (("",), 72)


def tasks(data):
    """Label Studio has numbered them from the last item to the first."""

    def annotation(who, what):
        result = {"from_name": "kind", "value": {"choices": [what]}}
        return {"id": 7, "task": 1, "completed_by": who, "result": [result]}

    rows = zip(data.to_dict("records"), PICKS.tolist(), strict=True)
    return [
        {"id": 12 - at, "data": own, "annotations": [*map(annotation, VOTERS, picks)]}
        for at, (own, picks) in enumerate(rows)
    ]


@pytest.mark.parametrize(
    ("own", "theirs"),
    [
        ("pics/leaf {}.jpg", "/data/upload/1/0a1b2c3d-leaf_{}.jpg"),
        ("calls/{}.wav", "/data/upload/1/0a1b2c3d-{}.wav"),
        ("leaf {}.jpg", "https://bucket.example/leaf%20{}.jpg?signature=a1"),
        ("leaf{}.jpg", "/data/local-files/?d=pics/leaf{}.jpg"),
        ("A note on leaf {}.", "A note on leaf {}."),
    ],
)
def test_a_file_or_a_text_beats_the_number_of_a_task(write, own, theirs):
    uploads = pd.DataFrame({"body": [*map(theirs.format, range(12))]})
    export = write(json.dumps(tasks(uploads)), "export.json")
    items = ITEMS.assign(thing=[*map(own.format, range(12))])
    assert_the_votes(quietly(items, votes=export, ignore="thing"))


def test_a_join_that_another_column_contradicts_is_refused(write):
    with pytest.raises(InputError, match="record 1, column 'data.size', '3' contradicts"):
        quietly(ITEMS, votes=write(json.dumps(tasks(ITEMS[["size"]])), "export.json"))
    votes = LONG.assign(voter=WHO, label=WHAT)
    with pytest.raises(InputError, match="'mass', '0' contradicts"):
        quietly(ITEMS, votes=votes.assign(id=votes.id.replace({1: 3, 3: 1})))
    assert_the_votes(quietly(ITEMS, votes=votes.assign(size=LINES % 3 + 2)))  # It is a vote's own.


SCORES = [{"old": 0.8, "young": 0.2}, {"young": 1.0}, {"young": 0.6, "old": 0.4}]


@pytest.mark.parametrize(
    "columns",
    [
        {"label": [*map(json.dumps, SCORES)]},
        {"label": [*map(repr, SCORES[:1]), "young", repr(SCORES[2])]},
        {"label": [[{"label": x, "score": y} for x, y in each.items()] for each in SCORES]},
        {"labels": [[*each] for each in SCORES], "scores": [[*each.values()] for each in SCORES]},
        {"label": [{"sequence": "a", "labels": [*x], "scores": [*x.values()]} for x in SCORES]},
        {"label": [f"```json\n{json.dumps(each)}\n```" for each in SCORES]},
        {"label": ["old: 0.8, young: 0.2", "young=100%; old=0%", "young:0.6|old:0.4"]},
        {"label.old": [0.8, None, 0.4], "label.young": [0.2, 1, 0.6]},
    ],
)
def test_scores_are_shares_of_votes(columns):
    data = quietly(pd.DataFrame({"x": [1.5, 2, 3]} | columns)).data
    assert (data.classes, data.num_features) == (("old", "young"), 1)
    assert (data.votes.tally @ data.votes.answers).tolist() == [[4, 1], [0, 5], [2, 3]]


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"label": [{"old": -0.1, "young": -2.3}] * 2}, "row 1.*is no count or share"),
        ({"label": [["a", "b"], ["a"]], "users": [["p", "q"]] * 2}, "row 2.*lists one length"),
    ],
)
def test_doubtful_answers_are_refused(columns, words):
    with pytest.raises(InputError, match=words):
        quietly(pd.DataFrame({"x": [1.5, 2]} | columns))
