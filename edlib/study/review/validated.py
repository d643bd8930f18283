"""Train a classifier on a dataset, and assess each cell by cross-validation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from edlib.assessment import Assessment
from edlib.data import (
    Cells,
    Dataset,
    duplicates,
    left_out_lines,
    load_datasets_as_one,
    make_splits,
    source_columns,
    split_units,
)
from edlib.data.groups import UNGROUPED
from edlib.errors import InputError
from edlib.fitting import Fitting
from edlib.methods.registry import Options, as_method
from edlib.model_file import stored_name
from edlib.study.engine.cache import Cache
from edlib.study.engine.remembered import remembering
from edlib.study.params import Params
from edlib.study.protocol import split_kind
from edlib.trained import Trained, refuse_if_most
from edlib.training import Folds, encode_labels
from edlib.writing import write_csv

Tell = Callable[[str], object]
_KEYS = ("method", "seed", "split", "folds", "group_column", *Options.model_fields)
_FOLDS = 5
_MOST_LISTED = 10


@dataclass(frozen=True)
class Validated:
    """A trained classifier, and what was said of each training cell by a classifier that had not seen its label."""

    trained: Trained
    data: Dataset
    test: Dataset | None  # a part that the dataset sets aside
    kind: str  # of split
    folds: Folds
    held_out: Assessment

    @classmethod
    def run(cls, datasets: Sequence[str], params: Params, n_jobs: int | None = None, tell: Tell = str) -> Self:
        """Train on all the cells, or on the training part where the dataset has a split of its own."""
        data, test = load_datasets_as_one(datasets, group_column=params.group_column, in_memory=False), None
        whole, kind = data, split_kind(data, params.but(folds=None))
        if kind == "fixed":
            data, test = map(data.subset, make_splits(data, split="fixed")[0])
        if kind == "fixed" or params.split == "auto":  # a classifier is for new slides, whatever the paper did
            kind = "random" if data.groups is None else "grouped"
        units = split_units(data, kind)
        classes, sizes = np.unique(data.labels, return_counts=True)
        listing = ", ".join(f"{name} ({size:,})" for name, size in zip(classes, sizes, strict=True))
        tell(f"{params.methods[0]} on {data.title}: {len(data):,} images, {len(classes)} classes: {listing}")
        for line in remarks(whole):
            tell(line)
        n_folds = params.folds or max(2, min(_FOLDS, int(units.max()) + 1))
        folds = make_splits(data, split=kind, folds=n_folds, seed=params.seed)
        fitting = Fitting.prepare(
            as_method(params.methods[0]),
            params,
            data.images,
            data.labels,
            names=data.paths,
            channel_names=data.channel_names,
            groups=units,
            seed=params.seed,
            n_jobs=n_jobs,
            remember=remembering(Cache.default(), len(data)),
        )
        for line in [*fitting.images.settings.summary(), *fitting.remarks]:
            tell(line)
        tell(f"Training on {n_folds} folds, and on all the images…")
        described = fitting.method.describe(fitting.images, n_jobs)
        model, held_out = fitting.method.fit_and_validate(described, fitting.training, folds)
        return cls(replace(fitting.trained(model), read_scale=data.read_scale), data, test, kind, folds, held_out)

    @cached_property
    def y(self) -> np.ndarray:
        return encode_labels(self.data.labels)[1]

    @property
    def right(self) -> np.ndarray:
        return self.held_out.best == self.y

    @property
    def recall(self) -> np.ndarray:
        """The share of each class that was found."""
        return np.bincount(self.y, self.right) / np.bincount(self.y)

    @cached_property
    def confidence(self) -> np.ndarray:
        return self.held_out.confidence(probabilities=self.trained.method.gives_probabilities)

    @cached_property
    def suspects(self) -> np.ndarray:
        """All the cells, with those first whose own label is least probable, or scores furthest below another."""
        own = self.held_out._replace(best=self.y)
        return np.argsort(own.confidence(probabilities=self.trained.method.gives_probabilities), kind="stable")

    def summary(self) -> list[str]:
        """The scores, as sentences."""
        recalls = (f"{name} {share:.1%}" for name, share in zip(self.trained.classes, self.recall, strict=True))
        commonest = np.bincount(self.y).max() / len(self.y)
        lines = [
            f"Cross-validated accuracy ({len(self.folds)} {self.kind} folds): {self.right.mean():.1%}, balanced"
            f" {self.recall.mean():.1%}. Always naming the commonest class: {commonest:.1%}",
            f"Recall, the share of each class that is found: {', '.join(recalls)}",
        ]
        return [*lines, self.caution] if self.caution else lines

    @property
    def caution(self) -> str:
        """Why the scores may be too high, if they may."""
        groups = () if self.data.groups is None else self.data.groups
        if self.kind == "random":
            start = "No groups were used"
        elif ungrouped := sum(group.startswith(UNGROUPED) for group in groups):
            start = f"{ungrouped:,} of the cells have no group"
        else:
            return ""
        return (
            f"{start}, so these scores may be too high: cells of one slide or patient look alike."
            " A column such as patient or slide, in each manifest, keeps them together."
        )

    def test_summary(self, n_jobs: int | None) -> list[str]:
        """The score on the dataset's own test part, if it has one."""
        if (test := self.test) is None:
            return []
        found, faults = self.trained.assess(reader(test.images), test.paths, n_jobs)
        lines = [refuse_if_most(faults, len(test))] if faults else []
        score = np.mean(self.trained.classes[found.best] == test.labels)
        lines.append(f"Accuracy on the {len(test):,} test images, kept out of training: {score:.1%}")
        copies = np.isin(test.image_digests, self.data.image_digests).sum()
        related = 0 if test.groups is None or self.data.groups is None else np.isin(test.groups, self.data.groups).sum()
        if copies or related:
            lines.append(
                f"That is too high: {copies} of them are copies of training images, {related} share a group with one"
            )
        return lines

    def write_cells(self, path: Path) -> None:
        """cells.csv: a manifest of the training cells, with the likeliest mislabels first."""
        where = source_columns(self.data.sources) if self.data.sources else {"path": self.data.paths}
        columns: dict[str, Any] = {
            "path": where.pop("path"),
            "label": self.data.labels.tolist(),
            "predicted": self.trained.classes[self.held_out.best].tolist(),
            "confidence": self.confidence.astype(float).round(4).tolist(),
            **({} if self.data.groups is None else {"group": self.data.groups.tolist()}),
            **where,
        }
        write_csv(path, columns, ([column[cell] for column in columns.values()] for cell in self.suspects))


def fit_params(changes: Mapping[str, Any]) -> Params:
    """The parameters of `edlib fit`, from its `--set` options."""
    if unknown := sorted(set(changes) - set(_KEYS)):
        raise InputError(f"{', '.join(unknown)}: no such parameter of fit. Allowed: {', '.join(_KEYS)}")
    values = dict(changes)
    stored_name(as_method(method := str(values.pop("method", "ed-plus"))))
    if values.get("split") == "fixed" and values.get("folds"):  # here the folds lie within the training part
        values["split"] = "auto"
    return Params.checked(values | {"methods": [method]})


def reader(images: Sequence[np.ndarray]) -> Callable[[int], Any]:
    return images.read if isinstance(images, Cells) else lambda index: (images[index], None)


def remarks(data: Dataset) -> list[str]:
    """What loading left out, decided or doubts, and the identical images that have different labels."""
    conflicts = [
        "Identical images have different labels: "
        + ", ".join(f"{path} ({label})" for path, label in zip(each.paths[:_MOST_LISTED], each.labels, strict=False))
        for each in duplicates(data)
        if each.conflicting_labels
    ]
    more = [f"… and {len(conflicts) - _MOST_LISTED:,} more such sets"] * (len(conflicts) > _MOST_LISTED)
    return [*left_out_lines(data.left_out), *data.notes, *conflicts[:_MOST_LISTED], *more]
