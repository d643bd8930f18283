"""Learning and applying dictionaries: edlib and each peer, on the same descriptors and threads."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import joblib
import numpy as np
from threadpoolctl import threadpool_info

from edlib._fast.kmeans import lloyd
from edlib._fast.nearest import Points
from edlib._fast.products import INSTRUCTIONS
from edlib.dictionaries.kmeans import Solver, learn_words, shuffled
from edlib.study.analyses.speed.harness import Rows, timed
from edlib.threads import in_threads

EQUAL_INERTIA = 1.002
_EXTRA_PASSES = (0, 3, 8, 20, 50)


def _faiss(train: np.ndarray, everything: np.ndarray, k: int, threads: int | None = None) -> np.ndarray:
    faiss = import_module("faiss")
    faiss.omp_set_num_threads(threads or joblib.cpu_count())
    model = faiss.Kmeans(train.shape[1], k, min_points_per_centroid=1)  # which only silences a warning
    model.train(train)
    model.index.search(everything, 1)
    return model.centroids


def _estimator(module: str, name: str, train: np.ndarray, everything: np.ndarray, k: int, **options: Any) -> np.ndarray:
    model = getattr(import_module(module), name)(k, n_init=1, random_state=0, **options).fit(train)
    model.predict(everything)
    return model.cluster_centers_


def _superkmeans(train: np.ndarray, everything: np.ndarray, k: int, **options: Any) -> np.ndarray:
    model = import_module("superkmeans").SuperKMeans(k, train.shape[1], hierarchical=False, **options)
    centers = model.train(train)
    model.assign(everything, centers)
    return centers


class Peer(NamedTuple):
    package: str
    run: Callable[[np.ndarray, np.ndarray, int], np.ndarray]
    every: int  # a slow peer runs on every n-th of the sampled k
    threads_over_k: bool = False


_MINI_BATCH = partial(_estimator, "sklearn.cluster", "MiniBatchKMeans", compute_labels=False)
PEERS = {
    "faiss, default": Peer("faiss", _faiss, 1),
    "faiss, a thread for each k": Peer("faiss", partial(_faiss, threads=1), 1, threads_over_k=True),
    "MiniBatchKMeans, default": Peer("sklearn", _MINI_BATCH, 2),
    "MiniBatchKMeans, batch 8192": Peer("sklearn", partial(_MINI_BATCH, batch_size=8192), 2),
    "SuperKMeans, default": Peer("superkmeans", _superkmeans, 2),
    "SuperKMeans, 8-bit": Peer("superkmeans", partial(_superkmeans, quantizer="sq8"), 2),
    "scikit-learn-intelex KMeans": Peer("sklearnex", partial(_estimator, "sklearnex.cluster", "KMeans"), 7),
    "scikit-learn KMeans": Peer("sklearn", partial(_estimator, "sklearn.cluster", "KMeans"), 7),
}


def installed() -> list[str]:
    return [name for name, peer in PEERS.items() if find_spec(peer.package)]


def race(name: str, train: np.ndarray, everything: np.ndarray, ks: list[int]) -> Rows:
    """Time a peer, then edlib on the same k. Where the peer's inertia is lower, "fast" goes on until it matches.

    The solver "auto" is timed as it stands.
    """
    peer, floats = PEERS[name], (train.astype(np.float32), everything.astype(np.float32))
    ks = ks[::-1][peer.every // 2 :: peer.every] or ks[-1:]
    peer.run(floats[0][:2000], floats[1][:2000], 2)
    _edlib(shuffled([train[:2000]], 0), Points(everything[:2000]), [2], "fast", 1)
    threads = None if peer.threads_over_k else 1
    theirs, their_seconds = timed(lambda: list(in_threads(partial(peer.run, *floats), ks, threads)))
    points, to_apply = shuffled([train], 0), Points(everything)  # not timed, nor is the peers' conversion to floats
    their_inertias = np.array([_inertia(floats[0], centers) for centers in theirs])

    def run(solver: Solver, extra_passes: int) -> tuple[float, float]:
        ours, seconds = timed(_edlib, points, to_apply, ks, solver, extra_passes)
        return seconds, np.mean([_inertia(floats[0], centers) for centers in ours] / their_inertias)

    for extra in _EXTRA_PASSES:
        our_seconds, ratio = run("fast", extra)
        if ratio <= EQUAL_INERTIA:
            break
    auto_seconds, auto_ratio = run("auto", 0)
    blas = sorted({info["architecture"] for info in threadpool_info() if "architecture" in info})
    row = {"peer": name, "ks": len(ks), "instructions": INSTRUCTIONS, "blas": ", ".join(blas)}
    row |= {"peer_seconds": their_seconds, "edlib_seconds": our_seconds, "inertia_ratio": ratio, "extra_passes": extra}
    return [row | {"auto_seconds": auto_seconds, "auto_inertia_ratio": auto_ratio}]


def _edlib(points: Points, to_apply: Points, ks: list[int], solver: Solver, extra_passes: int) -> list[np.ndarray]:
    passes = np.full(extra_passes, len(points.rows))  # more blocks than there are

    def one(k: int) -> np.ndarray:
        centers = learn_words(points, k, [0], solver=solver)
        lloyd(points.rows, points.tiles, points.terms, centers, 0, passes, np.zeros(extra_passes))
        to_apply.nearest(centers)
        return centers

    return list(in_threads(one, ks, None))


def _inertia(train: np.ndarray, centers: np.ndarray) -> float:
    """Computed the same way for both sides, by neither's code."""
    centers = centers.astype(np.float32)
    blocks = np.array_split(train, len(train) // 4096 + 1)
    nearest = sum(((centers**2).sum(axis=1) - 2 * (x @ centers.T)).min(axis=1).sum(dtype=float) for x in blocks)
    return float(nearest + np.einsum("ij,ij->i", train, train).sum(dtype=float))
