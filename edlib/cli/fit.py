"""`edlib fit`: estimate how well a classifier will do, then train and save it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from edlib.classifier import EnrichedDictionaryClassifier, save_model
from edlib.data import Dataset, load_dataset, make_splits, split_units
from edlib.data.files import left_out_lines
from edlib.errors import InputError
from edlib.methods.registry import Options, as_method
from edlib.model_file import refuse_other_files, stored_name
from edlib.study.engine.cache import Cache
from edlib.study.evaluation import Evaluator
from edlib.study.params import Params
from edlib.study.protocol import split_kind

_KEYS = ("method", "seed", "split", "folds", *Options.model_fields)


def fit_and_save(
    dataset: str, path: Path, changes: dict[str, Any], n_jobs: int | None, tell: Callable[[str], None]
) -> None:
    """Train on all of a dataset, or on its training part where it has a split of its own."""
    if unknown := sorted(set(changes) - set(_KEYS)):
        raise InputError(f"{', '.join(unknown)}: no such parameter of fit. Allowed: {', '.join(_KEYS)}")
    options = {name: value for name, value in changes.items() if name in Options.model_fields}
    classifier = EnrichedDictionaryClassifier(n_jobs=n_jobs, **options)
    classifier.set_params(method=str(changes.get("method", classifier.method)))
    stored_name(as_method(classifier.method))
    params = Params.checked({name: value for name, value in changes.items() if name not in ("method", "folds")})
    folds = Params.checked({"folds": changes.get("folds") or 5}).folds
    refuse_other_files(path)
    path.parent.mkdir(parents=True, exist_ok=True)

    data, test = load_dataset(dataset), None
    kind = split_kind(data, params)
    if kind == "fixed":
        data, test = (_subset(data, side) for side in make_splits(data, split="fixed")[0])
        kind = "random" if data.groups is None else "grouped"
    elif params.split == "auto" and data.groups is not None:
        kind = "grouped"  # a classifier is for new slides, whatever the paper's protocol does
    units = split_units(data, kind)
    if "folds" not in changes:
        folds = max(2, min(5, int(units.max()) + 1))
    params = params.but(methods=[classifier.method], k_points=[params.k_max], repeats=1, split=kind, folds=folds)
    classes, sizes = np.unique(data.labels, return_counts=True)
    listing = ", ".join(f"{name} ({size:,})" for name, size in zip(classes, sizes, strict=True))
    tell(f"{classifier.method} on {data.title}: {len(data):,} images, {len(classes)} classes: {listing}")
    for line in left_out_lines(data.left_out):
        tell(line)
    row = Evaluator(Cache.default(), n_jobs, show_progress=True).run(data, params).rows.iloc[0]
    tell(
        f"Cross-validated accuracy ({folds} {kind} folds): {row.accuracy:.1%}, balanced {row.balanced_accuracy:.1%}."
        f" Always naming the commonest class: {sizes.max() / len(data):.1%}"
    )
    classifier.set_params(random_state=params.seed).fit(data.images, data.labels, units)
    classifier.read_scale_ = data.read_scale
    save_model(classifier, path)
    if test is not None:
        score = classifier.score(test.images, test.labels)
        tell(f"Accuracy on the {len(test):,} test images, kept out of training: {score:.1%}")
        copies = np.isin(test.image_digests, data.image_digests).sum()
        related = 0 if test.groups is None or data.groups is None else np.isin(test.groups, data.groups).sum()
        if copies or related:
            tell(f"That is too high: {copies} of them are copies of training images, {related} share a group with one")
    tell(f"Saved {path}")


def _subset(data: Dataset, indices: np.ndarray) -> Dataset:
    return replace(
        data,
        images=[data.images[i] for i in indices],
        paths=[data.paths[i] for i in indices],
        labels=data.labels[indices],
        groups=None if data.groups is None else data.groups[indices],
        split=None,
    )
