"""Find an image's main blob, most often the nucleus, and lay zones round it. Nothing here is learnt."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from edlib.resize import rescale

ZONES = ("inside", "edge", "near", "far")
_BORDERS = (-0.2, 0.1, 0.7)  # between the zones: distance from the outline, in radii of the blob
_SIDE = 80  # blobs are sought at this size, so the search suits any magnification and costs the same
_LEVELS = 18
_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)


def log_intensity(pixels: np.ndarray) -> np.ndarray:
    """Turns a change of lighting into a shift. The offset keeps the noise of black pixels small."""
    return np.log(pixels.astype(np.float32) + 16)


def main_blob(grey: np.ndarray) -> np.ndarray:
    """(h, w) bool: of the dark and bright blobs at all thresholds, the most sharp, round, large and central.

    An image with no blob is all blob.

    >>> spot = cv2.circle(np.zeros((80, 80), np.uint8), (20, 50), 10, 200, -1)
    >>> np.argwhere(main_blob(spot)).mean(axis=0).round()
    array([50., 20.])
    """
    factor = _SIDE / math.sqrt(grey.size)
    small = rescale(grey, factor)
    smooth = blur(log_intensity(cv2.medianBlur(small, 5)), 1)
    # The root favours an outline that is sharp all the way round. The image's border is no edge.
    sharpness = np.sqrt(np.hypot(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)))
    sharpness[[0, -1]] = sharpness[:, [0, -1]] = 0
    best = max(_outlines(smooth), key=lambda outline: _merit(outline, sharpness), default=None)
    if best is not None:
        filled = cv2.drawContours(np.zeros_like(small), [best], 0, 255, cv2.FILLED)
        if (blob := cv2.resize(filled, grey.shape[::-1]) > 127).any():
            return blob
    return np.ones(grey.shape, bool)


def _outlines(image: np.ndarray) -> Iterator[np.ndarray]:
    if np.ptp(image) < 1e-3:  # flat, but for rounding
        return
    # Closing before a threshold opens the dark blobs of every level at once, and the reverse for bright ones.
    dark, bright = (cv2.morphologyEx(image, way, _DISC) for way in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN))
    for level in np.linspace(image.min(), image.max(), _LEVELS + 2)[1:-1]:
        for blobs in (dark < level, bright > level):
            outlines, _ = cv2.findContours(blobs.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
            yield from (outline for outline in outlines if len(outline) >= 12)


def _merit(outline: np.ndarray, sharpness: np.ndarray) -> float:
    moments = cv2.moments(outline)
    if not (area := moments["m00"]):
        return 0
    height, width = sharpness.shape
    off_centre = math.hypot(moments["m10"] / area / width - 0.5, moments["m01"] / area / height - 0.5)
    roundness = area / cv2.arcLength(outline, True) ** 2
    edge = float(sharpness[outline[:, 0, 1], outline[:, 0, 0]].mean())
    return (edge * roundness) ** 2 * area**0.25 * math.exp(-8 * off_centre**2)


def zone_map(blob: np.ndarray) -> np.ndarray:
    """(h, w): each pixel's index in ZONES. The zones follow the blob's outline and grow with it."""
    outside, inside = (cv2.distanceTransform(part.view(np.uint8), cv2.DIST_L2, 5) for part in (~blob, blob))
    distance, radius = outside - inside, math.sqrt(blob.sum() / math.pi)
    return np.array([distance >= border * radius for border in _BORDERS]).sum(axis=0, dtype=np.uint8)
