"""The descriptions of a whole dataset: computed once, cached, and loaded only when there is work to do."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from edlib.data import Dataset
from edlib.descriptors import Patches, pixels
from edlib.errors import InputError
from edlib.methods.base import Method
from edlib.preprocess.settings import Preprocessed, Settings
from edlib.stored import Arrays
from edlib.study.engine.cache import Cache
from edlib.study.engine.fingerprint import key, source_fingerprint
from edlib.timing import stage, stopwatch


class Descriptions:
    """What `method` makes of a dataset. `descriptor_key` stands for its descriptor; with None, nothing is cached."""

    def __init__(
        self,
        data: Dataset,
        settings: Settings,
        method: Method,
        descriptor_key: str | None,
        cache: Cache,
        n_jobs: int | None,
    ) -> None:
        self._images, self._method, self._n_jobs = Preprocessed(data.images, settings, data.paths), method, n_jobs
        self._plain = method.describer() is pixels and type(method).describe is Method.describe
        self._cache = cache if descriptor_key else Cache(None)
        code = source_fingerprint(__name__), cv2.__version__
        self._name = key(data.digest, settings, descriptor_key, code)

    @cached_property
    def digest(self) -> str:
        """A hash of the descriptions themselves, on which all later work is keyed."""
        if self._plain:
            return self._name
        if (entry := self._cache.get(key(self._name, "digest"))) is None:
            entry = {"digest": np.array(key(*(a for name, a in self._packed.items() if name != "seconds")))}
            self._cache.put(key(self._name, "digest"), entry)
        return str(entry["digest"])

    @property
    def seconds(self) -> float:
        """What describing the images cost when it was done."""
        return 0.0 if self._plain else float(self._packed["seconds"])

    @cached_property
    def images(self) -> list[Any]:
        """One description for each image. Splits and methods share them, so none may be changed."""
        if self._plain:
            return list(map(_read_only, self._images))
        if "values" in self._packed:
            return _unpack(self._packed, "")
        return list(map(Patches, *(_unpack(self._packed, f" {field}") for field in Patches._fields)))

    @cached_property
    def _packed(self) -> Arrays:
        if (packed := self._cache.get(self._name)) is None:
            self._method.describe(self._images[:1], 1)  # so that start-up costs are not timed
            with stopwatch() as seconds, stage("describe"):
                described = self._method.describe(self._images, self._n_jobs)
            packed = {"seconds": np.array(seconds["describe"])}
            if isinstance(described[0], Patches):
                packed |= _pack([each.rows for each in described], " rows")
                packed |= _pack([each.places for each in described], " places")
            else:
                packed |= _pack(described, "")
            self._cache.put(self._name, packed)
        return packed


def _pack(described: Sequence[Any], suffix: str) -> Arrays:
    try:
        arrays = [np.asarray(each) for each in described]
        shapes = np.array([array.shape for array in arrays], np.int64)
        if (values := np.concatenate([array.ravel() for array in arrays])).dtype.kind in "buif":
            return {f"shapes{suffix}": shapes, f"values{suffix}": values}
    except ValueError:
        pass
    raise InputError("a descriptor must return an array of numbers, with as many axes for every image")


def _unpack(packed: Arrays, suffix: str) -> list[np.ndarray]:
    shapes = packed[f"shapes{suffix}"]
    parts = np.split(_read_only(packed[f"values{suffix}"]), np.cumsum(shapes.prod(axis=1))[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
