import os
import subprocess
import sys
import zlib

import numpy as np
import pytest
from sklearn.cluster import KMeans

import edlib
from edlib._fast.lanes import FEATURES
from edlib._fast.nearest import Points
from edlib.dictionaries.byte_scale import MAX_WIDTH
from edlib.dictionaries.histograms import Bags, Pool
from edlib.dictionaries.kmeans import LARGEST_CONVERGED_K, learn_words, seed_words, shuffled, spread_seeds


def squared_distances(X, centers):
    return ((X[:, None].astype(np.int64) - centers) ** 2).sum(axis=2)


@pytest.fixture(scope="module")
def descriptors(textures):
    return edlib.DenseSIFT(step=2).transform(textures.images)


def awkward_searches():
    """Ties and extremes, and rows as sparse as SIFT's whose 16-bit sums on AVX2 wrap round or would be clipped."""
    for seed in range(30):
        rng = np.random.default_rng(seed)
        n, k, d = rng.integers(1, 140), rng.integers(1, 20), rng.choice([1, 2, 7, 68, 128, 131])
        values = np.uint8([0, 255]) if seed % 2 else np.arange(256, dtype=np.uint8)
        yield rng.choice(values, (n, d)), rng.choice(values, (k, d))
    for most in (2, 40, 129):
        X, centers = (rng.integers(most, size=(n, 128), dtype=np.uint8) for n in (2500, 13))
        X[::50], X[1], centers[0], centers[1] = rng.choice(np.uint8([0, 255]), (50, 128)), 0, X[0], 255
        yield X, centers
    yield X, rng.choice(np.uint8([0, 255]), (9, 128))
    yield X[:0], centers


def test_nearest_equals_brute_force():
    for X, centers in awkward_searches():
        centers[-1] = centers[0]
        words, distances = Points(X).nearest(centers)
        assert words.tolist() == squared_distances(X, centers).argmin(axis=1).tolist()
        assert distances.tolist() == squared_distances(X, centers).min(axis=1).tolist()


def test_the_fast_solver_gives_the_words_of_the_first_release():
    points = shuffled([(np.arange(3001 * 128) ** 2 % 1009 % 101).astype(np.uint8).reshape(-1, 128)], 0)
    assert [zlib.crc32(learn_words(points, k, [0])) for k in (7, 40)] == [411565584, 2228771890]


@pytest.mark.parametrize(("instructions", "features"), [("avx2", "+avx,+avx2"), ("avxvnni", "+avx,+avx2,+avxvnni")])
def test_other_x86_processors_find_the_same_words(instructions, features):
    if instructions not in FEATURES:
        pytest.skip(f"this processor has no {instructions}")
    program = f"""
import runpy
from edlib._fast.products import INSTRUCTIONS
assert INSTRUCTIONS == {instructions!r}
tests = runpy.run_path({__file__!r})
tests["test_nearest_equals_brute_force"]()
tests["test_the_fast_solver_gives_the_words_of_the_first_release"]()
"""
    changes = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", program], env=os.environ | changes, check=True)


def test_auto_converges_at_small_k_and_is_fast_at_large(descriptors):
    points, ratios = shuffled(descriptors, 0), []
    for k in (5, 10, 20, 40):
        seeds = seed_words(points, k, "k-means++", np.random.default_rng([0, k]))
        converged = KMeans(k, init=seeds.astype(float), n_init=1).fit(points.rows.astype(float)).inertia_
        ratios.append(points.nearest(learn_words(points, k, [0], solver="auto"))[1].sum() / converged)
    assert np.mean(ratios) < 1.002
    large = LARGEST_CONVERGED_K + 1
    assert np.array_equal(*(learn_words(points, large, [0], solver=solver) for solver in ("auto", "fast")))


@pytest.mark.parametrize("init", ["uniform", "k-means++"])
@pytest.mark.parametrize(("solver", "slack"), [("fast", 1.03), ("auto", 1.015), ("sklearn", 1.015)])
def test_inertia_is_near_converged_kmeans(descriptors, init, solver, slack):
    points = shuffled(descriptors, 0)
    converged = KMeans(24, n_init=1, random_state=0).fit(points.rows.astype(float)).inertia_
    assert points.nearest(learn_words(points, 24, [0], init, solver))[1].sum() < slack * converged


def test_seeds_are_drawn_by_squared_distance():
    sample = np.uint8([[0], [1], [3]])
    seconds = [spread_seeds(sample, np.array([0, draw]))[1, 0] for draw in np.arange(0.005, 1, 0.01)]
    assert np.bincount(seconds).tolist() == [0, 10, 0, 90]


def test_a_dictionary_depends_on_its_seed_and_not_on_other_ks_or_threads(descriptors):
    def words(ks, seed, n_jobs):
        return edlib.EnrichedDictionary(ks, random_state=seed, n_jobs=n_jobs).fit(descriptors).centers_[7]

    assert np.array_equal(words([7], 0, 1), words(range(2, 12), 0, 2))
    assert not np.array_equal(words([7], 0, 1), words([7], 1, 1))


def test_words_are_the_same_without_vector_instructions_without_a_numba_cache_and_after_a_fork(tmp_path):
    program = """
import os, zlib, numpy as np
from edlib.dictionaries.kmeans import learn_words, shuffled
from edlib.threads import in_threads
from edlib.descriptors.transformers import DenseSIFT
bags = DenseSIFT(step=2).transform(np.random.default_rng(0).integers(256, size=(20, 61, 67), dtype=np.uint8))
points = shuffled([*bags, np.uint8([[0] * 128, [255] * 128])], 0)
def show():
    dictionaries = in_threads(lambda k: learn_words(points, k, [0]), [3, 9], 2)
    print(zlib.crc32(points.rows), [words.tobytes().hex() for words in dictionaries], flush=True)
show()
if not hasattr(os, "fork") or not os.fork():
    show()
else:
    os.wait()
"""
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    outputs = [
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | changes, text=True).splitlines()
        for changes in ({}, {"NUMBA_CPU_NAME": "generic", **nowhere})
    ]
    assert outputs[0] == outputs[1] == [outputs[0][0]] * 2


def test_histograms_count_nearest_words(descriptors):
    words = edlib.EnrichedDictionary([5, 3], random_state=0).fit(descriptors[:20])
    bag = descriptors[-1]
    counts = [np.bincount(squared_distances(bag, words.centers_[k]).argmin(axis=1), minlength=k) for k in (5, 3)]
    np.testing.assert_allclose(words.transform([bag, bag[:0]]), [np.hstack(counts) / len(bag), [0] * 8], rtol=1e-6)


def test_a_pool_is_one_dictionary_of_all_the_words(descriptors):
    bags = Bags(descriptors)
    dictionaries = list(edlib.EnrichedDictionary(range(2, 7), random_state=0).fit(descriptors).centers_.values())
    pool = Pool(bags)
    for centers in dictionaries:
        pool.add(*bags.points.nearest(centers), len(centers))
    assert np.array_equal(pool.histograms().toarray(), bags.histograms(np.vstack(dictionaries)))


@pytest.mark.parametrize("solver", ["auto", "fast", "sklearn"])
@pytest.mark.parametrize("init", ["uniform", "k-means++"])
def test_fewer_distinct_descriptors_than_k_leaves_words_unused(init, solver):
    bag = np.uint8([[0, 0], [0, 0], [9, 9]])
    histogram = edlib.EnrichedDictionary([8], init=init, solver=solver, random_state=0).fit_transform([bag])[0]
    np.testing.assert_allclose(sorted(histogram), [0] * 6 + [1 / 3, 2 / 3], rtol=1e-6)


@pytest.mark.parametrize(
    "bad", [{"ks": []}, {"ks": [2, 2]}, {"ks": [2.5]}, {"ks": [9999]}, {"init": "x"}, {"solver": "x"}]
)
def test_bad_parameters_are_named(descriptors, bad):
    with pytest.raises(edlib.InputError, match=f"{next(iter(bad))}: got"):
        edlib.EnrichedDictionary(**bad).fit(descriptors)


def test_float_descriptors_are_refused():
    with pytest.raises(edlib.InputError, match=r"descriptors\[0\]: got complex128"):
        edlib.EnrichedDictionary([2]).fit([np.zeros((5, 128), complex)])


def test_the_widest_rows_are_exact_and_wider_ones_are_refused():
    rows = np.repeat(np.uint8([[0], [255], [0], [255]]), MAX_WIDTH, axis=1)
    words = edlib.EnrichedDictionary([2], random_state=0).fit([rows]).centers_[2]
    assert sorted(words.mean(axis=1)) == [0, 255]
    with pytest.raises(edlib.InputError, match="Allowed: 1 to 16,384"):
        edlib.EnrichedDictionary([2]).fit([np.hstack([rows, rows])])
