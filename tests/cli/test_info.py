import json

import pytest

from tests.cli.tables import CLASSES, TRUTH, run, table, write


def test_json_has_the_counts_of_the_table(tmp_path, capsys):
    result = run(capsys, "info", write(tmp_path / "t.csv", table()), "--json")
    facts = json.loads(result.out)
    assert [facts[key] for key in ("examples", "features", "classes")] == [45, 3, 3]
    assert facts["mean_candidates"] == pytest.approx(75 / 45)
    assert facts["has_labels"] is False
    assert facts["ambiguity_degree"] is facts["error_factor"] is None
    assert facts["set_sizes"] == {"1": 15, "2": 30}
    assert facts["confusions"][0] == {"classes": ["cat", "fox"], "rows": 10}
    assert "Ids: 'id'." in facts["detected"]
    assert "warning" not in result.err


def test_true_labels_give_the_ambiguity_degree_and_its_factor(tmp_path, capsys):
    rows = [row | {"truth": CLASSES[label]} for row, label in zip(table(), TRUTH, strict=True)]
    path = write(tmp_path / "t.csv", rows)
    facts = json.loads(run(capsys, "info", path, "--json").out)
    # Each wrong class joins 5 of a class's 15 rows.
    assert (facts["ambiguity_degree"], facts["error_factor"]) == pytest.approx((1 / 3, 1.5))
    text = run(capsys, "info", path).out
    assert "45 examples, 3 features, 3 classes, 1.67 candidates" in text
    assert "at most 1.50 x" in text
    assert "cat / fox" in text


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (("cat", "fox", "cat or lynx"), "'lynx' is never seen alone, and only ever beside 'cat'"),
        (("cat or lynx", "fox", "cat or lynx"), "'cat', 'lynx' are always together"),
        (("cat", "fox or lynx", "cat or lynx"), "Never seen alone: 'lynx'"),
        (("cat", "fox", "cat or fox or lynx"), "rules out anything: 'lynx'"),
        (("cat or fox", "?", "?"), "nothing to learn"),
    ],
)
def test_warns_of_classes_that_the_labels_cannot_separate(tmp_path, capsys, cells, words):
    rows = [row | {"species": cells[label]} for row, label in zip(table(), TRUTH, strict=True)]
    assert words in run(capsys, "info", write(tmp_path / "t.csv", rows)).err
