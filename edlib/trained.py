"""A method with all that it has learnt: what a model file holds, and the one loop that labels new images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import joblib
import numpy as np

from edlib.assessment import Assessment
from edlib.errors import InputError
from edlib.methods.base import Method
from edlib.methods.registry import Options
from edlib.preprocess.channels import check_image
from edlib.preprocess.exposure import Exposure
from edlib.preprocess.settings import Settings
from edlib.threads import in_batches

BATCH = 512  # images scored at a time, so that memory does not grow with their number
PER_PROCESS = 1000  # fewer images are labelled before another Python could start
Read = Callable[[int], tuple[Any, Sequence[str] | None]]  # an image's pixels, and its channels' names if it has any


@dataclass(frozen=True, kw_only=True)
class Trained:
    method: Method
    options: Options
    seed: int
    classes: np.ndarray
    settings: Settings
    exposure: Exposure
    model: Any
    read_scale: float = 1.0  # the factor that was applied on reading the training files

    def magnified(self, factor: float) -> Self:
        """The same, for images whose sides must first be multiplied by `factor` to match the training files."""
        return replace(self, settings=Settings.checked(dict(self.settings) | {"scale": self.settings.scale * factor}))

    def assess(
        self, read: Read, names: Sequence[object], n_jobs: int | None, *, vectors: bool = False, processes: bool = False
    ) -> tuple[Assessment, list[str]]:
        """Assess an image for each of `names`, and list those that seem to have another bit depth or channel.

        Those count as unfamiliar. One error names every image that cannot be used at all. `processes` allows several
        Pythons for many images: the work on each is in so many small steps that threads would wait for one another.
        """
        every = range(len(names))
        workers = min(joblib.effective_n_jobs(n_jobs or -1), len(names) // PER_PROCESS) if processes else 1
        if workers > 1:
            size, work = -(-len(names) // workers), joblib.delayed(self._assess)
            tasks = (work(read, names, every[first : first + size], 1, vectors) for first in every[::size])
            shares = joblib.Parallel(workers, max_nbytes=None)(tasks)
        else:
            shares = [self._assess(read, names, every, n_jobs, vectors)]
        parts, faults, problems = (list(chain(*lists)) for lists in zip(*shares, strict=True))
        if problems:
            raise InputError("\n  ".join([f"{len(problems):,} of {len(names):,} images cannot be used:", *problems]))
        return Assessment.joined(parts or [Assessment.of_scores(np.empty((0, len(self.classes))))]), faults

    def _assess(
        self, read: Read, names: Sequence[object], indices: range, n_jobs: int | None, vectors: bool
    ) -> tuple[list[Assessment], list[str], list[str]]:
        def prepare(index: int) -> tuple[np.ndarray, str | None] | InputError:
            """Reduced as soon as it is read, so that a batch of large images is never in memory."""
            try:
                (pixels, channel_names), name = read(index), names[index]
                self.settings.check_names(channel_names, name)
                image = check_image(pixels, name)
                return self.settings.apply(image, name), self.exposure.fault(image, self.settings, name)
            except InputError as error:
                return error

        parts: list[Assessment] = []
        problems: list[str] = []
        faults: list[str] = []
        for start in range(0, len(indices), BATCH):
            batch: list[Any] = list(in_batches(prepare, indices[start : start + BATCH], n_jobs))
            problems += [str(each) for each in batch if isinstance(each, InputError)]
            if not problems:
                images, odd = zip(*batch, strict=True)
                part = self.method.assess(self.model, self.method.describe(images, n_jobs), n_jobs)
                part = part._replace(unfamiliar=part.unfamiliar | np.array(list(map(bool, odd))))
                parts.append(part if vectors else part._replace(vectors=part.vectors[:, :0].copy()))
                faults += filter(None, odd)
        return parts, faults, problems


def refuse_if_most(faults: Sequence[str], n_images: int) -> str:
    """Refuse a batch that mostly does not match the training images, or else say how many do not."""
    message = f"{len(faults):,} of {n_images:,} images do not match the training images. The first: {faults[0]}"
    if 2 * len(faults) > n_images:
        raise InputError(message)
    return message
