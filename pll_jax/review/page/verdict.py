"""How good the model is, against always answering the majority class."""

from collections.abc import Iterator

from pll_jax.io.messages import counted
from pll_jax.review.page.blocks import element, group, note, percent
from pll_jax.review.page.subject import Subject
from pll_jax.review.verdict import Measure, headline, measures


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
