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
from threadpoolctl import threadpool_info

from edlib.study.cache import Cache, fingerprint, key
from edlib.study.tables import hardware

Rows = list[dict[str, Any]]


def timed(work: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    """The result, and the seconds on the wall clock."""
    start = time.perf_counter()
    return work(*args), time.perf_counter() - start


def peer_versions() -> list[str]:
    names = {"faiss-cpu", "scikit-learn-intelex", "spams-bin", "superkmeans"}
    return sorted({f"{each.name} {each.version}" for each in distributions() if each.name.replace("_", "-") in names})


def measure(work: Callable[..., Rows], *args: Any, also_keyed_on: Any = None) -> pd.DataFrame:
    """`work(*args)` as a table. It is measured again when its code, arguments, peers or hardware change."""
    cache = Cache.default()
    name = key(
        fingerprint(work.__module__), work.__name__, hardware(), cpu_count(), peer_versions(), also_keyed_on, *args
    )
    if (entry := cache.get(name)) is None:
        # Some peers' wheels bundle an OpenBLAS that does not know newer processors and falls back on slow code.
        kernels = [info["architecture"] for info in threadpool_info() if info["prefix"] == "libscipy_openblas"]
        with ProcessPoolExecutor(1, env={"OPENBLAS_CORETYPE": kernels[0]} if kernels else {}) as process:
            entry = {"rows": np.array(json.dumps(process.submit(work, *args).result(), default=float))}
        cache.put(name, entry)
    return pd.DataFrame(json.loads(str(entry["rows"])))
