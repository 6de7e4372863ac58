"""Labelling rules: `auto` beside majority vote and Snorkel, each with a tuned logistic regression.

python -m benchmarks.rules [SET ...] [--rows N] [--shuffled | --store] [--keep FILE]

It needs PLL_JAX_DATA with the folder `rules`, and the extra `benchmarks`. All sides read the TF-IDF
of words and word pairs, and are scored on the test rows. The baselines leave out the rows on which
no rule fires. With --keep, their figures are added to FILE and not measured again.
"""

import os
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold

import pll_jax
from benchmarks import _figures

DESIGN = ("youtube", "trec", "hwu18", "trec_sets", "agnews_sets", "scicite_sets", "hwu64_sets")
SETS = (*DESIGN, "chemprot")
PENALTIES = {"C": [0.1, 1, 10, 100]}


class Problem(NamedTuple):
    texts: pd.Series  # Of the training rows.
    votes: pd.DataFrame  # A line for each rule that fires: id, voter and label.
    test: pd.DataFrame


def problem(name: str, rows: int | None = None, shuffled: bool = False) -> Problem:
    folder = Path(os.environ["PLL_JAX_DATA"], "rules", name)
    (items,), (rules,) = (folder.glob(f"{stem}.csv*") for stem in ("items", "rules"))
    table = pd.read_csv(items, index_col="id", keep_default_na=False)
    texts = table.text[table.split == "train"].iloc[:rows]
    fired = pd.read_csv(rules, index_col="id", dtype=str).rename(index=int).loc[texts.index]
    votes = fired.set_axis(range(len(texts))).melt(var_name="voter", ignore_index=False).dropna()
    texts = texts.sample(frac=1, random_state=0) if shuffled else texts
    votes = votes.rename(columns={"value": "label"}).reset_index(names="id")
    return Problem(texts.reset_index(drop=True), votes, table[table.split == "test"])


def majority_labels(votes: pd.DataFrame) -> pd.Series:
    """A set gives a vote to each member, and a tie is drawn."""
    single = votes.assign(label=votes.label.str.split("|")).explode("label", ignore_index=True)
    counts = pd.crosstab(single.id, single.label)
    return (counts + np.random.default_rng(0).random(counts.shape) / 2).idxmax(axis=1)


def snorkel_labels(votes: pd.DataFrame) -> pd.Series:
    """Snorkel takes no sets, so each stands for a random member."""
    from snorkel.labeling.model import LabelModel

    random = np.random.default_rng(0)
    numbers, classes = pd.factorize(votes.label.str.split("|").map(random.choice), sort=True)
    matrix = votes.assign(label=numbers).pivot(index="id", columns="voter", values="label")
    cells, model = matrix.fillna(-1).to_numpy(int), LabelModel(len(classes), verbose=False)
    model.fit(cells, n_epochs=500, seed=0, progress_bar=False)
    return pd.Series(classes[model.predict(cells, tie_break_policy="random")], matrix.index)


def baselines(name: str, rows: int | None, shuffled: bool) -> dict[str, float]:
    texts, votes, test = problem(name, rows, shuffled)
    words = TfidfVectorizer(
        token_pattern=r"\w+|[?!]", ngram_range=(1, 2), min_df=2, sublinear_tf=True
    )
    features, scores = words.fit_transform(texts), {}
    for side, aggregate in {"majority": majority_labels, "Snorkel": snorkel_labels}.items():
        labels, folds = aggregate(votes), KFold(3, shuffle=True, random_state=0)
        model = GridSearchCV(LogisticRegression(max_iter=300), PENALTIES, cv=folds)
        with warnings.catch_warnings(action="ignore"):
            model.fit(features[labels.index], labels)
        scores[side] = 100 * model.score(words.transform(test.text), test.truth)
    return scores


def ours(name: str, rows: int | None, shuffled: bool) -> float:
    texts, votes, test = problem(name, rows, shuffled)
    model = pll_jax.PartialLabelClassifier(text="text")
    model.fit(texts.to_frame().rename_axis("id"), votes=votes)
    return 100 * float(np.mean(model.predict(test[["text"]]) == test.truth))


def main() -> None:
    parser = _figures.parser(__doc__, shuffles="the training texts")
    parser.add_argument("sets", nargs="*", default=SETS, metavar="SET")
    parser.add_argument("--rows", type=int, help="train on the first so many rows")
    parser.add_argument("--keep", type=Path, metavar="FILE")
    args = parser.parse_args()
    figures, kept = _figures.Figures("rules", args.store), _figures.Kept(args.keep, baselines)
    for name in args.sets:
        theirs, auto = (side(name, args.rows, args.shuffled) for side in (kept, ours))
        lead = auto - max(theirs.values())
        figures.add(name, {"auto": auto, **theirs, "lead": lead, "designed on": name in DESIGN})


if __name__ == "__main__":
    main()
