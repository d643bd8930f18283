"""Is it better to label the cells that the classifier doubts most, or cells at random?

    python -m edlib.study.analyses.labelling DATASET

The dataset's own labels stand in for a person's. Each of five folds in turn is the test part, with groups kept whole.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

from edlib.data import Dataset, load_dataset, make_splits
from edlib.ed_plus.appearance import describe
from edlib.ed_plus.learning import Embedded
from edlib.fitting import Fitting
from edlib.methods.ed_plus import EDPlus
from edlib.methods.registry import Options
from edlib.study.statistics import estimate

FOLDS = 5


def rounds(
    data: Dataset, pool: np.ndarray, test: np.ndarray, step: int, n_rounds: int
) -> Iterator[tuple[str, int, float]]:
    """Yield the way of choosing, the number of labels and the test accuracy, from the same start for both ways.

    The vectors need no labels, so they are learnt once, from the pool.
    """
    known, rng = data.subset(pool), np.random.default_rng(0)
    fitting = Fitting.prepare(EDPlus(), Options(), known.images, known.labels, groups=known.groups)
    embedded, y = Embedded.of(fitting.images, fitting.training), fitting.training.y
    tested = [fitting.images.settings.apply(data.images[i], data.paths[i]) for i in test]
    vectors = embedded.embedder.embed([describe(image, embedded.embedder.true_colour) for image in tested])
    order = rng.permutation(len(y))
    firsts = order[np.unique(y[order], return_index=True)[1]]  # a person starts with an example of every class
    order = np.hstack([firsts, order[~np.isin(order, firsts)]])
    for way in ("at random", "the most doubtful"):
        labelled = order[:step]
        for _ in range(n_rounds + 1):
            head = embedded.head(np.sort(labelled))
            yield way, len(labelled), np.mean(fitting.classes[head.assess(vectors).best] == data.labels[test])
            rest = order[~np.isin(order, labelled)]
            if way != "at random":
                rest = rest[np.argsort(embedded.assess(head, rest).confidence(probabilities=True), kind="stable")]
            labelled = np.hstack([labelled, rest[:step]])


def compare(data: Dataset, step: int = 100, n_rounds: int = 5) -> pd.DataFrame:
    """Mean accuracy in % at each number of labels, and the paired difference with its 95% interval."""
    folds = make_splits(data, split="random" if data.groups is None else "grouped", folds=FOLDS)
    rows = [(fold, *row) for fold, split in enumerate(folds) for row in rounds(data, *split, step, n_rounds)]
    scores = 100 * pd.DataFrame(rows).set_index([2, 0, 1])[3].unstack().rename_axis(["labels", "fold"]).rename_axis(
        columns=None
    )
    gains = (scores["the most doubtful"] - scores["at random"]).groupby("labels")
    return (
        scores.groupby("labels")
        .mean()
        .round(1)
        .assign(difference=gains.agg(lambda each: estimate(each.to_numpy(), 1 / (FOLDS - 1)).text()))
    )


if __name__ == "__main__":
    print(compare(load_dataset(sys.argv[1])).to_string())
