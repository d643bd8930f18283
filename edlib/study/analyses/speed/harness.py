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
from edlib.study.report.tables import hardware

Rows = list[dict[str, Any]]


def timed(work: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    """The result, and the seconds on the wall clock."""
    start = time.perf_counter()
    return work(*args), time.perf_counter() - start


def peer_versions() -> list[str]:
    names = {"faiss-cpu", "scikit-learn-intelex", "spams-bin", "superkmeans"}
    return sorted({f"{each.name} {each.version}" for each in distributions() if each.name.replace("_", "-") in names})


def _best_blas() -> dict[str, str]:
    """OpenBLAS falls back on slow code on a processor newer than itself, so name the kernel that suits this one."""
    features, kernels = get_host_cpu_features(), {"avx512bw": "SkylakeX", "avx2": "Haswell"}
    return next(({"OPENBLAS_CORETYPE": name} for needs, name in kernels.items() if features.get(needs)), {})


def measure(work: Callable[..., Rows], *args: Any, also_keyed_on: Any = None) -> pd.DataFrame:
    """`work(*args)` as a table. It is measured again when its code, arguments, peers or hardware change."""
    cache = Cache.default()
    name = key(
        source_fingerprint(work.__module__),
        work.__name__,
        hardware(),
        cpu_count(),
        peer_versions(),
        also_keyed_on,
        *args,
    )
    if (entry := cache.get(name)) is None:
        with ProcessPoolExecutor(1, env=_best_blas()) as process:
            entry = {"rows": np.array(json.dumps(process.submit(work, *args).result(), default=float))}
        cache.put(name, entry)
    return pd.DataFrame(json.loads(str(entry["rows"])))
