"""What `fit` and `disambiguate` say of the model that they trained."""

from collections.abc import Sequence
from typing import Any

from pll_jax.fitted.calibration import KINDS
from pll_jax.fitted.model import Fit
from pll_jax.io.messages import counted, listed, spelt_out
from pll_jax.review.confidence import Acceptance
from pll_jax.review.figures import Figure, Share
from pll_jax.review.trust import Trust
from pll_jax.review.verdict import headline
from pll_jax.review.voters import Voter, by_harm, summary
from pll_jax.tuning.calibrating import LEAST_ROWS

_MOST_VOTERS = 8
_MANY_REPEATS = 0.1  # As a share of the rows.


def as_text(fit: Fit, trust: Trust) -> str:
    """What was chosen, each figure that some rows support, and how to read them."""
    shown = {name: figure for name, figure in _figures(trust).values() if figure.model.rows}
    width = max(map(len, shown), default=0)
    digits = max((len(f"{figure.model.rows:,}") for figure in shown.values()), default=0)
    table = [f"{name:{width}}  {_line(figure, digits)}" for name, figure in shown.items()]
    model = "Model: " + "\n       ".join(fit.chosen)
    parts = (
        [model],
        table,
        _voter_lines(trust.voters),
        calibration_notes(fit, trust),
        _notes(fit, trust),
    )
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def as_json(fit: Fit, trust: Trust) -> dict[str, Any]:
    """What `fit --json` prints; docs/guide.md describes it."""
    figures = {key: figure for key, (_, figure) in _figures(trust).items()}
    accuracies = (figures[f"{kind}_accuracy"] for kind in ("single", "checked", "sample", "test"))
    majority = next((each.majority for each in accuracies if each.majority.rows), Share(0, 0))
    return {
        **{key: _plain(figure.model) for key, figure in figures.items()},
        "majority": _plain(majority),
        "majorities": {key: _plain(figure.majority) for key, figure in figures.items()},
        "model": list(fit.chosen),
        "voters": [voter._asdict() for voter in trust.voters],
        "calibration": fit.model.calibration.kind,
        "accept": trust.acceptance
        and trust.acceptance._asdict() | {"right": _plain(trust.acceptance.right)},
        "notes": _notes(fit, trust),
    }


def calibration_notes(fit: Fit, trust: Trust) -> list[str]:
    """Which kind of calibration the model has, and which labels may be accepted unseen."""
    kind = fit.model.calibration.kind
    notes = [f"Confidence is {KINDS[kind]}."]
    if kind == "none" and trust.covering.model.rows >= LEAST_ROWS:
        notes[0] += " Wrong candidates look like the true label here, so the sets would flatter it."
    if kind != "checked":
        notes.append("A checked random sample would calibrate it with no assumption.")
    return [*notes, _accepting(trust.acceptance)] if trust.acceptance else notes


def _accepting(acceptance: Acceptance) -> str:
    rate, confidence, right, settled = acceptance
    if confidence is None:
        return f"At no confidence does the sample show labels to be {100 * rate:g}% right."
    which = f"those with a confidence of {confidence:.2f} or more" if confidence else "all"
    low, high = right.interval()
    return (
        f"For labels that are {100 * rate:g}% right, accept {which}: that settles {settled:.0%} of "
        f"the table. In the sample, {right.hits:,} of {right.rows:,} such labels were right "
        f"(95% interval {low:.0%} to {high:.0%})."
    )


def _figures(trust: Trust) -> dict[str, tuple[str, Figure]]:
    """Each figure by its key, with its name."""
    within = "disambiguation accuracy"
    bound = "" if trust.doubts_sets else " (an upper bound on accuracy)"
    checked = "checked rows" if trust.doubts_sets else "ambiguous checked rows"
    return {
        "covering_rate": (f"covering rate{bound}", trust.covering),
        "single_accuracy": ("accuracy on rows with one candidate", trust.one_candidate),
        "agreement": ("agreement with unanimous votes", trust.agreement),
        "checked_accuracy": ("accuracy on checked rows", trust.checked.from_features),
        "sample_accuracy": ("accuracy on the random sample", trust.sampled.from_features),
        "test_accuracy": ("accuracy on the data's test split", trust.test),
        "checked_within_sets": (f"{within} on {checked}", trust.checked.within_sets),
        "sample_within_sets": (f"{within} on the random sample", trust.sampled.within_sets),
    }


def _plain(share: Share) -> dict[str, float] | None:
    if not share.rows:
        return None
    low, high = share.interval()
    return {"value": share.hits / share.rows, "low": low, "high": high, "rows": share.rows}


def _line(figure: Figure, digits: int) -> str:
    (hits, rows, _), (low, high) = figure.model, figure.model.interval()
    return (
        f"{hits / rows:6.1%}  {hits:{digits},} of {rows:{digits},}"
        f"  (95% interval {low:.0%} to {high:.0%})"
        f"  majority class {figure.majority.hits / rows:.1%}"
    )


def _voter_lines(voters: Sequence[Voter]) -> list[str]:
    lines = summary(voters)
    if not any(each.name for each in voters):
        return lines
    shown = by_harm(voters)[:_MOST_VOTERS]
    shown = [each for each in voters if each in shown]
    names = [spelt_out(each.name) or "(no name)" for each in shown]
    width = max(map(len, ["voter", *names]))
    lines.append(f"{'voter':{width}}   votes  coverage  overlaps  conflicts  reliability")
    for name, each in zip(names, shown, strict=True):
        reliability = "-" if each.reliability is None else f"{each.reliability:.0%}"
        lines.append(
            f"{name:{width}}  {each.votes:6,}  {each.coverage:8.1%}  {each.overlaps:8.1%}  "
            f"{each.conflicts:9.1%}  {reliability:>11}"
        )
    if len(voters) > _MOST_VOTERS:
        lines.append(f"These may do the most harm. `fit --json` lists all {len(voters):,} voters.")
    return lines


def _notes(fit: Fit, trust: Trust) -> list[str]:
    notes = []
    if not trust.covering.model.rows:
        notes.append(
            "There is no covering rate: it needs held-out rows whose sets exclude a class."
        )
    else:
        notes.append(
            "But for disambiguation, figures are of held-out rows, from their features alone."
        )
    if trust.doubts_sets:
        notes.append("Sets may lack the truth, so accuracy may lie above or below these rates.")
    lead = headline(trust).figure
    if lead.model.rows and not lead.shows_skill:
        notes.append("The model is not clearly better than always answering the majority class.")
    if trust.repeated_rows > _MANY_REPEATS * len(fit.label_distributions):
        notes.append(
            f"{counted(trust.repeated_rows, 'row')} repeat another's features, and were held out "
            "with it. New rows that repeat training rows may be easier."
        )
    if (
        trust.one_candidate.model.rows
        and trust.one_candidate.model.rows < trust.covering.model.rows
    ):
        notes.append("Rows with one candidate may be easier than the rest.")
    if trust.used_truth:
        notes.append(
            "Checked labels were trained on, but never by the model that scored their row."
        )
    if trust.doubtful_rows:
        notes.append(
            f"The accuracies leave out {counted(trust.doubtful_rows, 'row')} picked as doubtful, "
            "which would bias them."
        )
    if trust.unanswered_rows:
        notes.append(
            f"The random sample has no answer in {counted(trust.unanswered_rows, 'row')}. Skipped "
            "rows tend to be the hard ones, so they count as wrong until they are answered."
        )
    checked = (trust.checked.from_features, trust.sampled.from_features, trust.test)
    if not any(figure.model.rows for figure in checked):
        notes.append(
            "To measure accuracy, check a random sample: `pll-jax disambiguate --review N`."
        )
    if trust.never_chosen:
        names = listed(fit.model.classes[each] for each in trust.never_chosen)
        notes.append(f"No training row was given the label {names}.")
    return notes
