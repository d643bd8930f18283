"""Why a batch is unfamiliar: undo one suspected change at a time, and see whether the images then look familiar."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from edlib.resize import rescale
from edlib.trained import Trained

_TRIED = 24  # images
_CURED = 0.6  # the share that a change must make familiar
_FACTORS = (0.25, 0.35, 0.5, 0.7, 1.4, 2, 2.8)
_LEAST_CONTRAST = 4  # grey levels


def likely_cause(trained: Trained, unfamiliar: Sequence[np.ndarray], n_jobs: int | None) -> str:
    chosen = range(0, len(unfamiliar), -(-len(unfamiliar) // _TRIED))
    images = [trained.settings.apply(unfamiliar[index], "an image") for index in chosen]
    if np.median([image.std(axis=(0, 1)).max() for image in images]) < _LEAST_CONTRAST:
        return "They are nearly blank: check their exposure and bit depth."
    remedies: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "They seem to be inverted, with dark and bright exchanged.": np.invert,
        "They seem to be darker: check their exposure.": lambda image: 2 * np.minimum(image, 127),
        "They seem to be brighter: check their exposure.": lambda image: image // 2,
        **{f"They seem to have another magnification: try --scale {f}.": partial(rescale, scale=f) for f in _FACTORS},
    }
    if images[0].ndim == 3:
        remedies["Their channels seem to be in reverse order."] = lambda image: np.ascontiguousarray(image[..., ::-1])

    def merit(remedy: Callable[[np.ndarray], np.ndarray]) -> tuple[float, float]:
        found = trained.method.assess(trained.model, trained.method.describe(list(map(remedy, images)), n_jobs), n_jobs)
        return 1 - found.unfamiliar.mean(), found.scores.max(axis=1).mean()

    (familiar, _), cause = max((merit(remedy), cause) for cause, remedy in remedies.items())
    if familiar >= _CURED and trained.method.gives_probabilities:
        return cause
    return (
        "The likely cause is another stain, microscope or kind of cell, or whole fields in place of single cells"
        " (see --objects). If they are cells, label some of them and train again."
    )
