"""The descriptors of a whole dataset: computed once, cached, and loaded only when there is work to do."""

from functools import cached_property

import cv2
import numpy as np

from edlib.data import Dataset
from edlib.methods.base import Arrays, Method
from edlib.options import Options
from edlib.preprocess.preprocessor import Preprocessor
from edlib.study.engine.cache import Cache
from edlib.study.engine.fingerprint import fingerprint, key, source_fingerprint
from edlib.timing import stage, stopwatch


class Descriptions:
    """What `method.describe` makes of a dataset. Methods that describe alike have the same `name`."""

    def __init__(
        self,
        data: Dataset,
        preprocessor: Preprocessor,
        method: Method,
        options: Options,
        cache: Cache,
        n_jobs: int | None,
    ) -> None:
        self._describe = lambda n: method.describe(preprocessor.transform(data.images[:n], data.paths), options, n_jobs)
        self._cache = cache
        code = (
            fingerprint(method.describe.__func__),
            source_fingerprint("edlib.preprocess.preprocessor"),
            cv2.__version__,
        )
        sift = options.descriptor, options.patch_size, options.step
        self.name = key(data.digest, preprocessor.settings_, method.describe.__qualname__, sift, code)

    @cached_property
    def _packed(self) -> Arrays:
        if (packed := self._cache.get(self.name)) is None:
            self._describe(1)  # so that start-up costs are not timed
            with stopwatch() as seconds, stage("describe"):
                described = self._describe(None)
            packed = {"seconds": np.array(seconds["describe"])}
            for field in described[0]:
                packed[f"shapes {field}"] = np.array([image[field].shape for image in described], np.int64)
                packed[f"values {field}"] = np.concatenate([image[field].ravel() for image in described])
            self._cache.put(self.name, packed)
        return packed

    @cached_property
    def digest(self) -> str:
        """A hash of the descriptors themselves, on which all later work is keyed."""
        if (entry := self._cache.get(key(self.name, "digest"))) is None:
            entry = {"digest": np.array(key(*(a for name, a in self._packed.items() if name != "seconds")))}
            self._cache.put(key(self.name, "digest"), entry)
        return str(entry["digest"])

    @property
    def seconds(self) -> float:
        """What describing the images cost when it was done."""
        return float(self._packed["seconds"])

    @cached_property
    def images(self) -> list[Arrays]:
        """One description for each image."""
        columns = {}
        for field in (name.removeprefix("shapes ") for name in self._packed if name.startswith("shapes ")):
            shapes = self._packed[f"shapes {field}"]
            parts = np.split(self._packed[f"values {field}"], np.cumsum(shapes.prod(axis=1))[:-1])
            columns[field] = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
        return [dict(zip(columns, image, strict=True)) for image in zip(*columns.values(), strict=True)]
