"""`edlib predict` with ED+ beside DINOv2-small, in images a second on every core.

    python -m edlib.study.analyses.speed.predicting DATASET...

edlib is timed from start to exit, and reads and writes files. DINOv2 is timed only on images in memory.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image

from edlib.classifier import EnrichedDictionaryClassifier, save_model
from edlib.data import Dataset, load_dataset
from edlib.methods.dinov2 import DINOv2
from edlib.study.analyses.speed.harness import timed

_TRAINED, _LABELLED, _DEEP = 1000, 10_000, 200


def race(data: Dataset) -> dict[str, float]:
    rng, deep = np.random.default_rng(0), DINOv2()
    known = data.subset(rng.permutation(len(data))[:_TRAINED])
    classifier = EnrichedDictionaryClassifier(random_state=0).fit(known.images, known.labels)
    images = [data.images[i] for i in np.resize(rng.permutation(len(data)), _LABELLED).tolist()]
    with TemporaryDirectory() as folder:
        save_model(classifier, Path(folder, "model"))
        Path(folder, "cells").mkdir()
        for number, image in enumerate(images):
            Image.fromarray(image).save(Path(folder, "cells", f"{number}.png"), compress_level=1)
        command = [sys.executable, "-m", "edlib", "predict", "model", "cells", "--out", "labels.csv"]
        ours = _LABELLED / timed(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))[1]
    in_memory = len(known) / timed(classifier.predict, known.images)[1]
    deep.describe(images[:4], None)
    theirs = _DEEP / timed(deep.describe, images[:_DEEP], None)[1]
    return {"edlib predict": ours, "in Python": in_memory, "DINOv2-small": theirs, "lead": ours / theirs}


if __name__ == "__main__":
    print(pd.DataFrame({name: race(load_dataset(name)) for name in sys.argv[1:]}).T.round(1).to_string())
