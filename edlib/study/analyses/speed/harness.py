"""Run a measurement in a process of its own, and remember it."""

import json
import time
from collections.abc import Callable
from importlib.metadata import distributions
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor
from llvmlite.binding import get_host_cpu_features

from edlib.study.engine.cache import Cache
from edlib.study.engine.fingerprint import key, source_fingerprint
from edlib.study.machine import hardware

Rows = list[dict[str, Any]]
HELD_TO_AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma",
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_OPT_LEVEL": "avx2",  # read by builds with a library for each level
    "FAISS_SIMD_LEVEL": "AVX2",  # and by those with one for all
}
_STEADY_SECONDS = 0.5


def timed(work: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    """The result, and the seconds on the wall clock."""
    start = time.perf_counter()
    return work(*args), time.perf_counter() - start


def timed_steadily(work: Callable[[], Any]) -> tuple[Any, float]:
    """`timed`, as the mean of enough runs to fill half a second."""
    result, seconds = timed(work)
    runs = [seconds]
    while sum(runs) < _STEADY_SECONDS:
        runs.append(timed(work)[1])
    return result, float(np.mean(runs))


def peer_versions() -> list[str]:
    names = {"faiss-cpu", "scikit-learn-intelex", "spams-bin", "superkmeans"}
    return sorted({f"{each.name} {each.version}" for each in distributions() if each.name.replace("_", "-") in names})


def avx2_choices() -> list[bool]:
    """The values of `avx2` that differ on this processor."""
    features = get_host_cpu_features()
    return [False, True] if features.get("avx512f") or features.get("avxvnni") else [False]


def _best_blas() -> dict[str, str]:
    """OpenBLAS falls back on slow code on a processor newer than itself, so name the kernel that suits this one."""
    features, kernels = get_host_cpu_features(), {"avx512bw": "SkylakeX", "avx2": "Haswell"}
    return next(({"OPENBLAS_CORETYPE": name} for needs, name in kernels.items() if features.get(needs)), {})


def afresh(work: Callable[..., Rows], *args: Any, avx2: bool = False) -> Rows:
    """`work(*args)` in a new process. With `avx2`, edlib, faiss and OpenBLAS use nothing newer, as on many laptops."""
    with ProcessPoolExecutor(1, env=HELD_TO_AVX2 if avx2 else _best_blas()) as process:
        rows: Rows = process.submit(work, *args).result()
    return rows


def measure(work: Callable[..., Rows], *args: Any, also_keyed_on: Any = None, avx2: bool = False) -> pd.DataFrame:
    """`afresh`, as a table. It is measured again only when its code, arguments, peers or hardware change."""
    cache = Cache.default()
    name = key(
        source_fingerprint(work.__module__),
        work.__name__,
        hardware(),
        cpu_count(),
        peer_versions(),
        also_keyed_on,
        avx2,
        *args,
    )
    if (entry := cache.get(name)) is None:
        entry = {"rows": np.array(json.dumps(afresh(work, *args, avx2=avx2), default=float))}
        cache.put(name, entry)
    return pd.DataFrame(json.loads(str(entry["rows"])))
