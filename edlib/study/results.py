"""What a study found: predictions for each split, and the tables made from them."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from edlib.data import Dataset, split_units
from edlib.methods.base import Method
from edlib.metrics import paper_accuracy
from edlib.timing import STAGES
from edlib.training import encode_labels

_CODED: WeakKeyDictionary[Dataset, np.ndarray] = WeakKeyDictionary()  # a thousand trials may share the labels


class Split(NamedTuple):
    """Indices of training and test images, and the seed of all that is learnt from them."""

    kind: str
    repeat: int
    fold: int
    train: np.ndarray
    test: np.ndarray
    seed: int


@dataclass(frozen=True)
class Trial:
    """One method on one split. The arrays have a row for each of `ks`, which is (None,) without a K."""

    data: Dataset
    method: str
    how: Method  # the method itself, with its title, colour and parameters
    split: Split
    ks: tuple[int | None, ...]
    predicted: np.ndarray  # (ks, test images): places in the sorted classes
    validation: np.ndarray  # accuracy by cross-validation within the training images
    seconds: np.ndarray  # (ks, STAGES)

    @cached_property
    def truth(self) -> np.ndarray:
        if self.data not in _CODED:
            _CODED[self.data] = encode_labels(self.data.labels)[1]
        return _CODED[self.data][self.split.test]

    def row_of(self, k: int | str | None) -> int:
        """The row of a K; of the largest for None; for "validated", of the best on the training images."""
        if k == "validated":
            return int(np.argmax(self.validation))
        return -1 if k is None or self.ks == (None,) else self.ks.index(int(k))


@dataclass(frozen=True)
class Results:
    """Trials, in the order of datasets, methods and splits.

    `variants` holds runs with other parameters by their labels, such as the audit's.
    """

    trials: list[Trial]
    variants: dict[str, "Results"] = field(default_factory=dict)

    def __repr__(self) -> str:
        names = ", ".join(data.name for data in self.datasets)
        return f"<Results of {', '.join(self.methods)} on {names}, with {len(self.variants)} variants>"

    def of(self, dataset: str | None = None, method: str | None = None) -> "Results":
        """Only the trials of this dataset and method."""
        return Results([t for t in self.trials if dataset in (None, t.data.name) and method in (None, t.method)])

    def first(self, repeats: int) -> "Results":
        """Only the first repeats, to pair with a run that has no more."""
        return Results([trial for trial in self.trials if trial.split.repeat < repeats])

    def by_dataset(self, *, real: bool = False) -> list["Results"]:
        """The results of each dataset. With `real`, simulated ones are left out."""
        return [self.of(data.name) for data in self.datasets if not (real and data.simulated)]

    @property
    def repeats(self) -> int:
        return 1 + max(trial.split.repeat for trial in self.trials)

    @cached_property
    def test_units(self) -> np.ndarray:
        """For one dataset's fixed split, a number for each test image that the members of a group share."""
        return encode_labels(split_units(self.datasets[0], "fixed")[self.trials[0].split.test])[1]

    @property
    def datasets(self) -> list[Dataset]:
        return list({trial.data.name: trial.data for trial in self.trials}.values())

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(trial.method for trial in self.trials))

    def how(self, method: str) -> Method:
        return next(trial.how for trial in self.trials if trial.method == method)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """results.csv: a row for each dataset, method, k and repeat. A repeat's folds are pooled."""
        repeats: dict[tuple[str, str, int], list[Trial]] = {}
        for trial in self.trials:
            repeats.setdefault((trial.data.name, trial.method, trial.split.repeat), []).append(trial)
        rows = [row for folds in repeats.values() for row in _rows(folds)]
        return pd.DataFrame(rows).astype({"k": "Int64"})

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """predictions.csv: a row for each dataset, method and cell, with its class in each repeat that tested it.

        Each split is at its validated K.
        """
        tables = []
        for data in self.datasets:
            classes = np.unique(data.labels)
            for method in self.of(data.name).methods:
                columns: dict[str, np.ndarray] = {}
                for trial in self.of(data.name, method).trials:
                    predicted = classes[trial.predicted[trial.row_of("validated")]]
                    columns.setdefault(f"repeat_{trial.split.repeat}", np.full(len(data), "", object))[
                        trial.split.test
                    ] = predicted
                cells = {"dataset": data.name, "method": method, "path": data.paths, "label": data.labels}
                tables.append(pd.DataFrame(cells | columns)[np.any([c != "" for c in columns.values()], axis=0)])
        return pd.concat(tables, ignore_index=True)

    def mistakes(self, method: str, truth: int, taken_for: int, k: int | str | None = None) -> np.ndarray:
        """One dataset's cells of one class that were taken for another, the most often first."""
        trials = self.of(method=method).trials
        cells = np.hstack([t.split.test[(t.truth == truth) & (t.predicted[t.row_of(k)] == taken_for)] for t in trials])
        distinct, times = np.unique(cells, return_counts=True)
        return distinct[np.argsort(-times, kind="stable")]

    def accuracies(self, method: str, k: int | str | None = None) -> np.ndarray:
        """One dataset's accuracy on each split."""
        return np.array([hits.mean() / 100 for hits in self.hits(method, k)])

    def hits(self, method: str, k: int | str | None = None) -> list[np.ndarray]:
        """For each split of one dataset, 100 or 0 for each test image. `k` is as in `Trial.row_of`, or "best"."""
        k = self.best_k(method) if k == "best" else k
        return [100.0 * (t.predicted[t.row_of(k)] == t.truth) for t in self.of(method=method).trials]

    def best_k(self, method: str) -> int | None:
        """One dataset's K with the highest mean accuracy on the test images, as in the paper's Table 2."""
        return max((curve := self.curve(method)), key=curve.__getitem__)

    def curve(self, method: str) -> dict[int | None, float]:
        """One dataset's mean accuracy at each K, as in Fig. 1. A repeat's folds are pooled."""
        trials, right = self.of(method=method).trials, defaultdict(list)
        for trial in trials:
            right[trial.split.repeat].append(trial.predicted == trial.truth)
        means = np.mean([np.hstack(folds).mean(axis=1) for folds in right.values()], axis=0)
        return dict(zip(trials[0].ks, means.round(12).tolist(), strict=True))  # rounding keeps ties tied

    def confusion(self, method: str, k: int | str | None = None) -> pd.DataFrame:
        """One dataset's counts over all splits, with a row for each true class."""
        classes = np.unique(self.datasets[0].labels)
        counts = np.zeros((len(classes),) * 2, int)
        for trial in self.of(method=method).trials:
            np.add.at(counts, (trial.truth, trial.predicted[trial.row_of(k)]), 1)
        return pd.DataFrame(counts, classes, classes)

    def stage_seconds(self, method: str, k: int | None = None) -> pd.Series:
        """One dataset's mean core-seconds in each stage, for one split."""
        return pd.Series(np.mean([t.seconds[t.row_of(k)] for t in self.of(method=method).trials], axis=0), STAGES)

    @cached_property
    def table2(self) -> pd.DataFrame:
        """table2.csv: each method at its best K on the test images, and at the K chosen without them."""
        return pd.DataFrame([_table2_row(self.of(d.name, m)) for d in self.datasets for m in self.of(d.name).methods])


def _rows(folds: list[Trial]) -> list[dict[str, Any]]:
    first, truth = folds[0], np.concatenate([trial.truth for trial in folds])
    n_classes, sizes = len(set(first.data.labels)), np.bincount(truth)
    seconds = np.mean([trial.seconds.sum(axis=1) for trial in folds], axis=0)
    validation = np.mean([trial.validation for trial in folds], axis=0)
    return [
        {
            "dataset": first.data.name,
            "method": first.method,
            "k": first.ks[row],
            "repeat": first.split.repeat,
            "accuracy": np.mean(predicted == truth),
            "paper_accuracy": paper_accuracy(truth, predicted, n_classes=n_classes),
            "balanced_accuracy": np.mean(np.bincount(truth, predicted == truth)[sizes > 0] / sizes[sizes > 0]),
            "seconds": seconds[row],
            "validation_accuracy": validation[row],
            "split": first.split.kind,
            "simulated": first.data.simulated,
            "data_digest": first.data.digest[:12],
            "method_version": first.how.version,
        }
        for row, predicted in enumerate(np.hstack([trial.predicted for trial in folds]))
    ]


def _table2_row(results: Results) -> dict[str, Any]:
    trials, first = results.trials, results.trials[0]
    k = results.best_k(first.method)
    best = results.rows if k is None else results.rows[results.rows.k == k]
    chosen = [trial.row_of("validated") for trial in trials]
    truth = np.concatenate([trial.truth for trial in trials])
    predicted = np.concatenate([trial.predicted[row] for trial, row in zip(trials, chosen, strict=True)])
    repeats = np.concatenate([np.full(len(trial.truth), trial.split.repeat) for trial in trials])
    n_classes = len(set(first.data.labels))
    validated = [(truth[repeats == r], predicted[repeats == r]) for r in np.unique(repeats)]
    return {
        "dataset": first.data.name,
        "method": first.method,
        "best_k": pd.NA if k is None else k,
        "accuracy": best.accuracy.mean(),
        "accuracy_sd": best.accuracy.std(),
        "paper_accuracy": best.paper_accuracy.mean(),
        "balanced_accuracy": best.balanced_accuracy.mean(),
        "seconds": best.seconds.mean(),
        "validated_k": first.ks[sorted(chosen)[len(chosen) // 2]] or pd.NA,
        "validated_accuracy": np.mean([np.mean(a == b) for a, b in validated]),
        "validated_paper_accuracy": np.mean([paper_accuracy(a, b, n_classes=n_classes) for a, b in validated]),
        "repeats": len(best),
        "simulated": first.data.simulated,
    }
