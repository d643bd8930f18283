"""Label image files with a saved model, a batch at a time."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edlib.classifier import BATCH, EnrichedDictionaryClassifier
from edlib.data.images import read_image
from edlib.errors import InputError
from edlib.threads import in_threads
from edlib.writing import refuse_to_replace, write_csv


def predict_files(classifier: EnrichedDictionaryClassifier, files: Sequence[Path], out: Path) -> None:
    """Write path, label and each class's score. If files are unusable, name them all and write nothing."""
    refuse_to_replace(out, unless_it_holds=b"path,label,score_", kind="a file of predictions")
    if out.exists() and _edited(out):
        raise InputError(f"{out} has been edited since edlib wrote it. Move it, or choose another name")
    header = ["path", "label", *(f"score_{label}" for label in classifier.classes_)]
    write_csv(out, header, _rows(classifier, files))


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


def _rows(classifier: EnrichedDictionaryClassifier, files: Sequence[Path]) -> Iterator[list[Any]]:
    def prepare(file: Path) -> np.ndarray | str:
        """Reduced as soon as it is read, so that a batch of large images is never in memory."""
        try:
            image = read_image(file, scale=classifier.read_scale_)
            return classifier.exposure_fault(image, str(file)) or classifier.preprocessor_.transform([image], [file])[0]
        except InputError as error:
            return str(error)

    problems: list[str] = []
    for start in range(0, len(files), BATCH):
        batch = files[start : start + BATCH]
        images: list[Any] = list(in_threads(prepare, batch, classifier.n_jobs))
        problems += [image for image in images if isinstance(image, str)]
        if not problems:
            for file, scores in zip(batch, classifier.preprocessed_scores(images), strict=True):
                yield [str(file), classifier.classes_[scores.argmax()].item(), *scores.round(4).tolist()]
    if problems:
        raise InputError("\n  ".join([f"{len(problems)} of {len(files)} files cannot be used:", *problems]))
