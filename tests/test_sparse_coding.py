import numpy as np
import pytest
from sklearn.decomposition import MiniBatchDictionaryLearning, sparse_encode
from sklearn.svm import LinearSVC

import edlib
from edlib._fast.lasso import gram_matrix, sparse_codes
from edlib.descriptors import Patches
from edlib.dictionaries.atoms import learn_atoms, unit_rows
from edlib.methods.scspm import linear_svm, pyramid_features


def objective(X, codes, atoms, sparsity):
    return 0.5 * ((X - codes @ atoms) ** 2).sum(axis=1) + sparsity * np.abs(codes).sum(axis=1)


@pytest.fixture(scope="module")
def descriptors(textures):
    return np.random.default_rng(0).permutation(np.vstack(edlib.DenseSIFT(step=4).transform(textures.images)))


def test_codes_equal_scikit_learns_lasso(descriptors):
    X, atoms = unit_rows(descriptors[:60]), unit_rows(descriptors[100:400])
    expected = sparse_encode(X.astype(float), atoms.astype(float), algorithm="lasso_lars", alpha=0.15)
    codes = sparse_codes(X, atoms, gram_matrix(atoms), 0.15).toarray()
    np.testing.assert_allclose(codes, expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_codes_are_optimal_with_repeated_empty_and_too_many_atoms(seed):
    rng = np.random.default_rng(seed)
    d, sparsity = rng.integers(2, 12), rng.choice([0.005, 0.05, 0.3])
    X, atoms = unit_rows(rng.normal(size=(40, d))), unit_rows(rng.normal(size=(30, d)))
    atoms[1], atoms[2], X[0] = atoms[0], 0, 0
    codes = sparse_codes(X, atoms, atoms @ atoms.T, sparsity).toarray()
    correlations = (X - codes @ atoms) @ atoms.T
    assert np.abs(correlations).max() < sparsity + 1e-4
    np.testing.assert_allclose(correlations[codes != 0], sparsity * np.sign(codes[codes != 0]), atol=1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_atoms_are_as_good_as_scikit_learns_for_any_number_of_threads(descriptors):
    X, ours = unit_rows(descriptors), learn_atoms(descriptors, 24, 0.15, 1)
    peer = MiniBatchDictionaryLearning(24, alpha=0.15, max_iter=1, random_state=0).fit(X).components_
    costs = [objective(X, sparse_codes(X, a, a @ a.T, 0.15).toarray(), a, 0.15).mean() for a in (ours, peer)]
    assert costs[0] < 1.005 * costs[1]
    assert np.linalg.norm(ours, axis=1).max() < 1.0001
    assert np.array_equal(ours, learn_atoms(descriptors, 24, 0.15, 2))


def test_pyramid_worked_on_paper():
    image = Patches(np.uint8([[9, 0], [0, 9]]), np.float32([[0.1, 0.1], [0.9, 0.3]]))
    expected = np.zeros((21, 2))
    expected[[0, 1, 5], 0] = expected[[0, 2, 5 + 4 + 3], 1] = 6**-0.5
    features = pyramid_features([image], np.float32([[1, 0], [0, -1]]), 0.15, 1)
    np.testing.assert_allclose(features, [expected.ravel()], atol=1e-6)


def test_the_linear_svm_equals_one_fitted_on_all_the_features():
    rng = np.random.default_rng(0)
    X, y = unit_rows(rng.random((45, 300))), np.arange(45) % 3
    direct = LinearSVC(C=5, max_iter=10_000, random_state=0).fit(X, y)
    weights, offsets = linear_svm(X, y, 5)
    np.testing.assert_allclose(weights, direct.coef_, atol=2e-3)
    np.testing.assert_allclose(offsets, direct.intercept_, atol=2e-3)
