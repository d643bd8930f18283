"""Results as tables of text, ready to show."""

import platform
from collections.abc import Iterable
from importlib.metadata import version

import pandas as pd

from edlib.data import Dataset
from edlib.study.machine import hardware
from edlib.study.params import Params
from edlib.study.results import Results
from edlib.study.statistics import gain

_PACKAGES = ("enriched-dictionary-learning", "numpy", "numba", "scipy", "scikit-learn", "opencv-python-headless")


def percent(share: float, spread: float = float("nan")) -> str:
    return f"{100 * share:.1f}" + ("" if pd.isna(spread) else f" ± {100 * spread:.1f}")


def table2(rows: pd.DataFrame, results: Results) -> pd.DataFrame:
    """Rows of `results.table2`, for reading."""
    return pd.DataFrame(
        {
            "method": results.how(row.method).title,
            "best K": "–" if pd.isna(row.best_k) else f"{row.best_k:.0f}",
            "accuracy (%)": percent(row.accuracy, row.accuracy_sd),
            "paper's accuracy (%)": percent(row.paper_accuracy),
            "core-seconds": f"{row.seconds:.1f}",
            "validated K": "–" if pd.isna(row.validated_k) else f"{row.validated_k:.0f}",
            "validated accuracy (%)": percent(row.validated_accuracy),
            "validated, paper's (%)": percent(row.validated_paper_accuracy),
        }
        for row in rows.itertuples()
    )


def paired(results: Results, baseline: str) -> pd.DataFrame:
    """One dataset's other methods against `baseline`, split by split, each at its validated K."""
    gains = {name: gain(results, name, baseline, "validated") for name in results.methods if name != baseline}
    return pd.DataFrame(
        {
            "method": results.how(name).title,
            f"difference from {results.how(baseline).title} (points)": each.text(),
            "ahead in": f"{each.wins} of {each.n} runs",
            "verdict": "better" if each.low > 0 else "worse" if each.high < 0 else "inconclusive",
        }
        for name, each in gains.items()
    )


def provenance(params: Params, datasets: list[Dataset], keys: Iterable[str] = Params.model_fields) -> pd.DataFrame:
    """What a reader needs to get the same page again. `keys` are the parameters that bear on it."""
    values = params.model_dump(include=set(keys) - {"seed", "datasets", "pages", "real_images"})
    versions = (f"{name} {version(name)}" for name in _PACKAGES)
    record = {
        "parameters": "; ".join(f"{name}: {value}" for name, value in values.items() if value not in ([], {}, None)),
        "seed": str(params.seed),
        **{f"digest of {data.title}": data.digest[:32] for data in datasets},
        "versions": ", ".join([f"Python {platform.python_version()}", *versions]),
        "hardware": hardware(),
    }
    return pd.DataFrame(record.items(), columns=["record", "value"])
