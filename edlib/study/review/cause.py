"""What to make of a batch that is mostly unfamiliar to ED+."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from edlib.resize import rescale
from edlib.trained import Trained

_TRIED = 24  # images
_ORDINARY = 0.75  # a median strangeness: ordinary cells have about 0.45, and the tail of a shifted batch about 0.9
_FACTORS = (0.25, 0.35, 0.5, 0.7, 1.4, 2, 2.8)
_LEAST_CONTRAST = 4  # grey levels


def only_just_familiar(trained: Trained, familiar: Sequence[np.ndarray]) -> bool:
    """Whether the rest of such a batch is the tail of the same shift, and not good cells among debris."""
    return _strangeness(trained, _sample(trained, familiar)) > _ORDINARY


def likely_cause(trained: Trained, unfamiliar: Sequence[np.ndarray]) -> str:
    """Undo one suspected change at a time, and see whether the images then look ordinary."""
    images = _sample(trained, unfamiliar)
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
    strangeness, cause = min((_strangeness(trained, list(map(how, images))), why) for why, how in remedies.items())
    if strangeness <= _ORDINARY:
        return cause
    return (
        "The likely cause is another stain, microscope or kind of cell, or whole fields in place of single cells"
        " (see --objects). If they are cells, label some of them and train again."
    )


def _sample(trained: Trained, images: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [trained.settings.apply(image, "an image") for image in images[:: -(-len(images) // _TRIED)]]


def _strangeness(trained: Trained, images: list[np.ndarray]) -> float:
    model = trained.model
    return float(np.median(model.head.familiarity.strangeness(model.embed(images, range(len(images))))))
