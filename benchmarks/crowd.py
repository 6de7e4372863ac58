"""Real crowds: `auto` on the votes, beside majority vote and Dawid-Skene with logistic regression.

python -m benchmarks.crowd [SET ...] [--shuffled | --store] [--keep FILE]

It needs PLL_JAX_DATA with the folder `crowd`, and the extras `benchmarks` and `encoders`. All sides
get the same features. A set without a test split holds out every third item, with its votes. The
regression's penalty is tuned on the aggregated labels. With --keep, the baselines' figures are
added to FILE and not measured again.
"""

import functools
import os
import shutil
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene, MajorityVote
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pll_jax
from benchmarks import _figures
from pll_jax._files import cache_folder

ENCODERS = {"text": "sentence-transformers/all-MiniLM-L6-v2", "image": "facebook/dinov2-small"}
AGGREGATORS = {"MV": MajorityVote, "DS": lambda: DawidSkene(n_iter=100)}
CROWDS = (
    *("enisear", "labelme", "labelme_vgg", "leaves", "music", "polarity"),
    *("cifar10s", "deisear", "newsgroups"),
)
# In cifar10s each person also gave the classes that they could not rule out.
SETS = (*CROWDS, "cifar10s:sets", "cifar10s:one-set")


class Problem(NamedTuple):
    training: pd.DataFrame  # The features, by id.
    votes: pd.DataFrame  # A line for each class of an answer: id, worker and label.
    new: np.ndarray
    truths: tuple[np.ndarray, np.ndarray]  # Of the training items and the new ones.

    def scores(self, side: str, *labels: np.ndarray) -> dict[str, float]:
        right = (np.asarray(x) == y for x, y in zip(labels, self.truths, strict=True))
        return {f"{x}: {side}": 100 * next(right).mean() for x in ("labels", "new")}


@functools.cache
def features_of(folder: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """The items, and their numbers or the embeddings of their content."""
    (path,) = folder.glob("items.csv*")
    items = pd.read_csv(path)
    if (folder / "images.zip").exists():
        unpacked = cache_folder("crowd") / folder.name
        shutil.unpack_archive(folder / "images.zip", unpacked)
        path = shutil.copyfile(path, unpacked / path.name)
    options = {"ignore": "split"} if "split" in items else {}
    for column, flag in (("text", "text"), ("image", "images")):
        if column in items:
            options |= {flag: column, "encoder": ENCODERS[column]}
    return items, pll_jax.load_data(path, candidates="truth", **options).features


def problem(name: str, shuffled: bool) -> Problem:
    source, _, form = name.partition(":")
    folder = Path(os.environ["PLL_JAX_DATA"], "crowd", source)
    items, features = features_of(folder)
    if shuffled:
        features = np.random.default_rng(0).permutation(features)
    is_new = (items.split != "train").to_numpy() if "split" in items else items.index % 3 == 2
    training = pd.DataFrame(features[~is_new], items.id[~is_new])
    votes = pd.read_csv(folder / "votes.csv").query("id in @training.index")
    if form:
        votes = votes.drop_duplicates("id") if form == "one-set" else votes
        votes = votes.assign(label=votes.candidates.str.split("|")).explode("label")
    truths = items.truth[~is_new].to_numpy(), items.truth[is_new].to_numpy()
    votes = votes[["id", "worker", "label"]].reset_index(drop=True)
    return Problem(training, votes, features[is_new], truths)


def ours(name: str, shuffled: bool) -> dict[str, float]:
    given, model = problem(name, shuffled), pll_jax.PartialLabelClassifier()
    if name.endswith("one-set"):  # Plain candidate sets.
        sets = given.votes.groupby("id").label.agg(list)[given.training.index]
        model.fit(given.training, sets.tolist())
    else:
        model.fit(given.training, votes=given.votes)
    return given.scores("ours", model.transduction_, model.predict(given.new))


def baselines(name: str, shuffled: bool) -> dict[str, float]:
    given, scores = problem(name, shuffled), {}
    for side, aggregator in AGGREGATORS.items():
        votes = given.votes.rename(columns={"id": "task"})
        shares = aggregator().fit_predict_proba(votes).loc[given.training.index]
        resolved = (shares + 1e-9 * np.random.default_rng(0).random(shares.shape)).idxmax(axis=1)
        regression = LogisticRegressionCV(Cs=np.logspace(-4, 1, 11), max_iter=500)
        model = make_pipeline(StandardScaler(), regression)
        with warnings.catch_warnings(action="ignore"):
            model.fit(given.training.to_numpy(), resolved)
        scores |= given.scores(side, resolved, model.predict(given.new))
    return scores


def main() -> None:
    parser = _figures.parser(__doc__, shuffles="the items' features")
    parser.add_argument("sets", nargs="*", default=SETS, metavar="SET")
    parser.add_argument("--keep", type=Path, metavar="FILE")
    args = parser.parse_args()
    figures, kept = _figures.Figures("crowd", args.store), _figures.Kept(args.keep, baselines)
    for name in args.sets:
        scores = ours(name, args.shuffled) | kept(name, args.shuffled)
        scores = dict(sorted(scores.items(), key=lambda each: each[0].startswith("new")))
        lead = scores["new: ours"] - max(scores[f"new: {side}"] for side in AGGREGATORS)
        figures.add(name, scores | {"lead": lead})


if __name__ == "__main__":
    main()
