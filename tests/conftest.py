import cv2
import numpy as np
import pytest

from edlib.data import Dataset

CLASSES = ("fine", "medium", "wide")


@pytest.fixture(scope="session")
def textures():
    """Simulated noise of three grains, close enough that methods make different mistakes."""
    rng = np.random.default_rng(0)
    kinds = np.arange(48) % 3
    grains = [(rng.uniform(1, 1.8) + 0.7 * kind, rng.uniform(1, 1.8)) for kind in kinds]
    blurred = [cv2.GaussianBlur(rng.normal(size=(40, 48)), (0, 0), sigmaX=x, sigmaY=y) for x, y in grains]
    return Dataset(
        name="textures",
        title="Simulated textures",
        images=[np.clip(128 + 40 * image / image.std(), 0, 255).astype(np.uint8) for image in blurred],
        labels=np.array(CLASSES)[kinds],
        paths=[f"{CLASSES[kind]}/{index}.png" for index, kind in enumerate(kinds)],
        groups=(np.arange(48) // 6).astype(str),
        simulated=True,
    )


@pytest.fixture(scope="session")
def write_images():
    def write(data, folder):
        for image, path in zip(data.images, data.paths, strict=True):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            cv2.imencode(".png", image)[1].tofile(folder / path)
        return folder

    return write


@pytest.fixture
def texture_folder(textures, write_images, tmp_path):
    return write_images(textures, tmp_path / "cells")
