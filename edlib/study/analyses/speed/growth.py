"""Time and memory of the classifier as the images and K grow."""

import sys
import time
from pathlib import Path

import cv2
import numpy as np

from edlib.classifier import EnrichedDictionaryClassifier
from edlib.data import load_dataset
from edlib.study.analyses.speed.harness import Rows

SIDE = 128


def fit_and_predict(method: str, n_images: int, K: int) -> Rows:
    """Fit on simulated cells, turned and enlarged at random to make enough, and label a tenth as many more."""
    data, rng = load_dataset("hep2-sim"), np.random.default_rng(0)
    picks = rng.integers(len(data), size=n_images + n_images // 10)
    images = []
    for pick in picks:
        turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.uniform(0, 360), rng.uniform(0.9, 1.1))
        images.append(cv2.warpAffine(cv2.resize(data.images[pick], (SIDE, SIDE)), turn, (SIDE, SIDE)))
    EnrichedDictionaryClassifier(method, k_max=3).fit(images[:2], [0, 1]).predict(images[:1])
    start = time.process_time()
    classifier = EnrichedDictionaryClassifier(method, k_max=K, random_state=0)
    classifier.fit(images[:n_images], data.labels[picks[:n_images]]).predict(images[n_images:])
    return [
        {
            "method": method,
            "images": n_images,
            "K": K,
            "seconds": time.process_time() - start,
            "GB": _peak_bytes() / 1e9,
        }
    ]


def _peak_bytes() -> float:
    if sys.platform == "linux":  # where getrusage would include the peak of the parent process
        return 1024 * float(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    if sys.platform == "win32":
        import psutil  # which comes with ipykernel

        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
