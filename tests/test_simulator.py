from collections import Counter

import numpy as np
import pytest

from edlib.data import duplicates, load_dataset


@pytest.fixture(scope="module")
def data():
    return load_dataset("hep2-sim")


def test_it_has_the_shape_of_the_papers_experiment(data):
    train = data.split == "train"
    assert (train.sum(), (~train).sum(), data.default_split) == (450, 493, "fixed")
    assert not set(data.groups[train]) & set(data.groups[~train])
    assert len(Counter(data.labels[train])) == len(Counter(data.labels[~train])) == 5
    assert {(image.dtype.name, image.ndim) for image in data.images} == {("uint8", 2)}
    assert np.median([image.shape for image in data.images]) == pytest.approx(80, abs=2)
    assert len(set(data.paths)) == 943 and not duplicates(data)


def test_it_says_that_it_is_simulated(data):
    assert data.simulated and "Simulated" in data.title


def test_the_pixels_never_change(data):
    """They were fixed before any method ran on them, so that they cannot be tuned to favour one."""
    assert data.digest == "91a7c50a2316397db02e1d6f8637e33ce66559e5ba009dee14962b5a2ccdb342"
