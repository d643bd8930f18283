"""Loops that do nothing but one operation, to measure the processor's peak."""

import numpy as np

from edlib._fast.compiled import compiled
from edlib._fast.lanes import load, repeat, store
from edlib._fast.products import TILE, add_products

_DIVISIONS = 32


@compiled
def only_multiply(values: np.ndarray, steps: int) -> None:
    x = load(values, 6 * TILE, TILE)
    a, b, c = load(values, 0, TILE), load(values, TILE, TILE), load(values, 2 * TILE, TILE)
    d, e, f = load(values, 3 * TILE, TILE), load(values, 4 * TILE, TILE), load(values, 5 * TILE, TILE)
    for _ in range(steps):
        a, b, c = add_products(a, a, x), add_products(b, b, x), add_products(c, c, x)
        d, e, f = add_products(d, d, x), add_products(e, e, x), add_products(f, f, x)
    for index, total in enumerate((a, b, c, d, e, f)):
        store(values, index * TILE, total)


@compiled
def only_divide(values: np.ndarray, steps: int) -> None:
    for _ in range(steps):
        for j in range(0, len(values) - _DIVISIONS + 1, _DIVISIONS):
            store(values, j, repeat(np.float32(3), _DIVISIONS) / load(values, j, _DIVISIONS))
