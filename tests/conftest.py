import cv2
import numpy as np
import pytest

from edlib.data import Dataset

CLASSES = ("fine", "medium", "wide")


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("EDLIB_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def textures():
    """Simulated noise of three grains, close enough that methods make different mistakes."""
    rng = np.random.default_rng(0)
    kinds = np.arange(48) % 3
    blurred = [cv2.GaussianBlur(rng.normal(size=(40, 48)), (0, 0), rng.uniform(1, 2.2) + 0.9 * k) for k in kinds]
    return Dataset(
        name="textures",
        title="Simulated textures",
        images=[np.clip(128 + 40 * image / image.std(), 0, 255).astype(np.uint8) for image in blurred],
        labels=np.array(CLASSES)[kinds],
        paths=[f"{CLASSES[kind]}/{index}.png" for index, kind in enumerate(kinds)],
        groups=(np.arange(48) // 6).astype(str),
        simulated=True,
    )


@pytest.fixture
def texture_folder(textures, tmp_path):
    for image, path in zip(textures.images, textures.paths, strict=True):
        (tmp_path / "cells" / path).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(tmp_path / "cells" / path), image)
    return tmp_path / "cells"
