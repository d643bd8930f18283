"""Each image's description, kept in the cache, so that training again with other labels describes only new images."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, get_type_hints

import cv2
import numpy as np

from edlib.study.engine.cache import Cache
from edlib.study.engine.fingerprint import key, source_fingerprint
from edlib.training import Remember, compute_afresh

MOST_IMAGES = 40_000  # at about 50 kB each, more would push everything else out of the cache


def remembering(store: Cache, n_images: int) -> Remember:
    """For `Training.remember`. The functions are edlib's own, with plain keywords, and return named tuples."""

    def remember(function: Any, image: np.ndarray) -> Any:
        plain, keywords = (function.func, function.keywords) if isinstance(function, partial) else (function, {})
        code, record = _about(plain)
        if entry := store.get(name := key(code, keywords, image)):
            return record(**entry)
        store.put(name, (description := function(image))._asdict(), compress=False)
        return description

    return remember if n_images <= MOST_IMAGES else compute_afresh


@cache
def _about(function: Callable[..., Any]) -> tuple[str, type]:
    code = key(source_fingerprint(function.__module__), function.__name__, cv2.__version__)
    return code, get_type_hints(function)["return"]
