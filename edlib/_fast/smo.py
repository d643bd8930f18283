"""An SVM for two classes, by sequential minimal optimisation (Fan, Chen and Lin 2005).

It takes the same steps as Chang and Lin's libsvm, with the same rounding and shrinking, and so gives the same machine.
A study trains a thousand small machines for each split, and libsvm's loops take one image at a time.

An image's weight lies between `low` and `low + C`, where `low` is 0 in the first class and −C in the second. Its
residual is its label, ±1, less its margin without the offset. A step moves weight from one image to another whose
residual is higher, until there is no such pair.
"""

from typing import Any

import numpy as np

from edlib._fast.compiled import compiled
from edlib._fast.lanes import aligned, first_lowest, keep_lower, least, load, repeat, where_less

_TOLERANCE = 1e-3
_FLATTEST = 1e-12  # the curvature assumed where the kernel gives none
_IMAGES = 8  # taken at a time
_PLACES = np.arange(float(_IMAGES))
# The rows of the table of images. _CAPPED is the part of the residual that comes from weights of ±C.
_WEIGHT, _LOW, _RESIDUAL, _CAPPED, _DIAGONAL, _KERNEL_I, _KERNEL_J = range(7)


@compiled
def solve(kernel: np.ndarray, images: np.ndarray, n_first: int, C: float, weights: np.ndarray) -> float:
    """Set `weights[images]` and return the offset. The first `n_first` of `images` are one class; they get shuffled."""
    n = active = len(images)
    table = aligned(7 * (n + -n % _IMAGES), np.float64).reshape(7, -1)
    table[:] = 0
    for i in range(n):
        table[_LOW, i], table[_RESIDUAL, i] = (0.0, 1.0) if i < n_first else (-C, -1.0)
        table[_DIAGONAL, i] = kernel[images[i], images[i]]
    until_shrinking, was_near = min(n, 1000), False
    while True:
        i, j, highest, lowest = _choose(kernel, images, table, active, C)
        if not until_shrinking:
            if not was_near and highest - lowest <= 10 * _TOLERANCE:
                active, was_near = _bring_back(kernel, images, table, active, C), True
            active, until_shrinking = _shrink(images, table, active, C, highest, lowest), min(n, 1000)
        elif highest - lowest >= _TOLERANCE:
            _step(kernel, images, table, active, C, i, j)
            until_shrinking -= 1
        elif active < n:
            active, until_shrinking = _bring_back(kernel, images, table, active, C), 1
        else:
            break
    total, n_free = 0.0, 0
    for i in range(n):
        weights[images[i]] = table[_WEIGHT, i]
        if _is_free(table, i, C):
            total, n_free = total + table[_RESIDUAL, i], n_free + 1
    return total / n_free if n_free else (highest + lowest) / 2


@compiled
def _choose(
    kernel: np.ndarray, images: np.ndarray, table: np.ndarray, active: int, C: float
) -> tuple[int, int, float, float]:
    """The next pair, the highest residual whose weight can rise (i's), and the lowest whose weight can fall.

    j is the partner that gains most. Ties go to the last image, so images are named by their negated places.
    """
    zero, never, last = repeat(0.0, _IMAGES), repeat(np.inf, _IMAGES), (active - 1) // _IMAGES * _IMAGES
    best, lowest = (never, zero), never
    for first in range(last, -1, -_IMAGES):
        weight, low, residual, names = _some(table, first, active)
        best = keep_lower(best, where_less(weight, low + repeat(C, _IMAGES), zero - residual, never), names)
    i, highest = int(-first_lowest(best)), -least(best[0])
    _fetch(kernel, images, table, _KERNEL_I, i, active)
    best = never, zero
    for first in range(last, -1, -_IMAGES):
        weight, low, residual, names = _some(table, first, active)
        residual = where_less(low, weight, residual, never)
        gap, shared = repeat(highest, _IMAGES) - residual, _row(table, _KERNEL_I, first)
        curvature = repeat(table[_DIAGONAL, i], _IMAGES) + _row(table, _DIAGONAL, first) - (shared + shared)
        gain = gap * gap / where_less(zero, curvature, curvature, repeat(_FLATTEST, _IMAGES))
        best = keep_lower(best, where_less(zero, gap, zero - gain, never), names)
        lowest = where_less(residual, lowest, residual, lowest)
    return i, int(-first_lowest(best)), highest, least(lowest)


@compiled
def _row(table: np.ndarray, row: int, first: int) -> Any:
    return load(table, row * table.shape[1] + first, _IMAGES)


@compiled
def _some(table: np.ndarray, first: int, active: int) -> tuple[Any, ...]:
    """Weights, lows, residuals and names of some images. Those past `active` weigh NaN, which cannot rise or fall."""
    places = repeat(float(first), _IMAGES) + load(_PLACES, 0, _IMAGES)
    weight = where_less(places, repeat(float(active), _IMAGES), _row(table, _WEIGHT, first), repeat(np.nan, _IMAGES))
    return weight, _row(table, _LOW, first), _row(table, _RESIDUAL, first), repeat(0.0, _IMAGES) - places


@compiled
def _fetch(kernel: np.ndarray, images: np.ndarray, table: np.ndarray, row: int, i: int, stop: int) -> None:
    """Put image i's kernel with the first `stop` images in a row of the table, rounded as libsvm keeps it."""
    image = images[i]
    for other in range(stop):
        table[row, other] = np.float32(kernel[image, images[other]])


@compiled
def _step(kernel: np.ndarray, images: np.ndarray, table: np.ndarray, active: int, C: float, i: int, j: int) -> None:
    old_i, old_j, high, low = table[_WEIGHT, i], table[_WEIGHT, j], table[_LOW, i] + C, table[_LOW, j]
    curvature = table[_DIAGONAL, i] + table[_DIAGONAL, j] - 2 * table[_KERNEL_I, j]
    move = (table[_RESIDUAL, i] - table[_RESIDUAL, j]) / (curvature if curvature > 0 else _FLATTEST)
    new_i, new_j, both = old_i + move, old_j - move, old_i + old_j
    if new_i > high and both >= high + low:
        new_i, new_j = high, both - high
    elif new_j < low and both <= high + low:
        new_i, new_j = both - low, low
    table[_WEIGHT, i], table[_WEIGHT, j] = new_i, new_j
    _fetch(kernel, images, table, _KERNEL_J, j, active)
    for other in range(active):
        table[_RESIDUAL, other] -= table[_KERNEL_I, other] * (new_i - old_i) + table[_KERNEL_J, other] * (new_j - old_j)
    for row, image, old, new in ((_KERNEL_I, i, old_i, new_i), (_KERNEL_J, j, old_j, new_j)):
        if (abs(old) >= C) != (abs(new) >= C):
            if active < len(images):
                _fetch(kernel, images, table, row, image, len(images))
            change = new if abs(new) >= C else -old
            for other in range(len(images)):
                table[_CAPPED, other] -= change * table[row, other]


@compiled
def _is_free(table: np.ndarray, i: int, C: float) -> bool:
    return bool(table[_LOW, i] < table[_WEIGHT, i] < table[_LOW, i] + C)


@compiled
def _shrink(images: np.ndarray, table: np.ndarray, active: int, C: float, highest: float, lowest: float) -> int:
    """Put last the images that are pressed against a limit, and return how many others there are."""

    def is_pressed(i: int) -> bool:
        weight, low, residual = table[_WEIGHT, i], table[_LOW, i], table[_RESIDUAL, i]
        return bool((weight >= low + C and residual > highest) or (weight <= low and residual < lowest))

    i = 0
    while i < active:
        if is_pressed(active - 1):
            active -= 1
        elif is_pressed(i):
            active -= 1
            images[i], images[active] = images[active], images[i]
            for row in range(len(table)):
                table[row, i], table[row, active] = table[row, active], table[row, i]
        else:
            i += 1
    return active


@compiled
def _bring_back(kernel: np.ndarray, images: np.ndarray, table: np.ndarray, active: int, C: float) -> int:
    """Update the residuals of the images that were put last, and return the number of all."""
    for other in range(active, len(images)):
        table[_RESIDUAL, other] = table[_CAPPED, other] + (-1 if table[_LOW, other] else 1)
    for i in range(active):
        if _is_free(table, i, C):
            for other in range(active, len(images)):
                table[_RESIDUAL, other] -= table[_WEIGHT, i] * np.float32(kernel[images[i], images[other]])
    return len(images)
