"""Loops that do nothing but one operation, to measure the processor's peak."""

from typing import Any

import numpy as np

from edlib._fast.compiled import compiled
from edlib._fast.lanes import load, repeat, store
from edlib._fast.products import HAS_ONLY_PAIRS, PER_LANE, TILE, add_halves, add_products, pair_products

_DIVISIONS = 32
PRODUCTS_PER_LANE = 4 if HAS_ONLY_PAIRS else PER_LANE


@compiled
def _add_pairs(total: Any, a: Any, b: Any) -> Any:
    return add_halves(total, pair_products(a, b))


_multiply = _add_pairs if HAS_ONLY_PAIRS else add_products  # as in this processor's search


@compiled
def only_multiply(values: np.ndarray, steps: int) -> None:
    x = load(values, 6 * TILE, TILE)
    a, b, c = load(values, 0, TILE), load(values, TILE, TILE), load(values, 2 * TILE, TILE)
    d, e, f = load(values, 3 * TILE, TILE), load(values, 4 * TILE, TILE), load(values, 5 * TILE, TILE)
    for _ in range(steps):
        a, b, c = _multiply(a, a, x), _multiply(b, b, x), _multiply(c, c, x)
        d, e, f = _multiply(d, d, x), _multiply(e, e, x), _multiply(f, f, x)
    for index, total in enumerate((a, b, c, d, e, f)):
        store(values, index * TILE, total)


@compiled
def only_divide(values: np.ndarray, steps: int) -> None:
    for _ in range(steps):
        for j in range(0, len(values) - _DIVISIONS + 1, _DIVISIONS):
            store(values, j, repeat(np.float32(3), _DIVISIONS) / load(values, j, _DIVISIONS))
