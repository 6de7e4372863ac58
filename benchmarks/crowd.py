"""Real crowds: `auto` on the votes, beside majority vote and Dawid-Skene with logistic regression.

python -m benchmarks.crowd [SET ...] [--shuffled | --store]

It needs PLL_JAX_DATA with the folder `crowd`, and the extras `benchmarks` and `encoders`. All sides
get the same features. A set without a test split holds out every third item, with its votes. The
regression has scikit-learn's default penalty, or one that is tuned on the aggregated labels.
"""

import os
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene, MajorityVote
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pll_jax
from benchmarks import _figures
from pll_jax._files import cache_folder

ENCODERS = {"text": "sentence-transformers/all-MiniLM-L6-v2", "image": "facebook/dinov2-small"}
AGGREGATORS = {"MV": MajorityVote, "DS": lambda: DawidSkene(n_iter=100)}
REGRESSIONS = {
    "": lambda: LogisticRegression(max_iter=500),
    ", tuned": lambda: LogisticRegressionCV(Cs=np.logspace(-4, 1, 11), max_iter=500),
}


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
    return items, pll_jax.load_data(path, votes=folder / "votes.csv", **options).features


def measure(folder: Path, shuffled: bool) -> dict[str, tuple[float, float]]:
    """For each side, the percentage of right labels among the training items and the new ones."""
    items, features = features_of(folder)
    if shuffled:
        features = np.random.default_rng(0).permutation(features)
    is_new = (items.split != "train").to_numpy() if "split" in items else items.index % 3 == 2
    training = pd.DataFrame(features[~is_new], items.id[~is_new])
    votes = pd.read_csv(folder / "votes.csv")
    votes = votes[votes.id.isin(training.index)]

    ours = pll_jax.PartialLabelClassifier().fit(training, votes=votes)
    labels = {"ours": (ours.transduction_, ours.predict(features[is_new]))}
    for name, aggregator in AGGREGATORS.items():
        resolved = aggregator().fit_predict(votes.rename(columns={"id": "task"}))[training.index]
        for kind, regression in REGRESSIONS.items():
            model = make_pipeline(StandardScaler(), regression())
            with warnings.catch_warnings(action="ignore"):
                model.fit(features[~is_new], resolved)
            labels[name + kind] = resolved, model.predict(features[is_new])
    truths = items.truth[~is_new].to_numpy(), items.truth[is_new].to_numpy()
    return {
        name: tuple(100 * np.mean(np.asarray(x) == y) for x, y in zip(given, truths, strict=True))
        for name, given in labels.items()
    }


def main() -> None:
    crowd = Path(os.environ["PLL_JAX_DATA"], "crowd")
    parser = _figures.parser(__doc__, shuffles="the items' features")
    parser.add_argument("sets", nargs="*", default=sorted(x.name for x in crowd.iterdir()))
    args = parser.parse_args()
    figures, tuned = _figures.Figures("crowd", args.store), [f"{x}, tuned" for x in AGGREGATORS]
    for name in args.sets:
        scores = measure(crowd / name, args.shuffled)
        labels = {f"labels: {side}": scores[side][0] for side in ("ours", *AGGREGATORS)}
        new = {f"new: {side}": scores[side][1] for side in ("ours", *AGGREGATORS, *tuned)}
        leads = {
            "labels: lead": scores["ours"][0] - scores["DS"][0],
            "new: lead": scores["ours"][1] - max(scores[side][1] for side in AGGREGATORS),
            "new: lead, tuned": scores["ours"][1] - max(scores[side][1] for side in tuned),
        }
        figures.add(name, labels | new | leads)


if __name__ == "__main__":
    main()
