import pytest

from pll_jax import InputError
from pll_jax.reporting.sections import sections
from pll_jax.reporting.tables import tables
from tests.reporting.made_up import BETTER, GOOD, LEVEL, WORSE, failed, row


def made(rows, against=None, test=None):
    return [table for section in sections(rows, against, test) for table in tables(section)]


def lines(table):
    return {
        first.text: [cell.text + (cell.mark or "") for cell in rest] for first, *rest in table.body
    }


THREE_SETS = [
    *(row("ours", GOOD, dataset) for dataset in "abc"),
    row("rival", WORSE, "a"),
    row("rival", LEVEL, "b"),
    row("rival", BETTER, "c"),
    *(row("weak", [score - 0.1 for score in WORSE], dataset) for dataset in "abc"),
]


def test_marks_counts_and_ranks():
    scores, standings, p_values = made(THREE_SETS)
    assert scores.header == ["method", "a", "b", "c"]
    assert lines(scores)["ours"] == ["83.00 ± 2.58"] * 3
    assert lines(scores)["rival"] == ["73.00 ± 2.45●", "82.50 ± 2.65", "93.00 ± 2.45○"]
    assert [cell.bold for cell in scores.body[0][1:]] == [True, True, False]
    assert "● ours is better, ○ worse (paired t-test at 5%)" in scores.caption
    assert lines(standings) == {
        "ours": ["linear", "1.33", "-", "-"],
        "rival": ["linear", "1.67", "1/1/1", "1.0"],
        "weak": ["linear", "3.00", "3/0/0", "0.50"],  # Twice 2 / 2**3.
    }
    # The statistic is 14 / 3, with two degrees of freedom: p = exp(-7 / 3).
    assert "Friedman's test finds no difference in rank (p = 0.097)" in standings.caption
    assert lines(p_values)["rival"] == ["0.00015●", "0.70", "0.00015○"]  # t = 24.5 and 0.42.


def test_wilcoxons_test_is_corrected_for_the_methods_on_each_problem():
    scores = [0.5 + split / 100 for split in range(7)]
    rows = [row("ours", scores), *(row(name, [x * 0.9 for x in scores]) for name in "abcd")]
    assert lines(made(rows[:4], test="wilcoxon")[-1])["a"] == ["0.047●"]  # Thrice 2 / 2**7.
    assert lines(made(rows, test="wilcoxon")[-1])["a"] == ["0.062"]


def test_against_and_test_default_to_those_of_compare():
    close = [0.79, 0.80, 0.81, 0.82]  # p = 0.03 when paired, 0.07 when corrected.
    rows = [row("a", close), row("b", GOOD, against="b", test="corrected")]
    stored, paired = made(rows)[0], made(rows, test="paired")[0]
    assert "b is better, ○ worse (corrected resampled t-test" in stored.caption
    assert (stored.body[0][1].mark, paired.body[0][1].mark) == ("", "●")
    assert made(rows, "a", "paired")[0].body[1][1].mark == "○"


@pytest.mark.parametrize(
    ("options", "message"), [({"against": "our"}, "mean 'ours'"), ({"test": "z"}, "corrected")]
)
def test_an_unknown_choice_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        made(THREE_SETS, **options)


def test_rows_of_other_splits_are_neither_tested_nor_ranked():
    (scores,) = made([row("ours", GOOD), row("rival", WORSE[:3], pairing="other", seeds=[0, 1])])
    assert scores.body[1][1].mark == ""
    assert "1 to 2 seeds" in scores.caption
    assert scores.notes == [
        "For rival on lost: not tested, as ours saw other data, splits or seeds."
    ]


def test_protocols_and_selection_rules_never_share_a_table():
    rows = [row("a", GOOD), row("a", WORSE, protocol="half10"), row("b", LEVEL, select="accuracy")]
    found = made(rows, "a")
    assert [len(table.body) for table in found] == [1, 1, 1]
    assert "50/50" in found[1].caption
    assert "a was not run here" in found[2].notes[0]


def test_a_failure_ranks_last_and_an_absence_is_left_out_of_the_ranks():
    scores, standings = made([failed("bad", "a"), row("ours", GOOD, "a"), row("ours", GOOD, "b")])
    assert lines(scores)["bad"] == ["failed", "not run"]
    assert scores.notes == ["For bad on a: no result. Every run diverged."]
    assert lines(standings) == {"bad": ["linear", "2.00"], "ours": ["linear", "1.00"]}
    assert "the 1 of 2 problems" in standings.caption


def test_covering_rates_get_a_table_of_their_own():
    rows = [row("a", GOOD), row("a", BETTER, "mine", labelled=False)]
    accuracy, covering = made(rows)
    assert (accuracy.header, covering.header) == (["method", "lost"], ["method", "mine"])
    assert "upper bound" in covering.caption


def test_one_score_has_no_deviation_and_no_test():
    scores, _ = made([row("a", [0.9], protocol="test"), row("b", [0.5], protocol="test")])
    assert lines(scores) == {"a": ["90.00"], "b": ["50.00"]}
    assert "needs at least two seeds" in scores.caption


@pytest.mark.parametrize(("methods", "sets"), [(2, 40), (35, 7), (7, 9)])
def test_a_large_study_is_cut_to_page_size_and_loses_no_cell(methods, sets):
    rows = [row(f"m{m}", [m / 100 + s / 1e4], f"s{s}") for m in range(methods) for s in range(sets)]
    cells = {}
    for table in made(rows):
        assert len(table.header) <= 7
        assert len(table.body) <= 32
        for name, texts in lines(table).items() if "percent" in table.caption else ():
            cells |= {
                min(name, h) + max(name, h): t for h, t in zip(table.header[1:], texts, strict=True)
            }
    assert cells == {f"m{m}s{s}": f"{m}.{s:02}" for m in range(methods) for s in range(sets)}


def test_against_must_name_one_row():
    rows = [row("a", GOOD, vary={"k": k}) for k in (1, 2)] + [row("b", GOOD, vary={"k": 1})]
    with pytest.raises(InputError, match=r"'a \(k=1\)', 'a \(k=2\)'"):
        sections(rows, "a", None)
    assert sections(rows, "a (k=2)", None)[0].against == "a (k=2)"
    assert sections(rows, "b", None)[0].against == "b (k=1)"
    assert sections([*rows, row("a", GOOD)], "a", None)[0].against == "a"
