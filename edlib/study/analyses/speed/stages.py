"""SIFT, the kernel and sparse coding beside their peers, and each inner loop beside the processor's peak."""

import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import cv2
import joblib
import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import additive_chi2_kernel
from threadpoolctl import threadpool_limits

from edlib._fast.lasso import gram_matrix, sparse_codes
from edlib._fast.nearest import Points
from edlib._fast.peaks import PRODUCTS_PER_LANE, only_divide, only_multiply
from edlib._fast.products import TILE
from edlib.descriptors.transformers import DenseSIFT
from edlib.dictionaries.atoms import learn_atoms, unit_rows
from edlib.kernels import multichannel_chi2_kernel
from edlib.study.analyses.speed.harness import Rows, timed, timed_steadily
from edlib.threads import in_threads


def race_sift(*greys: np.ndarray) -> Rows:
    """Dense SIFT of grey images, beside OpenCV's at the same points, with an image on each core."""

    def opencv(grey: np.ndarray) -> np.ndarray:
        ys, xs = (range(8, side - 7, 8) or [side // 2] for side in grey.shape)
        return cv2.SIFT.create().compute(grey, [cv2.KeyPoint(x, y, 16 / 6, 0) for y in ys for x in xs])[1]

    cv2.setNumThreads(1)
    DenseSIFT().transform(greys[:1])
    opencv(greys[0])
    ours, our_seconds = timed(DenseSIFT().transform, greys)
    theirs, their_seconds = timed(lambda: list(in_threads(opencv, greys, None)))
    differing = np.mean(np.vstack(ours) != np.vstack(theirs))
    return [{"peer_seconds": their_seconds, "edlib_seconds": our_seconds, "differing": differing}]


def race_kernel(H: np.ndarray, n_channels: int) -> Rows:
    """Eq. 2 of all pairs. scikit-learn's loop has one thread, so it is given a share of the rows on each core."""
    multichannel_chi2_kernel(H[:2], n_channels=n_channels)
    ours, our_seconds = timed_steadily(lambda: multichannel_chi2_kernel(H, n_channels=n_channels))
    shares = np.array_split(H, joblib.cpu_count())
    theirs, their_seconds = timed_steadily(lambda: list(in_threads(partial(additive_chi2_kernel, Y=H), shares, None)))
    gap = np.abs(1 + 2 * np.vstack(theirs) / n_channels - ours).max()
    return [{"peer_seconds": their_seconds, "edlib_seconds": our_seconds, "largest_gap": gap}]


def race_sparse(train: np.ndarray, held_out: np.ndarray, n_atoms: int, sparsity: float) -> Rows:
    """One pass of dictionary learning, then codes in edlib's atoms. Objectives are on held-out descriptors."""
    spams, X = import_module("spams"), unit_rows(held_out)
    common = {"lambda1": sparsity, "numThreads": joblib.cpu_count()}

    def our_codes(atoms: np.ndarray) -> Any:
        with threadpool_limits(1, "blas"):
            code = partial(sparse_codes, atoms=atoms, gram=gram_matrix(atoms), sparsity=sparsity)
            return sparse.vstack(list(in_threads(code, np.array_split(X, len(X) // 512 + 1), None)))

    def objective(atoms: np.ndarray, codes: Any) -> float:
        return float(0.5 * ((X - codes @ atoms) ** 2).sum(dtype=float) + sparsity * abs(codes).sum(dtype=float))

    learn_atoms(train[:100], 2, sparsity, 1)
    ours, our_learning = timed(learn_atoms, train, n_atoms, sparsity, None)
    codes, our_coding = timed(our_codes, ours)
    steps = max(120, len(train) // 512)  # as many descriptors as edlib sees, in SPAMS's default batches
    with threadpool_limits(1, "blas"):  # SPAMS runs its own threads, and BLAS's would fight them
        learn = partial(spams.trainDL, K=n_atoms, iter=steps, batchsize=512, verbose=False, **common)
        theirs, their_learning = timed(learn, np.asfortranarray(unit_rows(train).T))
        their_codes, their_coding = timed(partial(spams.lasso, D=np.asfortranarray(ours.T), **common), X.T)
    theirs, cost = np.ascontiguousarray(theirs.T), objective(ours, codes)
    return [
        {"work": work, "peer_seconds": peer, "edlib_seconds": edlib, "objective_ratio": cost / other}
        for work, peer, edlib, other in [
            ("learn atoms", their_learning, our_learning, objective(theirs, our_codes(theirs))),
            ("encode", their_coding, our_coding, objective(ours, their_codes.T)),
        ]
    ]


def shares_of_peak(descriptors: np.ndarray, H: np.ndarray, n_atoms: int, sparsity: float) -> Rows:
    """Operations a second on one core, and those of a loop that does nothing but that operation."""
    points, centers, steps = Points(descriptors), descriptors[:348], 20_000_000
    X, atoms, square = unit_rows(descriptors[:512]), learn_atoms(descriptors, n_atoms, sparsity, None), 1024
    ones, gram = np.ones((square, square), np.float32), gram_matrix(atoms)
    used = np.diff(sparse_codes(X, atoms, gram, sparsity).indptr)
    with threadpool_limits(1, "blas"):
        measured = {
            f"nearest word ({32 // PRODUCTS_PER_LANE}-bit multiply-adds)": (
                _rate(lambda: points.nearest(centers), descriptors.size * len(centers)),
                _rate(lambda: only_multiply(np.ones(7 * TILE, np.int32), steps), 6 * PRODUCTS_PER_LANE * TILE * steps),
            ),
            "χ² kernel (float32 divisions)": (
                _rate(lambda: multichannel_chi2_kernel(H, n_channels=1, n_jobs=1), np.count_nonzero(H) * len(H) / 2),
                _rate(lambda: only_divide(ones[0].copy(), steps // 100), square * steps / 100),
            ),
            "lasso (float32 multiply-adds, at least)": (
                _rate(
                    lambda: sparse_codes(X, atoms, gram, sparsity), n_atoms * (X.size + (used * (used + 1) / 2).sum())
                ),
                _rate(lambda: ones @ ones, square**3),
            ),
        }
    return [{"loop": loop, "rate": rate, "peak": peak} for loop, (rate, peak) in measured.items()]


def _rate(work: Callable[[], Any], operations: float) -> float:
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return operations / min(seconds)
