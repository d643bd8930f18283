"""Read images and labels from a NumPy archive in MedMNIST's layout."""

from pathlib import Path

import numpy as np

from edlib.data import pixels as rules
from edlib.data.images import naming
from edlib.data.listing import Listing, Sample
from edlib.data.source import Source
from edlib.errors import InputError

_PARTS = ("train", "val", "test")


def read_npz(path: Path) -> Listing:
    """List the images of ``train_images``, ``val_images`` and ``test_images``, with ``train_labels`` and so on."""
    samples: list[Sample] = []
    with naming(path), open(path, "rb") as file, np.lib.npyio.NpzFile(file) as arrays:
        parts = [part for part in _PARTS if f"{part}_images" in arrays or f"{part}_labels" in arrays]
        wanted = [f"{part}_{kind}" for part in dict.fromkeys(["train", *parts]) for kind in ("images", "labels")]
        if missing := [name for name in wanted if name not in arrays]:
            raise InputError(f"is not in MedMNIST's layout: it lacks {', '.join(missing)} and has {', '.join(arrays)}")
        for part in parts:
            try:
                images, labels = arrays[f"{part}_images"], arrays[f"{part}_labels"]
            except ValueError as error:
                raise InputError(f"its {part} arrays must hold plain numbers or text ({error})") from error
            _check(part, images, labels)
            images = images[..., 0] if images.shape[3:] == (1,) else images
            samples += [
                Sample(Source((path / part / str(at),)), str(label), None, part if len(parts) > 1 else None, image)
                for at, (image, label) in enumerate(zip(images, labels.ravel().astype(str), strict=True))
            ]
        unused = [
            (path / name, "an array that MedMNIST's layout does not have") for name in arrays if name not in wanted
        ]
        if not samples:
            raise InputError("holds no images")
    return Listing(name=path.stem, root=path, samples=samples, left_out=unused)


def _check(part: str, images: np.ndarray, labels: np.ndarray) -> None:
    if images.ndim not in (3, 4) or (images.ndim == 4 and images.shape[3] > rules.MAX_CHANNELS):
        raise InputError(
            f"{part}_images has shape {images.shape}; expected (n, h, w), or (n, h, w, c) with up to "
            f"{rules.MAX_CHANNELS} channels. Volumes and other stacks cannot be used"
        )
    if labels.shape not in ((len(images),), (len(images), 1)):
        raise InputError(f"{part}_labels has shape {labels.shape}; expected one label for each of {len(images)} images")
    rules.check_size(images.shape[2], images.shape[1])
    rules.check_values(images)
