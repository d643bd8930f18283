"""Simulated changes to test images: mild shifts that a model should survive, and junk that it should refuse."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from edlib.resize import rescale, resize

_SENSOR_NOISE = 2  # grey levels
_FIELD_SIDE = 3  # cells


def _bytes(values: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def _cropped(image: np.ndarray, share: float) -> np.ndarray:
    top, left = (int(side * (1 - share) / 2) for side in image.shape[:2])
    return image[top : image.shape[0] - top, left : image.shape[1] - left]


SHIFTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "unchanged": lambda image: image,
    "magnified 0.8×": lambda image: rescale(image, 0.8),
    "magnified 1.25×": lambda image: rescale(image, 1.25),
    "cropped to 0.6": lambda image: _cropped(image, 0.6),
    "10% warmer": lambda image: _bytes(image * (np.linspace(1.1, 0.9, image.shape[2]) if image.ndim == 3 else 1.1)),
}


def junk(cells: Sequence[np.ndarray], rng: np.random.Generator) -> dict[str, list[np.ndarray]]:
    """For each kind of junk, an image made from each of `cells`, and so in their colours."""

    def blank(cell: np.ndarray) -> np.ndarray:
        return _bytes(rng.normal(np.median(np.concatenate([cell[0], cell[-1]]), axis=0), _SENSOR_NOISE, cell.shape))

    def debris(cell: np.ndarray) -> np.ndarray:
        image, size = blank(cell), np.array(cell.shape[1::-1])
        pixels = cell.reshape(size.prod(), -1).astype(float)
        stain = pixels[np.abs(pixels - image.reshape(pixels.shape)).sum(axis=1).argmax()]
        for _ in range(rng.integers(1, 6)):
            corners = size * (rng.uniform(0.2, 0.8, 2) + rng.normal(0, 0.07, (5, 2)))
            image[cv2.fillPoly(np.zeros(cell.shape[:2], np.uint8), [corners.astype(np.int32)], 1) > 0] = _bytes(
                stain * rng.uniform(0.5, 1.2)
            )
        return cv2.GaussianBlur(image, (0, 0), 0.8)

    def field(cell: np.ndarray) -> np.ndarray:
        chosen = rng.integers(len(cells), size=(_FIELD_SIDE, _FIELD_SIDE))
        return np.vstack(
            [np.hstack([resize(cells[i], *cell.shape[:2], shrinking=False) for i in row]) for row in chosen]
        )

    makers: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "blank": blank,
        "noise": lambda cell: _bytes(rng.normal(cell.mean(), cell.std(), cell.shape)),
        "debris": debris,
        "inverted": np.invert,
        "whole field": field,
    }
    return {name: [make(cell) for cell in cells] for name, make in makers.items()}
