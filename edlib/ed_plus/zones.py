"""Find an image's main blob, most often the nucleus, and lay zones round it. Nothing here is learnt."""

import math
from collections.abc import Iterator
from operator import itemgetter

import cv2
import numpy as np

from edlib._fast.cell import merit

ZONES = ("inside", "edge", "near", "far")
_BORDERS = (-0.2, 0.1, 0.7)  # between the zones: distance from the outline, in radii of the blob
_SIDE = 80  # blobs are sought at this size, so the search suits any magnification and costs the same
_LEVELS, _NUDGE = range(26, 255, 34), 12  # thresholds out of 255, and how far each way the best is then moved
_SHORTEST_OUTLINE = 12
_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    side = 2 * math.ceil(2.5 * sigma) + 1
    return cv2.GaussianBlur(image, (side, side), sigma, borderType=cv2.BORDER_REFLECT)


def fitted_to(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """A quick resize. Halving first averages the pixels at a fraction of the cost of OpenCV's INTER_AREA."""
    while image.shape[0] >= 2 * height and image.shape[1] >= 2 * width:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, (width, height))


def scaled(image: np.ndarray, factor: float) -> np.ndarray:
    return fitted_to(image, *(max(1, round(side * factor)) for side in image.shape[:2]))


def log_intensity(pixels: np.ndarray) -> np.ndarray:
    """Turns a change of lighting into a shift. The offset keeps the noise of black pixels small."""
    return np.log(pixels + np.float32(16))


def grey_of(image: np.ndarray, true_colour: bool) -> np.ndarray:
    """The brightness of a photograph, or the mean of separate stains."""
    if image.ndim == 2:
        return image
    if true_colour:
        return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return cv2.transform(image, np.full((1, image.shape[2]), 1 / image.shape[2]))


def find_zones(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The main blob, (h, w) bool, and each pixel's index in ZONES. The zones follow the blob's outline.

    Of the dark and bright blobs at all thresholds, the main one is the most sharp, round, large and central.
    An image with no blob is all blob.

    >>> blob, zones = find_zones(cv2.circle(np.zeros((80, 80), np.uint8), (20, 50), 10, 200, -1))
    >>> np.argwhere(blob).mean(axis=0).round(), zones[50, [20, 30, 35, 60]]
    (array([50., 20.]), array([0, 1, 2, 3], dtype=uint8))
    """
    blob = _main_blob(scaled(grey, _SIDE / math.sqrt(grey.size)))
    outside, inside = (cv2.distanceTransform(part, cv2.DIST_L2, 3) for part in (1 - blob, blob))
    radius = math.sqrt(np.count_nonzero(blob) / math.pi)
    distance = cv2.resize(outside - np.minimum(inside, _SIDE), grey.shape[::-1])
    first, second, third = ((distance >= border * radius).view(np.uint8) for border in _BORDERS)
    return distance <= max(0, distance.min()), first + second + third


def _main_blob(small: np.ndarray) -> np.ndarray:
    smooth = blur(log_intensity(cv2.medianBlur(small, 5)), 1)
    # The root favours an outline that is sharp all the way round. The image's border is no edge.
    sharpness = np.sqrt(np.sqrt(cv2.Sobel(smooth, -1, 1, 0) ** 2 + cv2.Sobel(smooth, -1, 0, 1) ** 2))
    sharpness[0] = sharpness[-1] = sharpness[:, 0] = sharpness[:, -1] = 0
    low, high = float(smooth.min()), float(smooth.max())
    if high - low < 1e-3:  # flat, but for rounding
        return np.ones_like(small)
    levels = ((smooth - low) * (255 / (high - low))).astype(np.uint8)
    # Opening before a threshold tidies the blobs of every level at once.
    sides = [cv2.morphologyEx(side, cv2.MORPH_OPEN, _DISC) for side in (~levels, levels)]

    def outlines(side: int, level: int) -> Iterator[tuple[float, int, int, np.ndarray]]:
        found, _ = cv2.findContours((sides[side] > level).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        return (
            (merit(outline, sharpness), side, level, outline) for outline in found if len(outline) >= _SHORTEST_OUTLINE
        )

    rough = [found for side in (0, 1) for level in _LEVELS for found in outlines(side, level)]
    if not rough:
        return np.ones_like(small)
    _, side, level, _ = best = max(rough, key=itemgetter(0))
    *_, outline = max([best, *outlines(side, level - _NUDGE), *outlines(side, level + _NUDGE)], key=itemgetter(0))
    return cv2.drawContours(np.zeros_like(small), [outline], 0, 1, cv2.FILLED)
