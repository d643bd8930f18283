"""Measure how accurate ED+ is, how it travels, and whether it knows when it does not know.

    python -m edlib.study.analyses.travel TABLE DATASET...

prints one of the tables of docs/ed-plus.md. Shares are in %.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd

from edlib.assessment import Assessment
from edlib.data import Dataset, load_dataset, make_splits
from edlib.ed_plus import KS, Model, evidence_map
from edlib.fitting import Fitting
from edlib.methods.dinov2 import DINOv2
from edlib.methods.ed_plus import EDPlus
from edlib.methods.registry import Options
from edlib.resize import rescale
from edlib.study.analyses.disturbances import SHIFTS, junk
from edlib.training import Folds, Training, encode_labels

Rows = Iterator[dict[str, Any]]
_FOLDS, _FEW_GROUPS, _BINS = 5, 10, 10
_DRAWS, _DRAWN = 3, 500
_RARE, _COMMON = 8, 392
_JUNK, _MAPS, _DELETED = 200, 40, 0.05
_FLIPPED, _REVIEWED = 0.05, 0.06


class Fitted(NamedTuple):
    fitting: Fitting
    model: Model

    def prepared(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [self.fitting.images.settings.apply(image, "a test image") for image in images]


class Bench(NamedTuple):
    """One dataset and the command's options. Each public method is a table."""

    data: Dataset
    options: argparse.Namespace

    def accuracy(self) -> Rows:
        """On the official split, with each of a few groups held out, or in five folds that keep groups whole."""
        for ks in self.options.ks or [KS]:
            folds, labels = self._folds(), self.data.labels
            parts = [self._assess(self._fit(known, ks=ks), held) for known, held in folds]
            y = encode_labels(labels)[1][np.hstack([held for _, held in folds])]
            yield {"k": " ".join(map(str, ks)), **summary(Assessment.joined(parts), y)}

    def deep(self) -> Rows:
        """DINOv2-small on the splits of `accuracy`, at the files' own resolution, with its SVM's gamma and C tuned."""
        data = self.data if self.data.read_scale == 1 else load_dataset(self.data.name, native=True)
        plain, folds, jobs = DINOv2(), self._folds(), self.options.jobs
        fitting = Fitting.prepare(plain, Options(), data.images, data.labels, n_jobs=jobs)
        features, y = np.array(plain.describe(fitting.images, jobs)), fitting.training.y
        for method in (plain, DINOv2(with_size=True)):
            right = []
            for known, held in folds:
                training = Training(y[known], None if data.groups is None else data.groups[known], n_jobs=jobs)
                model = method.fit(list(features[known]), training)
                right.append(method.assess(model, list(features[held]), jobs).best == y[held])
            yield {"method": method.title, "accuracy": np.hstack(right).mean()}

    def shifts(self) -> Rows:
        """Trained on half of the cells, and tested on the others after each mild change."""
        known, held = self._halves()
        fitted, y = self._fit(known), encode_labels(self.data.labels)[1][held]
        for name, shift in SHIFTS.items():
            yield {"test images": name, **summary(self._assess(fitted, held, shift), y)}

    def laboratory(self) -> Rows:
        """Trained on draws of the classes that --other has, and tested on all of --other, resized by --scale."""
        other = load_dataset(self.options.other)
        shared, images = (
            np.flatnonzero(np.isin(self.data.labels, other.labels)),
            [rescale(image, self.options.scale) for image in other.images],
        )
        for draw, size in enumerate([*[_DRAWN] * _DRAWS, len(shared)]):
            known = np.sort(np.random.default_rng(draw).permutation(shared)[:size])
            fitted = self._fit(known)
            result = fitted.model.assess(fitted.prepared(images), self.options.jobs)
            yield {
                "training cells": len(known),
                **summary(result, np.searchsorted(fitted.fitting.classes, other.labels)),
            }

    def rare(self) -> Rows:
        """Each class in turn as 8 of 400 training cells, against all the others as one."""
        (known, held), rng = self._halves(), np.random.default_rng(0)
        for name in np.unique(self.data.labels):
            wanted = self.data.labels == name
            chosen = [
                rng.permutation(known[wanted[known] == side])[:n] for side, n in ((True, _RARE), (False, _COMMON))
            ]
            found = self._assess(self._fit(np.sort(np.hstack(chosen)), wanted), held).best == 1
            yield {"class": name, "found": found[wanted[held]].mean(), "false alarms": found[~wanted[held]].mean()}

    def unfamiliar(self) -> Rows:
        """The share marked unfamiliar, of held-out cells and of simulated junk."""
        (known, held), rng = self._halves(), np.random.default_rng(0)
        fitted = self._fit(known)
        cells = fitted.prepared([self.data.images[i] for i in rng.permutation(held)])
        kinds = {"ordinary": cells} | junk(cells[:_JUNK], rng)
        yield {name: fitted.model.assess(images, self.options.jobs).unfamiliar.mean() for name, images in kinds.items()}

    def left_out(self) -> Rows:
        """The share of a class marked unfamiliar when training had none of it."""
        (known, held), labels = self._halves(), self.data.labels
        for name in np.unique(labels):
            result = self._assess(self._fit(known[labels[known] != name]), held[labels[held] == name])
            yield {"class": name, "unfamiliar": result.unfamiliar.mean()}

    def evidence(self) -> Rows:
        """The predicted class's probability once a map's strongest pixels are filled in from their surroundings."""
        (known, held), rng = self._halves(), np.random.default_rng(0)
        fitted = self._fit(known)
        cells = fitted.prepared([self.data.images[i] for i in rng.permutation(held)[:_MAPS]])
        best = fitted.model.assess(cells).best
        maps: dict[str, Callable[[np.ndarray], np.ndarray]] = {
            "nothing deleted": lambda cell: np.zeros(cell.shape[:2]),
            "evidence": lambda cell: evidence_map(fitted.model, cell, n_jobs=self.options.jobs),
            "random": lambda cell: cv2.resize(rng.random((16, 16)), cell.shape[1::-1]),
            "centre": lambda cell: -np.hypot(*np.meshgrid(*(np.linspace(-1, 1, n) for n in cell.shape[1::-1]))),
        }
        for name, make in maps.items():
            after = fitted.model.assess([_deleted(cell, make(cell)) for cell in cells], self.options.jobs)
            yield {
                "map": name,
                "probability": after.scores[np.arange(len(best)), best].mean(),
                "class changed": np.mean(after.best != best),
            }

    def mislabels(self) -> Rows:
        """With 5% of labels flipped, the share of them among the 6% whose label is least likely out of fold."""
        (classes, y), rng = encode_labels(self.data.labels), np.random.default_rng(0)
        flipped = rng.permutation(len(y))[: round(_FLIPPED * len(y))]
        y[flipped] = (y[flipped] + rng.integers(1, len(classes), len(flipped))) % len(classes)
        fitting = self._prepare(np.arange(len(y)), y)
        _, result = EDPlus().fit_and_validate(fitting.images, fitting.training, fitting.training.folds)
        doubted = np.argsort(result.scores[np.arange(len(y)), y])[: round(_REVIEWED * len(y))]
        yield {"flips found": np.isin(flipped, doubted).mean()}

    def cost(self) -> Rows:
        """Fitting all the images with cross-validation, as `edlib fit` does, and assessing some that are in memory."""
        fitting, start = self._prepare(np.arange(len(self.data))), time.process_time()
        model, result = EDPlus().fit_and_validate(fitting.images, fitting.training, fitting.training.folds)
        seconds, images, start = time.process_time() - start, fitting.images[:1000], time.process_time()
        model.assess(images, self.options.jobs)
        yield {
            "fit, core-s": round(seconds),
            "assess, core-ms": f"{1000 * (time.process_time() - start) / len(images):.2f}",
            "model, MB": f"{sum(array.nbytes for array in model.to_arrays().values()) / 1e6:.1f}",
            **summary(result, fitting.training.y),
        }

    def _split(self) -> str:
        """Groups are kept whole wherever there are some, even in Herlev, which the paper splits at random."""
        data = self.data
        return "grouped" if data.groups is not None and data.default_split != "fixed" else data.default_split

    def _folds(self) -> Folds:
        groups, split = self.data.groups, self._split()
        if split != "fixed" and groups is not None and len(set(groups)) <= _FEW_GROUPS:
            return [(np.flatnonzero(groups != name), np.flatnonzero(groups == name)) for name in np.unique(groups)]
        return make_splits(self.data, split=split, folds=None if split == "fixed" else _FOLDS)

    def _halves(self) -> tuple[np.ndarray, np.ndarray]:
        """The split whose training half ED+ was developed on, so that its test half is new to the design."""
        return make_splits(self.data, split=self._split(), seed=1000)[0]

    def _prepare(self, known: np.ndarray, labels: np.ndarray | None = None, ks: Sequence[int] = KS) -> Fitting:
        part = self.data.subset(known)
        given = part.labels if labels is None else labels[known]
        return Fitting.prepare(
            EDPlus(ks),
            Options(),
            part.images,
            given,
            channel_names=part.channel_names,
            groups=part.groups,
            n_jobs=self.options.jobs,
        )

    def _fit(self, known: np.ndarray, labels: np.ndarray | None = None, ks: Sequence[int] = KS) -> Fitted:
        fitting = self._prepare(known, labels, ks)
        return Fitted(fitting, fitting.method.fit(fitting.images, fitting.training))

    def _assess(
        self, fitted: Fitted, held: np.ndarray, shift: Callable[[np.ndarray], np.ndarray] = SHIFTS["unchanged"]
    ) -> Assessment:
        images = fitted.prepared([self.data.images[i] for i in held])
        return fitted.model.assess([shift(image) for image in images], self.options.jobs)


def calibration_error(probabilities: np.ndarray, y: np.ndarray) -> float:
    """The mean gap between the highest probability and how often it is right, in ten bins of equal width.

    >>> calibration_error(np.array([[0.75, 0.25], [0.75, 0.25]]), np.array([0, 1]))
    0.25
    """
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(y))


def summary(result: Assessment, y: np.ndarray) -> dict[str, Any]:
    right, labelled = result.best == y, ~result.unfamiliar
    return {
        "accuracy": right.mean(),
        "mean recall": np.mean([right[y == each].mean() for each in np.unique(y)]),
        "labelled": labelled.mean(),
        "right when labelled": right[labelled].mean() if labelled.any() else np.nan,
        "calibration error": f"{calibration_error(result.scores, y):.3f}",
    }


def _deleted(cell: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """By inpainting, which is not how the evidence map itself hides a region."""
    mask = (strength > np.quantile(strength, 1 - _DELETED)).astype(np.uint8)
    return cv2.merge([cv2.inpaint(plane, mask, 3, cv2.INPAINT_TELEA) for plane in cv2.split(cell)])


def main(arguments: Sequence[str] | None = None) -> None:
    tables = [name for name, value in vars(Bench).items() if callable(value) and not name.startswith("_")]
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name}: {getattr(Bench, name).__doc__}" for name in tables),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("table", choices=tables)
    parser.add_argument("datasets", nargs="+", help="names, folders or manifests")
    parser.add_argument("--ks", type=int, nargs="+", action="append", help="dictionary sizes; repeat it to compare")
    parser.add_argument("--other", help="the other laboratory's dataset")
    parser.add_argument("--scale", type=float, default=1.0, help="the factor on the other laboratory's images")
    parser.add_argument("--jobs", type=int, help="threads (default: all cores)")
    options = parser.parse_args(arguments)
    if options.table == "laboratory" and not options.other:
        parser.error("the table laboratory needs --other")
    for data in map(load_dataset, options.datasets):
        rows = pd.DataFrame(getattr(Bench(data, options), options.table)())
        print(
            data.name,
            rows.to_string(index=False, float_format=lambda share: f"{100 * share:.1f}"),
            sep="\n",
            flush=True,
        )


if __name__ == "__main__":
    main()
