"""Files for the counts notebook to work on when it is given none."""

from pathlib import Path

import numpy as np
from PIL import Image

from edlib.classifier import EnrichedDictionaryClassifier, save_model
from edlib.data import load_dataset


def simulated_example(folder: Path, n_jobs: int | None) -> tuple[Path, list[Path]]:
    """Write a model of simulated cells, and more such cells in a folder for each specimen."""
    data = load_dataset("hep2-sim")
    known, new = (data.subset(np.flatnonzero(data.split == side)) for side in ("train", "test"))
    classifier = EnrichedDictionaryClassifier(random_state=0, n_jobs=n_jobs).fit(
        known.images, known.labels, known.groups
    )
    save_model(classifier, folder / "model")
    assert new.groups is not None
    for index, group in enumerate(new.groups[:120]):
        (specimen := folder / "cells" / f"simulated {group}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(new.images[index]).save(specimen / f"{index}.png")
    return folder / "model", [folder / "cells"]
