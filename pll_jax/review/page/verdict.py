"""How good the model is, against always answering the majority class."""

from collections.abc import Iterator
from typing import NamedTuple

from pll_jax.io.messages import counted
from pll_jax.review.figures import Figure
from pll_jax.review.page.blocks import element, group, note, percent
from pll_jax.review.page.subject import Subject, best_supported
from pll_jax.review.trust import Trust


class Measure(NamedTuple):
    name: str
    figure: Figure
    claim: str = ""  # What it says of new rows, with a place for its value.
    caveat: str = ""


def measures(trust: Trust) -> list[Measure]:
    """Those about new rows, the most telling first."""
    right = "The model is right on {} of "
    may_err = ", and their one candidate may be wrong" * trust.doubts_sets
    return [
        Measure("Accuracy on the test split", trust.test, right + "the test rows."),
        Measure(
            "Accuracy on the random sample",
            trust.sampled.from_features,
            right + "a checked random sample.",
            "It was drawn from the rows whose label is in doubt.",
        ),
        Measure(
            "Accuracy on checked rows",
            trust.checked.from_features,
            right + "the checked rows.",
            "That speaks for the table if those rows are typical of it.",
        ),
        Measure(
            "Accuracy on rows with one candidate",
            trust.one_candidate,
            right + "the rows with one candidate.",
            f"Such rows may be easier than the rest{may_err}.",
        ),
        Measure(
            "Answers among the candidates",
            trust.covering,
            "The model names one of the candidates in {} of rows.",
            "That is the covering rate. Accuracy is not known, and may be "
            + ("higher or far lower." if trust.doubts_sets else "far lower."),
        ),
    ]


def headline(trust: Trust) -> Measure:
    options = measures(trust)
    return best_supported(options, [each.figure.model.rows for each in options])


def section(subject: Subject) -> Iterator[str]:
    trust = subject.trust
    yield _statement(headline(trust))
    ambiguous = "" if trust.doubts_sets else "ambiguous "
    resolved = [
        Measure("Accuracy on the random sample", trust.sampled.within_sets),
        Measure(f"Accuracy on {ambiguous}checked rows", trust.checked.within_sets),
    ]
    kinds = {
        "New rows, from their features alone": measures(trust),
        "Rows of this table, with their candidates to help": resolved,
    }
    gauges = []
    for title, options in kinds.items():
        if shown := [_gauge(each) for each in options if each.figure.model.rows]:
            gauges += [element("h3", title), *shown]
    if gauges:
        yield from gauges
        yield note(
            "Blue is the model, and the thin line its 95% interval. The orange mark is what "
            "always answering the majority class would score."
        )


def _statement(lead: Measure) -> str:
    model, majority = lead.figure
    if not model.rows:
        claim = "How good the model is cannot be measured yet."
        detail = "No held-out row has a true label, or candidates that rule out a class."
    else:
        low, high = map(percent, model.interval())
        claim = lead.claim.format(percent(model.hits / model.rows))
        verdict = "clearly" if lead.figure.shows_skill else "not clearly"
        detail = (
            f"Always answering the majority class scores {percent(majority.hits / model.rows)}, "
            f"so the model is {verdict} better. It was tried on {counted(model.rows, 'row')} that "
            f"it had not seen; the 95% interval is {low} to {high}. {lead.caveat}"
        )
    style = "verdict" if lead.figure.shows_skill else "verdict weak"
    return group("div", [element("p", claim, "claim"), element("p", detail)], style)


def _gauge(measure: Measure) -> str:
    model, majority = measure.figure
    value, rule, (low, high) = model.hits / model.rows, majority.hits / model.rows, model.interval()
    track = [
        f'<span class="fill" style="width:{value:.1%}"></span>',
        f'<span class="interval" style="left:{low:.1%};width:{high - low:.1%}"></span>',
        f'<span class="rule" style="left:{rule:.1%}"></span>',
    ]
    counts = element("small", f"{model.hits:,} of {model.rows:,}; majority class {percent(rule)}")
    parts = [
        group("div", [element("span", measure.name), counts]),
        group("div", track, "track"),
        element("b", percent(value)),
    ]
    return group("div", parts, "gauge")
