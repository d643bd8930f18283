"""From an image to the numbers that describe it.

A *descriptor* is a function of one preprocessed image, and of nothing else. What it returns, the image's
*description*, is an array or a named tuple of arrays. A *bag* is a description with a row for each patch or point.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Descriptor = Callable[[np.ndarray], Any]


class Patches(NamedTuple):
    """A bag that knows where its patches lie."""

    rows: np.ndarray  # (n, d)
    places: np.ndarray  # (n, 2): x and y as shares of the image's sides


def bag_of(description: Any) -> np.ndarray:
    """The rows of a description, with or without places."""
    return description.rows if isinstance(description, Patches) else np.asarray(description)


def pixels(image: np.ndarray) -> np.ndarray:
    """The descriptor of a method that works on the images themselves."""
    return image
