import io

import matplotlib
import pytest

from pll_jax import PLLWarning
from pll_jax.reporting import drawing
from pll_jax.reporting.charts import charts
from pll_jax.reporting.standings import RankDiagram
from tests.reporting.made_up import BETTER, GOOD, WORSE, failed, row


def test_flip_rates_are_sorted_and_generators_kept_apart():
    flips = {
        "controlled:p=0.7,r=1": WORSE,
        "controlled:p=0.1,r=1": GOOD,
        "controlled:p=0.3,r=2": BETTER,
        "pair:0.2": BETTER,
        "uniform": BETTER,
        None: BETTER,
    }
    (chart,) = charts([row("a", scores, flip=flip) for flip, scores in flips.items()])
    (series,) = chart.panels[0].series
    assert (chart.name, series.x) == ("flip-controlled,r=1", [0.1, 0.7])
    assert series.y == pytest.approx([0.83, 0.73])


def test_each_varied_setting_gets_a_figure_with_the_others_as_series():
    points = [{"mu": mu, "hidden": hidden} for mu in (10.0, 0.1) for hidden in ([8], [8, 8])]
    by_mu, by_hidden = charts([row("a", GOOD, vary=point) for point in points] + [failed("b")])
    assert [(series.label, series.x) for series in by_mu.panels[0].series] == [
        ("a (hidden=8)", [0.1, 10]),
        ("a (hidden=8x8)", [0.1, 10]),
    ]
    assert by_hidden.panels[0].series[0].x == ["8", "8x8"]
    assert drawing.figure(by_mu).axes[0].get_xscale() == "log"
    assert list(drawing.figure(by_hidden).axes[0].lines[0].get_ydata()) == pytest.approx([83, 83])


def test_curves_come_from_the_histories():
    history = {"covering_rate": [0.1, 0.5], "loss": [2.0, None], "change": [1.0]}
    learning, convergence = charts([row("a", GOOD, labelled=False, history=history)])
    assert (learning.name, convergence.name) == ("learning", "convergence-loss")
    assert "bounds accuracy" in drawing.figure(learning).axes[0].get_ylabel()
    assert drawing.figure(convergence).axes[0].lines[0].get_ydata()[0] == 2


def test_names_are_drawn_as_they_are_written():
    name = r"_a$\oops$"  # A legend would drop it, and mathtext would choke on it.
    (chart,) = charts([row(name, GOOD, "$b^$", history={"loss": [2, 1]})])
    with matplotlib.rc_context(drawing._STYLE | {"svg.fonttype": "none"}):
        drawing.figure(chart).savefig(svg := io.StringIO(), format="svg")
    assert f">{name}<" in svg.getvalue()
    assert ">$b^$<" in svg.getvalue()


def test_letters_that_the_font_lacks_give_one_warning():
    (chart,) = charts([row("方法", GOOD, history={"loss": [2, 1]})])
    with pytest.warns(PLLWarning, match="font.family") as caught:
        drawing.draw(chart, "png", dpi=30)
    assert len(caught) == 1


def test_the_rank_diagram_joins_the_largest_groups_within_the_critical_difference():
    ranks = {"a": 1.2, "b": 2.0, "c": 2.4, "d": 3.4, "e": 5.0}
    lines = drawing.rank_figure(RankDiagram("ranks", "", ranks, 1.5)).axes[0].lines
    bars = [list(line.get_xdata()) for line in lines if line.get_linewidth() > 1]
    assert bars == [[1.2, 2.4], [2.0, 3.4]]
