"""Label new cells with a trained classifier, and count them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from edlib.assessment import Assessment
from edlib.data import Cells, Source, source_columns
from edlib.study.review.cause import likely_cause, only_just_familiar
from edlib.trained import Trained, refuse_if_most
from edlib.training import encode_labels


@dataclass(frozen=True)
class Labelled:
    """New cells, and what a classifier says of each."""

    trained: Trained
    cells: Cells
    found: Assessment
    remarks: list[str]

    @classmethod
    def run(cls, trained: Trained, sources: Sequence[Source], n_jobs: int | None = None) -> Self:
        cells = Cells(sources, trained.read_scale)
        found, faults = trained.assess(cells.read, sources, n_jobs, processes=True)
        remarks = [refuse_if_most(faults, len(cells))] if faults else []
        odd, rest = (cells.take(np.flatnonzero(which)) for which in (found.unfamiliar, ~found.unfamiliar))
        if len(odd) > len(rest):  # which only ED+ can find: a batch that mostly does not match was refused above
            remark = f"Most of these images ({len(odd):,} of {len(cells):,}) are unlike the training images."
            if len(rest) and only_just_familiar(trained, rest):
                found.unfamiliar[:] = True
                remark += " The rest are nearly so, and get no label either."
            remarks.append(f"{remark} {likely_cause(trained, odd)}")
        return cls(trained, cells, found, remarks)

    @cached_property
    def confidence(self) -> np.ndarray:
        return self.found.confidence(probabilities=self.trained.method.gives_probabilities)

    @property
    def are_objects(self) -> bool:
        return any(source.mask for source in self.cells.sources)

    def labels(self) -> dict[str, list[Any]]:
        """The columns of labels.csv."""
        sources, where = self.cells.sources, source_columns(self.cells.sources)
        guesses = self.trained.classes[self.found.best].tolist()
        scores = self.found.scores.astype(float).round(4).T.tolist()
        columns = {
            "path": where.pop("path"),
            "label": ["" if odd else guess for guess, odd in zip(guesses, self.found.unfamiliar, strict=True)],
            "best_guess": guesses,
            "confidence": self.confidence.astype(float).round(4).tolist(),
            **{f"score_{name}": column for name, column in zip(self.trained.classes, scores, strict=True)},
        }
        if self.are_objects:
            columns["object"] = where.pop("object")
            for axis, name in enumerate("xy"):
                columns[name] = [round(source.centre[axis], 1) if source.centre else "" for source in sources]
        return columns | where

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """The fields, or else the folders, without the start that their paths share, and each cell's among them."""
        paths = (source.path if self.are_objects else source.path.parent for source in self.cells.sources)
        names, index = encode_labels([os.path.abspath(path) for path in paths])
        if len({Path(name).anchor for name in names}) == 1:
            root = os.path.commonpath(names.tolist()) if len(names) > 1 else os.path.dirname(names[0])
            names = np.array([Path(name).relative_to(root).as_posix() for name in names])
        return names, index

    def counts(self) -> dict[str, list[Any]]:
        """The columns of counts.csv. Shares are of the cells that got a label."""
        (names, index), classes = self.places, self.trained.classes
        counts = np.zeros((len(classes) + 1, len(names)), int)
        np.add.at(counts, (np.where(self.found.unfamiliar, -1, self.found.best), index), 1)
        labelled = counts[:-1].sum(axis=0).tolist()
        return {
            "field" if self.are_objects else "folder": names.tolist(),
            "cells": counts.sum(axis=0).tolist(),
            "unfamiliar": counts[-1].tolist(),
            **{f"count_{name}": row for name, row in zip(classes, counts.tolist(), strict=False)},
            **{
                f"share_{name}": [round(n / total, 4) if total else "" for n, total in zip(row, labelled, strict=True)]
                for name, row in zip(classes, counts.tolist(), strict=False)
            },
        }
