import numpy as np
import pytest

from edlib.data import Dataset, duplicates, make_splits, split_units
from edlib.errors import InputError


def dataset(labels, *, pixels=None, groups=None, split=None):
    """Images with the same number in `pixels` are identical."""
    return Dataset(
        name="toy",
        title="Toy",
        images=[np.array([[value]]) for value in pixels or range(len(labels))],
        labels=np.array(list(labels)),
        paths=[f"{i}.png" for i in range(len(labels))],
        groups=groups and np.array(list(groups)),
        split=split and np.array(split),
    )


def test_halves_are_stratified_and_drawn_from_seed_and_repeat():
    data = dataset("a" * 21 + "b" * 11 + "c" * 2)
    seen = set()
    for seed, repeat in (0, 0), (0, 1), (1, 0):
        [(train, test)] = make_splits(data, split="random", seed=seed, repeat=repeat)
        assert np.array_equal(test, np.setdiff1d(np.arange(34), train)) and len(train) == 17
        assert np.array_equal(train, np.sort(train))
        assert "".join(data.labels[train]) in ("a" * 10 + "b" * 6 + "c", "a" * 11 + "b" * 5 + "c")
        assert np.array_equal(make_splits(data, split="random", seed=seed, repeat=repeat)[0][0], train)
        seen.add(tuple(train))
    assert len(seen) == 3


def test_folds_test_every_image_once_and_always_train_on_every_class():
    data = dataset("a" * 20 + "b" * 10 + "c" * 2)
    splits = make_splits(data, split="random", folds=5)
    assert sorted(np.hstack([test for _, test in splits])) == list(range(32))
    for train, test in splits:
        assert "".join(data.labels[test]).rstrip("c") == "aaaabb"
        assert set(data.labels[train]) == set("abc")


@pytest.mark.parametrize("folds", [None, 3])
@pytest.mark.parametrize("split", ["random", "grouped"])
def test_copies_and_groups_stay_together(split, folds):
    rng = np.random.default_rng(0)
    pixels, groups = np.r_[:112, :8], rng.integers(0, 40, 120).astype(str)
    data = dataset(rng.choice(list("abc"), 120), pixels=list(pixels), groups=list(groups))
    seen = set()
    for repeat in range(10):
        for train, test in make_splits(data, split=split, folds=folds, repeat=repeat):
            assert not set(pixels[train]) & set(pixels[test])
            assert split == "random" or not set(groups[train]) & set(groups[test])
            assert len(test) == pytest.approx(120 / (folds or 2), abs=12)
            seen.add(tuple(test))
    assert len(seen) == 10 * (folds or 1)


def test_a_copy_joins_two_groups_into_one_unit():
    data = dataset("aaabbb", pixels=[0, 1, 1, 2, 3, 4], groups="ppqqrr", split=["train"] * 4 + ["test"] * 2)
    assert split_units(data, "random").tolist() == [0, 1, 1, 2, 3, 4]
    assert split_units(data, "grouped").tolist() == split_units(data, "fixed").tolist() == [0, 0, 0, 0, 1, 1]


def test_a_given_split_is_kept_and_its_copies_are_named():
    data = dataset("aaabbb", pixels=[0, 0, 1, 1, 2, 3], split=["train", "test"] + ["train"] * 3 + ["test"])
    [(train, test)] = make_splits(data, split="fixed", repeat=3)
    assert (train.tolist(), test.tolist()) == ([0, 2, 3, 4], [1, 5])
    found = [(copy.paths, copy.crosses_split, copy.conflicting_labels) for copy in duplicates(data)]
    assert found == [(["0.png", "1.png"], True, False), (["2.png", "3.png"], False, True)]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (dataset("aabb"), {"split": "halves"}, "one of random, grouped, fixed"),
        (dataset("aabb"), {"split": "grouped"}, "needs groups"),
        (dataset("aabb"), {"split": "fixed"}, "needs a given split"),
        (dataset("aabb"), {"split": "random", "folds": 1}, "folds must be"),
        (dataset("aabb"), {"split": "random", "folds": 5}, "more than the 4 distinct images"),
        (dataset("aabb"), {"split": "random", "seed": -1}, "seed must be"),
        (dataset("aab"), {"split": "random"}, "class 'b' has only one distinct image, 2.png"),
        (dataset("aabb", pixels=[0, 1, 2, 2]), {"split": "random"}, "class 'b' has only one distinct"),
        (dataset("aabb", groups="pqrr"), {"split": "grouped"}, "class 'b' lies in one group, r"),
        (dataset("abbcca", groups="ppqqrr"), {"split": "grouped"}, "every class on both sides"),
        (dataset("ab", split=["train", "test"]), {"split": "fixed"}, r"no training images: \['b'\]"),
        (dataset("ab", split=["train", "train"]), {"split": "fixed"}, "0 test images"),
        (dataset("ab", split=["train", "test"]), {"split": "fixed", "folds": 2}, "has no folds"),
    ],
)
def test_an_impossible_request_is_explained(data, options, message):
    with pytest.raises(InputError, match=message):
        make_splits(data, **options)
