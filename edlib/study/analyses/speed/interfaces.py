"""What a user waits for: commands, from start to exit."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from edlib.classifier import EnrichedDictionaryClassifier, save_model
from edlib.data import Dataset
from edlib.study.analyses.speed.harness import timed


def command_seconds(data: Dataset) -> dict[str, float]:
    """The median of five runs of each command, with the default classifier trained on `data`."""
    with TemporaryDirectory() as folder:
        save_model(EnrichedDictionaryClassifier(random_state=0).fit(data.images, data.labels), Path(folder, "model"))
        Image.fromarray(data.images[0]).save(Path(folder, "cell.png"))

        def run(arguments: str) -> None:
            command = [sys.executable, "-m", "edlib", *arguments.split()]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

        commands = ("--help", "predict model cell.png --out labels.csv")
        return {f"edlib {line}": float(np.median([timed(run, line)[1] for _ in range(5)])) for line in commands}
