"""Label image files with a saved model, a batch at a time."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edlib.data.images import read_image
from edlib.errors import InputError
from edlib.trained import Trained, refuse_if_most
from edlib.writing import refuse_to_replace, write_csv


def _edited(predictions: Path) -> bool:
    """Whether someone has added a column or a note, or corrected a label."""
    with predictions.open(encoding="utf-8", errors="replace", newline="") as file:
        try:
            for row in csv.DictReader(file):
                path, label = row.pop("path"), row.pop("label")
                scores = {name: float(score) for name, score in row.items() if name.startswith("score_")}
                best = [name.removeprefix("score_") for name in scores if scores[name] == max(scores.values())]
                if not path or len(scores) < len(row) or not {label, label.removeprefix("'")} & set(best):
                    return True
        except (AttributeError, KeyError, TypeError, ValueError, csv.Error):
            return True
    return False


def predict_files(trained: Trained, files: Sequence[Path], out: Path, n_jobs: int | None) -> None:
    """Write path, label and each class's score. If files are unusable, name them all and write nothing."""
    refuse_to_replace(
        out, unless=lambda path: path.read_bytes().startswith(b"path,label,score_"), kind="a file of predictions"
    )
    if out.exists() and _edited(out):
        raise InputError(f"{out} has been edited since edlib wrote it. Move it, or choose another name")
    found, faults = trained.assess(lambda i: (read_image(files[i], scale=trained.read_scale), None), files, n_jobs)
    if faults:
        refuse_if_most(faults, len(files))
    labels = np.where(found.unfamiliar, "", trained.classes[found.best]).tolist()
    rows = (
        [str(file), label, *scores]
        for file, label, scores in zip(files, labels, found.scores.round(4).tolist(), strict=True)
    )
    write_csv(out, ["path", "label", *(f"score_{label}" for label in trained.classes)], rows)
