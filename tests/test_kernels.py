import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import multilabel_confusion_matrix
from sklearn.metrics.pairwise import additive_chi2_kernel, rbf_kernel
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC

import edlib
from edlib import svm
from edlib.methods.registry import METHODS
from edlib.training import Training


def histograms(rng, n, bins):
    counts = rng.poisson(0.6, (n, bins))
    counts[0] = 0
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def test_eq_1_worked_on_paper():
    # (¼)²/⅜ + (¼)²/⅝ + an empty bin = 4/15
    assert edlib.chi2_kernel([[0.5, 0.5, 0]], [[0.25, 0.75, 0]]).item() == pytest.approx(11 / 15, abs=1e-6)


@pytest.mark.parametrize(("n", "bins"), [(2, 1), (7, 5), (97, 40), (200, 2500)])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_eq_1_equals_scikit_learn(n, bins, form):
    rng = np.random.default_rng(n)
    X, Y = histograms(rng, n, bins), histograms(rng, 110, bins)
    np.testing.assert_allclose(edlib.chi2_kernel(form(X)), 1 + 2 * additive_chi2_kernel(X), atol=2e-6)
    np.testing.assert_allclose(edlib.chi2_kernel(form(X), Y), 1 + 2 * additive_chi2_kernel(X, Y), atol=2e-6)


def test_eq_2_is_the_mean_of_eq_1_for_any_number_of_threads():
    rng = np.random.default_rng(0)
    channels = [histograms(rng, 120, k) for k in range(2, 60)]
    one, two = (edlib.multichannel_chi2_kernel(np.hstack(channels), n_channels=58, n_jobs=n) for n in (1, 2))
    assert np.array_equal(one, two)
    np.testing.assert_allclose(one, np.mean([1 + 2 * additive_chi2_kernel(h) for h in channels], axis=0), atol=1e-6)


def test_ed_c_is_ed_m_with_a_larger_C():
    rng = np.random.default_rng(0)
    distance = -additive_chi2_kernel(np.hstack([histograms(rng, 60, k) for k in range(5, 15)]))
    y = np.arange(60) % 3
    concatenated, mean = METHODS["ed-c"].kernel(distance, 10), METHODS["ed-m"].kernel(distance, 10)
    np.testing.assert_allclose(concatenated, 10 * mean - 9)
    scores = svm.train(concatenated, y, 1).scores(concatenated)
    np.testing.assert_allclose(scores, svm.train(mean, y, 10).scores(mean), atol=1e-3)


@pytest.mark.parametrize("bad", [[[-1, 2]], [[np.nan, 1]], [[np.inf, 1]], [1, 2], [[1, 2, 3]]])
def test_bad_histograms_are_refused(bad):
    with pytest.raises(edlib.InputError, match="Y:"):
        edlib.chi2_kernel([[1, 0]], bad)


@pytest.mark.parametrize("n_classes", [2, 3, 7])
def test_the_stored_machine_scores_as_libsvm(n_classes):
    rng = np.random.default_rng(n_classes)
    X, new, y = rng.normal(size=(70, 4)), rng.normal(size=(30, 4)), np.arange(70) % n_classes
    svc = SVC(kernel="precomputed", break_ties=True).fit(X @ X.T, y)
    scores = svm.train(X @ X.T, y, 1).scores(new @ X.T)
    assert scores.argmax(axis=1).tolist() == svc.predict(new @ X.T).tolist()
    if n_classes > 2:
        np.testing.assert_allclose(scores, svc.decision_function(new @ X.T), atol=1e-9)


@pytest.mark.parametrize("seed", range(24))
def test_training_equals_libsvms_on_singular_indefinite_and_empty_kernels(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.integers(4, 150), 3)).round(seed % 3)  # rounding repeats images
    y, C, products = rng.permutation(len(X)) % 2, rng.choice([0.01, 1, 30]), X @ X.T
    kernel = [products, rbf_kernel(X), np.tanh(products), 0 * products][seed % 4]
    machine, svc = svm.train(kernel, y, C), SVC(kernel="precomputed", C=C).fit(kernel, y)
    # A build of libsvm that fuses multiplying and adding can stop elsewhere within the tolerance.
    np.testing.assert_allclose(
        kernel @ machine.weights[:, 0] + machine.offsets, -svc.decision_function(kernel), atol=0.01
    )


def test_held_out_accuracy_equals_scikit_learns():
    rng = np.random.default_rng(0)
    y = np.arange(90) % 9
    kernel, folds = rbf_kernel(rng.normal(size=(90, 3)) + y[:, None]), Training(y).folds
    predicted = cross_val_predict(SVC(kernel="precomputed", break_ties=True), kernel, y, cv=folds)
    assert svm.held_out_accuracy(kernel, y, 1, folds, 2) == np.mean(predicted == y)


@pytest.mark.parametrize(
    ("kernel", "y", "C", "named"),
    [
        ([[1, np.nan], [0, 1]], [0, 1], 1, "kernel"),
        ([[1e39, 0], [0, 1]], [0, 1], 1, "kernel"),
        (np.eye(3), [0, 1], 1, "kernel"),
        (np.eye(2), [1, 1], 1, "y"),
        (np.eye(2), [0, 1], 0, "C"),
    ],
)
def test_an_svm_that_cannot_be_trained_is_refused(kernel, y, C, named):
    with pytest.raises(edlib.InputError, match=f"^{named}:"):
        svm.train(np.array(kernel), np.array(y), C)


def test_inner_folds_keep_groups_whole():
    y, groups = np.arange(60) % 3, np.arange(60) // 15
    folds = Training(y, groups).folds
    assert len(folds) == 4
    assert all(not set(groups[fit]) & set(groups[held]) for fit, held in folds)


def test_paper_accuracy_is_the_papers_formula():
    truth, predicted = np.random.default_rng(0).integers(7, size=(2, 200))
    expected = np.mean([np.trace(table) / table.sum() for table in multilabel_confusion_matrix(truth, predicted)])
    assert edlib.paper_accuracy(truth, predicted) == pytest.approx(expected)


@pytest.mark.parametrize(("K", "size"), [(2, 1), (5, 2), (31, 3), (32, 4), (350, 35)])
def test_ed_mrs_takes_a_tenth_rounded_up(K, size):
    ks = [each.k for each in METHODS["ed-mrs"].dictionaries(K, 0)]
    assert len(set(ks)) == size and set(ks) <= set(range(2, K + 1))


def test_the_one_k_control_has_as_many_words_as_ed_m():
    dictionaries = METHODS["one-k"].dictionaries(350, 0)
    assert (len(set(dictionaries)), sum(each.k for each in dictionaries)) == (349, 61_424)
