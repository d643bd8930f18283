"""Upright SIFT (Lowe 2004) on a grid: in each of a patch's 4 × 4 cells, a histogram of 8 gradient directions.

The constants are OpenCV's, and so is the result, but for rounding. OpenCV rounds differently on each kind of
processor, and k-means turns one such difference into another dictionary; these loops round alike everywhere.
"""

from functools import cache

import cv2
import numpy as np

from edlib._fast.compiled import compiled

_CELLS, _DIRECTIONS = 4, 8
_TAPS = cv2.getGaussianKernel(13, np.sqrt(1.6**2 - 0.5**2)).ravel().astype(np.float32)  # SIFT's blur, less the lens's
# arctan t ≈ a t + b t³ + c t⁵ + d t⁷ for t in 0..1, here in eighths of a turn
_ARCTAN = tuple(np.float32(4 / np.pi * term) for term in (0.99978784, -0.32580840, 0.15557865, -0.04432656))
_CAP = 0.2  # no entry counts for more than this share of a descriptor's length


def grid_sift(grey: np.ndarray, ys: np.ndarray, xs: np.ndarray, patch_size: int) -> np.ndarray:
    """(len(ys) × len(xs), 128) uint8, row by row, for the patches of a uint8 image centred at `ys` and `xs`."""
    return _pool(*_gradients(_blur(np.ascontiguousarray(grey))), ys, xs, _window(patch_size))


@cache
def _window(patch_size: int) -> np.ndarray:
    """(4, offsets from a patch's centre along one axis): the weight of a pixel in each cell."""
    reach = patch_size * 5 // 8  # the outer cells fade out half a cell beyond the patch
    in_cells = np.arange(-reach, reach + 1) * _CELLS / patch_size
    share = np.maximum(1 - np.abs(in_cells - (np.arange(_CELLS)[:, None] - 1.5)), 0)
    return (share * np.exp(-(in_cells**2) / 8)).astype(np.float32)


@compiled
def _blur(grey: np.ndarray) -> np.ndarray:
    height, width = grey.shape
    across, blurred = np.zeros(grey.shape, np.float32), np.zeros(grey.shape, np.float32)
    rows, columns = _mirrored(height), _mirrored(width)
    for y in range(height):
        padded = grey[y][columns]
        for tap in range(len(_TAPS)):
            _add(across[y], _TAPS[tap], padded[tap : tap + width])
    for y in range(height):
        for tap in range(len(_TAPS)):
            _add(blurred[y], _TAPS[tap], across[rows[y + tap]])
    return blurred


@compiled
def _mirrored(side: int) -> np.ndarray:
    """The indices along a side, and as far past each end as the blur reaches: … 2 1 0 1 2 …"""
    period = max(1, 2 * side - 2)
    places = (np.arange(side + len(_TAPS) - 1) - len(_TAPS) // 2) % period
    return np.minimum(places, period - places)


@compiled
def _add(total: np.ndarray, weight: float, values: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] += weight * np.float32(values[i])


@compiled
def _gradients(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's gradient: its length, which is 0 on the border, and its direction, from 0 to 8."""
    lengths, directions = np.zeros_like(image), np.zeros_like(image)
    a, b, c, d = _ARCTAN
    for y in range(1, len(image) - 1):
        for x in range(image.shape[1] - 2):
            dx, dy = image[y, x + 2] - image[y, x], image[y - 1, x + 1] - image[y + 1, x + 1]
            t = min(abs(dx), abs(dy)) / (max(abs(dx), abs(dy)) + np.float32(1e-16))
            angle = t * (a + t * t * (b + t * t * (c + t * t * d)))
            angle = angle if abs(dx) >= abs(dy) else np.float32(2) - angle
            angle = angle if dx >= 0 else np.float32(4) - angle
            directions[y, x + 1] = angle if dy >= 0 else np.float32(8) - angle
            lengths[y, x + 1] = np.sqrt(dx * dx + dy * dy)
    return lengths, directions


@compiled
def _pool(
    lengths: np.ndarray, directions: np.ndarray, ys: np.ndarray, xs: np.ndarray, window: np.ndarray
) -> np.ndarray:
    """Sum the gradients down each column of a row of patches, and then across each patch."""
    (height, width), reach = lengths.shape, window.shape[1] // 2
    descriptors = np.empty((len(ys) * len(xs), _CELLS * _CELLS * _DIRECTIONS), np.uint8)
    columns = np.empty((width, _CELLS * _DIRECTIONS), np.float32)
    cells = np.empty((_CELLS, _CELLS * _DIRECTIONS), np.float32)
    for row, centre_y in enumerate(ys):
        columns[:] = 0
        for y in range(max(centre_y - reach, 0), min(centre_y + reach + 1, height)):
            for cell in range(_CELLS):
                weight = window[cell, y - centre_y + reach]
                if weight > 0:
                    _add_directions(columns, cell * _DIRECTIONS, weight, lengths[y], directions[y])
        for column, centre_x in enumerate(xs):
            cells[:] = 0
            for x in range(max(centre_x - reach, 0), min(centre_x + reach + 1, width)):
                for cell in range(_CELLS):
                    weight = window[cell, x - centre_x + reach]
                    if weight > 0:
                        for i in range(_CELLS * _DIRECTIONS):
                            cells[cell, i] += weight * columns[x, i]
            _normalise(descriptors[row * len(xs) + column], cells.reshape(-1))
    by_column_then_row = descriptors.reshape(-1, _CELLS, _CELLS, _DIRECTIONS)
    return by_column_then_row.transpose(0, 2, 1, 3).copy().reshape(descriptors.shape)


@compiled
def _add_directions(columns: np.ndarray, first: int, weight: float, lengths: np.ndarray, angles: np.ndarray) -> None:
    """Share each gradient of a row between the two directions nearest to its own."""
    for x in range(len(lengths)):
        lower, length = np.int32(angles[x]), weight * lengths[x]
        upper_part = length * (angles[x] - np.float32(lower))
        columns[x, np.uint32(first + (lower & 7))] += length - upper_part
        columns[x, np.uint32(first + (lower + 1 & 7))] += upper_part


@compiled
def _normalise(descriptor: np.ndarray, values: np.ndarray) -> None:
    """Cap `values`, scale them to length 512 and round them into `descriptor`. Zeros stay zeros."""
    cap = np.float32(_CAP) * _length(values)
    for i in range(len(values)):
        values[i] = min(values[i], cap)
    scale = np.float32(512) / max(_length(values), np.float32(1.2e-7))
    for i in range(len(values)):
        descriptor[i] = np.int32(min(np.rint(values[i] * scale), np.float32(255)))


@compiled
def _length(values: np.ndarray) -> float:
    total = np.float32(0)
    for value in values:
        total += value * value
    return np.sqrt(total)
