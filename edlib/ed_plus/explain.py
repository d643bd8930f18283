"""Look inside a model: where it sees a cell, and which regions decide the class."""

import cv2
import numpy as np

from edlib.ed_plus.model import Model
from edlib.ed_plus.zones import find_zones, grey_of


def blob_and_zones(image: np.ndarray, true_colour: bool) -> tuple[np.ndarray, np.ndarray]:
    """For drawing a preprocessed image's main blob, (h, w) bool, and each pixel's index in ZONES."""
    return find_zones(grey_of(np.ascontiguousarray(image), true_colour))


def evidence_map(model: Model, image: np.ndarray, *, tiles: int = 16, n_jobs: int | None = None) -> np.ndarray:
    """(h, w) for a preprocessed image: how far the predicted class's log odds fall when each region is painted out.

    A region is a soft spot on a grid of `tiles` × `tiles`. The paint is the median colour of the image's border,
    so painting out empty background changes nothing.
    """
    height, width = image.shape[:2]
    down, across = (_spots(side, min(tiles, side)) for side in (height, width))
    pixels = np.atleast_3d(image).astype(np.float32)
    ground = np.median(np.vstack([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]), axis=0)
    whole = model.assess([image], n_jobs)
    falls = []
    for row in down:
        covers = (np.minimum(2 * np.outer(row, column), 1)[..., None] for column in across)
        painted = [
            np.rint(pixels + cover * (ground - pixels)).astype(np.uint8).reshape(image.shape) for cover in covers
        ]
        falls.append(
            _log_odds(whole.scores, whole.best[0]) - _log_odds(model.assess(painted, n_jobs).scores, whole.best[0])
        )
    return cv2.resize(np.array(falls), (width, height))


def _spots(side: int, count: int) -> np.ndarray:
    """(count, side): a raised cosine about the middle of each tile, which reaches a tile and a half each way."""
    offsets = (np.arange(side) + 0.5) * count / side - (np.arange(count)[:, None] + 0.5)
    return (1 + np.cos(np.pi * np.clip(offsets / 1.5, -1, 1))) / 2


def _log_odds(probabilities: np.ndarray, chosen: int) -> np.ndarray:
    logs = np.log(probabilities + 1e-300)
    return logs[:, chosen] - np.logaddexp.reduce(np.delete(logs, chosen, axis=1), axis=1)
