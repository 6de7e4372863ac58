"""`auto` on 2,000 rows of TF-IDF with 25,000 columns, beside logistic regression with EM.

python -m benchmarks.sparse_text trec|polarity [--seed N] [--store]

It needs PLL_JAX_DATA. The texts get random sets as in benchmarks/tables.py. `auto` was designed
with both sets in view. The peak is the whole process's.
"""

import functools
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import pll_jax
from benchmarks import _figures, ten_lines
from benchmarks.growth import peak_gigabytes
from benchmarks.table_problems import ambiguous_sets

ROWS, COLUMNS = 2000, 25_000
TEXTS = {"trec": ("taxonomy/trec.csv", "coarse"), "polarity": ("crowd/polarity/items.csv", "truth")}


def main() -> None:
    parser = _figures.parser(__doc__)
    parser.add_argument("texts", choices=TEXTS)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    random, (file, label) = np.random.default_rng(args.seed), TEXTS[args.texts]
    table = pd.read_csv(Path(os.environ["PLL_JAX_DATA"], file))
    table = table.drop_duplicates("text").sample(frac=1, random_state=random)
    words = TfidfVectorizer(ngram_range=(1, 3), max_features=COLUMNS, dtype=np.float32)
    train, test = words.fit_transform(table.text[:ROWS]), words.transform(table.text[ROWS:])
    labels, classes = pd.factorize(table[label])
    mask = ambiguous_sets(labels[:ROWS], len(classes), "random", random)

    def accuracy(model: Any) -> float:
        return 100 * np.mean(model.predict(test) == labels[ROWS:])

    began = time.process_time()
    ours = pll_jax.PartialLabelClassifier(random_state=0).fit(train, mask)
    costs, scores = {"auto, s": time.process_time() - began}, {"auto": accuracy(ours)}
    with tempfile.TemporaryDirectory() as folder:
        ours.save(model := Path(folder, "model"))
        costs |= {"peak, GB": peak_gigabytes(), "model file, MB": model.stat().st_size / 1e6}
    for c in (1, 10, 100):
        regression = functools.partial(LogisticRegression, C=c, max_iter=300)
        scores[f"regression, C = {c}"] = accuracy(ten_lines.reweighted(regression, train, mask))
    _figures.Figures("sparse_text", args.store).add(args.texts, scores | costs)


if __name__ == "__main__":
    main()
